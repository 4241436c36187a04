//! What a traced scope costs, writing included, beside tracing-chrome, and whether memory is flat.
//!
//! ```text
//! cargo run --release --manifest-path benches/timeline/Cargo.toml
//! ```
//!
//! Each case is a process of its own, and is charged the CPU time of all its threads, in user space
//! and in the kernel, to its very end. Files go to the temporary folder.

use std::hint::black_box;
use std::path::Path;
use std::process::{Command, ExitCode};

use hwc::hwc_scope;
use tracing_subscriber::prelude::*;

const CALLS: u64 = 2_000_000;
const ROUNDS: usize = 5;
/// The most that a traced scope may cost, in pairs of clock reads.
const TARGET: f64 = 3.0;

fn work(case: &str, calls: u64, file: &Path) {
    match case {
        "clock" => {
            let clock = quanta::Clock::new();
            (0..calls).for_each(|_| _ = black_box((clock.raw(), clock.raw())));
        }
        "time" => (0..calls).for_each(|_| hwc_scope!("scope", WALL_TIME, {})),
        "flops" => (0..calls).for_each(|_| hwc_scope!("scope", WALL_TIME, flops = 4096, {})),
        "threads" => (0..calls).for_each(|_| {
            std::thread::spawn(|| hwc_scope!("scope", WALL_TIME, {})).join().unwrap();
        }),
        _ => {
            let (layer, _flush) = tracing_chrome::ChromeLayerBuilder::new().file(file).build();
            tracing_subscriber::registry().with(layer).init();
            (0..calls).for_each(|_| drop(tracing::info_span!("scope").entered()));
        }
    }
}

/// CPU nanoseconds, peak resident bytes, and the bytes written.
#[expect(clippy::zombie_processes, reason = "`wait4` reaps it")]
fn run(case: &str, calls: u64, trace: Option<&Path>, file: &Path) -> [f64; 3] {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(case).arg(calls.to_string()).arg(file).env("HWC_TRACE_LIMIT", "1TB");
    let child = command.envs(trace.map(|path| ("HWC_TRACE", path))).spawn().unwrap();
    // SAFETY: all zeros is an `rusage`, which the call fills in.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed());
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    assert_eq!(status, 0);
    let time = |it: libc::timeval| it.tv_sec as f64 * 1e9 + it.tv_usec as f64 * 1e3;
    let size = file.metadata().map_or(0, |file| file.len());
    _ = std::fs::remove_file(file);
    [time(usage.ru_utime) + time(usage.ru_stime), usage.ru_maxrss as f64 * 1024.0, size as f64]
}

fn main() -> ExitCode {
    if let [_, case, calls, file] = &Vec::from_iter(std::env::args())[..] {
        work(case, calls.parse().unwrap(), file.as_ref());
        return ExitCode::SUCCESS;
    }
    let file = std::env::temp_dir().join(format!("hwc-timeline-{}.json", std::process::id()));
    let (traced, discarded) = (Some(&*file), Some(Path::new("/dev/null")));
    let cases = [
        ("two clock reads", "clock", 10 * CALLS, None),
        ("hwc, no timeline", "time", CALLS, None),
        ("hwc, timeline to /dev/null", "time", CALLS, discarded),
        ("hwc, timeline", "time", CALLS, traced),
        ("hwc, timeline with flops", "flops", CALLS, traced),
        ("tracing-chrome", "chrome", CALLS / 10, None),
    ];
    let mut best = cases.map(|_| [f64::MAX; 2]);
    for _ in 0..ROUNDS {
        for ((_, case, calls, trace), best) in cases.iter().zip(&mut best) {
            let ([start_up, ..], [time, _, size]) =
                (run(case, 1, *trace, &file), run(case, *calls, *trace, &file));
            *best = [best[0].min((time - start_up) / *calls as f64), size / *calls as f64];
        }
    }
    for ((name, ..), [time, size]) in cases.iter().zip(best) {
        println!("{name:28} {time:7.1} ns {:6.2} x {size:5.0} bytes", time / best[0][0]);
    }

    let mut is_flat = true;
    for (case, many) in [("time", 100_000_000), ("threads", 100_000)] {
        let [few, all] = [many / 20, many].map(|calls| run(case, calls, discarded, &file)[1] / 1e6);
        println!("peak memory, {case}: {few:.1} MB after {}, {all:.1} MB after {many}", many / 20);
        is_flat &= all < 1.25 * few;
    }
    if is_flat && best[3][0] <= TARGET * best[0][0] { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
