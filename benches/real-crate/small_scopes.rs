//! A parent whose time is all in scopes of 40 ns.

use std::hint::black_box;
use std::time::Instant;

use hwc::hwc_scope;
use hwc::profile::WALL_TIME;

const CHILDREN: u32 = 5000;
const PARENTS: usize = 301;

/// Does so many steps, given the result of the last call.
type Work = fn(u32, u64) -> u64;

/// How much of a scope's cost the CPU hides depends on how many idle slots the work leaves it.
pub const KINDS: [(&str, Work); 3] = [
    ("formatting and parsing numbers", text),
    ("independent additions, which keep the CPU busy", busy),
    ("one chain of multiplications, which leaves it idle", chain),
];

#[inline(never)]
fn text(steps: u32, value: u64) -> u64 {
    let round_trip = |value: u64| black_box(value.to_string()).parse::<u64>().unwrap_or(0);
    (0..steps).fold(value, |value, _| (round_trip(value) + 7) % 1000)
}

#[inline(never)]
fn busy(steps: u32, value: u64) -> u64 {
    (0..steps)
        .for_each(|step| _ = black_box([0, 1, 2, 3].map(|lane| value + u64::from(step + lane))));
    value + 1
}

#[inline(never)]
fn chain(steps: u32, value: u64) -> u64 {
    (0..steps).fold(value, |value, _| value.wrapping_mul(value | 3).rotate_left(7))
}

fn unannotated(work: Work, steps: u32) -> f64 {
    let start = Instant::now();
    black_box((0..CHILDREN).fold(1, |value, _| work(black_box(steps), value)));
    start.elapsed().as_nanos() as f64
}

fn annotated(work: Work, steps: u32) {
    hwc_scope!("parent");
    let child = |value, _| hwc_scope!("child", { work(black_box(steps), value) });
    black_box((0..CHILDREN).fold(1, child));
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The median time that hwc reports for the parent, over the median without scopes.
pub fn reported_over_real(work: Work) -> f64 {
    let per_step =
        median((0..21).map(|_| unannotated(work, 20)).collect()) / f64::from(20 * CHILDREN);
    let steps = (40.0 / per_step).round().max(1.0) as u32;
    hwc::reset();
    let both = |_| {
        annotated(work, steps);
        unannotated(work, steps)
    };
    let real = median((0..PARENTS).map(both).collect());
    let profile = hwc::snapshot();
    let parent = profile.category("parent").and_then(|row| row.metric(WALL_TIME)?.quantile(0.5));
    parent.expect("the parent has a median") / real
}
