//! A profile as plain data. It knows nothing of counters or threads.

mod model;

pub use model::*;
