//! The fixed cost of a scope in lanes where the same code always counts the same, such as
//! instructions. It is taken out of the scope and of everything around it.

use super::Ledger;
use crate::heap::{self, List};
use crate::record::catalog::SetId;
use crate::record::tag::{EXTRA, NAMED, POLL, SKIPPED};
use crate::source::{CounterId, CounterSet};

/// How one lane set is read on this thread.
#[derive(Clone)]
pub struct Shape {
    pub lanes: CounterSet,
    pub columns: List<Column>,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub lane: usize,
    /// What an empty scope reads.
    bias: i64,
    /// What an empty poll reads besides.
    poll_bias: i64,
}

impl Column {
    /// What an empty scope with these flags reads.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn bias(&self, flags: u64) -> i64 {
        self.bias + if flags & POLL == 0 { 0 } else { self.poll_bias }
    }
}

impl Default for Shape {
    fn default() -> Self {
        Self::new(CounterSet::EMPTY)
    }
}

impl Shape {
    pub fn new(lanes: CounterSet) -> Self {
        let columns = lanes.iter().map(|lane| Column { lane: lane.index(), bias: 0, poll_bias: 0 });
        Self { lanes, columns: heap::collect(columns) }
    }
}

/// A cost that does not depend on which lanes a scope counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extra {
    /// The whole of a call that sampling skips.
    Skipped,
    /// The part of a pause for hwc's own work that lies outside its readings.
    Pause,
    /// What declaring work adds to a scope.
    Declared,
    /// What a run-time name adds.
    Named,
    /// What polling a future adds.
    Poll,
}

/// One calibrated figure.
#[derive(Clone, Copy, Debug)]
pub enum Calibration {
    /// What an empty scope of this set reads.
    Bias(SetId),
    /// What an empty poll reads besides.
    PollBias(SetId),
    /// What it adds to a scope around it.
    Scope(SetId),
    Extra(Extra),
}

struct LaneCosts {
    lane: usize,
    /// By lane set.
    scopes: List<i64>,
    extras: [i64; 5],
}

/// The costs in each lane that has any.
pub struct Costs(List<LaneCosts>);

impl Default for Costs {
    fn default() -> Self {
        Self(heap::list())
    }
}

impl Costs {
    fn of(&mut self, lane: usize) -> &mut LaneCosts {
        let index = self.0.iter().position(|costs| costs.lane == lane).unwrap_or_else(|| {
            self.0.push(LaneCosts { lane, scopes: heap::list(), extras: [0; 5] });
            self.0.len() - 1
        });
        &mut self.0[index]
    }
}

impl Ledger {
    /// Corrects a figure by what a trial found that it had left over.
    pub fn calibrate(&mut self, figure: Calibration, lane: CounterId, left_over: i64) {
        self.flow.add_lane(lane);
        let costs = self.costs.of(lane.index());
        match figure {
            Calibration::Extra(extra) => costs.extras[extra as usize] += left_over,
            Calibration::Scope(set) => {
                costs.scopes.resize(costs.scopes.len().max(set.index() + 1), 0);
                costs.scopes[set.index()] += left_over;
            }
            Calibration::Bias(set) | Calibration::PollBias(set) => {
                let columns = self.shapes[set.index()].columns.iter_mut();
                columns.filter(|column| column.lane == lane.index()).for_each(|column| {
                    let is_poll = matches!(figure, Calibration::PollBias(_));
                    *(if is_poll { &mut column.poll_bias } else { &mut column.bias }) += left_over;
                });
            }
        }
    }

    /// Takes `count` closed scopes out of those that are still open.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn charge(&mut self, flags: u64, set: SetId, count: usize) {
        if self.flow.is_counting() {
            self.exclude(count, |costs| {
                let extra =
                    |flag, extra| if flags & flag == 0 { 0 } else { costs.extras[extra as usize] };
                let measured = costs.scopes.get(set.index()).copied().unwrap_or(0);
                let base =
                    if flags & SKIPPED == 0 { measured } else { extra(SKIPPED, Extra::Skipped) };
                base + extra(EXTRA, Extra::Declared)
                    + extra(NAMED, Extra::Named)
                    + extra(POLL, Extra::Poll)
            });
        }
    }

    pub(super) fn charge_pause(&mut self) {
        self.exclude(1, |costs| costs.extras[Extra::Pause as usize]);
    }

    #[inline(never)]
    fn exclude(&mut self, count: usize, cost: impl Fn(&LaneCosts) -> i64) {
        for costs in &self.costs.0 {
            self.flow.lanes[costs.lane].exclude(cost(costs) * count as i64);
        }
    }
}
