//! What hwc runs inside the measured program. Depend on `hwc`, which re-exports what users need.

pub mod event;
pub mod heap;
pub mod lock;
pub mod output;
pub mod profile;
pub mod system;
