//! Lanes, and sets of them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};
use std::sync::atomic::{AtomicBool, Ordering};

/// How many lanes a process can have.
pub(super) const MAX_LANES: usize = u128::BITS as usize;

static REPEATABLE: [AtomicBool; MAX_LANES] = [const { AtomicBool::new(false) }; MAX_LANES];

/// One running count that a thread can read. It means the same on every thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lane(u8);

impl Lane {
    /// The lane of this number, which is below 128.
    pub const fn from_index(index: usize) -> Lane {
        Lane((index % MAX_LANES) as u8)
    }

    /// Its number, below 128.
    pub const fn index(self) -> usize {
        self.0 as usize % MAX_LANES
    }

    /// Whether the same code always adds the same amount, so that hwc's share can be calibrated.
    pub fn repeatable(self) -> bool {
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
pub struct LaneSet(u128);

impl LaneSet {
    /// No lanes.
    pub const EMPTY: LaneSet = LaneSet(0);

    /// The lanes, in ascending order.
    pub fn iter(self) -> impl Iterator<Item = Lane> + Clone {
        ones(self.0).map(Lane::from_index)
    }

    /// Whether `lane` is in the set.
    pub const fn contains(self, lane: Lane) -> bool {
        self.0 >> lane.index() & 1 == 1
    }

    /// Whether all of `other` is in the set.
    pub const fn covers(self, other: LaneSet) -> bool {
        other.0 & !self.0 == 0
    }

    /// How many of the set's lanes come before `lane`: its word in a reading.
    pub const fn rank(self, lane: Lane) -> usize {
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

impl From<Lane> for LaneSet {
    fn from(lane: Lane) -> LaneSet {
        LaneSet(1 << lane.index())
    }
}

impl FromIterator<Lane> for LaneSet {
    fn from_iter<I: IntoIterator<Item = Lane>>(lanes: I) -> LaneSet {
        lanes.into_iter().map(LaneSet::from).collect()
    }
}

/// The union.
impl FromIterator<LaneSet> for LaneSet {
    fn from_iter<I: IntoIterator<Item = LaneSet>>(sets: I) -> LaneSet {
        sets.into_iter().fold(LaneSet::EMPTY, BitOr::bitor)
    }
}

impl BitOr for LaneSet {
    type Output = LaneSet;

    fn bitor(self, other: LaneSet) -> LaneSet {
        LaneSet(self.0 | other.0)
    }
}

impl BitOrAssign for LaneSet {
    fn bitor_assign(&mut self, other: LaneSet) {
        self.0 |= other.0;
    }
}

impl BitAnd for LaneSet {
    type Output = LaneSet;

    fn bitand(self, other: LaneSet) -> LaneSet {
        LaneSet(self.0 & other.0)
    }
}

impl Sub for LaneSet {
    type Output = LaneSet;

    fn sub(self, other: LaneSet) -> LaneSet {
        LaneSet(self.0 & !other.0)
    }
}
