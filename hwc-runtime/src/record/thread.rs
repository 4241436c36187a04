//! Each thread's record, and the one way to reach it.
//!
//! While hwc works on a thread, the thread is marked. A scope that interrupts that work, from a
//! signal handler or an allocator, finds the mark and is skipped.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use super::ledger::Ledger;
use super::log::Log;
use super::recorder::{Local, Recorder};
use super::tag::MAX_WORDS;
use super::{hooks, registry};
use crate::heap::{self, Boxed, Heap};
use crate::source::simulated;

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// The thread has no record.
    New,
    Ready,
    /// It is appending to its log, and holds no lock.
    Appending,
    /// It may hold hwc's locks.
    Locking,
}

/// The state is apart from the pointer, so that no address waits on a store to it.
struct Current {
    state: Cell<State>,
    record: Cell<*const Thread>,
    /// Where this thread's next log begins, so that a guard from before a fork matches no scope.
    next_position: Cell<u64>,
}

thread_local! {
    static CURRENT: Current = const {
        Current { state: Cell::new(State::New), record: Cell::new(ptr::null()), next_position: Cell::new(1) }
    };
}

#[inline(always)]
fn state() -> State {
    CURRENT.with(|current| current.state.get())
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

/// The state that the thread had before it was marked; dropping this puts it back.
pub struct Marked(State, PhantomData<*const ()>);

impl Marked {
    #[inline(always)]
    fn new(was: State, mark: State) -> Self {
        CURRENT.with(|current| current.state.set(mark));
        compiler_fence(SeqCst);
        Self(was, PhantomData)
    }

    /// Marks the thread as holding locks, unless it may hold some already.
    pub fn locking() -> Option<Self> {
        if state() == State::Locking {
            return None;
        }
        let mut marked = Self::new(state(), State::Locking);
        // A signal handler may have made the record since the state was read.
        if marked.0 == State::New && !CURRENT.with(|current| current.record.get()).is_null() {
            marked.0 = State::Ready;
        }
        Some(marked)
    }

    /// The thread's own record, if it has one and this interrupts no use of it.
    #[inline(always)]
    pub fn local(&mut self) -> Option<Local<'_>> {
        if self.0 != State::Ready {
            return None;
        }
        let record = CURRENT.with(|current| current.record.get());
        // SAFETY: a ready thread's record lives until the thread ends. The mark keeps every other
        // user on this thread away from the recorder and the writer until `self` is dropped, and
        // other threads never touch them.
        Some(unsafe { Local { log: (*record).log.writer(), own: &mut *(*record).recorder.get() } })
    }

    fn adopt(&mut self, record: *const Thread) {
        CURRENT.with(|current| current.record.set(record));
        self.0 = if record.is_null() { State::New } else { State::Ready };
    }

    /// Gives up the record without freeing it, and returns it.
    pub fn abandon(&mut self) -> Option<Handle> {
        let position = self.local()?.log.position();
        let record = CURRENT.with(|current| {
            current.next_position.set(position);
            current.record.get()
        });
        self.adopt(ptr::null());
        NonNull::new(record.cast_mut()).map(Handle)
    }
}

impl Drop for Marked {
    #[inline(always)]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        CURRENT.with(|current| current.state.set(self.0));
    }
}

/// Runs `append` on this thread's record, unless it has none or is using it. `append` must take
/// no lock, and so must not allocate.
#[inline(always)]
pub fn with<R>(append: impl FnOnce(&mut Local<'_>) -> R) -> Option<R> {
    if state() != State::Ready {
        return None;
    }
    let mut marked = Marked::new(State::Ready, State::Appending);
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
    if state() == State::New {
        locking(|marked| {
            if marked.0 == State::New {
                marked.adopt(register());
            }
        });
    }
    state() == State::Ready
}

/// The words past a log's capacity, for the scopes that end or pause while it is full.
pub const SLACK: usize = 4 * MAX_WORDS;
/// The words that a log gains for hardware counters, whose records are four times as long.
const GROWTH: usize = 1 << 11;

fn register() -> *const Thread {
    registry::begin();
    // Emptying the log takes two readings, which are dear under the simulator.
    let capacity = if simulated::active() { 1 << 19 } else { 1 << 12 };
    let position = CURRENT.with(|current| current.next_position.get());
    let thread = Boxed::into_raw(heap::boxed(Thread {
        log: Log::new(Ledger::new(), position, capacity, SLACK + GROWTH),
        cpu_clock: hooks::CpuClock::of_this_thread(),
        recorder: UnsafeCell::new(Recorder::new(position)),
    }));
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
        if marked.0 == State::New {
            marked.adopt(watched);
        }
        let Some(handle) = marked.abandon() else { return };
        registry::lock().retire(&handle);
        // SAFETY: `register` made it from a box, and no handle or thread-local has it any more.
        drop(unsafe { Boxed::from_raw_in(handle.0.as_ptr(), Heap) });
    });
}
