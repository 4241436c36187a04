//! Exact call counts under load, in bounded memory. `.ci/suites/stress` runs these in release.
#![cfg(all(target_os = "linux", feature = "enabled"))]

#[path = "../support/mod.rs"]
mod support;

use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use hwc::profile::Profile;
use hwc::{count_events, hwc_scope};
use support::{isolated, on_bare_threads, run_forked};

fn calls(profile: &Profile, name: &str) -> u64 {
    profile.category(name).map_or(0, |row| row.calls)
}

/// The most memory that the process has had, in MiB.
fn peak_memory() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

#[track_caller]
fn assert_peak_below(limit: f64) {
    let peak = peak_memory();
    eprintln!("peak memory: {peak:.1} MiB");
    assert!(peak < limit);
}

#[count_events(name = "outer", flops = 3)]
fn nested() {
    hwc_scope!("inner", WALL_TIME);
}

/// Runs `work` while another thread repeats `meanwhile`, which it does at least once.
fn beside(mut meanwhile: impl FnMut() + Send, work: impl FnOnce()) {
    struct Done<'a>(&'a AtomicBool);
    impl Drop for Done<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let done = AtomicBool::new(false);
    thread::scope(|threads| {
        threads.spawn(|| {
            meanwhile();
            while !done.load(Relaxed) {
                meanwhile();
            }
        });
        let _done = Done(&done);
        work();
    });
}

fn on_threads(count: usize, work: impl Fn() + Sync) {
    let start = Barrier::new(count);
    thread::scope(|threads| {
        for _ in 0..count {
            threads.spawn(|| {
                start.wait();
                work();
            });
        }
    });
}

#[test]
#[ignore = "stress: for release builds"]
fn many_threads_record_while_another_takes_snapshots() {
    isolated(|| {
        let mut last = 0;
        let look = || {
            let profile = hwc::snapshot();
            let (outer, inner) = (calls(&profile, "outer"), calls(&profile, "inner"));
            let open = profile.category("outer").map_or(0, |row| row.open);
            assert!(outer >= last && inner <= outer && outer - inner <= open, "{last}\n{profile}");
            last = outer;
        };
        beside(look, || on_threads(256, || (0..100_000).for_each(|_| nested())));
        let profile = hwc::snapshot();
        assert_eq!(["outer", "inner"].map(|name| calls(&profile, name)), [25_600_000; 2]);
        let outer = profile.category("outer").unwrap();
        assert_eq!(outer.total("DECLARED_FLOPS").unwrap().as_u64(), 76_800_000);
        assert_eq!(outer.metrics["WALL_TIME"].histogram.as_ref().unwrap().count(), 25_600_000);
    });
}

#[test]
#[ignore = "stress: for release builds"]
fn resets_while_threads_record_leave_nothing_behind() {
    isolated(|| {
        beside(hwc::reset, || on_threads(16, || (0..200_000).for_each(|_| nested())));
        hwc::reset();
        nested();
        let profile = hwc::snapshot();
        assert_eq!(
            (calls(&profile, "outer"), calls(&profile, "inner"), profile.walk().count()),
            (1, 1, 2)
        );
    });
}

#[test]
#[ignore = "stress: for release builds"]
fn finished_threads_give_their_memory_back() {
    isolated(|| {
        let run = |number: u32| {
            let thread = thread::Builder::new().name(format!("job {number}"));
            thread
                .spawn(|| hwc_scope!("short", PAGE_FAULTS, { nested() }))
                .unwrap()
                .join()
                .unwrap();
        };
        (0..5000).for_each(run);
        let after_few = peak_memory();
        (5000..100_000).for_each(run);
        assert_peak_below(after_few + 2.0);
        let profile = hwc::snapshot();
        assert_eq!(["short", "outer", "inner"].map(|name| calls(&profile, name)), [100_000; 3]);
        let rows = &profile.category("short").unwrap().by_thread;
        assert!(rows.len() < 600);
        assert_eq!(rows.iter().map(|row| row.threads).sum::<u64>(), 100_000);
        assert_peak_below(32.0);
    });
}

#[test]
#[ignore = "stress: for release builds"]
fn a_million_names_stop_at_the_limit() {
    isolated(|| {
        for request in 0..1_000_000 {
            hwc_scope!(format!("request {request}"));
        }
        hwc::report();
        let profile = hwc::snapshot();
        assert_eq!(
            (profile.categories.len(), calls(&profile, "(other)")),
            (65_537, 1_000_000 - 65_536)
        );
        assert!(profile.notes.concat().contains("65536 categories"));
        black_box(profile.to_json());
        assert_peak_below(256.0);
    });
}

#[test]
#[ignore = "stress: for release builds"]
fn call_paths_past_the_limit_are_still_counted() {
    isolated(|| {
        let names: Vec<_> = (0..600).map(|index| index.to_string()).collect();
        for outer in &names {
            hwc_scope!(format!("outer {outer}"), WALL_TIME);
            names.iter().for_each(|inner| hwc_scope!(inner, WALL_TIME, {}));
        }
        let profile = hwc::snapshot();
        assert_eq!(profile.categories.iter().map(|row| row.calls).sum::<u64>(), 600 + 600 * 600);
        // Past the limit, each category has one more node, under `(other)`.
        let overflow = profile.node(&["(other)"]).unwrap().children.len() + 1;
        assert!(profile.walk().count() - overflow <= 131_072 && overflow <= 1201);
        assert!(names.iter().all(|name| calls(&profile, name) == 600));
        assert!(profile.notes.concat().contains("call paths"));
    });
}

#[test]
#[ignore = "stress: for release builds"]
fn deep_recursion_is_one_row() {
    #[count_events(name = "down", CPU_TIME)]
    fn down(depth: u32) {
        if depth > 1 {
            black_box(hwc::current());
            down(black_box(depth - 1));
        }
    }
    isolated(|| {
        for (depth, is_past_limit) in [(100_000, false), (300_000, true)] {
            hwc::reset();
            thread::Builder::new()
                .stack_size(256 << 20)
                .spawn(move || down(depth))
                .unwrap()
                .join()
                .unwrap();
            let profile = hwc::snapshot();
            let row = profile.category("down").unwrap();
            assert_eq!((row.calls, row.open, profile.walk().count()), (depth.into(), 0, 1));
            assert_eq!(row.total("WALL_TIME"), row.own("WALL_TIME"));
            assert!(row.total("WALL_TIME").unwrap().as_u64() <= profile.run.elapsed);
            assert_eq!(profile.notes.concat().contains("too many scopes open"), is_past_limit);
        }
    });
}

#[test]
#[ignore = "stress: for release builds"]
fn forks_while_other_threads_record_and_report() {
    isolated(|| {
        let mut made = 0;
        let record = || {
            on_threads(2, || (0..1000).for_each(|_| nested()));
            made += 2000;
        };
        let fork = || {
            run_forked(|| {
                on_bare_threads::<2>(nested);
                let profile = hwc::snapshot();
                assert_eq!(["outer", "inner"].map(|name| calls(&profile, name)), [2, 2]);
            });
        };
        beside(record, || beside(hwc::report, || (0..400).for_each(|_| fork())));
        assert_eq!(calls(&hwc::snapshot(), "inner"), made);
    });
}

#[test]
#[ignore = "stress: for release builds"]
fn memory_does_not_grow_with_calls_tasks_or_forgotten_guards() {
    let round = |calls: u64| {
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        for _ in 0..calls {
            nested();
            let mut task =
                std::pin::pin!(hwc_scope!("task", async { std::future::pending::<()>().await }));
            _ = task.as_mut().poll(&mut context);
            hwc_scope!("forgets", { std::mem::forget(hwc::__private::Site::enter(&FORGOTTEN)) });
        }
        drop(hwc::snapshot());
        peak_memory()
    };
    static FORGOTTEN: hwc::__private::Site = hwc::__private::Site::new(
        hwc::__private::SiteName::Literal("forgotten"),
        &[],
        1,
        false,
        false,
        "",
    );
    isolated(|| {
        let (after_few, after_many) = (round(200_000), round(5_000_000));
        assert!(after_many < after_few + 2.0, "{after_few} MiB, then {after_many} MiB");
        let profile = hwc::snapshot();
        assert_eq!(["task", "forgotten"].map(|name| calls(&profile, name)), [5_200_000; 2]);
    });
}

#[test]
#[ignore = "stress: for release builds"]
fn flat_totals_are_exact_past_the_limit_of_the_tree_and_a_reset_frees_it() {
    /// Opens each of `names` within the last. Each declares one flop more than the one within it.
    fn nest(names: &[String]) {
        if let [name, rest @ ..] = names {
            hwc_scope!(name, WALL_TIME, flops = names.len());
            nest(rest);
        }
    }
    isolated(|| {
        let mut names: Vec<_> = (0..30).map(|index| format!("category {index}")).collect();
        let mut expected = std::collections::BTreeMap::<_, [u64; 3]>::new();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..60_000 {
            random.shuffle(&mut names);
            nest(&names[..8]);
            for (name, flops) in names.iter().zip((1..=8).rev()) {
                let [calls, total, own] = expected.entry(name.clone()).or_default();
                (*calls, *total, *own) = (*calls + 1, *total + flops, *own + 1);
            }
        }
        let profile = hwc::snapshot();
        assert!(profile.notes.concat().contains("call paths"));
        let figures = |row: &hwc::profile::Row| {
            let flops = [row.total("DECLARED_FLOPS"), row.own("DECLARED_FLOPS")];
            let [total, own] = flops.map(|flops| flops.map_or(0, |flops| flops.as_u64()));
            (row.name.clone(), [row.calls, total, own])
        };
        assert_eq!(expected, profile.categories.iter().map(figures).collect());

        hwc::reset();
        nested();
        let profile = hwc::snapshot();
        assert_eq!((profile.node(&["outer", "inner"]).unwrap().calls, profile.notes.len()), (1, 0));
    });
}

#[test]
#[ignore = "stress: for release builds"]
fn resets_free_names_and_their_memory() {
    isolated(|| {
        let period = |number: u32, names: u32| {
            (0..names).for_each(|name| hwc_scope!(format!("{number}/{name}"), WALL_TIME, {}));
            let profile = hwc::snapshot();
            hwc::reset();
            (calls(&profile, "(other)"), calls(&profile, &format!("{number}/0")))
        };
        let fresh = |number| assert_eq!(period(number, 2000), (0, 1));
        (0..20).for_each(fresh);
        let after_few = peak_memory();
        (20..200).for_each(fresh);
        assert_peak_below(after_few + 4.0);

        assert_eq!(period(200, 70_000), (70_000 - 65_536, 1));
        fresh(201);
    });
}
