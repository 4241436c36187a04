//! The ways to take a reading. Code that reads is written once, and compiled for each of them.
//!
//! The ways from 1 to [`FEW`] read that many plain counters from user space, with no loop.

/// One of the ways, as a const parameter.
pub type Way = usize;

/// The most counters that have a way of their own.
pub const FEW: Way = 3;
/// From user space: any number of lanes, each the sum of any number of counters.
pub const DIRECT: Way = FEW + 1;
/// By whatever means, system calls included. Only this one calls anything, and it cannot fail.
pub const INDIRECT: Way = 0;
