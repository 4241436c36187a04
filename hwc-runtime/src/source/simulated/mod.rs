//! Counts from `hwc simulate`, as one more source of running counters.
//!
//! The command runs the program under callgrind. At each read the program has callgrind dump what
//! this thread ran, and asks the command, which decodes the dump, for the thread's counts so far.

mod background;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
mod client;
mod model;
mod tally;
pub mod wire;

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(miri)
)))]
mod client {
    pub fn is_simulated() -> bool {
        false
    }

    pub fn toggle_counting() {}

    pub fn read() -> Option<super::wire::Answer> {
        None
    }
}

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

pub use background::{background, unasked};
pub(super) use client::read;
pub use model::{Cache, Mark, Model, marks};
pub use tally::{Tally, tally};

use crate::event::Event;

/// Whether `hwc simulate` runs this process.
#[inline]
pub fn active() -> bool {
    const UNKNOWN: u8 = 2;
    static ACTIVE: AtomicU8 = AtomicU8::new(UNKNOWN);
    if ACTIVE.load(Relaxed) == UNKNOWN {
        ACTIVE.store(client::is_simulated().into(), Relaxed);
    }
    ACTIVE.load(Relaxed) == 1
}

/// Runs `work` unseen by the simulator. A reading must be, so that a retried system call changes no
/// count, and each instruction that is seen makes the next reading dearer.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn unseen<R>(work: impl FnOnce() -> R) -> R {
    let toggle = || active().then(client::toggle_counting);
    toggle();
    let result = work();
    toggle();
    result
}

/// Why the simulator does not count an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// It is a time, or another effect of the real machine.
    #[error("under Valgrind it would measure the simulator")]
    Distorted,
    /// Nothing in Valgrind stands for it.
    #[error("the simulator has no model of it")]
    NotModelled,
    /// It needs a decoder, which only x86-64 has.
    #[error("the simulator decodes x86-64 instructions only")]
    NoDecoder,
    /// The model that counts it was not started.
    #[error("the simulator's {0} model was off, as the command saw nothing ask for it")]
    ModelOff(Model),
    /// The command could not be reached.
    #[error("`hwc simulate` did not answer")]
    NoAnswer,
}

impl Refusal {
    /// The way out.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Distorted => "add --timed to `hwc simulate` for real values from a second run",
            Self::NotModelled | Self::NoDecoder => "count it on a machine with a PMU",
            Self::ModelOff(_) => "name the event in HWC_EVENTS",
            Self::NoAnswer => "keep the program's user, descriptors and temporary folder usable",
        }
    }
}

/// The tally that counts `event` in this run.
pub(super) fn resolve(event: Event) -> Result<Tally, Refusal> {
    static OFFERED: AtomicU64 = AtomicU64::new(0);
    let tally = tally(event)?;
    if OFFERED.load(Relaxed) == 0 {
        OFFERED.store(read().ok_or(Refusal::NoAnswer)?.offered, Relaxed);
    }
    match OFFERED.load(Relaxed) & tally.bit() {
        0 => Err(tally.model().map_or(Refusal::NoDecoder, Refusal::ModelOff)),
        _ => Ok(tally),
    }
}

/// How `event` is counted, for a profile's `methods`.
pub(super) fn method(event: Event) -> String {
    match tally(event) {
        Ok(tally) if tally.model() == Some(Model::Cache) && !tally.repeatable() => {
            let (first, last) = (Cache::FIRST_LEVEL, Cache::LAST_LEVEL);
            format!("simulated {} (L1 {first}; last level {last})", tally.name())
        }
        tally => format!("simulated {}", tally.map_or("", Tally::name)),
    }
}
