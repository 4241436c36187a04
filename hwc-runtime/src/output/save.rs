//! Writing the results, whatever the occasion.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::destination::Destination;
use super::launcher::Launch;
use super::per_process::{self, PerProcess};
use super::procfs::Process;
use super::settings::{self, OUTPUT, OUTPUT_EVERY};
use super::{Lifetime, OutputError, RECORDER, REPORTS_AT_EXIT, State};
use super::{family, forks, mark, saver, signals, timeline};
use crate::lock::Lock;
use crate::profile::Profile;
use crate::report;
use crate::source::own_code;

/// The profile's name, where only its folder is given.
pub const FILE_NAME: &str = "hwc.json";
/// Periodic saves begin this soon, so that an earlier run's file does not pass for this run's.
/// The wait then doubles until it is the period.
pub const FIRST_WAIT: Duration = Duration::from_millis(25);

/// When to save while the program runs.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub first_wait: Duration,
    pub period: Duration,
    /// The most of one CPU that saving may take. A large profile is saved less often.
    pub cpu_share: f64,
    /// If not, only the timeline is brought up to date.
    pub saves_profile: bool,
}

/// A forked child often leaves by `_exit`, which runs no handler, so it saves as it goes. Its first
/// file, however early, shows that there was such a child.
const FORKED: Schedule = Schedule { first_wait: Duration::ZERO, saves_profile: true, ..TIMELINE };
/// A thread of few calls would not fill its buffer, and SIGKILL would lose them all.
const TIMELINE: Schedule = Schedule {
    first_wait: FIRST_WAIT,
    period: Duration::from_secs(1),
    cpu_share: 0.02,
    saves_profile: false,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The program goes on, and saves again after this long.
    Period(Duration),
    Signal(&'static str),
    Exit,
}

static RESULTS: PerProcess<Lock<Results>> = PerProcess::new(Lock::new(Results::new()));

struct Results {
    /// The value of `HWC_OUTPUT` and the rank, and where those lead.
    profile: Option<((OsString, Option<u32>), Destination)>,
    has_ended: bool,
    has_printed: bool,
    has_failed: bool,
}

pub fn forked() {
    RESULTS.replace(Lock::new(Results::new()));
}

/// Claims the files' names, opens the timeline, and returns the schedule of saves.
pub fn prepare() -> Option<Schedule> {
    let mut schedule = None;
    with_results(|results| {
        if results.has_ended {
            return;
        }
        timeline::open();
        // `hwc simulate` must not take part of a count for all of it.
        if results.destination().is_some() && crate::source::collector().is_none() {
            // The fork may have come before hwc's first use, or before it was loaded.
            let is_forked =
                per_process::is_forked() || Process::own().is_some_and(|it| it.is_forked);
            schedule = match OUTPUT_EVERY.parsed(settings::parse_duration, "10s") {
                Some(Duration::ZERO) => None,
                Some(period) => {
                    Some(Schedule { first_wait: FIRST_WAIT, period, cpu_share: 0.2, ..FORKED })
                }
                None => is_forked.then_some(FORKED),
            };
        }
    });
    schedule.or(timeline::is_on().then_some(TIMELINE))
}

/// Has every thread write its calls to the timeline, which a snapshot does.
pub fn flush_timeline() {
    if let Some(recorder) = RECORDER.get().filter(|_| timeline::is_on()) {
        with_results(|_| drop((recorder.profile)()));
    }
}

own_code! {
    pub fn exit() {
        saver::yield_to_signal();
        if OUTPUT_EVERY.is_set() && !OUTPUT.is_set() {
            tell("HWC_OUTPUT_EVERY has no effect without HWC_OUTPUT");
        }
        if super::wants_result() {
            save(Occasion::Exit);
        }
        saver::yield_to_signal();
    }
}

pub fn save(occasion: Occasion) {
    if !with_results(|results| results.save(occasion)) {
        tell("no profile can be made here: the call interrupted hwc's own bookkeeping");
    }
}

/// False if this thread was interrupted inside hwc.
fn with_results(mut job: impl FnMut(&mut Results)) -> bool {
    let Some(recorder) = RECORDER.get() else { return true };
    let mut locked = || {
        // Windows stops the other threads of an exiting process wherever they are.
        let results = if cfg!(windows) { RESULTS.try_lock() } else { Some(RESULTS.lock()) };
        results.into_iter().for_each(|mut results| job(&mut results));
    };
    // A panic must not unwind into the C library, nor change the program's exit status.
    let mut own_work = || (recorder.own_work)(&mut locked);
    signals::without_write_signals(|| catch_unwind(AssertUnwindSafe(&mut own_work))).unwrap_or(true)
}

impl Results {
    const fn new() -> Self {
        Self { profile: None, has_ended: false, has_printed: false, has_failed: false }
    }

    /// The program may set `HWC_OUTPUT` or its rank itself, at any time before it exits.
    fn destination(&mut self) -> Option<&mut Destination> {
        let asked = OUTPUT.value().map(|value| (value, Launch::detect().rank));
        if let Some((_, mut outdated)) = self.profile.take_if(|it| Some(&it.0) != asked.as_ref()) {
            outdated.leave();
        }
        let asked = asked?;
        let (_, destination) = self.profile.get_or_insert_with(|| {
            let destination = Destination::new(&asked.0, FILE_NAME, family::is_child(OUTPUT));
            (asked, destination)
        });
        Some(destination)
    }

    fn save(&mut self, occasion: Occasion) {
        let Some(recorder) = RECORDER.get() else { return };
        let is_last = !matches!(occasion, Occasion::Period(_));
        // An exit can follow the end of an embedded Python, or a signal that did not kill.
        if self.has_ended && occasion != Occasion::Exit {
            return;
        }
        // A pipe takes one profile.
        if (self.has_ended || !is_last) && self.destination().is_some_and(|it| it.is_stream()) {
            return;
        }
        if is_last {
            self.has_ended = true;
            timeline::end_with_next_snapshot();
        }
        let mut profile = (recorder.profile)();
        if is_last {
            timeline::close();
        }
        let is_wanted = !(per_process::is_forked() && profile.categories.is_empty());
        describe(&mut profile, occasion);
        let failure = self.destination().filter(|_| is_wanted).and_then(|destination| {
            destination.adopt(&mut profile.run);
            write_profile(&profile, destination).err()
        });
        if is_last {
            self.profile.iter_mut().for_each(|(_, destination)| destination.leave());
            forks::child_saved();
            let prints = is_wanted && (REPORTS_AT_EXIT.load(Relaxed) || failure.is_some());
            if prints && !std::mem::replace(&mut self.has_printed, true) {
                report::print(&profile);
            }
        }
        if let Some(failure) = failure
            && (!std::mem::replace(&mut self.has_failed, true) || is_last)
        {
            tell(format_args!("cannot write the profile (HWC_OUTPUT) to {failure}"));
        }
    }
}

/// Says in the profile how the run stood, and what is not in it.
fn describe(profile: &mut Profile, occasion: Occasion) {
    let (state, note) = match occasion {
        Occasion::Period(period) => (
            State::Running(period),
            Some(
                "This profile was saved while its process ran. If that has ended since, as by \
                 SIGKILL or _exit, its later calls are missing."
                    .to_owned(),
            ),
        ),
        Occasion::Signal(name) => (
            State::Stopped,
            Some(format!("The run was stopped by {name}. Open scopes are counted up to then.")),
        ),
        Occasion::Exit => (State::Exited, None),
    };
    if let Some(lifetime) = Lifetime::parse(&profile.run.lifetime) {
        profile.run.lifetime = Lifetime { state, ..lifetime }.to_string();
    }
    let has_ended = !matches!(state, State::Running(_));
    let unsaved = forks::unsaved_children().filter(|_| has_ended).map(|children| {
        format!(
            "Calls are missing from {children} forked process(es) that left by _exit, were killed \
             or still run. With HWC_OUTPUT, their files have the calls up to their last saves."
        )
    });
    let libraries = (!mark::is_library() && mark::a_library_records()).then(|| {
        "A shared library has its own copy of hwc, and so its own file. `hwc report` adds up the \
         files of one process."
            .to_owned()
    });
    profile.notes.splice(0..0, note.into_iter().chain(unsaved).chain(libraries));
}

pub fn write_profile(
    profile: &Profile,
    destination: &mut Destination,
) -> Result<PathBuf, OutputError> {
    // In one write, so that processes that share a stream interleave as little as may be.
    destination.write(profile.to_json().as_bytes()).map(|written| written.path)
}

/// Writes a line to standard error. A closed or full stream is ignored.
pub fn tell(message: impl Display) {
    let line = format!("hwc: {message}\n");
    _ = signals::without_write_signals(|| std::io::stderr().write_all(line.as_bytes()));
}
