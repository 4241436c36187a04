//! What hwc runs inside the measured program. Depend on `hwc`, which re-exports what users need.

mod env;
pub mod event;
pub mod expansion;
mod heap;
pub mod listing;
mod lock;
mod manual;
mod name;
pub mod number;
pub mod output;
mod process;
pub mod profile;
pub mod record;
pub mod report;
mod scope;
mod session;
mod snapshot;
mod sort;
pub mod source;
pub mod system;
mod threads;
#[cfg(feature = "tracing")]
pub mod tracing;
mod tree;
