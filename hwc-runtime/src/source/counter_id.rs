//! Counters, and sets of them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use super::registry::sources;

/// How many counters a process can have.
pub(super) const MAX_COUNTERS: usize = u128::BITS as usize;

/// One running count that a thread can read. It means the same on every thread.
///
/// An event is one counter, or the sum of several if its recipe is too large for the PMU. A counter
/// may in turn be a weighted sum of perf events, each of which takes a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CounterId(u8);

impl CounterId {
    /// The id that is kept for a thread's cycles. Being the lowest, it is read nearest to a scope.
    pub(super) const CYCLES: CounterId = CounterId(0);
    /// The id that is kept for a thread's instructions.
    pub(super) const INSTRUCTIONS: CounterId = CounterId(1);
    /// How many ids are kept in this way.
    pub(super) const FIXED: usize = 2;

    /// The counter of this number, which is below 128.
    pub const fn from_index(index: usize) -> CounterId {
        CounterId((index % MAX_COUNTERS) as u8)
    }

    /// Its number, below 128.
    pub const fn index(self) -> usize {
        self.0 as usize % MAX_COUNTERS
    }

    /// Whether hwc's own code adds much the same to it in every call, so that this share can be
    /// calibrated and taken out. That holds for instructions, branches and cycles.
    pub fn is_calibrated(self) -> bool {
        sources().is_calibrated(self)
    }
}

/// The places of the bits that are set, in ascending order.
pub(super) fn ones(mut bits: u128) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// A set of counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CounterSet(u128);

impl CounterSet {
    /// No counters.
    pub const EMPTY: CounterSet = CounterSet(0);

    /// The counters, in ascending order.
    pub fn iter(self) -> impl Iterator<Item = CounterId> + Clone {
        ones(self.0).map(CounterId::from_index)
    }

    /// Whether `counter` is in the set.
    pub const fn contains(self, counter: CounterId) -> bool {
        self.0 >> counter.index() & 1 == 1
    }

    /// Whether all of `other` is in the set.
    pub const fn covers(self, other: CounterSet) -> bool {
        other.0 & !self.0 == 0
    }

    /// How many of the set's counters come before `counter`: its place in a reading.
    pub const fn rank(self, counter: CounterId) -> usize {
        (self.0 & ((1 << counter.index()) - 1)).count_ones() as usize
    }

    /// The number of counters.
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether there are none.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl From<CounterId> for CounterSet {
    fn from(counter: CounterId) -> CounterSet {
        CounterSet(1 << counter.index())
    }
}

impl FromIterator<CounterId> for CounterSet {
    fn from_iter<I: IntoIterator<Item = CounterId>>(counters: I) -> CounterSet {
        counters.into_iter().map(CounterSet::from).collect()
    }
}

/// The union.
impl FromIterator<CounterSet> for CounterSet {
    fn from_iter<I: IntoIterator<Item = CounterSet>>(sets: I) -> CounterSet {
        sets.into_iter().fold(CounterSet::EMPTY, BitOr::bitor)
    }
}

impl BitOr for CounterSet {
    type Output = CounterSet;

    fn bitor(self, other: CounterSet) -> CounterSet {
        CounterSet(self.0 | other.0)
    }
}

impl BitOrAssign for CounterSet {
    fn bitor_assign(&mut self, other: CounterSet) {
        self.0 |= other.0;
    }
}

impl BitAnd for CounterSet {
    type Output = CounterSet;

    fn bitand(self, other: CounterSet) -> CounterSet {
        CounterSet(self.0 & other.0)
    }
}

impl Sub for CounterSet {
    type Output = CounterSet;

    fn sub(self, other: CounterSet) -> CounterSet {
        CounterSet(self.0 & !other.0)
    }
}
