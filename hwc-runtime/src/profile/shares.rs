//! Where the time went: shares of the run, and the order of hot spots. The table, the page and
//! the other views all ask here, so that they agree.

use std::collections::HashMap;

use super::{Amount, Profile, Row, Status, Value, WALL_TIME};
use crate::sort::OrderBy;

/// The CPU runs some of hwc's code beside the program's, so what is taken out is not exact.
const LARGE_OVERHEAD: &str = "over a third was hwc's own cost";
/// A mean call of this many nanoseconds is long enough to time, whatever scopes are inside it.
const LONG_CALL: f64 = 1000.0;

impl Profile {
    /// The time that shares are taken of, in nanoseconds: the run without hwc's own share, summed
    /// over the processes of a merged profile. `None` for a run that was not timed.
    pub fn run_time(&self) -> Option<f64> {
        let elapsed = self.elapsed();
        let without_hwc = elapsed * (1.0 - self.overhead_share().unwrap_or(0.0));
        // What hwc cost on other threads need not have delayed the thread that set the pace.
        let time = without_hwc.max(self.time_in_scopes().unwrap_or(0.0)).min(elapsed);
        (time > 0.0).then_some(time)
    }

    /// The part of the run, from 0 to 1, that was hwc's own work and was taken out of the times.
    pub fn overhead_share(&self) -> Option<f64> {
        let overhead = self.run.overhead? as f64;
        // Threads pay their overhead side by side, so together they can exceed the elapsed time.
        let all = self.elapsed().max(self.total(WALL_TIME)?.number + overhead);
        (all > 0.0).then(|| overhead / all)
    }

    /// The part of the run, from 0 to 1, that was spent in scopes.
    pub fn share_in_scopes(&self) -> Option<f64> {
        Some((self.time_in_scopes()? / self.run_time()?).min(1.0))
    }

    /// An outermost scope that several threads ran counts with the time of its busiest thread.
    fn time_in_scopes(&self) -> Option<f64> {
        let threaded = self.categories.iter().filter(|row| row.is_threaded());
        let busiest: HashMap<_, _> = threaded
            .filter_map(|row| Some((row.name.as_str(), row.threads.as_ref()?.max as f64)))
            .collect();
        let processes = self.processes.len().max(1) as f64;
        let times = self.tree.iter().filter_map(|row| {
            let time = row.total(WALL_TIME)?.as_f64();
            Some(busiest.get(row.name.as_str()).map_or(time, |most| time.min(most * processes)))
        });
        times.reduce(|a, b| a + b)
    }

    /// The categories, hottest first: by the self value of `metric`, then by name. For wall time,
    /// those that are too short to time come last.
    #[inline] // so that only programs that call it compile its sort
    pub fn hot_spots(&self, metric: &str) -> Vec<&Row> {
        let mut rows: Vec<_> = self.categories.iter().map(|row| (row.heat(metric), row)).collect();
        rows.order_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.name.cmp(&b.1.name)));
        rows.into_iter().map(|(_, row)| row).collect()
    }

    fn elapsed(&self) -> f64 {
        match &self.processes[..] {
            [] => self.run.elapsed as f64,
            processes => processes.iter().map(|process| process.elapsed as f64).sum(),
        }
    }
}

impl Row {
    /// Its total wall time over [`Profile::run_time`]. Times add up over threads, so a row that
    /// several threads ran can exceed 1.
    pub fn share_of(&self, run_time: f64) -> Option<Value> {
        self.value(WALL_TIME).map(|time| Value { number: time.number / run_time, ..time })
    }

    /// Each thread's wall time and name. Threads that were added up by name count with their mean.
    pub fn thread_times(&self) -> impl Iterator<Item = (u64, &str)> {
        self.by_thread.iter().filter_map(|thread| {
            let time = thread.metrics.get(WALL_TIME)?.total?.as_u64();
            Some((time / thread.threads.max(1), thread.name.as_str()))
        })
    }

    /// Whether its overhead is over this share of the wall time that it shows.
    fn has_overhead_over(&self, share: f64) -> bool {
        // Only the calls that were measured paid for reading the clock.
        let skipped = self.cohorts.iter().filter(|cohort| cohort.skipped);
        let estimated = skipped.filter_map(|cohort| cohort.totals.get(WALL_TIME).copied());
        let measured = |total| estimated.fold(total, Amount::saturating_sub).as_u64();
        self.total(WALL_TIME)
            .map(measured)
            .is_some_and(|time| self.overhead as f64 > share * time as f64)
    }

    fn is_marked_for_overhead(&self) -> bool {
        self.metric(WALL_TIME).is_some_and(|time| {
            time.status == Status::Approximate && time.reason.as_deref() == Some(LARGE_OVERHEAD)
        })
    }

    /// Whether its time is largely hwc's own cost because its calls are short, and not because they
    /// hold many short scopes. It is then shown with no time, and does not rank as a hot spot.
    pub fn is_too_short(&self) -> bool {
        (self.is_marked_for_overhead() || self.has_overhead_over(1.0))
            && self.weight() < LONG_CALL * self.calls as f64
    }

    /// What [`Profile::hot_spots`] sorts by: the self value of `metric`. It is negative if the row
    /// has none to rely on, and still keeps the order among such rows.
    pub fn heat(&self, metric: &str) -> f64 {
        match self.own(metric).map(Amount::as_f64) {
            None => -2.0,
            Some(own) if metric == WALL_TIME && self.is_too_short() => -1.0 / (1.0 + own),
            Some(own) => own,
        }
    }

    /// Sets or clears the `approximate` status of its wall time. Adding rows keeps the weakest
    /// status, so without clearing, one short call path would mark a long category.
    pub(crate) fn mark_if_large_overhead(&mut self) {
        let Some(time) = self.metric(WALL_TIME) else { return };
        let (status, reason) = match self.has_overhead_over(0.5) {
            true if time.status < Status::Approximate => {
                (Status::Approximate, Some(LARGE_OVERHEAD))
            }
            false if self.is_marked_for_overhead() => (Status::Measured, None),
            _ => return,
        };
        if let Some(time) = self.metrics.get_mut(WALL_TIME) {
            (time.status, time.reason) = (status, reason.map(Into::into));
        }
    }
}
