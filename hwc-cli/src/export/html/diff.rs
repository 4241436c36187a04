//! The data of the page that compares two profiles.

use std::collections::{BTreeSet, HashSet};

use hwc_runtime::listing::listed;
use hwc_runtime::profile::Value;
use hwc_runtime::report::{headline, mark};
use serde::Serialize;

use super::cell::{self, Sign, Text, text};
use super::listing::{Bar, Line, Listing, share};
use super::titles::title;
use crate::diff::compare::{self, Change, percent};
use crate::diff::comparison::{Comparison, Finding};
use crate::diff::limit::Worse;
use crate::diff::measure::Measure;

/// A change of less than this share gets no colour, unless it is over a limit.
const SLIGHT: f64 = 0.01;

#[derive(Serialize)]
pub struct Page {
    title: &'static str,
    headline: [Vec<String>; 2],
    /// `PASS`, `FAIL` or `CANNOT TELL`, and the rest of the sentence.
    findings: Vec<(&'static str, String)>,
    notes: Vec<String>,
    tables: Vec<Table>,
    remarks: Vec<String>,
    statuses: Vec<Sign>,
    /// The indices of the statuses that have a mark in some table.
    legend: BTreeSet<u8>,
}

#[derive(Serialize)]
struct Table {
    #[serde(flatten)]
    listing: Listing,
    /// Whether it begins unfolded.
    open: bool,
}

impl Page {
    /// Every measure that has a limit or has changed gets a table of at most `max_rows`. Those
    /// without a limit begin folded, unless `shows_all`.
    pub fn of(comparison: &Comparison, shows_all: bool, max_rows: usize) -> Self {
        let is_gated = |measure| comparison.gates_of(measure).next().is_some();
        let mut measures = Vec::from_iter(comparison.measures);
        measures.sort_by_key(|measure| !is_gated(measure));
        let (mut tables, mut unchanged, mut legend) = (Vec::new(), Vec::new(), BTreeSet::new());
        for measure in measures {
            let mut lines = comparison.pairs.lines(measure);
            lines.retain(|line| line.values.iter().any(Option::is_some));
            let is_same = lines.iter().all(compare::Line::is_unchanged);
            if is_same && !is_gated(measure) && !tables.is_empty() {
                unchanged.extend((!lines.is_empty()).then(|| title(measure.name())));
                continue;
            }
            let statuses = lines.iter().flat_map(|line| line.values).flatten().map(|it| it.status);
            legend.extend(statuses.filter(|&it| !mark(it).is_empty()).map(|it| it as u8));
            let open = shows_all || is_gated(measure);
            let listing = listing(comparison, measure, lines, max_rows);
            tables.extend(listing.map(|listing| Table { listing, open }));
        }
        let side = |(word, at): (&str, usize)| {
            let facts = [format!("{word}: {}", comparison.labels[at])].into_iter();
            facts.chain(headline(comparison.pairs.profiles[at])).map(|fact| text(&fact)).collect()
        };
        let findings = comparison.findings(&text).into_iter();
        Self {
            title: "diff",
            headline: [("Before", 0), ("After", 1)].map(side),
            findings: findings.map(|Finding { word, text }| (word, text)).collect(),
            notes: comparison.notes(&text),
            tables,
            remarks: remarks(comparison, unchanged),
            statuses: cell::statuses(),
            legend,
        }
    }
}

fn remarks(comparison: &Comparison, unchanged: Vec<String>) -> Vec<String> {
    let renamed = comparison.renamed.iter().map(|[old, new]| text(&format!("{old} → {new}")));
    let lists = [("Unchanged", unchanged), ("Renamed", renamed.collect())].into_iter();
    let lists = lists.filter(|(_, names)| !names.is_empty());
    let nothing =
        comparison.pairs.rows.is_empty().then(|| "There is no category to compare.".into());
    lists.map(|(label, names)| format!("{label}: {}", listed(names))).chain(nothing).collect()
}

fn listing(
    comparison: &Comparison,
    measure: &Measure,
    mut lines: Vec<compare::Line>,
    max_rows: usize,
) -> Option<Listing> {
    let gates = Vec::from_iter(comparison.gates_of(measure));
    let over: HashSet<_> = gates.iter().flat_map(|gate| &gate.over).map(|it| it.0).collect();
    lines.sort_by_key(|line| !over.contains(line.name));
    let worse =
        gates.first().map_or_else(|| measure.worse(comparison.pairs.profiles[1]), |it| it.worse);
    let size = |value: Option<Value>| value.map_or(0.0, |value| value.number.abs());
    let most = lines.iter().flat_map(|line| line.values).map(size).fold(0.0, f64::max);
    let line = |line: &compare::Line| {
        let (change, tone, note) = match &line.change {
            &Change::Compared(numbers) if over.contains(line.name) => {
                (percent(numbers), Some("worse"), Some("over the limit".into()))
            }
            &Change::Compared(numbers) => {
                // Beside a limit, only what breaks it looks bad.
                let tone = tone(numbers, worse).filter(|&it| gates.is_empty() || it == "better");
                (percent(numbers), tone, None)
            }
            Change::Inexact(numbers, why) => {
                (percent(*numbers), None, Some(format!("inexact: {why}")))
            }
            Change::Incomparable(why) => ("not comparable".into(), None, Some(why.to_string())),
            Change::Added => ("added".into(), None, None),
            Change::Removed => ("removed".into(), None, None),
        };
        let [before, after] =
            line.values.map(|it| Some(Text::new(&measure.show(it?.number), it?.status)));
        Line {
            name: text(&comparison.names.get(line.name)),
            note: note.as_deref().map(text),
            bar: Some(Bar::Pair(line.values.map(|value| share(size(value), most)))),
            cells: vec![before, after, Some(Text::plain(&change))],
            tone,
            ..Line::default()
        }
    };
    let remark = match worse {
        Worse::Up => "Less is better. Grey bars are from before.",
        Worse::Down => "More is better. Grey bars are from before.",
        Worse::Either => "Grey bars are from before.",
    };
    let heads = ["Scope", "Before", "After", "Change"];
    Listing::new(&title(measure.name()), remark, heads, lines.iter().map(line), max_rows)
}

fn tone([before, after]: [f64; 2], worse: Worse) -> Option<&'static str> {
    match (worse, after > before) {
        _ if (after - before).abs() <= SLIGHT * before.abs() => None,
        (Worse::Either, _) => None,
        (Worse::Up, true) | (Worse::Down, false) => Some("worse"),
        (Worse::Up, false) | (Worse::Down, true) => Some("better"),
    }
}
