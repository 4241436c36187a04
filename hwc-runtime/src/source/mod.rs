//! Where counts come from: perf_event, libpapi, the operating system, the allocator, the simulator.
//!
//! A [`Lane`] is one running count that a thread can read. [`resolve`] turns an event into the
//! lanes whose sum it is, and a thread reads them through its [`Counters`].

pub mod allocator;
mod counters;
mod lane;
mod layout;
mod meter;
mod os;
mod registry;
pub mod simulated;
mod unavailable;

pub use allocator::CountingAllocator;
pub use counters::{Counters, ReaderId};
pub use lane::{Lane, LaneSet};
pub use layout::{Layout, MAX_WORDS};
pub use os::{process_cpu_time, thread_cpu_time};
pub use registry::{Description, describe, resolve};
pub use unavailable::Unavailable;

/// Holds this module's process-wide locks, so that a fork copies what they guard in a sound state.
/// Take it before the private heap's.
pub fn freeze() -> Frozen {
    Frozen { _registry: registry::freeze() }
}

/// The locks that [`freeze`] holds.
pub struct Frozen {
    _registry: crate::lock::Guard<'static, registry::Registry>,
}

/// In a forked child, once the [`freeze`] is dropped: lets go of the parent's counters without
/// disturbing them. Every [`Counters`] from before the fork must be leaked.
pub fn forked() {}
