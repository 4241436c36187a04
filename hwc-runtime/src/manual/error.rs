//! Why a measurement by hand failed.

use crate::event::Event;
use crate::source::Unavailable;

/// Why an [`EventSet`](super::EventSet), [`ipc`](super::ipc) or [`flops`](super::flops) failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An event cannot be counted here.
    #[error("cannot count {event}: {cause}. Remedy: {}", cause.remedy())]
    Unavailable {
        /// The first such event.
        event: Event,
        /// Why not.
        cause: Unavailable,
    },
    /// The events can be counted, but not all at once on this thread.
    #[error("cannot count these events together: {0}. Remedy: {remedy}", remedy = .0.remedy())]
    DoNotFit(Unavailable),
    /// An event was off its counter for some of the time, so its count is short.
    #[error(
        "{0} did not count all the time: other events took its counter, or the thread ran on a kind of core that lacks it"
    )]
    Interrupted(Event),
    /// `start` was called on a running set.
    #[error("cannot start the event set: it is running already")]
    AlreadyRunning,
    /// `stop` was called on a set that was not running.
    #[error("cannot stop the event set: it is not running")]
    NotRunning,
    /// The call came from a signal handler or an allocator, in the midst of hwc's own work.
    #[error("cannot count here: the call interrupted hwc's own bookkeeping")]
    Reentered,
}
