//! Counts from `hwc simulate`, as one more source of running counters.
//!
//! The command runs the program under a Valgrind tool that keeps running counts for each thread, as
//! a PMU does. The program reads them by client request. The tool leaves hwc's own instructions
//! out, which it knows by `own_code!`.

mod background;
mod client;
mod model;
pub mod request;
mod tally;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use background::background_events;
pub use model::{Marks, Model, marks};
pub use tally::{Tally, tally};

use super::meter::{Counts, Meter};
use super::{Description, Threads, Unavailable};
use crate::event::Event;
use crate::profile::Profile;
use request::Request;

/// The ELF section that holds the functions of `own_code!`.
pub const OWN_SECTION: &str = "hwc_own";

/// Defines functions through which the program enters hwc.
///
/// From a call of one until it returns, the simulator counts and models nothing, in the functions
/// that it calls too. So none may call code of the program's that is to be measured. They are never
/// inlined, and on a real CPU they cost nothing more.
macro_rules! own_code {
    ($($function:item)*) => {$(
        #[allow(unsafe_code, reason = "the section holds nothing but these functions")]
        #[cfg_attr(target_os = "linux", unsafe(link_section = "hwc_own"))]
        #[inline(never)]
        $function
    )*};
}
pub(crate) use own_code;

/// Whether `hwc simulate` runs this process.
#[inline]
pub fn active() -> bool {
    greeting() != 0
}

/// The tool's answer to [`Request::Hello`], which is asked for once.
#[inline]
fn greeting() -> usize {
    const UNASKED: usize = 1;
    static ANSWER: AtomicUsize = AtomicUsize::new(UNASKED);
    if ANSWER.load(Relaxed) == UNASKED {
        ANSWER.store(client::hello(), Relaxed);
    }
    ANSWER.load(Relaxed)
}

/// Whether sampling and muting are off, since a reading disturbs nothing.
#[inline]
pub fn measures_every_call() -> bool {
    active()
}

/// Whether [`attribute_to`] is to be called.
#[inline]
pub fn attributes_code() -> bool {
    active()
}

/// Says which category gets this thread's self counts from now on, and whether it has
/// `all_threads`. The simulator needs that for source lines, and to tell what work no scope saw.
#[inline]
pub fn attribute_to(category: Option<u32>, all_threads: bool) {
    client::send(Request::Attribute, category.map_or(0, |id| id as usize + 1), all_threads.into());
}

/// Where the profile goes in place of `HWC_OUTPUT`, if the command collects it and prints the
/// table. It comes from the tool, so a process whose environment was cleared has it too.
pub fn collector() -> Option<&'static str> {
    active().then(|| client::greeting_text(greeting())).flatten()
}

/// Adds what only the source knows to a snapshot. `names` are the categories' names, by the numbers
/// that [`attribute_to`] was given.
pub fn complete(profile: &mut Profile, names: &[&str]) {
    if !active() {
        return;
    }
    profile.background.extend(background::hidden());
    for (id, name) in names.iter().enumerate() {
        client::name(id + 1, name);
    }
    client::send(Request::Report, 0, 0);
}

/// Forgets what was attributed to categories.
pub fn reset() {
    if active() {
        client::send(Request::Reset, 0, 0);
    }
}

/// In a signal's handler: whether the code that it interrupted may be the allocator's. If so, the
/// signal will come again.
pub fn postpones(signal: i32) -> bool {
    client::send(Request::Postpone, signal as usize, 0) != 0
}

/// Why the simulator does not count an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// It is a time, or another effect of the real machine.
    #[error("under Valgrind it would measure the simulator")]
    Distorted,
    /// Nothing in the tool stands for it.
    #[error("the simulator has no model of it")]
    NotModelled,
    /// It needs a decoder, which only x86-64 has.
    #[error("the simulator decodes x86-64 instructions only")]
    NoDecoder,
}

impl Refusal {
    /// The way out.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Distorted => "add --timed to `hwc simulate` for real values from a second run",
            Self::NotModelled | Self::NoDecoder => "count it on a machine with a PMU",
        }
    }
}

/// While it is active it answers for every event, so that none is counted on the real machine.
pub(super) struct Simulator(pub Threads);

impl Meter for Simulator {
    fn threads(&self) -> Threads {
        self.0
    }

    fn slot(&self, event: Event) -> Option<Result<usize, Unavailable>> {
        active().then(|| {
            let tally = tally(event).map_err(Unavailable::Simulator)?;
            if let Some(model) = tally.model() {
                client::send(Request::StartModel, model.bit() as usize, 0);
            }
            Ok(tally as usize)
        })
    }

    fn fetch(&self, counts: &mut Counts) -> Option<u64> {
        client::read(counts.first_chunk_mut()?, self.0 == Threads::All);
        Some(0)
    }

    fn describe(&self, event: Event) -> Description {
        let method = format!("simulated {}", tally(event).map_or("", Tally::name));
        Description { simulated: true, ..Description::exact(method) }
    }
}
