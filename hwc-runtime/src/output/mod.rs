//! The profile file that `HWC_OUTPUT` asks for: whose it is, what it is called, and how it is
//! written.

mod claim;
mod family;
mod file;
mod launcher;
mod origin;
mod pattern;
mod procfs;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::PathBuf;

pub use file::write_whole;
pub use origin::begin;

use crate::profile::{Profile, Run};
use family::Lifetime;
use file::Target;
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
        job: launch.map_or_else(|| family::name().into(), |launch| launch.job),
        lifetime: Lifetime::own().to_string(),
        ..Run::default()
    }
}

/// Writes `profile` where `pattern`, the value of `HWC_OUTPUT`, says, and returns the path.
///
/// The file of an earlier run is replaced. Within a run, each rank has its own path, which goes to
/// the process that started first; the others, and every `forked` child, add their process id.
pub fn write(profile: &Profile, pattern: &OsStr, forked: bool) -> Result<PathBuf, OutputError> {
    let pattern = Pattern(pattern);
    let path = origin::folder().join(pattern.expand(&profile.run));
    let write = || match Target::of(&path)? {
        Target::Stream(stream) => {
            // In one call, so that processes sharing the stream interleave as little as may be.
            (&stream).write_all(format!("{}\n", profile.to_json().trim_end()).as_bytes())?;
            Ok(path.clone())
        }
        Target::File(mut file) => {
            let names_process = pattern.has("{pid}");
            if let Some(rank) =
                profile.run.rank.filter(|_| !names_process && !pattern.has("{rank}"))
            {
                file = tagged(&file, rank);
            }
            claim::save(profile, &file, forked && !names_process)
        }
    };
    write().map_err(|cause| OutputError { path, cause })
}
