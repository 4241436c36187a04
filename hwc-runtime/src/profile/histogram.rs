//! Distributions of values per call.
//!
//! The buckets are those of an HDR histogram of two significant digits, 128 to a power of two,
//! carried on below 1 for rates. A dense histogram takes kilobytes and a profile can hold hundreds
//! of thousands, so only the buckets in use are kept, and one is made dense while it is queried.

use super::Amount;

/// A bucket's index is its value's exponent and first seven fraction bits, as a float has them.
const FRACTION_BITS: u32 = 7;
const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - 1 - FRACTION_BITS;
const PER_OCTAVE: u32 = 1 << FRACTION_BITS;
const LAST_INDEX: u32 = (f64::MAX.to_bits() >> DROPPED_BITS) as u32;
/// How many powers of two one dense histogram, which holds 64-bit integers, is given.
const DENSE_OCTAVES: u32 = 48;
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
        let (min, max) = (min.into(), max.into());
        let used = samples.into_iter().filter(|&(_, count)| count > 0);
        let mut buckets: Vec<_> = used.map(|(value, count)| (index_of(value), count)).collect();
        tidy(&mut buckets);
        buckets.shrink_to_fit();
        Self(Box::new(Parts { min: min.min(max), max: max.max(min), buckets }))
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
        // The first and the last call are known exactly.
        let mut found = shares.map(|share| match (share * count).ceil() {
            _ if share >= 1.0 => Some(max),
            rank if rank <= 1.0 || rank.is_nan() || min == max => Some(min),
            rank if rank >= count => Some(max),
            _ => None,
        });
        // One dense histogram serves, unless the values span more than it can hold.
        let mut from = 1;
        while found.contains(&None) {
            let lowest = buckets.iter().map(|bucket| bucket.0).find(|&index| index >= from);
            let window = Window { octave: lowest.unwrap_or(from) / PER_OCTAVE };
            let dense = window.fill(buckets);
            for (slot, share) in found.iter_mut().zip(shares).filter(|(slot, _)| slot.is_none()) {
                let value = dense.lowest_equivalent(dense.value_at_quantile(share));
                *slot = window.index_of(value).map(|index| self.value_at(index));
            }
            from = (window.octave + DENSE_OCTAVES) * PER_OCTAVE;
        }
        found.map(|value| value.unwrap_or(max))
    }
}

/// The nearest bucket, with ties to even so that values from a coarser grid gain no bias.
fn index_of(value: f64) -> u32 {
    let bits = Amount::from(value).as_f64().to_bits();
    let half = (1 << (DROPPED_BITS - 1)) - 1 + ((bits >> DROPPED_BITS) & 1);
    (((bits + half) >> DROPPED_BITS) as u32).min(LAST_INDEX)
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

/// Maps buckets one to one on those of a dense histogram, with `octave` at 128 to 255. Lower
/// buckets all go to 0, and those out of reach to the ceiling.
struct Window {
    octave: u32,
}

impl Window {
    const CEILING: u64 = (PER_OCTAVE as u64) << DENSE_OCTAVES;

    fn value_of(&self, index: u32) -> u64 {
        match (index / PER_OCTAVE).checked_sub(self.octave) {
            Some(DENSE_OCTAVES..) => Self::CEILING,
            Some(shift) if index > 0 => u64::from(PER_OCTAVE + index % PER_OCTAVE) << shift,
            _ => 0,
        }
    }

    fn index_of(&self, value: u64) -> Option<u32> {
        match value {
            0 => Some(0),
            Self::CEILING.. => None,
            _ => {
                let shift = value.ilog2() - FRACTION_BITS;
                Some((self.octave + shift) * PER_OCTAVE + (value >> shift) as u32 - PER_OCTAVE)
            }
        }
    }

    fn fill(&self, buckets: &[(u32, u64)]) -> hdrhistogram::Histogram<u64> {
        let highest = buckets.last().map_or(0, |bucket| self.value_of(bucket.0));
        let mut dense = hdrhistogram::Histogram::new_with_max(highest.max(2), 2)
            .expect("two digits and a maximum of 2 or more are valid");
        for &(index, count) in buckets {
            dense.saturating_record_n(self.value_of(index), count.min(u64::MAX - dense.len()));
        }
        dense
    }
}
