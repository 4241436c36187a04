//! First use, many categories, many threads, many calls.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::case::Target::{AtMost, Within};
use crate::case::{Case, Figure, Outcome, Target};
use crate::rounds::MIB;
use crate::scopes::{attribute, named, recorded_calls, scopes};
use crate::timing::{median, once};

pub const CASES: &[Case] = &[
    Case::new("first-scope", AtMost(100e3), || Ok(Figure::Nanoseconds(once(attribute)))),
    Case::new("first-scope-of-thread", Target::None, first_scope_of_thread),
    Case::new("random-10000-names", Target::None, random_categories),
    Case::new("64-threads-memory", AtMost(64.0 * MIB), || {
        report_of_many_threads().map(|_| Figure::Memory)
    }),
    Case::new("64-threads-report", AtMost(200e6), report_of_many_threads),
    Case::new("snapshot-under-load", Target::None, snapshot_under_load),
    Case::new("json-of-10000-names", Target::None, json),
    Case::new("memory-1M-calls", Target::None, || memory_after(1_000_000)),
    Case::new("memory-100M-calls", Within(1.05, "memory-1M-calls"), || memory_after(100_000_000)),
];

pub fn names(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("app::stage_{index}")).collect()
}

fn first_scope_of_thread() -> Outcome {
    attribute();
    let first = || thread::spawn(|| once(attribute)).join().expect("the thread ends");
    Ok(Figure::Nanoseconds(median((0..101).map(|_| first()))))
}

fn random_categories() -> Outcome {
    let names = names(10_000);
    let mut random = fastrand::Rng::with_seed(1);
    scopes(1, || named(&names[random.usize(..names.len())]))
}

/// 1,000 categories on each of 64 threads, ten calls each, reported while the threads live.
fn report_of_many_threads() -> Outcome {
    const THREADS: usize = 64;
    let (names, barrier) = (names(1000), Barrier::new(THREADS + 1));
    let time = thread::scope(|threads| {
        for _ in 0..THREADS {
            threads.spawn(|| {
                (0..10).for_each(|_| names.iter().for_each(|name| named(name)));
                barrier.wait();
                barrier.wait();
            });
        }
        barrier.wait();
        let time = once(hwc::report);
        barrier.wait();
        time
    });
    assert_eq!(recorded_calls(), 640_000);
    Ok(Figure::Nanoseconds(time))
}

/// A snapshot of 100 categories that another thread is recording flat out.
fn snapshot_under_load() -> Outcome {
    let (names, done) = (names(100), AtomicBool::new(false));
    thread::scope(|threads| {
        threads.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                names.iter().for_each(|name| named(name));
            }
        });
        while recorded_calls() < 100_000 {}
        let time = median((0..21).map(|_| once(hwc::snapshot)));
        done.store(true, Ordering::Relaxed);
        Ok(Figure::Nanoseconds(time))
    })
}

fn json() -> Outcome {
    let names = names(10_000);
    (0..10).for_each(|_| names.iter().for_each(|name| named(name)));
    let profile = hwc::snapshot();
    Ok(Figure::Nanoseconds(once(|| profile.to_json())))
}

fn memory_after(calls: u64) -> Outcome {
    (0..calls).for_each(|_| attribute());
    assert_eq!(recorded_calls(), calls);
    Ok(Figure::Memory)
}
