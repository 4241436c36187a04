//! `--lines`.

use hwc::hwc_scope;
use hwc_runtime::profile::{Line, Profile};

use crate::harness::{Subject, assert_near, built, row};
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

#[test]
#[ignore = "needs programs/build"]
fn the_planted_line_comes_first_with_the_library_code_that_is_inlined_in_it() {
    let Some(subject) = Subject::new(|| {}) else { return };
    let Some(program) = built("planted") else { return };
    let mut source = include_str!("programs/planted.rs").lines();
    let planted = source.position(|line| line.ends_with("The hot line.")).unwrap() as u32 + 1;
    let outcome = subject.finish(subject.frame().args(["--lines", "--caches=host"]).arg(program));
    assert!(outcome.said.contains(&format!("planted.rs:{planted}  ")), "{}", outcome.said);
    let profile = outcome.counted();
    assert_lines_add_up(&profile, &["PAPI_TOT_INS", "PAPI_FP_OPS", "PAPI_L1_DCM"]);
    let hottest = &profile.categories[0].lines[0];
    assert!(hottest.file.as_ref().unwrap().ends_with("programs/planted.rs"), "{hottest:?}");
    assert_eq!(hottest.line, Some(planted));
    // The compiler may give the loop's last turn to a neighbouring line.
    assert_near(count(hottest, "PAPI_FP_OPS"), 100_000, 10);
    assert_near(count(hottest, "PAPI_L1_DCM"), 50_000, 10);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn lines_add_up_to_self_counts_through_recursion_workers_and_a_reset() {
    fn descend(levels: u32) {
        hwc_scope!("recursive");
        flops(7);
        if levels > 0 {
            descend(levels - 1);
        }
    }
    let Some(subject) = Subject::new(|| {
        hwc_scope!("forgotten", { flops(5) });
        hwc::reset();
        hwc_scope!("outer");
        flops(10_000);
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
        outcome.said.contains("known::flops") && outcome.said.contains("L2 misses"),
        "{}",
        outcome.said
    );
    let profile = outcome.counted();
    assert_lines_add_up(&profile, &["PAPI_TOT_INS", "PAPI_FP_OPS", "PAPI_L1_DCM", "PAPI_L3_DCM"]);
    let hottest = &row(&profile, "outer").lines[0];
    assert!(hottest.function.ends_with("known::flops"), "{hottest:?}");
    assert_eq!(count(hottest, "PAPI_FP_OPS"), 10_011);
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
