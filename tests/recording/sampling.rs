use hwc::hwc_scope;

use crate::support::isolated;
use crate::*;

#[test]
fn every_call_is_counted_and_totals_are_estimated() {
    isolated(|| {
        hwc_scope!("main", ALLOCATIONS, {
            allocate(5000);
            for _ in 0..10_000 {
                hwc_scope!("sampled", ALLOCATIONS, sample = 100, flops = 2);
                allocate(3);
                hwc_scope!("child", ALLOCATIONS, { allocate(1) });
            }
        });
        let profile = hwc::snapshot();
        let rows = [1, 2, 3].map(|depth| node(&profile, &["main", "sampled", "child"][..depth]));
        assert_eq!(rows.map(counts), [[1, 45_000, 5000], [10_000, 40_000, 30_000], [10_000; 3]]);
        assert_eq!(
            rows.map(|row| status(row, COUNT)),
            [Status::Measured, Status::Sampled, Status::Measured]
        );
        assert_eq!(rows[0].metrics[COUNT].own_status, Some(Status::Sampled));
        assert_eq!((total(rows[1], FLOPS), status(rows[1], TIME)), (20_000, Status::Sampled));
        assert!((85..115).contains(&per_call(rows[1])[2]));
    });
}

#[test]
fn the_first_call_is_measured_but_does_not_stand_for_the_rest() {
    isolated(|| {
        for call in 0..1000 {
            hwc_scope!("cold start", ALLOCATIONS, sample = 50, {
                allocate(if call == 0 { 5000 } else { 1 })
            });
        }
        let profile = hwc::snapshot();
        let row = category(&profile, "cold start");
        assert_eq!((counts(row), per_call(row)[1]), ([1000, 5999, 5999], 5000));
    });
}

#[test]
fn steps_do_not_lock_on_to_a_pattern() {
    isolated(|| {
        for call in 0..100_000 {
            hwc_scope!("pattern", ALLOCATIONS, sample = 10, {
                allocate(if call % 10 == 0 { 10 } else { 0 })
            });
        }
        assert_close(total(category(&hwc::snapshot(), "pattern"), COUNT) as f64, 100_000.0, 0.1);
    });
}

#[test]
fn each_path_has_measured_calls_and_so_has_a_row_after_a_reset() {
    isolated(|| {
        let sampled = || hwc_scope!("sampled", ALLOCATIONS, sample = 1000, { allocate(4) });
        hwc_scope!("first", ALLOCATIONS, { sampled() });
        hwc_scope!("second", ALLOCATIONS, { (0..3).for_each(|_| sampled()) });
        let profile = hwc::snapshot();
        assert_eq!(counts(node(&profile, &["second", "sampled"])), [3, 12, 12]);
        assert_eq!(counts(node(&profile, &["second"])), [1, 12, 0]);

        hwc::reset();
        (0..30).for_each(|_| sampled());
        assert_eq!(counts(category(&hwc::snapshot(), "sampled")), [30, 120, 120]);
    });
}

#[test]
fn an_estimate_that_is_too_high_makes_no_self_value_negative() {
    isolated(|| {
        hwc_scope!("main", ALLOCATIONS, {
            for call in 0..10 {
                hwc_scope!("sampled", ALLOCATIONS, sample = 1000, {
                    allocate(if call == 0 { 100 } else { 0 })
                });
            }
        });
        assert_eq!(counts(category(&hwc::snapshot(), "main")), [1, 100, 0]);
    });
}

#[test]
fn a_slow_first_call_among_forty_is_not_multiplied() {
    isolated_timing(|| {
        let mut first = 0.0;
        for call in 0..40 {
            hwc_scope!("warm-up", WALL_TIME, sample = 100);
            if call == 0 {
                first = nap(20);
            }
        }
        assert_close(total(category(&hwc::snapshot(), "warm-up"), TIME) as f64, first, 0.1);
    });
}

#[test]
fn a_rate_divides_the_measured_calls_own_work_by_their_own_time() {
    // One flop takes 100 ns, in the rare long calls as in the rest.
    isolated_timing(|| {
        let mut declared = 0;
        for call in 0..2000 {
            let flops = if call % 1000 == 999 { 1_000_000 } else { 200 };
            declared += flops;
            hwc_scope!("spiky", WALL_TIME, sample = 100, flops = flops);
            spin(Duration::from_nanos(100 * flops));
        }
        let profile = hwc::snapshot();
        let rate = category(&profile, "spiky").rate().unwrap();
        assert_eq!(total(category(&profile, "spiky"), FLOPS), declared);
        assert_eq!(rate.status, Status::Sampled);
        assert_close(rate.number, 10.0, 0.3);
    });
}

#[test]
fn calls_that_declare_far_more_work_are_all_measured_and_stand_for_no_other() {
    isolated(|| {
        let work = |amount: u64| {
            hwc_scope!("step", ALLOCATIONS, sample = 100, flops = amount, { allocate(amount) });
        };
        (0..10_000).for_each(|call| work(if call % 1000 == 999 { 2000 } else { 2 }));
        let profile = hwc::snapshot();
        assert_eq!(total(category(&profile, "step"), COUNT), 10 * 2000 + 9990 * 2);

        // Once all calls are larger, they are sampled again.
        (0..10_000).for_each(|_| work(50));
        let measured = per_call(category(&hwc::snapshot(), "step"))[2];
        assert!((200..300).contains(&measured), "{measured}");
    });
}

#[test]
fn no_estimate_exceeds_its_parent() {
    isolated(|| {
        // Only early calls are dear, and they stand for later ones.
        hwc_scope!("main", ALLOCATIONS, {
            for call in 0..1000 {
                hwc_scope!("outer", ALLOCATIONS, sample = 500);
                hwc_scope!("inner", ALLOCATIONS, sample = 300);
                allocate(if call < 200 { 10 } else { 0 });
            }
        });
        let profile = hwc::snapshot();
        for metric in [COUNT, TIME] {
            let totals = ["main", "outer", "inner"].map(|it| total(category(&profile, it), metric));
            assert!(totals[0] >= totals[1] && totals[1] >= totals[2], "{metric}: {totals:?}");
        }
        assert_eq!(total(category(&profile, "main"), COUNT), 2000);
    });
}

#[test]
fn the_calls_of_one_scope_do_not_change_the_sample_of_another() {
    isolated(|| {
        let sample_beside = |others: u64| {
            hwc::reset();
            for call in 0..500 {
                hwc_scope!("watched", ALLOCATIONS, sample = 20, { allocate(call) });
                (0..others).for_each(|_| hwc_scope!("other", ALLOCATIONS, sample = 20, {}));
            }
            category(&hwc::snapshot(), "watched").metrics[COUNT].clone()
        };
        let alone = sample_beside(0);
        assert_eq!(alone.status, Status::Sampled);
        assert_eq!([sample_beside(1), sample_beside(7)], [alone.clone(), alone]);
    });
}
