//! Beginning and ending a scope on the current thread.
//!
//! Each end first tries the way that calls nothing, and so saves no registers. It goes on to slower
//! ways by tail calls, which add nothing after a reading: a scope that had to be prepared has the
//! calibrated cost too.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::catalog::SetId;
use super::ledger::stats::Work;
use super::pause::own_work;
use super::recorder::Local;
use super::tag::{COUNTED, EXTRA, SKIPPED, Serial, Tag, Tail};
use super::{calibrate, clock, thread};
use crate::source::own_code;
use crate::source::way::{DIRECT, INDIRECT, Way};

/// How many scopes interrupted hwc's own work, and were not recorded.
pub static INTERRUPTIONS: AtomicU64 = AtomicU64::new(0);

/// Ends its scope when it is dropped. Counters belong to a thread, so it is not `Send`.
#[derive(Debug)]
#[must_use = "the scope ends when this is dropped"]
pub struct Guard {
    /// Its `leave` and `set`. As one value and not two, it can be returned by a tail call.
    parts: u128,
    thread: PhantomData<*const ()>,
}

/// How often a scope has tried to begin. After a try, its cost has been found.
type Tries = u8;
/// A signal handler's scopes can undo a preparation, but hardly three times over.
const MOST_TRIES: Tries = 4;

/// The extra words of a record, or `()` if it has none. Either is passed in registers.
trait Extra: Copy {
    fn words(self) -> [u64; 2];
    /// Gives the tag the flag that it has already, so that the compiler knows.
    fn mark(tag: Tag) -> Tag;
}

impl Extra for () {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn words(self) -> [u64; 2] {
        [0; 2]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mark(tag: Tag) -> Tag {
        tag.without(EXTRA)
    }
}

impl Extra for (u64, u64) {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn words(self) -> [u64; 2] {
        self.into()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mark(tag: Tag) -> Tag {
        tag.with(EXTRA)
    }
}

/// Calls a function with the way to read `set` as its first generic argument.
macro_rules! the_way_of {
    ($set:expr, $($function:ident)::+, $arguments:tt) => {
        match $set {
            set if set.is_read(2) => $($function)::+::<2, _> $arguments,
            set if set.is_read(3) => $($function)::+::<3, _> $arguments,
            set if set.is_read(1) => $($function)::+::<1, _> $arguments,
            set if set.is_read(DIRECT) => $($function)::+::<DIRECT, _> $arguments,
            _ => $($function)::+::<INDIRECT, _> $arguments,
        }
    };
}

impl Guard {
    /// A guard of no scope.
    pub(super) const IDLE: Self = Self::timed(Tag(0));

    /// The guard of a scope that reads no counters.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn timed(leave: Tag) -> Self {
        Self::new(leave, SetId::NONE)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn new(leave: Tag, set: SetId) -> Self {
        Self { parts: (set.0 as u128) << u64::BITS | leave.0 as u128, thread: PhantomData }
    }

    /// The record that ends the scope, if there is one to end.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn leave(&self) -> Option<Tag> {
        Some(Tag(self.parts as u64)).filter(|leave| leave.0 != 0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn set(&self) -> SetId {
        SetId((self.parts >> u64::BITS) as u32)
    }

    /// Begins a scope that is not sampled, or that sampling has decided on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn begin(tag: Tag, [flops, bytes]: Work) -> Self {
        if tag.has(EXTRA) {
            Self::begin_with(tag, (flops.to_bits(), bytes.to_bits()), 0)
        } else {
            Self::begin_with(tag, (), 0)
        }
    }

    /// The same for a caller that is not inlined itself, and declares nothing.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn begin_inline(tag: Tag) -> Self {
        Self::choose_way(tag, (), 0)
    }

    own_code! {
        fn begin_with<E: Extra>(tag: Tag, work: E, tries: Tries) -> Self {
            Self::choose_way(tag, work, tries)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn choose_way<E: Extra>(tag: Tag, work: E, tries: Tries) -> Self {
        if tag.has(COUNTED) {
            return the_way_of!(tag.key().set(), Self::begin_by, (tag, work, tries));
        }
        let leave = thread::with(
            #[inline(always)]
            |local| local.enter_timed::<true>(E::mark(tag), work.words()),
        );
        leave.flatten().map_or_else(|| Self::begin_slowly(tag, work, tries), Self::timed)
    }

    #[inline(never)]
    fn begin_slowly<E: Extra>(tag: Tag, work: E, tries: Tries) -> Self {
        let leave = thread::with(
            #[inline(always)]
            |local| local.enter_timed::<false>(E::mark(tag), work.words()),
        );
        leave.flatten().map_or_else(|| Self::retry(tag, work, tries), Self::timed)
    }

    #[inline(never)]
    fn begin_by<const WAY: Way, E: Extra>(tag: Tag, work: E, tries: Tries) -> Self {
        let leave = thread::with(
            #[inline(always)]
            |local| local.enter_counted::<WAY>(E::mark(tag), work.words(), tries > 0),
        );
        match leave.flatten() {
            Some(leave) => Self::new(leave, tag.key().set()),
            None if WAY == INDIRECT => Self::retry(tag, work, tries),
            None => Self::begin_by::<INDIRECT, E>(tag, work, tries),
        }
    }

    #[cold]
    #[inline(never)]
    fn retry<E: Extra>(tag: Tag, work: E, tries: Tries) -> Self {
        if (tries == 0 && needs_no_calibration(tag)) || (tries < MOST_TRIES && make_ready(tag)) {
            Self::begin_with(tag, work, tries + 1)
        } else {
            Self::interrupted()
        }
    }

    /// The guard of a scope that cannot be measured safely.
    #[cold]
    pub(super) fn interrupted() -> Self {
        INTERRUPTIONS.fetch_add(1, Relaxed);
        Self::IDLE
    }

    /// Which entry it would end, if any.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn serial(&self) -> Option<Serial> {
        self.leave().map(Tag::serial)
    }

    /// Ends the scope now, as a piece of something longer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn end_with(&mut self, tail: Tail) {
        if let Some(leave) = self.leave() {
            let (flags, [first, second]) = tail.encode();
            let (tag, set) = (leave.with(flags).longer(2), self.set());
            self.parts = 0;
            leave_with(tag, set, (first, second));
        }
    }
}

impl Drop for Guard {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        if let Some(tag) = self.leave() {
            leave_with(tag, self.set(), ());
        }
    }
}

/// Whether the lanes in which the cost of this scope is unknown are all out of use.
#[inline(never)]
fn needs_no_calibration(tag: Tag) -> bool {
    let set = tag.key().set();
    let is_known = |local: &mut Local<'_>| {
        local.own.readers.get(set).is_some() && local.uncalibrated(set).is_none()
    };
    thread::with(is_known) == Some(true)
}

/// Does what keeps a scope from beginning, and says whether the thread can record.
#[inline(never)]
fn make_ready(tag: Tag) -> bool {
    let set = tag.key().set();
    let work = || {
        if tag.has(COUNTED) {
            thread::with_locks(|local| local.activate(set));
            if calibrate::calibrate(set) {
                thread::with_locks(|local| local.activate(set));
            }
        }
    };
    thread::start().then(|| own_work(work)).is_some()
}

/// The guard of a sampled scope, whose skipped calls end without a call into hwc.
#[derive(Debug)]
#[must_use = "the scope ends when this is dropped"]
pub struct SampledGuard(pub(super) Guard);

impl Drop for SampledGuard {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        if self.0.leave().is_some_and(|leave| leave.has(SKIPPED) && end_skipped(leave).is_some()) {
            self.0.parts = 0;
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn end_skipped(tag: Tag) -> Option<()> {
    thread::with(
        #[inline(always)]
        |local| local.log.append_unless_full([tag.0, 0]),
    )?
}

own_code! {
fn leave_with<E: Extra>(tag: Tag, set: SetId, tail: E) {
    if tag.has(COUNTED) {
        return the_way_of!(set, leave_by, (tag, set, tail));
    }
    end(
        #[inline(always)]
        |local| local.append_quickly(E::mark(tag), tail.words()).map(|()| false),
        || leave_slowly(tag, tail),
    );
}
}

#[inline(never)]
fn leave_slowly<E: Extra>(tag: Tag, tail: E) {
    end(
        #[inline(always)]
        |local| {
            local.append_timed(E::mark(tag), tail.words());
            Some(local.log.is_full())
        },
        || (),
    );
}

#[inline(never)]
fn leave_by<const WAY: Way, E: Extra>(tag: Tag, set: SetId, tail: E) {
    end(
        #[inline(always)]
        |local| local.leave_counted::<WAY>(E::mark(tag), set, tail.words()),
        || {
            if WAY != INDIRECT {
                leave_by::<INDIRECT, E>(tag, set, tail);
            }
        },
    );
}

/// `leave` says whether it filled the log, or fails.
#[cfg_attr(not(debug_assertions), inline(always))]
fn end(leave: impl FnOnce(&mut Local<'_>) -> Option<bool>, otherwise: impl FnOnce()) {
    match thread::with(leave) {
        Some(Some(true)) => drain(),
        Some(None) => otherwise(),
        _ => {}
    }
}

#[cold]
#[inline(never)]
fn drain() {
    own_work(clock::settle);
}
