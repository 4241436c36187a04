//! A forked child starts from nothing.
//!
//! The forking thread holds every shared lock across the fork, so the child inherits the tables
//! whole. It keeps the catalog, which the sites refer to, and leaks all records: their counters
//! are the parent's, and their pages are not mapped.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

use super::catalog::{self, Catalog};
use super::ledger::pieces::{AsyncCall, SUSPENDED};
use super::registry::{self, Registry};
use super::thread::Marked;
use crate::heap::{self, Map};
use crate::lock::Guard;
use crate::source;

type Locks = (
    Guard<'static, Registry>,
    Guard<'static, Map<u64, AsyncCall>>,
    Guard<'static, Catalog>,
    source::Frozen,
    Guard<'static, dlmalloc::Dlmalloc>,
);

thread_local! {
    /// With no destructor, which registering would allocate for.
    static HELD: Cell<Option<ManuallyDrop<(Locks, Marked)>>> = const { Cell::new(None) };
}

/// Registers the handlers, before any lock is taken. Threads that race here each register them,
/// which is harmless: all but the first find the thread marked, and do nothing.
pub fn watch() {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(Ordering::Acquire) {
        // SAFETY: the handlers are functions of a library that `watch_process` keeps loaded.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        WATCHING.store(true, Ordering::Release);
    }
}

/// A fork from within hwc's own work takes no lock. Its child stays marked, and records nothing.
extern "C" fn before() {
    if let Some(marked) = Marked::locking() {
        let errno = errno::errno();
        let locks =
            (registry::lock(), SUSPENDED.lock(), catalog::lock(), source::freeze(), heap::freeze());
        HELD.set(Some(ManuallyDrop::new((locks, marked))));
        errno::set_errno(errno);
    }
}

extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn in_child() {
    if let Some((locks, mut marked)) = HELD.take().map(ManuallyDrop::into_inner) {
        drop(locks);
        source::forked();
        marked.abandon();
        super::hooks::watch_thread(std::ptr::null_mut());
        registry::lock().forget_parent();
    }
}
