//! A lock that its owner takes with plain loads and stores, and that others pay for.
//!
//! This is Dekker's algorithm with asymmetric fences. The owner sets its flag and then checks the
//! visitor's. A visitor sets its flag, runs a [barrier](super::barrier) on every thread, and then
//! checks the owner's. So at least one of them sees the other.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::compiler_fence;
#[cfg(not(hwc_loom))]
use std::sync::atomic::{AtomicBool, AtomicU8, fence};

#[cfg(hwc_loom)]
use loom::sync::atomic::{AtomicBool, AtomicU8, fence};

use super::{barrier, reentry};

/// A visitor has the lock, or is waiting for it.
const WANTED: u8 = 1;
/// The system has no process-wide barrier, so the owner must run a fence.
const FENCED: u8 = 2;

/// A value that one thread uses all the time, and that others visit now and then.
#[repr(C)]
pub struct BiasedLock<T> {
    is_owner_inside: AtomicBool,
    visitor: AtomicU8,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only through the guards, of which at most one exists at a time.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

/// The owner's hold on the value.
pub struct OwnerGuard<'a, T>(&'a BiasedLock<T>);

/// A visitor's claim, which keeps the owner from entering again until it is dropped.
pub struct Request<'a, T>(&'a BiasedLock<T>);

impl<T> BiasedLock<T> {
    pub fn new(value: T) -> Self {
        Self {
            is_owner_inside: AtomicBool::new(false),
            visitor: AtomicU8::new(if barrier::is_offered() { 0 } else { FENCED }),
            value: UnsafeCell::new(value),
        }
    }

    /// Whether the owner holds the lock. On its own thread that means a signal handler is running.
    #[cfg(unix)]
    pub fn is_owner_inside(&self) -> bool {
        self.is_owner_inside.load(Relaxed)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn announce(&self) -> Option<OwnerGuard<'_, T>> {
        // A signal handler that runs between the load and the store leaves the flag as it was.
        if self.is_owner_inside.load(Relaxed) {
            return None;
        }
        self.is_owner_inside.store(true, Relaxed);
        compiler_fence(SeqCst);
        Some(OwnerGuard(self))
    }

    /// Takes the lock if that needs no wait and no fence.
    ///
    /// # Safety
    /// Only one thread, the owner, may ever call this or [`lock`](Self::lock).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn try_lock(&self) -> Option<OwnerGuard<'_, T>> {
        self.announce().filter(|_| self.visitor.load(Acquire) == 0)
    }

    /// Waits for the lock. `None` if the caller has interrupted the owner's own hold on it.
    ///
    /// # Safety
    /// As for [`try_lock`](Self::try_lock).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn lock(&self) -> Option<OwnerGuard<'_, T>> {
        // SAFETY: the caller is the owner.
        unsafe { self.try_lock() }.or_else(|| self.lock_contended())
    }

    #[cold]
    fn lock_contended(&self) -> Option<OwnerGuard<'_, T>> {
        let errno = errno::errno();
        let guard = crate::lock::poll(|| {
            // A forked child has no visitor to wait for, though it may have a visitor's flag.
            let Some(guard) = self.announce().filter(|_| !reentry::is_abandoned()) else {
                return Some(None);
            };
            fence(SeqCst);
            (self.visitor.load(Acquire) & WANTED == 0).then_some(Some(guard))
        });
        errno::set_errno(errno);
        guard
    }

    /// Asks the owner to stay out.
    ///
    /// # Safety
    /// There may be only one request at a time, and it must be made within [`barrier::after`]
    /// unless the caller is the owner.
    pub unsafe fn request(&self) -> Request<'_, T> {
        self.visitor.fetch_or(WANTED, SeqCst);
        fence(SeqCst);
        Request(self)
    }
}

impl<T> Request<'_, T> {
    /// The value, if the owner has left it.
    pub fn granted(&mut self) -> Option<&mut T> {
        // SAFETY: the owner is outside, and since the barrier it sees the request and stays there.
        (!self.0.is_owner_inside.load(Acquire)).then(|| unsafe { &mut *self.0.value.get() })
    }
}

impl<T> Drop for Request<'_, T> {
    fn drop(&mut self) {
        self.0.visitor.fetch_and(!WANTED, Release);
    }
}

impl<T> Deref for OwnerGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: a guard is handed out only once the owner has announced itself and then seen no
        // request, so any later visitor sees the announcement.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for OwnerGuard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for OwnerGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.is_owner_inside.store(false, Release);
        compiler_fence(SeqCst);
    }
}

#[cfg(all(test, hwc_loom))]
mod tests {
    use loom::cell::UnsafeCell;
    use loom::sync::Arc;

    use super::BiasedLock;

    /// Loom's cell fails the test on any access that is not ordered with the others.
    #[test]
    fn the_owner_and_a_visitor_never_overlap() {
        let add = |cell: &mut UnsafeCell<u32>| {
            // SAFETY: the caller holds the lock.
            cell.with_mut(|count| unsafe { count.replace(*count + 1) + 1 })
        };
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(3);
        model.check(move || {
            let lock = Arc::new(BiasedLock::new(UnsafeCell::new(0)));
            let theirs = lock.clone();
            let visitor = loom::thread::spawn(move || {
                // SAFETY: it is the only request, and under loom the owner runs its own fence.
                unsafe { theirs.request() }.granted().map(add).is_some()
            });
            // SAFETY: this thread is the only owner.
            let own = || add(&mut unsafe { lock.lock() }.unwrap());
            own();
            own();
            let visits = u32::from(visitor.join().unwrap());
            assert_eq!(own(), 3 + visits);
        });
    }
}
