//! The private folder of one simulation: the socket, callgrind's files and the profiles.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hwc_runtime::profile::Profile;
use hwc_runtime::source::simulated::wire::SOCKET_VARIABLE;
use tempfile::TempDir;

use super::Failure;

/// Stems of the files that Valgrind names `STEM.PID`.
pub const DUMP: &str = "dump";
pub const LOG: &str = "log";

/// Which of the two runs wrote a profile.
#[derive(Clone, Copy)]
pub enum Pass {
    Simulated,
    Timed,
}

impl Pass {
    fn stem(self) -> &'static str {
        match self {
            Self::Simulated => "simulated",
            Self::Timed => "timed",
        }
    }
}

#[derive(Clone)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn create() -> io::Result<(Self, TempDir)> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("hwc-").permissions(private).tempdir()?;
        folder.path().to_str().ok_or(io::Error::other("its path is not UTF-8"))?;
        Ok((Self(folder.path().into()), folder))
    }

    /// The folder of the simulation that started this process.
    pub fn inherited() -> Option<Self> {
        Some(Self(Path::new(&std::env::var_os(Self::variable())?).parent()?.into()))
    }

    /// The variable that holds [`Self::socket`].
    pub fn variable() -> &'static OsStr {
        OsStr::from_bytes(SOCKET_VARIABLE.to_bytes())
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join("socket")
    }

    pub fn input(&self) -> PathBuf {
        self.0.join("input")
    }

    pub fn dump(&self, process: u64) -> PathBuf {
        self.0.join(format!("{DUMP}.{process}"))
    }

    /// The value for `HWC_OUTPUT`.
    pub fn output(&self, pass: Pass) -> PathBuf {
        self.0.join(format!("{}.{{pid}}.json", pass.stem()))
    }

    /// The files of this stem, as an option of Valgrind's wants them.
    pub fn per_process(&self, stem: &str) -> OsString {
        let parts: Vec<_> = self.0.as_os_str().as_bytes().split(|&byte| byte == b'%').collect();
        let mut pattern = OsString::from_vec(parts.join(&b"%%"[..]));
        pattern.push(format!("/{stem}.%p"));
        pattern
    }

    /// The processes that have a dump file.
    pub fn dumping(&self) -> Vec<u64> {
        let process = |path: &PathBuf| path.extension()?.to_str()?.parse().ok();
        self.files(DUMP).iter().filter_map(process).collect()
    }

    /// What Valgrind said about each process.
    pub fn logs(&self) -> impl Iterator<Item = String> {
        let logs = self.files(LOG).into_iter().filter_map(|path| fs::read(path).ok());
        logs.map(|log| String::from_utf8_lossy(&log).into_owned())
    }

    pub fn profiles(&self, pass: Pass) -> Result<Vec<Profile>, Failure> {
        let read = |path| Ok(Profile::from_json(&fs::read(path).map_err(Failure::Folder)?)?);
        self.files(pass.stem()).into_iter().map(read).collect()
    }

    fn files(&self, stem: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let named =
            entries.filter(|entry| entry.file_name().as_bytes().starts_with(stem.as_bytes()));
        let mut paths: Vec<_> = named.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }
}
