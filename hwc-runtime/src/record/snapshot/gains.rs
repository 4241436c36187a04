//! What scopes gain from the threads that worked for them.

use std::collections::HashMap;

use super::Tables;
use crate::record::catalog::{Role, RowId};
use crate::record::ledger::stats::{FLOPS, Stats, Work};
use crate::record::totals::Totals;
use crate::source::CounterSet;

/// What workers did for one row.
#[derive(Clone, Default)]
pub struct Gain {
    /// How long they worked.
    pub ticks: f64,
    pub work: Work,
    /// In the order of the row's lanes.
    pub lanes: Vec<LaneGain>,
}

#[derive(Clone, Copy, Default)]
pub struct LaneGain {
    pub total: f64,
    pub own: f64,
    /// The ticks in which the lane was off its counter, for which the sums are scaled if they may be.
    pub missed_ticks: f64,
    /// The ticks of workers that could not count it.
    pub uncounted_ticks: f64,
}

/// The gains of each row that has any.
pub fn of(
    totals: &Totals,
    tables: &Tables,
    may_scale: impl Fn(crate::source::CounterId) -> bool,
) -> HashMap<RowId, Gain> {
    let mut gains: HashMap<RowId, Gain> = HashMap::new();
    for (region, stats) in &totals.rows {
        let Role::Region(context) = tables.points[region.point.index()].options.role else {
            continue;
        };
        let mut work = stats.more.as_ref().map_or([0.0; 2], |more| more.work);
        // What no scope within the region claimed is the self value of the nearest that counts it.
        let mut claimed = CounterSet::EMPTY;
        for scope in context.ancestors.iter().rev() {
            if totals
                .rows
                .get(&scope.row)
                .and_then(|stats| stats.more.as_ref())
                .is_some_and(|more| more.added_flops)
            {
                work[FLOPS] = 0.0;
            }
            let gain = gains.entry(scope.row).or_default();
            gain.ticks += stats.time.total as f64;
            for kind in (0..2).filter(|&kind| !scope.covered[kind]) {
                gain.work[kind] += work[kind];
            }
            gain.lanes.resize(scope.row.lanes.len(), LaneGain::default());
            for (gain, lane) in gain.lanes.iter_mut().zip(scope.row.lanes.iter()) {
                let column = region.lanes.contains(lane).then(|| region.lanes.rank(lane));
                gain.add(stats, column, may_scale(lane), !claimed.contains(lane));
            }
            claimed |= scope.row.lanes;
        }
    }
    gains
}

impl LaneGain {
    fn add(&mut self, region: &Stats, column: Option<usize>, may_scale: bool, is_nearest: bool) {
        let ticks = region.time.total as f64;
        let uncounted =
            region.more.as_ref().map_or(0.0, |more| more.uncounted_ticks as f64).min(ticks);
        let counted = ticks - uncounted;
        let lane = column.and_then(|column| region.lanes.get(column));
        let Some(lane) =
            lane.filter(|lane| lane.missed_ticks == 0.0 || lane.missed_ticks < counted)
        else {
            self.uncounted_ticks += ticks;
            return;
        };
        let scale = if may_scale { super::metrics::scale(counted, lane.missed_ticks) } else { 1.0 };
        self.total += lane.sums.total as f64 * scale;
        self.own += if is_nearest { lane.sums.own as f64 * scale } else { 0.0 };
        self.missed_ticks += lane.missed_ticks;
        self.uncounted_ticks += uncounted;
    }
}
