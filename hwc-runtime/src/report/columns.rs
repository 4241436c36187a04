//! The columns of the main table.

use super::grid::{Cell, Column, Group};
use super::legend::{MUTED, OPEN, OVERHEAD};
use super::{charts, primary_metric, units};
use crate::profile::{
    COUNTED_FLOPS, DECLARED_BYTES, DECLARED_FLOPS, LATENCY, Profile, Row, Status, Value, WALL_TIME,
};

const CYCLES: &str = "PAPI_TOT_CYC";
const INSTRUCTIONS: &str = "PAPI_TOT_INS";
const IPC: &str = "IPC";
pub(super) const STRIP: &str = "Over the run";
pub(super) const IMBALANCE: &str = "Imbalance";

/// What a metric is called at the head of a column.
pub fn title(metric: &str) -> &str {
    match metric {
        WALL_TIME => "Time",
        LATENCY => "Latency",
        CYCLES => "Cycles",
        INSTRUCTIONS => "Instructions",
        COUNTED_FLOPS => "FP ops",
        DECLARED_FLOPS => "Decl. flops",
        DECLARED_BYTES => "Decl. bytes",
        other => other,
    }
}

/// A name that is no column of a profile's table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownColumn {
    /// The name as it was given.
    pub name: String,
    /// The columns that have a value in this profile.
    pub known: Vec<String>,
}

/// A row of the table.
#[derive(Clone, Copy)]
pub(super) struct Shown<'a> {
    pub row: &'a Row,
    /// Its category, if that has the very same calls, or else the row again. Some things are
    /// recorded only by category.
    pub whole: &'a Row,
}

/// Where a rate's flops come from. One column never mixes the two.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Basis {
    Counted,
    Declared,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind<'a> {
    Calls,
    Total(&'a str),
    Share,
    Own,
    /// A metric, and a quantile from 0 to 1.
    Quantile(&'a str, f64),
    Rate(Basis),
    Strip,
    Polls,
    LongestPoll,
    Cancelled,
    Imbalance,
    Parallelism,
    Derived(&'a str),
}

/// A column that a table can have.
struct Choice<'a> {
    /// Its name for `--columns`. Its title serves too.
    key: &'a str,
    title: &'a str,
    kind: Kind<'a>,
    /// Whether it stays beside the column before it when the table is split into panels.
    joined: bool,
    by_default: bool,
}

/// The columns of one profile.
pub(super) struct Columns<'a> {
    profile: &'a Profile,
    primary: &'a str,
    /// What the share column divides by.
    whole: Option<f64>,
    choices: Vec<Choice<'a>>,
}

impl<'a> Columns<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let primary = primary_metric(profile);
        let run_time = profile.run_time().filter(|_| primary == WALL_TIME);
        let whole = run_time.or(profile.total(primary).map(|total| total.number));
        let rows = &profile.categories;
        let has_counted =
            rows.iter().any(|row| row.value(COUNTED_FLOPS).is_some_and(|n| n.number > 0.0));
        // A weaker status takes the place of the mark that says "declared".
        let is_weaker =
            |row: &Row| row.declared_rate().is_some_and(|r| r.status > Status::Declared);
        let declared =
            if has_counted || rows.iter().any(is_weaker) { "Decl. MFLOP/s" } else { "MFLOP/s" };

        let first = |key, title, kind| Choice { key, title, kind, joined: false, by_default: true };
        let next = |key, title, kind| Choice { joined: true, ..first(key, title, kind) };
        let total = |name| first(name, title(name), Kind::Total(name));
        let mut choices = vec![
            first("calls", "Calls", Kind::Calls),
            Choice { joined: true, ..total(primary) },
            next("share", if run_time.is_some() { "% run" } else { "% total" }, Kind::Share),
            next("self", "Self", Kind::Own),
            first("p50", "p50", Kind::Quantile(primary, 0.5)),
            Choice { by_default: false, ..next("p90", "p90", Kind::Quantile(primary, 0.9)) },
            next("p99", "p99", Kind::Quantile(primary, 0.99)),
            Choice { by_default: false, ..next("min", "Min", Kind::Quantile(primary, 0.0)) },
            Choice { by_default: false, ..next("max", "Max", Kind::Quantile(primary, 1.0)) },
            first("latency.p50", "Latency p50", Kind::Quantile(LATENCY, 0.5)),
            next("latency.p99", "Latency p99", Kind::Quantile(LATENCY, 0.99)),
        ];
        if has_counted {
            choices.push(first("mflops", "MFLOP/s", Kind::Rate(Basis::Counted)));
        }
        let key = if has_counted { "declared_mflops" } else { "mflops" };
        choices.extend([
            first(key, declared, Kind::Rate(Basis::Declared)),
            first("series", STRIP, Kind::Strip),
            first("imbalance", IMBALANCE, Kind::Imbalance),
            next("parallelism", "Parallelism", Kind::Parallelism),
            first("polls", "Polls", Kind::Polls),
            next("longest_poll", "Longest poll", Kind::LongestPoll),
            next("cancelled", "Cancelled", Kind::Cancelled),
        ]);
        let further = [
            total(CYCLES),
            next(IPC, IPC, Kind::Derived(IPC)),
            total(INSTRUCTIONS),
            Choice { by_default: has_counted, ..total(COUNTED_FLOPS) },
            total(DECLARED_FLOPS),
            Choice { by_default: false, ..total(LATENCY) },
        ];
        let metrics = profile.metric_names().into_iter();
        let metrics =
            metrics.map(|name| Choice { by_default: !profile.is_background(name), ..total(name) });
        let derived = derived_names(profile).into_iter().map(|name| Choice {
            by_default: is_wanted(profile, name, has_counted),
            ..first(name, name, Kind::Derived(name))
        });
        for choice in further.into_iter().chain(metrics).chain(derived) {
            if choices.iter().all(|known| known.kind != choice.kind) {
                choices.push(choice);
            }
        }
        Self { profile, primary, whole: whole.filter(|&whole| whole > 0.0), choices }
    }

    /// The places of the named columns, for [`Self::groups`].
    #[inline] // so that only the command compiles it
    pub fn find(&self, names: &[&str]) -> Result<Vec<usize>, UnknownColumn> {
        let plain = |name: &str| String::from_iter(name.to_lowercase().split([' ', '_', '-']));
        let has_value = |choice: &&Choice<'_>| {
            let mut rows = self.profile.categories.iter();
            rows.any(|row| self.cell(choice.kind, Shown { row, whole: row }).is_some())
        };
        let find = |name: &&str| {
            let is_it =
                |choice: &Choice<'_>| [choice.key, choice.title].map(plain).contains(&plain(name));
            let found = self.choices.iter().position(|choice| is_it(choice) && has_value(&choice));
            found.ok_or_else(|| {
                let known = self.choices.iter().filter(has_value).map(|choice| match choice.key {
                    WALL_TIME => "time".to_owned(),
                    key => key.to_owned(),
                });
                UnknownColumn { name: (*name).to_owned(), known: known.collect() }
            })
        };
        names.iter().map(find).collect()
    }

    /// The `chosen` columns, or else the default ones, over `rows`, which has `None` for a heading.
    pub fn groups(&self, rows: &[Option<Shown<'_>>], chosen: Option<&[usize]>) -> Vec<Group> {
        let by_default = (0..self.choices.len()).filter(|&at| self.choices[at].by_default);
        let mut groups: Vec<Group> = Vec::new();
        for at in chosen.map_or_else(|| by_default.collect(), <[_]>::to_vec) {
            let choice = &self.choices[at];
            if !choice.joined || chosen.is_some() {
                groups.push(Vec::new());
            }
            let column =
                Column::new(choice.title, rows.len(), &|at| self.cell(choice.kind, rows[at]?));
            groups.last_mut().expect("the first column begins a group").extend(column);
        }
        groups
    }

    fn cell(&self, kind: Kind<'_>, Shown { row, whole }: Shown<'_>) -> Option<Cell> {
        let primary = self.primary;
        let timed = !row.is_too_short();
        let reliable = |metric: &str| row.metric(metric).filter(|_| timed || metric != WALL_TIME);
        let count = |count| Cell::new(units::grouped(count), Status::Measured);
        let ratio = |ratio| Cell::new(format!("{ratio:.2}"), Status::Measured);
        Some(match kind {
            Kind::Calls => calls(row),
            Kind::Total(WALL_TIME) => self.time(row)?,
            Kind::Total(name) => Cell::of(row.value(name)?, units::of_metric(name)),
            Kind::Share => {
                let metric = reliable(primary)?;
                let share = units::percent(metric.total?.as_f64() / self.whole?);
                // The mark on the total beside it says enough.
                Cell::new(share.trim_end_matches('%').to_owned(), Status::Measured)
            }
            Kind::Own => Cell::of(reliable(primary)?.own_value()?, units::of_metric(primary)),
            Kind::Quantile(name, share) => {
                let metric = reliable(name)?;
                let value = Value { number: metric.quantile(share)?, status: metric.status };
                Cell::of(value, units::of_metric(name))
            }
            Kind::Rate(basis) => Cell::of(rate(row, basis).filter(|_| timed)?, units::number),
            Kind::Strip => {
                let series = row.series.as_ref().or(whole.series.as_ref()).filter(|_| timed)?;
                Cell::new(charts::strip(series, self.profile.run.elapsed)?, Status::Measured)
            }
            Kind::Polls => count(Some(row.polls).filter(|&polls| polls > 0)?),
            Kind::LongestPoll => Cell::new(units::time(row.longest_poll? as f64), Status::Measured),
            Kind::Cancelled => {
                count((row.polls > 0 || row.cancelled > 0).then_some(row.cancelled)?)
            }
            Kind::Imbalance => ratio(row.imbalance.or(whole.imbalance)?),
            Kind::Parallelism => ratio(row.parallelism.or(whole.parallelism)?),
            Kind::Derived(name) => Cell::of(row.derived_value(name)?, units::number),
        })
    }

    fn time(&self, row: &Row) -> Option<Cell> {
        let Some(time) = row.value(WALL_TIME) else {
            return (row.muted > 0).then(|| Cell::new("muted".into(), Status::Measured));
        };
        if row.is_too_short() {
            return Some(Cell::new("too short".into(), Status::Approximate));
        }
        let flag = if still_has_overhead(self.profile, row) { OVERHEAD.0 } else { "" };
        Some(Cell { flag, ..Cell::of(time, units::time) })
    }
}

/// Whether much of a row's time is hwc's, in a profile from which that was not taken out.
pub fn still_has_overhead(profile: &Profile, row: &Row) -> bool {
    profile.run.overhead.is_none() && row.has_high_overhead()
}

/// A row's MFLOP/s on one basis. A file may give a rate without its flops.
fn rate(row: &Row, basis: Basis) -> Option<Value> {
    match basis {
        Basis::Counted => row.counted_rate(),
        Basis::Declared if row.metric(COUNTED_FLOPS).is_none() => {
            row.declared_rate().or(row.rate())
        }
        Basis::Declared => row.declared_rate(),
    }
}

/// The built-in columns that have a value, by name, and then the user's in their own order.
fn derived_names(profile: &Profile) -> Vec<&str> {
    let mut names = Vec::new();
    for name in profile.categories.iter().flat_map(|row| row.derived.keys()) {
        if let Err(at) = names.binary_search(&name.as_str()) {
            names.insert(at, name.as_str());
        }
    }
    let own = profile.formulas.iter().map(|formula| formula.0.as_str());
    names.retain(|name| own.clone().all(|own| own != *name));
    names.into_iter().chain(own).collect()
}

/// A built-in column is left out if nobody asked for its events, or if it is about the arithmetic
/// of a program that has none.
fn is_wanted(profile: &Profile, name: &str, has_counted: bool) -> bool {
    if profile.formulas.iter().any(|formula| formula.0 == name) {
        return true;
    }
    let inputs = profile.inputs_of(name);
    let is_about_flops = inputs.contains(COUNTED_FLOPS) && !inputs.contains(DECLARED_FLOPS);
    let is_asked_for = inputs.is_empty() || inputs.iter().any(|name| !profile.is_background(name));
    is_asked_for && (has_counted || !is_about_flops)
}

fn calls(row: &Row) -> Cell {
    let text = match row.calls {
        ..100_000_000 => units::grouped(row.calls),
        _ => units::count(row.calls as f64),
    };
    let flag = match (row.open, row.muted) {
        (1.., _) => OPEN.0,
        (0, 1..) => MUTED.0,
        (0, 0) => "",
    };
    Cell { text, status: Status::Measured, flag }
}
