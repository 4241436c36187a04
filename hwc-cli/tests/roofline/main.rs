//! `hwc roofline` on kernels whose answer is known.
//!
//! Which roof is lowest follows from the counts alone, so these tests hold on a busy machine. The
//! benchmark `roofline` checks the shares of real roofs.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod kernels;
#[path = "../../../tests/support/mod.rs"]
mod support;

use std::fs;
use std::process::{Command, Output};

use hwc_runtime::profile::{Bound, Profile, Roofline, Status};

/// The proportions of a server core, a thousand times as fast as any, so that no kernel nears a roof.
const MACHINE: &str = r#"{"threads": 2,
  "one_thread": {"mflops": {"f64": 5e7, "f32": 1e8, "f64_scalar": 12e6},
                 "bytes_per_second": {"L1": 3e14, "L2": 1.5e14, "L3": 6e13, "DRAM": 2e13}}}"#;
const UPDATES: usize = 500_000;

/// Runs `body` in a fresh process under `hwc roofline`, unless Valgrind is missing.
fn run(body: impl FnOnce()) -> Option<(Output, Option<Profile>)> {
    let program = support::child_command(body);
    if Command::new("valgrind").arg("--version").output().is_err() {
        support::skip("Valgrind");
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("machine.json"), MACHINE).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_hwc"));
    for (name, value) in program.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.args(["roofline", "--machine", "machine.json", "-o", "p.json", "--"]);
    command.arg(program.get_program()).args(program.get_args());
    let output = command.envs(kernels::OPENBLAS).current_dir(&folder).output().unwrap();
    let file = fs::read(folder.path().join("p.json")).ok();
    Some((output, file.map(|json| Profile::from_json(&json).unwrap())))
}

fn profile_of(body: impl FnOnce()) -> Option<Profile> {
    let (output, profile) = run(body)?;
    assert!(output.status.success(), "{}", support::stderr(&output));
    Some(profile.expect("a profile"))
}

#[track_caller]
fn placed<'a>(profile: &'a Profile, name: &str) -> &'a Roofline {
    let roofline = profile.category(name).and_then(|row| row.roofline.as_ref());
    roofline.unwrap_or_else(|| panic!("no roofline for {name} in\n{profile}"))
}

#[test]
#[cfg_attr(debug_assertions, ignore = "the hand counts are for optimised code")]
fn streams_sums_and_walks_get_their_levels_bytes_and_evidence() {
    let Some(profile) = profile_of(|| kernels::run(UPDATES)) else { return };
    for triad in kernels::triads(UPDATES) {
        let found = placed(&profile, &triad.name());
        assert_eq!((found.bound, found.status), (triad.level, Status::Simulated), "{found:?}");
        let updates = (triad.elements * triad.sweeps) as f64;
        for level in Bound::ALL.into_iter().filter(|it| found.bytes.contains_key(it.name())) {
            // Two loads and a store. Beyond L1, the stored line is fetched and then written back.
            let expected = match level {
                Bound::L1 => 24.0,
                _ if level <= triad.level => 32.0,
                _ => 0.0,
            };
            let each = found.bytes[level.name()] / updates;
            assert!((each - expected).abs() <= 0.05 * 24.0, "{}: {each} at {level}", triad.name());
        }
        let bytes = if triad.level == Bound::L1 { 24.0 } else { 32.0 };
        assert!((found.intensity.unwrap() * bytes / 2.0 - 1.0).abs() <= 0.05, "{found:?}");
        assert!(found.vectorised.unwrap() > 0.95, "{found:?}");
    }

    let sum = placed(&profile, "dependent sum");
    assert_eq!(sum.verdict, "far below every roof: scalar, 0% vectorised");

    let [rows, columns] = ["by rows", "by columns"].map(|name| placed(&profile, name));
    assert!(columns.verdict.contains("L1 misses move 8× the bytes used"), "{columns:?}");
    assert!(!rows.verdict.contains("misses"), "{rows:?}");
    assert!(rows.mflops.is_none() && rows.bytes_per_second["L1"] > 0.0, "{rows:?}");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn the_lowest_roof_over_openblas_dgemm_is_the_flop_rate() {
    let Some(dgemm) = kernels::dgemm() else { return support::skip("OpenBLAS") };
    let Some(profile) = profile_of(dgemm) else { return };
    let found = placed(&profile, "dgemm");
    assert_eq!((found.bound, found.peak_mflops), (Bound::Compute, Some(5e7)), "{found:?}");
    assert!(found.vectorised.unwrap() > 0.99, "{found:?}");
}

#[test]
fn a_failed_program_keeps_its_exit_status_and_gets_its_verdicts() {
    let Some((output, profile)) = run(|| {
        hwc::hwc_scope!("fill", { std::hint::black_box(vec![1_u8; 1 << 22]) });
        std::process::exit(7);
    }) else {
        return;
    };
    let said = support::stderr(&output);
    assert_eq!(output.status.code(), Some(7), "{said}");
    assert!(said.contains("far below every roof"), "{said}");
    assert!(profile.unwrap().machine.is_some());
}
