//! The rows of the table. There can be 130,000, so they are written column by column: a browser
//! reads a few long arrays several times faster than many short ones.

use std::collections::HashMap;

use hwc_runtime::profile::{Amount, Profile, Row, Summary, Value, WALL_TIME};
use hwc_runtime::report::{self, ShortNames};
use serde::Serialize;

use super::cell::{Short, Sign, text};
use super::columns::Columns;

/// How many parts of the run a row's strip has.
const STRIP_PARTS: usize = 16;

const OPEN: u8 = 1;
const HIGH_OVERHEAD: u8 = 2;
const MUTED: u8 = 4;
pub const TOO_SHORT: u8 = 8;

/// A mark that one column gives the rows which have `bit` in their flags.
#[derive(Serialize)]
pub struct Flag {
    bit: u8,
    column: String,
    #[serde(flatten)]
    sign: Sign,
}

pub fn flags() -> [Flag; 3] {
    let flag =
        |bit, column: &str, sign: (_, _)| Flag { bit, column: column.into(), sign: sign.into() };
    [
        flag(OPEN, "calls", report::OPEN),
        flag(MUTED, "calls", report::MUTED),
        flag(HIGH_OVERHEAD, &format!("total {WALL_TIME}"), report::OVERHEAD),
    ]
}

/// All rows, as `model.js` links them.
#[derive(Serialize)]
pub struct Table {
    /// An entry for each category.
    names: Vec<String>,
    short_names: Vec<ShortName>,
    /// An entry for each node: its category's index, its depth, and the index of its numbers.
    node_categories: Vec<usize>,
    node_depths: Vec<usize>,
    node_numbers: Vec<usize>,
    /// The rest have an entry for each of [`Rows::distinct`].
    calls: Vec<u64>,
    flags: Vec<u8>,
    threads: Vec<u64>,
    strips: Vec<String>,
    /// In the order of the page's metrics and ratios.
    metrics: Vec<Parts>,
    ratios: Vec<Option<Column>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ShortName {
    /// Where it begins in the full name, in UTF-16 units as JavaScript counts.
    Ending(usize),
    Other(String),
}

#[derive(Serialize)]
struct Parts {
    total: Option<Column>,
    #[serde(rename = "self")]
    own: Option<Column>,
    p50: Option<Column>,
    p99: Option<Column>,
}

#[derive(Serialize)]
struct Column {
    numbers: Vec<Option<Short>>,
    /// A digit for each row's status. The measured ones at the end are left off.
    statuses: String,
}

impl Column {
    /// `None` if no row has a value.
    fn of(values: impl Iterator<Item = Option<Value>>) -> Option<Self> {
        let digit = |value: Option<Value>| char::from(b'0' + value.map_or(0, |it| it.status as u8));
        let (numbers, statuses): (Vec<_>, String) =
            values.map(|value| (value.map(|it| Short(it.number)), digit(value))).unzip();
        let statuses = statuses.trim_end_matches('0').into();
        numbers.iter().any(Option::is_some).then_some(Self { numbers, statuses })
    }
}

/// The rows of a profile, in the order of the page.
pub struct Rows<'a> {
    profile: &'a Profile,
    /// The longest first. Listings refer to a category by its index here.
    pub categories: Vec<&'a Row>,
    /// Parents come before their children.
    nodes: Vec<Place<'a>>,
}

struct Place<'a> {
    category: usize,
    depth: usize,
    /// `None` for a category's only call path, whose numbers are the category's.
    row: Option<&'a Row>,
}

impl<'a> Rows<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let primary = report::primary_metric(profile);
        let mut categories = Vec::from_iter(&profile.categories);
        categories
            .sort_by_cached_key(|row| std::cmp::Reverse(row.total(primary).map(Amount::as_u64)));
        let mut indices: HashMap<_, _> = categories.iter().map(|row| &row.name).zip(0..).collect();
        let mut nodes = Vec::new();
        for (depth, row) in profile.walk() {
            // A file may have a node whose name is not among its categories.
            let category = *indices.entry(&row.name).or_insert_with(|| {
                categories.push(row);
                categories.len() - 1
            });
            nodes.push(Place { category, depth, row: Some(row) });
        }
        let mut paths = vec![0; categories.len()];
        nodes.iter().for_each(|node| paths[node.category] += 1);
        for node in nodes.iter_mut().filter(|node| paths[node.category] == 1) {
            node.row.take_if(|row| row.calls == categories[node.category].calls);
        }
        Self { profile, categories, nodes }
    }

    /// The rows that have numbers of their own: the categories, and then the nodes.
    pub fn distinct(&self) -> impl Iterator<Item = &'a Row> {
        self.categories.iter().copied().chain(self.nodes.iter().filter_map(|node| node.row))
    }

    pub fn table(&self, columns: &Columns) -> Table {
        let shortener = ShortNames::new(self.categories.iter().map(|row| row.name.as_str()));
        let name = |row: &&Row| {
            let [name, short] = [&row.name, &*shortener.get(&row.name)].map(text);
            let ending = name.strip_suffix(&short).map(|start| start.encode_utf16().count());
            (name, ending.map_or(ShortName::Other(short), ShortName::Ending))
        };
        let (names, short_names) = self.categories.iter().map(name).unzip();
        let mut further = self.categories.len()..;
        let numbers = |node: &Place| node.row.and_then(|_| further.next()).unwrap_or(node.category);
        Table {
            names,
            short_names,
            node_categories: self.nodes.iter().map(|node| node.category).collect(),
            node_depths: self.nodes.iter().map(|node| node.depth).collect(),
            node_numbers: self.nodes.iter().map(numbers).collect(),
            calls: self.distinct().map(|row| row.calls).collect(),
            flags: self.distinct().map(|row| self.flags(row)).collect(),
            threads: self.distinct().map(threads).collect(),
            strips: self.distinct().map(|row| self.strip(row)).collect(),
            metrics: columns.metrics.iter().map(|metric| self.parts(metric.name)).collect(),
            ratios: columns
                .ratios
                .iter()
                .map(|it| Column::of(self.distinct().map(&it.value)))
                .collect(),
        }
    }

    fn parts(&self, name: &str) -> Parts {
        let metrics = || self.distinct().map(|row| row.metric(name));
        let summaries = Vec::from_iter(metrics().map(|it| Some((it?.summary(), it?.status))));
        let percentile = |pick: fn(Summary) -> Option<Amount>| {
            let value = |(summary, status)| Some(Value { number: pick(summary)?.as_f64(), status });
            Column::of(summaries.iter().map(|summary| summary.and_then(value)))
        };
        Parts {
            total: Column::of(self.distinct().map(|row| row.metric(name).and(row.value(name)))),
            own: Column::of(metrics().map(|metric| metric?.own_value())),
            p50: percentile(|summary| summary.p50),
            p99: percentile(|summary| summary.p99),
        }
    }

    fn flags(&self, row: &Row) -> u8 {
        let flags = [
            (OPEN, row.open > 0),
            (HIGH_OVERHEAD, report::still_has_overhead(self.profile, row)),
            (MUTED, row.muted > 0),
            (TOO_SHORT, row.is_too_short()),
        ];
        flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum()
    }

    /// A digit for the mean time of a call in each part of the run: 0 for no calls, 9 for the most.
    fn strip(&self, row: &Row) -> String {
        let Some(series) = &row.series else { return String::new() };
        let parts = series.time_per_call(self.profile.run.elapsed, STRIP_PARTS);
        if row.calls < 2 || parts.iter().flatten().count() < 2 {
            return String::new();
        }
        let most = parts.iter().flatten().fold(f64::MIN_POSITIVE, |most, &time| most.max(time));
        let digit = |time: f64| (time / most * 9.0).round().max(1.0) as u8;
        parts.iter().map(|time| char::from(b'0' + time.map_or(0, digit))).collect()
    }
}

/// How many threads a row's time is summed over, beyond one for each process. 0 if unknown.
fn threads(row: &Row) -> u64 {
    row.threads.as_ref().map_or(0, |threads| if row.is_threaded() { threads.count } else { 1 })
}
