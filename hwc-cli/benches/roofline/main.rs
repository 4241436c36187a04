//! `hwc peak` beside `likwid-bench`, and the verdicts of `hwc roofline` under real roofs.
//!
//! `cargo bench -p hwc-cli --bench roofline [-- likwid|verdicts]` needs an idle Linux x86-64
//! machine with Debian's `likwid`, `valgrind` and `libopenblas0-pthread`.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[path = "../../tests/roofline/kernels.rs"]
mod kernels;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod likwid;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod verdicts;

use std::process::ExitCode;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn main() -> ExitCode {
    let holds = match std::env::args().nth(1).as_deref() {
        Some(verdicts::SUBJECT) => return verdicts::run_subject(),
        Some("likwid") => likwid::compare(),
        Some("verdicts") => verdicts::check(),
        _ => likwid::compare() & verdicts::check(),
    };
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn main() -> ExitCode {
    eprintln!("skipped: needs Linux on x86-64");
    ExitCode::SUCCESS
}
