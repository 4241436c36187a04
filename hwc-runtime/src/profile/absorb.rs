//! Adding calls to a row: of other cohorts, threads, call paths or processes.

use std::ops::Add;
use std::sync::{Arc, LazyLock};

use super::{Amount, ByName, Histogram, Metric, Ranks, Rate, Row, Spread, Status, Summary};

static SOME_CALLS: LazyLock<Arc<str>> = LazyLock::new(|| "counted in only some calls".into());

impl Row {
    /// Adds other calls of the same row, but not their children. A metric that only one side has
    /// becomes partial. Rates and derived values are void until [`super::Profile::finish`].
    #[doc(hidden)]
    pub fn absorb(&mut self, mut other: Row) {
        self.absorb_cohorts(&mut other);
        self.absorb_metrics(other.metrics, other.calls);
        self.calls = self.calls.saturating_add(other.calls);
        self.open = self.open.saturating_add(other.open);
        self.overhead = self.overhead.saturating_add(other.overhead);
        if self.name.is_empty() {
            self.name = other.name;
        }
        // The least, so that the order of threads and files does not show.
        join(&mut self.location, other.location, |ours, theirs| {
            if theirs < *ours {
                *ours = theirs;
            }
        });
        join(&mut self.mflops, other.mflops, Rate::absorb);
        join(&mut self.threads, other.threads, |ours, theirs| ours.absorb(&theirs));
        join(&mut self.ranks, other.ranks, |ours, theirs| ours.absorb(&theirs));
        if let Some(rate) = &mut self.mflops {
            rate.mean = None;
        }
        self.derived = ByName::new();
        self.derived_status = ByName::new();
    }

    fn absorb_metrics(&mut self, theirs: ByName<Metric>, their_calls: u64) {
        let calls = [self.calls, their_calls];
        for metric in self.metrics.some_mut(|name, _| !theirs.contains_key(name)) {
            metric.absorb(Metric::absent(), calls);
        }
        for (name, metric) in theirs {
            if let Some(ours) = self.metrics.get_mut(&name) {
                ours.absorb(metric, calls);
            } else {
                let mut ours = Metric::absent();
                ours.absorb(metric, calls);
                self.metrics.insert(name, ours);
            }
        }
    }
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
            self.coverage = Some(weighted(shares, calls));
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
        self.coverage = Some(weighted([self.coverage.unwrap_or(1.0), 0.0], calls));
        if self.status < Status::Partial {
            self.status = Status::Partial;
            self.reason = Some(reason.unwrap_or_else(|| SOME_CALLS.clone()));
        }
    }
}

fn both(a: Option<Amount>, b: Option<Amount>, f: fn(Amount, Amount) -> Amount) -> Option<Amount> {
    Some(f(a?, b?))
}

fn weighted(shares: [f64; 2], calls: [u64; 2]) -> f64 {
    let [a, b] = if calls == [0, 0] { [1.0, 1.0] } else { calls.map(|calls| calls as f64) };
    (shares[0] * a + shares[1] * b) / (a + b)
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
