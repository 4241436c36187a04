//! The marks on values that were not plainly measured, and what they mean.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::text::{DIM, Page};
use super::units;
use crate::profile::{Profile, Row, Status};

/// The mark on the calls of a row with open calls, and its meaning.
pub const OPEN: (&str, &str) = ("+", "open: a call had not ended, and counts with its time so far");
/// The mark on the time of a row with high overhead, and its meaning.
pub const OVERHEAD: (&str, &str) = (
    "!",
    "overhead: over a tenth of this time is hwc's own; measure a larger scope, or use `sample = N`",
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
        Status::Approximate => "the CPU's event is known to be inexact",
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
    open: u64,
    overhead: bool,
    pub threads: bool,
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

    pub fn add_row(&mut self, row: &'a Row, profile: &Profile) {
        self.open = self.open.max(row.open);
        self.overhead |= row.has_high_overhead();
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
        self.statuses.is_empty() && self.open == 0 && !self.overhead && !self.threads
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
        if self.threads {
            entry("×n", "ran on n threads: its time is their sum, and its rate that of one")?;
        }
        if self.open > 0 {
            entry(OPEN.0, OPEN.1)?;
        }
        if self.overhead {
            entry(OVERHEAD.0, OVERHEAD.1)?;
        }
        Ok(())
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
