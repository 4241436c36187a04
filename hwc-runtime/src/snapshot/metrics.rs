//! Turns one row's sums into metrics, each with the status that it can stand behind.

use super::events::Events;
use super::workers::{Counted, WorkersTotals};
use crate::event::Event;
use crate::profile::{Metric, Status};
use crate::source::{CounterSet, Unavailable};
use crate::tree::sums::{Amounts, Sums};

const NOT_SAMPLED: &str = "sampling skipped every call";
const UNREAD: &str = "a thread's counters cannot be read from another while its scope is open";
const INTERRUPTED: &str = "its counters could not be read during some calls";
const NEVER_SCHEDULED: &str = "it was off the hardware counters during every call";
const WORKERS: &str = "some workers were not counted";

/// A metric, and what the row's ratios need to know of it.
#[derive(Default)]
pub struct Measure {
    pub metric: Metric,
    /// The share of the row's time for which it has nothing.
    pub absent: f64,
    /// Its total over the calls that sampling did not skip.
    pub measured: f64,
}

impl From<Metric> for Measure {
    fn from(metric: Metric) -> Self {
        Self { metric, ..Self::default() }
    }
}

/// What a row's skipped calls are taken to have used of `amounts`. `None` if nothing is known.
fn skipped(sums: &Sums, amounts: &Amounts) -> Option<f64> {
    let mean = match sums.more.as_ref().map_or(0, |more| more.weight) {
        _ if sums.skipped == 0 => 0.0,
        0 => amounts.total as f64 / (sums.measured > 0).then_some(sums.measured)? as f64,
        weight => amounts.weighted / weight as f64,
    };
    Some(mean.max(0.0) * sums.skipped as f64)
}

/// Overhead is taken out of every call, and where that was too much a sum can be below zero.
fn measure(sums: &Sums, status: Status, [total, own, skipped]: [f64; 3]) -> Measure {
    let whole = (total.max(0.0) + skipped).round() as u64;
    let mut metric = Metric::new(status, whole, own.round() as u64);
    if sums.skipped > 0 {
        let share = sums.measured as f64 / (sums.measured + sums.skipped) as f64;
        (metric.status, metric.coverage) = (status.max(Status::Sampled), Some(share));
    }
    Measure { metric, absent: 0.0, measured: total.max(0.0) }
}

/// Wall time or latency.
pub fn time(events: &mut Events, sums: &Sums, amounts: &Amounts) -> Measure {
    if let Some(cause) = events.no_time {
        return events.refused(cause).into();
    }
    let Some(skipped) = skipped(sums, amounts) else {
        return Metric::unavailable(events.reason(NOT_SAMPLED)).into();
    };
    let values = [amounts.total as f64, amounts.own as f64, skipped];
    let mut measure = measure(sums, Status::Measured, values.map(|ticks| ticks * events.tick));
    measure.metric.histogram = amounts.tally.of_wholes(events.tick);
    measure
}

pub fn count(
    events: &mut Events,
    event: Event,
    sums: &Sums,
    workers: Option<&WorkersTotals>,
) -> Measure {
    let index = events.learn(event, sums.options);
    let parts = match events.known[index].counters {
        Ok(parts) if sums.row.counters.covers(parts) => parts,
        Ok(parts) => {
            let refusal =
                events.refusals.iter().find(|(refused, _)| !(*refused & parts).is_empty());
            let cause = refusal.map_or(Unavailable::NeverRuns, |&(_, cause)| cause);
            return events.refused(cause).into();
        }
        Err(cause) => return events.refused(cause).into(),
    };
    let workers = workers.filter(|_| !sums.options.all_threads);
    add_parts(events, index, parts, sums, workers)
        .unwrap_or_else(|reason| Metric::unavailable(events.reason(reason)).into())
}

/// Adds up the counters of an event. Its coverage is that of the worst of them.
fn add_parts(
    events: &mut Events,
    index: usize,
    parts: CounterSet,
    sums: &Sums,
    workers: Option<&WorkersTotals>,
) -> Result<Measure, &'static str> {
    let description = &events.known[index].description;
    let unscalable = description.partial;
    let is_open = sums.more.as_ref().is_some_and(|more| more.open > 0);
    let uncounted_reason = if is_open { UNREAD } else { unscalable.unwrap_or(INTERRUPTED) };
    let blank = Amounts::default();
    let amounts = |counter| {
        let more = sums.more.as_ref();
        more.map_or(&blank, |more| &more.counters[sums.row.counters.rank(counter)].amounts)
    };

    let (mut values, mut own_thread, mut all) = ([0.0; 3], Counted::default(), Counted::default());
    let worse = |a: Counted, b: Counted| {
        let lost = |it: Counted| it.missed_ticks + it.uncounted_ticks;
        if lost(a) > lost(b) { a } else { b }
    };
    for counter in parts.iter() {
        let mut counted = Counted::of(sums, counter, unscalable.is_none());
        if counted.uncounted_ticks >= counted.ticks && counted.total == 0.0 {
            return Err(uncounted_reason);
        }
        if counted.missed_ticks >= counted.ticks {
            return Err(unscalable.unwrap_or(NEVER_SCHEDULED));
        }
        let raw = amounts(counter).total as f64;
        let scale = if raw > 0.0 { counted.total / raw } else { 1.0 };
        values[2] += skipped(sums, amounts(counter)).ok_or(NOT_SAMPLED)? * scale;
        own_thread = worse(own_thread, counted);
        if let Some(workers) = workers {
            counted.add(workers.counters[sums.row.counters.rank(counter)]);
        }
        (values[0], values[1]) = (values[0] + counted.total, values[1] + counted.own);
        all = worse(all, counted);
    }

    let (status, reason) = match description {
        _ if own_thread.uncounted_ticks > 0.0 => (Status::Partial, Some(uncounted_reason)),
        _ if all.uncounted_ticks > 0.0 => (Status::Partial, Some(WORKERS)),
        _ if all.missed_ticks > 0.0 && unscalable.is_some() => (Status::Partial, unscalable),
        _ if all.missed_ticks > 0.0 => (Status::Scaled, description.inexact),
        _ if description.inexact.is_some() => (Status::Approximate, description.inexact),
        _ if description.simulated => (Status::Simulated, None),
        _ => (Status::Measured, None),
    };
    let mut measure = measure(sums, status, values);
    measure.metric.reason = reason.map(|reason| events.reason(reason));
    let lost = all.missed_ticks + all.uncounted_ticks;
    if lost > 0.0 {
        let counted = (1.0 - lost / all.ticks).max(0.0);
        measure.metric.coverage = Some(counted * measure.metric.coverage.unwrap_or(1.0));
    }
    let unscaled = if unscalable.is_some() { own_thread.missed_ticks } else { 0.0 };
    measure.absent = (own_thread.uncounted_ticks + unscaled) / own_thread.ticks.max(1.0);
    // One call's count would leave out its workers, or all counters but one.
    if let (Some(counter), 1, None) = (parts.iter().next(), parts.len(), workers) {
        measure.metric.histogram = amounts(counter).tally.of_wholes(1.0);
    }
    Ok(measure)
}
