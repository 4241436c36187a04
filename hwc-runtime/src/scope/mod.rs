//! What the macros expand to: a site in a `static`, and the guard or future that it gives.

mod future;
pub mod guard;
#[cfg(all(test, feature = "enabled"))]
mod model_test;
pub mod options;
mod site;
mod worker;

pub use future::{FirstPoll, Measured, Task};
pub use guard::Guard;
pub use site::{Site, SiteName};
pub use worker::{Parent, current};
