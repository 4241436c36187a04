//! The names that the runtime provides. `off` has stand-ins for those that need no feature.

#[doc(inline)]
pub use hwc_runtime::event::names as events;
pub use hwc_runtime::event::{Event, TypedEvent};
pub use hwc_runtime::profile::{self, Formula, Profile};
pub use hwc_runtime::record::{
    Counter, Counts, Error, EventSet, Events, Flops, Guard, Ipc, Parent, current, derive, flops,
    ipc, measure, report, report_at_exit, reset, snapshot,
};
pub use hwc_runtime::source::{CountingAllocator, Unavailable};
pub use hwc_runtime::system::{Cache, CacheKind, SystemInfo};
#[cfg(feature = "tracing")]
pub use hwc_runtime::tracing;

pub(crate) mod private {
    #[cfg(feature = "enabled")]
    pub use hwc_macros::{count_events, scope};
    #[cfg(not(feature = "enabled"))]
    pub use hwc_macros::{idle_count_events as count_events, idle_scope as scope};
    pub use hwc_runtime::expansion::{Output, computed, hand_over, keep, path_in};
    pub use hwc_runtime::number::number;
    pub use hwc_runtime::record::{Site, SiteName};
}
