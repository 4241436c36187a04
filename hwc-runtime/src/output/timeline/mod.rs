//! The timeline that `HWC_TRACE` asks for, in Chrome's trace event format.
//!
//! Each thread formats its finished calls into a buffer of its own, with a [`Writer`], and now and
//! then appends that to the process's file. None of that uses the global allocator, so it can run
//! inside one, or in a signal handler. It does use the private heap: call it as hwc's own work.

mod file;
mod json;
mod time;
mod writer;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use file::SIGNATURE;
pub(super) use file::{close, open};
pub use writer::{Label, Writer};

use super::settings::TRACE;

static IS_ON: AtomicBool = AtomicBool::new(false);
static IS_ENDING: AtomicBool = AtomicBool::new(false);

pub(super) fn begin(ticks: fn() -> u64) {
    if TRACE.is_set() {
        time::begin(ticks);
        file::begin();
        IS_ON.store(true, Relaxed);
    }
}

pub(super) fn forked() {
    if time::has_begun() {
        file::forked();
        IS_ON.store(true, Relaxed);
        IS_ENDING.store(false, Relaxed);
    }
}

/// Whether calls are wanted. It turns false when the file is full or closed.
#[inline]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Whether the snapshot that is being taken is the last, and so should add each open scope with
/// [`Writer::open_call`].
pub fn is_ending() -> bool {
    is_on() && IS_ENDING.load(Relaxed)
}

pub(super) fn end_with_next_snapshot() {
    // A forked child that recorded nothing leaves no file.
    if !super::per_process::is_forked() || super::forks::is_counted() {
        open();
    }
    IS_ENDING.store(true, Relaxed);
}
