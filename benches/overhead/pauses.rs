//! How long hwc holds a recording thread up: by its own drains, and for another thread's snapshot.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::case::Target::AtMost;
use crate::case::{Case, Figure, Outcome};
use crate::scale::names;
use crate::scopes::{attribute, named};
use crate::timing::{median, once};

pub const CASES: &[Case] = &[
    Case::new("pause-p99.9", AtMost(2e3), pause),
    Case::new("stall-for-snapshot", AtMost(1e6), stall),
];

/// The 99.9th percentile of a whole call, over 100 names in no order.
fn pause() -> Outcome {
    let (names, mut random) = (names(100), fastrand::Rng::with_seed(1));
    let mut call = || {
        let name = &names[random.usize(..names.len())];
        once(|| named(name))
    };
    let mut times: Vec<f64> = (0..2_000_000).map(|_| call()).collect();
    times.sort_by(f64::total_cmp);
    Ok(Figure::Nanoseconds(times[times.len() * 999 / 1000]))
}

/// The longest call of a thread that has used 60,000 categories, while another takes a snapshot.
/// It is the median of five snapshots, since the thread can also be preempted.
fn stall() -> Outcome {
    let names = names(60_000);
    let longest_call = |_| {
        names.iter().for_each(|name| named(name));
        let is_done = AtomicBool::new(false);
        thread::scope(|threads| {
            threads.spawn(|| {
                thread::sleep(Duration::from_millis(2));
                let profile = hwc::snapshot();
                is_done.store(true, Ordering::Relaxed);
                assert!(profile.categories.len() >= names.len());
            });
            let (mut last, mut longest) = (Instant::now(), Duration::ZERO);
            while !is_done.load(Ordering::Relaxed) {
                attribute();
                let now = Instant::now();
                longest = longest.max(now - std::mem::replace(&mut last, now));
            }
            longest.as_secs_f64() * 1e9
        })
    };
    Ok(Figure::Nanoseconds(median((0..5).map(longest_call))))
}
