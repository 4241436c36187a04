//! Scopes that name misses. They turn the models on for their whole executable, so they have one
//! to themselves.
#![cfg(target_os = "linux")]

#[path = "simulate/harness.rs"]
mod harness;

use std::hint::black_box;

use harness::{Subject, assert_near, exact, has_note, row};
use hwc::hwc_scope;

const LINE: usize = 64;

fn sweep(bytes: &[u8]) {
    bytes.iter().step_by(LINE).for_each(|byte| _ = black_box(*byte));
}

fn scopes() {
    for (name, size) in [("fits", 1 << 20), ("too large", 16 << 20)] {
        let bytes = black_box(vec![1; size]);
        sweep(&bytes);
        hwc_scope!(name, PAPI_L1_DCM, "cache-misses", { sweep(&bytes) });
    }
    for (name, mask) in [("steady", 0), ("random", 1 << 40)] {
        let (mut state, mask) = black_box((1_u64, mask));
        hwc_scope!(name, PAPI_BR_MSP);
        for _ in 0..20_000 {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            if state & mask != 0 {
                black_box(state);
            }
        }
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_scope_that_names_misses_gets_them() {
    let Some(subject) = Subject::new(scopes) else { return };
    let profile = subject.run().counted();
    let count = |name, event| exact(row(&profile, name), event);
    let lines = |size: usize| (size / LINE) as u64;
    assert_near(count("fits", "PAPI_L1_DCM"), lines(1 << 20), 200);
    assert_near(count("fits", "cache-misses"), 0, 200);
    assert_near(count("too large", "cache-misses"), lines(16 << 20), 200);
    assert_near(count("steady", "PAPI_BR_MSP"), 0, 200);
    assert_near(count("random", "PAPI_BR_MSP"), 10_000, 1000);
    assert!(has_note(&profile, "32 KiB, 8-way"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn behind_a_script_the_models_start_with_the_program_too() {
    let Some(subject) = Subject::new(scopes) else { return };
    let words = subject.words();
    let mut command = subject.frame();
    command.env("PROGRAM", &words[0]).args(["sh", "-c", r#""$PROGRAM" "$@""#, "sh"]);
    let profile = subject.finish(command.args(&words[1..])).counted();
    assert_near(exact(row(&profile, "fits"), "cache-misses"), 0, 200);
    assert!(!has_note(&profile, "started empty"), "{profile}");
}
