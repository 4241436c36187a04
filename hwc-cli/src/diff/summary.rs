//! A comparison as text or Markdown.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};

use hwc_runtime::listing::listed;
use hwc_runtime::profile::Value;
use hwc_runtime::report::{headline, mark, meaning, units};

use super::compare::{Change, Line, percent};
use super::comparison::{Comparison, Finding};
use super::markup::{Cells, Format};
use super::measure::Measure;

const SIDES: [&str; 2] = ["before", "after"];

pub struct Summary<'a> {
    pub comparison: &'a Comparison<'a>,
    pub format: Format,
    /// Whether measures that have no limit get tables too.
    pub shows_all: bool,
    pub max_rows: usize,
}

impl Summary<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { comparison, format, .. } = *self;
        writeln!(out, "{}", format.stress("hwc diff"))?;
        format.list(&self.verdicts(), out)?;
        let side = |at: usize| {
            let facts = headline(comparison.pairs.profiles[at]).join(" · ");
            let label = format.quote(&comparison.labels[at]);
            format!("{}: {label} · {}", SIDES[at], format.quote(&facts))
        };
        // Markdown joins lists that nothing separates.
        if format == Format::Markdown && !comparison.gates.is_empty() {
            writeln!(out, "\nCompared:")?;
        }
        format.list(&[side(0), side(1)], out)?;
        let remarks = self.write_tables(out)?;
        format.list(&remarks, out)?;
        format.list(&comparison.notes(&|text| format.quote(text)), out)
    }

    /// A sentence for each finding of each limit.
    pub fn verdicts(&self) -> Vec<String> {
        let say = |Finding { word, text }| format!("{} {text}", self.format.stress(word));
        self.comparison.findings(&|text| self.format.quote(text)).into_iter().map(say).collect()
    }

    /// Writes a table for each measure that has a limit or, if all are shown, has changed. Returns
    /// what there is to say about them.
    fn write_tables(&self, out: &mut dyn Write) -> io::Result<Vec<String>> {
        let Self { comparison, format, .. } = *self;
        let is_gated = |measure| comparison.gates_of(measure).next().is_some();
        let mut measures = Vec::from_iter(comparison.measures);
        measures.sort_by_key(|measure| !is_gated(measure));
        let (mut remarks, mut statuses) = (Vec::new(), BTreeSet::new());
        let (mut unchanged, mut hidden) = (Vec::new(), Vec::new());
        let mut is_first = comparison.gates.is_empty();
        for measure in measures {
            let mut lines = comparison.pairs.lines(measure);
            lines.retain(|line| line.values.iter().any(Option::is_some));
            let is_matched = |line: &&Line| !matches!(line.change, Change::Added | Change::Removed);
            let is_gated = is_gated(measure);
            if lines.is_empty() {
                continue;
            }
            if !is_first && !is_gated && lines.iter().filter(is_matched).all(Line::is_unchanged) {
                unchanged.extend(self.shows_all.then(|| format.quote(measure.name())));
                continue;
            }
            if !is_gated && !self.shows_all {
                hidden.push(format.quote(measure.name()));
                continue;
            }
            is_first = false;
            statuses.extend(
                lines.iter().flat_map(|line| line.values).flatten().map(|value| value.status),
            );
            remarks.extend(lines.iter().filter(|_| !is_gated).find_map(|line| {
                let Change::Incomparable(why) = &line.change else { return None };
                let [name, scope, why] =
                    [measure.name(), line.name, &why.to_string()].map(|it| format.quote(it));
                Some(format!("{name} is not comparable in {scope}: {why}"))
            }));
            self.write_table(measure, lines, out)?;
        }
        let [removed, added] = [0, 1]
            .map(|side| Vec::from_iter(comparison.pairs.only_in(side).map(|it| self.name(it))));
        let renamed =
            |[old, new]: &[String; 2]| format!("{} → {}", format.quote(old), format.quote(new));
        for (label, names) in [
            ("Also changed (--all shows them)", hidden),
            ("Unchanged", unchanged),
            ("Renamed", comparison.renamed.iter().map(renamed).collect()),
            ("Added", added),
            ("Removed", removed),
        ] {
            remarks.extend((!names.is_empty()).then(|| format!("{label}: {}", listed(names))));
        }
        if comparison.pairs.rows.is_empty() {
            remarks.push("There is no category to compare.".into());
        }
        let marked = statuses.into_iter().filter(|&status| !mark(status).trim().is_empty());
        remarks.extend(
            marked.map(|status| format!("{} {}", format.quote(mark(status)), meaning(status))),
        );
        Ok(remarks)
    }

    fn write_table(
        &self,
        measure: &Measure,
        mut lines: Vec<Line>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let format = self.format;
        let gates = Vec::from_iter(self.comparison.gates_of(measure));
        let over: HashSet<_> = gates.iter().flat_map(|gate| &gate.over).map(|it| it.0).collect();
        lines.sort_by_key(|line| !over.contains(line.name));
        let cell = |value: Option<Value>| {
            let Some(Value { number, status }) = value else { return "-".into() };
            let text = format!("{}{}", measure.show(number), mark(status).trim());
            if mark(status).trim().is_empty() { text } else { format.quote(&text) }
        };
        let cells = |line: &Line| -> Cells {
            let (change, remark) = match line.change {
                Change::Compared(numbers) if over.contains(line.name) => {
                    (percent(numbers), format.stress("over the limit"))
                }
                Change::Inexact(numbers, _) if !gates.is_empty() => {
                    (percent(numbers), "not judged".into())
                }
                Change::Compared(numbers) | Change::Inexact(numbers, _) => {
                    (percent(numbers), String::new())
                }
                Change::Incomparable(_) => (String::new(), "not comparable".into()),
                Change::Added => (String::new(), "added".into()),
                Change::Removed => (String::new(), "removed".into()),
            };
            [self.name(line.name), cell(line.values[0]), cell(line.values[1]), change, remark]
        };
        let mut rows: Vec<_> = lines.iter().take(self.max_rows).map(cells).collect();
        if lines.len() > rows.len() {
            let mut rest = Cells::default();
            rest[0] =
                format!("… {} more (--top)", units::grouped((lines.len() - rows.len()) as u64));
            rows.push(rest);
        }
        let header = [&format.quote(measure.name()), "Before", "After", "Change", ""];
        format.table(header.map(String::from), rows, out)
    }

    fn name(&self, name: &str) -> String {
        self.format.quote(&self.comparison.names.get(name))
    }
}
