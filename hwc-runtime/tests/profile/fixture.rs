//! Files that hwc 0.1 wrote. Every later version must open them: add fixtures, never change these.
//!
//! Those in `fixtures/0.1.0` are from that release's examples. For the other two,
//! the program had an open `main` around 20 calls of `FFT` (call i declared 1,000 i flops and
//! 4,000 i bytes), 100 sampled calls, and a region with two workers of half a flop each.

use hwc_runtime::profile::{DECLARED_FLOPS, Merger, Profile, Status, WALL_TIME};
use serde_json::Value;

const ONE_RANK: &[u8] = include_bytes!("fixtures/format-1.json");
const TWO_RANKS: &[u8] = include_bytes!("fixtures/format-1-merged.json");

#[test]
fn format_1_opens_with_its_values() {
    for (bytes, ranks) in [(ONE_RANK, 1), (TWO_RANKS, 2)] {
        let mut profile = Profile::from_json(bytes).unwrap();
        profile.finish();
        let [main, fft, sampled] = ["main", "FFT", "sampled"].map(|n| profile.category(n).unwrap());
        assert_eq!((main.open, fft.calls, sampled.calls), (ranks, 20 * ranks, 100 * ranks));
        assert_eq!(fft.total(DECLARED_FLOPS), Some((210_000 * ranks).into()));
        assert_eq!((fft.derived["flops/byte"], main.derived["share"]), (0.25, 1.0));
        assert_eq!(fft.metrics["PAPI_FP_OPS"].status, Status::Unavailable);
        assert_eq!(sampled.metrics[WALL_TIME].status, Status::Sampled);
        let worker = profile.node(&["main", "region", "worker"]).unwrap();
        assert_eq!(worker.total(DECLARED_FLOPS), Some(ranks.into()));
        assert_eq!(profile.category("worker").unwrap().threads.as_ref().unwrap().count, 2 * ranks);
        assert_eq!(fft.ranks.as_ref().map(|r| r.slowest.rank), (ranks == 2).then_some(Some(1)));
    }
}

#[test]
fn format_1_histograms_give_the_percentiles_that_were_written() {
    for bytes in [ONE_RANK, TWO_RANKS] {
        let file: serde_json::Value = serde_json::from_slice(bytes).unwrap();
        let profile = Profile::from_json(bytes).unwrap();
        let at = profile.categories.iter().position(|row| row.name == "FFT").unwrap();
        let (row, written) = (&profile.categories[at], &file["categories"][at]);
        for (histogram, written) in [
            (&row.metrics[WALL_TIME].histogram, &written["metrics"][WALL_TIME]),
            (&row.mflops.as_ref().unwrap().histogram, &written["mflops"]),
        ] {
            let histogram = histogram.as_ref().unwrap();
            assert_eq!(histogram.count(), row.calls);
            assert_eq!(Some(histogram.quantile(0.5)), written["p50"].as_f64());
            assert_eq!(Some(histogram.quantile(0.9)), written["p90"].as_f64());
        }
    }
}

/// Checks that `new` has every value of `old` at the same place.
fn assert_keeps(old: &Value, new: &Value, path: &str) {
    match old {
        Value::Object(keys) => {
            keys.iter()
                .for_each(|(key, old)| assert_keeps(old, &new[key], &format!("{path}/{key}")));
        }
        Value::Array(items) => {
            assert_eq!(new.as_array().map(Vec::len), Some(items.len()), "{path}");
            (0..items.len())
                .for_each(|at| assert_keeps(&old[at], &new[at], &format!("{path}/{at}")));
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

#[test]
fn what_the_first_release_saved_opens_whole() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/profile/fixtures/0.1.0");
    let files = std::fs::read_dir(folder).unwrap().map(|file| std::fs::read(file.unwrap().path()));
    let files: Vec<_> =
        files.map(Result::unwrap).chain([ONE_RANK.into(), TWO_RANKS.into()]).collect();
    assert_eq!(files.len(), 8);
    for bytes in files {
        let mut profile = Profile::from_json(&bytes).unwrap();
        let old: Value = serde_json::from_slice(&bytes).unwrap();
        assert_keeps(
            &old,
            &serde_json::from_str(&profile.to_json()).unwrap(),
            &profile.run.program,
        );

        profile.finish();
        let computed: Value = serde_json::from_str(&profile.to_json()).unwrap();
        let table = profile.to_string();
        for (at, row) in profile.categories.iter().enumerate() {
            for key in ["mflops", "derived"] {
                assert_keeps(&old["categories"][at][key], &computed["categories"][at][key], key);
            }
            assert!(table.contains(row.name.rsplit("::").next().unwrap()), "{table}");
        }
        let mut merger = Merger::new();
        [&profile; 2].into_iter().for_each(|profile| merger.add(profile.clone()));
        assert_eq!(merger.finish().categories[0].calls, 2 * profile.categories[0].calls);
    }
}

#[test]
fn a_time_that_still_has_its_overhead_is_flagged_and_not_hidden() {
    let mut profile = Profile::from_json(ONE_RANK).unwrap();
    profile.for_each_row(|row| row.overhead = row.total(WALL_TIME).unwrap().as_u64());
    profile.finish();
    let table = profile.to_string();
    assert!(table.contains("! overhead") && !table.contains("too short"), "{table}");
}
