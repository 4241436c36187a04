//! More events than the guest's six general counters.
//!
//! Arm ignores a raw code's bits above 16, so r10008, r20008 and so on are different events to hwc
//! and the kernel, and all count instructions.

use std::time::Duration;

use hwc::{count_events, hwc_scope};

use crate::guest::*;

const FIRST: [&str; 5] = ["r10008", "r20008", "r30008", "r40008", "r50008"];
const SECOND: [&str; 5] = ["r60008", "r70008", "r80008", "r90008", "ra0008"];

#[count_events(name = "first", "r10008", "r20008", "r30008", "r40008", "r50008")]
fn first(inside: impl FnOnce()) {
    inside();
}

#[count_events(name = "second", "r60008", "r70008", "r80008", "r90008", "ra0008")]
fn second(inside: impl FnOnce()) {
    inside();
}

#[count_events(
    name = "all",
    "r10008",
    "r20008",
    "r30008",
    "r40008",
    "r50008",
    "r60008",
    "r70008",
    "r80008",
    "r90008",
    "ra0008"
)]
fn all(instructions: u64) {
    work(instructions);
}

/// Checks that an event is scaled to within 2%, and returns its coverage.
#[track_caller]
fn scaled(profile: &Json, category: &str, event: &str, expected: u64) -> f64 {
    let metric = profile.metric(category, event);
    assert_eq!(metric["status"], "scaled", "{event}: {metric}");
    assert_near(number(&metric["total"]), expected, expected / 50);
    metric["coverage"].as_f64().unwrap()
}

#[test]
fn more_events_than_counters_are_scaled_within_2_percent() {
    both_ways(|| {
        all(200_000_000);
        let profile = Json::now();
        for event in FIRST.iter().chain(&SECOND) {
            let coverage = scaled(&profile, "all", event, 200_000_000);
            assert!((0.45..0.55).contains(&coverage), "{event}: {coverage}");
        }
    });
}

#[test]
fn calls_shorter_than_a_time_slice_are_scaled_as_a_sum() {
    both_ways(|| {
        (0..1000).for_each(|_| all(200_000));
        let profile = Json::now();
        for event in FIRST.iter().chain(&SECOND) {
            scaled(&profile, "all", event, 200_000_000);
        }
    });
}

#[test]
fn calls_shorter_than_a_system_call_are_scaled_as_a_sum() {
    both_ways(|| {
        (0..10_000).for_each(|_| all(2000));
        let profile = Json::now();
        for event in FIRST.iter().chain(&SECOND) {
            // hwc's own share cannot be calibrated in a group that is off the PMU at that moment.
            let total = number(&profile.metric("all", event)["total"]);
            assert!((19_600_000..20_000_000 + 10_000 * 1500).contains(&total), "{event}: {total}");
        }
    });
}

#[test]
fn disjoint_scopes_that_each_fit_stay_exact() {
    both_ways(|| {
        hwc_scope!("parent", PAPI_TOT_CYC, PAPI_TOT_INS, {
            for _ in 0..10 {
                first(|| work(5_000_000));
                second(|| work(7_000_000));
            }
        });
        let profile = Json::now();
        for (category, events, length) in
            [("first", FIRST, 5_000_000), ("second", SECOND, 7_000_000)]
        {
            for (event, key) in events.iter().flat_map(|event| [(event, "min"), (event, "max")]) {
                assert_near(profile.measured(category, event, key), length, 10);
            }
        }
        // The switching is taken out, but not the hundred steps by which a child finds that it must.
        assert_near(profile.measured("parent", INSTRUCTIONS, "total"), 120_000_000, 20 * 150);
    });
}

#[test]
fn a_scope_is_exact_again_after_a_multiplexed_one() {
    both_ways(|| {
        all(20_000_000);
        first(|| work(20_000_000));
        assert_near(Json::now().measured("first", FIRST[0], "total"), 20_000_000, 10);
    });
}

#[test]
fn multiplexing_that_begins_in_a_long_scope_covers_only_its_part() {
    both_ways(|| {
        first(|| ());
        // The counters' pages are a second old when the scope begins.
        work(500_000_000);
        hwc::reset();
        first(|| {
            work(400_000_000);
            second(|| work(100_000_000));
        });
        let coverage = scaled(&Json::now(), "first", FIRST[0], 500_000_000);
        assert!((0.89..0.91).contains(&coverage), "{coverage}");
    });
}

#[test]
fn a_recipe_larger_than_the_pmu_is_scaled() {
    let terms: Vec<_> = FIRST.iter().chain(&SECOND[..3]).map(|code| format!("2*{code}")).collect();
    let recipe = format!("PAPI_FP_OPS={}", terms.join("+"));
    under(&[USER_READS, SYSTEM_CALLS], &[("HWC_RECIPES", &recipe)], || {
        hwc_scope!("sum", PAPI_FP_OPS, { work(200_000_000) });
        scaled(&Json::now(), "sum", "PAPI_FP_OPS", 16 * 200_000_000);
    });
}

/// A recipe of seven events, which is one more than the general counters.
const SEVEN_FLOP_EVENTS: &str = "PAPI_FP_OPS=r10008+r20008+r30008+r40008+r50008+r60008+r70008";

#[test]
fn a_scope_that_blocks_is_scaled_by_its_time_on_the_cpu() {
    #[count_events(
        name = "blocking",
        "r10008",
        "r20008",
        "r30008",
        "r40008",
        "r50008",
        "r60008",
        "r70008",
        "r80008"
    )]
    fn blocking(nap: Duration) {
        work(200_000);
        std::thread::sleep(nap);
    }
    both_ways(|| {
        // A few calls have nearly all of the wall time, and no more of the work than the others.
        for call in 0..1000 {
            blocking(Duration::from_millis(if call % 400 == 7 { 1000 } else { 0 }));
        }
        let profile = Json::now();
        for event in FIRST.iter().chain(&SECOND[..3]) {
            scaled(&profile, "blocking", event, 200_000_000);
        }
    });
}

#[test]
fn cycles_and_instructions_stay_exact_while_other_events_are_multiplexed() {
    both_ways(|| {
        hwc_scope!("outer", PAPI_TOT_CYC, PAPI_TOT_INS, { all(200_000_000) });
        let profile = Json::now();
        assert_near(profile.measured("outer", INSTRUCTIONS, "total"), 200_000_000, 2000);
        assert_near(profile.measured("outer", CYCLES, "total"), 400_000_000, 4000);
        scaled(&profile, "all", FIRST[0], 200_000_000);
    });
}

#[test]
fn the_defaults_leave_out_flops_that_would_multiplex() {
    let recipes = format!("{SEVEN_FLOP_EVENTS}; PAPI_DP_OPS=r10008+r20008");
    under(&[USER_READS, SYSTEM_CALLS], &[("HWC_RECIPES", &recipes)], || {
        hwc_scope!("default", { work(50_000_000) });
        let profile = Json::now();
        assert_near(profile.measured("default", INSTRUCTIONS, "total"), 50_000_000, 10);
        assert_near(profile.measured("default", CYCLES, "total"), 100_000_000, OWN_CYCLES);
        assert!(profile.metric("default", "PAPI_FP_OPS")["total"].is_null());
        let notes = profile.notes();
        assert!(notes.contains("HWC_EVENTS=PAPI_TOT_CYC,PAPI_TOT_INS,PAPI_DP_OPS"), "{notes}");
    });
}
