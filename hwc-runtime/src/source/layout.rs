//! What the words of a reading mean.
//!
//! A reading of `n` lanes starts with their counts. Where a lane can miss part of a scope, these
//! follow, all wrapping and all in nanoseconds:
//!
//! | Word | Holds |
//! |---|---|
//! | `n` | the sum of the lanes' lost times, so that one comparison tells whether any has grown |
//! | `n + 1` | how long the thread has run with its counters switched on |
//! | `n + 2 + i` | lane `i`'s lost time: how much of that it was not counting |

use super::lane::{LaneSet, MAX_LANES};

/// The most words in a reading.
pub const MAX_WORDS: usize = 2 * MAX_LANES + 2;

/// The words in a reading of two hardware counters.
pub const PAIR_WORDS: usize = 6;

/// Added to a lane's lost time when it has missed an unknown amount. At 13 days of CPU time, it is
/// longer than a scope, which therefore has a share of 0.
pub(super) const GAP: u64 = 1 << 50;

/// The shape of one reader's readings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    lanes: LaneSet,
    count: usize,
    words: usize,
}

impl Layout {
    /// `timed` says whether any of the lanes can miss part of a scope.
    pub(super) const fn new(lanes: LaneSet, timed: bool) -> Layout {
        let count = lanes.len();
        Layout { lanes, count, words: if timed { 2 * count + 2 } else { count } }
    }

    #[inline(always)]
    pub(super) const fn is_timed(&self) -> bool {
        self.words > self.count
    }

    /// Completes a reading that has each lane's lost time.
    #[inline]
    pub(super) fn sum_lost_times(&self, reading: &mut [u64]) {
        if let Some([sum, _enabled, lost @ ..]) = reading.get_mut(self.count..) {
            *sum = lost.iter().copied().fold(0, u64::wrapping_add);
        }
    }

    /// The word that holds the enabled time.
    pub(super) const fn enabled_word(&self) -> usize {
        self.count + 1
    }

    /// The word that holds the `i`-th lane's lost time.
    pub(super) const fn lost_word(&self, i: usize) -> usize {
        self.count + 2 + i
    }

    /// The lanes read. Word `i` is the wrapping count of the `i`-th, weights applied.
    #[inline]
    pub fn lanes(&self) -> LaneSet {
        self.lanes
    }

    /// The length of a reading.
    #[inline]
    pub fn words(&self) -> usize {
        self.words
    }

    /// The word that differs between two readings if they were [`interrupted`](Self::interrupted).
    #[inline(always)]
    pub fn witness(&self) -> Option<usize> {
        self.is_timed().then_some(self.count)
    }

    /// Whether some lane did not count all the way between two readings, or a read failed.
    #[inline(always)]
    pub fn interrupted(&self, start: &[u64], end: &[u64]) -> bool {
        self.witness().is_some_and(|word| start.get(word) != end.get(word))
    }

    /// The part of the time between two readings for which the `i`-th lane counted; 0 if unknown.
    pub fn share(&self, start: &[u64], end: &[u64], i: usize) -> f64 {
        if !self.is_timed() {
            return 1.0;
        }
        let growth = |word: usize| Some(end.get(word)?.wrapping_sub(*start.get(word)?));
        match (growth(self.lost_word(i)), growth(self.enabled_word())) {
            (Some(0), _) => 1.0,
            (Some(lost), Some(enabled)) if lost < enabled && enabled.cast_signed() > 0 => {
                (enabled - lost) as f64 / enabled as f64
            }
            _ => 0.0,
        }
    }
}
