use hwc_runtime::profile::{
    COUNTED_FLOPS, DECLARED_FLOPS, Histogram, MAX_DEPTH, Merger, Metric, Profile, ReadError,
    Status, WALL_TIME,
};
use serde_json::{Value, json};

use crate::build::*;

fn sample() -> Profile {
    let fft = scope("FFT", &[100, 200, 700])
        .with(DECLARED_FLOPS, Status::Declared, 5000)
        .set(COUNTED_FLOPS, Metric::unavailable("no PMU"))
        .counting(CYC, 400)
        .with(INS, Status::Scaled, 1000)
        .rates(&[2000, 8000, 16000]);
    let mut mixed = scope("<\"é\n>", &[7]).counting(CYC, u64::MAX).counting(INS, 3);
    mixed.absorb(scope("", &[11]));
    with_formulas(profile([scope("solve", &[3000]).over([fft, mixed])]), "third=calls/9")
}

fn read(value: &Value) -> Result<Profile, ReadError> {
    Profile::from_json(value.to_string().as_bytes())
}

/// The keys that every profile has, and no others.
fn fixed_keys() -> Value {
    json!({
        "format": 1,
        "system": {"cpu_name": "x", "page_size": 4096, "total_memory": 2, "free_memory": 1},
        "categories": [{
            "name": "FFT", "calls": 4, "open": 0,
            "metrics": {
                "WALL_TIME": {"status": "measured", "total": 100, "self": 90,
                              "min": 10, "p50": 20, "p90": 30, "p99": 40, "max": 40},
                "PAPI_FP_OPS": {"status": "unavailable", "reason": "no PMU"},
                "DECLARED_FLOPS": {"status": "declared", "total": 500}},
            "mflops": {"status": "declared", "mean": 5000.0, "p50": 4000.5, "p99": 9000.0},
            "derived": {"own": 1.5}}],
        "tree": [{"name": "FFT", "calls": 4,
                  "metrics": {"WALL_TIME": {"total": 100, "self": 90}}, "children": []}],
        "notes": ["a note"]
    })
}

#[test]
fn the_fixed_keys_hold_the_right_values() {
    let mut file: Value = serde_json::from_str(&sample().to_json()).unwrap();
    assert_eq!((&file["format"], &file["system"]["page_size"]), (&json!(1), &json!(4096)));
    assert_eq!(file["tree"][0]["children"][0]["children"], json!([]));
    assert_eq!(file["tree"][0]["metrics"]["WALL_TIME"]["self"], json!(1982));
    assert_eq!(file["categories"][0]["mflops"]["status"], "unavailable");
    let fft = &mut file["categories"][1];
    fft["metrics"]["WALL_TIME"].as_object_mut().unwrap().remove("histogram").unwrap();
    let time = json!({"status": "measured", "total": 1000, "self": 1000,
                      "min": 100, "p50": 200, "p90": 700, "p99": 700, "max": 700});
    assert_eq!(fft["metrics"]["WALL_TIME"], time);
    assert_eq!(fft["metrics"]["PAPI_FP_OPS"], json!({"status": "unavailable", "reason": "no PMU"}));
    assert_eq!((&fft["calls"], &fft["open"]), (&json!(3), &json!(0)));
    assert_eq!((&fft["mflops"]["mean"], &fft["mflops"]["p50"]), (&json!(5000.0), &json!(8000.0)));
    assert_eq!(fft["derived"], json!({"IPC": 2.5, "third": 1.0 / 3.0}));
    assert_eq!(fft["derived_status"], json!({"IPC": "scaled"}));
}

#[test]
fn times_are_integers_though_ticks_are_not() {
    let histogram = Some(Histogram::new(2.4, 90.6, [(2.4, 1), (23.4, 5), (90.6, 1)]));
    let fractional = Metric { histogram, ..Metric::new(Status::Measured, 210.4, 210.4) };
    let row =
        scope("a", &[0; 7]).set(WALL_TIME, fractional.clone()).set(DECLARED_FLOPS, fractional);
    let file: Value = serde_json::from_str(&profile([row]).to_json()).unwrap();
    let metrics = &file["categories"][0]["metrics"];
    let times = ["total", "self", "min", "p50", "max"].map(|key| metrics[WALL_TIME][key].as_u64());
    assert_eq!(times, [210, 210, 2, 23, 91].map(Some));
    assert_eq!(metrics[DECLARED_FLOPS]["min"], json!(2.4));
}

#[test]
fn a_profile_reopens_as_it_was() {
    assert_eq!(Profile::from_json(sample().to_json().as_bytes()), Ok(sample()));
}

#[test]
fn an_editor_may_add_a_bom_crlf_and_keys() {
    let mut file: Value = serde_json::from_str(&sample().to_json()).unwrap();
    for path in ["", "/system", "/categories/0", "/categories/0/metrics/WALL_TIME", "/tree/0"] {
        file.pointer_mut(path).unwrap()["later"] = json!({"a": [1, null]});
    }
    let text = format!("\u{feff}{file:#}\n").replace('\n', "\r\n");
    assert_eq!(Profile::from_json(text.as_bytes()), Ok(sample()));
}

#[test]
fn a_tool_may_rewrite_whole_numbers_as_floats() {
    let text = fixed_keys().to_string().replace(":4,", ":4.0,").replace(":1,", ":1.0,");
    assert!(text.contains(r#""calls":4.0"#) && text.contains(r#""format":1.0"#));
    assert_eq!(Profile::from_json(text.replace("4096", "4.096e3").as_bytes()), read(&fixed_keys()));
    let error = Profile::from_json(text.replace(":4.0,", ":4.5,").as_bytes()).unwrap_err();
    assert!(error.to_string().contains("found 4.5, at /categories/0/calls"), "{error}");
}

#[test]
fn the_optional_keys_need_only_their_main_parts() {
    let mut file = fixed_keys();
    file["machine"] = json!({"one_thread": {"mflops": {"f64": 9}, "bytes_per_second": {"L1": 2}},
                             "all_threads": {}});
    let keys = json!({
        "roofline": {"bound": " dram", "share": 0.5},
        "lines": [{"function": "f", "metrics": {"PAPI_TOT_INS": 3}}],
        "by_thread": [{"name": "w", "calls": 4, "metrics": {"WALL_TIME": {"total": 100}}}],
        "imbalance": 1.5, "parallelism": 2, "polls": 9, "cancelled": 1,
        "series": {"step": 16, "calls": [4], "time": [100]}});
    file["categories"][0].as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    let profile = read(&file).unwrap();
    assert_eq!(profile.machine.as_ref().unwrap().one_thread.mflops["f64"], 9.0);
    let written: Value = serde_json::from_str(&profile.to_json()).unwrap();
    for key in ["lines", "imbalance", "polls", "cancelled", "series"] {
        assert_eq!(written["categories"][0][key], keys[key]);
    }
    assert_eq!(written["categories"][0]["roofline"]["bound"], "DRAM");
    assert_eq!(read(&written), Ok(profile));
}

#[test]
fn the_fixed_keys_alone_are_a_profile() {
    let mut profile = read(&fixed_keys()).unwrap();
    profile.finish();
    let fft = profile.category("FFT").unwrap();
    assert_eq!(fft.metrics[WALL_TIME].summary().p90, Some(30.into()));
    assert_eq!(fft.mflops.as_ref().unwrap().summary().p50, Some(4000.5.into()));
    assert_eq!((fft.rate().unwrap().number, fft.derived["own"]), (5000.0, 1.5));
    assert_eq!(Profile::from_json(profile.to_json().as_bytes()), Ok(profile));
}

#[test]
fn percentiles_without_histograms_are_not_merged() {
    let mut merger = Merger::new();
    merger.add(read(&fixed_keys()).unwrap());
    merger.add(profile([scope("FFT", &[5])]));
    merger.add(profile([scope("FFT", &[70])]));
    let summary = merger.finish().categories[0].metrics[WALL_TIME].summary();
    assert_eq!((summary.min, summary.p50, summary.max), (Some(5.into()), None, Some(70.into())));
}

#[test]
fn the_deepest_tree_reopens_and_a_deeper_one_is_refused() {
    let deepest = profile([chain(MAX_DEPTH)]);
    assert!(Profile::from_json(deepest.to_json().as_bytes()) == Ok(deepest));
    for depth in [MAX_DEPTH + 1, 20_000] {
        let node = r#"[{"name":"a","calls":1,"metrics":{},"children":"#;
        let tree = format!("{}[]{}", node.repeat(depth), "}]".repeat(depth));
        let text = format!(r#"{{"format":1,"tree":{tree}}}"#);
        let error = Profile::from_json(text.as_bytes()).unwrap_err();
        assert!(error.to_string().contains("deeper than 200"), "{error}");
    }
}

#[test]
fn a_file_cut_anywhere_is_called_cut() {
    let text =
        profile([scope("é\n", &[1, 30]).with(DECLARED_FLOPS, Status::Declared, 7)]).to_json();
    let text = text.replacen('{', r#"{"later":[false,true,null,-1.5e-3,"\ud83d\ude80"],"#, 1);
    for bytes in 1..text.trim_end().len() {
        assert_eq!(Profile::from_json(&text.as_bytes()[..bytes]), Err(ReadError::Cut { bytes }));
    }
}

#[test]
fn broken_json_is_located_and_deep_json_is_refused() {
    let error = |text: &str| Profile::from_json(text.as_bytes()).unwrap_err().to_string();
    assert!(error("{\"format\": 1,\n \"notes\": [1 2]}").contains("expected a string"));
    assert!(error("{\"format\": 1,\n \"later\": [1 2]}").ends_with("in line 2, column 14"));
    assert!(error(&sample().to_json().repeat(2)).contains("end of file expected"));
    let nested = format!(r#"{{"format":1,"later":{}"#, r#"[{"a":"#.repeat(100_000));
    assert!(error(&nested).contains("nests deeper than 512"));
}

#[test]
fn other_files_are_told_apart() {
    let error = |text: &[u8]| Profile::from_json(text).unwrap_err();
    for text in ["", " \r\n", "\u{feff}"] {
        assert_eq!(error(text.as_bytes()), ReadError::Empty);
    }
    let foreign: [&[u8]; 6] =
        [b"\x7fELF", b"[1]", b"{}", br#"{"format":"csv"}"#, b"{a:1}", b"\xff\xfe{\0"];
    for text in foreign {
        assert!(matches!(error(text), ReadError::Foreign(_)), "{text:?}");
    }
    assert_eq!(error(b"\x1f\x8b\x08"), ReadError::Compressed { format: "gzip", tool: "gunzip" });
    assert_eq!(error(br#"{"categories":7,"format":2}"#), ReadError::Newer { format: 2 });
    let mut readable = fixed_keys();
    readable["format"] = json!(3);
    assert_eq!(read(&readable), Err(ReadError::Newer { format: 3 }));
}

#[test]
fn contradictions_are_named() {
    let (row, time) = ("/categories/0", "/categories/0/metrics/WALL_TIME");
    let twice = json!([fixed_keys()["categories"][0], fixed_keys()["categories"][0]]);
    for (path, key, value, cause) in [
        (row, "open", json!(5), "more open calls"),
        (
            row,
            "calls",
            json!("4"),
            r#"expected a whole number from 0 to 18446744073709551615, found "4", at /categories/0/calls"#,
        ),
        (time, "total", json!(-1), "negative"),
        (time, "total", Value::Null, "no total"),
        (time, "status", json!("guessed"), "one of measured, simulated"),
        (time, "coverage", json!(1.5), "coverage"),
        (time, "p50", json!(41), "out of order"),
        (time, "histogram", json!([1, 2, 3]), "without a count"),
        (time, "histogram", json!([u64::MAX, 1]), "impossible bucket"),
        (row, "series", json!({"step": 1, "calls": [1], "time": []}), "series"),
        (row, "derived", (0..1025).map(|n| (n.to_string(), n)).collect(), "more than 1024"),
        ("", "categories", twice, "occurs twice"),
    ] {
        let mut file = fixed_keys();
        file.pointer_mut(path).unwrap()[key] = value;
        let error = read(&file).unwrap_err();
        assert!(matches!(&error, ReadError::Inconsistent(why) if why.contains(cause)), "{error}");
    }
}
