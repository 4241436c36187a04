//! How many threads did a scope's work at once, which decides the roofs that apply to it.

use hwc_runtime::profile::{Row, Series, WALL_TIME};

/// The time that threads were busy for a scope's calls, and the wall time of those calls.
#[derive(Clone, Copy, Default)]
pub struct Busy {
    pub threads: f64,
    pub wall: f64,
}

impl Busy {
    /// `nested` is the sum over the scopes inside `row`, whose workers also work for it.
    pub fn of(row: &Row, nested: Self) -> Self {
        let wall = row.total(WALL_TIME).map_or(0.0, |time| time.as_f64());
        let threads = match row.parallelism {
            Some(threads) => threads * wall,
            None => wall + (nested.threads - nested.wall).max(0.0),
        };
        Self { threads, wall }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { threads: self.threads + other.threads, wall: self.wall + other.wall }
    }

    /// How many threads were busy for one call, on average.
    pub fn parallelism(self) -> f64 {
        (self.threads / self.wall).max(1.0)
    }
}

/// How many of the threads and ranks that ran `row` did so at once on each of `hosts` machines.
pub fn copies(row: &Row, hosts: usize, cpus: u32) -> f64 {
    let spread = row.threads.as_ref().or(row.ranks.as_ref().map(|ranks| &ranks.time));
    let Some(spread) = spread else { return 1.0 };
    // Threads that all had a CPU are taken to overlap as far as the series allows. More threads
    // than that came and went, and are taken to overlap only as far as it proves.
    let could_all_run = spread.count as f64 <= f64::from(cpus) * hosts as f64;
    let open = row.series.as_ref().map_or(0.0, |series| time_open(series, could_all_run));
    let copies = spread.total as f64 / open.max(spread.max as f64).max(1.0);
    (copies / hosts as f64).round().clamp(1.0, cpus.into())
}

/// The least or the most time in which some call was open. A series says only in which step a call
/// ended.
fn time_open(series: &Series, least: bool) -> f64 {
    let step = series.step as f64;
    let (mut open, mut counted_from) = (0.0, f64::INFINITY);
    let steps = Vec::from_iter(series.steps().enumerate().filter(|(_, (calls, _))| *calls > 0));
    for (index, (calls, time)) in steps.into_iter().rev() {
        let (start, call) = (index as f64 * step, time as f64 / calls as f64);
        let (from, to) =
            if least { (start + step - call, start) } else { (start - call, start + step) };
        let to = to.min(counted_from);
        if from < to {
            (open, counted_from) = (open + to - from, from);
        }
    }
    open
}
