//! Profiles as data: histograms, rates, formulas, the file, merging and the table.

mod build;
mod file;
mod fixture;
mod formula;
mod histogram;
mod intervals;
mod merge;
mod over_time;
mod rates;
mod table;

use proptest::test_runner::{Config, RngSeed};

/// The same few cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
