//! Sources that keep a few running counts per thread, always on, and give them all in one call.
//!
//! To add one, implement [`Meter`] and list it in [`ALL`].

use super::simulator::Simulator;
use super::{Description, Threads, Unavailable, allocator, os};
use crate::event::Event;

/// A thread's counts from one source, by slot.
pub(super) type Counts = [u64; Slots::BITS as usize];
/// A set of places in [`Counts`], a bit each.
pub(super) type Slots = u64;

/// Every such source. The first to claim an event counts it, ahead of the hardware.
pub(super) static ALL: &[&dyn Meter] = &[
    &allocator::Allocations,
    &Simulator(Threads::Calling),
    &Simulator(Threads::All),
    &os::CpuClock(Threads::Calling),
    &os::Usage(Threads::Calling),
    &os::CpuClock(Threads::All),
    &os::Usage(Threads::All),
];

/// Only `describe` may allocate.
pub(super) trait Meter: Sync {
    /// Whose work it counts.
    fn threads(&self) -> Threads {
        Threads::Calling
    }

    /// The place of `event` in [`Counts`], or `None` to leave it to other sources.
    fn slot(&self, event: Event) -> Option<Result<usize, Unavailable>>;

    /// Fills in the calling thread's counts; called once per scope boundary. Returns how many gaps
    /// the counts have had so far, or `None` if it failed.
    fn fetch(&self, counts: &mut Counts) -> Option<u64>;

    /// How `event` is counted.
    fn describe(&self, event: Event) -> Description;

    /// Whether a gap leaves the count in `slot` short.
    fn suffers_gaps(&self, _slot: usize) -> bool {
        true
    }

    /// Whether the same code always adds the same amount to `slot`, hwc's own code included.
    fn is_repeatable(&self, _slot: usize) -> bool {
        false
    }
}
