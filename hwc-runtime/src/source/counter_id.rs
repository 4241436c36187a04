//! Lanes, and sets of them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};
use std::sync::atomic::{AtomicBool, Ordering};

/// How many lanes a process can have.
pub(super) const MAX_COUNTERS: usize = u128::BITS as usize;

static REPEATABLE: [AtomicBool; MAX_COUNTERS] = [const { AtomicBool::new(false) }; MAX_COUNTERS];

/// One running count that a thread can read. It means the same on every thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CounterId(u8);

impl CounterId {
    /// The lane of this number, which is below 128.
    pub const fn from_index(index: usize) -> CounterId {
        CounterId((index % MAX_COUNTERS) as u8)
    }

    /// Its number, below 128.
    pub const fn index(self) -> usize {
        self.0 as usize % MAX_COUNTERS
    }

    /// Whether the same code always adds the same amount, so that hwc's share can be calibrated.
    pub fn is_calibrated(self) -> bool {
        REPEATABLE[self.index()].load(Ordering::Relaxed)
    }

    pub(super) fn set_repeatable(self, repeatable: bool) {
        REPEATABLE[self.index()].store(repeatable, Ordering::Relaxed);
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

/// A set of lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CounterSet(u128);

impl CounterSet {
    /// No lanes.
    pub const EMPTY: CounterSet = CounterSet(0);

    /// The lanes, in ascending order.
    pub fn iter(self) -> impl Iterator<Item = CounterId> + Clone {
        ones(self.0).map(CounterId::from_index)
    }

    /// Whether `lane` is in the set.
    pub const fn contains(self, lane: CounterId) -> bool {
        self.0 >> lane.index() & 1 == 1
    }

    /// Whether all of `other` is in the set.
    pub const fn covers(self, other: CounterSet) -> bool {
        other.0 & !self.0 == 0
    }

    /// How many of the set's lanes come before `lane`: its word in a reading.
    pub const fn rank(self, lane: CounterId) -> usize {
        (self.0 & ((1 << lane.index()) - 1)).count_ones() as usize
    }

    /// The number of lanes.
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether there are none.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl From<CounterId> for CounterSet {
    fn from(lane: CounterId) -> CounterSet {
        CounterSet(1 << lane.index())
    }
}

impl FromIterator<CounterId> for CounterSet {
    fn from_iter<I: IntoIterator<Item = CounterId>>(lanes: I) -> CounterSet {
        lanes.into_iter().map(CounterSet::from).collect()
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
