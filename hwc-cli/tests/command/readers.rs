//! Each export, loaded by the tool that it is for. `.ci/suites/exports` installs them.

use std::process::Command;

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
