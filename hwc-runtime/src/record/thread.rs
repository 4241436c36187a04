//! Each thread's record, and the one way to reach it.
//!
//! While hwc works on a thread, a marker stands in the record's place. A scope that interrupts
//! that work, from a signal handler or an allocator, finds the marker and is skipped.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::ptr::{self, NonNull};
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use super::ledger::Ledger;
use super::log::Log;
use super::recorder::{Local, Recorder};
use super::tag::MAX_WORDS;
use super::{clock, hooks, registry};
use crate::heap::{self, Boxed, Heap};

/// The thread is appending to its log, and holds no lock.
const APPENDING: usize = 1;
/// The thread may hold hwc's locks.
const LOCKING: usize = 2;

thread_local! {
    static CURRENT: Cell<*const Thread> = const { Cell::new(ptr::null()) };
    /// Where this thread's next log begins, so that a guard from before a fork matches no scope.
    static NEXT_POSITION: Cell<u64> = const { Cell::new(1) };
}

/// What one thread has recorded.
pub struct Thread {
    pub log: Log<Ledger>,
    pub cpu_clock: hooks::CpuClock,
    recorder: UnsafeCell<Recorder>,
}

/// The registry's hold on a thread's record. The record lives until its thread removes this.
#[derive(PartialEq)]
pub struct Handle(NonNull<Thread>);

// SAFETY: other threads reach only the log and the clock, which are `Sync`.
unsafe impl Send for Handle {}

impl std::ops::Deref for Handle {
    type Target = Thread;

    fn deref(&self) -> &Thread {
        // SAFETY: `finish` frees a record only after taking its handle out of the registry.
        unsafe { self.0.as_ref() }
    }
}

/// What the thread's place held before a marker took it; dropping this puts it back.
pub struct Marked(*const Thread);

impl Marked {
    #[inline(always)]
    fn new(was: *const Thread, marker: usize) -> Self {
        CURRENT.with(|current| current.set(ptr::without_provenance(marker)));
        compiler_fence(SeqCst);
        Self(was)
    }

    /// Marks the thread as holding locks, unless it may hold some already.
    pub fn locking() -> Option<Self> {
        let current = CURRENT.get();
        (current.addr() != LOCKING).then(|| Self::new(current, LOCKING))
    }

    /// The thread's own record, if it has one and this interrupts no use of it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn local(&mut self) -> Option<Local<'_>> {
        if self.0.addr() <= LOCKING {
            return None;
        }
        // SAFETY: the record is this thread's, and lives until this thread ends. The marker keeps
        // every other user on this thread away from the recorder and the writer until `self` is
        // dropped, and other threads never touch them.
        Some(unsafe { Local { log: (*self.0).log.writer(), own: &mut *(*self.0).recorder.get() } })
    }

    /// Gives up the record without freeing it, and returns it.
    pub fn abandon(&mut self) -> Option<Handle> {
        let position = self.local()?.log.position();
        NEXT_POSITION.set(position);
        NonNull::new(std::mem::take(&mut self.0).cast_mut()).map(Handle)
    }
}

impl Drop for Marked {
    #[inline(always)]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        CURRENT.with(|current| current.set(self.0));
    }
}

/// Runs `append` on this thread's record, unless it has none or is using it. `append` must take
/// no lock, and so must not allocate.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn with<R>(append: impl FnOnce(&mut Local<'_>) -> R) -> Option<R> {
    let current = CURRENT.get();
    if current.addr() <= LOCKING {
        return None;
    }
    let mut marked = Marked::new(current, APPENDING);
    Some(append(&mut marked.local()?))
}

/// Runs `work`, which may take hwc's locks, unless the thread may hold one already.
pub fn locking<R>(work: impl FnOnce(&mut Marked) -> R) -> Option<R> {
    let errno = errno::errno();
    let result = Marked::locking().as_mut().map(work);
    errno::set_errno(errno);
    result
}

/// Runs `work` on this thread's record, with leave to take locks.
pub fn with_locks<R>(work: impl FnOnce(&mut Local<'_>) -> R) -> Option<R> {
    locking(|marked| marked.local().as_mut().map(work))?
}

/// Gives the thread a record if it has none, and says whether it can record now.
pub fn start() -> bool {
    if CURRENT.get().is_null() {
        locking(|marked| {
            // A signal handler may have come first.
            if marked.0.is_null() {
                marked.0 = register();
            }
        });
    }
    CURRENT.get().addr() > LOCKING
}

/// The words past a log's capacity, for the scopes that end or pause while it is full.
pub const SLACK: usize = 4 * MAX_WORDS;
/// The words that a log gains for hardware counters, whose records are four times as long.
const GROWTH: usize = 1 << 12;

/// In a frame of its own, since unoptimised code keeps several copies of it on the stack.
fn new_record(ledger: Boxed<Ledger>) -> Boxed<Thread> {
    let capacity = 1 << 11;
    let position = NEXT_POSITION.get();
    let thread = heap::boxed(Thread {
        log: Log::new(ledger, position, capacity, SLACK + GROWTH),
        cpu_clock: hooks::CpuClock::of_this_thread(),
        recorder: UnsafeCell::new(Recorder::new(position)),
    });
    // SAFETY: nothing else has the log yet.
    unsafe { thread.log.writer() }.set_limits(SLACK + GROWTH, clock::is_quick());
    thread
}

fn register() -> *const Thread {
    registry::begin();
    crate::output::thread_begins();
    let thread = Boxed::into_raw(new_record(heap::boxed(Ledger::new())));
    registry::lock().threads.extend(NonNull::new(thread).map(Handle));
    hooks::watch_thread(thread.cast());
    thread
}

/// Folds the record of this thread, which is ending, into the shared totals, and frees it.
///
/// # Safety
/// `watched` must be null, or what this thread last gave [`hooks::watch_thread`].
pub unsafe fn finish(watched: *const Thread) {
    locking(|marked| {
        // Some systems have cleared all thread-locals by now.
        if marked.0.is_null() {
            marked.0 = watched;
        }
        let Some(handle) = marked.abandon() else { return };
        registry::lock().retire(&handle);
        // SAFETY: `register` made it from a box, and no handle or thread-local has it any more.
        drop(unsafe { Boxed::from_raw_in(handle.0.as_ptr(), Heap) });
    });
}
