//! What can be compared between two profiles.

use std::collections::BTreeSet;

use hwc_runtime::profile::{COUNTED_FLOPS, Profile, Row, Status, Value, WALL_TIME};
use hwc_runtime::report::units;

use super::limit::Worse;

/// Beside bandwidths, the built-in columns in which a fall is for the worse.
const HIGHER_IS_BETTER: [&str; 2] = ["IPC", "flops/byte"];

/// One number of a category.
#[derive(Clone, Debug, PartialEq)]
pub enum Measure {
    /// A metric's total.
    Metric(String),
    Rate,
    Derived(String),
    Calls,
}

/// Why two values of a measure cannot be judged.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error("{side} lacks it{}", reason.as_ref().map(|why| format!(": {why}")).unwrap_or_default())]
    Lacking { side: &'static str, reason: Option<String> },
    #[error("it was counted in different ways: {0} before, {1} after")]
    Status(Status, Status),
    #[error("{metric} was counted in different ways: {before:?} before, {after:?} after")]
    Method { metric: String, before: String, after: String },
    #[error("it is sampled; take out `sample = N`, or put an exact scope around it")]
    Sampled,
    #[error("it is partial{}", .0.as_ref().map(|why| format!(": {why}")).unwrap_or_default())]
    Partial(Option<String>),
    #[error("most of its time was hwc's own cost; annotate longer scopes, or gate on instructions")]
    Overhead,
    #[error("its formula differs")]
    Formula,
}

impl Measure {
    /// Every measure that either profile names.
    pub fn all([before, after]: [&Profile; 2]) -> Vec<Self> {
        let rows = || before.categories.iter().chain(&after.categories);
        let mut metrics = BTreeSet::from_iter(rows().flat_map(|row| row.metrics.keys()));
        metrics.retain(|name| *name != WALL_TIME);
        let derived = BTreeSet::from_iter(rows().flat_map(|row| row.derived.keys()));
        let mut all = vec![Self::Metric(WALL_TIME.into()), Self::Rate];
        all.extend(metrics.into_iter().cloned().map(Self::Metric));
        all.extend(derived.into_iter().cloned().map(Self::Derived));
        all.push(Self::Calls);
        all
    }

    /// The one of `all` that a user means.
    pub fn find<'a>(all: &'a [Self], name: &str) -> Option<&'a Self> {
        let called = |name: &str| all.iter().find(|it| it.name().eq_ignore_ascii_case(name));
        let alias = || match name.to_lowercase().as_str() {
            "time" => called(WALL_TIME),
            "mflops" => called(Self::Rate.name()),
            _ => None,
        };
        all.iter().find(|it| it.name() == name).or_else(|| called(name)).or_else(alias)
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Metric(name) | Self::Derived(name) => name,
            Self::Rate => "MFLOP/s",
            Self::Calls => "calls",
        }
    }

    /// The rate of a merged profile is the job's, which a slow rank lowers.
    pub fn value(&self, row: &Row) -> Option<Value> {
        match self {
            Self::Metric(name) => row.metric(name).and_then(|_| row.value(name)),
            Self::Derived(name) => row.derived_value(name),
            Self::Rate => row.rate().map(|rate| {
                let of_job = row.ranks.as_ref().and_then(|ranks| ranks.mflops);
                Value { number: of_job.unwrap_or(rate.number), ..rate }
            }),
            Self::Calls => Some(Value { number: row.calls as f64, status: Status::Measured }),
        }
    }

    /// Whether the scope asked for it, whether or not it could be counted.
    pub fn concerns(&self, row: &Row) -> bool {
        matches!(self, Self::Metric(name) if row.metrics.contains_key(name))
            || self.value(row).is_some()
    }

    pub fn worse(&self, profile: &Profile) -> Worse {
        match self {
            Self::Metric(_) | Self::Calls => Worse::Up,
            Self::Rate => Worse::Down,
            Self::Derived(name) if formula(profile, name).is_some() => Worse::Either,
            Self::Derived(name) if name.ends_with("miss ratio") => Worse::Up,
            Self::Derived(name) if name.ends_with("GB/s") => Worse::Down,
            Self::Derived(name) if HIGHER_IS_BETTER.contains(&name.as_str()) => Worse::Down,
            Self::Derived(_) => Worse::Either,
        }
    }

    pub fn show(&self, number: f64) -> String {
        match self {
            Self::Metric(name) => units::of_metric(name)(number),
            Self::Calls => units::count(number),
            Self::Rate | Self::Derived(_) => units::number(number),
        }
    }
}

fn formula<'a>(profile: &'a Profile, name: &str) -> Option<&'a String> {
    profile.formulas.iter().find(|it| it.0 == name).map(|it| &it.1)
}

/// Decides, category by category, whether a measure means the same in two profiles.
pub struct Likeness<'a> {
    measure: &'a Measure,
    formula_differs: bool,
    uses_time: bool,
    /// The metrics behind the measure whose methods differ.
    unlike: Vec<(String, Obstacle)>,
}

impl<'a> Likeness<'a> {
    pub fn new(measure: &'a Measure, profiles: [&Profile; 2]) -> Self {
        let [inputs, other_inputs] = profiles.map(|profile| match measure {
            Measure::Metric(name) => BTreeSet::from([name.clone()]),
            Measure::Rate => BTreeSet::from([WALL_TIME, COUNTED_FLOPS].map(String::from)),
            Measure::Derived(name) => profile.inputs_of(name),
            Measure::Calls => BTreeSet::new(),
        });
        let [formula, other_formula] = profiles.map(|profile| formula(profile, measure.name()));
        let formula_differs = inputs != other_inputs || formula != other_formula;
        let uses_time = inputs.contains(WALL_TIME);
        let unlike = inputs.into_iter().filter_map(|metric| {
            let [before, after] =
                profiles.map(|it| it.methods.get(&metric).cloned().unwrap_or_default());
            (before != after).then(|| (metric.clone(), Obstacle::Method { metric, before, after }))
        });
        Self { measure, formula_differs, uses_time, unlike: unlike.collect() }
    }

    /// The two numbers, if they can be compared.
    pub fn numbers(&self, rows: [&Row; 2]) -> Result<[f64; 2], Obstacle> {
        let name = self.measure.name();
        let lacking = |side, row: &Row| {
            let reason = row.metrics.get(name).and_then(|metric| metric.reason.as_deref());
            Obstacle::Lacking { side, reason: reason.map(Into::into) }
        };
        let [before, after] = match rows.map(|row| self.measure.value(row)) {
            [Some(before), Some(after)] => [before, after],
            [None, Some(_)] => return Err(lacking("the base", rows[0])),
            [Some(_), None] => return Err(lacking("the new profile", rows[1])),
            [None, None] => return Err(lacking("each side", rows[1])),
        };
        if before.status != after.status && self.inexactness(rows).is_none() {
            return Err(Obstacle::Status(before.status, after.status));
        }
        if self.formula_differs {
            return Err(Obstacle::Formula);
        }
        let is_declared_rate = *self.measure == Measure::Rate && before.status == Status::Declared;
        let is_used = |metric: &str| {
            rows.iter().any(|row| row.metric(metric).is_some())
                && !(is_declared_rate && metric == COUNTED_FLOPS)
        };
        if let Some((_, obstacle)) = self.unlike.iter().find(|(metric, _)| is_used(metric)) {
            return Err(obstacle.clone());
        }
        Ok([before.number, after.number])
    }

    /// Why a change between these rows may be no change in the program, or may hide one.
    pub fn inexactness(&self, rows: [&Row; 2]) -> Option<Obstacle> {
        rows.into_iter().find_map(|row| match self.measure.value(row)?.status {
            Status::Sampled => Some(Obstacle::Sampled),
            Status::Partial => {
                let reason = row.metric(self.measure.name()).and_then(|it| it.reason.as_deref());
                Some(Obstacle::Partial(reason.map(Into::into)))
            }
            _ => (self.uses_time && row.metric(WALL_TIME)?.status == Status::Approximate)
                .then_some(Obstacle::Overhead),
        })
    }
}
