//! Histograms of single calls, from the shortest to the longest.

use hwc_runtime::profile::{Amount, Histogram, Status, Summary};
use serde::Serialize;

use super::cell::{Cell, Short};
use crate::export::Unit;

const MAX_BINS: f64 = 40.0;
/// A bin spans at least this part of its value, which is two of a histogram's buckets.
const NARROWEST: f64 = 1.0 / 64.0;
/// The axis is logarithmic where the largest value is over this many times the least.
const LINEAR_RANGE: f64 = 10.0;

#[derive(Serialize)]
pub struct Distribution {
    title: String,
    unit: Unit,
    /// The index of the metric that must be chosen for it to show, if one must.
    pub of: Option<usize>,
    /// The minimum, p50, p90, p99 and maximum.
    points: [Option<Cell>; 5],
    bins: Option<Bins>,
}

/// Bins of equal width on their axis. Unlike the text table's, they leave no tail out.
#[derive(Serialize)]
struct Bins {
    from: Short,
    to: Short,
    /// On a logarithmic axis, what is added to a value first, so that 0 has a place.
    shift: Option<u8>,
    counts: Vec<u64>,
}

impl Distribution {
    /// `None` if no single call was counted.
    pub fn new(
        title: String,
        unit: Unit,
        status: Status,
        summary: Summary,
        histogram: Option<&Histogram>,
    ) -> Option<Self> {
        summary.p50.or(summary.max)?;
        let cell = |point: Option<Amount>| Some(Cell::new(point?.as_f64(), status));
        let bins = histogram.and_then(Bins::of);
        Some(Self { title, unit, of: None, points: summary.points().map(cell), bins })
    }
}

impl Bins {
    fn of(histogram: &Histogram) -> Option<Self> {
        let [from, to] = [histogram.min(), histogram.max()].map(Amount::as_f64);
        let shift = u8::from(from == 0.0);
        let ratio = (to + f64::from(shift)) / (from + f64::from(shift));
        let shift = (ratio > LINEAR_RANGE).then_some(shift);
        let scale = |value: f64| shift.map_or(value, |shift| (value + f64::from(shift)).ln());
        let span = scale(to) - scale(from);
        // More bins than the calls can fill would show only noise.
        let filled = 8.0 + 2.0 * (histogram.count() as f64).sqrt();
        let resolved = if shift.is_some() { span } else { span / to } / NARROWEST;
        let mut counts = vec![0_u64; MAX_BINS.min(filled).min(resolved).max(1.0) as usize];
        let last = counts.len() - 1;
        for (value, calls) in histogram.buckets() {
            let at = (scale(value) - scale(from)) / span * counts.len() as f64;
            let bin = &mut counts[(at as usize).min(last)];
            *bin = bin.saturating_add(calls);
        }
        (span > 0.0).then_some(Self { from: Short(from), to: Short(to), shift, counts })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bins(values: &[u64]) -> Option<Bins> {
        let [min, max] = [values.iter().min(), values.iter().max()].map(|end| *end.unwrap());
        Bins::of(&Histogram::new(min, max, values.iter().map(|&value| (value as f64, 1))))
    }

    #[test]
    fn one_slow_call_has_a_bin_of_its_own() {
        let values = [vec![1000; 9999], vec![1_000_000]].concat();
        let Bins { shift, counts, .. } = bins(&values).unwrap();
        assert_eq!((shift, counts.len(), counts[0], counts[39]), (Some(0), 40, 9999, 1));
        assert!(bins(&[7, 7]).is_none());
    }

    proptest! {
        #[test]
        fn every_call_is_in_one_bin(values in prop::collection::vec((0..1000_u64, 0..40_u32), 2..50)) {
            let values = Vec::from_iter(values.iter().map(|(digits, power)| digits << power));
            prop_assume!(values.iter().any(|&value| value != values[0]));
            prop_assert_eq!(bins(&values).unwrap().counts.iter().sum::<u64>(), values.len() as u64);
        }
    }
}
