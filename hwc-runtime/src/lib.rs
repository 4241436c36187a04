//! What hwc runs inside the measured program. Depend on `hwc`, which re-exports what users need.

pub mod env;
pub mod event;
pub mod expansion;
pub mod heap;
pub mod lock;
pub mod name;
pub mod number;
pub mod output;
pub mod profile;
pub mod record;
pub mod report;
pub mod source;
pub mod system;
