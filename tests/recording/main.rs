//! What the numbers mean, through the public interface. Each test runs in a process of its own.
//!
//! Allocations stand in for hardware events: a test can make an exact number of them.
#![cfg(feature = "enabled")]

mod asynchronous;
mod by_hand;
#[cfg(target_os = "linux")]
mod elsewhere;
mod environment;
mod exit;
mod filter;
#[cfg(unix)]
mod fork;
mod limits;
mod rates;
mod sampling;
mod series;
#[path = "../support/mod.rs"]
mod support;
mod threads;
mod tree;
mod workers;

use std::hint::black_box;
use std::time::{Duration, Instant};

use hwc::profile::{Profile, Row, Status};

#[global_allocator]
static ALLOCATOR: hwc::CountingAllocator = hwc::CountingAllocator::system();

const COUNT: &str = "ALLOCATIONS";
const TIME: &str = "WALL_TIME";
const FLOPS: &str = "DECLARED_FLOPS";

/// Makes exactly this many allocations.
fn allocate(times: u64) {
    (0..times).for_each(|_| drop(black_box(Box::new(0_u8))));
}

/// Takes at least this long.
fn spin(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
}

/// Sleeps at least this long, and gives the nanoseconds that it did.
fn nap(milliseconds: u64) -> f64 {
    let start = Instant::now();
    std::thread::sleep(Duration::from_millis(milliseconds));
    start.elapsed().as_nanos() as f64
}

/// Uses this much CPU time, however busy the machine is.
#[cfg(target_os = "linux")]
fn burn(milliseconds: u64) {
    let now = || hwc_runtime::source::thread_cpu_time().unwrap();
    let end = now() + Duration::from_millis(milliseconds);
    while now() < end {}
}

/// For a comparison of times, which one preemption in the wrong place can spoil. It passes if one
/// of several runs, each in a fresh process, does.
fn isolated_timing(body: impl FnOnce()) {
    let mut command = support::child_command(body);
    let mut failures = String::new();
    for _ in 0..8 {
        let output = command.output().expect("the test binary starts");
        if output.status.success() {
            return;
        }
        failures += &support::stderr(&output);
    }
    panic!("{failures}");
}

#[track_caller]
fn category<'a>(profile: &'a Profile, name: &str) -> &'a Row {
    profile.category(name).unwrap_or_else(|| panic!("no category {name:?} in\n{profile}"))
}

#[track_caller]
fn node<'a>(profile: &'a Profile, path: &[&str]) -> &'a Row {
    profile.node(path).unwrap_or_else(|| panic!("no node {path:?} in\n{profile}"))
}

#[track_caller]
fn total(row: &Row, metric: &str) -> u64 {
    row.total(metric).unwrap_or_else(|| panic!("no {metric} in {row:#?}")).as_f64() as u64
}

#[track_caller]
fn own(row: &Row, metric: &str) -> u64 {
    row.own(metric).unwrap_or_else(|| panic!("no {metric} in {row:#?}")).as_f64() as u64
}

/// A row's calls, and the total and self value of its allocations.
#[track_caller]
fn counts(row: &Row) -> [u64; 3] {
    [row.calls, total(row, COUNT), own(row, COUNT)]
}

/// The fewest and most allocations of one call, and how many calls that is over.
#[track_caller]
fn per_call(row: &Row) -> [u64; 3] {
    let histogram = row.metrics[COUNT].histogram.as_ref().expect("a histogram");
    [histogram.min().as_f64() as u64, histogram.max().as_f64() as u64, histogram.count()]
}

fn status(row: &Row, metric: &str) -> Status {
    row.metrics[metric].status
}

#[track_caller]
fn assert_note(profile: &Profile, words: &str) {
    let matching = profile.notes.iter().filter(|note| note.contains(words));
    assert_eq!(matching.count(), 1, "{words:?} in {:#?}", profile.notes);
}

#[track_caller]
fn assert_close(got: f64, wanted: f64, tolerance: f64) {
    assert!((got - wanted).abs() <= wanted.abs() * tolerance, "{got} is not {wanted}");
}
