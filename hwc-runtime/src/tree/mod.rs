//! One thread's call tree: its nodes, its open scopes, and the sums of its finished calls.
//!
//! Entering a scope looks its node up and pushes a frame. Leaving it pops the frame and appends one
//! finished call to a buffer. When the buffer is full, one loop drains it into sums and histograms.
//!
//! Inlining is forced only in optimised builds. In others it would pile every function's locals
//! into one stack frame, too large for a small thread or a signal handler.

mod arena;
pub mod buffer;
pub mod catalog;
mod close;
pub mod descriptor;
mod drain;
mod enter;
pub mod event_sets;
pub mod exit;
pub mod flags;
pub mod harvest;
pub mod interval;
mod names;
pub mod nodes;
mod observe;
pub mod open;
mod out_of_order;
pub mod overhead;
pub mod parallel;
pub mod partial;
mod pause;
mod prepare;
mod probes;
pub mod recorder;
mod regions;
pub mod series;
mod stack;
pub mod sums;
pub mod tally;
pub mod timeline;
mod workers;
