//! A category's course over the run.

use hwc::hwc_scope;

use crate::*;

#[test]
fn a_slowdown_is_placed_within_three_per_cent_of_the_run() {
    isolated_timing(|| {
        hwc_scope!("start", WALL_TIME, {});
        let (start, mut slowed_at) = (Instant::now(), 0.0);
        for iteration in 0..160 {
            if iteration == 120 {
                slowed_at = start.elapsed().as_nanos() as f64;
            }
            hwc_scope!("iteration", WALL_TIME, { nap(if iteration < 120 { 2 } else { 12 }) });
        }
        let profile = hwc::snapshot();
        let row = category(&profile, "iteration");
        let series = row.series.as_ref().unwrap();
        assert_eq!(series.calls.iter().sum::<u64>(), 160);
        assert_close(series.time.iter().sum::<u64>() as f64, total(row, TIME) as f64, 0.001);

        let is_fast = |&(calls, time): &(u64, u64)| time < calls * 9_000_000;
        let last_fast = series.steps().collect::<Vec<_>>().iter().rposition(is_fast).unwrap();
        let placed = (last_fast as f64 + 0.5) * series.step as f64;
        let error = (placed - slowed_at).abs() / profile.run.elapsed as f64;
        assert!(error < 0.03, "{error} in {series:?}");
    });
}

#[test]
fn the_series_of_threads_add_up_and_a_reset_starts_them_again() {
    crate::support::isolated(|| {
        let work = || (0..20).for_each(|_| _ = hwc_scope!("work", WALL_TIME, { nap(1) }));
        for threads in [3, 1] {
            std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
            let profile = hwc::snapshot();
            let series = category(&profile, "work").series.as_ref().unwrap();
            assert_eq!(series.calls.iter().sum::<u64>(), 20 * threads);
            assert!((series.calls.len() as u64 - 1) * series.step <= profile.run.elapsed);
            hwc::reset();
        }
    });
}
