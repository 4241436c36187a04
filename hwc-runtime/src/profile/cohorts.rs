//! Which calls a rate or ratio is taken over, and which flops are a call's.

use std::mem;

use super::since::subtract_amounts;
use super::{
    Amount, ByName, COUNTED_FLOPS, Cohort, DECLARED_BYTES, DECLARED_FLOPS, Row, Status, Value,
    WALL_TIME,
};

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

    /// Whether it is declared work in these calls, and so exact even where sampling skipped them.
    fn is_declared_in(self, cohort: &Cohort, row: &Row) -> bool {
        matches!(self.metric_in(cohort, row), Some(DECLARED_FLOPS | DECLARED_BYTES))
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
    /// Whether every call has all the terms.
    complete: bool,
    /// How many calls each of those in `cohorts` stands for.
    scale: f64,
}

impl<'a> Calls<'a> {
    pub fn with(row: &'a Row, terms: &[Term<'_>]) -> Self {
        let mut cohorts: Vec<_> = row.cohorts.iter().collect();
        for term in terms.iter().filter(|term| term.is_split(row)) {
            cohorts.retain(|cohort| term.metric_in(cohort, row).is_some());
        }
        let complete = cohorts.len() == row.cohorts.len();
        // A skipped call's declared work is exact and its time a guess, so their ratio is no rate.
        let is_mixed = |cohort: &Cohort| {
            let declared = terms.iter().filter(|term| term.is_declared_in(cohort, row)).count();
            cohort.skipped && 0 < declared && declared < terms.len()
        };
        let all = count(&cohorts);
        cohorts.retain(|cohort| !is_mixed(cohort));
        let measured = count(&cohorts);
        Self { row, cohorts, complete, scale: if measured > 0.0 { all / measured } else { 1.0 } }
    }

    fn are_all(&self) -> bool {
        self.cohorts.len() == self.row.cohorts.len()
    }

    pub fn count(&self) -> f64 {
        if self.complete { self.row.calls as f64 } else { count(&self.cohorts) * self.scale }
    }

    pub fn total(&self, term: Term<'_>) -> Option<Value> {
        let row = self.row;
        if self.are_all() && (matches!(term, Term::Metric(_)) || !term.is_split(row)) {
            return row.value(term.metric(true, |name| row.metric(name).is_some())?);
        }
        let floor = match (self.complete, self.are_all()) {
            (true, true) => Status::Measured,
            (true, false) => Status::Sampled,
            (false, _) => Status::Partial,
        };
        let parts = self.cohorts.iter().filter_map(|cohort| {
            let name = term.metric_in(cohort, row)?;
            let status = row.metrics[name].status.max(floor);
            Some(Value { number: cohort.totals[name].as_f64() * self.scale, status })
        });
        parts.reduce(Value::plus)
    }
}

fn count(cohorts: &[&Cohort]) -> f64 {
    cohorts.iter().map(|cohort| cohort.calls as f64).sum()
}

impl Row {
    /// The flops that MFLOP/s is taken from: the scope's own declared ones, else the counted
    /// ones, else those that its children declare.
    pub fn flops(&self) -> Option<Value> {
        Calls::with(self, &[Term::Flops]).total(Term::Flops)
    }

    /// Whether [`Row::flops`] and [`Row::rate`] rest on declarations, in any of its calls.
    pub fn uses_declared_flops(&self) -> bool {
        let is_declared = |cohort| Term::Flops.is_declared_in(cohort, self);
        match Term::Flops.is_split(self) {
            true => self.cohorts.iter().any(is_declared),
            false => self.metric(DECLARED_FLOPS).is_some(),
        }
    }

    /// MFLOP/s from counted flops alone.
    pub fn counted_rate(&self) -> Option<Value> {
        self.ratio(COUNTED_FLOPS, WALL_TIME).map(|rate| Value { number: 1e3 * rate.number, ..rate })
    }

    /// MFLOP/s from declared flops alone: the scope's own, or else its children's.
    pub fn declared_rate(&self) -> Option<Value> {
        self.ratio(DECLARED_FLOPS, WALL_TIME)
            .map(|rate| Value { number: 1e3 * rate.number, ..rate })
    }

    /// One metric over another, from the calls that have both.
    pub fn ratio(&self, above: &str, below: &str) -> Option<Value> {
        let terms = [above, below].map(Term::Metric);
        let calls = Calls::with(self, &terms);
        let (above, below) = (calls.total(terms[0])?, calls.total(terms[1])?);
        let number = Some(above.number / below.number).filter(|ratio| ratio.is_finite())?;
        Some(Value { number, status: above.status.max(below.status) })
    }

    /// Says which part of a sampled row was measured: that many `calls`, with these `totals` of
    /// their own time, events and declared work. Rates then divide those. A metric that is not
    /// listed is shared out by calls. Set `calls`, `metrics` and any `cohorts` first; the first
    /// cohort is the one that is split.
    #[doc(hidden)]
    pub fn set_measured(&mut self, calls: u64, totals: &[(&str, f64)]) {
        self.spell_out_cohort();
        let Some(all) = self.cohorts.first_mut().filter(|all| calls < all.calls) else { return };
        let mut measured = Cohort { calls, ..all.clone() };
        for (name, total) in measured.totals.iter_mut() {
            let given = totals.iter().find(|given| given.0 == name).map(|given| given.1);
            *total = given.unwrap_or(total.as_f64() * calls as f64 / all.calls as f64).into();
        }
        subtract_amounts(&mut all.totals, &measured.totals);
        (all.calls, all.skipped) = (all.calls - calls, true);
        if calls > 0 {
            self.cohorts.insert(0, measured);
        }
    }

    fn available(&self) -> impl Iterator<Item = &String> {
        self.metrics.iter().filter(|(_, metric)| metric.is_available()).map(|(name, _)| name)
    }

    /// Drops a lone cohort that says nothing that the metrics do not.
    pub(crate) fn drop_implied_cohort(&mut self) {
        if let [cohort] = &self.cohorts[..]
            && !cohort.skipped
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
            let totals: ByName<Amount> = totals.collect();
            let declares_flops = totals.contains_key(DECLARED_FLOPS);
            self.cohorts =
                vec![Cohort { calls: self.calls, totals, declares_flops, skipped: false }];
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

    /// Takes away the cohorts of an earlier snapshot. It must come before its metrics are.
    pub(super) fn subtract_cohorts(&mut self, earlier: &Row) {
        if self.cohorts.is_empty() {
            return;
        }
        let mut earlier = Row {
            calls: earlier.calls,
            metrics: earlier.metrics.clone(),
            cohorts: earlier.cohorts.clone(),
            ..Row::default()
        };
        earlier.spell_out_cohort();
        self.cohorts.retain_mut(|ours| {
            if let Some(theirs) = earlier.cohorts.iter().find(|theirs| ours.is_like(theirs)) {
                ours.calls = ours.calls.saturating_sub(theirs.calls);
                subtract_amounts(&mut ours.totals, &theirs.totals);
            }
            ours.calls > 0 || ours.totals.values().any(|total| total.as_f64() > 0.0)
        });
    }
}

impl Cohort {
    /// Only then does it matter who declared.
    fn has_both_flops(&self) -> bool {
        self.totals.contains_key(DECLARED_FLOPS) && self.totals.contains_key(COUNTED_FLOPS)
    }

    fn is_like(&self, other: &Self) -> bool {
        self.skipped == other.skipped
            && self.totals.keys().eq(other.totals.keys())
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
