//! The results that a run leaves: the file that `HWC_OUTPUT` asks for, the table at exit, and the
//! timeline. This module decides when they are written and what the files are called.
//!
//! It knows the recorder only through the functions in [`Recorder`].

mod destination;
mod environment;
mod family;
mod file;
mod forks;
mod launcher;
mod lifetime;
mod mark;
mod origin;
mod pattern;
mod per_process;
mod presence;
mod procfs;
mod save;
mod saver;
mod settings;
#[cfg_attr(not(unix), path = "no_signals.rs")]
mod signals;
pub mod timeline;
mod wake;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};
use std::{fmt, io};

pub use file::write_whole;
pub use lifetime::{Lifetime, State};
pub use settings::parse_duration;

use crate::profile::{Profile, Run};
use destination::Destination;
use launcher::Launch;
use settings::{OUTPUT, TRACE};

/// What the recorder lends to this module.
pub struct Recorder {
    /// Runs a job as hwc's own work: no scope is charged for it, and scopes inside it, as in an
    /// allocator, are skipped. Returns false, without running it, if this thread was interrupted
    /// inside hwc.
    pub own_work: fn(&mut dyn FnMut()) -> bool,
    /// What all threads have recorded so far. It is called only inside `own_work`.
    pub profile: fn() -> Profile,
    /// Reads the clock that calls are timed with.
    pub ticks: fn() -> u64,
}

static RECORDER: OnceLock<&Recorder> = OnceLock::new();
static REPORTS_AT_EXIT: AtomicBool = AtomicBool::new(false);

/// Call it once, at hwc's first use, when the clock runs. If the environment asks for a file, it
/// starts the threads and signal handlers that save one. It does not use the global allocator.
pub fn begin(recorder: &'static Recorder) {
    RECORDER.get_or_init(|| recorder);
    origin::begin();
    timeline::begin(recorder.ticks);
    if OUTPUT.is_set() || TRACE.is_set() {
        mark::recording();
        saver::start();
    }
}

/// Call it before each thread's first scope. A forked child that goes on to record gets its own
/// saver here, so that one which only calls `exec` pays for none. It does not use the global
/// allocator.
pub fn thread_begins() {
    if per_process::is_forked() && wants_result() {
        saver::start();
    }
}

/// Has the table printed when the process ends or is stopped. Call it after [`begin`].
pub fn report_at_exit() {
    // `hwc simulate` prints the table itself.
    REPORTS_AT_EXIT.store(crate::source::collector().is_none(), Relaxed);
    saver::start();
}

/// Call it in a forked child, once the private heap is usable. It leaves the parent's files,
/// locks and threads behind.
pub fn forked() {
    per_process::forked();
    save::forked();
    saver::forked();
    forks::forked();
    timeline::forked();
}

/// Call it when the process exits, outside hwc's own work. It writes what was asked for.
pub fn at_exit() {
    save::exit();
}

fn wants_result() -> bool {
    REPORTS_AT_EXIT.load(Relaxed) || OUTPUT.is_set() || TRACE.is_set()
}

/// This process and its job, for a profile that covers `elapsed` from `began`.
pub fn run(began: SystemTime, elapsed: Duration) -> Run {
    let launch = Launch::detect();
    let lifetime = Lifetime { is_launched: launch.job.is_some(), ..Lifetime::own() };
    let mut run = Run {
        program: origin::program(),
        host: origin::host(),
        pid: std::process::id(),
        rank: launch.rank,
        ranks: launch.ranks,
        job: launch.job.unwrap_or_else(|| lifetime.family.clone()),
        lifetime: lifetime.to_string(),
        elapsed: elapsed.as_nanos() as u64,
        ..Run::default()
    };
    run.set_origin(origin::nanoseconds(began));
    run
}

/// Why a file was not written.
#[derive(Debug)]
pub struct OutputError {
    /// The path, with its placeholders filled in.
    pub path: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

impl fmt::Display for OutputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.path, self.cause)
    }
}

impl std::error::Error for OutputError {}

/// Writes `profile` as if `pattern` were the value of `HWC_OUTPUT`, and returns the path.
pub fn write(profile: &Profile, pattern: &OsStr) -> Result<PathBuf, OutputError> {
    let mut destination = Destination::new(pattern, save::FILE_NAME, false);
    let written = save::write_profile(profile, &mut destination);
    destination.leave();
    written
}
