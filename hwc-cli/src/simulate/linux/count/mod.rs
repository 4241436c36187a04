//! Answers the program's questions: from callgrind's dumps to each thread's running counts.

mod classify;
mod code;
mod dump;
mod feed;
mod ledger;
mod server;

pub use code::segments;
pub use server::{Fault, Server, Summary};
