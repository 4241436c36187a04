//! What the words of a reading mean. All of them wrap, and times are in nanoseconds.
//!
//! | Word | Holds |
//! |---|---|
//! | 0 | the sum of the counters' times not counted, so that one comparison tells whether any has grown |
//! | 1 | how long the thread has run with its counters enabled |
//! | `2 + 2i` | the count of the `i`-th counter, weights applied |
//! | `3 + 2i` | its time not counted: how much of word 1 it was not counting |

/// The word that differs between two readings if some counter did not count all the way between them.
pub const NOT_COUNTED: usize = 0;
/// The word that holds how long the thread has run with its counters enabled.
pub const ENABLED: usize = 1;

/// Added to a counter's time not counted when it has missed an unknown amount. At 13 days of CPU
/// time it is longer than a scope, which therefore has a share of 0.
pub const GAP: u64 = 1 << 50;

/// The length of a reading of so many counters.
#[cfg_attr(not(debug_assertions), inline(always))]
pub const fn words(counters: usize) -> usize {
    count_word(counters)
}

/// The word that holds the `i`-th counter's count.
#[cfg_attr(not(debug_assertions), inline(always))]
pub const fn count_word(i: usize) -> usize {
    2 + 2 * i
}

/// The word that holds the time for which the `i`-th counter was not counting.
#[cfg_attr(not(debug_assertions), inline(always))]
pub const fn not_counted_word(i: usize) -> usize {
    count_word(i) + 1
}

/// Each counter's count.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn counts(reading: &[u64]) -> impl Iterator<Item = u64> {
    pairs(reading).iter().map(|&[count, _]| count)
}

/// Each counter's count and time not counted.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn pairs(reading: &[u64]) -> &[[u64; 2]] {
    reading.get(count_word(0)..).unwrap_or_default().as_chunks().0
}

/// Completes a reading that has each counter's time not counted.
#[inline]
pub(super) fn sum_not_counted(reading: &mut [u64]) {
    reading[NOT_COUNTED] =
        pairs(reading).iter().fold(0, |sum, &[_, missed]| sum.wrapping_add(missed));
}

/// The part of the time between two readings for which the `i`-th counter counted; 0 if unknown.
#[inline]
pub fn share(start: &[u64], end: &[u64], i: usize) -> f64 {
    let growth = |word: usize| Some(end.get(word)?.wrapping_sub(*start.get(word)?));
    match (growth(not_counted_word(i)), growth(ENABLED)) {
        (Some(0), _) => 1.0,
        (Some(missed), Some(enabled)) if missed < enabled && enabled.cast_signed() > 0 => {
            (enabled - missed) as f64 / enabled as f64
        }
        _ => 0.0,
    }
}
