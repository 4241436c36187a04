//! Counts from `hwc simulate`, as one more source of running counters.
//!
//! The command runs the program under callgrind. At each read the program has callgrind dump what
//! this thread ran, and asks the command, which decodes the dump, for the thread's counts so far.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
mod client;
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

    pub fn ask() -> Option<super::wire::Answer> {
        None
    }
}

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

pub use tally::{Cache, Mark, Model, Tally, marks, tallies};

use crate::event::Event;

/// Whether `hwc simulate` runs this process.
pub fn active() -> bool {
    const UNKNOWN: u8 = 2;
    static ACTIVE: AtomicU8 = AtomicU8::new(UNKNOWN);
    if ACTIVE.load(Relaxed) == UNKNOWN {
        ACTIVE.store(client::is_simulated().into(), Relaxed);
    }
    ACTIVE.load(Relaxed) == 1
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

/// The tallies whose sum is `event` in this run.
pub fn resolve(event: Event) -> Result<&'static [Tally], Refusal> {
    static OFFERED: AtomicU64 = AtomicU64::new(0);
    let tallies = tallies(event)?;
    if OFFERED.load(Relaxed) == 0 {
        OFFERED.store(client::ask().ok_or(Refusal::NoAnswer)?.offered, Relaxed);
    }
    match tallies.iter().find(|tally| OFFERED.load(Relaxed) & tally.bit() == 0) {
        Some(missing) => Err(missing.model().map_or(Refusal::NoDecoder, Refusal::ModelOff)),
        None => Ok(tallies),
    }
}

/// How `event` is counted, for a profile's `methods`.
pub fn method(event: Event) -> String {
    let tallies = tallies(event).unwrap_or_default();
    let names: Vec<_> = tallies.iter().map(|tally| tally.name()).collect();
    let mut method = format!("simulated {}", names.join(" + "));
    if tallies.iter().any(|tally| tally.model() == Some(Model::Cache) && !tally.repeatable()) {
        method += &format!(" (L1 {}; last level {})", Cache::FIRST_LEVEL, Cache::LAST_LEVEL);
    }
    method
}

/// What the calling thread has run so far.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// Indexed by `Tally as usize`.
    pub counts: [u64; Tally::COUNT],
    /// For [`is_whole`].
    pub gaps: u64,
}

/// The `gaps` of a read that got no answer.
pub(super) const FAILED: u64 = u64::MAX;

/// Reads the calling thread's counts. It always runs the same counted instructions.
pub fn read() -> Reading {
    match client::ask() {
        Some(answer) => Reading { counts: answer.counts, gaps: answer.undecoded },
        None => Reading { counts: [0; Tally::COUNT], gaps: FAILED },
    }
}

/// Whether `tally` counted all that ran between two readings with these `gaps`. If it did not,
/// nothing is known of what it missed.
pub fn is_whole(tally: Tally, start: u64, end: u64) -> bool {
    start != FAILED && end != FAILED && (start == end || !tally.is_decoded())
}
