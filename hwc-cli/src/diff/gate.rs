//! The verdict of `--fail-over`.

use std::collections::HashSet;

use hwc_runtime::profile::{Profile, Row};

use super::compare::{Change, Line, Pairs};
use super::limit::{Limit, Worse};
use super::measure::{Measure, Obstacle};
use crate::error::EXIT_TROUBLE;
use crate::input::Merged;

/// What one limit comes to.
pub struct Gate<'a> {
    /// The measure's name, as the profiles spell it if they have it.
    pub name: String,
    pub percent: f64,
    pub worse: Worse,
    /// How many categories were judged.
    pub compared: usize,
    /// The categories past the limit, with their numbers.
    pub over: Vec<(&'a str, [f64; 2])>,
    /// Categories whose two values do not mean the same.
    pub incomparable: Unjudged<'a>,
    /// Categories with an inexact value, whose work is in no category that was judged.
    pub inexact: Unjudged<'a>,
    /// Added and removed categories whose work is in no category that was judged.
    pub unmatched: Vec<&'a str>,
    /// Inexact, added and removed categories whose work is all in ones that were judged.
    pub covered: Vec<&'a str>,
}

/// Categories that could not be judged, and why the first could not.
#[derive(Default)]
pub struct Unjudged<'a> {
    pub names: Vec<&'a str>,
    pub cause: Option<Obstacle>,
}

impl<'a> Unjudged<'a> {
    fn add(&mut self, name: &'a str, cause: &Obstacle) {
        self.names.push(name);
        self.cause.get_or_insert_with(|| cause.clone());
    }
}

/// In order of precedence, where limits or categories differ.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Within,
    /// What was judged is within the limit, but some work was not judged.
    Incomplete,
    Over,
    Incomparable,
}

impl Verdict {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Within => 0,
            Self::Over => 1,
            Self::Incomplete | Self::Incomparable => EXIT_TROUBLE,
        }
    }
}

impl<'a> Gate<'a> {
    pub fn judge(
        limit: &Limit,
        measure: Option<&Measure>,
        pairs: &Pairs<'a>,
        allow_unmatched: bool,
    ) -> Self {
        let mut gate = Self {
            name: measure.map_or(limit.measure.as_str(), Measure::name).into(),
            percent: limit.percent,
            worse: limit
                .worse
                .or(measure.map(|it| it.worse(pairs.profiles[1])))
                .unwrap_or(Worse::Up),
            compared: 0,
            over: Vec::new(),
            incomparable: Unjudged::default(),
            inexact: Unjudged::default(),
            unmatched: Vec::new(),
            covered: Vec::new(),
        };
        let Some(measure) = measure else { return gate };
        let lines = pairs.lines(measure);
        let covered = covered(measure, &lines, pairs.profiles);
        for line in &lines {
            match &line.change {
                &Change::Compared(numbers @ [before, after]) => {
                    gate.compared += 1;
                    if gate.worse.exceeds(gate.percent, before, after) {
                        gate.over.push((line.name, numbers));
                    }
                }
                Change::Incomparable(obstacle) => gate.incomparable.add(line.name, obstacle),
                _ if covered.contains(line.name) => gate.covered.push(line.name),
                Change::Inexact(_, obstacle) => gate.inexact.add(line.name, obstacle),
                Change::Added | Change::Removed if allow_unmatched => {}
                Change::Added | Change::Removed => gate.unmatched.push(line.name),
            }
        }
        if gate.compared == 0 {
            // That nothing could be judged says it all.
            gate.unmatched.clear();
        }
        gate
    }

    pub fn verdict(&self) -> Verdict {
        if !self.incomparable.names.is_empty() {
            Verdict::Incomparable
        } else if !self.over.is_empty() {
            Verdict::Over
        } else if !self.inexact.names.is_empty() {
            Verdict::Incomplete
        } else if self.compared == 0 {
            Verdict::Incomparable
        } else if !self.unmatched.is_empty() {
            Verdict::Incomplete
        } else {
            Verdict::Within
        }
    }
}

/// The categories that run only inside judged ones, on every call path of both sides. A scope's
/// total includes the scopes inside it, so their work is judged with it.
fn covered<'a>(measure: &Measure, lines: &[Line], profiles: [&'a Profile; 2]) -> HashSet<&'a str> {
    fn drop_exposed(nodes: &[Row], judged: &HashSet<&str>, covered: &mut HashSet<&str>) {
        for node in nodes.iter().filter(|node| !judged.contains(node.name.as_str())) {
            covered.remove(node.name.as_str());
            drop_exposed(&node.children, judged, covered);
        }
    }
    // A parent's calls do not include its children's.
    if *measure == Measure::Calls {
        return HashSet::new();
    }
    let judged = lines.iter().filter(|line| matches!(line.change, Change::Compared(_)));
    let judged = judged.map(|line| line.name).collect();
    let nodes = profiles.into_iter().flat_map(Profile::walk);
    let mut covered = nodes.map(|(_, node)| node.name.as_str()).collect();
    for profile in profiles {
        drop_exposed(&profile.tree, &judged, &mut covered);
    }
    covered
}

/// Whether totals may differ only because one side has lost files, or has an earlier run's too.
pub fn files_are_in_doubt(sides: &[Merged; 2]) -> bool {
    let ranks = |profile: &Profile| match &profile.processes[..] {
        [] => vec![profile.run.rank],
        processes => processes.iter().map(|process| process.id.rank).collect(),
    };
    let is_whole = |side: &Merged| {
        let mut ranks: Vec<_> = ranks(&side.profile).into_iter().flatten().collect();
        ranks.dedup();
        let launched = side.profile.run.ranks.unwrap_or(ranks.len() as u32);
        let has_copies = side.profile.processes.windows(2).any(|two| two[0] == two[1]);
        !side.is_mixed && !has_copies && ranks.into_iter().eq(0..launched)
    };
    ranks(&sides[0].profile) != ranks(&sides[1].profile) && !sides.iter().all(is_whole)
}
