//! Beginning and ending a scope on the current thread.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::catalog::SetId;
use super::ledger::stats::Work;
use super::pause::own_work;
use super::tag::{COUNTED, LEAVE, SKIPPED, Serial, Tag, Tail};
use super::{calibrate, clock, thread};

/// How many scopes interrupted hwc's own work, and were not recorded.
pub static INTERRUPTIONS: AtomicU64 = AtomicU64::new(0);

/// Ends its scope when it is dropped. Counters belong to a thread, so it is not `Send`.
#[derive(Debug)]
#[must_use = "the scope ends when this is dropped"]
pub struct Guard {
    /// The record that ends the scope, or 0 if there is none to end.
    leave: Tag,
    set: SetId,
    thread: PhantomData<*const ()>,
}

impl Guard {
    /// A guard of no scope.
    pub(super) const IDLE: Self = Self::new(Tag(0), SetId::NONE);

    #[inline(always)]
    pub(super) const fn new(leave: Tag, set: SetId) -> Self {
        Self { leave, set, thread: PhantomData }
    }

    /// Begins a scope that is not sampled, or that sampling has decided on.
    #[inline(never)]
    pub(super) fn begin(tag: Tag, work: Work) -> Self {
        match thread::with(|local| local.enter(tag, work)) {
            Some(Some(guard)) => guard,
            _ => Self::prepare_and_begin(tag, work),
        }
    }

    #[cold]
    fn prepare_and_begin(tag: Tag, work: Work) -> Self {
        // A signal handler's scopes can undo the preparation, but hardly three times over.
        for _ in 0..3 {
            if !thread::start() {
                break;
            }
            own_work(|| {
                if tag.has(COUNTED) {
                    let set = tag.key().set();
                    thread::with_locks(|local| local.activate(set));
                    if calibrate::calibrate(set) {
                        thread::with_locks(|local| local.activate(set));
                    }
                }
            });
            if let Some(Some(guard)) = thread::with(|local| local.enter(tag, work)) {
                return guard;
            }
        }
        Self::interrupted()
    }

    /// The guard of a scope that cannot be measured safely.
    #[cold]
    pub(super) fn interrupted() -> Self {
        INTERRUPTIONS.fetch_add(1, Relaxed);
        Self::IDLE
    }

    /// Which entry it would end, if any.
    #[inline(always)]
    pub(super) fn serial(&self) -> Option<Serial> {
        (self.leave.0 != 0).then(|| self.leave.serial())
    }

    /// Ends the scope now, as a piece of something longer.
    #[inline(always)]
    pub(super) fn end_with(&mut self, tail: Tail) {
        if self.leave.0 != 0 {
            leave_any(std::mem::replace(&mut self.leave, Tag(0)), self.set, tail);
        }
    }
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        if self.leave.0 != 0 {
            leave(self.leave, self.set);
        }
    }
}

/// The two commonest ends, each compiled on its own so that it needs no stack frame.
#[inline(never)]
fn leave(tag: Tag, set: SetId) {
    if tag.is_just(LEAVE) {
        end(tag.without(SKIPPED | COUNTED), set, Tail::Whole);
    } else if tag.has(SKIPPED) {
        end(tag.without(COUNTED), set, Tail::Whole);
    } else {
        leave_counted(tag, set);
    }
}

#[inline(never)]
fn leave_counted(tag: Tag, set: SetId) {
    end(tag.without(SKIPPED).with(COUNTED), set, Tail::Whole);
}

#[inline(never)]
fn leave_any(tag: Tag, set: SetId, tail: Tail) {
    end(tag, set, tail);
}

#[inline(always)]
fn end(tag: Tag, set: SetId, tail: Tail) {
    let ticks = if tag.has(SKIPPED) { 0 } else { clock::now() };
    if thread::with(|local| local.leave(tag, set, ticks, tail)) == Some(true) {
        drain();
    }
}

#[cold]
#[inline(never)]
fn drain() {
    own_work(clock::settle);
}
