//! The profile file that `HWC_OUTPUT` asks for: whose it is, what it is called, and how it is
//! written.

mod file;
mod launcher;
mod origin;
mod pattern;

use std::ffi::OsStr;
use std::io;
use std::path::PathBuf;

pub use file::write_whole;
pub use origin::begin;

use crate::profile::{Profile, Run};
use launcher::Launch;
use pattern::{Pattern, tagged};

/// Why a profile was not written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the profile to {path:?} (HWC_OUTPUT): {cause}")]
pub struct OutputError {
    /// The path, with its placeholders filled in.
    pub path: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

/// This process and its job. The caller fills in `started` and `elapsed`.
pub fn run() -> Run {
    let launch = Launch::detect();
    let program = std::env::current_exe().unwrap_or_default();
    Run {
        program: program.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        host: gethostname::gethostname().to_string_lossy().into_owned(),
        pid: std::process::id(),
        rank: launch.as_ref().map(|launch| launch.rank),
        ranks: launch.as_ref().and_then(|launch| launch.ranks),
        job: launch.map(|launch| launch.job).unwrap_or_default(),
        ..Run::default()
    }
}

/// Writes `profile` where `pattern`, the value of `HWC_OUTPUT`, says, and returns the path.
pub fn write(profile: &Profile, pattern: &OsStr, forked: bool) -> Result<PathBuf, OutputError> {
    let pattern = Pattern(pattern);
    let mut path = origin::folder().join(pattern.expand(&profile.run));
    if let Some(rank) = profile.run.rank.filter(|_| !pattern.has("{rank}")) {
        path = tagged(&path, rank);
    }
    if forked && !pattern.has("{pid}") {
        path = tagged(&path, profile.run.pid);
    }
    _ = origin::began();
    match write_whole(&path, |out| write!(out, "{profile:?}")) {
        Ok(()) => Ok(path),
        Err(cause) => Err(OutputError { path, cause }),
    }
}
