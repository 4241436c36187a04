//! The sums of many threads.

use super::catalog::{CategoryId, RowId};
use super::ledger::Ledger;
use super::ledger::stats::Stats;
use crate::heap::{self, List, Map};
use crate::profile::Spread;
use crate::source::{CounterSet, Unavailable};

/// The sums of many threads. Times are in ticks.
#[derive(Clone)]
pub struct Totals {
    pub rows: Map<RowId, Stats>,
    /// How each category's time is spread over threads.
    pub spreads: Map<CategoryId, Spread>,
    /// Lanes that some thread could not count, and why.
    pub refusals: List<(CounterSet, Unavailable)>,
    /// Whether some thread had more scopes open than it can measure.
    pub too_deep: bool,
}

impl Totals {
    pub const fn new() -> Self {
        Self { rows: heap::map(), spreads: heap::map(), refusals: heap::list(), too_deep: false }
    }

    /// Adds one thread.
    pub fn add(&mut self, ledger: &mut Ledger) {
        let mut ticks: Map<CategoryId, u64> = heap::map();
        ledger.visit(|row, category, stats| {
            self.rows.entry(row).or_default().merge(stats);
            if category != CategoryId::NONE {
                let skipped = stats.extrapolate_time().map_or(0.0, |estimate| estimate.total);
                *ticks.entry(category).or_default() += stats.time.total as u64 + skipped as u64;
            }
        });
        for (category, ticks) in ticks {
            self.spreads.entry(category).or_default().absorb(&Spread::of(ticks));
        }
        for &refusal in &ledger.refusals {
            if !self.refusals.contains(&refusal) {
                self.refusals.push(refusal);
            }
        }
        self.too_deep |= ledger.too_deep;
    }
}
