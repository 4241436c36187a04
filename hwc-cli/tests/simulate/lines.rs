//! `--lines`.

use std::hint::black_box;

use hwc::hwc_scope;
use hwc_runtime::profile::{Line, Profile};

use crate::harness::{Subject, row, support};
use crate::known::flops;

fn count(line: &Line, event: &str) -> u64 {
    line.metrics.get(event).map_or(0, |amount| amount.as_u64())
}

#[track_caller]
pub fn assert_lines_add_up(profile: &Profile, events: &[&str]) {
    for row in &profile.categories {
        for event in events {
            let sum: u64 = row.lines.iter().map(|line| count(line, event)).sum();
            assert_eq!(sum, row.own(event).unwrap().as_u64(), "{event} of {}", row.name);
        }
    }
}

const HOT_LINE: u32 = line!() + 4;
#[inline(never)]
fn planted(values: &[f64]) -> f64 {
    let first = black_box(values[0]);
    let sum: f64 = values.iter().step_by(8).map(|value| value * value).sum();
    first + sum
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn lines_add_up_to_self_counts_and_the_planted_one_comes_first() {
    const LENGTH: usize = 400_000;
    fn descend(levels: u32) {
        hwc_scope!("recursive");
        flops(7);
        if levels > 0 {
            descend(levels - 1);
        }
    }
    let Some(subject) = Subject::new(|| {
        let values = black_box(vec![0.5; LENGTH]);
        hwc_scope!("forgotten", { flops(5) });
        hwc::reset();
        hwc_scope!("outer");
        black_box(planted(&values));
        descend(4);
        let parent = hwc::current();
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let _work = parent.enter();
                flops(11);
                descend(0);
            });
        });
    }) else {
        return;
    };
    let outcome = subject.finish(&mut subject.command(&["--lines", "--caches=standard", "--"]));
    assert!(
        outcome.said.contains("lines::planted") && outcome.said.contains("L2 misses"),
        "{}",
        outcome.said
    );
    let profile = outcome.counted();
    assert_lines_add_up(&profile, &["PAPI_TOT_INS", "PAPI_FP_OPS", "PAPI_L1_DCM", "PAPI_L3_DCM"]);
    let hottest = &row(&profile, "outer").lines[0];
    assert!(hottest.function.contains("planted"), "{hottest:?}");
    if hottest.file.is_none() {
        return support::skip("debug information");
    }
    // The loop is all in iterators of the standard library, which are inlined there.
    assert!(hottest.file.as_ref().unwrap().ends_with("simulate/lines.rs"), "{hottest:?}");
    assert_eq!(hottest.line, Some(HOT_LINE));
    assert!(count(hottest, "PAPI_L1_DCM") >= (LENGTH / 8 - 10) as u64, "{hottest:?}");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_scope_of_all_threads_has_the_lines_of_threads_in_no_scope() {
    let Some(subject) = Subject::new(|| {
        hwc_scope!("pool", all_threads);
        std::thread::spawn(|| flops(50_000)).join().unwrap();
    }) else {
        return;
    };
    let profile = subject.finish(&mut subject.command(&["--lines", "--"])).counted();
    assert_lines_add_up(&profile, &["PAPI_TOT_INS", "PAPI_FP_OPS"]);
    let hottest = &row(&profile, "pool").lines[0];
    assert!(
        hottest.function.ends_with("flops") && count(hottest, "PAPI_FP_OPS") == 50_000,
        "{hottest:?}"
    );
}
