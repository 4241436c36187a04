//! What is computed from a row's totals: MFLOP/s, and the built-in and user formulas.

use std::collections::{BTreeSet, HashSet};

use super::cohorts::{Calls, Term};
use super::formula::{Reference, Variable};
use super::{
    COUNTED_FLOPS, DECLARED_BYTES, DECLARED_FLOPS, Definition, Formula, Metric, Profile, Row,
    Status, SyntaxError, Value, WALL_TIME,
};
use crate::event::{Event, Group};

/// The columns that appear wherever their inputs do, as name and formula. Of several with one
/// name, the first whose inputs the profile has is used.
pub const BUILT_IN: &[(&str, &str)] = &[
    ("IPC", "PAPI_TOT_INS / PAPI_TOT_CYC"),
    ("IPC", "instructions / cycles"),
    ("IPC", "instructions / {cpu-cycles}"),
    ("GB/s", "DECLARED_BYTES / WALL_TIME"),
    ("flops/byte", "flops / DECLARED_BYTES"),
    ("L1 miss ratio", "PAPI_L1_DCM / PAPI_L1_DCA"),
    ("L1 miss ratio", "PAPI_L1_DCM / PAPI_LST_INS"),
    ("L1 miss ratio", "PAPI_L1_DCM / (PAPI_LD_INS + PAPI_SR_INS)"),
    ("L1 load miss ratio", "PAPI_L1_LDM / PAPI_LD_INS"),
    ("L1 load miss ratio", "{L1-dcache-load-misses} / {L1-dcache-loads}"),
    ("L2 miss ratio", "PAPI_L2_TCM / PAPI_L2_TCA"),
    ("L2 data miss ratio", "PAPI_L2_DCM / PAPI_L2_DCA"),
    ("L3 miss ratio", "PAPI_L3_TCM / PAPI_L3_TCA"),
    ("cache miss ratio", "{cache-misses} / {cache-references}"),
    ("branch miss ratio", "PAPI_BR_MSP / PAPI_BR_CN"),
    ("branch miss ratio", "PAPI_BR_MSP / PAPI_BR_INS"),
    ("branch miss ratio", "{branch-misses} / branches"),
    ("branch miss ratio", "{branch-misses} / {branch-instructions}"),
];

/// How the notes that [`Profile::finish`] writes begin, so that it can replace them.
const NOTE: &str = "The formula for ";

/// Why a formula cannot be applied to a profile.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ColumnError {
    /// It does not parse.
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    /// It names something that no scope recorded.
    #[error("no scope recorded `{name}`{hint}; the metrics are {}", known.join(", "))]
    UnknownName {
        /// The name.
        name: String,
        /// Advice on how to write what was probably meant, or nothing.
        hint: String,
        /// The profile's metrics.
        known: Vec<String>,
    },
    /// It numbers a metric past the last.
    #[error(transparent)]
    Index(#[from] super::EvalError),
    /// It needs a metric that was asked for and could not be counted.
    #[error("`{0}` is unavailable")]
    Unavailable(String),
    /// It applies, but gives no row a value.
    #[error("in every scope a term is missing, a divisor is zero or the result is not finite")]
    NoValue,
}

enum Input {
    Metric(String),
    Flops,
    Calls,
    Rate,
    Derived(String),
    /// A quantile, from 0 to 1, of single calls: of this metric, or else of MFLOP/s.
    Quantile(Option<String>, f64),
    /// A metric's self value.
    Own(String),
    /// A total over the whole program: of this metric, or else of calls.
    Program(Option<String>, Option<Value>),
}

impl Input {
    fn term(&self) -> Option<Term<'_>> {
        match self {
            Self::Metric(name) => Some(Term::Metric(name)),
            Self::Flops => Some(Term::Flops),
            _ => None,
        }
    }
}

/// A formula whose variables are resolved against one profile.
struct Column {
    name: String,
    formula: Formula,
    inputs: Vec<Input>,
}

impl Column {
    /// Sets its value in a row, if it has one. See [`Row::has_unpaired_work`] for `unpaired`.
    fn apply(&self, row: &mut Row, unpaired: bool) {
        let Some(value) = self.evaluate(row, unpaired) else { return };
        row.derived.insert(self.name.clone(), value.number);
        if value.status != Status::Measured {
            row.derived_status.insert(self.name.clone(), value.status);
        }
    }

    fn evaluate(&self, row: &Row, unpaired: bool) -> Option<Value> {
        let terms: Vec<_> = self.inputs.iter().filter_map(Input::term).collect();
        let is_flops = |term: &Term<'_>| {
            matches!(term, Term::Flops | Term::Metric(DECLARED_FLOPS | COUNTED_FLOPS))
        };
        let is_bytes = |term: &Term<'_>| matches!(term, Term::Metric(DECLARED_BYTES));
        if unpaired && terms.iter().any(is_flops) && terms.iter().any(is_bytes) {
            return None;
        }
        let calls = Calls::with(row, &terms);
        let mut status = Status::Measured;
        let number = self.formula.run(|slot| {
            let value = match &self.inputs[slot] {
                Input::Metric(name) => calls.total(Term::Metric(name)),
                Input::Flops => calls.total(Term::Flops),
                Input::Calls => Some(Value { number: calls.count(), status: Status::Measured }),
                Input::Rate => row.rate(),
                Input::Derived(name) => row.derived_value(name),
                Input::Quantile(Some(name), share) => row.metric(name).and_then(|metric| {
                    Some(Value { number: metric.quantile(*share)?, status: metric.status })
                }),
                Input::Quantile(None, share) => row.mflops.as_ref().and_then(|rate| {
                    Some(Value { number: rate.quantile(*share)?, status: rate.status })
                }),
                Input::Own(name) => row.metric(name).and_then(Metric::own_value),
                Input::Program(_, value) => *value,
            };
            let value = value.ok_or(super::EvalError::Missing)?;
            status = status.max(value.status);
            Ok(value.number)
        });
        Some(Value { number: number.ok()?, status })
    }
}

/// The columns of a profile, in the order in which they are computed.
struct Columns<'a> {
    profile: &'a Profile,
    metrics: Vec<&'a str>,
    columns: Vec<Column>,
    errors: Vec<(String, ColumnError)>,
}

impl<'a> Columns<'a> {
    fn of(profile: &'a Profile) -> Self {
        let metrics = profile.metric_names();
        let mut this = Self { profile, metrics, columns: Vec::new(), errors: Vec::new() };
        // A group's columns appear only where its events were asked for, available or not.
        let is_asked = |event: &Event| {
            this.metrics.contains(&event.name()) && !profile.is_background(event.name())
        };
        let groups =
            Group::ALL.map(|it| if it.events.iter().all(is_asked) { it.columns } else { &[] });
        for &(name, formula) in BUILT_IN.iter().chain(groups.into_iter().flatten()) {
            let replaced = profile.formulas.iter().any(|(own, _)| own.eq_ignore_ascii_case(name));
            if !replaced && !this.columns.iter().any(|column| column.name == name) {
                this.columns.extend(this.bind(name, formula).ok());
            }
        }
        for (name, formula) in &profile.formulas {
            match this.bind(name, formula) {
                Ok(column) => this.columns.push(column),
                Err(error) => this.errors.push((name.clone(), error)),
            }
        }
        this
    }

    fn bind(&self, name: &str, formula: &str) -> Result<Column, ColumnError> {
        let formula: Formula = formula.parse()?;
        let inputs = formula.variables().iter().map(|variable| self.resolve(variable));
        Ok(Column { name: name.to_owned(), inputs: inputs.collect::<Result<_, _>>()?, formula })
    }

    fn resolve(&self, variable: &Variable) -> Result<Input, ColumnError> {
        let input = match &variable.reference {
            Reference::Index(index) => Input::Metric(variable.pick(*index, &self.metrics)?.into()),
            Reference::Name(name) => {
                let input = self.look_up(name).or_else(|| self.look_up_statistic(name));
                input.ok_or_else(|| self.unknown(name))?
            }
        };
        let profile = self.profile;
        if let Input::Metric(name) | Input::Quantile(Some(name), _) | Input::Own(name) = &input
            && profile.categories.iter().any(|row| row.metrics.contains_key(name))
            && profile.categories.iter().all(|row| row.metric(name).is_none())
        {
            return Err(ColumnError::Unavailable(name.clone()));
        }
        Ok(match (input, &variable.reference) {
            (input, _) if !variable.whole_program => input,
            (Input::Metric(name), _) => Input::Program(Some(name.clone()), profile.total(&name)),
            (Input::Calls, _) => {
                let number = profile.categories.iter().map(|row| row.calls as f64).sum();
                Input::Program(None, Some(Value { number, status: Status::Measured }))
            }
            (_, reference) => return Err(self.unknown(&format!("@{reference}"))),
        })
    }

    fn look_up(&self, name: &str) -> Option<Input> {
        let is = |known: &str| known.eq_ignore_ascii_case(name);
        let metrics = || self.metrics.iter().copied();
        if let Some(metric) = metrics().find(|&m| m == name).or_else(|| metrics().find(|m| is(m))) {
            return Some(Input::Metric(metric.to_owned()));
        }
        let column = self.columns.iter().find(|column| is(&column.name));
        let words = [("calls", Input::Calls), ("flops", Input::Flops), ("mflops", Input::Rate)];
        let word = words.into_iter().find(|(word, _)| is(word)).map(|(_, input)| input);
        word.or(column.map(|column| Input::Derived(column.name.clone())))
    }

    /// A name such as `WALL_TIME.p99.9`. A metric's own name may have dots, so each is tried.
    fn look_up_statistic(&self, name: &str) -> Option<Input> {
        name.rmatch_indices('.').take(2).find_map(|(at, _)| {
            let statistic = name[at + 1..].to_ascii_lowercase();
            match (self.look_up(&name[..at])?, quantile_of(&statistic)) {
                (Input::Metric(metric), Some(share)) => Some(Input::Quantile(Some(metric), share)),
                (Input::Metric(metric), None) => {
                    (statistic == "self").then_some(Input::Own(metric))
                }
                (Input::Rate, share) => Some(Input::Quantile(None, share?)),
                _ => None,
            }
        })
    }

    fn unknown(&self, name: &str) -> ColumnError {
        let is_head = |metric: &str| {
            metric.split_once(['-', '/']).is_some_and(|(head, _)| head.eq_ignore_ascii_case(name))
        };
        let meant = self.metrics.iter().find(|metric| is_head(metric));
        let hint = match name.split_once('.') {
            Some((metric, _)) if self.look_up(metric).is_some() => {
                " (after a metric, write .self, .min, .max, or a percentile such as .p99)".into()
            }
            _ => {
                meant.map(|metric| format!(" (write {{{metric}}}, in braces)")).unwrap_or_default()
            }
        };
        ColumnError::UnknownName {
            name: name.to_owned(),
            hint,
            known: self.metrics.iter().map(|&metric| metric.to_owned()).collect(),
        }
    }
}

/// The share of the calls that `min`, `max` or a percentile such as `p99.9` stands for.
fn quantile_of(statistic: &str) -> Option<f64> {
    let percent = match statistic {
        "min" => 0.0,
        "max" => 100.0,
        _ => statistic.strip_prefix('p')?.parse().ok()?,
    };
    (0.0..=100.0).contains(&percent).then_some(percent / 100.0)
}

impl Profile {
    /// Adds a derived column, or replaces the one of its name. [`Profile::finish`] computes it.
    pub fn define(&mut self, column: &Definition) {
        let formula = column.formula().to_string();
        match self.formulas.iter_mut().find(|(name, _)| name == column.name()) {
            Some(known) => known.1 = formula,
            None => self.formulas.push((column.name().to_owned(), formula)),
        }
    }

    /// The user's formulas that cannot be applied to this profile, by name.
    pub fn formula_errors(&self) -> Vec<(String, ColumnError)> {
        Columns::of(self).errors
    }

    /// The metrics that a derived column is computed from, directly or through other columns.
    #[doc(hidden)]
    pub fn inputs_of(&self, column: &str) -> BTreeSet<String> {
        let mut wanted = BTreeSet::from([column]);
        let mut metrics = BTreeSet::new();
        let columns = Columns::of(self).columns;
        // A column refers only to earlier ones.
        for column in columns.iter().rev() {
            if !wanted.contains(column.name.as_str()) {
                continue;
            }
            for input in &column.inputs {
                match input {
                    Input::Metric(name)
                    | Input::Own(name)
                    | Input::Quantile(Some(name), _)
                    | Input::Program(Some(name), _) => _ = metrics.insert(name.as_str()),
                    Input::Flops => metrics.extend([COUNTED_FLOPS, DECLARED_FLOPS]),
                    Input::Rate | Input::Quantile(None, _) => {
                        metrics.extend([COUNTED_FLOPS, DECLARED_FLOPS, WALL_TIME])
                    }
                    Input::Derived(name) => _ = wanted.insert(name),
                    Input::Calls | Input::Program(None, _) => {}
                }
            }
        }
        metrics.into_iter().map(String::from).collect()
    }

    /// Computes MFLOP/s and the derived columns of every row, and notes each formula that cannot
    /// be applied. Call it again after any change.
    pub fn finish(&mut self) {
        let Columns { columns, mut errors, .. } = Columns::of(self);
        let formulas = self.formulas.clone();
        let is_ours = |name: &str| {
            let mut built_in = BUILT_IN.iter().chain(Group::ALL.iter().flat_map(|it| it.columns));
            built_in.any(|known| known.0 == name) || formulas.iter().any(|f| f.0 == name)
        };
        let threaded =
            self.categories.iter().filter(|row| row.ranks.is_some() && row.is_threaded());
        let threaded: HashSet<_> = threaded.map(|row| row.name.clone()).collect();
        let unpaired = self.walk().filter(|(_, node)| node.has_unpaired_work());
        let unpaired: HashSet<_> = unpaired.map(|(_, node)| node.name.clone()).collect();
        let is_overhead_taken_out = self.run.overhead.is_some();
        self.for_each_row(|row| {
            row.drop_implied_cohort();
            if is_overhead_taken_out {
                row.mark_if_large_overhead();
            }
            row.compute_rate();
            row.ranks.iter_mut().for_each(|ranks| ranks.imbalance = ranks.time.imbalance());
            // A rank's time is then a sum over threads, which may or may not have run at once.
            if let Some(ranks) = row.ranks.as_mut().filter(|_| threaded.contains(&row.name)) {
                ranks.mflops = None;
            }
            // A file may have values whose formulas it does not give. Those stay.
            row.derived.retain(|name, _| !is_ours(name));
            row.derived_status.retain(|name, _| !is_ours(name));
            let unpaired = unpaired.contains(&row.name);
            columns.iter().for_each(|column| column.apply(row, unpaired));
        });
        for (name, _) in &formulas {
            let has_value = self.categories.iter().any(|row| row.derived.contains_key(name));
            if !has_value && errors.iter().all(|error| error.0 != *name) {
                errors.push((name.clone(), ColumnError::NoValue));
            }
        }
        self.notes.retain(|note| !note.starts_with(NOTE));
        let note = |(name, why)| format!("{NOTE}{name} has no value: {why}.");
        self.notes.extend(errors.into_iter().map(note));
        self.note_contradictions();
    }

    /// Computes the rates and derived columns of rows that are parts of this profile's rows.
    #[inline]
    pub(crate) fn derive_for(&self, rows: &mut dyn Iterator<Item = &mut Row>) {
        let columns = Columns::of(self).columns;
        for row in rows {
            row.compute_rate();
            columns.iter().for_each(|column| column.apply(row, false));
        }
    }
}

impl Row {
    /// The flops and the wall time of the calls that have both.
    pub(super) fn flops_and_time(&self) -> Option<(Value, Value)> {
        let time = Term::Metric(WALL_TIME);
        let calls = Calls::with(self, &[Term::Flops, time]);
        Some((calls.total(Term::Flops)?, calls.total(time)?))
    }

    fn compute_rate(&mut self) {
        let has_flops =
            [DECLARED_FLOPS, COUNTED_FLOPS].iter().any(|m| self.metrics.contains_key(m));
        if !has_flops && self.rate().is_some() {
            // A file gave the rate without its terms.
            return;
        }
        let terms = self.flops_and_time();
        let over = |time: f64| Some(1e3 * terms?.0.number / time).filter(|rate| rate.is_finite());
        if let Some(ranks) = &mut self.ranks {
            ranks.mflops = over(ranks.flop_time as f64);
        }
        self.mflops = terms.and_then(|(flops, time)| {
            let mut rate = self.mflops.take().unwrap_or_default();
            rate.mean = Some(over(time.number)?);
            rate.status = flops.status.max(time.status);
            Some(rate)
        });
    }
}
