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
//! - `enabled` (default). Without it the macros leave the code as it was and only have their
//!   arguments type-checked, and hwc is `no_std` and links nothing. [`report`], [`report_at_exit`],
//!   [`reset`], [`current`], [`Counter`] and [`CountingAllocator`] remain, and do nothing. The same
//!   holds on WebAssembly, with the feature or without.
//! - `runtime` (part of `enabled`). All other functions and types. On its own it records nothing.
//! - `tracing`. `hwc::tracing::layer()`, which makes scopes of tracing's spans. It brings `runtime`,
//!   and does nothing without `enabled`.
//! - `papi`. Counts through libpapi too, which must be installed.
#![no_std]

#[cfg(feature = "runtime")]
extern crate std;

// Cargo.toml links the runtime on the same targets.
#[cfg(all(feature = "runtime", any(unix, windows), not(target_family = "wasm")))]
#[path = "on.rs"]
mod api;
#[cfg(not(all(feature = "runtime", any(unix, windows), not(target_family = "wasm"))))]
#[path = "off/mod.rs"]
mod api;
mod expansion;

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
/// | `all_threads` | Counts the events of every thread of the process while the scope is open |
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
pub use api::private::count_events;
pub use api::*;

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

/// Applies [`count_events`] to every item in it, which covers a file in two lines.
///
/// An opening `#![count_events(..)]` gives the arguments. The items stay in the module that they
/// were in, with their names, visibility and line numbers.
///
/// ```
/// hwc::count_all! {
/// #![count_events(WALL_TIME)]
///
/// pub struct Scanner(usize);
///
/// impl Scanner {
///     pub fn advance(&mut self) {
///         self.0 += 1;
///     }
/// }
///
/// pub fn scanner() -> Scanner {
///     Scanner(0)
/// }
/// }
/// # fn main() { scanner().advance() }
/// ```
#[macro_export]
macro_rules! count_all {
    ($($items:tt)*) => {
        $crate::__private::all! { $crate $($items)* }
    };
}

/// What the macros' expansions name. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use hwc_macros::all;

    pub use crate::Event;
    pub use crate::api::private::{count_events as inherited_count_events, *};
    pub use crate::expansion::{IdleGuard, event, name, sample};

    /// Imported into an annotated `mod`.
    pub mod attribute {
        pub use crate::count_events;
    }
}

/// The manual's examples, as doc tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/annotating.md")]
#[doc = include_str!("../docs/by-hand.md")]
#[doc = include_str!("../docs/numbers.md")]
mod manual {}

#[cfg(all(doctest, feature = "tracing"))]
#[doc = include_str!("../docs/tracing.md")]
mod tracing_manual {}
