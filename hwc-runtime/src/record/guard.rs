//! Beginning and ending a scope on the current thread.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::catalog::SetId;
use super::ledger::stats::Work;
use super::pause::own_work;
use super::tag::{COUNTED, EXTRA, SKIPPED, Serial, Tag, Tail};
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
    #[inline(always)]
    pub(super) fn begin(tag: Tag, [flops, bytes]: Work) -> Self {
        if tag.has(COUNTED) {
            Self::begin_counted::<false>(tag, flops, bytes)
        } else {
            Self::begin_as::<false>(tag, flops, bytes)
        }
    }

    #[inline(always)]
    fn begin_counted<const VETTED: bool>(tag: Tag, flops: f64, bytes: f64) -> Self {
        if tag.has(EXTRA) {
            Self::begin_declared::<VETTED>(tag, flops, bytes)
        } else {
            Self::begin_undeclared::<VETTED>(tag)
        }
    }

    #[inline(never)]
    fn begin_undeclared<const VETTED: bool>(tag: Tag) -> Self {
        Self::begin_express::<VETTED>(tag.without(EXTRA), 0.0, 0.0)
    }

    #[inline(never)]
    fn begin_declared<const VETTED: bool>(tag: Tag, flops: f64, bytes: f64) -> Self {
        Self::begin_express::<VETTED>(tag.with(EXTRA), flops, bytes)
    }

    /// A scope of the express set begins here, prepared or not, so that it has the calibrated cost.
    /// The calls on the way here and back are tail calls, which add nothing after the reading.
    #[inline(always)]
    fn begin_express<const VETTED: bool>(tag: Tag, flops: f64, bytes: f64) -> Self {
        let set = tag.key().set();
        let entry = thread::with(
            #[inline(always)]
            |local| {
                let leave = local.enter_express(tag, [flops, bytes], VETTED);
                leave.ok_or_else(|| local.is_ordinary(set))
            },
        );
        match entry {
            Some(Ok(leave)) => Self::new(leave, set),
            None | Some(Err(false)) if !VETTED => Self::prepare_and_begin(tag, flops, bytes),
            _ => Self::begin_as::<true>(tag, flops, bytes),
        }
    }

    #[inline(never)]
    fn prepare_and_begin(tag: Tag, flops: f64, bytes: f64) -> Self {
        if prepare_express(tag) {
            Self::begin_counted::<true>(tag, flops, bytes)
        } else {
            Self::begin_as::<true>(tag, flops, bytes)
        }
    }

    /// The retry is the same code as the first try, so that it has the calibrated cost.
    #[inline(never)]
    fn begin_as<const COUNTS: bool>(tag: Tag, flops: f64, bytes: f64) -> Self {
        let mut preparations = 0;
        loop {
            let leave = thread::with(
                #[inline(always)]
                |local| match COUNTS {
                    _ if local.log.is_full() => None,
                    true => local.acquire_and_enter(tag, [flops, bytes]),
                    false => Some(local.enter_timed(tag, [flops, bytes])),
                },
            );
            match leave {
                Some(Some(leave)) => return Self::new(leave, tag.key().set()),
                // A signal handler's scopes can undo the preparation, but hardly three times over.
                _ if preparations < 3 && prepare(tag) => preparations += 1,
                _ => return Self::interrupted(),
            }
        }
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
            let (flags, [first, second]) = tail.encode();
            let tag = std::mem::replace(&mut self.leave, Tag(0)).with(flags).longer(2);
            if tag.has(COUNTED) {
                leave_counted_with(tag, self.set, first, second);
            } else {
                leave_with(tag, self.set, first, second);
            }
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

/// Does what keeps a scope from beginning, and says whether the thread can record.
#[cold]
fn prepare(tag: Tag) -> bool {
    let set = tag.key().set();
    let make_ready = || {
        if tag.has(COUNTED) {
            thread::with_locks(|local| local.activate(set));
            if calibrate::calibrate(set) {
                thread::with_locks(|local| local.activate(set));
            }
        }
    };
    thread::start().then(|| own_work(make_ready)).is_some()
}

/// Prepares for a scope that may turn out to be of the express set, and says whether it is.
#[cold]
#[inline(never)]
fn prepare_express(tag: Tag) -> bool {
    let may_go = || thread::with(|local| local.may_go_express(tag.key().set())) == Some(true);
    may_go() || (prepare(tag) && may_go())
}

/// The guard of a sampled scope, whose skipped calls end without a call into hwc.
#[derive(Debug)]
#[must_use = "the scope ends when this is dropped"]
pub struct SampledGuard(pub(super) Guard);

impl Drop for SampledGuard {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0.leave.has(SKIPPED) && end_plain(self.0.leave, 0) {
            self.0.leave = Tag(0);
        }
    }
}

/// The commonest end calls nothing.
#[inline(never)]
fn leave(tag: Tag, set: SetId) {
    if tag.has(COUNTED) {
        return leave_counted(tag, set);
    }
    let ticks = if tag.has(SKIPPED) { Some(0) } else { clock::without_a_call() };
    if !ticks.is_some_and(|ticks| end_plain(tag, ticks)) {
        leave_slowly(tag);
    }
}

/// Ends a scope that reads no counters, unless the log is full, and says whether it did.
#[inline(always)]
fn end_plain(tag: Tag, ticks: u64) -> bool {
    thread::with(
        #[inline(always)]
        |local| local.log.append_unless_full([tag.0, ticks]),
    ) == Some(true)
}

#[cold]
#[inline(never)]
fn leave_slowly(tag: Tag) {
    end(tag.without(COUNTED | EXTRA), SetId::NONE, clock::now(), [0; 2]);
}

#[inline(never)]
fn leave_counted(tag: Tag, set: SetId) {
    end_express(tag.without(EXTRA), set, [0; 2], || leave_any_counted(tag, set));
}

#[inline(never)]
fn leave_any_counted(tag: Tag, set: SetId) {
    end(tag.without(EXTRA).with(COUNTED), set, clock::now(), [0; 2]);
}

#[inline(never)]
fn leave_with(tag: Tag, set: SetId, first: u64, second: u64) {
    end(tag.with(EXTRA).without(COUNTED), set, clock::now(), [first, second]);
}

#[inline(never)]
fn leave_counted_with(tag: Tag, set: SetId, first: u64, second: u64) {
    let otherwise = || leave_any_counted_with(tag, set, first, second);
    end_express(tag.with(EXTRA), set, [first, second], otherwise);
}

#[inline(never)]
fn leave_any_counted_with(tag: Tag, set: SetId, first: u64, second: u64) {
    end(tag.with(EXTRA | COUNTED), set, clock::now(), [first, second]);
}

#[inline(always)]
fn end_express(tag: Tag, set: SetId, tail: [u64; 2], otherwise: impl FnOnce()) {
    match thread::with(
        #[inline(always)]
        |local| local.leave_express(tag, set, tail),
    ) {
        Some(Some(true)) => drain(),
        Some(None) => otherwise(),
        _ => {}
    }
}

#[inline(always)]
fn end(tag: Tag, set: SetId, ticks: u64, tail: [u64; 2]) {
    if thread::with(
        #[inline(always)]
        |local| local.leave(tag, set, ticks, tail),
    ) == Some(true)
    {
        drain();
    }
}

#[cold]
#[inline(never)]
fn drain() {
    own_work(clock::settle);
}
