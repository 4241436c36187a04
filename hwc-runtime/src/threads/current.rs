//! The calling thread's recorder, and the only ways to reach it.
#![allow(unsafe_code)]

use std::ptr::{self, NonNull};

use crate::heap::{self, Boxed, Heap, Text};
use crate::process::biased_lock::{BiasedLock, OwnerGuard};
use crate::process::hooks::{self, CpuClock};
use crate::process::{clock, reentry};
use crate::source::own_code;
use crate::tree::interval::IntervalId;
use crate::tree::recorder::Recorder;

#[repr(C)]
pub struct Thread {
    pub recorder: BiasedLock<Recorder>,
    pub identity: Identity,
    pub cpu_clock: CpuClock,
}

#[derive(Clone)]
pub struct Identity {
    /// Threads are numbered in the order of their first scopes.
    pub number: u64,
    pub name: Text,
    /// The tick of its first scope.
    pub began: u64,
}

/// Owns a [`Thread`], which stays in place however this moves.
#[derive(PartialEq)]
pub struct Handle(NonNull<Thread>);

// SAFETY: other threads reach the recorder only through its lock, and never touch its counters.
unsafe impl Send for Handle {}

impl Handle {
    /// A thread record for the calling thread.
    pub fn new(number: u64, name: Text, recorder: impl FnOnce() -> Recorder) -> Self {
        let thread = heap::boxed(Thread {
            recorder: BiasedLock::new(recorder()),
            identity: Identity { number, name, began: clock::now() },
            cpu_clock: CpuClock::of_this_thread(),
        });
        Self(NonNull::from(Boxed::leak(thread)))
    }

    pub fn address(&self) -> *const () {
        self.0.as_ptr().cast_const().cast()
    }
}

impl std::ops::Deref for Handle {
    type Target = Thread;

    fn deref(&self) -> &Thread {
        // SAFETY: the thread lives until this handle is dropped.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: `new` made it from a box. A handle is dropped only by its own thread, and only
        // once that has stopped pointing to it.
        drop(unsafe { Boxed::from_raw_in(self.0.as_ptr(), Heap) });
    }
}

/// # Safety
/// `address` must be null or that of a live [`Handle`] that the calling thread made.
#[inline(always)]
unsafe fn thread<'a>(address: *const ()) -> Option<&'a Thread> {
    // SAFETY: the caller's promise.
    unsafe { address.cast::<Thread>().as_ref() }
}

/// Runs `work` on this thread's recorder, if that can be had with no wait. `work` must take no
/// lock, and so must not allocate.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn try_with<R>(work: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    // SAFETY: only this file points the thread at a recorder, and only at one of its own.
    let mut recorder = unsafe { thread(reentry::recorder())?.recorder.try_lock() }?;
    Some(work(&mut recorder))
}

/// The same, but it waits for a snapshot. `None` if the thread has no recorder, or is in the midst
/// of using it.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn with<R>(work: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    // SAFETY: as in `try_with`.
    let mut recorder = unsafe { thread(reentry::recorder())?.recorder.lock() }?;
    Some(work(&mut recorder))
}

/// Whether the caller is a signal handler that has interrupted hwc.
#[cfg(unix)]
pub fn is_interrupted() -> bool {
    // SAFETY: as in `try_with`.
    let thread = unsafe { thread(reentry::recorder()) };
    !reentry::is_in_program() || thread.is_some_and(|thread| thread.recorder.is_owner_inside())
}

/// A spell of hwc's own work. It may take locks and allocate, it is taken out of the scopes that
/// are open, and scopes within it are skipped.
pub struct OwnWork(reentry::Locking);

/// Runs `work` as hwc's own, unless the caller has interrupted hwc.
#[inline]
pub fn own_work<R>(work: impl FnOnce(&mut OwnWork) -> R) -> Option<R> {
    OwnWork::begin().map(|mut own| work(&mut own))
}

impl OwnWork {
    pub fn begin() -> Option<Self> {
        let locking = reentry::Locking::begin()?;
        // SAFETY: as in `try_with`.
        if let Some(thread) = unsafe { thread(locking.recorder) } {
            // SAFETY: this thread is the owner.
            unsafe { thread.recorder.lock() }?.pause();
        }
        Some(Self(locking))
    }

    pub fn address(&self) -> *const () {
        self.0.recorder
    }

    /// The thread's recorder, if it has one. No lock may be held but the registry's.
    pub fn recorder(&mut self) -> Option<OwnerGuard<'_, Recorder>> {
        // SAFETY: as in `try_with`.
        unsafe { thread(self.0.recorder)?.recorder.lock() }
    }

    /// Gives the thread the recorder that `register` makes with [`Handle::new`], whose handle must
    /// then be kept until [`take`](Self::take).
    pub fn adopt(&mut self, register: impl FnOnce() -> *const ()) {
        self.0.recorder = register();
        hooks::watch_thread(self.0.recorder.cast_mut().cast());
        self.recorder().into_iter().for_each(|mut recorder| recorder.pause());
    }

    /// Leaves the thread with no recorder, and gives the address of the one that it had.
    pub fn take(&mut self) -> *const () {
        hooks::watch_thread(ptr::null_mut());
        std::mem::replace(&mut self.0.recorder, ptr::null())
    }

    /// Makes a recorder that no snapshot sees, for scopes that only measure their own cost.
    pub fn scratch(&mut self, recorder: impl FnOnce() -> Recorder) -> Scratch<'_> {
        Scratch { handle: Handle::new(0, Text::default(), recorder), own: self }
    }
}

impl Drop for OwnWork {
    fn drop(&mut self) {
        if let Some(mut recorder) = self.recorder() {
            recorder.resume();
        }
    }
}

pub struct Scratch<'a> {
    handle: Handle,
    own: &'a mut OwnWork,
}

impl Scratch<'_> {
    /// The thread's real recorder, and this one.
    pub fn recorders(&mut self) -> Option<[OwnerGuard<'_, Recorder>; 2]> {
        // SAFETY: this thread made the handle.
        Some([self.own.recorder()?, unsafe { self.handle.recorder.lock() }?])
    }

    pub fn recorder(&mut self) -> Option<OwnerGuard<'_, Recorder>> {
        // SAFETY: this thread made the handle.
        unsafe { self.handle.recorder.lock() }
    }

    /// Runs `probes` with their scopes going to this recorder.
    pub fn run(&mut self, probes: impl FnOnce()) {
        self.own.0.calibrating(self.handle.address(), probes);
    }
}

own_code! {
    /// Says whether the interval has started. If not, its counters must be activated first.
    pub fn start_interval(interval: IntervalId) -> bool {
        with(|recorder| recorder.start_interval(interval)).flatten().is_some()
    }

    pub fn stop_interval(interval: IntervalId) {
        with(|recorder| recorder.stop_interval(interval));
    }
}
