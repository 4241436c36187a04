//! A histogram under construction, with the buckets of a profile's [`Histogram`].

use crate::heap::{self, List};
use crate::profile::Histogram;

/// Zero's own bucket is far from all others, so smaller values are kept as this one.
const LEAST_WHOLE: f64 = 0.5;
/// The same for rates, in flops per clock tick.
const LEAST_RATE: f64 = 1.0 / (1 << 24) as f64;

/// How many values must miss the array of buckets before it is made anew.
const MISSES_TO_REBUILD: usize = 512;

/// Values start in a sorted list. Once there are many, the buckets that hold nearly all of them
/// move to an array. So a node of few calls stays small, and a call of a busy one is one increment.
#[derive(Clone)]
pub struct Tally {
    /// The bits of the least value, and how far above them those of the greatest are. Floats that
    /// are not negative sort as their bits do.
    min: u64,
    range: u64,
    first_bucket: u32,
    buckets: List<u64>,
    /// The buckets outside the array, in order, with their counts.
    outliers: List<(u32, u64)>,
    misses: u32,
}

impl Default for Tally {
    fn default() -> Self {
        let (buckets, outliers) = (heap::list(), heap::list());
        Self { min: u64::MAX, range: 0, first_bucket: 0, buckets, outliers, misses: 0 }
    }
}

impl Tally {
    /// Adds a time or a count. One below zero, from which too much overhead was taken, is zero.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_whole(&mut self, value: i64) {
        let value = value as f64;
        self.add(if value > LEAST_WHOLE { value } else { LEAST_WHOLE });
    }

    /// Adds the rate of `amount` in `ticks`, if that is a time at all.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_rate(&mut self, amount: f64, ticks: i64) {
        if ticks > 0 {
            let rate = amount / ticks as f64;
            self.add(if rate > LEAST_RATE { rate } else { LEAST_RATE });
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(&mut self, value: f64) {
        let bucket = Histogram::bucket_of(value);
        match self.buckets.get_mut(bucket.wrapping_sub(self.first_bucket) as usize) {
            Some(count) if value.to_bits().wrapping_sub(self.min) <= self.range => *count += 1,
            _ => self.add_unusual(value),
        }
    }

    #[cold]
    fn add_unusual(&mut self, value: f64) {
        self.widen(value.to_bits());
        self.add_to_bucket(Histogram::bucket_of(value), 1);
        self.misses += 1;
        if self.misses as usize >= MISSES_TO_REBUILD + self.buckets.len() {
            self.rebuild();
        }
    }

    /// Leaves a two-hundredth of the calls at each end out of the array, since one call that was
    /// preempted would make it ten times as long.
    fn rebuild(&mut self) {
        let used = heap::collect(self.used());
        let tail = used.iter().map(|&(_, calls)| calls).sum::<u64>() / 200;
        let past_tail = || {
            let mut seen = 0;
            move |&&(_, calls): &&(u32, u64)| {
                seen += calls;
                seen > tail
            }
        };
        let (Some(first), Some(last)) =
            (used.iter().find(past_tail()), used.iter().rfind(past_tail()))
        else {
            return;
        };
        *self = Self { min: self.min, range: self.range, first_bucket: first.0, ..Self::default() };
        self.buckets.resize((last.0 - first.0 + 1) as usize, 0);
        used.iter().for_each(|&(bucket, calls)| self.add_to_bucket(bucket, calls));
    }

    fn ends(&self) -> Option<[u64; 2]> {
        (self.min != u64::MAX).then(|| [self.min, self.min + self.range])
    }

    fn widen(&mut self, bits: u64) {
        let [min, max] = self.ends().unwrap_or([bits; 2]);
        self.min = min.min(bits);
        self.range = max.max(bits) - self.min;
    }

    fn add_to_bucket(&mut self, bucket: u32, calls: u64) {
        if let Some(count) = self.buckets.get_mut(bucket.wrapping_sub(self.first_bucket) as usize) {
            *count += calls;
            return;
        }
        match self.outliers.binary_search_by_key(&bucket, |outlier| outlier.0) {
            Ok(at) => self.outliers[at].1 += calls,
            Err(at) => self.outliers.insert(at, (bucket, calls)),
        }
    }

    /// The buckets that have calls, in order.
    fn used(&self) -> impl Iterator<Item = (u32, u64)> {
        let below = self.outliers.partition_point(|outlier| outlier.0 < self.first_bucket);
        let (below, above) = self.outliers.split_at(below);
        let array = (self.first_bucket..).zip(self.buckets.iter().copied());
        let array = array.filter(|&(_, calls)| calls > 0);
        below.iter().copied().chain(array).chain(above.iter().copied())
    }

    pub fn merge(&mut self, other: &Self) {
        other.ends().into_iter().flatten().for_each(|bits| self.widen(bits));
        other.used().for_each(|(bucket, calls)| self.add_to_bucket(bucket, calls));
    }

    /// The distribution of whole values times `unit`.
    pub fn of_wholes(&self, unit: f64) -> Option<Histogram> {
        self.histogram(|value| if value < 1.0 { 0.0 } else { (value * unit).round() })
    }

    /// The distribution of rates times `unit`.
    pub fn of_rates(&self, unit: f64) -> Option<Histogram> {
        self.histogram(|value| if value <= LEAST_RATE { 0.0 } else { value * unit })
    }

    fn histogram(&self, convert: impl Fn(f64) -> f64) -> Option<Histogram> {
        let [min, max] = self.ends()?.map(|bits| f64::from_bits(bits).into());
        Some(Histogram::from_buckets(min, max, self.used()).map(convert))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn merged_tallies_have_exact_ends_and_close_percentiles(
            values in prop::collection::vec(prop_oneof![9 => -5..300_i64, 1 => 0..1_i64 << 40], 1..3000),
            split in 0..3000_usize,
        ) {
            let (mut ours, mut theirs) = (Tally::default(), Tally::default());
            for (index, &value) in values.iter().enumerate() {
                (if index < split { &mut ours } else { &mut theirs }).add_whole(value);
            }
            ours.merge(&theirs);
            let histogram = ours.of_wholes(1.0).unwrap();
            let mut sorted: Vec<f64> = values.iter().map(|&value| value.max(0) as f64).collect();
            sorted.sort_by(f64::total_cmp);
            assert_eq!(histogram.count(), sorted.len() as u64);
            assert_eq!(histogram.min().as_f64(), sorted[0]);
            assert_eq!(histogram.max().as_f64(), sorted[sorted.len() - 1]);
            for share in [0.1, 0.5, 0.95] {
                let exact = sorted[(share * sorted.len() as f64).ceil() as usize - 1];
                assert!((histogram.quantile(share) - exact).abs() <= exact / 100.0);
            }
        }
    }
}
