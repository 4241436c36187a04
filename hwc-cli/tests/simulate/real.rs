//! Real code: against Valgrind's own tools, and with scopes all through it.

use std::hint::black_box;
use std::path::Path;
use std::process::Command;

use hwc::hwc_scope;
use hwc_runtime::profile::{Profile, Status};

use crate::harness::{HWC, Subject, built, exact, row, support};

fn parse_markdown(rounds: usize) {
    let text = include_str!("programs/page.md").repeat(rounds * 2000);
    black_box(pulldown_cmark::Parser::new(&text).count());
}

fn parse_json(rounds: usize) {
    let record =
        r#"{"name": "caf\u00e9", "sizes": [1, 2.5, 3e9], "more": {"a": null, "b": true}},"#;
    let text = format!("[{}0]", record.repeat(rounds * 20_000));
    black_box(serde_json::from_str::<serde_json::Value>(&text).unwrap());
}

/// Callgrind counts each turn of a `rep` instruction, where a CPU and hwc count one. This keeps
/// glibc's `memcpy` and `memset` from using any.
const NO_REP: (&str, &str) = (
    "GLIBC_TUNABLES",
    "glibc.cpu.x86_rep_movsb_threshold=0x7fffffffffff:glibc.cpu.x86_rep_stosb_threshold=0x7fffffffffff",
);

/// Runs `work` in a scope, as many times as `ROUNDS` says.
fn in_scope(work: fn(usize)) {
    let rounds = std::env::var("ROUNDS").unwrap().parse().unwrap();
    hwc_scope!("work", { work(rounds) });
}

/// The totals that one of Valgrind's tools gives for the work alone: those of a run with it, less
/// those of a run without.
fn counted_by(subject: &Subject, options: &[&str]) -> impl Fn(&[&str]) -> u64 + use<> {
    let [with, without] = ["1", "0"].map(|rounds| {
        let mut valgrind = subject.program("valgrind");
        valgrind.args(options).args(subject.words()).envs([("ROUNDS", rounds), NO_REP]);
        let output = valgrind.current_dir(subject.folder.path()).output().unwrap();
        assert!(output.status.success(), "{}", support::stderr(&output));
        let text = std::fs::read_to_string(subject.folder.path().join("out")).unwrap();
        let words =
            |key| text.lines().find_map(|it| it.strip_prefix(key)).unwrap().split_whitespace();
        let counts = words("summary:").map(|count| count.parse::<u64>().unwrap());
        words("events:").map(String::from).zip(counts).collect::<std::collections::HashMap<_, _>>()
    });
    move |events| {
        let sum = |counts: &std::collections::HashMap<_, u64>| {
            events.iter().map(|&it| counts[it]).sum::<u64>()
        };
        sum(&with) - sum(&without)
    }
}

fn agrees_with_callgrind_and_cachegrind(subject: Option<Subject>) {
    let Some(subject) = subject else { return };
    let mut command = subject.command(&["--caches", "standard", "--"]);
    let profile = subject.finish(command.envs([("ROUNDS", "1"), NO_REP])).counted();
    let check = |event, theirs: u64, tolerance: f64| {
        let ours = exact(row(&profile, "work"), event);
        println!("{event}: {ours} against {theirs}");
        assert!((ours as f64 / theirs as f64 - 1.0).abs() < tolerance, "{event}");
    };
    let callgrind = counted_by(&subject, &["--tool=callgrind", "--callgrind-out-file=out"]);
    check("PAPI_TOT_INS", callgrind(&["Ir"]), 0.001);
    // Cachegrind has two levels, so its last stands for each of the outer ones in turn.
    for (last, event) in
        [("--LL=1048576,16,64", "PAPI_L2_DCM"), ("--LL=8388608,16,64", "PAPI_L3_DCM")]
    {
        let first = ["--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64"];
        let options = [&["--tool=cachegrind", "--cachegrind-out-file=out", last], &first[..]];
        let cachegrind = counted_by(&subject, &options.concat());
        check("PAPI_L1_DCM", cachegrind(&["D1mr", "D1mw"]), 0.01);
        check(event, cachegrind(&["DLmr", "DLmw"]), 0.01);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_markdown_parser_counts_as_under_callgrind_and_cachegrind() {
    agrees_with_callgrind_and_cachegrind(Subject::new(|| in_scope(parse_markdown)));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_json_parser_counts_as_under_callgrind_and_cachegrind() {
    agrees_with_callgrind_and_cachegrind(Subject::new(|| in_scope(parse_json)));
}

#[test]
#[ignore = "needs programs/build"]
fn every_row_of_an_annotated_crate_is_exact_adds_up_and_repeats() {
    let Some(subject) = Subject::new(|| {}) else { return };
    for (name, least_rows) in [("dozen", 14), ("every", 100)] {
        let Some(program) = built(name) else { return };
        let run =
            || subject.finish(subject.frame().arg("--lines").arg(&program).arg("20")).counted();
        let (first, second) = (run(), run());
        assert!(first.categories.len() >= least_rows, "{first}");
        for event in ["PAPI_TOT_INS", "PAPI_LD_INS", "PAPI_SR_INS", "PAPI_BR_INS", "PAPI_FP_OPS"] {
            let own = first.categories.iter().map(|row| row.own(event).unwrap().as_u64());
            assert_eq!(own.sum::<u64>(), exact(row(&first, "all"), event), "{name}: {event}");
            for ((_, node), (_, again)) in first.walk().zip(second.walk()) {
                let total = exact(node, event);
                assert!(total.abs_diff(exact(again, event)) <= total / 10_000, "{}", node.name);
                assert!(node.children.iter().all(|it| exact(it, event) <= total), "{}", node.name);
            }
        }
        assert!(
            first
                .categories
                .iter()
                .all(|row| row.metrics["PAPI_TOT_INS"].status == Status::Simulated)
        );
        crate::lines::assert_lines_add_up(&first, &["PAPI_TOT_INS"]);
    }
}

#[test]
#[ignore = "needs programs/build"]
fn the_gate_passes_a_rename_and_fails_one_slow_call_in_sixty_thousand() {
    let Some(subject) = Subject::new(|| {}) else { return };
    let (Some(dozen), Some(renamed)) = (built("dozen"), built("renamed")) else { return };
    let save = |name: &str, program: &Path, slow: &str| {
        let profile: Profile =
            subject.finish(subject.frame().arg(program).args(["20", slow])).counted();
        let path = subject.folder.path().join(name);
        std::fs::write(&path, profile.to_json()).unwrap();
        path
    };
    let base = save("base", &dozen, "1");
    for (new, code) in [(save("renamed", &renamed, "1"), 0), (save("slow", &dozen, "2000"), 1)] {
        let mut diff = Command::new(HWC);
        diff.arg("diff").arg(&base).arg(new).args(["--fail-over", "PAPI_TOT_INS=0.5%"]);
        let output = diff.output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{}", String::from_utf8_lossy(&output.stdout));
    }
}

#[test]
#[ignore = "needs programs/build"]
fn instruction_bounds_hold_in_tests_that_run_in_parallel() {
    let Some(subject) = Subject::new(|| {}) else { return };
    let Some(manifest) = built("Cargo.toml") else { return };
    let mut command = subject.frame();
    command.args([env!("CARGO"), "test", "--release", "--test=bounds", "--manifest-path"]);
    command.arg(&manifest).arg("--target-dir").arg(manifest.ancestors().nth(2).unwrap());
    let outcome = subject.finish(command.args(["--", "--test-threads=3"]));
    outcome.assert_refused(101, "read its own counts");
    let printed = String::from_utf8_lossy(&outcome.output.stdout);
    let wanted =
        ["short ... ok", "long ... ok", "over_its_bound ... FAILED", "too many instructions"];
    assert!(wanted.iter().all(|words| printed.contains(words)), "{printed}");
}
