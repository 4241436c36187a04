//! What happened between two snapshots of one process.

use std::collections::HashMap;

use super::{Amount, ByName, Histogram, Line, Metric, Profile, Row, ThreadRow};

impl Profile {
    /// What happened between an `earlier` snapshot of the same process and this one.
    ///
    /// Calls and totals are exact differences. Percentiles are those of the calls in between, and
    /// so are the minimum and maximum, to within 1%. A call that was open in `earlier` counts
    /// again, with the time that it took since. Rows in which nothing happened are left out.
    ///
    /// If `earlier` is from another run, or from before a `reset()`, then everything in this
    /// profile happened since, and the result is a copy of it.
    #[inline] // so that only programs that call it compile it
    pub fn since(&self, earlier: &Self) -> Self {
        let mut interval = self.clone();
        let (run, before) = (&mut interval.run, &earlier.run);
        if (run.pid, &run.host, run.origin()) != (before.pid, &before.host, before.origin()) {
            return interval;
        }
        let origin = run.origin().saturating_add(before.elapsed);
        run.set_origin(origin);
        run.elapsed = run.elapsed.saturating_sub(before.elapsed);
        run.overhead = run.overhead.map(|now| now.saturating_sub(before.overhead.unwrap_or(0)));
        for process in &mut interval.processes {
            if let Ok(at) = earlier.processes.binary_search_by_key(&process.id, |known| known.id) {
                process.elapsed = process.elapsed.saturating_sub(earlier.processes[at].elapsed);
                process.time = process.time.saturating_sub(earlier.processes[at].time);
            }
        }
        subtract_rows(&mut interval.categories, &earlier.categories);
        subtract_rows(&mut interval.tree, &earlier.tree);
        interval.make_series_relative(before.elapsed);
        interval.finish();
        interval
    }
}

#[inline]
fn subtract_rows(rows: &mut Vec<Row>, earlier: &[Row]) {
    let earlier: HashMap<_, _> = earlier.iter().map(|row| (row.name.as_str(), row)).collect();
    rows.retain_mut(|row| {
        let Some(earlier) = earlier.get(row.name.as_str()) else { return true };
        row.subtract(earlier);
        subtract_rows(&mut row.children, &earlier.children);
        row.calls > 0 || !row.children.is_empty() || has_any(&row.metrics)
    });
}

fn has_any(metrics: &ByName<Metric>) -> bool {
    metrics.values().any(|metric| metric.total.is_some_and(|total| total.as_f64() > 0.0))
}

impl Row {
    #[inline]
    fn subtract(&mut self, earlier: &Row) {
        let [time, time_before] = [&*self, earlier].map(Row::weight);
        let between = |now: Option<f64>, before: Option<f64>| {
            let sum = now? * time - before.unwrap_or(1.0) * time_before;
            (time > time_before).then(|| (sum / (time - time_before)).max(0.0))
        };
        self.imbalance = between(self.imbalance, earlier.imbalance).map(|ratio| ratio.max(1.0));
        self.parallelism = between(self.parallelism, earlier.parallelism);

        self.subtract_cohorts(earlier);
        subtract_metrics(&mut self.metrics, &earlier.metrics);
        let ended = earlier.calls.saturating_sub(earlier.open);
        self.calls = self.calls.saturating_sub(ended).max(self.open);
        self.muted = self.muted.saturating_sub(earlier.muted);
        self.overhead = self.overhead.saturating_sub(earlier.overhead);
        self.polls = self.polls.saturating_sub(earlier.polls);
        self.cancelled = self.cancelled.saturating_sub(earlier.cancelled);
        // A maximum belongs to the interval only if it rose.
        self.longest_poll = self.longest_poll.filter(|&now| Some(now) > earlier.longest_poll);
        if let Some(rate) = &mut self.mflops {
            let before = earlier.mflops.as_ref().and_then(|rate| rate.histogram.as_ref());
            rate.histogram = histogram_since(rate.histogram.take(), before);
            (rate.mean, rate.stated) = (None, None);
        }
        if let Some((ours, theirs)) = self.series.as_mut().zip(earlier.series.as_ref()) {
            ours.subtract(theirs);
        }
        self.subtract_threads(&earlier.by_thread);
        self.subtract_lines(&earlier.lines);
        (self.ranks, self.roofline) = (None, None);
        (self.derived, self.derived_status) = (ByName::new(), ByName::new());
    }

    #[inline]
    fn subtract_threads(&mut self, earlier: &[ThreadRow]) {
        let earlier: HashMap<_, _> = earlier.iter().map(|row| (&row.name, row)).collect();
        self.by_thread.retain_mut(|thread| {
            let Some(earlier) = earlier.get(&thread.name) else { return true };
            thread.calls = thread.calls.saturating_sub(earlier.calls);
            subtract_metrics(&mut thread.metrics, &earlier.metrics);
            thread.calls > 0 || has_any(&thread.metrics)
        });
        self.threads = self.spread_by_thread();
    }

    #[inline]
    fn subtract_lines(&mut self, earlier: &[Line]) {
        let earlier: HashMap<_, _> = earlier.iter().map(|line| (line.place(), line)).collect();
        self.lines.retain_mut(|line| {
            let Some(earlier) = earlier.get(&line.place()).map(|line| line.metrics.clone()) else {
                return true;
            };
            subtract_amounts(&mut line.metrics, &earlier);
            line.metrics.values().any(|count| count.as_f64() > 0.0)
        });
    }
}

pub(super) fn subtract_amounts(amounts: &mut ByName<Amount>, earlier: &ByName<Amount>) {
    for (name, amount) in amounts.iter_mut() {
        *amount = earlier.get(name).map_or(*amount, |&before| amount.saturating_sub(before));
    }
}

#[inline]
fn subtract_metrics(metrics: &mut ByName<Metric>, earlier: &ByName<Metric>) {
    for (name, metric) in metrics.iter_mut() {
        let Some(earlier) = earlier.get(name).filter(|metric| metric.is_available()) else {
            continue;
        };
        metric.total = metric.total.zip(earlier.total).map(|(a, b)| a.saturating_sub(b));
        metric.own = metric.own.zip(earlier.own).map(|(a, b)| a.saturating_sub(b));
        metric.histogram = histogram_since(metric.histogram.take(), earlier.histogram.as_ref());
        metric.stated = None;
    }
}

fn histogram_since(now: Option<Histogram>, earlier: Option<&Histogram>) -> Option<Histogram> {
    match earlier {
        Some(earlier) => now?.since(earlier),
        None => now,
    }
}
