//! Each export, loaded by the tool that it is for. `.ci/suites/exports` installs them.

use std::process::Command;

use hwc_runtime::profile::{DECLARED_FLOPS, WALL_TIME};
use inferno::flamegraph;
use serde_json::{Value, json};

use crate::desk::*;
use crate::support::{skip, stderr};

fn json_of(command: &mut Command, desk: &Desk) -> Value {
    let output = command.current_dir(desk.path("")).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// The titles of a flame graph's frames, such as `fft (1,000 samples, 10.00%)`.
fn frames(folded: &str) -> Vec<String> {
    let mut svg = Vec::new();
    flamegraph::from_lines(&mut flamegraph::Options::default(), folded.lines(), &mut svg).unwrap();
    let svg = String::from_utf8(svg).unwrap();
    svg.split("<title>").skip(1).map(|rest| rest.split("</title>").next().unwrap().into()).collect()
}

#[test]
fn inferno_finds_the_totals() {
    let mut frames = frames(&Desk::with_job().out("report job -f folded"));
    frames.sort();
    let expected = [
        "all (18,000,000,000 samples, 100%)",
        "fft (10,000,000,000 samples, 55.56%)",
        "solve (18,000,000,000 samples, 100.00%)",
        "wait (4,000,000,000 samples, 22.22%)",
    ];
    assert_eq!(frames, expected);
}

#[test]
fn inferno_takes_every_name_for_one_frame() {
    let desk = Desk::new();
    desk.save("p.json", &awkward());
    let frames = frames(&desk.out("report p.json -f folded"));
    let leaves = frames.iter().filter(|title| title.ends_with(" (1,000 samples, 0.88%)")).count();
    assert_eq!((leaves, frames.len()), (2 * AWKWARD.len(), 2 * AWKWARD.len() + 2), "{frames:#?}");
}

#[test]
fn hatchet_finds_the_totals() {
    const SCRIPT: &str = r#"
import hatchet, json
job, names = (hatchet.GraphFrame.from_caliper(file) for file in ["job.json", "names.json"])
rows = job.dataframe.reset_index()
fft = rows[rows["name"] == "fft"].sort_values("rank")
print(json.dumps({
    "order": [node.frame["name"] for node in job.graph.node_order_traverse()],
    "fft time by rank": fft["time (inc)"].astype(float).tolist(),
    "fft calls": int(fft["count"].sum()),
    "self time": float(rows["time"].sum()),
    "self instructions": int(rows["PAPI_TOT_INS"].sum()),
    "root instructions": int(rows[rows["name"] == "solve"]["PAPI_TOT_INS (inc)"].sum()),
    "wait is uncounted": bool(rows[rows["name"] == "wait"]["PAPI_TOT_INS"].isna().all()),
    "awkward nodes": len(names.dataframe),
}))"#;
    let Some(python) = std::env::var_os("TEST_HATCHET_PYTHON") else {
        return skip("a Python with llnl-hatchet, named by TEST_HATCHET_PYTHON");
    };
    let desk = Desk::with_job();
    desk.save("p.json", &awkward());
    desk.out("report job -f hatchet -o job.json");
    desk.out("report p.json -f hatchet -o names.json");
    let expected = json!({
        "order": ["solve", "fft", "wait"],
        "fft time by rank": [1.0, 2.0, 4.0, 3.0],
        "fft calls": 40,
        "self time": 18.0,
        "self instructions": 108 * SECOND,
        "root instructions": 108 * SECOND,
        "wait is uncounted": true,
        "awkward nodes": 2 * AWKWARD.len() + 1,
    });
    assert_eq!(json_of(Command::new(python).args(["-c", SCRIPT]), &desk), expected);
}

#[test]
fn papis_script_finds_the_totals_and_computes_the_same_rates() {
    const SCRIPT: &str = "papi_hl_output_writer";
    if Command::new(SCRIPT).arg("--help").output().is_err() {
        return skip("papi_hl_output_writer, from papi-tools");
    }
    let desk = Desk::with_job();
    let read = |options: &str| json_of(Command::new(SCRIPT).args(options.split(' ')), &desk);
    desk.out("report job -f papi -o ranks/");
    let fft = &read("--source ranks --notation raw")["fft"];
    assert_eq!((&fft["region_count"], &fft["Number of ranks"]), (&json!(40), &json!(4)));
    assert_eq!(fft["real_time_nsec"]["total"], 10 * SECOND);
    assert_eq!(fft[FLOPS]["total"], 15 * SECOND);
    let fft = &read("--source ranks")["fft"];
    assert_eq!([&fft["IPC"], &fft["MFLOPS/s"], &fft["Real time in s"]], [2.0, 1500.0, 4.0]);
    let detail = read("--source ranks --type detail");
    assert_eq!(detail["ranks"]["3"]["threads"]["0"]["regions"]["1"]["Real time in s"], 3.0);

    // A rank that counted less, and awkward names.
    desk.save("job/p.1.json", &profile(vec![timed("fft", SECOND, vec![])]));
    desk.save("job/p.0.json", &awkward());
    assert!(desk.run("report job -f papi -o ranks/").err.contains("Left out"));
    let regions = read("--source ranks --notation raw");
    assert_eq!(regions["fft"]["real_time_nsec"]["total"], 8 * SECOND);
    assert_eq!(regions["fft"][FLOPS], Value::Null);
    assert!(AWKWARD.iter().all(|&name| regions[name]["real_time_nsec"]["total"] == 2000));
}

/// What `go tool pprof` prints for these options, in single-spaced lines.
fn pprof(desk: &Desk, options: &str) -> Vec<String> {
    let mut command = Command::new("go");
    command.args(["tool", "pprof"]).args(options.split(' ')).current_dir(desk.path(""));
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", stderr(&output));
    squeezed(&String::from_utf8(output.stdout).unwrap())
}

#[test]
fn pprof_finds_the_totals_and_the_source_lines() {
    if Command::new("go").arg("version").output().is_err() {
        return skip("go tool pprof, from golang-go");
    }
    let desk = Desk::with_job();
    desk.out("report job -o job.pprof");
    let has = |options: &str, expected: &[&str]| {
        let lines = pprof(&desk, options);
        assert!(expected.iter().all(|&line| lines.iter().any(|it| it == line)), "{lines:#?}");
    };
    // A line has the self value, two shares, the total, its share and the name.
    let times = [
        "Type: WALL_TIME",
        "10s 55.56% 55.56% 10s 55.56% fft",
        "4s 22.22% 77.78% 18s 100% solve",
        "4s 22.22% 100% 4s 22.22% wait",
    ];
    has("-top job.pprof", &times);
    let instructions = [
        "60000000000 55.56% 55.56% 60000000000 55.56% fft",
        "48000000000 44.44% 100% 108000000000 100% solve",
    ];
    has("-top -sample_index=PAPI_TOT_INS job.pprof", &instructions);
    has("-top -sample_index=calls job.pprof", &["40 33.33% 33.33% 40 33.33% fft"]);

    let mut leaf = scope("leaf", &[(WALL_TIME, 700), (DECLARED_FLOPS, 9)], vec![]);
    leaf.add_location("src/leaf.rs:12");
    let mut located = profile(vec![timed("root", 1000, vec![leaf])]);
    located.notes.push("A note.".into());
    desk.save("p.json", &located);
    desk.out("report p.json -f pprof -o p.pb.gz");
    has("-top -lines p.pb.gz", &["700ns 70.00% 70.00% 700ns 70.00% leaf src/leaf.rs:12"]);
    let comments = pprof(&desk, "-comments p.pb.gz");
    assert!(comments[0].starts_with("DECLARED_FLOPS has declared values"), "{comments:?}");
    assert_eq!(comments[1], "A note.");

    desk.save("p.json", &awkward());
    desk.out("report p.json -o names.pprof");
    let lines = pprof(&desk, "-top -unit=ns names.pprof");
    assert_eq!(lines.iter().filter(|line| line.starts_with("2000ns ")).count(), AWKWARD.len());
    assert!(lines.iter().any(|line| line.ends_with("% <[f64; 4] as T>::run")), "{lines:#?}");
}
