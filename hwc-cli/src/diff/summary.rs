//! A comparison in words and tables.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};

use hwc_runtime::listing::listed;
use hwc_runtime::profile::Value;
use hwc_runtime::report::{ShortNames, headline, mark, meaning, units};

use super::compare::{Change, Line, Pairs, percent};
use super::gate::{Gate, Verdict};
use super::limit::Worse;
use super::measure::Measure;
use super::page::{Cells, Format};

const SIDES: [&str; 2] = ["before", "after"];

pub struct Summary<'a> {
    pub format: Format,
    /// The paths, as the user gave them.
    pub labels: &'a [String; 2],
    pub pairs: &'a Pairs<'a>,
    pub names: &'a ShortNames<'a>,
    pub measures: &'a [Measure],
    pub gates: &'a [Gate<'a>],
    pub files_are_in_doubt: bool,
    pub max_rows: usize,
}

impl Summary<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let format = self.format;
        writeln!(out, "{}", format.stress("hwc diff"))?;
        let side = |at: usize| {
            let facts = headline(self.pairs.profiles[at]).join(" · ");
            format!("{}: {} · {}", SIDES[at], format.quote(&self.labels[at]), format.quote(&facts))
        };
        format.list(&[side(0), side(1)], out)?;
        let remarks = self.write_tables(out)?;
        format.list(&remarks, out)?;
        format.list(&self.notes(), out)?;
        format.list(&self.verdicts(), out)
    }

    /// Writes a table for each measure that has changed or has a limit, and returns what there is
    /// to say about them.
    fn write_tables(&self, out: &mut dyn Write) -> io::Result<Vec<String>> {
        let mut measures = Vec::from_iter(self.measures);
        measures.sort_by_key(|measure| self.gates_of(measure).next().is_none());
        let (mut remarks, mut unchanged, mut statuses) = (Vec::new(), Vec::new(), BTreeSet::new());
        let mut is_first = true;
        for measure in measures {
            let mut lines = self.pairs.lines(measure);
            lines.retain(|line| line.values.iter().any(Option::is_some));
            let is_matched = |line: &&Line| !matches!(line.change, Change::Added | Change::Removed);
            let is_gated = self.gates_of(measure).next().is_some();
            if lines.is_empty() {
                continue;
            } else if !is_first
                && !is_gated
                && lines.iter().filter(is_matched).all(Line::is_unchanged)
            {
                unchanged.push(measure.name());
                continue;
            }
            is_first = false;
            statuses.extend(
                lines.iter().flat_map(|line| line.values).flatten().map(|value| value.status),
            );
            remarks.extend(lines.iter().filter(|_| !is_gated).find_map(|line| {
                let Change::Incomparable(why) = &line.change else { return None };
                let [name, scope, why] =
                    [measure.name(), line.name, &why.to_string()].map(|it| self.format.quote(it));
                Some(format!("{name} is not comparable in {scope}: {why}"))
            }));
            self.write_table(measure, lines, out)?;
        }
        let unchanged: Vec<_> = unchanged.into_iter().map(|name| self.format.quote(name)).collect();
        let [removed, added] =
            [0, 1].map(|side| Vec::from_iter(self.pairs.only_in(side).map(|it| self.name(it))));
        for (label, names) in [("Unchanged", unchanged), ("Added", added), ("Removed", removed)] {
            remarks.extend((!names.is_empty()).then(|| format!("{label}: {}", listed(names))));
        }
        if self.pairs.rows.is_empty() {
            remarks.push("There is no category to compare.".into());
        }
        let marked = statuses.into_iter().filter(|&status| !mark(status).trim().is_empty());
        remarks.extend(
            marked.map(|status| format!("{} {}", self.format.quote(mark(status)), meaning(status))),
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
        let over: HashSet<_> =
            self.gates_of(measure).flat_map(|gate| &gate.over).map(|it| it.0).collect();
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
                Change::Compared(numbers) => (percent(numbers), String::new()),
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

    /// Notes that both sides share are said once.
    fn notes(&self) -> Vec<String> {
        let [before, after] = self.pairs.profiles;
        let mut notes = Vec::new();
        if before.system.cpu_name != after.system.cpu_name {
            notes.push("note: The profiles come from different CPUs.".into());
        }
        let first_line = |note: &str| self.format.quote(note.lines().next().unwrap_or_default());
        let [earlier, later] =
            self.pairs.profiles.map(|profile| BTreeSet::from_iter(&profile.notes));
        for note in &before.notes {
            let side = if later.contains(note) { "" } else { " (before)" };
            notes.push(format!("note{side}: {}", first_line(note)));
        }
        let new = after.notes.iter().filter(|note| !earlier.contains(note));
        notes.extend(new.map(|note| format!("note (after): {}", first_line(note))));
        notes
    }

    /// A sentence for each finding of each limit.
    pub fn verdicts(&self) -> Vec<String> {
        let mut verdicts = Vec::new();
        if self.files_are_in_doubt && !self.gates.is_empty() {
            verdicts.push(format!(
                "{}: the sides have different processes, and one has missing or repeated ranks, or files of several jobs",
                self.format.stress("CANNOT TELL")
            ));
        }
        for gate in self.gates {
            let sign = match gate.worse {
                Worse::Up => '+',
                Worse::Down => '-',
                Worse::Either => '±',
            };
            let limit = format!("{} {sign}{}%", self.format.quote(&gate.name), gate.percent);
            let say = |(word, why)| format!("{} {limit}: {why}", self.format.stress(word));
            verdicts.extend(self.findings(gate).into_iter().map(say));
        }
        verdicts
    }

    fn findings(&self, gate: &Gate) -> Vec<(&'static str, String)> {
        let names = |names: &[&str]| listed(names.iter().map(|name| self.name(name)));
        let mut findings = Vec::new();
        if !gate.over.is_empty() {
            let over = gate
                .over
                .iter()
                .map(|&(name, numbers)| format!("{} ({})", self.name(name), percent(numbers)));
            findings.push(("FAIL", format!("over the limit in {}", listed(over))));
        }
        if let Some(why) = &gate.obstacle {
            let why = self.format.quote(&why.to_string());
            findings.push(("CANNOT TELL", format!("in {}, {why}", names(&gate.incomparable))));
        } else if gate.compared == 0 {
            let is_counted = |it: &&Measure| {
                self.pairs.rows.values().flatten().flatten().any(|row| it.value(row).is_some())
            };
            let known =
                self.measures.iter().filter(is_counted).map(|it| self.format.quote(it.name()));
            let known = known
                .reduce(|all, name| format!("{all}, {name}"))
                .map(|all| format!("; there are {all}"));
            findings.push((
                "CANNOT TELL",
                format!("no category has it on both sides{}", known.unwrap_or_default()),
            ));
        }
        if gate.compared > 0 && !gate.unmatched.is_empty() {
            let why = "on one side only, and inside no scope that was compared; --allow-unmatched passes over these";
            findings.push(("CANNOT TELL", format!("{}: {why}", names(&gate.unmatched))));
        }
        if gate.verdict() == Verdict::Within && !self.files_are_in_doubt {
            let noun = if gate.compared == 1 { "category" } else { "categories" };
            findings.push(("PASS", format!("within the limit in {} {noun}", gate.compared)));
        }
        findings
    }

    fn gates_of(&self, measure: &Measure) -> impl Iterator<Item = &Gate<'_>> {
        self.gates.iter().filter(move |gate| gate.name == measure.name())
    }

    fn name(&self, name: &str) -> String {
        self.format.quote(&self.names.get(name))
    }
}
