//! The recorder's public names.

pub use crate::manual::{
    At, Contains, Counter, Counts, Error, EventSet, Events, Flops, Ipc, flops, ipc, measure,
};
pub use crate::scope::{FirstPoll, Guard, Measured, Parent, Site, SiteName, Task, current};
pub use crate::session::{clock_name, derive, report, report_at_exit, reset, snapshot};
