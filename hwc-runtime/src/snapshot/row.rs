//! The profile's row for calls that are alike in their place and in what was counted.

use super::events::Events;
use super::metrics::{self, Measure};
use super::workers::WorkersTotals;
use crate::profile::{
    Amount, ByName, Cohort, DECLARED_BYTES, DECLARED_FLOPS, LATENCY, Metric, Rate, Row, Status,
    WALL_TIME,
};
use crate::tree::descriptor::{FLOPS, Role};
use crate::tree::flags::{DECLARES_FLOPS, EMPTY, has};
use crate::tree::sums::{More, Sums};

pub const DECLARED: [&str; 2] = [DECLARED_FLOPS, DECLARED_BYTES];

/// Whether a row's scope declares flops, and bytes, of its own.
pub fn declares(sums: &Sums) -> [bool; 2] {
    let by_hand = sums.more.as_ref().is_some_and(|more| has(more.flags, DECLARES_FLOPS));
    [sums.options.declares[0] || by_hand, sums.options.declares[1]]
}

/// `open` is how many of its calls have not ended. Only a row that `is_async` has polls and latency.
pub fn of(
    sums: &Sums,
    workers: Option<&WorkersTotals>,
    open: u64,
    is_async: bool,
    events: &mut Events,
) -> Row {
    let plain = More::default();
    let (more, declares) = (sums.more.as_deref().unwrap_or(&plain), declares(sums));
    let mut measures = vec![(WALL_TIME, metrics::time(events, sums, &sums.time), 0.0)];
    for &event in sums.options.events {
        let known = events.learn(event, sums.options);
        if events.is_large && events.known[known].is_missing_quietly() {
            continue;
        }
        measures.push((event.name(), metrics::count(events, event, sums, workers), 0.0));
    }
    for (kind, name) in DECLARED.into_iter().enumerate() {
        let total = more.work[kind] + workers.map_or(0.0, |workers| workers.work[kind]);
        if declares[kind] || total > 0.0 {
            let metric = Metric::new(Status::Declared, total, more.own_work[kind]);
            let absent = match more.unfinished_ticks {
                ..=0 => 0.0,
                ticks => (ticks as f64 / sums.time.total.max(1) as f64).min(1.0),
            };
            let measure = Measure { metric, absent, measured: total - more.skipped_work[kind] };
            measures.push((name, measure, more.unfinished_work[kind]));
        }
    }
    let has_time = events.no_time.is_none();
    if is_async && has_time {
        let mut latency = metrics::time(events, sums, &more.latency);
        latency.metric.own = None;
        measures.push((LATENCY, latency, 0.0));
    }

    // A `Counter` can be given flops after its calls, which then belong to none of them.
    let has_late_flops = has(more.flags, EMPTY) && sums.options.role == Role::ByHand;
    // A call's own declaration covers its workers. Any other flops of one call would leave them out.
    let rates_hold = (declares[FLOPS] || workers.is_none()) && !has_late_flops && has_time;
    let rates = more.rates.of_rates(1e3 / events.tick).filter(|_| rates_hold);
    let measured: Vec<_> = measures.iter().map(|(name, it, _)| (*name, it.measured)).collect();
    let nanoseconds = |ticks: i64| (ticks as f64 * events.tick).round() as u64;
    let polls = if is_async { more.polls } else { 0 };
    let mut row = Row {
        location: Some(sums.options.location).filter(|at| !at.is_empty()).map(str::to_owned),
        calls: sums.calls(),
        open,
        muted: sums.muted,
        polls,
        longest_poll: (polls > 0 && has_time).then(|| nanoseconds(more.longest_poll)),
        cancelled: more.cancelled,
        cohorts: cohorts(&measures, sums.calls(), open, declares[FLOPS]),
        metrics: measures.into_iter().map(|(name, it, _)| (name.to_owned(), it.metric)).collect(),
        mflops: rates.map(|histogram| Rate { histogram: Some(histogram), ..Rate::default() }),
        ..Row::default()
    };
    if sums.skipped > 0 {
        row.set_measured(row.calls - sums.skipped, &measured);
    }
    row.drop_implied_cohort();
    row
}

/// Splits a row into the part of its time that has every metric, and the rest. Each metric comes
/// with the part of its total that belongs to neither.
fn cohorts(
    measures: &[(&str, Measure, f64)],
    calls: u64,
    open: u64,
    declares_flops: bool,
) -> Vec<Cohort> {
    let totals = measures.iter().filter_map(|(name, measure, left_out)| {
        Some(((*name).to_owned(), measure.metric.total?, measure.absent, *left_out))
    });
    let rest = totals.clone().map(|(_, _, absent, _)| absent).fold(0.0, f64::max);
    let cohort = |calls, totals, declares_flops| Cohort {
        calls,
        totals,
        declares_flops,
        ..Cohort::default()
    };
    if rest == 0.0 {
        return vec![cohort(calls, totals.map(|it| (it.0, it.1)).collect(), declares_flops)];
    }
    let others = totals.clone().filter(|&(_, _, absent, _)| absent == 0.0);
    let others: ByName<_> = others.map(|it| (it.0, Amount::from(it.1.as_f64() * rest))).collect();
    // With no call that has its declaration's whole time, a declaration makes no rate.
    let (whole_calls, whole) = if rest < 1.0 {
        let whole = totals.map(|(name, total, absent, left_out)| {
            let total = (total.as_f64() - left_out).max(0.0);
            (name, Amount::from(total * (1.0 - rest) / (1.0 - absent)))
        });
        (calls - open.min(calls), whole.collect())
    } else {
        (0, totals.filter(|it| it.2 > 0.0).map(|it| (it.0, it.1)).collect())
    };
    vec![cohort(whole_calls, whole, declares_flops), cohort(calls - whole_calls, others, false)]
}
