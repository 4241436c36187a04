//! The marks on values that were not plainly measured, and what they mean.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::columns::still_has_overhead;
use super::text::{DIM, Page};
use super::units;
use crate::profile::{Profile, Row, Status};

/// The mark on the calls of a row with open calls, and its meaning.
pub const OPEN: (&str, &str) = ("+", "open: a call had not ended, and counts with its time so far");
/// The mark on the calls of a row that `HWC_MUTE_BELOW` stopped measuring, and its meaning.
pub const MUTED: (&str, &str) = (
    "#",
    "muted: once it proved shorter than HWC_MUTE_BELOW, its calls were counted, not measured",
);
/// The mark on a time that still has much of hwc's own in it, and its meaning. Only profiles from
/// version 0.1 have such times.
pub const OVERHEAD: (&str, &str) = (
    "!",
    "overhead: over a tenth of this time is hwc's own; measure a larger scope, or use `sample = N`",
);
/// The mark after the name of a row that several threads ran, and its meaning.
pub const THREADS: (&str, &str) =
    ("×n", "ran on n threads: its time is their sum, and its rate that of one");
pub(super) const STRIP: (&str, &str) =
    ("Over the run:", "the mean time of a call, from start to end; · where no call ended");
pub(super) const BALANCE: (&str, &str) = (
    "Imbalance:",
    "the busiest thread's time over the mean thread's. Parallelism: threads busy at once",
);
/// How many metrics' reasons and coverages one status lists.
const MAX_DETAILS: usize = 8;

/// The sign that follows a value of this status. A measured value has none.
pub fn mark(status: Status) -> &'static str {
    match status {
        Status::Measured | Status::Unavailable => "",
        Status::Simulated => "°",
        Status::Declared => "*",
        Status::Approximate => "≈",
        Status::Scaled => "^",
        Status::Sampled => "~",
        Status::Partial => "†",
    }
}

/// What a status says of a value, in a few words.
pub fn meaning(status: Status) -> &'static str {
    match status {
        Status::Measured => "counted from start to end",
        Status::Simulated => "counted by `hwc simulate`, not by the CPU",
        Status::Declared => "from what the program states, not from a counter",
        Status::Approximate => "known to be inexact",
        Status::Scaled => "counted part of the time, for lack of counters, and scaled up",
        Status::Sampled => "estimated from a sample of the calls",
        Status::Partial => "counted in only some calls, threads or core types",
        Status::Unavailable => "not counted",
    }
}

/// What the rows that were shown need explained.
#[derive(Default)]
pub(super) struct Legend<'a> {
    statuses: BTreeMap<Status, BTreeMap<&'a str, Detail<'a>>>,
    /// Marks and column titles, with their meanings, in the order in which they were met.
    terms: Vec<(&'static str, &'static str)>,
}

#[derive(Default)]
struct Detail<'a> {
    least_coverage: Option<f64>,
    reasons: BTreeSet<&'a str>,
}

impl<'a> Legend<'a> {
    pub fn add_status(&mut self, status: Status) {
        if !mark(status).is_empty() {
            self.statuses.entry(status).or_default();
        }
    }

    pub fn add_term(&mut self, term: (&'static str, &'static str), is_used: bool) {
        if is_used && !self.terms.contains(&term) {
            self.terms.push(term);
        }
    }

    pub fn add_row(&mut self, row: &'a Row, profile: &Profile) {
        self.add_term(OPEN, row.open > 0);
        self.add_term(MUTED, row.muted > 0);
        self.add_term(OVERHEAD, still_has_overhead(profile, row));
        for (name, metric) in row.metrics.iter().filter(|(name, _)| !profile.is_background(name)) {
            if mark(metric.status).is_empty()
                || (metric.reason.is_none() && metric.coverage.is_none())
            {
                continue;
            }
            let detail = self.statuses.entry(metric.status).or_default().entry(name).or_default();
            let coverages = detail.least_coverage.into_iter().chain(metric.coverage);
            detail.least_coverage = coverages.reduce(f64::min);
            detail.reasons.extend(metric.reason.as_deref());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.statuses.is_empty() && self.terms.is_empty()
    }

    pub fn write(&self, page: &mut Page<'_>) -> fmt::Result {
        let mut entry = |mark: &str, text: &str| page.paragraph(&format!("{mark} "), DIM, text);
        for (&status, details) in &self.statuses {
            let mut text = format!("{status}: {}", meaning(status));
            let mut alike: BTreeMap<String, Vec<&str>> = BTreeMap::new();
            for (&metric, detail) in details {
                alike.entry(detail.to_string()).or_default().push(metric);
            }
            for (detail, metrics) in alike.iter().take(MAX_DETAILS) {
                text += &format!("\n{}: {detail}", metrics.join(", "));
            }
            entry(mark(status), &text)?;
        }
        self.terms.iter().try_for_each(|(term, meaning)| entry(term, meaning))
    }
}

impl fmt::Display for Detail<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let coverage =
            self.least_coverage.map(|share| format!("least coverage {}", units::coverage(share)));
        let reasons = self.reasons.iter().copied().take(MAX_DETAILS);
        Vec::from_iter(coverage.as_deref().into_iter().chain(reasons)).join("; ").fmt(f)
    }
}
