//! Each roof must be at least 90% of the best that `likwid-bench` reaches.

use std::process::Command;
use std::time::Instant;

use hwc_runtime::profile::Machine;
use hwc_runtime::system::{CacheKind, SystemInfo};

const LEAST: f64 = 0.9;
/// Flop rates are fixed by the hardware, so one far above LIKWID's would be a miscount.
const MOST_FLOPS: f64 = 1.25;
/// Each kernel, and its traffic beyond L1 over the bytes that LIKWID counts, which leave out lines
/// that are fetched only to be overwritten. hwc counts those.
const KERNELS: [(&str, f64); 6] = [
    ("load_{}", 1.0),
    ("update_{}", 1.0),
    ("daxpy_{}_fma", 1.0),
    ("stream_{}_fma", 4.0 / 3.0),
    ("copy_{}", 1.5),
    ("store_{}", 2.0),
];

/// The figure after `key`, from a run of about a tenth of a second at `bytes_per_second`.
fn likwid(kernel: &str, key: &str, bytes: u64, threads: u32, bytes_per_second: f64) -> f64 {
    let iterations = (0.1 * bytes_per_second / bytes as f64).max(5.0) as u64;
    let mut command = Command::new("likwid-bench");
    command.args(["-t", kernel, "-i", &iterations.to_string()]);
    command.args(["-W", &format!("N:{}kB:{threads}", bytes / 1000)]);
    let output = command.output().expect("likwid-bench is installed");
    let text = String::from_utf8_lossy(&output.stdout);
    let figure = text.lines().find_map(|line| line.strip_prefix(key)?.trim().parse().ok());
    figure.unwrap_or_else(|| panic!("{command:?} printed {output:?}"))
}

pub fn compare() -> bool {
    let began = Instant::now();
    let peak = Command::new(env!("CARGO_BIN_EXE_hwc")).args(["peak", "-o", "-"]).output().unwrap();
    let (machine, took) = (Machine::from_json(&peak.stdout).unwrap(), began.elapsed());
    println!("hwc peak took {took:.1?}{}\n", if machine.busy { ", on a busy machine" } else { "" });
    let mut holds = took.as_secs() < 10;

    let vector = if machine.vector == "AVX-512" { "avx512" } else { "avx" };
    let mut caches = SystemInfo::detect().caches;
    caches.retain(|cache| cache.kind != CacheKind::Instruction && cache.level <= 3);
    println!("{:<12}{:>8}{:>12}{:>12}{:>7}  Its best", "Roof", "Threads", "hwc", "LIKWID", "Ratio");
    for (threads, roofs) in [(1, &machine.one_thread), (machine.threads, &machine.all_threads)] {
        let mut row = |name: &str, ours: f64, (theirs, kernel): (f64, String), most: f64| {
            let ratio = ours / theirs;
            println!("{name:<12}{threads:>8}{ours:>12.1}{theirs:>12.1}{ratio:>7.2}  {kernel}");
            holds &= (LEAST..most).contains(&ratio);
        };
        let own = |size: u64| size * u64::from(threads);
        // LIKWID's scalar kernels have no FMA.
        for (name, kernel, most) in [
            ("f64", format!("peakflops_{vector}_fma"), MOST_FLOPS),
            ("f32", format!("peakflops_sp_{vector}_fma"), MOST_FLOPS),
            ("f64_scalar", "peakflops".into(), 2.0 * MOST_FLOPS),
            ("f32_scalar", "peakflops_sp".into(), 2.0 * MOST_FLOPS),
        ] {
            let ours = roofs.mflops[name];
            let theirs = likwid(&kernel, "MFlops/s:", own(caches[0].size / 2), threads, ours * 3e5);
            row(name, ours / 1e3, (theirs / 1e3, kernel), most);
        }
        let last = caches.last().expect("Linux lists the caches").size;
        let sizes = caches.iter().map(|cache| match cache.level {
            level @ ..=2 => (format!("L{level}"), own(cache.size / 2)),
            _ => ("L3".into(), (cache.size / 4).max(own(2 * caches[1].size))),
        });
        for (level, bytes) in sizes.chain([("DRAM".into(), (8 * last).max(own(32 << 20)))]) {
            let ours = roofs.bytes_per_second[&level];
            let past_the_caches = (level == "DRAM").then_some(("copy_mem_{}", 1.0));
            let rates = KERNELS.into_iter().chain(past_the_caches).map(|(kernel, factor)| {
                let kernel = kernel.replace("{}", vector);
                let rate = likwid(&kernel, "MByte/s:", bytes, threads, ours) / 1e3;
                (if level == "L1" { rate } else { rate * factor }, kernel)
            });
            let best = rates.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            row(&level, ours / 1e9, best, f64::INFINITY);
        }
    }
    holds
}
