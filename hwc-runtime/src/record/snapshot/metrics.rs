//! Turns one row's sums into metrics, each with the status that it can stand behind.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::gains::{Gain, LaneGain};
use crate::event::Event;
use crate::profile::{Amount, Histogram, Metric, Status, WALL_TIME};
use crate::record::ledger::stats::{Estimate, LaneSums, Stats, Sums};
use crate::record::ledger::tally::Tally;
use crate::record::totals::Totals;
use crate::source::{self, CounterId, CounterSet, Description, Unavailable, simulator};

const NOT_SAMPLED: &str = "sampling skipped every call";
const STILL_OPEN: &str = "a thread's counters cannot be read from another while its scope is open";
const NEVER_SCHEDULED: &str = "it was off the hardware counters during every call";
const WORKERS: &str = "some workers were not counted";
const UNDECODED: &str = "some calls ran code that the simulator could not decode";

/// What a count is multiplied by to make up for the ticks that it missed.
pub fn scale(ticks: f64, missed: f64) -> f64 {
    if missed > 0.0 { ticks / (ticks - missed) } else { 1.0 }
}

/// How an event was counted, or why it was not.
pub struct Known {
    pub event: Event,
    pub lanes: Result<CounterSet, Unavailable>,
    description: Description,
}

impl Known {
    /// Why its gaps must not be scaled for.
    fn unscalable(&self) -> Option<&'static str> {
        self.description.partial.or(self.description.simulated.then_some(UNDECODED))
    }
}

/// The events of a profile.
pub struct Events<'a> {
    /// In the order in which they were met.
    pub known: Vec<Known>,
    pub refusals: &'a [(CounterSet, Unavailable)],
    pub nanoseconds_per_tick: f64,
    /// In a large profile only the notes give remedies, which in every row would be much of the file.
    with_remedies: bool,
    /// Thousands of rows share each.
    reasons: HashMap<String, Arc<str>>,
}

/// One row's sums.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub stats: &'a Stats,
    pub lanes: CounterSet,
    /// The same point's sums on other paths, to go by if sampling skipped every call on this one.
    pub elsewhere: Option<&'a Stats>,
    pub gain: Option<&'a Gain>,
}

/// A metric, and what its row and the rows above need to know of it.
#[derive(Default)]
pub struct Measure {
    pub metric: Metric,
    /// The share of the row's time for which it has nothing.
    pub absent: f64,
    /// The self value of skipped calls, which the scope around them took for its own.
    pub skipped_own: f64,
}

/// Exact sums, and what estimates add to them.
#[derive(Clone, Copy, Default)]
struct Amounts {
    total: i64,
    own: i64,
    added: Estimate,
    skipped_own: f64,
}

impl Amounts {
    fn add(&mut self, sums: &Sums, skipped: Estimate, scale: f64) {
        self.total = self.total.wrapping_add(sums.total);
        self.own = self.own.wrapping_add(sums.own);
        self.added.total += sums.total as f64 * (scale - 1.0) + skipped.total * scale;
        self.added.own += sums.own as f64 * (scale - 1.0) + skipped.own * scale;
        self.skipped_own += skipped.own * scale;
    }

    fn measure(self, status: Status, unit: f64) -> Measure {
        let amount = |exact: i64, added: f64| match unit {
            1.0 => exact.saturating_add(added.round() as i64).max(0) as u64,
            _ => ((exact as f64 + added) * unit).round() as u64,
        };
        let metric = Metric::new(
            status,
            amount(self.total, self.added.total),
            amount(self.own, self.added.own),
        );
        Measure { metric, absent: 0.0, skipped_own: self.skipped_own * unit }
    }
}

impl Sample<'_> {
    fn is_sampled(&self) -> bool {
        self.stats.skipped_lately > 0
            || self.stats.more.as_ref().is_some_and(|more| more.estimated > 0)
    }

    /// What the skipped calls are taken to have used of the sums that `pick` chooses.
    fn skipped(&self, pick: impl Fn(&Stats) -> Option<(&Sums, Estimate)>) -> Option<Estimate> {
        let here =
            pick(self.stats).and_then(|(sums, followed)| self.stats.extrapolate(sums, followed));
        here.or_else(|| {
            let calls = self.stats.skipped_lately as f64;
            let Some(elsewhere) = self.elsewhere else {
                return (calls == 0.0).then(Estimate::default);
            };
            let (sums, share) = (pick(elsewhere)?.0, calls / elsewhere.measured as f64);
            Some(Estimate { total: sums.total as f64 * share, own: sums.own as f64 * share })
        })
    }
}

/// The histogram of a tally's values times `unit`.
pub fn histogram(tally: &Tally, unit: f64, whole: bool) -> Option<Histogram> {
    let (min, max) = tally.range()?;
    let convert = move |value: f64| if whole { (value * unit).round() } else { value * unit };
    let end = |value: f64| {
        if whole { Amount::from(convert(value) as u64) } else { convert(value).into() }
    };
    let samples = tally.samples(whole).map(|(value, calls)| (convert(value), calls));
    Some(Histogram::new(end(min), end(max), samples))
}

impl<'a> Events<'a> {
    pub fn new(totals: &'a Totals, nanoseconds_per_tick: f64) -> Self {
        Self {
            known: Vec::new(),
            refusals: &totals.refusals,
            nanoseconds_per_tick,
            reasons: HashMap::new(),
            with_remedies: totals.rows.len() <= 4096,
        }
    }

    /// The index of an event in `known`.
    pub fn learn(&mut self, event: Event) -> usize {
        self.known.iter().position(|known| known.event == event).unwrap_or_else(|| {
            let (lanes, description) = (source::resolve(event), source::describe(event));
            self.known.push(Known { event, lanes, description });
            self.known.len() - 1
        })
    }

    pub fn may_scale(&self, lane: CounterId) -> bool {
        let has_lane = |known: &&Known| known.lanes.is_ok_and(|lanes| lanes.contains(lane));
        self.known.iter().filter(has_lane).all(|known| known.unscalable().is_none())
    }

    pub fn methods(&self) -> BTreeMap<String, String> {
        let counted = self.known.iter().filter(|known| known.lanes.is_ok());
        let methods =
            counted.map(|known| (known.event.name().to_owned(), known.description.method.clone()));
        let time = (!simulator::active()).then(|| (WALL_TIME.to_owned(), "clock".to_owned()));
        // Collecting would compile a sort.
        let mut all = BTreeMap::new();
        all.extend(methods.chain(time));
        all
    }

    fn reason(&mut self, text: &str) -> Arc<str> {
        let known = self.reasons.get(text).cloned();
        known.unwrap_or_else(|| self.reasons.entry(text.to_owned()).or_insert(text.into()).clone())
    }

    fn unavailable(&mut self, reason: &str) -> Measure {
        Measure { metric: Metric::unavailable(self.reason(reason)), ..Measure::default() }
    }

    fn refused(&mut self, cause: Unavailable) -> Measure {
        let key = format!("{cause:?}");
        let reason = self.reasons.entry(key).or_insert_with(|| match self.with_remedies {
            true => format!("{cause}: {}", cause.remedy()).into(),
            false => cause.to_string().into(),
        });
        Measure { metric: Metric::unavailable(reason.clone()), ..Measure::default() }
    }

    pub fn time(&mut self, sample: Sample<'_>) -> Measure {
        if simulator::active() {
            return self.refused(Unavailable::Simulator(simulator::Refusal::Distorted));
        }
        let followed =
            |stats: &Stats| stats.more.as_ref().map(|more| more.skipped).unwrap_or_default();
        let Some(skipped) = sample.skipped(|stats| Some((&stats.time, followed(stats)))) else {
            return self.unavailable(NOT_SAMPLED);
        };
        let mut amounts = Amounts::default();
        amounts.add(&sample.stats.time, skipped, 1.0);
        let mut measure = amounts.measure(Status::Measured, self.nanoseconds_per_tick);
        measure.metric.histogram =
            histogram(&sample.stats.time.tally, self.nanoseconds_per_tick, true);
        mark_if_sampled(&mut measure.metric, sample);
        measure
    }

    pub fn count(&mut self, event: Event, sample: Sample<'_>) -> Measure {
        let index = self.learn(event);
        let lanes = match self.known[index].lanes {
            Ok(lanes) if sample.lanes.covers(lanes) => lanes,
            Ok(lanes) => {
                let refusal =
                    self.refusals.iter().find(|(refused, _)| !(*refused & lanes).is_empty());
                return self.refused(refusal.map_or(Unavailable::NeverRuns, |&(_, cause)| cause));
            }
            Err(cause) => return self.refused(cause),
        };
        match self.add_lanes(index, lanes, sample) {
            Ok(mut measure) => {
                mark_if_sampled(&mut measure.metric, sample);
                measure
            }
            Err(reason) => self.unavailable(reason),
        }
    }

    fn add_lanes(
        &mut self,
        index: usize,
        lanes: CounterSet,
        sample: Sample<'_>,
    ) -> Result<Measure, &'static str> {
        let known = &self.known[index];
        let (stats, unscalable) = (sample.stats, known.unscalable());
        let ticks = stats.time.total as f64;
        let uncounted = stats.more.as_ref().map_or(0.0, |more| more.uncounted_ticks as f64);
        if uncounted > 0.0 && uncounted >= ticks {
            return Err(STILL_OPEN);
        }

        let (mut amounts, blank) = (Amounts::default(), LaneSums::default());
        // The worst of the lanes, in ticks: of this row's own threads, and of its workers.
        let (mut missed, mut workers) = (0.0_f64, LaneGain::default());
        for column in lanes.iter().map(|lane| sample.lanes.rank(lane)) {
            let lane = stats.lanes.get(column).unwrap_or(&blank);
            if lane.missed_ticks > 0.0 && lane.missed_ticks >= ticks - uncounted {
                return Err(unscalable.unwrap_or(NEVER_SCHEDULED));
            }
            let skipped = sample
                .skipped(|stats| stats.lanes.get(column).map(|lane| (&lane.sums, lane.skipped)));
            let scale = if unscalable.is_some() {
                1.0
            } else {
                scale(ticks - uncounted, lane.missed_ticks)
            };
            amounts.add(&lane.sums, skipped.ok_or(NOT_SAMPLED)?, scale);
            missed = missed.max(lane.missed_ticks);
            if let Some(gain) = sample.gain.and_then(|gain| gain.lanes.get(column)) {
                amounts.added.total += gain.total;
                amounts.added.own += gain.own;
                workers.missed_ticks = workers.missed_ticks.max(gain.missed_ticks);
                workers.uncounted_ticks = workers.uncounted_ticks.max(gain.uncounted_ticks);
            }
        }

        let gaps = missed + workers.missed_ticks;
        let (status, reason) = match &known.description {
            _ if uncounted > 0.0 => (Status::Partial, Some(STILL_OPEN)),
            _ if workers.uncounted_ticks > 0.0 => (Status::Partial, Some(WORKERS)),
            _ if gaps > 0.0 && unscalable.is_some() => (Status::Partial, unscalable),
            description if gaps > 0.0 => (Status::Scaled, description.inexact),
            Description { inexact: Some(reason), .. } => (Status::Approximate, Some(*reason)),
            Description { simulated: true, .. } => (Status::Simulated, None),
            _ => (Status::Measured, None),
        };
        let mut measure = amounts.measure(status, 1.0);
        measure.metric.reason = reason.map(|reason| self.reason(reason));
        let lost = gaps + uncounted + workers.uncounted_ticks;
        if lost > 0.0 {
            let all = ticks + sample.gain.map_or(0.0, |gain| gain.ticks);
            measure.metric.coverage = Some((1.0 - lost / all).max(0.0));
        }
        let absent = uncounted + if unscalable.is_some() { missed } else { 0.0 };
        measure.absent = if absent > 0.0 { absent / ticks } else { 0.0 };
        // One call's count would leave out its workers, or all lanes but one.
        if let (Some(lane), 1, None) = (lanes.iter().next(), lanes.len(), sample.gain) {
            let sums = stats.lanes.get(sample.lanes.rank(lane));
            measure.metric.histogram = sums.and_then(|lane| histogram(&lane.sums.tally, 1.0, true));
        }
        Ok(measure)
    }
}

fn mark_if_sampled(metric: &mut Metric, sample: Sample<'_>) {
    let (stats, more) = (sample.stats, sample.stats.more.as_ref());
    if sample.is_sampled() || more.is_some_and(|more| more.recursive_skipped > 0) {
        let measured = stats.measured + more.map_or(0, |more| more.recursive);
        let skipped =
            stats.skipped_lately + more.map_or(0, |more| more.estimated + more.recursive_skipped);
        metric.status = metric.status.max(Status::Sampled);
        metric.coverage =
            Some(metric.coverage.unwrap_or(1.0) * measured as f64 / (measured + skipped) as f64);
    }
}
