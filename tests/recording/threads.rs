//! Rows by thread, and the balance of a scope's workers.

use std::thread;

use hwc::hwc_scope;

use crate::support::isolated;
use crate::*;

fn pool(threads: usize) -> rayon::ThreadPool {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
    builder.thread_name(|index| format!("worker-{index}")).build().unwrap()
}

#[test]
fn rows_by_thread_name_the_slow_one() {
    isolated_timing(|| {
        let naps = pool(3).broadcast(|context| {
            hwc_scope!("work", ALLOCATIONS);
            allocate(10 + context.index() as u64);
            nap(if context.index() == 1 { 100 } else { 20 })
        });
        let profile = hwc::snapshot();
        let rows = &category(&profile, "work").by_thread;
        assert_eq!(rows.len(), 3);
        for (index, nap) in naps.into_iter().enumerate() {
            let row = rows.iter().find(|row| row.name == format!("worker-{index}")).unwrap();
            let total = |metric: &str| row.metrics[metric].total.unwrap();
            assert_eq!((row.calls, total(COUNT).as_u64()), (1, 10 + index as u64));
            assert_close(total(TIME).as_f64(), nap, 0.1);
        }
    });
}

#[test]
fn a_straggler_that_alternates_is_an_imbalance() {
    isolated_timing(|| {
        let (pool, mut busiest, mut mean) = (pool(2), 0.0, 0.0);
        for step in 0..10 {
            hwc_scope!("step", WALL_TIME);
            let parent = hwc::current();
            let naps = pool.broadcast(|context| {
                let _work = parent.enter();
                nap(if context.index() == step % 2 { 30 } else { 2 })
            });
            busiest += naps[0].max(naps[1]);
            mean += (naps[0] + naps[1]) / 2.0;
        }
        let imbalance = category(&hwc::snapshot(), "step").imbalance.unwrap();
        assert!(imbalance > 1.4, "{imbalance}");
        assert_close(imbalance, busiest / mean, 0.05);
    });
}

#[test]
fn idle_threads_show_as_low_parallelism() {
    isolated_timing(|| {
        let pool = pool(8);
        hwc_scope!("step", WALL_TIME, {
            let parent = hwc::current();
            let half = || {
                let _work = parent.enter();
                nap(150)
            };
            pool.join(half, half);
        });
        assert_close(category(&hwc::snapshot(), "step").parallelism.unwrap(), 2.0, 0.15);
    });
}

#[test]
fn two_fresh_threads_a_step_are_two_and_not_a_hundred() {
    isolated_timing(|| {
        let mut busy = 0.0;
        for _ in 0..50 {
            hwc_scope!("step", WALL_TIME);
            let parent = hwc::current();
            let work = || {
                let _work = parent.enter();
                hwc_scope!("leaf", WALL_TIME, { nap(5) })
            };
            thread::scope(|threads| {
                let spawn =
                    |_| thread::Builder::new().name("helper".into()).spawn_scoped(threads, work);
                busy += [0, 1].map(spawn).map(|it| it.unwrap().join().unwrap()).iter().sum::<f64>();
            });
        }
        let profile = hwc::snapshot();
        let step = category(&profile, "step");
        assert_close(step.parallelism.unwrap(), busy / total(step, TIME) as f64, 0.1);
        let rows = category(&profile, "leaf").by_thread.iter();
        let rows: Vec<_> = rows.map(|row| (row.name.as_str(), row.threads, row.calls)).collect();
        assert_eq!(rows, [("helper", 100, 100)]);
        assert_note(&profile, "100 short-lived threads");
    });
}

#[test]
fn measure_counts_its_own_thread_and_makes_no_row() {
    use hwc::events::ALLOCATIONS;
    isolated(|| {
        let all_inside = std::sync::Barrier::new(4);
        let measure = |times| {
            let work = || {
                all_inside.wait();
                allocate(times);
                all_inside.wait();
                "value"
            };
            let (value, counts) = hwc::measure(ALLOCATIONS, work).unwrap();
            assert_eq!((value, counts.get(ALLOCATIONS)), ("value", times));
        };
        thread::scope(|threads| {
            for times in [0, 1, 1000, 50_000] {
                threads.spawn(move || measure(times));
            }
        });
        assert!(hwc::snapshot().categories.is_empty());
    });
}
