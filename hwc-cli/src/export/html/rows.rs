//! The rows of the table. There can be 130,000, so they are arrays, which `model.js` unpacks.

use std::collections::HashMap;

use hwc_runtime::profile::{Amount, Profile, Row, Summary, WALL_TIME};
use hwc_runtime::report::{self, ShortNames};
use serde::Serialize;

use super::cell::{Cell, Sign, text};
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

/// Calls, flags, threads (0 if unknown), each metric's total, self, p50 and p99, the ratios, and
/// the strip.
#[derive(Serialize)]
struct Numbers(u64, u8, u64, Vec<Option<[Option<Cell>; 4]>>, Vec<Option<Cell>>, String);

#[derive(Serialize)]
#[serde(untagged)]
enum ShortName {
    /// Where it begins in the full name, in UTF-16 units as JavaScript counts.
    Ending(usize),
    Other(String),
}

/// Its name, short name and numbers.
#[derive(Serialize)]
pub struct Category(String, ShortName, Numbers);

/// Its category's index, its depth, and its numbers unless they are the category's.
#[derive(Serialize)]
pub struct Node(usize, usize, Option<Numbers>);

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

    pub fn packed(&self, columns: &Columns) -> (Vec<Category>, Vec<Node>) {
        let names = ShortNames::new(self.categories.iter().map(|row| row.name.as_str()));
        let category = |row: &&Row| {
            let [name, short] = [&row.name, &*names.get(&row.name)].map(text);
            let short = match name.strip_suffix(&short) {
                Some(start) => ShortName::Ending(start.encode_utf16().count()),
                None => ShortName::Other(short),
            };
            Category(name, short, self.numbers(row, columns))
        };
        let node = |&Place { category, depth, row }: &Place| {
            Node(category, depth, row.map(|row| self.numbers(row, columns)))
        };
        (self.categories.iter().map(category).collect(), self.nodes.iter().map(node).collect())
    }

    fn numbers(&self, row: &Row, columns: &Columns) -> Numbers {
        let metrics = columns.metrics.iter().map(|column| {
            let metric = row.metric(column.name)?;
            let Summary { p50, p99, .. } = metric.summary();
            let cell = |amount: Option<Amount>| Some(Cell::new(amount?.as_f64(), metric.status));
            Some([cell(metric.total), metric.own_value().map(Cell), cell(p50), cell(p99)])
        });
        let ratios = columns.ratios.iter().map(|ratio| (ratio.value)(row).map(Cell));
        let flags = [
            (OPEN, row.open > 0),
            (HIGH_OVERHEAD, report::still_has_overhead(self.profile, row)),
            (MUTED, row.muted > 0),
            (TOO_SHORT, row.is_too_short()),
        ];
        let flags = flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum();
        Numbers(
            row.calls,
            flags,
            threads(row),
            metrics.collect(),
            ratios.collect(),
            self.strip(row),
        )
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
