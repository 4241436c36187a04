//! What the formats hold. `readers` loads them with the tools that they are for.

use std::collections::HashMap;

use hwc_runtime::profile::{Bound, DECLARED_FLOPS, LATENCY, Metric, Profile, Roofline, WALL_TIME};
use serde_json::{Value, json};

use crate::desk::*;

fn records(text: &str) -> Vec<HashMap<String, String>> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    let named = |record: csv::StringRecord| {
        header.iter().map(String::from).zip(record.iter().map(String::from)).collect()
    };
    reader.records().map(|record| named(record.unwrap())).collect()
}

#[test]
fn csv_has_every_number_in_full_and_leaves_the_uncounted_empty() {
    let desk = Desk::with_job();
    desk.out("report job --sort name -o out/job.CSV");
    let [fft, solve, wait] = &records(&desk.read("out/job.CSV"))[..] else { panic!("three rows") };
    for (row, column, expected) in [
        (fft, "name", "fft"),
        (fft, "calls", "40"),
        (fft, "PAPI_TOT_INS", "60000000000"),
        (fft, "PAPI_TOT_INS.status", "measured"),
        (fft, "WALL_TIME.max", "400000000"),
        (fft, "IPC", "2"),
        (fft, "mflops", "1500"),
        (fft, "ranks.mflops", "3750"),
        (fft, "ranks.slowest", "rank 2"),
        (solve, "WALL_TIME.self", "4000000000"),
        (wait, "PAPI_TOT_INS", ""),
        (wait, "IPC", ""),
    ] {
        assert_eq!(row[column], expected, "{column}");
    }
    let paths = records(&desk.out("report job -f csv --tree --filter wait"));
    assert_eq!(Vec::from_iter(paths.iter().map(|row| &row["path"])), ["solve", "solve > wait"]);
}

/// `serve` is async, has workers and a roofline, and is annotated in two places.
fn diagnosed() -> Profile {
    let mut serve = scope("serve", &[(WALL_TIME, 1000), (LATENCY, 90_000)], vec![]);
    (serve.polls, serve.longest_poll, serve.cancelled) = (30, Some(200), 2);
    (serve.imbalance, serve.parallelism) = (Some(1.5), Some(3.25));
    ["a.rs:1", "b.rs:2"].into_iter().for_each(|place| serve.add_location(place));
    let mut profile = profile(vec![serve]);
    let roofline = Roofline {
        bound: Bound::Dram,
        share: 0.85,
        verdict: "=memory".into(),
        ..Roofline::default()
    };
    profile.categories[0].roofline = Some(roofline.into());
    profile
}

#[test]
fn csv_says_why_a_scope_is_slow() {
    let desk = Desk::new();
    desk.save("p.json", &diagnosed());
    let row = &records(&desk.out("report p.json -f csv"))[0];
    let columns = "LATENCY polls longest_poll cancelled imbalance parallelism roofline.bound \
        roofline.share roofline.verdict location other_locations";
    let cells = Vec::from_iter(columns.split(' ').map(|column| row[column].as_str()));
    assert_eq!(cells.join(" "), "90000 30 200 2 1.5 3.25 DRAM 0.85 '=memory a.rs:1 b.rs:2");
}

#[test]
fn latency_is_left_out_of_the_formats_that_add_up_a_tree() {
    let desk = Desk::new();
    desk.save("p.json", &diagnosed());
    for format in ["hatchet", "papi"] {
        let text = desk.out(&format!("report p.json -f {format}"));
        assert!(text.contains("serve") && !text.contains(LATENCY), "{text}");
    }
    desk.refuses("report p.json -f folded --weight latency", &["--weight", WALL_TIME]);
}

#[test]
fn no_csv_cell_is_a_formula() {
    let desk = Desk::new();
    let mut profile = awkward();
    profile.for_each_row(|row| _ = row.metrics.insert("=event".into(), Metric::unavailable("no")));
    desk.save("p.json", &profile);
    assert_eq!(records(&desk.out("report p.json -f csv")).len(), AWKWARD.len() + 1);
    let rows = records(&desk.out("report p.json -f csv --tree"));
    for cell in rows.iter().flat_map(|row| row.keys().chain(row.values())) {
        assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']), "{cell}");
    }
    for name in ["'=1+1", "a;=b,\"c\""] {
        assert!(rows.iter().any(|row| row["name"] == name), "{name}");
    }
}

#[test]
fn no_name_or_note_steers_a_terminal() {
    let desk = Desk::new();
    let mut profile = awkward();
    profile.notes = AWKWARD.map(String::from).into();
    profile.system.cpu_name = AWKWARD.concat();
    desk.save("p.json", &profile);
    desk.save("other.json", &rank(0, 1));
    let reports = ["text", "csv", "folded"].map(|format| format!("report p.json -f {format}"));
    let diffs = ["text", "md"]
        .map(|format| format!("diff other.json p.json --fail-over time=1 -f {format}"));
    for arguments in reports.iter().chain(&diffs) {
        let Ran { out, err, .. } = desk.run(arguments);
        assert!(out.contains("red"), "{arguments}");
        assert_steers_no_terminal(&(out + &err));
    }
}

#[test]
fn folded_stacks_carry_self_values() {
    let desk = Desk::with_job();
    let times = "solve 4000000000\nsolve;fft 10000000000\nsolve;wait 4000000000\n";
    assert_eq!(desk.out("report job -f folded"), times);
    let cycles = "solve 24000000000\nsolve;fft 30000000000\n";
    assert_eq!(desk.out("report job -f folded --weight papi_tot_cyc"), cycles);
    desk.refuses("report job -f folded --weight IPC", &["--weight", "IPC", CYC]);
}

#[test]
fn a_profile_without_times_or_self_values_folds_all_the_same() {
    let desk = Desk::new();
    let leaf = scope("leaf", &[(DECLARED_FLOPS, 70)], vec![]);
    let mut profile =
        profile(vec![scope("root", &[(DECLARED_FLOPS, 100)], vec![scope("mid", &[], vec![leaf])])]);
    profile.for_each_row(|row| {
        row.metrics.iter_mut().for_each(|(_, metric)| metric.own = None);
        row.metrics.insert(WALL_TIME.into(), Metric::unavailable("simulated"));
    });
    desk.save("p.json", &profile);
    let ran = desk.run("report p.json -f folded");
    assert_eq!(ran.out, "root 30\nroot;mid;leaf 70\n");
    assert!(ran.err.contains(DECLARED_FLOPS), "{ran:?}");
}

#[test]
fn hatchet_rows_are_per_rank_and_a_gap_in_the_ranks_is_closed() {
    let desk = Desk::with_job();
    let fft = |files: &str| {
        let split: Value =
            serde_json::from_str(&desk.out(&format!("report {files} -f hatchet"))).unwrap();
        assert_eq!(split["nodes"][1], json!({"label": "fft", "column": "path", "parent": 0}));
        assert_eq!(split["columns"][5], "time (inc)");
        let rows = split["data"].as_array().unwrap().iter().filter(|row| row[0] == 1);
        Value::from_iter(rows.map(|row| json!([row[1], row[5]])))
    };
    let backwards = "job/p.3.json job/p.2.json job/p.1.json job/p.0.json";
    assert_eq!(fft(backwards), json!([[3, 3.0], [2, 4.0], [1, 2.0], [0, 1.0]]));
    assert_eq!(fft("job/p.1.json job/p.3.json"), json!([[0, 2.0], [1, 3.0]]));
}

#[test]
fn papi_gets_a_file_per_rank_in_a_folder_that_holds_nothing_else() {
    let desk = Desk::with_job();
    let fft = |text: String| {
        serde_json::from_str::<Value>(&text).unwrap()["threads"]["0"]["regions"]["1"].clone()
    };
    assert_eq!(fft(desk.out("report job -f papi"))["real_time_nsec"], "10000000000");
    for _ in 0..2 {
        desk.out("report job -f papi -o papi");
        assert_eq!(fft(desk.read("papi/rank_000002.json"))["PAPI_FP_OPS"], "6000000000");
    }
    desk.refuses("report job/p.0.json -f papi -o papi", &["rank_00000", "holds nothing else"]);
}
