//! Typed ways into a profile.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{
    Amount, Histogram, Line, Metric, Profile, Rate, Row, Run, Spread, Status, Summary, Value,
    WALL_TIME,
};

impl Profile {
    /// The category of exactly this name.
    pub fn category(&self, name: &str) -> Option<&Row> {
        self.categories.iter().find(|row| row.name == name)
    }

    /// The tree node at this path of names from a root.
    pub fn node(&self, path: &[&str]) -> Option<&Row> {
        let (root, rest) = path.split_first()?;
        let root = self.tree.iter().find(|row| row.name == *root)?;
        rest.iter().try_fold(root, |row, name| row.child(name))
    }

    /// Every tree node with its depth, which is 0 for a root. A parent comes before its children.
    pub fn walk(&self) -> impl Iterator<Item = (usize, &Row)> {
        let mut pending: Vec<_> = self.tree.iter().rev().map(|row| (0, row)).collect();
        std::iter::from_fn(move || {
            let (depth, row) = pending.pop()?;
            pending.extend(row.children.iter().rev().map(|child| (depth + 1, child)));
            Some((depth, row))
        })
    }

    /// Every metric that some scope asked for, available or not, in the order that `$n` numbers
    /// them: `WALL_TIME`, then the others by name.
    pub fn metric_names(&self) -> Vec<&str> {
        let mut names = BTreeSet::new();
        for row in &self.categories {
            names.extend(row.metrics.keys().map(String::as_str));
        }
        names.remove(WALL_TIME);
        [WALL_TIME].into_iter().chain(names).collect()
    }

    /// Whether a metric is one of [`Profile::background`].
    pub fn is_background(&self, metric: &str) -> bool {
        self.background.iter().any(|name| name == metric)
    }

    /// A metric over the whole program: the sum over the outermost scopes that counted it.
    pub fn total(&self, metric: &str) -> Option<Value> {
        fn outermost(rows: &[Row], metric: &str) -> Option<Value> {
            let value = |row: &Row| row.value(metric).or_else(|| outermost(&row.children, metric));
            rows.iter().filter_map(value).reduce(Value::plus)
        }
        outermost(&self.tree, metric)
    }
}

impl Run {
    /// When recording began, in nanoseconds since 1970.
    pub fn origin(&self) -> u64 {
        self.started.saturating_mul(1_000_000_000).saturating_add(self.started_nanos.into())
    }

    /// Sets `started` and `started_nanos` from nanoseconds since 1970.
    pub fn set_origin(&mut self, origin: u64) {
        self.started = origin / 1_000_000_000;
        self.started_nanos = (origin % 1_000_000_000) as u32;
    }
}

impl Line {
    /// Its function, file and line number.
    pub fn place(&self) -> (&str, Option<&str>, Option<u32>) {
        (&self.function, self.file.as_deref(), self.line)
    }
}

impl Row {
    /// Every place that uses this name, as `file:line`.
    pub fn locations(&self) -> impl Iterator<Item = &str> {
        self.location.iter().chain(&self.other_locations).map(String::as_str)
    }

    /// Adds a place that uses this name. Places are kept sorted, so that the order of threads and
    /// files does not show.
    pub fn add_location(&mut self, location: &str) {
        let mut location = match &self.location {
            Some(first) if first == location => return,
            _ => location.to_owned(),
        };
        let Some(first) = &mut self.location else { return self.location = Some(location) };
        if location < *first {
            std::mem::swap(first, &mut location);
        }
        if let Err(at) = self.other_locations.binary_search(&location) {
            self.other_locations.insert(at, location);
        }
    }

    /// The child of exactly this name.
    pub fn child(&self, name: &str) -> Option<&Row> {
        self.children.iter().find(|row| row.name == name)
    }

    /// A metric, if it was counted here. [`Row::metrics`] also has the unavailable ones.
    pub fn metric(&self, name: &str) -> Option<&Metric> {
        self.metrics.get(name).filter(|metric| metric.is_available())
    }

    /// A metric's total, nested scopes included.
    pub fn total(&self, metric: &str) -> Option<Amount> {
        self.metric(metric)?.total
    }

    /// A metric's self value.
    pub fn own(&self, metric: &str) -> Option<Amount> {
        self.metric(metric)?.own
    }

    /// The total wall time.
    pub fn time(&self) -> Option<std::time::Duration> {
        self.total(WALL_TIME).map(|time| std::time::Duration::from_nanos(time.as_u64()))
    }

    /// The total of a metric or else the value of a derived column, with its status.
    pub fn value(&self, name: &str) -> Option<Value> {
        let Some(metric) = self.metric(name) else { return self.derived_value(name) };
        Some(Value { number: metric.total?.as_f64(), status: metric.status })
    }

    /// The value of a derived column, with its status.
    pub fn derived_value(&self, name: &str) -> Option<Value> {
        let number = *self.derived.get(name)?;
        Some(Value { number, status: self.derived_status.get(name).copied().unwrap_or_default() })
    }

    /// Total flops over total wall time, in MFLOP/s, with its status.
    pub fn rate(&self) -> Option<Value> {
        let rate = self.mflops.as_ref()?;
        Some(Value { number: rate.mean?, status: rate.status })
    }

    /// [`Row::threads`] from [`Row::by_thread`]. Threads that were added up count with their mean.
    pub(super) fn spread_by_thread(&self) -> Option<Spread> {
        let mut all = Spread::default();
        for thread in &self.by_thread {
            let (count, total) =
                (thread.threads.max(1), thread.metrics.get(WALL_TIME)?.total?.as_u64());
            all.absorb(&Spread { count, min: total / count, max: total / count, total });
        }
        (all.count > 0).then_some(all)
    }

    /// Whether some process spent wall time in it on more than one thread.
    pub fn is_threaded(&self) -> bool {
        let processes = self.ranks.as_ref().map_or(1, |ranks| ranks.time.count);
        self.threads.as_ref().is_some_and(|threads| threads.count > processes)
            && self.metric(WALL_TIME).is_some()
    }

    /// Whether [`Row::overhead`] is more than a tenth of the wall time.
    pub fn has_high_overhead(&self) -> bool {
        self.total(WALL_TIME).is_some_and(|time| self.overhead > time.as_u64() / 10)
    }
}

impl Metric {
    /// A metric with a total and a self value.
    pub fn new(status: Status, total: impl Into<Amount>, own: impl Into<Amount>) -> Self {
        Self { status, total: Some(total.into()), own: Some(own.into()), ..Self::default() }
    }

    /// A metric that was not counted.
    pub fn unavailable(reason: impl Into<Arc<str>>) -> Self {
        Self { status: Status::Unavailable, reason: Some(reason.into()), ..Self::default() }
    }

    /// The self value, with its status.
    pub fn own_value(&self) -> Option<Value> {
        let status = self.status.max(self.own_status.unwrap_or_default());
        (status != Status::Unavailable).then_some(Value { number: self.own?.as_f64(), status })
    }

    /// The least value that this share of single calls, from 0 to 1, did not exceed. Without a
    /// histogram, only those of [`Metric::summary`] can be known.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        quantile(&self.histogram, &self.stated, share)
    }

    /// Whether it has a number.
    pub fn is_available(&self) -> bool {
        self.status != Status::Unavailable && self.total.is_some()
    }

    /// The ends and percentiles of single calls.
    pub fn summary(&self) -> Summary {
        summary(&self.histogram, &self.stated)
    }
}

impl Rate {
    /// As [`Metric::quantile`]. The slow calls are those with the low quantiles.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        quantile(&self.histogram, &self.stated, share)
    }

    /// The ends and percentiles of single calls.
    pub fn summary(&self) -> Summary {
        summary(&self.histogram, &self.stated)
    }
}

fn summary(histogram: &Option<Histogram>, stated: &Option<Box<Summary>>) -> Summary {
    histogram.as_ref().map(Histogram::summary).or(stated.as_deref().copied()).unwrap_or_default()
}

fn quantile(
    histogram: &Option<Histogram>,
    stated: &Option<Box<Summary>>,
    share: f64,
) -> Option<f64> {
    if let Some(histogram) = histogram {
        return (histogram.count() > 0).then(|| histogram.quantile(share));
    }
    let at = [0.0, 0.5, 0.9, 0.99, 1.0].iter().position(|&known| known == share)?;
    stated.as_ref()?.points()[at].map(Amount::as_f64)
}

impl Spread {
    /// One thread or process that spent this time.
    pub fn of(time: u64) -> Self {
        Self { count: 1, min: time, max: time, total: time }
    }

    /// The most over the mean, which is 1 for an even spread. `None` for fewer than two.
    pub fn imbalance(&self) -> Option<f64> {
        (self.count > 1 && self.total > 0).then(|| self.max as f64 / self.mean())
    }

    /// The mean time.
    pub fn mean(&self) -> f64 {
        self.total as f64 / self.count.max(1) as f64
    }
}

impl Value {
    pub(super) fn plus(self, other: Self) -> Self {
        Self { number: self.number + other.number, status: self.status.max(other.status) }
    }
}
