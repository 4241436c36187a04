//! A scope reads what it ran.

use std::hint::black_box;
use std::process::Command;

use hwc::{count_events, hwc_scope};

use crate::guest::*;
use crate::support;

#[count_events(name = "loop", PAPI_TOT_CYC, PAPI_TOT_INS)]
#[inline(never)]
fn measured_loop(instructions: u64) {
    work(instructions);
}

#[test]
fn a_loop_reads_its_length_and_twice_that_in_cycles() {
    both_ways(|| {
        for length in [100, 10_000, 50_000_000] {
            hwc::reset();
            measured_loop(length);
            let profile = Json::now();
            assert_near(profile.measured("loop", INSTRUCTIONS, "total"), length, 10);
            let cycles = profile.measured("loop", CYCLES, "total");
            assert_near(cycles, length * CYCLES_PER_INSTRUCTION, OWN_CYCLES);
        }
        let ipc = Json::now().category("loop")["derived"]["IPC"].as_f64().unwrap();
        assert!((ipc - 0.5).abs() < 0.001, "{ipc}");
    });
}

#[test]
fn every_form_of_scope_reads_a_loop_within_10() {
    both_ways(|| {
        let name = String::from("run-time name");
        hwc_scope!("default events", { work(5000) });
        hwc_scope!("one event", PAPI_TOT_INS, { work(5000) });
        hwc_scope!("declared", PAPI_TOT_CYC, PAPI_TOT_INS, flops = 7, { work(5000) });
        hwc_scope!("mixed", PAPI_TOT_INS, PAGE_FAULTS, CPU_TIME, "task-clock", { work(5000) });
        hwc_scope!(name.as_str(), PAPI_TOT_INS, { work(5000) });
        // libc takes other paths once there has been a second thread.
        std::thread::spawn(|| hwc_scope!("other thread", { work(5000) })).join().unwrap();
        hwc_scope!("after a thread", { work(5000) });
        let profile = Json::now();
        let counts = profile.0["categories"].as_array().unwrap().iter().map(|row| {
            let name = row["name"].as_str().unwrap();
            (name, profile.measured(name, INSTRUCTIONS, "total"))
        });
        let counts: Vec<_> = counts.collect();
        assert!(
            counts.len() == 7 && counts.iter().all(|(_, n)| n.abs_diff(5000) <= 10),
            "{counts:?}"
        );
    });
}

#[test]
fn an_empty_scope_reads_at_most_10() {
    both_ways(|| {
        for _ in 0..1000 {
            hwc_scope!("empty", PAPI_TOT_CYC, PAPI_TOT_INS);
        }
        let profile = Json::now();
        assert_near(profile.measured("empty", INSTRUCTIONS, "p99"), 0, 10);
        assert_near(profile.measured("empty", INSTRUCTIONS, "total"), 0, 10 * 1000);
    });
}

#[test]
fn a_parent_is_within_20_a_child_of_its_own_work() {
    macro_rules! family {
        ($parent:literal, $child:literal, $($events:tt)*) => {
            hwc_scope!($parent, PAPI_TOT_CYC, PAPI_TOT_INS, {
                work(300_000);
                for _ in 0..black_box(1000) {
                    hwc_scope!($child, $($events)*, { work(100) });
                }
            });
        };
    }
    both_ways(|| {
        family!("same events", "a", PAPI_TOT_CYC, PAPI_TOT_INS);
        family!("clock alone", "b", WALL_TIME);
        family!("more events", "c", PAPI_TOT_INS, "r10008", PAGE_FAULTS);
        let profile = Json::now();
        for parent in ["same events", "clock alone", "more events"] {
            let total = profile.measured(parent, INSTRUCTIONS, "total");
            assert!(total.abs_diff(400_000) <= 20 * 1000, "{parent}: {total}");
        }
        assert_near(profile.measured("same events", INSTRUCTIONS, "self"), 300_000, 20 * 1000);
        assert_near(profile.measured("a", INSTRUCTIONS, "total"), 100_000, 10 * 1000);
    });
}

#[test]
fn a_weighted_recipe_sums_rightly() {
    let recipes = [("HWC_RECIPES", "PAPI_FP_OPS=4*r08+3*r11-r10008; PAPI_DP_OPS=2*r08+5*r10008")];
    under(&[USER_READS, SYSTEM_CALLS], &recipes, || {
        hwc_scope!("sum", PAPI_FP_OPS, PAPI_DP_OPS, { work(50_000_000) });
        let profile = Json::now();
        assert_near(profile.measured("sum", "PAPI_DP_OPS", "total"), 7 * 50_000_000, 7 * 10);
        // A sum that has cycles in it is not calibrated, so hwc's own work stays in.
        assert_near(profile.measured("sum", "PAPI_FP_OPS", "total"), 9 * 50_000_000, 9 * 1000);
        // 9 flops in each 2 ns.
        assert_near(number(&profile.category("sum")["mflops"]["mean"]), 4500, 90);
    });
}

#[test]
fn the_count_agrees_with_perf_stat() {
    let program = support::child_command(|| {
        measured_loop(1_000_000_000);
        println!("\nhwc={}", Json::now().measured("loop", INSTRUCTIONS, "total"));
    });
    let mut perf = Command::new("perf");
    perf.args(["stat", "-x,", "--log-fd=1", "-einstructions:u", "--"]);
    perf.arg(program.get_program()).args(program.get_args());
    perf.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = USER_READS.run(&mut perf);
    let line = output.lines().find(|line| line.contains(",instructions:u,")).expect(&output);
    let (theirs, ours) =
        (line.split(',').next().unwrap().parse().unwrap(), printed(&output, "hwc"));
    // perf also counts the program's start and its report.
    assert!(ours < theirs);
    assert_near(ours, theirs, theirs / 250);
}

#[test]
fn reads_from_user_space_agree_with_system_calls() {
    let outputs = both_ways(|| {
        measured_loop(3_000_000);
        println!("\ncount={}", Json::now().measured("loop", INSTRUCTIONS, "total"));
        let before = reads_so_far();
        (0..100).for_each(|_| measured_loop(100));
        println!("reads={}", reads_so_far() - before);
    });
    assert_near(printed(&outputs[0], "count"), printed(&outputs[1], "count"), 4);
    // Asking takes a few reads itself.
    assert_near(printed(&outputs[0], "reads"), 0, 8);
    assert_near(printed(&outputs[1], "reads"), 200, 16);
}

fn reads_so_far() -> u64 {
    printed(&std::fs::read_to_string("/proc/thread-self/io").unwrap().replace(": ", "="), "syscr")
}

#[test]
fn counts_survive_preemption() {
    both_ways(|| {
        let busy = || {
            hwc_scope!("thread", CONTEXT_SWITCHES);
            (0..10).for_each(|_| measured_loop(10_000_000));
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(busy)));
        let profile = Json::now();
        assert!(profile.measured("thread", "CONTEXT_SWITCHES", "min") >= 10);
        assert_near(profile.measured("loop", INSTRUCTIONS, "min"), 10_000_000, 10);
        assert_near(profile.measured("loop", INSTRUCTIONS, "max"), 10_000_000, 10);
    });
}

#[test]
fn counts_survive_a_32_bit_wrap() {
    both_ways(|| {
        hwc_scope!("whole", { (0..9).for_each(|_| measured_loop(500_000_000)) });
        let profile = Json::now();
        assert_near(profile.measured("whole", INSTRUCTIONS, "total"), 4_500_000_000, 200);
        for key in ["min", "max"] {
            assert_near(profile.measured("loop", INSTRUCTIONS, key), 500_000_000, 10);
            assert_near(profile.measured("loop", CYCLES, key), 1_000_000_000, OWN_CYCLES);
        }
    });
}
