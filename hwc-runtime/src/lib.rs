//! What hwc runs inside the measured program. Depend on `hwc`, which re-exports what users need.

mod env;
pub mod event;
pub mod expansion;
mod heap;
pub mod listing;
mod lock;
mod name;
pub mod number;
pub mod output;
pub mod profile;
pub mod record;
pub mod report;
mod sort;
pub mod source;
pub mod system;
