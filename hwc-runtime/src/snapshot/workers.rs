//! What scopes are credited with from the threads that worked for them.

use super::events::Events;
use crate::heap::{self, Map};
use crate::source::{CounterId, CounterSet};
use crate::threads::totals::Totals;
use crate::tree::descriptor::{Ancestor, FLOPS, Options, Role, RowKey, Work};
use crate::tree::flags::{DECLARES_FLOPS, has};
use crate::tree::sums::Sums;

/// One counter over some calls.
#[derive(Clone, Copy, Default)]
pub struct Counted {
    /// Scaled up for multiplexing, if that is allowed.
    pub total: f64,
    pub own: f64,
    /// The ticks of the calls, and their parts in which it was multiplexed out, and had no count.
    pub ticks: f64,
    pub missed_ticks: f64,
    pub uncounted_ticks: f64,
}

impl Counted {
    /// The kernel's enabled and running times give the scale. They leave out the time for which a
    /// thread was blocked, in which no counter could have counted.
    pub fn of(sums: &Sums, counter: CounterId, may_scale: bool) -> Self {
        let ticks = sums.time.total.max(1) as f64;
        let blank = Self { ticks, ..Self::default() };
        if !sums.row.counters.contains(counter) {
            return Self { uncounted_ticks: ticks, ..blank };
        }
        let Some(more) = &sums.more else { return blank };
        let counted = &more.counters[sums.row.counters.rank(counter)];
        let missed =
            if counted.missed == 0 { 0.0 } else { counted.missed as f64 / more.enabled as f64 };
        if missed >= 1.0 {
            return Self { missed_ticks: ticks, ..blank };
        }
        let scale = if may_scale { 1.0 / (1.0 - missed) } else { 1.0 };
        let uncounted_ticks = (counted.uncounted_ticks as f64).min(ticks);
        Self {
            total: counted.amounts.total as f64 * scale,
            own: counted.amounts.own as f64 * scale,
            ticks,
            missed_ticks: missed * (ticks - uncounted_ticks),
            uncounted_ticks,
        }
    }

    pub fn add(&mut self, other: Self) {
        self.total += other.total;
        self.own += other.own;
        self.ticks += other.ticks;
        self.missed_ticks += other.missed_ticks;
        self.uncounted_ticks += other.uncounted_ticks;
    }
}

/// What workers did for one row.
pub struct WorkersTotals {
    pub options: &'static Options,
    pub work: Work,
    /// In the order of the row's counters.
    pub counters: Vec<Counted>,
    /// The ticks that its own workers spent outside any scope.
    pub own_ticks: f64,
}

/// The workers' totals of each row that has any.
pub fn totals(totals: &Totals, events: &Events) -> Map<RowKey, WorkersTotals> {
    let mut all: Map<RowKey, WorkersTotals> = heap::map();
    for region in totals.rows.values() {
        let Role::Worker(innermost, _) = region.options.role else { continue };
        let mut work = region.more.as_ref().map_or([0.0; 2], |more| more.work);
        // What no scope within the region took is the self value of the nearest that counts it.
        let (mut taken, mut own_ticks) = (CounterSet::EMPTY, region.time.own.max(0) as f64);
        for scope in Ancestor::chain(innermost) {
            let more = totals.rows.get(&scope.row).and_then(|sums| sums.more.as_ref());
            let mut covers = scope.covers;
            covers[FLOPS] |= more.is_some_and(|more| has(more.flags, DECLARES_FLOPS));
            work = [0, 1].map(|kind| if covers[kind] { 0.0 } else { work[kind] });

            let ours = all.entry(scope.row).or_insert_with(|| WorkersTotals {
                options: scope.options,
                work: [0.0; 2],
                counters: vec![Counted::default(); scope.row.counters.len()],
                own_ticks: 0.0,
            });
            ours.work = [0, 1].map(|kind| ours.work[kind] + work[kind]);
            ours.own_ticks += std::mem::take(&mut own_ticks);
            let counters = scope.row.counters.iter().filter(|_| !scope.options.all_threads);
            for (sum, counter) in ours.counters.iter_mut().zip(counters) {
                let mut counted = Counted::of(region, counter, events.may_scale(counter));
                if counted.missed_ticks >= counted.ticks {
                    (counted.missed_ticks, counted.uncounted_ticks) = (0.0, counted.ticks);
                }
                sum.add(Counted {
                    own: if taken.contains(counter) { 0.0 } else { counted.own },
                    ..counted
                });
            }
            taken |= scope.row.counters;
        }
    }
    all
}
