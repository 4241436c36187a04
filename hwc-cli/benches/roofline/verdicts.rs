//! Kernels whose answer is known must get it, and no share may be above 110%.

use std::process::{Command, ExitCode};

use hwc_runtime::profile::{Bound, Profile};

use crate::kernels;

/// The argument with which this executable is the program under `hwc roofline`.
pub const SUBJECT: &str = "subject";
const UPDATES: usize = 20_000_000;

pub fn run_subject() -> ExitCode {
    kernels::run(UPDATES);
    kernels::dgemm().expect("OpenBLAS is installed")();
    ExitCode::SUCCESS
}

pub fn check() -> bool {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("profile.json");
    let mut command = Command::new(env!("CARGO_BIN_EXE_hwc"));
    command.args(["roofline", "-o"]).arg(&file).arg("--").arg(std::env::current_exe().unwrap());
    let output = command.arg(SUBJECT).envs(kernels::OPENBLAS).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let profile = Profile::from_json(&std::fs::read(file).unwrap()).unwrap();

    let triads = kernels::triads(UPDATES);
    let triads = triads.iter().map(|triad| (triad.name(), Some(triad.level), ""));
    let others = [
        ("dgemm".into(), Some(Bound::Compute), "compute-bound"),
        ("dependent sum".into(), None, "far below every roof: scalar, 0% vectorised"),
        ("by columns".into(), None, "L1 misses move 8× the bytes used"),
    ];
    let mut holds = true;
    println!("\n{:<16}{:<9}{:>6}{:>9}  Verdict", "Kernel", "Bound", "Share", "MFLOP/s");
    for (name, bound, words) in triads.chain(others) {
        let it = profile.category(&name).unwrap().roofline.as_ref().unwrap();
        let is_right = bound.is_none_or(|bound| bound == it.bound)
            && it.verdict.contains(words)
            && it.share <= 1.1;
        let (share, mflops) = (100.0 * it.share, it.mflops.unwrap_or(0.0));
        let wrong = if is_right { "" } else { "  WRONG" };
        println!("{name:<16}{:<9}{share:>5.0}%{mflops:>9.0}  {}{wrong}", it.bound, it.verdict);
        holds &= is_right;
    }
    holds
}
