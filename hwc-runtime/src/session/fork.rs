//! A forked child starts from nothing.
//!
//! The forking thread holds every shared lock across the fork, so the child inherits the tables
//! whole. It keeps the catalog, which the sites refer to.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;

use crate::lock::Guard;
use crate::process::reentry;
use crate::source::{self, own_code};
use crate::threads::current::{self, OwnWork};
use crate::threads::registry::{self, Registry};
use crate::tree::catalog::{self, Catalog};
use crate::{heap, output};

type Locks = (Guard<'static, Registry>, Guard<'static, Catalog>, source::Frozen, heap::Frozen);

thread_local! {
    /// With no destructor, which registering would allocate for.
    static HELD: Cell<Option<ManuallyDrop<(Locks, OwnWork)>>> = const { Cell::new(None) };
    /// How many times `before` has run for the present fork, and `after` has not.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// Registers the handlers, before any lock is taken. Threads that race here each register them,
/// which is harmless: only the outermost of each kind does anything.
pub fn watch() {
    // SAFETY: the handlers are functions of a library that `watch_process` keeps loaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

own_code! {
    /// A fork from a signal handler that has interrupted hwc can take no lock.
    extern "C" fn before() {
        if DEPTH.replace(DEPTH.get() + 1) == 0
            && !current::is_interrupted()
            && let Some(own) = OwnWork::begin()
        {
            let locks = (registry::lock(), catalog::lock(), source::freeze(), heap::freeze());
            HELD.set(Some(ManuallyDrop::new((locks, own))));
        }
    }

    extern "C" fn in_parent() {
        if DEPTH.replace(DEPTH.get().saturating_sub(1)) == 1 {
            drop(HELD.take().map(ManuallyDrop::into_inner));
        }
    }

    extern "C" fn in_child() {
        if DEPTH.replace(DEPTH.get().saturating_sub(1)) != 1 {
            return;
        }
        let Some((locks, mut own)) = HELD.take().map(ManuallyDrop::into_inner) else {
            reentry::abandon();
            return source::forked_while_busy();
        };
        drop(locks);
        source::forked();
        registry::take_recorder(&mut own);
        registry::lock().forget_parent();
        output::forked();
    }
}
