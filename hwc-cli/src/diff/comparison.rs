//! Two profiles and the gate's findings, ready to be written in any format.

use std::collections::BTreeSet;

use hwc_runtime::listing::listed;
use hwc_runtime::report::ShortNames;

use super::compare::{Pairs, percent};
use super::gate::{Gate, Verdict};
use super::limit::Worse;
use super::measure::Measure;

pub struct Comparison<'a> {
    /// The paths, as the user gave them.
    pub labels: [String; 2],
    pub pairs: &'a Pairs<'a>,
    pub names: ShortNames<'a>,
    pub measures: &'a [Measure],
    /// One for each limit.
    pub gates: Vec<Gate<'a>>,
    /// The old and new full names that `--rename` matched.
    pub renamed: Vec<[String; 2]>,
    /// Whether one side seems to have lost files, or to hold an earlier run's too.
    pub files_are_in_doubt: bool,
}

/// One thing that the gate has to say.
pub struct Finding {
    /// `PASS`, `FAIL` or `CANNOT TELL`.
    pub word: &'static str,
    /// The rest of the sentence.
    pub text: String,
}

/// Makes words from a profile or the command line safe in the format that is being written.
pub type Quote<'a> = &'a dyn Fn(&str) -> String;

const CANNOT_TELL: &str = "CANNOT TELL";

impl Comparison<'_> {
    /// What all the limits come to.
    pub fn verdict(&self) -> Verdict {
        match self.gates.iter().map(Gate::verdict).max() {
            Some(_) if self.files_are_in_doubt => Verdict::Incomparable,
            verdict => verdict.unwrap_or(Verdict::Within),
        }
    }

    /// The gates that judge this measure.
    pub fn gates_of(&self, measure: &Measure) -> impl Iterator<Item = &Gate<'_>> {
        self.gates.iter().filter(move |gate| gate.name == measure.name())
    }

    /// The findings of every limit, those of the worst verdict first.
    pub fn findings(&self, quote: Quote) -> Vec<Finding> {
        let mut findings = Vec::new();
        if self.files_are_in_doubt && !self.gates.is_empty() {
            let text = "for any limit: the sides have different processes, and one has missing \
                        or repeated ranks, or files of several jobs";
            findings.push(Finding { word: CANNOT_TELL, text: text.into() });
        }
        let mut gates = Vec::from_iter(&self.gates);
        gates.sort_by_key(|gate| std::cmp::Reverse(gate.verdict()));
        for gate in gates {
            let sign = match gate.worse {
                Worse::Up => '+',
                Worse::Down => '-',
                Worse::Either => '±',
            };
            let limit = format!("{} {sign}{}%", quote(&gate.name), gate.percent);
            let say = |(word, why)| Finding { word, text: format!("{limit}: {why}") };
            findings.extend(self.findings_of(gate, quote).into_iter().map(say));
        }
        findings
    }

    fn findings_of(&self, gate: &Gate, quote: Quote) -> Vec<(&'static str, String)> {
        let name = |name: &str| quote(&self.names.get(name));
        let names = |names: &[&str]| listed(names.iter().map(|it| name(it)));
        let mut findings = Vec::new();
        if !gate.over.is_empty() {
            let over = gate
                .over
                .iter()
                .map(|&(it, numbers)| format!("{} ({})", name(it), percent(numbers)));
            findings.push(("FAIL", format!("over the limit in {}", listed(over))));
        }
        for rows in [&gate.incomparable, &gate.inexact] {
            let Some(why) = &rows.cause else { continue };
            let why = quote(&why.to_string());
            findings.push((CANNOT_TELL, format!("in {}, {why}", names(&rows.names))));
        }
        if gate.compared == 0 && findings.is_empty() {
            let is_counted = |it: &&Measure| {
                self.pairs.rows.values().flatten().flatten().any(|row| it.value(row).is_some())
            };
            let known = self.measures.iter().filter(is_counted).map(|it| quote(it.name()));
            let known = known
                .reduce(|all, name| format!("{all}, {name}"))
                .map(|all| format!("; there are {all}"));
            let why = format!("no category has it on both sides{}", known.unwrap_or_default());
            findings.push((CANNOT_TELL, why));
        }
        if !gate.unmatched.is_empty() {
            let why = "on one side only, and inside no scope that was judged; match a renamed \
                       scope with --rename OLD=NEW, or pass over these with --allow-unmatched";
            findings.push((CANNOT_TELL, format!("{}: {why}", names(&gate.unmatched))));
        }
        if gate.verdict() == Verdict::Within && !self.files_are_in_doubt {
            let noun = if gate.compared == 1 { "category" } else { "categories" };
            let mut why = format!("within the limit in {} {noun}", gate.compared);
            if !gate.covered.is_empty() {
                why += &format!(", whose totals include {}", names(&gate.covered));
            }
            findings.push(("PASS", why));
        }
        findings
    }

    /// The first line of each note of the profiles. One that both sides share is given once.
    pub fn notes(&self, quote: Quote) -> Vec<String> {
        let [before, after] = self.pairs.profiles;
        let mut notes = Vec::new();
        if before.system.cpu_name != after.system.cpu_name {
            notes.push("note: The profiles come from different CPUs.".into());
        }
        let first_line = |note: &str| quote(note.lines().next().unwrap_or_default());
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
}
