//! Time, hardware counters and MFLOP/s per function or block.
//!
//! Put [`count_events`] on a function or [`hwc_scope!`] in a block, and ask for a report. No set-up
//! call is needed, and an event that the machine cannot count stops nothing: the report says why
//! it is missing and what to do.
//!
//! ```
//! use hwc::{count_events, hwc_scope};
//!
//! #[count_events(PAPI_TOT_CYC, PAPI_FP_OPS, flops = 2 * x.len())]
//! fn axpy(a: f64, x: &[f64], y: &mut [f64]) {
//!     y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
//! }
//!
//! let (x, mut y) = hwc_scope!("set-up", { (vec![1.0; 1000], vec![0.0; 1000]) });
//! axpy(2.0, &x, &mut y);
//! hwc::report();
//! ```
//!
//! # Features
//!
//! - `enabled` (default). Without it the macros leave the code as it was, and only have their
//!   arguments type-checked.
//! - `papi`. Counts through libpapi too, which must be installed.

/// Measures every call of a function, or of each function in an `impl`, a `trait` or an inline
/// `mod`.
///
/// | Argument | Meaning |
/// |---|---|
/// | `PAPI_TOT_CYC` | An event from [`events`], with no import. With no event, the default ones |
/// | `"cache-misses"` | One of perf's names, a raw code such as `"r01c7"`, or a name of libpapi's |
/// | `name = "FFT"` | The category, in place of the function's path. Any string expression |
/// | `flops = 2 * n`, `bytes = 8 * n` | The work of one call: any integer or float, evaluated on entry |
/// | `sample = 100` | Counts every call and measures about one in so many. A `u32` constant |
/// | `skip` | Leaves this item out |
/// | `crate = path::to::hwc` | Where hwc is, if it is renamed or re-exported |
///
/// An item's own attribute replaces the one around it. A `const fn` cannot be measured, and is
/// passed over in an `impl` or a `mod`. An `async fn` is measured poll by poll, so the time that
/// it waits is not its own.
///
/// ```
/// use hwc::count_events;
///
/// struct Solver(Vec<f64>);
///
/// #[count_events(PAPI_TOT_INS)]
/// impl Solver {
///     fn reset(&mut self) {
///         self.0.fill(0.0);
///     }
///
///     #[count_events(name = "norm", flops = 2 * self.len(), bytes = 8 * self.len())]
///     fn norm_squared(&self) -> f64 {
///         self.0.iter().map(|x| x * x).sum()
///     }
///
///     #[count_events(skip)]
///     fn len(&self) -> usize {
///         self.0.len()
///     }
/// }
/// ```
pub use hwc_macros::count_events;
#[doc(inline)]
pub use hwc_runtime::event::names as events;
pub use hwc_runtime::event::{Event, TypedEvent};
pub use hwc_runtime::profile::{self, Formula, Profile};
pub use hwc_runtime::record::{
    Counter, Error, EventSet, Events, Flops, Guard, Ipc, Parent, current, derive, flops, ipc,
    report, report_at_exit, reset, snapshot,
};
pub use hwc_runtime::source::{CountingAllocator, Unavailable};
pub use hwc_runtime::system::{Cache, CacheKind, SystemInfo};

/// Measures the rest of the enclosing block, a block, or an async block.
///
/// The name comes first, and may be any string expression. The arguments of [`count_events`]
/// follow, and the block, if there is one, comes last.
///
/// ```
/// use hwc::hwc_scope;
///
/// fn total(lines: &[&str], level: u32) -> Result<u64, std::num::ParseIntError> {
///     hwc_scope!(format!("level {level}"));
///     let mut total = 0;
///     for line in lines {
///         // The block's value, `?`, `return` and `break` pass through.
///         total += hwc_scope!("parse", WALL_TIME, bytes = line.len(), { line.parse::<u64>()? });
///     }
///     Ok(total)
/// }
/// # assert_eq!(total(&["2", "3"], 0), Ok(5));
/// ```
///
/// The first two forms measure their thread, so a task that holds one across an `.await` is not
/// `Send`. The third measures a future's polls, on whichever threads they run:
///
/// ```
/// # async fn get() {}
/// # async fn example() {
/// let page = hwc::hwc_scope!("fetch", async { get().await }).await;
/// # }
/// ```
#[macro_export]
macro_rules! hwc_scope {
    ($($arguments:tt)*) => {
        $crate::__private::scope! { $crate $($arguments)* }
    };
}

/// What the macros' expansions name. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use hwc_macros::{inherited_count_events, scope};
    pub use hwc_runtime::event::Event;
    pub use hwc_runtime::expansion::{IdleGuard, Output, computed, event, name, sample};
    pub use hwc_runtime::number::number;
    pub use hwc_runtime::record::{Site, SiteName};

    /// Imported into an annotated `mod`.
    pub mod attribute {
        pub use hwc_macros::count_events;
    }
}

/// The manual's examples, as doc tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/by-hand.md")]
#[doc = include_str!("../docs/numbers.md")]
mod manual {}
