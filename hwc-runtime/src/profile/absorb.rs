//! Adding calls to a row: of other cohorts, threads, call paths or processes.

use std::collections::HashMap;
use std::ops::Add;
use std::sync::{Arc, LazyLock};

use super::{
    Amount, ByName, Histogram, Line, Metric, Ranks, Rate, Row, Spread, Status, Summary, ThreadRow,
    WALL_TIME,
};
use crate::sort::OrderBy;

static SOME_CALLS: LazyLock<Arc<str>> = LazyLock::new(|| "counted in only some calls".into());

impl Row {
    /// Adds other calls of the same row, but not their children. A metric that only one side has
    /// becomes partial. Rates and derived values are void until [`super::Profile::finish`].
    #[doc(hidden)]
    pub fn absorb(&mut self, mut other: Row) {
        other.locations().for_each(|location| self.add_location(location));
        self.absorb_balance(&other);
        self.absorb_cohorts(&mut other);
        absorb_metrics(&mut self.metrics, other.metrics, [self.calls, other.calls]);
        for (ours, theirs) in [
            (&mut self.calls, other.calls),
            (&mut self.open, other.open),
            (&mut self.muted, other.muted),
            (&mut self.polls, other.polls),
            (&mut self.cancelled, other.cancelled),
            (&mut self.overhead, other.overhead),
        ] {
            *ours = ours.saturating_add(theirs);
        }
        self.longest_poll = self.longest_poll.max(other.longest_poll);
        if self.name.is_empty() {
            self.name = other.name;
        }
        absorb_threads(&mut self.by_thread, other.by_thread);
        absorb_lines(&mut self.lines, other.lines);
        // A verdict is about the calls that it was made from.
        self.roofline = None;
        join(&mut self.series, other.series, |ours, theirs| ours.absorb(&theirs));
        join(&mut self.mflops, other.mflops, Rate::absorb);
        join(&mut self.threads, other.threads, |ours, theirs| ours.absorb(&theirs));
        join(&mut self.ranks, other.ranks, |ours, theirs| ours.absorb(&theirs));
        if let Some(rate) = &mut self.mflops {
            rate.mean = None;
        }
        self.derived = ByName::new();
        self.derived_status = ByName::new();
    }

    /// The wall time, by which `imbalance` and `parallelism` are weighted.
    pub(super) fn weight(&self) -> f64 {
        self.total(WALL_TIME).map_or(0.0, Amount::as_f64)
    }

    /// Calls with no workers ran on one thread, and so count as 1 in both ratios.
    fn absorb_balance(&mut self, other: &Row) {
        let weights = [self.weight(), other.weight()];
        let mean = |ratios: [Option<f64>; 2]| {
            ratios[0].or(ratios[1]).map(|_| weighted(ratios.map(|r| r.unwrap_or(1.0)), weights))
        };
        self.imbalance = mean([self.imbalance, other.imbalance]);
        self.parallelism = mean([self.parallelism, other.parallelism]);
    }
}

fn absorb_metrics(metrics: &mut ByName<Metric>, theirs: ByName<Metric>, calls: [u64; 2]) {
    for metric in metrics.some_mut(|name, _| !theirs.contains_key(name)) {
        metric.absorb(Metric::absent(), calls);
    }
    for (name, metric) in theirs {
        if let Some(ours) = metrics.get_mut(&name) {
            ours.absorb(metric, calls);
        } else {
            let mut ours = Metric::absent();
            ours.absorb(metric, calls);
            metrics.insert(name, ours);
        }
    }
}

/// Adds threads by name, so that the list does not grow with the number of ranks.
fn absorb_threads(threads: &mut Vec<ThreadRow>, theirs: Vec<ThreadRow>) {
    let places = places(threads, &theirs, |thread| (&thread.name, None, None));
    for (thread, place) in theirs.into_iter().zip(places) {
        let Some(ours) = place.map(|at| &mut threads[at]) else {
            threads.push(thread);
            continue;
        };
        absorb_metrics(&mut ours.metrics, thread.metrics, [ours.calls, thread.calls]);
        ours.calls = ours.calls.saturating_add(thread.calls);
        ours.threads = ours.threads.max(1).saturating_add(thread.threads.max(1));
    }
}

fn absorb_lines(lines: &mut Vec<Line>, theirs: Vec<Line>) {
    let places = places(lines, &theirs, Line::place);
    for (line, place) in theirs.into_iter().zip(places) {
        let Some(ours) = place.map(|at| &mut lines[at].metrics) else {
            lines.push(line);
            continue;
        };
        for (name, count) in line.metrics {
            let sum = ours.get(&name).map_or(count, |&known| known + count);
            ours.insert(name, sum);
        }
    }
    let instructions = |line: &Line| line.metrics.get("PAPI_TOT_INS").map(|count| count.as_u64());
    lines.order_by_key(|line| std::cmp::Reverse(instructions(line)));
}

type Key<'a> = (&'a str, Option<&'a str>, Option<u32>);

/// For each of `theirs`, the index of the item of `ours` that has the same key.
fn places<T>(ours: &[T], theirs: &[T], key: fn(&T) -> Key<'_>) -> Vec<Option<usize>> {
    if theirs.is_empty() {
        return Vec::new();
    }
    let index: HashMap<_, _> = ours.iter().map(key).zip(0..).collect();
    theirs.iter().map(|item| index.get(&key(item)).copied()).collect()
}

/// Combines two optional parts, or keeps the one that there is.
fn join<T>(ours: &mut Option<T>, theirs: Option<T>, absorb: impl FnOnce(&mut T, T)) {
    match (ours.as_mut(), theirs) {
        (Some(ours), Some(theirs)) => absorb(ours, theirs),
        (None, theirs) => *ours = theirs,
        (Some(_), None) => {}
    }
}

impl Metric {
    fn absent() -> Self {
        Self { status: Status::Unavailable, ..Self::default() }
    }

    fn absorb(&mut self, other: Self, [our_calls, their_calls]: [u64; 2]) {
        match (self.is_available(), other.is_available()) {
            (true, true) => self.add(other, [our_calls, their_calls]),
            (true, false) => self.miss(other.reason, [our_calls, their_calls]),
            (false, true) => {
                let missing = std::mem::replace(self, other);
                self.miss(missing.reason, [their_calls, our_calls]);
            }
            (false, false) => self.reason = self.reason.take().or(other.reason),
        }
    }

    fn add(&mut self, other: Self, calls: [u64; 2]) {
        if self.coverage.is_some() || other.coverage.is_some() {
            let shares = [self.coverage, other.coverage].map(|share| share.unwrap_or(1.0));
            self.coverage = Some(weighted(shares, calls.map(|calls| calls as f64)));
        }
        if other.reason.is_some() && (other.status > self.status || self.reason.is_none()) {
            self.reason = other.reason;
        }
        self.status = self.status.max(other.status);
        self.own_status = self.own_status.max(other.own_status);
        self.total = both(self.total, other.total, Amount::add);
        self.own = both(self.own, other.own, Amount::add);
        absorb_per_call((&mut self.histogram, &mut self.stated), (other.histogram, other.stated));
    }

    /// Accounts for calls that did not count this metric.
    fn miss(&mut self, reason: Option<Arc<str>>, calls @ [_, missed]: [u64; 2]) {
        if missed == 0 {
            return;
        }
        self.coverage =
            Some(weighted([self.coverage.unwrap_or(1.0), 0.0], calls.map(|calls| calls as f64)));
        if self.status < Status::Partial {
            self.status = Status::Partial;
            self.reason = Some(reason.unwrap_or_else(|| SOME_CALLS.clone()));
        }
    }
}

fn both(a: Option<Amount>, b: Option<Amount>, f: fn(Amount, Amount) -> Amount) -> Option<Amount> {
    Some(f(a?, b?))
}

fn weighted(values: [f64; 2], weights: [f64; 2]) -> f64 {
    let [a, b] = if weights == [0.0, 0.0] { [1.0, 1.0] } else { weights };
    (values[0] * a + values[1] * b) / (a + b)
}

/// Percentiles cannot be added, so one side with those alone leaves only the ends known.
fn absorb_per_call(
    (histogram, stated): (&mut Option<Histogram>, &mut Option<Box<Summary>>),
    (their_histogram, their_stated): (Option<Histogram>, Option<Box<Summary>>),
) {
    join(histogram, their_histogram, |ours, theirs| ours.absorb(&theirs));
    if stated.is_none() && their_stated.is_none() {
        return;
    }
    let parts = [stated.take(), their_stated].into_iter().flatten().map(|summary| *summary);
    let ends = parts.chain(histogram.take().map(|ours| ours.summary())).reduce(|a, b| Summary {
        min: both(a.min, b.min, Amount::min),
        max: both(a.max, b.max, Amount::max),
        ..Summary::default()
    });
    *stated = ends.map(Box::new);
}

impl Rate {
    fn absorb(&mut self, other: Self) {
        self.status = self.status.max(other.status);
        absorb_per_call((&mut self.histogram, &mut self.stated), (other.histogram, other.stated));
    }
}

impl Spread {
    /// Adds other threads or processes.
    pub fn absorb(&mut self, other: &Self) {
        if other.count == 0 {
            return;
        }
        self.min = if self.count == 0 { other.min } else { self.min.min(other.min) };
        self.max = self.max.max(other.max);
        self.count = self.count.saturating_add(other.count);
        self.total = self.total.saturating_add(other.total);
    }
}

impl Ranks {
    fn absorb(&mut self, other: &Self) {
        // Of equally slow ranks the lowest is named, whichever file came first.
        if (other.time.max, self.slowest) > (self.time.max, other.slowest) {
            self.slowest = other.slowest;
        }
        self.time.absorb(&other.time);
        self.flop_time = self.flop_time.max(other.flop_time);
        self.mflops = None;
    }
}
