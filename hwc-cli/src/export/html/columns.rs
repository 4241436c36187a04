//! The page's metrics and ratios: what they are called, and which ones the table shows unasked.

use std::collections::BTreeSet;

use hwc_runtime::event::Event;
use hwc_runtime::profile::{BUILT_IN, LATENCY, Profile, Row, Status, Value, WALL_TIME};
use hwc_runtime::report;
use serde::Serialize;

use super::cell::{Cell, text};
use super::titles::title;
use crate::export::{Unit, additive};

/// The metrics that are worth a column even if no scope asked for them.
const ALWAYS_MAIN: [&str; 4] = ["PAPI_TOT_INS", "PAPI_FP_OPS", "PAPI_L1_DCM", "PAPI_L3_TCM"];

/// Something that adds up over the call tree, so that the flame graph can be drawn from it.
#[derive(Serialize)]
pub struct Metric<'a> {
    pub name: &'a str,
    pub title: String,
    about: String,
    pub unit: Unit,
    /// Whether it has a button and a column. The others are in a menu.
    pub main: bool,
    /// The sum over the outermost scopes.
    pub sum: Option<Cell>,
    /// What shares are taken of, and the heading of their column.
    whole: f64,
    share_title: &'static str,
    /// The part of the run that no scope covers.
    outside: Option<f64>,
}

/// A further number of a row, which does not add up.
#[derive(Serialize)]
pub struct Ratio<'a> {
    title: String,
    about: String,
    unit: Unit,
    /// Whether it has a column. The others are among a row's details.
    main: bool,
    #[serde(skip)]
    pub value: Getter<'a>,
}

type Getter<'a> = Box<dyn Fn(&Row) -> Option<Value> + 'a>;

pub struct Columns<'a> {
    /// The one that the page opens on is first.
    pub metrics: Vec<Metric<'a>>,
    pub ratios: Vec<Ratio<'a>>,
}

impl<'a> Columns<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let metrics = metrics(profile);
        let mut ratios = rates(profile);
        ratios.extend(parallel_and_async());
        ratios.extend(derived(profile, &metrics));
        ratios.retain(|ratio| profile.categories.iter().any(|row| (ratio.value)(row).is_some()));
        Self { metrics, ratios }
    }
}

fn meaning(metric: &str) -> Option<&'static str> {
    Event::known(metric)?.meaning()
}

fn metrics(profile: &Profile) -> Vec<Metric<'_>> {
    let primary = report::primary_metric(profile);
    let metric = |name| {
        let total = profile.total(name);
        let sum = total.map_or(0.0, |total| total.number);
        let run_time = profile.run_time().filter(|_| name == WALL_TIME);
        let is_wanted = !profile.is_background(name) || ALWAYS_MAIN.contains(&name);
        Metric {
            name,
            title: title(name),
            about: text(&meaning(name).map_or(name.into(), |words| format!("{name}: {words}"))),
            unit: Unit::of(name),
            main: name == primary || is_wanted && sum > 0.0,
            sum: total.map(Cell),
            whole: run_time.unwrap_or(sum),
            share_title: if run_time.is_some() { "% of run" } else { "% of all" },
            outside: run_time.and_then(|time| Some(time * (1.0 - profile.share_in_scopes()?))),
        }
    };
    let mut metrics = Vec::from_iter(additive(profile).into_iter().map(metric));
    metrics.sort_by_key(|metric| (metric.name != primary, !metric.main));
    metrics
}

impl<'a> Ratio<'a> {
    fn new(
        title: &str,
        about: &str,
        unit: Unit,
        value: impl Fn(&Row) -> Option<Value> + 'a,
    ) -> Self {
        Self { title: text(title), about: text(about), unit, main: true, value: Box::new(value) }
    }
}

/// Rates from counted flops and from declared flops never share a column.
fn rates(profile: &Profile) -> Vec<Ratio<'static>> {
    let is_used = |rate: fn(&Row) -> Option<Value>| {
        profile.categories.iter().filter_map(rate).any(|rate| rate.number > 0.0)
    };
    let [counted, declared] = [counted_rate, declared_rate].map(is_used);
    let rate = |title, about, value: fn(&Row) -> _| Ratio::new(title, about, Unit::Number, value);
    let declared_title = if counted { "Decl. MFLOP/s" } else { "MFLOP/s" };
    let rates = [
        counted.then(|| rate("MFLOP/s", "Counted flops over time", counted_rate)),
        declared.then(|| rate(declared_title, "Declared flops over time", declared_rate)),
    ];
    rates.into_iter().flatten().collect()
}

fn counted_rate(row: &Row) -> Option<Value> {
    row.counted_rate().or(stated_rate(row).filter(|rate| rate.status != Status::Declared))
}

fn declared_rate(row: &Row) -> Option<Value> {
    row.declared_rate().or(stated_rate(row).filter(|rate| rate.status == Status::Declared))
}

/// The rate of a file that gives one without its flops.
fn stated_rate(row: &Row) -> Option<Value> {
    row.rate().filter(|_| row.counted_rate().or(row.declared_rate()).is_none())
}

fn parallel_and_async() -> [Ratio<'static>; 4] {
    let timed = |row: &Row, number: Option<f64>| {
        Some(Value {
            number: number?,
            status: row.metric(WALL_TIME).map_or(Status::Measured, |time| time.status),
        })
    };
    let latency = |title, percentile: usize| {
        let about = "An async call from its first poll to its end";
        Ratio::new(title, about, Unit::Time, move |row| {
            let latency = row.metric(LATENCY)?;
            let number = latency.summary().points()[percentile]?.as_f64();
            Some(Value { number, status: latency.status })
        })
    };
    [
        latency("Latency p50", 1),
        latency("Latency p99", 3),
        Ratio::new(
            "Parallelism",
            "The threads' busy time over the scope's time",
            Unit::Number,
            move |row| timed(row, row.parallelism),
        ),
        Ratio::new(
            "Imbalance",
            "The busiest thread's time over the mean, call by call",
            Unit::Number,
            move |row| timed(row, row.imbalance),
        ),
    ]
}

/// A built-in formula has a column only if all its terms have one.
fn derived<'a>(profile: &'a Profile, metrics: &[Metric]) -> Vec<Ratio<'a>> {
    let names = BTreeSet::from_iter(profile.categories.iter().flat_map(|row| row.derived.keys()));
    let is_main = |input: &String| metrics.iter().any(|it| it.name == input && it.main);
    let ratio = |name: &'a String| {
        let own = profile.formulas.iter().find(|it| it.0 == *name).map(|it| it.1.as_str());
        let built_in = BUILT_IN.iter().find(|it| it.0 == name).map(|it| it.1);
        let about = own.or(built_in).unwrap_or_default();
        Ratio {
            main: own.is_some() || profile.inputs_of(name).iter().all(is_main),
            ..Ratio::new(name, about, Unit::Number, |row| row.derived_value(name))
        }
    };
    names.into_iter().map(ratio).collect()
}
