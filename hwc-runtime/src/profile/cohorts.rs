//! Which calls a rate or ratio is taken over, and which flops are a call's.

use std::mem;

use super::{COUNTED_FLOPS, Cohort, DECLARED_FLOPS, Row, Status, Value};

/// A quantity that only some of a row's calls may have.
#[derive(Clone, Copy, Debug)]
pub(super) enum Term<'a> {
    Metric(&'a str),
    /// The scope's own declaration, else the counted flops, else its children's declarations.
    Flops,
}

impl<'a> Term<'a> {
    /// The metric that stands for this term in calls that have the metrics that `has` accepts.
    fn metric(self, declares_flops: bool, has: impl Fn(&str) -> bool) -> Option<&'a str> {
        let choices: &[&str] = match self {
            Self::Metric(name) => &[name],
            Self::Flops if declares_flops => &[DECLARED_FLOPS, COUNTED_FLOPS],
            Self::Flops => &[COUNTED_FLOPS, DECLARED_FLOPS],
        };
        choices.iter().copied().find(|name| has(name))
    }

    fn metric_in(self, cohort: &Cohort, row: &Row) -> Option<&'a str> {
        let has = |name: &str| cohort.totals.contains_key(name) && row.metric(name).is_some();
        self.metric(cohort.declares_flops, has)
    }

    /// Whether the cohorts speak of it. Where they do not, it covers all calls or none.
    fn is_split(self, row: &Row) -> bool {
        row.cohorts.iter().any(|cohort| self.metric_in(cohort, row).is_some())
    }
}

/// The calls of a row that have all of some terms.
pub(super) struct Calls<'a> {
    row: &'a Row,
    cohorts: Vec<&'a Cohort>,
}

impl<'a> Calls<'a> {
    pub fn with(row: &'a Row, terms: &[Term<'_>]) -> Self {
        let mut cohorts: Vec<_> = row.cohorts.iter().collect();
        for term in terms.iter().filter(|term| term.is_split(row)) {
            cohorts.retain(|cohort| term.metric_in(cohort, row).is_some());
        }
        Self { row, cohorts }
    }

    fn are_all(&self) -> bool {
        self.cohorts.len() == self.row.cohorts.len()
    }

    pub fn count(&self) -> f64 {
        if self.are_all() {
            return self.row.calls as f64;
        }
        self.cohorts.iter().map(|cohort| cohort.calls as f64).sum()
    }

    pub fn total(&self, term: Term<'_>) -> Option<Value> {
        let row = self.row;
        if self.are_all() && (matches!(term, Term::Metric(_)) || !term.is_split(row)) {
            return row.value(term.metric(true, |name| row.metric(name).is_some())?);
        }
        let floor = if self.are_all() { Status::Measured } else { Status::Partial };
        let parts = self.cohorts.iter().filter_map(|cohort| {
            let name = term.metric_in(cohort, row)?;
            let status = row.metrics[name].status.max(floor);
            Some(Value { number: cohort.totals[name].as_f64(), status })
        });
        parts.reduce(Value::plus)
    }
}

impl Row {
    /// The flops that MFLOP/s is taken from: the scope's own declared ones, else the counted
    /// ones, else those that its children declare.
    pub fn flops(&self) -> Option<Value> {
        Calls::with(self, &[Term::Flops]).total(Term::Flops)
    }

    fn available(&self) -> impl Iterator<Item = &String> {
        self.metrics.iter().filter(|(_, metric)| metric.is_available()).map(|(name, _)| name)
    }

    /// Drops a lone cohort that says nothing that the metrics do not.
    pub(crate) fn drop_implied_cohort(&mut self) {
        if let [cohort] = &self.cohorts[..]
            && cohort.totals.keys().eq(self.available())
            && (cohort.declares_flops || !cohort.has_both_flops())
        {
            self.cohorts = Vec::new();
        }
    }

    fn spell_out_cohort(&mut self) {
        if self.cohorts.is_empty() && (self.calls > 0 || self.available().next().is_some()) {
            let totals =
                self.available().filter_map(|name| Some((name.clone(), self.total(name)?)));
            let totals: super::ByName<_> = totals.collect();
            let declares_flops = totals.contains_key(DECLARED_FLOPS);
            self.cohorts = vec![Cohort { calls: self.calls, totals, declares_flops }];
        }
    }

    /// Takes over the other's cohorts. It must come before their metrics are added.
    pub(super) fn absorb_cohorts(&mut self, other: &mut Row) {
        let implied = self.cohorts.is_empty() && other.cohorts.is_empty();
        if implied && self.available().eq(other.available()) {
            return;
        }
        self.spell_out_cohort();
        other.spell_out_cohort();
        for theirs in mem::take(&mut other.cohorts) {
            match self.cohorts.iter_mut().find(|ours| ours.is_like(&theirs)) {
                Some(ours) => ours.absorb(&theirs),
                None => self.cohorts.push(theirs),
            }
        }
    }
}

impl Cohort {
    /// Only then does it matter who declared.
    fn has_both_flops(&self) -> bool {
        self.totals.contains_key(DECLARED_FLOPS) && self.totals.contains_key(COUNTED_FLOPS)
    }

    fn is_like(&self, other: &Self) -> bool {
        self.totals.keys().eq(other.totals.keys())
            && (self.declares_flops == other.declares_flops || !self.has_both_flops())
    }

    fn absorb(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.declares_flops |= other.declares_flops;
        for ((_, ours), &theirs) in self.totals.iter_mut().zip(other.totals.values()) {
            *ours = *ours + theirs;
        }
    }
}
