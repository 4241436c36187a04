//! Which columns the groups add to a profile.

use hwc::profile::{Metric, Profile, Row, Status};

/// The derived columns of one row with these totals. A total of `None` is unavailable.
fn columns(totals: &[(&str, Option<u64>)]) -> Vec<(String, f64)> {
    let mut row = Row { name: "scope".into(), calls: 1, ..Row::default() };
    for &(name, total) in [("WALL_TIME", Some(1_000_000))].iter().chain(totals) {
        let metric = total.map(|total| Metric::new(Status::Measured, total, total));
        row.metrics.insert(name.into(), metric.unwrap_or_else(|| Metric::unavailable("absent")));
    }
    let mut profile = Profile { categories: vec![row], ..Profile::default() };
    profile.finish();
    assert_eq!(profile.notes, [""; 0]);
    profile.categories[0].derived.iter().map(|(name, value)| (name.to_string(), *value)).collect()
}

#[test]
fn a_groups_columns_come_with_the_group_and_only_where_their_events_count() {
    let defaults = [("PAPI_TOT_INS", Some(400)), ("PAPI_FP_OPS", Some(1000))];
    assert_eq!(columns(&defaults), []);
    let group = [defaults, [("VECTOR_FLOPS", Some(750)), ("FMA_FLOPS", None)]].concat();
    assert_eq!(columns(&group), [("% vectorised".into(), 75.0), ("flops/instruction".into(), 2.5)]);
}

#[test]
fn top_down_shares_that_do_not_add_up_are_not_shown() {
    let with_backend = |backend| {
        columns(&[
            ("TOPDOWN_SLOTS", Some(1000)),
            ("TOPDOWN_RETIRING", Some(400)),
            ("TOPDOWN_BAD_SPECULATION", Some(100)),
            ("TOPDOWN_FRONTEND", Some(200)),
            ("TOPDOWN_BACKEND", Some(backend)),
        ])
    };
    assert!(with_backend(300).contains(&("% back end".into(), 30.0)));
    assert_eq!([240, 260, 340, 360].map(|backend| with_backend(backend).len()), [0, 4, 4, 0]);
}
