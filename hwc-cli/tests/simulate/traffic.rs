//! The bytes that move between the levels of memory, and the groups of events.
#![allow(unsafe_code)]

use std::arch::x86_64::{_mm_setzero_si128, _mm_sfence, _mm_stream_si128};
use std::hint::black_box;

use hwc::hwc_scope;

use crate::harness::{Subject, assert_near, exact, has_note, row};
use crate::known::flops;

const LEVELS: [&str; 4] = ["L1_BYTES", "L2_BYTES", "L3_BYTES", "DRAM_BYTES"];
/// The lengths at which three arrays of `f64` fit each level and no level before it.
const LENGTHS: [usize; 4] = [1 << 10, 1 << 14, 1 << 17, 1 << 20];

#[inline(never)]
fn triad(a: &mut [f64], b: &[f64], c: &[f64]) {
    a.iter_mut().zip(b.iter().zip(c)).for_each(|(a, (b, c))| *a = b + 3.0 * c);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_triad_moves_its_bytes_as_far_as_the_level_that_holds_it() {
    let Some(subject) = Subject::new(|| {
        for (name, length) in LEVELS.into_iter().zip(LENGTHS) {
            let [mut a, b, c] = black_box([(); 3].map(|()| vec![1.0; length]));
            triad(&mut a, &b, &c);
            hwc_scope!(name, { triad(&mut a, &b, &c) });
        }
        let mut lines = black_box(vec![0_u128; 1 << 12]);
        hwc_scope!("streams");
        // SAFETY: each element is aligned to 16 bytes, and the fence comes before any other use.
        unsafe {
            lines
                .iter_mut()
                .for_each(|it| _mm_stream_si128((&raw mut *it).cast(), _mm_setzero_si128()));
            _mm_sfence();
        }
    }) else {
        return;
    };
    let profile =
        subject.finish(subject.command(&[]).env("HWC_EVENTS", LEVELS.join(","))).counted();
    for (home, (name, length)) in LEVELS.into_iter().zip(LENGTHS).enumerate() {
        for (level, event) in LEVELS.into_iter().enumerate() {
            // Beyond the first level, the array that is written is read first.
            let each = if level == 0 {
                24
            } else if level <= home {
                32
            } else {
                0
            };
            assert_near(
                exact(row(&profile, name), event),
                each * length as u64,
                length as u64 * 3 / 2,
            );
        }
    }
    assert_near(exact(row(&profile, "streams"), "DRAM_BYTES"), 16 << 12, 1000);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn groups_bring_their_events_and_columns() {
    let Some(subject) = Subject::new(|| {
        let [mut a, b, c] = black_box([(); 3].map(|()| vec![1.0; 1 << 16]));
        hwc_scope!("work");
        triad(&mut a, &b, &c);
        flops(1 << 17);
    }) else {
        return;
    };
    let mut command = subject.command(&[]);
    let profile =
        subject.finish(command.env("HWC_EVENTS", "@flops, @Cache,@memory,@branch")).counted();
    let work = row(&profile, "work");
    let flops = ["PAPI_FP_OPS", "VECTOR_FLOPS", "FMA_FLOPS"].map(|event| exact(work, event));
    assert_eq!(flops, [1 << 18, 1 << 17, 0]);
    assert_near(exact(work, "PAPI_L1_DCM"), 3 << 13, 100);
    assert_near(exact(work, "L1_BYTES"), 24 << 16, 500);
    assert_near(exact(work, "PAPI_BR_MSP"), 0, 100);
    assert!(work.derived.iter().any(|(_, &value)| value == 50.0 || value == 0.5), "{profile}");
    assert!(!has_note(&profile, "started empty"), "{profile}");
}
