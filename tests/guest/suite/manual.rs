//! `EventSet`, `Counter` and `ipc()`.

use std::process::Command;

use hwc::events::{PAPI_DP_OPS, PAPI_FP_OPS, PAPI_TOT_CYC, PAPI_TOT_INS};
use hwc::{Counter, EventSet, hwc_scope};

use crate::guest::*;

/// What `papi_peer.c` runs between its calls.
const LOOP: u64 = 1_000_000;

fn by_event_set() -> u64 {
    let mut set = EventSet::new((PAPI_TOT_INS, PAPI_TOT_CYC)).unwrap();
    set.start().unwrap();
    work(LOOP);
    set.stop().unwrap();
    assert_near(set.at::<1>(), LOOP * CYCLES_PER_INSTRUCTION, 20 * CYCLES_PER_INSTRUCTION);
    set.get(PAPI_TOT_INS)
}

fn by_ipc() -> hwc::Ipc {
    hwc::ipc().unwrap();
    work(LOOP);
    hwc::ipc().unwrap()
}

#[test]
fn an_event_set_reads_a_loop() {
    both_ways(|| {
        assert_near(by_event_set(), LOOP, 20);
        assert_near(hwc_scope!("around", { by_event_set() }), LOOP, 20);
    });
}

#[test]
fn an_event_set_that_does_not_fit_is_refused() {
    let recipes = "PAPI_FP_OPS=r10008+r20008+r30008+r40008; PAPI_DP_OPS=r50008+r60008+r70008";
    under(&[USER_READS], &[("HWC_RECIPES", recipes)], || {
        let error = EventSet::new((PAPI_FP_OPS, PAPI_DP_OPS)).err().unwrap().to_string();
        assert!(error.contains("do not fit"), "{error}");
        EventSet::new((PAPI_FP_OPS, PAPI_TOT_CYC)).unwrap();
    });
}

#[test]
fn a_counter_adds_its_stretches() {
    both_ways(|| {
        let mut counter = Counter::new("stretches");
        for _ in 0..3 {
            counter.start();
            work(LOOP);
            counter.stop();
            work(LOOP);
        }
        assert_near(counter.get(PAPI_TOT_INS).unwrap(), 3 * LOOP, 3 * 20);
        assert_near(Json::now().measured("stretches", INSTRUCTIONS, "total"), 3 * LOOP, 3 * 20);
    });
}

#[test]
fn ipc_reads_a_loop() {
    both_ways(|| {
        let reading = by_ipc();
        assert_near(reading.instructions, LOOP, 50);
        assert!((reading.ipc - 0.5).abs() < 0.001, "{reading:?}");
        assert_near(reading.real_time.as_nanos() as u64, 2 * LOOP, LOOP / 5);
    });
}

#[test]
fn they_agree_with_papi_ipc_to_within_its_bias() {
    let ours = both_ways(|| println!("\nset={} ipc={}", by_event_set(), by_ipc().instructions));
    let theirs = USER_READS.run(Command::new("papi_peer").arg("ipc"));
    let (count, bias) = (printed(&theirs, "loop"), printed(&theirs, "empty"));
    assert_near(count - bias, LOOP, 10);
    for (output, name) in ours.iter().flat_map(|output| [(output, "set"), (output, "ipc")]) {
        assert_near(printed(output, name), count, bias + 10);
    }
}
