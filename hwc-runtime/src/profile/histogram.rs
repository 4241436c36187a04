//! Distributions of values per call.
//!
//! The buckets are those of an HDR histogram of two significant digits, 128 to a power of two,
//! carried on below 1 for rates. A dense histogram takes kilobytes and a profile can hold hundreds
//! of thousands, so only the buckets in use are kept. [`Histogram::to_hdr`] gives the dense one.

use super::Amount;

/// A bucket's index is its value's exponent and first seven fraction bits, as a float has them.
const FRACTION_BITS: u32 = 7;
const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - 1 - FRACTION_BITS;
const LAST_INDEX: u32 = (f64::MAX.to_bits() >> DROPPED_BITS) as u32;
/// The share of the calls at each end that [`Bins`] does not spread out.
const TAIL: f64 = 0.02;

/// A distribution of values per call. Its ends are exact, and its quantiles within 1%.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram(Box<Parts>);

#[derive(Clone, Debug, PartialEq)]
struct Parts {
    min: Amount,
    max: Amount,
    /// Index and count, by ascending index. No count is 0.
    buckets: Vec<(u32, u64)>,
}

/// The ends and the usual percentiles of a distribution, where they are known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    /// The exact minimum.
    pub min: Option<Amount>,
    /// The median.
    pub p50: Option<Amount>,
    /// The 90th percentile.
    pub p90: Option<Amount>,
    /// The 99th percentile.
    pub p99: Option<Amount>,
    /// The exact maximum.
    pub max: Option<Amount>,
}

/// A distribution's shape. It spans the 2nd to the 98th percentile, and its outer bins also hold
/// the calls beyond those.
#[derive(Clone, Debug, PartialEq)]
pub struct Bins {
    /// Where the first bin begins.
    pub from: f64,
    /// Where the last bin ends.
    pub to: f64,
    /// The calls in each bin. Bins are even on a logarithmic scale, or if `from` is 0, a linear one.
    pub counts: Vec<u64>,
}

impl Summary {
    /// The minimum, p50, p90, p99 and maximum.
    pub fn points(self) -> [Option<Amount>; 5] {
        [self.min, self.p50, self.p90, self.p99, self.max]
    }
}

impl Histogram {
    /// Takes the exact ends, and values in any order, each with how many calls had it. A value
    /// moves by at most 0.4%, and no further however often the histogram is merged or saved.
    pub fn new(
        min: impl Into<Amount>,
        max: impl Into<Amount>,
        samples: impl IntoIterator<Item = (f64, u64)>,
    ) -> Self {
        let buckets = samples.into_iter().map(|(value, count)| (index_of(value), count));
        Self::from_buckets(min.into(), max.into(), buckets)
    }

    /// The index of the nearest bucket to a value that is finite and not negative. Indexes rise
    /// with values, by 128 for each power of two.
    #[inline]
    pub(crate) fn bucket_of(value: f64) -> u32 {
        ((value.to_bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS) as u32
    }

    /// Takes the exact ends, and indexes from [`Self::bucket_of`] in any order, with their counts.
    pub(crate) fn from_buckets(
        min: Amount,
        max: Amount,
        buckets: impl IntoIterator<Item = (u32, u64)>,
    ) -> Self {
        let used = buckets.into_iter().filter(|&(_, count)| count > 0);
        let mut buckets: Vec<_> = used.map(|(at, count)| (at.min(LAST_INDEX), count)).collect();
        tidy(&mut buckets);
        buckets.shrink_to_fit();
        Self(Box::new(Parts { min: min.min(max), max: max.max(min), buckets }))
    }

    /// The distribution of `convert(value)`, such as nanoseconds from clock ticks. The function
    /// must not fall as the value rises. Values move by at most another 0.4%.
    pub fn map(&self, convert: impl Fn(f64) -> f64) -> Self {
        let samples = self.buckets().map(|(value, count)| (convert(value), count));
        Self::new(convert(self.0.min.as_f64()), convert(self.0.max.as_f64()), samples)
    }

    /// The same calls as an HDR histogram, which holds whole numbers: each value is multiplied by
    /// `scale` and rounded. Use 1 for times and counts, and 1,000 to keep a rate's fractions.
    #[inline] // so that only programs that call it compile it
    pub fn to_hdr(&self, scale: f64) -> hdrhistogram::Histogram<u64> {
        let whole = |value: f64| ((value * scale).round() as u64).min(u64::MAX / 4);
        // With three digits, its buckets add a tenth at most to the error that ours have.
        let mut dense = hdrhistogram::Histogram::new_with_max(whole(self.0.max.as_f64()).max(2), 3)
            .expect("three digits and a maximum of 2 or more are valid");
        for (value, count) in self.buckets() {
            dense.saturating_record_n(whole(value), count.min(u64::MAX - dense.len()));
        }
        dense
    }

    /// The exact minimum.
    pub fn min(&self) -> Amount {
        self.0.min
    }

    /// The exact maximum.
    pub fn max(&self) -> Amount {
        self.0.max
    }

    /// How many calls it holds.
    pub fn count(&self) -> u64 {
        self.0.buckets.iter().fold(0, |sum, &(_, count)| sum.saturating_add(count))
    }

    /// Ascending values, each with how many calls were within 1% of it.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, u64)> {
        self.0.buckets.iter().map(|&(index, count)| (self.value_at(index).as_f64(), count))
    }

    /// The shape of the distribution, in at most `limit` bins.
    pub fn bins(&self, limit: usize) -> Bins {
        // One call that was preempted would otherwise squeeze all the rest into a single bin.
        let middle = Some(self.quantiles([TAIL, 1.0 - TAIL])).filter(|[from, to]| from < to);
        let [from, to] = middle.unwrap_or([self.0.min, self.0.max]).map(Amount::as_f64);
        // Bins that are narrower than buckets, or too many for the calls, would show only noise.
        let limit = limit.min(4 + 2 * self.count().isqrt() as usize);
        let count = limit.min(index_of(to).saturating_sub(index_of(from)) as usize + 1).max(1);
        let scale = |value: f64| if from > 0.0 { value.ln() } else { value };
        let place = |bits: u64| {
            let value = f64::from_bits(bits).max(from).min(to);
            (scale(value) - scale(from)) / (scale(to) - scale(from)) * count as f64
        };
        let mut counts = vec![0_u64; count];
        for &(index, calls) in &self.0.buckets {
            // A bucket that straddles an edge is shared, or a smooth shape would look like a comb.
            let (bits, half) = (value_of(index).to_bits(), 1 << (DROPPED_BITS - 1));
            let [low, high] = [bits.saturating_sub(half), bits + half].map(place);
            let [first, last] = [low, high].map(|place| (place as usize).min(count - 1));
            let mut given = 0;
            for (at, bin) in counts.iter_mut().enumerate().take(last + 1).skip(first) {
                let share = ((at + 1) as f64 - low) / (high - low);
                let due = if at == last {
                    calls
                } else {
                    calls.min((calls as f64 * share).round() as u64)
                };
                *bin = bin.saturating_add(due - std::mem::replace(&mut given, due));
            }
        }
        Bins { from, to, counts }
    }

    /// The least value that this share of the calls, from 0 to 1, did not exceed.
    pub fn quantile(&self, share: f64) -> f64 {
        self.quantiles([share])[0].as_f64()
    }

    /// The ends and the usual percentiles. An empty histogram has none.
    pub fn summary(&self) -> Summary {
        if self.0.buckets.is_empty() {
            return Summary::default();
        }
        let [min, p50, p90, p99, max] = self.quantiles([0.0, 0.5, 0.9, 0.99, 1.0]).map(Some);
        Summary { min, p50, p90, p99, max }
    }

    /// Adds the calls of another histogram.
    pub fn absorb(&mut self, other: &Self) {
        let (ours, theirs) = (&mut *self.0, &*other.0);
        if theirs.buckets.is_empty() {
            return;
        }
        if ours.buckets.is_empty() {
            return ours.clone_from(theirs);
        }
        ours.min = ours.min.min(theirs.min);
        ours.max = ours.max.max(theirs.max);
        // After a few merges nearly every bucket is there already, and nothing has to move.
        let known = ours.buckets.len();
        for &(index, count) in &theirs.buckets {
            match ours.buckets[..known].binary_search_by_key(&index, |bucket| bucket.0) {
                Ok(at) => ours.buckets[at].1 = ours.buckets[at].1.saturating_add(count),
                Err(_) => ours.buckets.push((index, count)),
            }
        }
        if ours.buckets.len() > known {
            tidy(&mut ours.buckets);
        }
    }

    /// The calls that an earlier snapshot of this histogram did not have, if there are any.
    pub(super) fn since(mut self, earlier: &Self) -> Option<Self> {
        // Snapshots convert clock ticks at slightly different rates, which can move calls to the
        // next bucket. So calls that are not where they were are taken from the nearest buckets.
        let buckets = &mut self.0.buckets;
        let mut moved = Vec::new();
        let mut take = |index: u32, count: u64| {
            let Ok(at) = buckets.binary_search_by_key(&index, |b| b.0) else { return count };
            let taken = count.min(buckets[at].1);
            buckets[at].1 -= taken;
            count - taken
        };
        for &(index, count) in &earlier.0.buckets {
            moved.extend(Some((index, take(index, count))).filter(|left| left.1 > 0));
        }
        for (index, mut left) in moved {
            let (mut below, mut above) = {
                let at = buckets.partition_point(|bucket| bucket.0 < index);
                (at.checked_sub(1), Some(at).filter(|&at| at < buckets.len()))
            };
            while left > 0 {
                let distance = |at: &usize| buckets[*at].0.abs_diff(index);
                let Some(at) = below.into_iter().chain(above).min_by_key(distance) else { break };
                let taken = left.min(buckets[at].1);
                (buckets[at].1, left) = (buckets[at].1 - taken, left - taken);
                match below == Some(at) {
                    true => below = at.checked_sub(1),
                    false => above = Some(at + 1).filter(|&at| at < buckets.len()),
                }
            }
        }
        buckets.retain(|bucket| bucket.1 > 0);
        let (first, last) = (buckets.first()?.0, buckets.last()?.0);
        // An end stays exact if its bucket still has calls.
        let end = |end: Amount, index| {
            if index_of(end.as_f64()) == index { end } else { self.value_at(index) }
        };
        (self.0.min, self.0.max) = (end(self.0.min, first), end(self.0.max, last));
        Some(self)
    }

    /// Makes every value a whole number. From 128 up, the buckets are so already.
    pub(super) fn round(&mut self) {
        let Parts { min, max, buckets } = &mut *self.0;
        (*min, *max) = (min.rounded(), max.rounded());
        for (index, _) in buckets.iter_mut().take_while(|bucket| value_of(bucket.0) < 128.0) {
            *index = index_of(value_of(*index).round());
        }
        tidy(buckets);
    }

    /// The file's form: for each bucket, the step from the previous index and then the count.
    pub(super) fn encode(&self) -> Vec<u64> {
        let mut previous = 0;
        let pairs = self.0.buckets.iter().map(|&(index, count)| {
            [u64::from(index - std::mem::replace(&mut previous, index)), count]
        });
        pairs.flatten().collect()
    }

    /// The reverse of [`Self::encode`], or what is wrong with the numbers.
    pub(super) fn decode(min: Amount, max: Amount, numbers: &[u64]) -> Result<Self, &'static str> {
        let (pairs, []) = numbers.as_chunks() else {
            return Err("a histogram has a bucket without a count");
        };
        let mut buckets = Vec::with_capacity(pairs.len());
        let mut index = 0_u64;
        for &[step, count] in pairs {
            index = index.saturating_add(step);
            if index > LAST_INDEX.into() || count == 0 || (step == 0 && !buckets.is_empty()) {
                return Err("a histogram has an empty, repeated or impossible bucket");
            }
            buckets.push((index as u32, count));
        }
        Ok(Self(Box::new(Parts { min, max, buckets })))
    }

    fn value_at(&self, index: u32) -> Amount {
        let value = Amount::from(value_of(index));
        self.0.max.min(self.0.min.max(value))
    }

    fn quantiles<const N: usize>(&self, shares: [f64; N]) -> [Amount; N] {
        let Parts { min, max, ref buckets } = *self.0;
        let count = self.count() as f64;
        shares.map(|share| match (share * count).ceil() {
            // The first and the last call are known exactly.
            _ if share >= 1.0 => max,
            rank if rank <= 1.0 || rank.is_nan() => min,
            rank if rank >= count => max,
            rank => {
                let mut calls = 0.0;
                let reached = buckets.iter().find(|bucket| {
                    calls += bucket.1 as f64;
                    calls >= rank
                });
                reached.map_or(max, |bucket| self.value_at(bucket.0))
            }
        })
    }
}

/// The nearest bucket to any float. NaN and negative values go to the bucket of 0.
fn index_of(value: f64) -> u32 {
    Histogram::bucket_of(Amount::from(value).as_f64()).min(LAST_INDEX)
}

fn value_of(index: u32) -> f64 {
    f64::from_bits(u64::from(index) << DROPPED_BITS)
}

/// Sorts buckets and joins equal ones.
fn tidy(buckets: &mut Vec<(u32, u64)>) {
    buckets.sort_by_key(|bucket| bucket.0);
    buckets.dedup_by(|next, kept| {
        let same = next.0 == kept.0;
        if same {
            kept.1 = kept.1.saturating_add(next.1);
        }
        same
    });
}
