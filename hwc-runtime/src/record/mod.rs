//! Recording: from a scope's two ends to a profile.
//!
//! A scope appends its readings to its thread's log, and does nothing else. When the log is full,
//! or a report asks, the thread's ledger replays it into sums per call path. A snapshot adds up
//! the ledgers of all threads, running and finished.
//!
//! Inlining is mostly forced only in optimised builds: in others it would pile every function's
//! locals into one stack frame, too large for a small thread or a signal handler.

mod calibrate;
mod catalog;
mod clock;
#[cfg(unix)]
mod fork;
mod future;
mod guard;
#[cfg_attr(unix, path = "hooks/unix.rs")]
#[cfg_attr(windows, path = "hooks/windows.rs")]
mod hooks;
mod ledger;
mod log;
mod manual;
#[cfg(all(test, feature = "enabled"))]
mod model_test;
mod names;
mod pause;
mod readers;
mod recorder;
mod registry;
mod sampler;
mod session;
mod settings;
mod site;
mod snapshot;
mod tag;
mod thread;
mod totals;
mod worker;

pub use future::{FirstPoll, Measured, Task};
pub use guard::{Guard, SampledGuard};
pub use manual::{At, Contains, Counter, Error, EventSet, Events, Flops, Ipc, flops, ipc};
pub use session::{derive, report, report_at_exit, reset, snapshot};
pub use site::{Site, SiteName};
pub use worker::{Parent, current};

/// The name of the clock that scopes read.
pub fn clock_name() -> &'static str {
    thread::locking(|_| registry::begin());
    clock::name()
}
