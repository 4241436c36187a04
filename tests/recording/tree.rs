use std::panic::catch_unwind;
use std::sync::mpsc::channel;

use hwc::{count_events, hwc_scope};

use crate::support::isolated;
use crate::*;

#[test]
fn self_leaves_out_nested_scopes_that_count_the_same_event() {
    isolated(|| {
        for round in 1..=3 {
            hwc_scope!("outer", ALLOCATIONS);
            allocate(round);
            hwc_scope!("timed", WALL_TIME);
            allocate(10);
            hwc_scope!("inner", ALLOCATIONS);
            allocate(100);
        }
        let profile = hwc::snapshot();
        let [outer, timed, inner] =
            [1, 2, 3].map(|depth| node(&profile, &["outer", "timed", "inner"][..depth]));
        assert_eq!((counts(outer), per_call(outer)), ([3, 336, 36], [111, 113, 3]));
        assert_eq!((counts(inner), timed.metric(COUNT)), ([3, 300, 300], None));
        let selves: u64 = [outer, timed, inner].map(|row| own(row, TIME)).iter().sum();
        assert!(selves.abs_diff(total(outer, TIME)) <= 2, "{profile}");
    });
}

#[test]
fn time_agrees_with_the_system_clock() {
    isolated(|| {
        drop(hwc::snapshot());
        let start = Instant::now();
        hwc_scope!("nap", WALL_TIME, { std::thread::sleep(Duration::from_millis(30)) });
        let (outside, profile) = (start.elapsed(), hwc::snapshot());
        let nap = category(&profile, "nap");
        assert!(nap.time().unwrap() > Duration::from_micros(29_970), "{profile}");
        assert!(nap.time().unwrap() < outside.mul_f64(1.001), "{outside:?}\n{profile}");
        let one = nap.metrics[TIME].summary();
        assert_eq!([one.min, one.p50, one.p99, one.max], [nap.total(TIME); 4]);
    });
}

#[count_events(ALLOCATIONS, name = "even", flops = 5)]
fn even(depth: u32) {
    allocate(1);
    if depth > 0 {
        odd(depth - 1);
    }
}

#[count_events(ALLOCATIONS, name = "odd")]
fn odd(depth: u32) {
    allocate(10);
    even(depth - 1);
}

#[test]
fn recursion_counts_every_entry_but_totals_only_the_outermost() {
    isolated(|| {
        even(100);
        let profile = hwc::snapshot();
        let (even, odd) = (node(&profile, &["even"]), node(&profile, &["even", "odd"]));
        assert_eq!((counts(even), per_call(even)), ([51, 551, 51], [551, 551, 1]));
        assert_eq!(counts(odd), [50, 550, 500]);
        assert_eq!((total(even, FLOPS), profile.walk().count()), (5, 2));
    });
}

#[test]
fn a_declaration_replaces_those_within_it_and_is_inherited_otherwise() {
    isolated(|| {
        let leaf = || {
            hwc_scope!("leaf", WALL_TIME, flops = 2.5, bytes = 8, {
                spin(Duration::from_micros(5))
            })
        };
        hwc_scope!("inherits", WALL_TIME, { (0..3).for_each(|_| leaf()) });
        hwc_scope!("declares", WALL_TIME, flops = 5_000_000_000, { leaf() });
        let profile = hwc::snapshot();
        let (inherits, declares) = (category(&profile, "inherits"), category(&profile, "declares"));
        assert_eq!(inherits.total(FLOPS).unwrap().as_f64(), 7.5);
        assert_eq!((total(declares, FLOPS), total(declares, "DECLARED_BYTES")), (5_000_000_000, 8));

        let rate = declares.mflops.as_ref().unwrap();
        let wanted = 5e9 / total(declares, TIME) as f64 * 1e3;
        assert_eq!(rate.status, Status::Declared);
        assert_close(rate.mean.unwrap(), wanted, 1e-9);
        assert_close(rate.summary().p50.unwrap().as_f64(), wanted, 1e-3);
    });
}

#[test]
fn a_rate_takes_only_the_calls_that_have_flops() {
    isolated(|| {
        hwc_scope!("mixed", WALL_TIME, { std::thread::sleep(Duration::from_millis(20)) });
        hwc_scope!("mixed", WALL_TIME, flops = 1000, { spin(Duration::from_micros(20)) });
        let profile = hwc::snapshot();
        let rate = category(&profile, "mixed").mflops.as_ref().unwrap();
        assert_close(rate.mean.unwrap(), rate.summary().max.unwrap().as_f64(), 1e-3);
    });
}

#[test]
fn a_declaration_that_is_no_amount_spoils_no_other() {
    isolated(|| {
        for flops in [100.0, f64::NAN, -1.0, f64::INFINITY] {
            hwc_scope!("odd", WALL_TIME, flops = flops, { spin(Duration::from_micros(50)) });
        }
        let profile = hwc::snapshot();
        let (row, rate) =
            (category(&profile, "odd"), category(&profile, "odd").mflops.as_ref().unwrap());
        assert_eq!((row.calls, total(row, FLOPS)), (4, 100));
        assert_close(rate.mean.unwrap(), rate.summary().max.unwrap().as_f64(), 1e-3);
        assert_note(&profile, "negative or not finite");
    });
}

#[test]
fn a_site_takes_each_of_its_run_time_names() {
    isolated(|| {
        for level in [0, 1, 0, 2, 0] {
            hwc_scope!(format!("level {level}"), WALL_TIME);
        }
        hwc_scope!("level 1", ALLOCATIONS, {});
        hwc_scope!(String::new(), WALL_TIME, {});
        let profile = hwc::snapshot();
        let calls =
            ["level 0", "level 1", "level 2", ""].map(|name| category(&profile, name).calls);
        assert_eq!(calls, [3, 2, 1, 1]);
        assert_eq!(status(category(&profile, "level 1"), COUNT), Status::Partial);
    });
}

#[test]
fn a_panic_ends_its_scopes_and_a_scope_may_run_while_it_unwinds() {
    struct Cleanup;
    impl Drop for Cleanup {
        fn drop(&mut self) {
            hwc_scope!("cleanup");
        }
    }
    isolated(|| {
        let failed = catch_unwind(|| {
            hwc_scope!("fails");
            let _cleanup = Cleanup;
            panic!("on purpose");
        });
        hwc_scope!("after", {});
        let profile = hwc::snapshot();
        assert!(failed.is_err());
        assert_eq!(
            [&["fails", "cleanup"][..], &["after"]].map(|path| node(&profile, path).calls),
            [1, 1]
        );
        assert_eq!(category(&profile, "fails").open, 0);
    });
}

#[test]
fn open_scopes_show_their_values_so_far_and_reports_are_not_among_them() {
    isolated(|| {
        {
            hwc_scope!("main", ALLOCATIONS, flops = 1e9);
            allocate(3);
            hwc_scope!("done", ALLOCATIONS, { allocate(4) });
            hwc::report();
            let profile = hwc::snapshot();
            let main = category(&profile, "main");
            assert_eq!(
                (counts(main), main.open, status(main, COUNT)),
                ([1, 7, 3], 1, Status::Measured)
            );
            assert_eq!(main.rate(), None, "a declaration is for the whole call");
        }
        let profile = hwc::snapshot();
        assert_eq!(
            (counts(category(&profile, "main")), category(&profile, "main").open),
            ([1, 7, 3], 0)
        );
    });
}

#[test]
fn the_time_of_reports_is_not_the_scopes() {
    isolated(|| {
        let start = Instant::now();
        hwc_scope!("reports", WALL_TIME, {
            (0..50).for_each(|_| std::mem::forget(hwc::snapshot()))
        });
        let (outside, profile) = (start.elapsed(), hwc::snapshot());
        assert!(
            category(&profile, "reports").time().unwrap() < outside / 2,
            "{outside:?}\n{profile}"
        );
    });
}

#[test]
fn a_report_reads_a_thread_that_is_still_running() {
    isolated(|| {
        let ((ready, is_ready), (_keep, never)) = (channel(), channel::<()>());
        std::thread::spawn(move || {
            (0..5).for_each(|_| hwc_scope!("job", ALLOCATIONS, { allocate(2) }));
            hwc_scope!("idle", ALLOCATIONS);
            ready.send(()).unwrap();
            _ = never.recv();
        });
        is_ready.recv().unwrap();
        std::thread::sleep(Duration::from_millis(5));
        let profile = hwc::snapshot();
        let idle = category(&profile, "idle");
        assert_eq!(counts(category(&profile, "job")), [5, 10, 10]);
        assert_eq!((idle.open, status(idle, COUNT)), (1, Status::Unavailable));
        assert!(total(idle, TIME) >= 4_990_000);
    });
}

#[test]
fn a_reset_forgets_what_came_before_even_in_open_scopes() {
    isolated(|| {
        hwc_scope!("main", ALLOCATIONS, {
            std::thread::spawn(|| hwc_scope!("finished", {})).join().unwrap();
            hwc_scope!("warm-up", ALLOCATIONS, flops = 9, { allocate(50) });
            hwc::reset();
            allocate(2);
            hwc_scope!("work", ALLOCATIONS, flops = 4, { allocate(3) });
        });
        let profile = hwc::snapshot();
        let main = category(&profile, "main");
        assert_eq!((counts(main), total(main, FLOPS), profile.categories.len()), ([1, 5, 2], 4, 2));
        assert_eq!(main.metrics[TIME].histogram, None, "the call was not measured from its start");
    });
}

#[test]
fn scopes_in_thread_local_destructors_are_counted_whichever_comes_first() {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            hwc_scope!("destructor", ALLOCATIONS, { allocate(1) });
        }
    }
    thread_local!(static LATE: Late = const { Late });
    isolated(|| {
        let (touch, scope): (fn(), fn()) = (|| LATE.with(|_| ()), || hwc_scope!("body", {}));
        for steps in [vec![touch, scope], vec![scope, touch], vec![touch]] {
            std::thread::spawn(move || steps.iter().for_each(|step| step())).join().unwrap();
        }
        assert_eq!(counts(category(&hwc::snapshot(), "destructor")), [3, 3, 3]);
    });
}

#[test]
fn a_row_of_nothing_but_clock_reads_is_flagged() {
    isolated(|| {
        hwc_scope!("long", WALL_TIME, { spin(Duration::from_millis(2)) });
        let is_flagged = |_| {
            (0..100).for_each(|_| hwc_scope!("empty", WALL_TIME, {}));
            let profile = hwc::snapshot();
            assert!(profile.category("long").is_none_or(|long| !long.has_high_overhead()));
            hwc::reset();
            category(&profile, "empty").has_high_overhead()
        };
        // Any one round may be preempted.
        assert!((0..20).any(is_flagged));
    });
}
