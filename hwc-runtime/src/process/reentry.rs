//! Keeps hwc from being entered again by a signal handler or an allocator that interrupts it.
//!
//! A thread that may hold one of hwc's locks hides its recorder. A scope that begins meanwhile
//! finds none, cannot make one, and is skipped.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};

#[derive(Clone, Copy, PartialEq)]
enum State {
    InProgram,
    Locking,
    /// hwc is running scopes of its own, and holds no lock.
    Calibrating,
}

thread_local! {
    // With no destructors, they can be used at any point in a thread's life.
    static RECORDER: Cell<*const ()> = const { Cell::new(ptr::null()) };
    static HIDDEN: Cell<*const ()> = const { Cell::new(ptr::null()) };
    static STATE: Cell<State> = const { Cell::new(State::InProgram) };
}

static ABANDONED: AtomicBool = AtomicBool::new(false);

/// This thread's recorder, or null if it has none or has hidden it.
#[inline(always)]
pub fn recorder() -> *const () {
    RECORDER.get()
}

/// The recorder that this thread has hidden for its present [`Locking`], if it had one then.
pub fn hidden_recorder() -> *const () {
    HIDDEN.get()
}

/// Whether the thread is running the program's code rather than hwc's own work.
#[cfg(unix)]
pub fn is_in_program() -> bool {
    STATE.get() == State::InProgram
}

/// Stops all recording for good. It is for a child that was forked in the midst of hwc's work,
/// whose locks may be held by threads that it does not have.
#[cfg(unix)]
pub fn abandon() {
    ABANDONED.store(true, Relaxed);
    RECORDER.set(ptr::null());
}

pub fn is_abandoned() -> bool {
    ABANDONED.load(Relaxed)
}

fn set(state: State, recorder: *const ()) {
    compiler_fence(SeqCst);
    // In this order, a signal handler never finds the thread free to make a second recorder.
    STATE.set(State::Locking);
    compiler_fence(SeqCst);
    RECORDER.set(if is_abandoned() { ptr::null() } else { recorder });
    compiler_fence(SeqCst);
    STATE.set(state);
    compiler_fence(SeqCst);
}

/// Leave to take hwc's locks and use its heap. It keeps `errno` for the program.
pub struct Locking {
    /// The hidden recorder, which is put back on drop.
    pub recorder: *const (),
    state: State,
    errno: errno::Errno,
}

impl Locking {
    /// `None` if the thread may hold a lock already.
    #[inline]
    pub fn begin() -> Option<Self> {
        let state = STATE.replace(State::Locking);
        compiler_fence(SeqCst);
        if state == State::Locking || is_abandoned() {
            return None;
        }
        let recorder = RECORDER.replace(ptr::null());
        HIDDEN.set(recorder);
        compiler_fence(SeqCst);
        Some(Self { recorder, state, errno: errno::errno() })
    }

    /// Runs `probes` with their scopes going to `recorder`. The caller must hold no lock.
    pub fn calibrating(&mut self, recorder: *const (), probes: impl FnOnce()) {
        set(State::Calibrating, recorder);
        probes();
        set(State::Locking, ptr::null());
    }
}

impl Drop for Locking {
    #[inline]
    fn drop(&mut self) {
        errno::set_errno(self.errno);
        set(self.state, self.recorder);
    }
}
