//! The private folder of one simulation: the socket, the tool, Valgrind's logs and the profiles.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hwc_runtime::profile::Profile;
use tempfile::TempDir;

use super::Failure;

pub const SOCKET_NAME: &str = "socket";
/// The environment variable that tells cargo's runner where the folder is.
pub const VARIABLE: &str = "HWC_SIMULATE_FOLDER";
const LOG: &str = "log";

/// How a process that wrote a profile was run.
#[derive(Clone, Copy)]
pub enum Pass {
    Simulated,
    /// During the simulation, but not counted by the tool.
    Escaped,
    Timed,
}

impl Pass {
    fn stem(self) -> &'static str {
        match self {
            Self::Simulated => "simulated",
            Self::Escaped => "escaped",
            Self::Timed => "timed",
        }
    }

    /// The names of its profiles.
    pub fn pattern(self) -> String {
        format!("{}.{{pid}}.json", self.stem())
    }
}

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
        Some(Self(std::env::var_os(VARIABLE)?.into()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join(SOCKET_NAME)
    }

    pub fn input(&self) -> PathBuf {
        self.0.join("input")
    }

    /// The tool's path, less the platform that Valgrind adds to it.
    pub fn tool(&self) -> PathBuf {
        self.0.join("tool")
    }

    /// The value for `HWC_OUTPUT`.
    pub fn output(&self, pass: Pass) -> PathBuf {
        self.0.join(pass.pattern())
    }

    /// A log for each process, as Valgrind's option wants it.
    pub fn log_pattern(&self) -> OsString {
        format!("{}/{LOG}.%p", self.0.to_string_lossy().replace('%', "%%")).into()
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
