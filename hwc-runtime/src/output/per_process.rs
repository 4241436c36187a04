//! State that a forked child starts afresh.

use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::heap::{self, Boxed};

static IS_FORKED: AtomicBool = AtomicBool::new(false);

pub fn forked() {
    IS_FORKED.store(true, Relaxed);
}

/// Whether this process was forked from one that had used hwc.
pub fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}

/// A static that a forked child replaces. The parent's value may be locked or half changed by a
/// thread that the child does not have, so it is never touched again.
pub struct PerProcess<T: 'static> {
    value: T,
    child: OnceLock<&'static Self>,
}

impl<T> PerProcess<T> {
    pub const fn new(value: T) -> Self {
        Self { value, child: OnceLock::new() }
    }

    /// Call it in the child, while that has one thread.
    pub fn replace(&self, value: T) {
        self.newest().child.get_or_init(|| Boxed::leak(heap::boxed(Self::new(value))));
    }

    fn newest(&self) -> &Self {
        let mut newest = self;
        while let Some(child) = newest.child.get() {
            newest = child;
        }
        newest
    }
}

impl<T> Deref for PerProcess<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.newest().value
    }
}
