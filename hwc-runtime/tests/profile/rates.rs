use hwc_runtime::profile::{
    Amount, COUNTED_FLOPS, DECLARED_BYTES, DECLARED_FLOPS, Metric, Row, Status, Value, WALL_TIME,
};
use proptest::prelude::*;

use crate::build::*;
use crate::seeded;

fn category(parts: impl IntoIterator<Item = Row>) -> Row {
    let mut row = Row::default();
    parts.into_iter().for_each(|part| row.absorb(part));
    profile([row]).categories.remove(0)
}

fn value(number: f64, status: Status) -> Option<Value> {
    Some(Value { number, status })
}

#[test]
fn flops_are_own_then_counted_then_the_childrens() {
    let declared = || scope("a", &[1000]).with(DECLARED_FLOPS, Status::Declared, 2000);
    let both = || declared().counting(COUNTED_FLOPS, 3000);
    assert_eq!(category([both().cohort(true)]).rate(), value(2000.0, Status::Declared));
    assert_eq!(category([both().cohort(false)]).rate(), value(3000.0, Status::Measured));
    let uncounted = declared().set(COUNTED_FLOPS, Metric::unavailable("no PMU"));
    assert_eq!(category([uncounted.cohort(false)]).rate(), value(2000.0, Status::Declared));
    let mixed = category([both().cohort(true), both().cohort(false)]);
    assert_eq!(mixed.rate(), value(2500.0, Status::Declared));
}

#[test]
fn counted_and_declared_rates_are_kept_apart() {
    let both = scope("a", &[1000]).with(DECLARED_FLOPS, Status::Declared, 2000);
    let row = category([both.counting(COUNTED_FLOPS, 3000)]);
    assert_eq!(row.counted_rate(), value(3000.0, Status::Measured));
    assert_eq!(row.declared_rate(), value(2000.0, Status::Declared));
}

#[test]
fn a_sampled_rate_divides_the_measured_calls_own_work_by_their_own_time() {
    // A few calls that were not measured did most of the work, so the estimated time is too low.
    let sampled = || {
        let row = Row { calls: 100, ..scope("a", &[1]) }.with(WALL_TIME, Status::Sampled, 10_000);
        let mut row = row.with(DECLARED_FLOPS, Status::Declared, 900_000);
        row.set_measured(10, &[(WALL_TIME, 1000.0), (DECLARED_FLOPS, 363.0)]);
        row
    };
    let formulas = "share=$0/@0; work=flops; each=flops/calls; cost=WALL_TIME/flops";
    let mut twice = sampled();
    twice.absorb(sampled());
    for (row, times) in [(sampled(), 1.0), (twice, 2.0)] {
        let row = with_formulas(profile([row]), formulas).categories.remove(0);
        assert_eq!([row.rate(), row.declared_rate()], [value(363.0, Status::Sampled); 2]);
        assert_eq!(row.value("cost"), value(1000.0 / 363.0, Status::Sampled));
        assert_eq!(row.value("share"), value(1.0, Status::Sampled));
        assert_eq!(row.value("work"), value(900_000.0 * times, Status::Declared));
        assert_eq!(row.value("each"), value(9000.0, Status::Declared));
    }
}

#[test]
fn flops_from_one_child_are_not_divided_by_bytes_from_another() {
    let declaring = |name, metrics: &[&str]| {
        metrics.iter().fold(scope(name, &[100]), |row, name| row.with(name, Status::Declared, 80))
    };
    let both = [DECLARED_FLOPS, DECLARED_BYTES];
    let intensity = |children: [Row; 2]| {
        let root = declaring("root", &both).over([declaring("parent", &both).over(children)]);
        let profile = profile([root]);
        ["root", "parent"]
            .map(|name| profile.category(name).unwrap().derived.get("flops/byte").copied())
    };
    assert_eq!(intensity([declaring("a", &both[..1]), declaring("b", &both[1..])]), [None; 2]);
    assert_eq!(intensity([declaring("a", &both), declaring("b", &[])]), [Some(1.0); 2]);
}

#[test]
fn a_declaration_that_the_count_contradicts_gets_a_note() {
    let notes = |declared, status, is_own| {
        let row = scope("a", &[1]).with(DECLARED_FLOPS, Status::Declared, declared);
        let mut profile = profile([row.with(COUNTED_FLOPS, status, 100).cohort(is_own)]);
        profile.finish();
        profile.notes
    };
    let note = |how| {
        format!(
            "The declared flops are not what was counted in a ({how}). Check the `flops` argument."
        )
    };
    assert_eq!(notes(1000, Status::Measured, true), [note("10.0 times the count")]);
    assert_eq!(notes(25, Status::Simulated, true), [note("1/4.0 of the count")]);
    assert!(notes(200, Status::Measured, true).is_empty());
    assert!(notes(25, Status::Measured, false).is_empty(), "its children declared only a part");
    assert!(notes(1000, Status::Partial, true).is_empty(), "its workers were not counted");
}

#[test]
fn a_row_that_is_mostly_overhead_is_approximate_and_ranks_last_if_it_is_short() {
    let costing = |name, times: &[u64], overhead| Row { overhead, ..scope(name, times) };
    let short = || costing("step", &[2; 500], 9000);
    let mut profile = profile([
        costing("accessor", &[3; 1000], 9000),
        costing("parser", &[5000], 90_000).over([short()]),
        costing("step", &[50_000], 10),
        costing("cold", &[100], 10),
    ]);
    profile.run.overhead = Some(100_000);
    profile.finish();
    let order = profile.hot_spots(WALL_TIME);
    let order = order.iter().map(|row| (&*row.name, row.metrics[WALL_TIME].status));
    let (exact, rough) = (Status::Measured, Status::Approximate);
    let expected = [("step", exact), ("parser", rough), ("cold", exact), ("accessor", rough)];
    assert_eq!(Vec::from_iter(order), expected);
    assert!(profile.node(&["parser", "step"]).unwrap().is_too_short());
}

#[test]
fn a_sampled_row_is_too_short_if_its_measured_calls_are() {
    let is_too_short = |overhead| {
        let row = Row { calls: 1000, overhead, ..scope("a", &[1]) };
        let mut row = row.with(WALL_TIME, Status::Sampled, 3000);
        row.set_measured(10, &[(WALL_TIME, 30.0)]);
        row.is_too_short()
    };
    assert_eq!([20, 80].map(is_too_short), [false, true]);
}

#[test]
fn shares_are_of_the_run_without_hwc() {
    let mut profile = profile([scope("a", &[600])]);
    (profile.run.elapsed, profile.run.overhead) = (1000, Some(200));
    assert_eq!((profile.overhead_share(), profile.run_time()), (Some(0.2), Some(800.0)));
    assert_eq!(profile.share_in_scopes(), Some(0.75));
    assert_eq!(profile.tree[0].share_of(800.0), value(0.75, Status::Measured));

    profile.run.overhead = Some(900);
    assert_eq!(
        profile.run_time(),
        Some(600.0),
        "other threads paid, so the scope is not over 100%"
    );
}

#[test]
fn formulas_can_use_percentiles_and_self_values() {
    let times = Vec::from_iter(1..=100);
    let misses =
        Metric { histogram: Some(histogram(&[2, 4, 9])), ..Metric::new(Status::Scaled, 15, 3) };
    let row =
        scope("a", &times).set("cache-misses", misses).rates(&[5, 7]).counting(COUNTED_FLOPS, 1);
    let formulas = "tail=WALL_TIME.p99/wall_time.P50; ends=WALL_TIME.max-WALL_TIME.min; \
        fine=WALL_TIME.p12.5; braces={cache-misses}.p50; own={cache-misses}.self; slow=mflops.p1; \
        typo=WALL_TIME.p101";
    let profile = with_formulas(profile([row]), formulas);
    let row = &profile.categories[0];
    let found = ["tail", "ends", "fine", "braces", "own", "slow"].map(|name| row.derived[name]);
    assert_eq!(found, [1.98, 99.0, 13.0, 4.0, 3.0, 5.0]);
    assert_eq!(row.derived_status["braces"], Status::Scaled);
    assert!(profile.notes[0].contains("a percentile such as .p99"), "{:?}", profile.notes);
}

#[test]
fn no_flops_or_no_time_is_no_rate() {
    assert_eq!(category([scope("a", &[1000])]).mflops, None);
    assert_eq!(category([scope("a", &[0]).counting(COUNTED_FLOPS, 5)]).mflops, None);
    let timeless = scope("a", &[9]).set(WALL_TIME, Metric::unavailable("simulated"));
    assert_eq!(category([timeless.counting(COUNTED_FLOPS, 5)]).mflops, None);
}

#[test]
fn a_ratio_uses_only_the_calls_with_both_terms() {
    let row = category([
        scope("a", &[10]).counting(CYC, 100).counting(INS, 250).counting(COUNTED_FLOPS, 40),
        scope("a", &[500, 500]).counting(CYC, 9000),
        scope("a", &[70]).counting(INS, 7),
    ]);
    assert_eq!((row.calls, row.total(CYC)), (4, Some(Amount::Whole(9100))));
    assert_eq!(row.value("IPC"), value(2.5, Status::Partial));
    assert_eq!(row.rate(), value(4000.0, Status::Partial));
    assert_eq!((row.metrics[CYC].coverage, row.metrics[INS].coverage), (Some(0.75), Some(0.5)));
    assert_eq!(row.metrics[WALL_TIME].status, Status::Measured);
}

#[test]
fn terms_that_never_meet_have_no_ratio() {
    let row = category([scope("a", &[1]).counting(CYC, 100), scope("a", &[1]).counting(INS, 7)]);
    assert_eq!(row.value("IPC"), None);
}

#[test]
fn a_metric_that_some_calls_could_not_count_is_partial_for_that_reason() {
    let refused = scope("a", &[1, 1, 1]).set(CYC, Metric::unavailable("no descriptors"));
    let metric = category([refused, scope("a", &[1]).counting(CYC, 8)]).metrics[CYC].clone();
    assert_eq!((metric.status, metric.coverage), (Status::Partial, Some(0.25)));
    assert_eq!((metric.total, metric.reason.as_deref()), (Some(8.into()), Some("no descriptors")));
}

#[test]
fn an_estimated_self_value_stays_marked() {
    let estimated =
        Metric { own_status: Some(Status::Sampled), ..Metric::new(Status::Measured, 9, 4) };
    let row = category([scope("a", &[1]), scope("a", &[9]).set(WALL_TIME, estimated)]);
    assert_eq!(row.value(WALL_TIME), value(10.0, Status::Measured));
    assert_eq!(row.metrics[WALL_TIME].own_value(), value(5.0, Status::Sampled));
}

#[test]
fn totals_are_exact_to_64_bits_and_do_not_wrap() {
    let sum =
        |a, b| category([a, b].map(|n| scope("a", &[1]).counting(INS, n))).total(INS).unwrap();
    assert!(matches!(sum(u64::MAX - 2, 1), Amount::Whole(n) if n == u64::MAX - 1));
    assert_eq!(sum(u64::MAX, u64::MAX).as_f64(), 2_f64.powi(65));
}

#[test]
fn built_in_columns_appear_with_their_inputs() {
    let row = category([scope("a", &[1000])
        .with(DECLARED_FLOPS, Status::Declared, 2000)
        .with(DECLARED_BYTES, Status::Declared, 8000)
        .counting("cache-references", 50)
        .with("cache-misses", Status::Scaled, 10)]);
    assert_eq!(row.value("GB/s"), value(8.0, Status::Declared));
    assert_eq!(row.value("flops/byte"), value(0.25, Status::Declared));
    assert_eq!(row.value("cache miss ratio"), value(0.2, Status::Scaled));
    assert_eq!(row.derived.len(), 3);
}

#[test]
fn a_category_sums_its_paths() {
    let parent = |name, time| scope(name, &[100]).over([scope("leaf", &[time])]);
    let profile = profile([parent("a", 30), parent("b", 50)]);
    let leaf = profile.category("leaf").unwrap();
    assert_eq!((leaf.calls, leaf.total(WALL_TIME)), (2, Some(80.into())));
    assert_eq!(leaf.metrics[WALL_TIME].histogram, Some(histogram(&[30, 50])));
    assert_eq!(profile.node(&["b", "leaf"]).unwrap().total(WALL_TIME), Some(50.into()));
    assert_eq!(profile.category("a").unwrap().own(WALL_TIME), Some(70.into()));
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn ipc_is_that_of_the_calls_with_both_however_they_are_grouped(
        calls in prop::collection::vec(prop::array::uniform2(prop::option::of(1..1000_u64)), 2..12),
        spelled_out: bool,
    ) {
        let row = |&[cycles, instructions]: &[Option<u64>; 2]| {
            let counts = [(CYC, cycles), (INS, instructions)].into_iter();
            let counts = counts.filter_map(|(name, count)| Some((name, count?)));
            let row = counts.fold(scope("a", &[1]), |row, (name, count)| row.counting(name, count));
            if spelled_out { row.cohort(false) } else { row }
        };
        let (a, b) = calls.split_at(calls.len() / 2);
        let merged = category([b, a].map(|half| category(half.iter().map(row))));
        let both = calls.iter().filter_map(|call| call[0].zip(call[1]));
        let sums = both.reduce(|a, b| (a.0 + b.0, a.1 + b.1));
        let expected = sums.map(|(cycles, instructions)| instructions as f64 / cycles as f64);
        prop_assert_eq!(merged.derived.get("IPC").copied(), expected);
    }
}
