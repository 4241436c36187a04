use hwc_runtime::profile::{Amount, Histogram};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::build::histogram;
use crate::seeded;

fn of_floats(values: &[f64]) -> Histogram {
    let end = |pick: fn(f64, f64) -> f64| values.iter().copied().reduce(pick).unwrap();
    Histogram::new(end(f64::min), end(f64::max), values.iter().map(|&value| (value, 1)))
}

#[test]
fn small_counts_are_exact() {
    let summary = histogram(&Vec::from_iter(0..200)).summary();
    let points = summary.points();
    assert_eq!(points, [0, 99, 179, 197, 199].map(|n| Some(Amount::Whole(n))));
}

#[test]
fn one_call_is_every_percentile() {
    let summary = histogram(&[123_456_789]).summary();
    let points = summary.points();
    assert_eq!(points, [Some(Amount::Whole(123_456_789)); 5]);
}

#[test]
fn the_ends_are_exact_to_64_bits() {
    let histogram = histogram(&[(1 << 53) + 1, 1 << 60, u64::MAX]);
    assert_eq!((histogram.min().as_u64(), histogram.max().as_u64()), ((1 << 53) + 1, u64::MAX));
    assert_eq!(histogram.quantile(0.5), (1_u64 << 60) as f64);
}

#[test]
fn counts_that_overflow_still_give_values_in_range() {
    let mut histogram = Histogram::new(1.0, 9.0, [(1.0, u64::MAX), (9.0, u64::MAX)]);
    histogram.absorb(&histogram.clone());
    assert!((1.0..=9.0).contains(&histogram.quantile(0.9)));
}

#[test]
fn an_hdr_histogram_has_the_same_calls() {
    let dense = histogram(&Vec::from_iter((1..=1000).map(|n| n * 1000))).to_hdr(1.0);
    assert_eq!(dense.len(), 1000);
    for (share, exact) in [(0.0, 1e3), (0.5, 5e5), (0.99, 9.9e5), (1.0, 1e6)] {
        assert!((dense.value_at_quantile(share) as f64 / exact - 1.0).abs() < 0.005, "{share}");
    }
    assert_eq!(of_floats(&[0.25, 0.5]).to_hdr(1000.0).max(), 500);
    assert_eq!(histogram(&[0, u64::MAX]).to_hdr(1.0).len(), 2);
}

#[test]
fn bins_are_logarithmic_and_hold_every_call() {
    assert_eq!(histogram(&[1, 2, 20, 30, 40, 1000]).bins(3).counts, [2, 3, 1]);
    assert_eq!(histogram(&[0, 1, 5, 9]).bins(3).counts, [2, 1, 1]);
}

#[test]
fn an_outlier_does_not_squeeze_the_bins() {
    let bins = histogram(&[&[10; 50][..], &[20; 49], &[1 << 40]].concat()).bins(2);
    assert_eq!((bins.from, bins.to, bins.counts), (10.0, 20.0, vec![50, 50]));
}

fn values() -> impl Strategy<Value = Vec<f64>> {
    let powers =
        |range| vec(prop_oneof![1 => Just(0.0), 9 => Strategy::prop_map(range, f64::exp2)], 1..200);
    prop_oneof![powers(10.0..11.0), powers(0.0..64.0), powers(-200.0..200.0)]
}

proptest! {
    #![proptest_config(seeded(128))]

    /// The recorder's own buckets take up to 0.4% of the 1% that is allowed.
    #[test]
    fn quantiles_are_within_four_thousandths(mut values in values(), share in 0.0..=1.0_f64) {
        let histogram = of_floats(&values);
        values.sort_by(f64::total_cmp);
        let rank = (share * values.len() as f64).ceil() as usize;
        let (exact, found) = (values[rank.max(1) - 1], histogram.quantile(share));
        prop_assert!((found - exact).abs() <= exact * 0.004, "{found} for {exact}");
        prop_assert!((values[0]..=values[values.len() - 1]).contains(&found));
    }

    #[test]
    fn merging_equals_recording_together(a in values(), b in values()) {
        let mut merged = of_floats(&a);
        merged.absorb(&of_floats(&b));
        prop_assert_eq!(merged, of_floats(&[a, b].concat()));
    }
}
