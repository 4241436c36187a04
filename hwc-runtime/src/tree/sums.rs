//! The sums over the calls of one row. Times are in clock ticks.

use super::arena::Id;
use super::buffer::{Count, Details, FinishedCall, Used};
use super::descriptor::{FLOPS, Options, RowKey, Work};
use super::flags::*;
use super::nodes::Node;
use super::parallel::Balance;
use super::series::{Series, Step};
use super::tally::Tally;
use crate::heap::{self, Boxed, List};
use crate::source::CounterSet;

/// The sums of time or of one counter.
#[derive(Clone, Default)]
pub struct Amounts {
    /// Over outermost calls.
    pub total: i64,
    /// Over all calls.
    pub own: i64,
    /// Over whole outermost calls.
    pub tally: Tally,
    /// The sum of sampled calls' totals, each times the number of calls that it stands for.
    pub weighted: f64,
}

#[derive(Clone, Default)]
pub struct CounterSums {
    pub amounts: Amounts,
    /// The enabled nanoseconds in which it was not counting.
    pub missed: u64,
    /// The ticks of calls for which it has no count at all.
    pub uncounted_ticks: i64,
}

/// The CPU time, in nanoseconds, of long calls during which other threads were busy.
#[derive(Clone, Copy, Default)]
pub struct Concurrent {
    /// What the other threads used.
    pub others: u64,
    /// The part of that from calls whose own thread was mostly waiting.
    pub while_waiting: u64,
}

/// What plain timed calls do not need.
#[derive(Clone, Default)]
pub struct More {
    /// In the order of the row's counters.
    pub counters: List<CounterSums>,
    /// The nanoseconds for which the counters were enabled.
    pub enabled: u64,
    pub work: Work,
    pub own_work: Work,
    /// The part of `work` that skipped calls declared.
    pub skipped_work: Work,
    /// The declarations and time of calls that were not measured from start to end. A declaration
    /// is for a whole call, so it makes no rate with a part of that call's time.
    pub unfinished_work: Work,
    pub unfinished_ticks: i64,
    /// The flops per tick of single calls.
    pub rates: Tally,
    /// The flags of all calls that had declared or inherited work.
    pub flags: Flags,
    /// The index in `counters` of the counted flops.
    flops_counter: Option<usize>,
    /// The sum of sampled calls' weights.
    pub weight: u64,
    /// Async calls can end in another row than they began in, so in one row this can be negative.
    pub open: i64,
    pub polls: u64,
    pub longest_poll: i64,
    pub cancelled: u64,
    pub latency: Amounts,
    pub balance: Balance,
    pub concurrent: Concurrent,
}

#[derive(Clone)]
pub struct Sums {
    /// The thread's own node for the row, and the number of its class.
    pub node: Id<Node>,
    pub class: usize,
    /// The tick at which the series' present step ends.
    pub step_end: u64,
    /// The outermost calls that were measured.
    pub measured: u64,
    /// The outermost calls that were skipped, and how many of those were muted.
    pub skipped: u64,
    pub muted: u64,
    /// The recursive calls that were measured, and skipped.
    pub recursive: [u64; 2],
    pub time: Amounts,
    pub more: Option<Boxed<More>>,
    pub series: Series,
    /// A time within the series' present step, and `measured` and the total when that began.
    step: (u64, Step),
    /// The ticks that were taken out of its calls, and out of the scopes around them.
    pub overhead: [f64; 2],
    pub row: RowKey,
    pub options: &'static Options,
}

impl Amounts {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_whole_call(&mut self, total: i64, weight: u32) {
        self.tally.add_whole(total);
        if weight != 0 {
            self.weighted += total as f64 * f64::from(weight);
        }
    }

    fn merge(&mut self, other: &Self) {
        self.total = self.total.wrapping_add(other.total);
        self.own = self.own.wrapping_add(other.own);
        self.tally.merge(&other.tally);
        self.weighted += other.weighted;
    }
}

#[inline(always)]
fn add_work(sum: &mut Work, [flops, bytes]: Work) {
    *sum = [sum[0] + flops, sum[1] + bytes];
}

impl Sums {
    pub fn new(node: Id<Node>, class: usize, row: RowKey, options: &'static Options) -> Self {
        Self {
            node,
            class,
            step_end: 1,
            measured: 0,
            skipped: 0,
            muted: 0,
            recursive: [0; 2],
            time: Amounts::default(),
            more: None,
            series: Series::default(),
            step: (0, (0, 0)),
            overhead: [0.0; 2],
            row,
            options,
        }
    }

    pub fn calls(&self) -> u64 {
        self.measured + self.skipped + self.recursive[0] + self.recursive[1]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn more(&mut self) -> &mut More {
        let (counters, options) = (&self.row.counters, &self.options);
        self.more.get_or_insert_with(|| More::new(counters, options))
    }

    /// Adds a call of any kind. If it has counts, they are taken from the front of `counts`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(
        &mut self,
        call: &FinishedCall,
        flags: Flags,
        details: &Details,
        counts: &mut &[Count],
    ) {
        let calls = u64::from(!has(flags, RESUMED));
        if has(flags, DETAILED) {
            self.more().add(call, flags, details, counts);
        }
        if has(flags, SKIPPED) {
            return;
        }
        self.time.own = self.time.own.wrapping_add(call.time.own);
        if has(flags, RECURSIVE) {
            self.recursive[0] += calls;
            return;
        }
        self.measured += calls;
        self.time.total = self.time.total.wrapping_add(call.time.total);
        if has(flags, SUSPENDED | OPEN | RESUMED) {
            // The series gets a call, with the time of all its polls, when it ends.
            let (calls, ticks) = match has(flags, SUSPENDED | OPEN) {
                true => (calls, call.time.total),
                false => (0_u64.wrapping_sub(has(flags, ASYNC).into()), -details.earlier_ticks),
            };
            self.step.1 = (self.step.1.0.wrapping_add(calls), self.step.1.1.wrapping_add(ticks));
        }
        if is_whole(flags) {
            let weight = weight(flags, details);
            self.time.add_whole_call(whole_ticks(call, flags, details), weight);
            if weight != 0 {
                self.more().weight += u64::from(weight);
            }
        }
    }

    /// Puts the calls since the last such step into the series, and begins a step at `time`.
    pub fn begin_step(&mut self, time: u64) {
        let (began, (calls, ticks)) = self.step;
        let step = (self.measured.wrapping_sub(calls), self.time.total.wrapping_sub(ticks));
        if step != (0, 0) {
            self.series.add(began, step);
        }
        self.step = (time, (self.measured, self.time.total));
    }

    /// Adds the sums of another thread or period, whose last step has been put into its series.
    pub fn merge(&mut self, other: &Self) {
        self.measured += other.measured;
        self.skipped += other.skipped;
        self.muted += other.muted;
        self.recursive = [0, 1].map(|kind| self.recursive[kind] + other.recursive[kind]);
        self.time.merge(&other.time);
        self.series.merge(&other.series);
        add_work(&mut self.overhead, other.overhead);
        if let Some(more) = &other.more {
            self.more().merge(more);
        }
    }
}

/// Whether this record ends a call that was measured from its start.
#[inline(always)]
fn is_whole(flags: Flags) -> bool {
    !has(flags, SUSPENDED | CUT | OPEN) && flags & (EMPTY | ASYNC) != EMPTY
}

#[inline(always)]
fn weight(flags: Flags, details: &Details) -> u32 {
    if has(flags, SAMPLED) { details.weight } else { 0 }
}

#[inline(always)]
fn earlier_ticks(flags: Flags, details: &Details) -> i64 {
    if has(flags, RESUMED) { details.earlier_ticks } else { 0 }
}

#[inline(always)]
fn whole_ticks(call: &FinishedCall, flags: Flags, details: &Details) -> i64 {
    call.time.total.wrapping_add(earlier_ticks(flags, details))
}

impl More {
    #[cold]
    fn new(counters: &CounterSet, options: &Options) -> Boxed<Self> {
        let mut more = heap::boxed(Self::default());
        more.counters.resize(counters.len(), CounterSums::default());
        let flops = options.flops_counter.filter(|&flops| counters.contains(flops));
        more.flops_counter = flops.map(|flops| counters.rank(flops));
        more
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(&mut self, call: &FinishedCall, flags: Flags, details: &Details, counts: &mut &[Count]) {
        if has(flags, ASYNC | OPEN) {
            self.add_progress(call, flags, details);
        }
        let mut flops = None;
        if has(flags, DECLARES | INHERITS) {
            flops = self.add_work(call, flags, details);
        }
        if has(flags, COUNTED) {
            let len = if has(flags, UNCOUNTED) { 0 } else { self.counters.len() };
            let counts = counts.split_off(..len).unwrap_or_default();
            self.add_counts(call, flags, details, counts);
            if !has(flags, DECLARES_FLOPS)
                && let Some(index) = self.flops_counter
            {
                let count = counts.get(index).and_then(|count| whole_count(count, flags));
                flops = count.map(|count| count as f64);
            }
        }
        if let Some(flops) = flops.filter(|_| is_whole(flags) && !has(flags, RECURSIVE | SKIPPED)) {
            self.rates.add_rate(flops, whole_ticks(call, flags, details));
        }
    }

    /// Keeps track of open calls and of polls.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_progress(&mut self, call: &FinishedCall, flags: Flags, details: &Details) {
        self.open += i64::from(has(flags, SUSPENDED | OPEN)) - i64::from(has(flags, RESUMED));
        if !has(flags, ASYNC) {
            return;
        }
        self.cancelled += u64::from(has(flags, CANCELLED));
        self.polls += u64::from(!has(flags, CANCELLED | EMPTY));
        if has(flags, SKIPPED) {
            return;
        }
        self.longest_poll = self.longest_poll.max(call.time.total);
        if is_whole(flags) && !has(flags, CANCELLED | RECURSIVE) {
            let start = if has(flags, RESUMED) { details.first_start } else { call.start };
            // The overhead within the last poll is known, and is taken out as from the wall time.
            let latency = call.start.wrapping_sub(start).cast_signed() + call.time.total;
            self.latency.total = self.latency.total.wrapping_add(latency);
            self.latency.add_whole_call(latency, weight(flags, details));
        }
    }

    /// Adds declared or inherited work, and gives the call's flops if they make a rate.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_work(&mut self, call: &FinishedCall, flags: Flags, details: &Details) -> Option<f64> {
        let work = details.work;
        self.flags |= flags;
        add_work(&mut self.own_work, details.own_work);
        if has(flags, RECURSIVE) {
            return None;
        }
        add_work(&mut self.work, work);
        if has(flags, SKIPPED | RESUMED | SUSPENDED | CUT | OPEN | CANCELLED | INVALID) {
            if has(flags, SKIPPED) {
                add_work(&mut self.skipped_work, work);
            } else if has(flags, DECLARES)
                && flags & (RESUMED | SUSPENDED | CUT | OPEN | CANCELLED | INVALID) == RESUMED
            {
                self.unfinished_ticks -= details.earlier_ticks;
                // Earlier polls have passed their inherited flops on already.
                return has(flags, DECLARES_FLOPS).then_some(work[FLOPS]);
            } else if has(flags, DECLARES) {
                add_work(&mut self.unfinished_work, work);
                self.unfinished_ticks += call.time.total;
            }
            return None;
        }
        (has(flags, DECLARES_FLOPS) || work[FLOPS] > 0.0).then_some(work[FLOPS])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_counts(&mut self, call: &FinishedCall, flags: Flags, details: &Details, all: &[Count]) {
        let is_outermost = !has(flags, RECURSIVE);
        let ticks = if is_outermost { call.time.total.max(1) } else { 0 };
        if has(flags, UNCOUNTED) {
            self.counters.iter_mut().for_each(|sums| sums.uncounted_ticks += ticks);
            return;
        }
        self.enabled += if is_outermost { details.enabled } else { 0 };
        let weight = weight(flags, details);
        for (sums, count) in self.counters.iter_mut().zip(all) {
            let (amounts, Used { total, own }) = (&mut sums.amounts, count.used);
            amounts.own = amounts.own.wrapping_add(own);
            if !is_outermost {
                continue;
            }
            amounts.total = amounts.total.wrapping_add(total);
            if let Some(whole) = whole_count(count, flags) {
                amounts.add_whole_call(whole, weight);
            } else if has(flags, GAPS) {
                sums.missed += count.missed.unwrap_or(0);
                sums.uncounted_ticks += if count.missed.is_none() { ticks } else { 0 };
                amounts.weighted += total as f64 * f64::from(weight);
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        for (ours, theirs) in self.counters.iter_mut().zip(&other.counters) {
            ours.amounts.merge(&theirs.amounts);
            ours.missed += theirs.missed;
            ours.uncounted_ticks += theirs.uncounted_ticks;
        }
        self.enabled += other.enabled;
        add_work(&mut self.work, other.work);
        add_work(&mut self.own_work, other.own_work);
        add_work(&mut self.skipped_work, other.skipped_work);
        add_work(&mut self.unfinished_work, other.unfinished_work);
        self.unfinished_ticks += other.unfinished_ticks;
        self.rates.merge(&other.rates);
        self.flags |= other.flags;
        self.weight += other.weight;
        self.open += other.open;
        self.polls += other.polls;
        self.longest_poll = self.longest_poll.max(other.longest_poll);
        self.cancelled += other.cancelled;
        self.latency.merge(&other.latency);
        self.balance.merge(other.balance);
        self.concurrent.others += other.concurrent.others;
        self.concurrent.while_waiting += other.concurrent.while_waiting;
    }
}

/// A counter's count over a whole call, if this record ends one and it counted all the time.
#[inline(always)]
fn whole_count(count: &Count, flags: Flags) -> Option<i64> {
    if !is_whole(flags) || has(flags, GAPS) && count.missed != Some(0) {
        return None;
    }
    Some(count.used.total.wrapping_add(if has(flags, RESUMED) { count.earlier? } else { 0 }))
}
