//! The sums of calls that are alike.

use super::tally::Tally;
use crate::heap::{self, Boxed, List};

/// Declared flops, and bytes.
pub type Work = [f64; 2];
/// Where [`Work`] has the flops.
pub const FLOPS: usize = 0;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn add_work(sum: &mut Work, more: Work) {
    *sum = [sum[0] + more[0], sum[1] + more[1]];
}

/// What one scope used of the clock or of one lane.
#[derive(Clone, Copy, Debug, Default)]
pub struct Used {
    pub total: i64,
    /// Without nested scopes.
    pub own: i64,
}

/// What one scope used of one lane.
#[derive(Clone, Copy, Debug, Default)]
pub struct LaneUse {
    pub used: Used,
    /// What the thread counted meanwhile for parents, which is not in `used`.
    pub lent: i64,
    /// The share of the time in which the lane did not count.
    pub missed: f64,
}

/// The sums of the clock or of one lane.
#[derive(Clone, Default)]
pub struct Sums {
    /// Of outermost calls.
    pub total: i64,
    /// Of all calls.
    pub own: i64,
    pub tally: Tally,
}

/// The sums of one lane.
#[derive(Clone, Default)]
pub struct LaneSums {
    pub sums: Sums,
    /// The ticks of outermost calls in which the lane was not on a counter.
    pub missed_ticks: f64,
    pub skipped: Estimate,
}

/// What skipped calls are taken to have used: each as much as the measured call that followed it.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub total: f64,
    pub own: f64,
}

impl Estimate {
    pub fn add(&mut self, used: Used, calls: u64) {
        self.total += used.total as f64 * calls as f64;
        self.own += used.own as f64 * calls as f64;
    }

    fn merge(&mut self, other: Self) {
        self.total += other.total;
        self.own += other.own;
    }
}

/// The sums of calls that are alike.
#[derive(Clone)]
pub struct Stats {
    pub calls: u64,
    /// How many outermost calls, or polls, were measured.
    pub measured: u64,
    /// Outermost calls skipped since the last measured one.
    pub skipped_lately: u64,
    pub time: Sums,
    pub lanes: List<LaneSums>,
    pub more: Option<Boxed<More>>,
}

/// The sums that a plain scope does without.
#[derive(Clone, Default)]
pub struct More {
    pub open: u64,
    /// How many recursive calls were measured.
    pub recursive: u64,
    /// How many recursive calls were skipped.
    pub recursive_skipped: u64,
    /// How many skipped calls `skipped` and its like in the lanes stand for.
    pub estimated: u64,
    pub skipped: Estimate,
    /// Of outermost calls: their declarations, or else their children's.
    pub work: Work,
    /// Declarations less those of nested scopes.
    pub own_work: Work,
    /// The part of `work` that was declared by calls whose time is not all in the sums.
    pub unfinished_work: Work,
    /// The ticks of those calls.
    pub unfinished_ticks: i64,
    /// The ticks of outermost calls that have no counts.
    pub uncounted_ticks: i64,
    /// Flops per tick, per call.
    pub rates: Tally,
    /// Whether a counter was given flops by hand.
    pub added_flops: bool,
    /// Whether some came while it was stopped, and so belong to no one call.
    pub added_flops_late: bool,
    /// Whether a declaration was negative or not a number.
    pub invalid_work: bool,
}

impl Default for Stats {
    fn default() -> Self {
        let (time, lanes) = (Sums::default(), heap::list());
        Self { calls: 0, measured: 0, skipped_lately: 0, time, lanes, more: None }
    }
}

impl Sums {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(&mut self, used: Used, outermost: bool) {
        self.own = self.own.wrapping_add(used.own);
        if outermost {
            self.total = self.total.wrapping_add(used.total);
        }
    }

    fn merge(&mut self, other: &Self) {
        self.add(Used { total: other.total, own: other.own }, true);
        self.tally.merge(&other.tally);
    }
}

impl Stats {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn more(&mut self) -> &mut More {
        self.more.get_or_insert_with(|| heap::boxed(More::default()))
    }

    /// The sums of `count` lanes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn lanes(&mut self, count: usize) -> &mut [LaneSums] {
        if self.lanes.len() < count {
            self.lanes.resize(count, LaneSums::default());
        }
        &mut self.lanes
    }

    /// Adds one outermost call that has nothing but its time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_timed_call(&mut self, time: Used) {
        self.calls += 1;
        self.measured += 1;
        self.time.add(time, true);
        self.time.tally.add(time.total as f64);
    }

    /// Adds one recursive call that has nothing but its time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_recursive_call(&mut self, time: Used) {
        self.calls += 1;
        self.more().recursive += 1;
        self.time.add(time, false);
    }

    pub fn is_empty(&self) -> bool {
        self.calls + self.measured + self.skipped_lately == 0 && self.more.is_none()
    }

    pub fn merge(&mut self, other: &Self) {
        self.calls += other.calls;
        self.measured += other.measured;
        self.skipped_lately += other.skipped_lately;
        self.time.merge(&other.time);
        for (ours, theirs) in self.lanes(other.lanes.len()).iter_mut().zip(&other.lanes) {
            ours.sums.merge(&theirs.sums);
            ours.missed_ticks += theirs.missed_ticks;
            ours.skipped.merge(theirs.skipped);
        }
        let Some(theirs) = &other.more else { return };
        let ours = self.more();
        ours.open += theirs.open;
        ours.recursive += theirs.recursive;
        ours.recursive_skipped += theirs.recursive_skipped;
        ours.estimated += theirs.estimated;
        ours.skipped.merge(theirs.skipped);
        add_work(&mut ours.work, theirs.work);
        add_work(&mut ours.own_work, theirs.own_work);
        add_work(&mut ours.unfinished_work, theirs.unfinished_work);
        ours.unfinished_ticks += theirs.unfinished_ticks;
        ours.uncounted_ticks += theirs.uncounted_ticks;
        ours.rates.merge(&theirs.rates);
        ours.added_flops |= theirs.added_flops;
        ours.added_flops_late |= theirs.added_flops_late;
        ours.invalid_work |= theirs.invalid_work;
    }

    /// What all skipped outermost calls are taken to have used of `sums`, given the estimate for
    /// those that a measured call followed. `None` if no call was measured to go by.
    pub fn extrapolate(&self, sums: &Sums, followed: Estimate) -> Option<Estimate> {
        let estimated = self.more.as_ref().map_or(0, |more| more.estimated);
        let measured = Estimate { total: sums.total as f64, own: sums.own.min(sums.total) as f64 };
        let (known, factor) = match (self.skipped_lately, estimated, self.measured) {
            (0, ..) => return Some(followed),
            (_, 0, 0) => return None,
            (lately, 0, calls) => (measured, lately as f64 / calls as f64),
            (lately, calls, _) => (followed, (lately + calls) as f64 / calls as f64),
        };
        Some(Estimate { total: known.total * factor, own: known.own * factor })
    }

    /// The same, for the clock.
    pub fn extrapolate_time(&self) -> Option<Estimate> {
        self.extrapolate(&self.time, self.more.as_ref().map(|m| m.skipped).unwrap_or_default())
    }
}
