//! Why a simulation gave no counts, or no times.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use hwc_runtime::profile::ReadError;

use super::tool::{BuildError, INSTALL};
use super::valgrind::Complaint;

/// Each says the way out, where there is one.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("`hwc simulate` needs Valgrind, and there is none on PATH. Install it with {INSTALL}")]
    NoValgrind,
    #[error("cannot build the simulator's Valgrind tool: {0}")]
    Tool(#[from] BuildError),
    #[error("Linux does not give the sizes of this machine's caches; use `--caches standard`")]
    UnknownCaches,
    #[error("cannot tell whether the project has a cargo runner of its own: {0}")]
    Runner(String),
    #[error("cannot run {0:?}: no such executable; one in this folder needs `./` before its name")]
    NoProgram(OsString),
    #[error("cannot run {program:?}: {cause}")]
    Start { program: OsString, cause: io::Error },
    #[error("--runner works only within `hwc simulate`")]
    NoSimulation,
    #[error("cannot work in a temporary folder: {0}; set TMPDIR to a short, writable path")]
    Folder(io::Error),
    #[error("cannot catch signals: {0}")]
    Signals(io::Error),
    #[error("cannot keep the input for a second run: {0}")]
    Input(io::Error),
    #[error(
        "no counts: Valgrind could not load {}. Its own message, above, gives the cause. It cannot \
         load a 32-bit program, or one with over 1 GiB of static data, which could go on the heap",
        .0.display()
    )]
    Unloaded(PathBuf),
    #[error("no counts: {0}")]
    Escaped(String),
    #[error("cannot read the program's profile: {0}")]
    Profile(#[from] ReadError),
    #[error("no counts: {0}")]
    Valgrind(Complaint),
    #[error(
        "no counts: the program ended ({0}) before it could write them. If it runs well on its \
         own, `valgrind --tool=none PROGRAM` shows what goes wrong under Valgrind"
    )]
    Crashed(ExitStatus),
    #[error(
        "no counts: the program ran scopes but wrote no profile. It must return from `main` or \
         call `exit`, rather than `_exit` or `exec`, and must not be left running in the background"
    )]
    Unwritten,
    #[error(
        "no counts: the program ran no hwc scope. Annotate it with #[count_events] or hwc_scope!, \
         and keep hwc's `enabled` feature on and HWC_DISABLE unset"
    )]
    NoScopes,
    #[error("no counts: the program failed ({0}), and had run no hwc scope")]
    FailedEarly(ExitStatus),
    #[error("the run was interrupted")]
    Interrupted,
    #[error("the second, native run did not end as the first did, or wrote no profile ({0})")]
    SecondRun(ExitStatus),
}
