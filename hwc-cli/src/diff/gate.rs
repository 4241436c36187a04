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
    /// As the profiles spell it, if they have it.
    pub name: String,
    pub percent: f64,
    pub worse: Worse,
    pub compared: usize,
    /// The categories past the limit, with their numbers.
    pub over: Vec<(&'a str, [f64; 2])>,
    /// The categories that cannot be compared, and why the first cannot.
    pub incomparable: Vec<&'a str>,
    pub obstacle: Option<Obstacle>,
    /// Added and removed categories whose work is in no category that was compared.
    pub unmatched: Vec<&'a str>,
}

/// In order of precedence, where limits or categories differ.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Within,
    Unmatched,
    Over,
    Incomparable,
}

impl Verdict {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Within => 0,
            Self::Over => 1,
            Self::Unmatched | Self::Incomparable => EXIT_TROUBLE,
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
            incomparable: Vec::new(),
            obstacle: None,
            unmatched: Vec::new(),
        };
        let Some(measure) = measure else { return gate };
        let lines = pairs.lines(measure);
        for line in &lines {
            match &line.change {
                &Change::Compared(numbers @ [before, after]) => {
                    gate.compared += 1;
                    if gate.worse.exceeds(gate.percent, before, after) {
                        gate.over.push((line.name, numbers));
                    }
                }
                Change::Incomparable(obstacle) => {
                    gate.incomparable.push(line.name);
                    gate.obstacle.get_or_insert_with(|| obstacle.clone());
                }
                Change::Added | Change::Removed => {}
            }
        }
        if !allow_unmatched {
            gate.unmatched = unmatched(measure, &lines, pairs.profiles);
        }
        gate
    }

    pub fn verdict(&self) -> Verdict {
        if self.compared == 0 || !self.incomparable.is_empty() {
            Verdict::Incomparable
        } else if !self.over.is_empty() {
            Verdict::Over
        } else if !self.unmatched.is_empty() {
            Verdict::Unmatched
        } else {
            Verdict::Within
        }
    }
}

/// A scope's total includes the scopes inside it, so a category that is new or gone there is
/// judged with it. Anywhere else, a renamed or skipped one would pass unseen.
fn unmatched<'a>(measure: &Measure, lines: &[Line<'a>], profiles: [&Profile; 2]) -> Vec<&'a str> {
    fn exposed<'p>(nodes: &'p [Row], matched: &HashSet<&str>, found: &mut HashSet<&'p str>) {
        for node in nodes.iter().filter(|node| !matched.contains(node.name.as_str())) {
            found.insert(&node.name);
            exposed(&node.children, matched, found);
        }
    }
    let is_matched = |line: &&Line| !matches!(line.change, Change::Added | Change::Removed);
    let matched = lines.iter().filter(is_matched).map(|line| line.name).collect();
    let (mut in_tree, mut outside) = (HashSet::new(), HashSet::new());
    for profile in profiles {
        in_tree.extend(profile.walk().map(|(_, node)| node.name.as_str()));
        exposed(&profile.tree, &matched, &mut outside);
    }
    // A parent's calls do not include its children's.
    let is_enclosed =
        |name| *measure != Measure::Calls && in_tree.contains(name) && !outside.contains(name);
    lines
        .iter()
        .filter(|line| !is_matched(line) && !is_enclosed(line.name))
        .map(|line| line.name)
        .collect()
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
