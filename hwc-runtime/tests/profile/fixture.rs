//! Files that hwc 0.1 wrote. Every later version must open them: add fixtures, never change these.
//!
//! The program had an open `main` around 20 calls of `FFT` (call i declared 1,000 i flops and
//! 4,000 i bytes), 100 sampled calls, and a region with two workers of half a flop each.

use hwc_runtime::profile::{DECLARED_FLOPS, Profile, Status, WALL_TIME};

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
