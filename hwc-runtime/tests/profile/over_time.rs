//! Series, threads, async counts and source lines, when ranks are merged.

use hwc_runtime::profile::{Line, Profile, Row, Series, WALL_TIME};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::build::*;
use crate::merge::merged;
use crate::seeded;

/// A multiple of every step that the tests use.
const ORIGIN: u64 = 1 << 60;

fn rank(rank: u32, late_by: u64, work: Row) -> Profile {
    let mut profile = as_rank(profile([work]), rank, 2);
    profile.run.set_origin(ORIGIN + late_by);
    profile
}

#[test]
fn the_series_of_ranks_line_up_by_the_clock() {
    let work = |series| Row { series, ..scope("work", &[1]) };
    let early = rank(0, 0, work(series(1024, [1, 2, 3, 4, 5, 6])));
    let late = rank(1, 4096, work(series(2048, [100, 200])));
    for ranks in [[early.clone(), late.clone()], [late, early]] {
        let series = merged(ranks).categories.remove(0).series.unwrap();
        assert_eq!(*series, Series::new(2048, [(2, 3), (2, 7), (3, 111), (1, 200)]));
    }
}

#[test]
fn a_step_shows_in_the_part_of_the_run_that_it_is_in() {
    let series = series(1024, (0..40).map(|at| if at < 30 { 10 } else { 50 })).unwrap();
    assert_eq!(series.time_per_call(40 * 1024, 4), [10.0, 10.0, 10.0, 50.0].map(Some));
    assert_eq!(series.time_per_call(80 * 1024, 4), [Some(10.0), Some(30.0), None, None]);
    assert_eq!(series.time_per_call(40 * 1024, 80)[59..61], [Some(10.0), Some(50.0)]);
}

#[test]
fn ranks_add_up_their_threads_polls_lines_and_places() {
    let line = |number, count: u64| Line {
        function: "f".into(),
        file: Some("a.rs".into()),
        line: Some(number),
        metrics: [(INS.to_owned(), count.into())].into(),
    };
    let part = |at, time, imbalance, location: &str, lines| {
        let mut work =
            Row { polls: 5, cancelled: 1, muted: 1, imbalance, ..scope("work", &[time]) };
        (work.longest_poll, work.location) = (Some(time / 2), Some(location.into()));
        let mut profile = rank(at, 0, work);
        profile.categories[0].by_thread = vec![thread("main", time)];
        (profile.categories[0].lines, profile.run.overhead) = (lines, Some(7));
        Profile::from_json(profile.to_json().as_bytes()).unwrap()
    };
    let job = merged([
        part(0, 100, Some(3.0), "b.rs:1", vec![line(1, 9), line(2, 5)]),
        part(1, 300, Some(1.0), "a.rs:1", vec![line(2, 5)]),
    ]);
    let work = &job.categories[0];
    assert_eq!((work.polls, work.cancelled, work.muted, work.longest_poll), (10, 2, 2, Some(150)));
    assert_eq!((work.imbalance, work.ranks.as_ref().unwrap().imbalance), (Some(1.5), Some(1.5)));
    assert_eq!(Vec::from_iter(work.locations()), ["a.rs:1", "b.rs:1"]);
    assert_eq!((&work.lines[..], job.run.overhead), (&[line(2, 10), line(1, 9)][..], Some(14)));
    let [main] = &work.by_thread[..] else { panic!("{:?}", work.by_thread) };
    assert_eq!((main.threads, main.calls, main.metrics[WALL_TIME].total), (2, 2, Some(400.into())));
    assert_eq!(Profile::from_json(job.to_json().as_bytes()), Ok(job));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn merged_series_are_bounded_lose_nothing_and_ignore_the_order_of_files(
        parts in vec((0..40_u32, 0..1_u64 << 40, vec(0..1000_u64, 1..=64)), 2..5),
    ) {
        let ranks = parts.iter().zip(0..).map(|((shift, late_by, times), at)| {
            rank(at, *late_by, Row { series: series(1 << shift, times.clone()), ..scope("a", &[1]) })
        });
        let ranks = Vec::from_iter(ranks);
        let [forward, backward] = [merged(ranks.clone()), merged(ranks.into_iter().rev())]
            .map(|mut job| job.categories.remove(0).series.unwrap());
        prop_assert!(forward.calls.len() <= Series::MAX_STEPS && forward.step.is_power_of_two());
        prop_assert_eq!(forward.time.iter().sum::<u64>(), parts.iter().flat_map(|part| &part.2).sum::<u64>());
        prop_assert_eq!(forward, backward);
    }
}
