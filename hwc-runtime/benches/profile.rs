//! `cargo bench -p hwc-runtime --bench profile`: merging beside parsing, and large reports.
//! It fails if merging takes over twice as long as parsing, if reading is slower than
//! serde_json, or if memory passes its bounds.

#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/profile/build.rs"]
mod build;

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use build::{Build, CYC, INS, as_rank, profile, scope};
use hwc_runtime::profile::{DECLARED_FLOPS, Merger, Metric, Profile, Row, Status};

const MIB: f64 = 1024.0 * 1024.0;

/// Scopes of ten calls, with two counted events, an unavailable one and declared flops.
fn tree(categories: u64, seed: u64) -> Row {
    let reason: Arc<str> = "this CPU has no event that counts floating-point operations".into();
    let row = |n: u64| {
        let values: Vec<_> = (1..=10).map(|call| 900 + (seed + n) * call * 7919 % 3000).collect();
        let counted = Metric {
            histogram: Some(build::histogram(&values)),
            ..Metric::new(Status::Measured, 30_000, 30_000)
        };
        scope(&format!("app::stage::scope_{n}"), &values)
            .set(CYC, counted.clone())
            .set(INS, counted)
            .set("PAPI_FP_OPS", Metric::unavailable(reason.clone()))
            .with(DECLARED_FLOPS, Status::Declared, 9000)
            .rates(&values)
    };
    scope("main", &[1 << 40]).over((1..categories).map(row))
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = black_box(work());
    *total += start.elapsed();
    result
}

/// The most memory that has been resident, in bytes, on Linux.
fn peak() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<f64>().ok()? * 1024.0)
}

fn merge(files: u32) {
    let texts: Vec<_> = (0..16).map(|seed| profile([tree(100, seed)]).to_json()).collect();
    let (mut parsing, mut merging, mut early) = (Duration::ZERO, Duration::ZERO, None);
    let mut merger = Merger::new();
    for (rank, text) in (0..files).zip(texts.iter().cycle()) {
        let profile = timed(&mut parsing, || Profile::from_json(text.as_bytes()).unwrap());
        timed(&mut merging, || merger.add(as_rank(profile, rank, files)));
        if rank == files / 10 {
            early = peak();
        }
    }
    let merged = timed(&mut merging, || merger.finish());
    assert_eq!(merged.categories[1].calls, 10 * u64::from(files));
    let ratio = (parsing + merging).as_secs_f64() / parsing.as_secs_f64();
    println!(
        "{files} files of 100 categories: parse {parsing:.2?}, with merging {ratio:.2} times that"
    );
    assert!(ratio <= 2.0);
    if let Some((early, late)) = early.zip(peak()) {
        let per_rank = (late - early) / f64::from(files - files / 10);
        println!("  peak {:.1} MiB, growing by {per_rank:.0} bytes a rank", late / MIB);
        assert!(per_rank < 256.0);
    }
}

/// Reading a profile, beside a general JSON library that only builds its own tree of the text.
fn read(categories: u64) {
    let text = profile([tree(categories, 0)]).to_json();
    let [mut ours, mut general] = [Duration::MAX; 2];
    for _ in 0..100 {
        let mut round = [Duration::ZERO; 2];
        timed(&mut round[0], || Profile::from_json(text.as_bytes()).unwrap());
        timed(&mut round[1], || serde_json::from_str::<serde_json::Value>(&text).unwrap());
        (ours, general) = (ours.min(round[0]), general.min(round[1]));
    }
    let speed = text.len() as f64 / MIB / ours.as_secs_f64();
    let ratio = ours.as_secs_f64() / general.as_secs_f64();
    println!("reading: {speed:.0} MiB/s, {ratio:.2} times the time of serde_json's Value");
    assert!(ratio <= 1.0);
}

fn report(categories: u64) {
    let root = tree(categories, 0);
    let [mut folding, mut table, mut json] = [Duration::ZERO; 3];
    let profile = timed(&mut folding, || profile([root]));
    timed(&mut table, || profile.to_string());
    timed(&mut json, || profile.write_json(std::io::sink()).unwrap());
    println!("{categories} categories: fold {folding:.1?}, table {table:.1?}, JSON {json:.1?}");
}

fn main() {
    merge(10_000);
    read(100);
    [1000, 10_000, 65_536].into_iter().for_each(report);
    if let Some(peak) = peak() {
        println!("  peak {:.0} MiB", peak / MIB);
        assert!(peak < 256.0 * MIB);
    }
}
