//! Tests of instruction bounds, as a user writes them, for `hwc simulate -- cargo test`.

use std::hint::black_box;
use std::sync::Barrier;

use hwc::events::PAPI_TOT_INS;

static ALL_RUNNING: Barrier = Barrier::new(3);

/// The instructions of a loop, while the other tests run theirs.
fn instructions(turns: u64) -> u64 {
    let turns = black_box(turns);
    ALL_RUNNING.wait();
    let work = || {
        // SAFETY: it changes only the register that it names.
        unsafe { std::arch::asm!("2:", "dec {0}", "jnz 2b", inout(reg) turns => _) }
    };
    let ((), counts) = hwc::measure((PAPI_TOT_INS,), work).unwrap();
    counts.get(PAPI_TOT_INS)
}

#[test]
fn short() {
    assert!((2_000_000..2_000_020).contains(&instructions(1_000_000)));
}

#[test]
fn long() {
    assert!((40_000_000..40_000_020).contains(&instructions(20_000_000)));
}

#[test]
fn over_its_bound() {
    assert!(instructions(3_000_000) <= 5_999_999, "too many instructions");
}
