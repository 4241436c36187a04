//! hwc's Valgrind tool: its C source, and how it is built and kept.
//!
//! Valgrind's interface for tools differs by version and has no shared library, so the tool is
//! linked on the user's machine, at first use.

pub mod counter;
pub mod decode;
pub mod protocol;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use super::folder::Folder;

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("c/", $name)))),*] };
}

const SOURCES: [(&str, &str); 10] = sources!(
    "main.c",
    "tool.h",
    "link.c",
    "code.c",
    "lines.c",
    "cache.c",
    "branch.c",
    "threads.c",
    "requests.c",
    "instrument.c"
);

/// Valgrind's name for the architecture.
const ARCH: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

/// A tool is a static executable with no C library, at an address that programs leave free.
const FLAGS: &str = "-O2 -fno-stack-protector -fno-builtin -fno-strict-aliasing -static -no-pie \
    -nodefaultlibs -nostartfiles -u _start -Wl,--build-id=none -Wl,-Ttext-segment=0x58000000 \
    -Wl,--wrap=vgPlain_di_notify_mmap";

/// What a machine needs for `hwc simulate`.
pub const INSTALL: &str = "`apt install valgrind gcc` on Debian or Ubuntu, `dnf install valgrind \
    valgrind-devel valgrind-tools-devel gcc` on Fedora, or `conda install -c conda-forge valgrind \
    c-compiler`";

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("{what} is not under {}. Install it with {INSTALL}", prefix.display())]
    Missing { what: String, prefix: PathBuf },
    #[error("cannot run the C compiler `cc`: {0}. Install it with {INSTALL}")]
    NoCompiler(io::Error),
    #[error("the C compiler failed:\n{0}")]
    Compiler(String),
    #[error(transparent)]
    Files(#[from] io::Error),
}

/// Puts the tool for the Valgrind at `launcher` in the simulation's folder.
pub fn provide(launcher: &Path, folder: &Folder) -> Result<(), BuildError> {
    let kit = Kit::beside(launcher)?;
    let mut link = folder.tool().into_os_string();
    link.push(format!("-{ARCH}-linux"));
    let name = format!("valgrind-tool-{:016x}", kit.fingerprint()?);
    let cache = cache_folder();
    let tool = match cache.as_ref().map(|cache| cache.join(&name)).filter(|tool| tool.is_file()) {
        Some(tool) => tool,
        None => {
            // With no cache that can be written, it is built for this run alone.
            let scratch_in = |home: PathBuf| Some((tempfile::tempdir_in(&home).ok()?, home));
            let (scratch, home) = match cache.and_then(scratch_in) {
                Some(found) => found,
                None => (tempfile::tempdir_in(folder.path())?, folder.path().into()),
            };
            // Renaming is atomic, so the ranks of a job may all build it at once.
            fs::rename(kit.build(scratch.path())?, home.join(&name))?;
            home.join(&name)
        }
    };
    Ok(std::os::unix::fs::symlink(tool, link)?)
}

fn cache_folder() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let folder = named.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("hwc");
    fs::create_dir_all(&folder).ok()?;
    folder.canonicalize().ok()
}

/// What Valgrind installs for the authors of tools.
struct Kit {
    headers: PathBuf,
    archives: Vec<PathBuf>,
}

impl Kit {
    fn beside(launcher: &Path) -> Result<Self, BuildError> {
        let launcher = launcher.canonicalize()?;
        let prefix = launcher.ancestors().nth(2).unwrap_or(Path::new("/"));
        let find = |folders: &[&str], file: String| {
            let folders = folders.iter().map(|folder| prefix.join(folder).join("valgrind"));
            let found = folders.into_iter().find(|folder| folder.join(&file).is_file());
            let what = format!("Valgrind's {file}");
            found.ok_or_else(|| BuildError::Missing { what, prefix: prefix.into() })
        };
        let headers = find(&["include"], "pub_tool_tooliface.h".into())?;
        let archive = |name| format!("lib{name}-{ARCH}-linux.a");
        let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
        let libraries = find(&[&multiarch, "lib64", "lib"], archive("coregrind"))?;
        let archives = ["coregrind", "vex", "gcc-sup"].map(|name| libraries.join(archive(name)));
        Ok(Self { headers, archives: archives.into_iter().filter(|it| it.is_file()).collect() })
    }

    /// Changes with anything that the tool is built from.
    fn fingerprint(&self) -> io::Result<u64> {
        let mut hasher = DefaultHasher::new();
        (SOURCES, FLAGS, protocol::header()).hash(&mut hasher);
        for archive in &self.archives {
            let metadata = archive.metadata()?;
            (archive, metadata.len(), metadata.modified()?).hash(&mut hasher);
        }
        Ok(hasher.finish())
    }

    fn build(&self, scratch: &Path) -> Result<PathBuf, BuildError> {
        SOURCES.iter().try_for_each(|(name, text)| fs::write(scratch.join(name), text))?;
        fs::write(scratch.join("generated.h"), protocol::header())?;
        let platform = ["VGO_linux", "VGA_@", "VGP_@_linux", "VGPV_@_linux_vanilla"];
        let mut compiler = Command::new("cc");
        compiler.current_dir(scratch).args(FLAGS.split(' ')).arg("-I").arg(&self.headers);
        compiler.args(platform.map(|name| format!("-D{}=1", name.replace('@', ARCH))));
        compiler.args(["main.c", "-o", "tool", "-Wl,--start-group"]).args(&self.archives);
        compiler.args(["-lgcc", "-Wl,--end-group"]);
        let output = compiler.output().map_err(BuildError::NoCompiler)?;
        match output.status.success() {
            true => Ok(scratch.join("tool")),
            false => Err(BuildError::Compiler(String::from_utf8_lossy(&output.stderr).into())),
        }
    }
}
