//! What happened between two snapshots.

use hwc_runtime::profile::{DECLARED_FLOPS, Profile, Row, Spread, Status, WALL_TIME};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::build::*;
use crate::seeded;

fn at(elapsed: u64, tree: impl IntoIterator<Item = Row>) -> Profile {
    let mut profile = profile(tree);
    profile.run.elapsed = elapsed;
    profile.run.started = 1000;
    profile
}

#[test]
fn an_interval_has_its_own_calls_rates_and_percentiles() {
    let work =
        |times: &[u64], flops| scope("work", times).with(DECLARED_FLOPS, Status::Declared, flops);
    let earlier = at(1000, [work(&[10, 10, 10], 30), scope("setup", &[5])]);
    let later =
        at(4000, [work(&[10, 10, 10, 100, 120], 910), scope("setup", &[5]), scope("new", &[7])]);
    let interval = later.since(&earlier);
    assert_eq!(Vec::from_iter(interval.tree.iter().map(|row| &*row.name)), ["work", "new"]);
    let work = interval.category("work").unwrap();
    assert_eq!((work.calls, work.total(WALL_TIME)), (2, Some(220.into())));
    assert_eq!(work.metrics[WALL_TIME].histogram, Some(histogram(&[100, 120])));
    assert_eq!(work.rate().unwrap().number, 4000.0);
    assert_eq!((interval.run.elapsed, interval.run.origin()), (3000, 1_000_000_001_000));
    assert!(later.since(&later).categories.is_empty());
}

#[test]
fn a_call_that_stays_open_counts_in_each_interval() {
    let main = |time| at(time, [Row { open: 1, ..scope("main", &[time]) }]);
    let main = main(900).since(&main(200)).categories.remove(0);
    assert_eq!((main.calls, main.open, main.total(WALL_TIME)), (1, 1, Some(700.into())));
}

#[test]
fn everything_after_a_reset_happened_since() {
    let mut later = at(50, [scope("work", &[10])]);
    later.run.started += 60;
    assert_eq!(later.since(&at(1000, [scope("work", &[10, 10])])), later);
}

#[test]
fn calls_that_a_new_clock_rate_moved_to_the_next_bucket_stay_out_of_the_interval() {
    let [earlier, later] = [&[100_090, 100_090][..], &[100_100, 100_100, 500, 600]];
    assert_ne!(histogram(&[1, 100_090, 1 << 20]), histogram(&[1, 100_100, 1 << 20]));
    let interval = at(2, [scope("a", later)]).since(&at(1, [scope("a", earlier)]));
    assert_eq!(interval.categories[0].metrics[WALL_TIME].histogram, Some(histogram(&[500, 600])));
}

fn on_two_threads(elapsed: u64, [first, second]: [u64; 2]) -> Profile {
    let mut profile = at(elapsed, [scope("work", &[first, second])]);
    profile.categories[0].by_thread = vec![thread("a", first), thread("b", second)];
    profile.categories[0].threads = Some(Spread { count: 2, ..Spread::default() });
    profile
}

#[test]
fn an_interval_has_the_threads_and_balance_of_its_own_calls() {
    let [mut earlier, mut later] =
        [[100, 100], [200, 400]].map(|times| on_two_threads(times[1], times));
    (earlier.categories[0].imbalance, later.categories[0].imbalance) = (Some(1.0), Some(2.0));
    let work = later.since(&earlier).categories.remove(0);
    assert_eq!(work.threads, Some(Spread { count: 2, min: 100, max: 300, total: 400 }));
    assert_eq!(work.imbalance, Some(2.5));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn an_interval_is_what_was_recorded_in_it(
        before in vec(1..1_000_000_u64, 1..50),
        during in vec(1..1_000_000_u64, 1..50),
    ) {
        let later = at(2, [scope("a", &[&before[..], &during].concat())]);
        let found = later.since(&at(1, [scope("a", &before)])).categories.remove(0);
        let exact = scope("a", &during);
        prop_assert_eq!((found.calls, found.time()), (exact.calls, exact.time()));
        for share in [0.0, 0.5, 0.99, 1.0] {
            let [found, exact] = [&found, &exact].map(|row| row.metrics[WALL_TIME].quantile(share).unwrap());
            prop_assert!((found / exact - 1.0).abs() < 0.01, "{found} for {exact}");
        }
    }
}
