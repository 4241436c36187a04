//! The threads that record: how each reaches its own recorder, and how a snapshot reaches all.
//!
//! Locks are taken in this order: the registry, a thread's recorder, the catalog, the sources, the
//! heap. None is held while the program's allocator is called.

pub mod by_thread;
pub mod calibrate;
pub mod current;
pub mod registry;
pub mod totals;
