//! Where counts come from: perf_event, libpapi, the operating system, the allocator, the simulator.
//!
//! A [`CounterId`] is one running count that a thread can read. [`resolve`] turns an event into the
//! counters whose sum it is, and a thread reads them through its [`ThreadCounters`].

pub mod allocator;
mod backend;
mod counter_id;
pub mod layout;
mod meter;
mod os;
#[cfg_attr(not(all(feature = "papi", target_os = "linux")), path = "papi/absent.rs")]
mod papi;
mod perf;
mod registry;
mod set_reader;
pub mod simulator;
mod thread_counters;
mod unavailable;

pub use allocator::CountingAllocator;
pub use counter_id::{CounterId, CounterSet};
#[cfg(unix)]
pub(crate) use os::read_clock;
pub use os::{process_cpu_time, thread_cpu_time};
pub use perf::SlowReads;
pub use registry::{Description, Frozen};
pub(crate) use simulator::own_code;
pub use simulator::{
    Marks, attribute_to, attributes_code, background_events, collector, complete, marks,
    measures_every_call, reset,
};
pub use thread_counters::{EventSetId, ThreadCounters};
pub use unavailable::Unavailable;

use crate::event::Event;
use registry::{Use, sources};

/// Whose work a counter counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Threads {
    /// That of the thread that reads it.
    Calling,
    /// That of every thread of the process.
    All,
}

/// The counters whose sum is `event`, or why it cannot be counted. `WALL_TIME` needs none.
pub fn resolve(event: Event) -> Result<CounterSet, Unavailable> {
    sources().resolve(event, Use::Named(Threads::Calling))
}

/// The same for counters that count every thread of the process: the one that reads them, and
/// those that start later too.
pub fn resolve_all_threads(event: Event) -> Result<CounterSet, Unavailable> {
    sources().resolve(event, Use::Named(Threads::All))
}

/// The same for one of [`Event::DEFAULT`] that nothing names. It is refused where it would make
/// the defaults multiplex.
pub fn resolve_default(event: Event) -> Result<CounterSet, Unavailable> {
    sources().resolve(event, Use::Default)
}

/// How `event` is counted; the method is empty if it is not. For reports: this allocates.
pub fn describe(event: Event) -> Description {
    sources().describe(event, Threads::Calling)
}

/// The same for the counters of [`resolve_all_threads`].
pub fn describe_all_threads(event: Event) -> Description {
    sources().describe(event, Threads::All)
}

/// Whether hardware counters are read from user space, which needs no system call.
pub fn user_space_reads() -> Result<(), SlowReads> {
    sources().pmu.lock().map_err(SlowReads::NoCounters)?.user_space_reads()
}

/// Holds this module's process-wide locks, so that a fork copies what they guard in a sound state.
/// Take it before the private heap's.
pub fn freeze() -> Frozen {
    sources().freeze()
}

/// In a forked child, once the [`freeze`] is dropped: lets go of the parent's counters without
/// disturbing them. Every [`ThreadCounters`] from before the fork must be leaked.
pub fn forked() {
    perf::blank_pages();
    _ = sources().pmu.lock().map(|mut pmu| pmu.forked());
}

/// In place of [`freeze`] and [`forked`], in the child of a fork that interrupted hwc's own work.
/// The interrupted code can then run on, without touching the parent's counters. The child gets no
/// hardware counters of its own.
pub fn forked_while_busy() {
    perf::forked_while_busy();
}
