//! Measurements that the program starts and stops by hand, on the same counters as the macros.

mod counter;
mod error;
mod event_set;
mod interval;
mod rates;
mod tuples;

pub use counter::Counter;
pub use error::Error;
pub use event_set::{Counts, EventSet, measure};
pub use rates::{Flops, Ipc, flops, ipc};
pub use tuples::{At, Contains, Events};
