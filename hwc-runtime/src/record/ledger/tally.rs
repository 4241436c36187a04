//! Values per call, counted in buckets while they are still raw.
//!
//! The length of a tick is not known until the profile is made, so the histogram proper is built
//! then. A bucket is the top bits of the value as a float, 1/128 of it wide, which makes counting
//! a batch a few vector instructions and one increment a value.

use crate::heap::{self, Boxed, List};

/// How many values wait before they are counted. Few calls never need buckets at all.
const WAITING: usize = 64;
/// All but seven bits of the mantissa.
const DROPPED_BITS: u32 = 45;

/// Non-negative values.
#[derive(Clone)]
pub struct Tally {
    waiting: List<f64>,
    buckets: Option<Boxed<Buckets>>,
}

#[derive(Clone)]
struct Buckets {
    min: f64,
    max: f64,
    zeros: u64,
    /// Successive values go to different parts of a bucket. An increment of the same word would
    /// wait for the last, and the calls of a short scope all fall in one or two buckets.
    recent: Span<[u16; 4]>,
    /// How much further a part of `recent` is sure to hold.
    room: usize,
    older: Span<u64>,
}

/// A stretch of buckets.
#[derive(Clone)]
struct Span<T> {
    first: usize,
    counts: List<T>,
}

impl<T: Copy + Default> Span<T> {
    fn new() -> Self {
        Self { first: 0, counts: heap::list() }
    }

    /// So many buckets from `low` on, which are added if need be.
    fn cover(&mut self, low: usize, length: usize) -> &mut [T] {
        if self.counts.is_empty() {
            self.first = low;
        } else if low < self.first {
            let added = self.first - low;
            self.counts.resize(self.counts.len() + added, T::default());
            self.counts.rotate_right(added);
            self.first = low;
        }
        let start = low - self.first;
        if start + length > self.counts.len() {
            self.counts.resize(start + length, T::default());
        }
        &mut self.counts[start..][..length]
    }
}

impl Span<u64> {
    fn add<T>(&mut self, other: &Span<T>, count: impl Fn(&T) -> u64) {
        if !other.counts.is_empty() {
            let sums = self.cover(other.first, other.counts.len()).iter_mut();
            sums.zip(&other.counts).for_each(|(sum, more)| *sum += count(more));
        }
    }
}

fn whole_count(parts: &[u16; 4]) -> u64 {
    parts.map(u64::from).iter().sum()
}

fn bucket_of(value: f64) -> usize {
    (value.to_bits() >> DROPPED_BITS) as usize
}

fn lower_edge(bucket: usize) -> f64 {
    f64::from_bits((bucket as u64) << DROPPED_BITS)
}

/// Eight at a time and with no care for NaN, so that it compiles to vector instructions.
#[cfg_attr(not(debug_assertions), inline(always))]
fn extremes(values: &[f64]) -> (f64, f64) {
    // Each is the form that is one instruction there.
    const IS_ARM: bool = cfg!(target_arch = "aarch64");
    let lesser = |a: f64, b: f64| {
        if IS_ARM {
            a.min(b)
        } else if a < b {
            a
        } else {
            b
        }
    };
    let greater = |a: f64, b: f64| {
        if IS_ARM {
            a.max(b)
        } else if a > b {
            a
        } else {
            b
        }
    };
    let (mut least, mut most) = ([f64::INFINITY; 8], [0.0; 8]);
    let (eights, rest) = values.as_chunks::<8>();
    for eight in eights {
        least = std::array::from_fn(|i| lesser(least[i], eight[i]));
        most = std::array::from_fn(|i| greater(most[i], eight[i]));
    }
    // Through memory, or the vectoriser would pair them up for the final folds instead.
    let (least, most) = std::hint::black_box((least, most));
    let least = least.iter().chain(rest).copied().fold(f64::INFINITY, lesser);
    (least, most.iter().chain(rest).copied().fold(0.0, greater))
}

impl Default for Tally {
    fn default() -> Self {
        Self { waiting: heap::list(), buckets: None }
    }
}

impl Tally {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(&mut self, value: f64) {
        if self.waiting.len() == self.waiting.capacity() {
            self.make_room();
        }
        _ = self.waiting.push_within_capacity(value);
    }

    #[inline(never)]
    fn make_room(&mut self) {
        if self.waiting.len() < WAITING {
            self.waiting.reserve(1);
        } else {
            Buckets::of(&mut self.buckets).count(&self.waiting);
            self.waiting.clear();
        }
    }

    pub fn add_all(&mut self, values: &[f64]) {
        if values.len() < WAITING / 4 {
            values.iter().for_each(|&value| self.add(value));
        } else {
            let buckets = Buckets::of(&mut self.buckets);
            values.chunks(u16::MAX.into()).for_each(|values| buckets.count(values));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.add_all(&other.waiting);
        let Some(theirs) = &other.buckets else { return };
        let ours = Buckets::of(&mut self.buckets);
        (ours.min, ours.max) = (ours.min.min(theirs.min), ours.max.max(theirs.max));
        ours.zeros += theirs.zeros;
        ours.older.add(&theirs.older, |&count| count);
        ours.older.add(&theirs.recent, whole_count);
    }

    /// The exact minimum and maximum, if there are any values.
    pub fn range(&self) -> Option<(f64, f64)> {
        let (min, max) = extremes(&self.waiting);
        let counted = self.buckets.as_ref();
        let range = counted.map_or((min, max), |all| (all.min.min(min), all.max.max(max)));
        Some(range).filter(|(min, max)| min <= max)
    }

    /// Values, to within 0.4%, and how often each came. Small `whole` numbers are exact.
    pub fn samples(&self, whole: bool) -> impl Iterator<Item = (f64, u64)> {
        let counted = self.buckets.iter().flat_map(move |buckets| {
            let Buckets { recent, older, .. } = &**buckets;
            let recent = (recent.first..).zip(recent.counts.iter().map(whole_count));
            let older = (older.first..).zip(older.counts.iter().copied());
            let positive = older.chain(recent).map(move |(bucket, count)| {
                let (low, high) = (lower_edge(bucket), lower_edge(bucket + 1));
                (if whole && high - low <= 1.0 { low } else { low.midpoint(high) }, count)
            });
            positive.chain([(0.0, buckets.zeros)]).filter(|&(_, count)| count > 0)
        });
        self.waiting.iter().map(|&value| (value, 1)).chain(counted)
    }
}

impl Buckets {
    fn of(slot: &mut Option<Boxed<Self>>) -> &mut Self {
        slot.get_or_insert_with(|| {
            let (recent, room, older) = (Span::new(), u16::MAX.into(), Span::new());
            heap::boxed(Self { min: f64::INFINITY, max: 0.0, zeros: 0, recent, room, older })
        })
    }

    fn count(&mut self, values: &[f64]) {
        let (mut min, max) = extremes(values);
        (self.min, self.max) = (self.min.min(min), self.max.max(max));
        if max == 0.0 {
            self.zeros += values.len() as u64;
            return;
        }
        if self.room < values.len() {
            self.older.add(&self.recent, whole_count);
            self.recent.counts.fill([0; 4]);
            self.room = u16::MAX.into();
        }
        self.room -= values.len();
        // Instruction counts tend to repeat.
        if bucket_of(min) == bucket_of(max) {
            self.recent.cover(bucket_of(min), 1)[0][0] += values.len() as u16;
            return;
        }
        if min == 0.0 {
            // Zero is a thousand powers of two from the nearest value, too far for a span.
            self.zeros += values.iter().filter(|&&value| value == 0.0).count() as u64;
            min = values.iter().copied().filter(|&value| value > 0.0).fold(max, f64::min);
        }
        let low = bucket_of(min);
        let counts = self.recent.cover(low, bucket_of(max) - low + 1);
        let mut count = |(part, &value): (usize, &f64)| {
            if let Some(parts) = counts.get_mut(bucket_of(value).wrapping_sub(low)) {
                parts[part % 4] += 1;
            }
        };
        let (fours, rest) = values.as_chunks::<4>();
        fours.iter().for_each(|four| four.iter().enumerate().for_each(&mut count));
        rest.iter().enumerate().for_each(count);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn value() -> impl Strategy<Value = f64> {
        (any::<u64>(), 0..=64_u32).prop_map(|(bits, shift)| bits.unbounded_shr(shift) as f64)
    }

    #[test]
    fn a_bucket_holds_more_than_its_parts_can() {
        let mut tally = Tally::default();
        (0..100).for_each(|_| tally.add_all(&[3.0; 1000]));
        tally.add_all(&[[3.0, 5.0]; 200_000].concat());
        let calls_of = |value| tally.samples(true).filter(move |it| it.0 == value).map(|it| it.1);
        assert_eq!([3.0, 5.0].map(|value| calls_of(value).sum::<u64>()), [300_000, 200_000]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn merged_tallies_keep_every_value_within_four_thousandths(
            single in prop::collection::vec(value(), 1..300),
            batch in prop::collection::vec(value(), 0..300),
        ) {
            let (mut tally, mut other) = (Tally::default(), Tally::default());
            single.iter().for_each(|&value| tally.add(value));
            other.add_all(&batch);
            tally.merge(&other);

            let mut expected = [single, batch].concat();
            expected.sort_by(f64::total_cmp);
            let repeated = |(value, count)| std::iter::repeat_n(value, count as usize);
            let mut kept: Vec<f64> = tally.samples(true).flat_map(repeated).collect();
            kept.sort_by(f64::total_cmp);
            prop_assert_eq!(tally.range(), Some((expected[0], expected[expected.len() - 1])));
            prop_assert_eq!(kept.len(), expected.len());
            for (kept, expected) in kept.iter().zip(expected) {
                let allowed = if expected < 256.0 { 0.0 } else { expected / 256.0 };
                prop_assert!((kept - expected).abs() <= allowed, "{kept} for {expected}");
            }
        }
    }
}
