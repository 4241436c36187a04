//! Which rows are shown, and in what order.

use std::cmp::Ordering;
use std::convert::Infallible;
use std::str::FromStr;

use super::natural_order;
use crate::profile::{Amount, Profile, Row, WALL_TIME};
use crate::sort::OrderBy;

/// The rows of a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// One for each call path.
    #[default]
    Tree,
    /// One for each category.
    Flat,
}

/// The order of rows, or of siblings in a tree. Numbers descend.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    /// By total time, or by instructions where there are no times.
    #[default]
    Time,
    /// By the self value of the same.
    SelfTime,
    /// By calls.
    Calls,
    /// By name.
    Name,
    /// By MFLOP/s.
    Mflops,
    /// By a metric's total, a derived column, `imbalance`, `parallelism`, `polls` or `cancelled`,
    /// in any letter case.
    Column(String),
}

/// `time`, `self`, `calls`, `name`, `mflops`, or else a column's name.
impl FromStr for Sort {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.trim().to_lowercase().as_str() {
            "time" | "total" => Self::Time,
            "self" => Self::SelfTime,
            "calls" => Self::Calls,
            "name" | "scope" => Self::Name,
            "mflops" | "mflop/s" => Self::Mflops,
            _ => Self::Column(text.trim().to_owned()),
        })
    }
}

impl Sort {
    /// Whether the profile has what this sorts by.
    pub fn applies_to(&self, profile: &Profile) -> bool {
        let Self::Column(name) = self else { return true };
        profile.categories.iter().any(|row| column_value(row, name).is_some())
    }

    fn key(&self, row: &Row, primary: &str) -> Option<f64> {
        match self {
            Self::Time if row.is_too_short() => Some(row.heat(primary)),
            Self::Time => row.total(primary).map(Amount::as_f64),
            Self::SelfTime => Some(row.heat(primary)),
            Self::Calls => Some(row.calls as f64),
            Self::Name => None,
            Self::Mflops => row.rate().filter(|_| !row.is_too_short()).map(|rate| rate.number),
            Self::Column(name) => column_value(row, name),
        }
    }
}

fn column_value(row: &Row, name: &str) -> Option<f64> {
    match name.to_ascii_lowercase().as_str() {
        "imbalance" => row.imbalance.or(row.ranks.as_ref().and_then(|ranks| ranks.imbalance)),
        "parallelism" => row.parallelism,
        "polls" => (row.polls > 0).then_some(row.polls as f64),
        "cancelled" => (row.polls > 0).then_some(row.cancelled as f64),
        _ => None,
    }
    .or_else(|| metric_value(row, name))
}

fn metric_value(row: &Row, name: &str) -> Option<f64> {
    let known = row.metrics.keys().chain(row.derived.keys()).find(|k| k.eq_ignore_ascii_case(name));
    Some(row.value(known?)?.number)
}

/// The metric that a table is built around: wall time, or where there is none, what there is.
pub fn primary_metric(profile: &Profile) -> &str {
    let is_counted = |name: &&str| profile.categories.iter().any(|row| row.metric(name).is_some());
    let usual = [WALL_TIME, "PAPI_TOT_INS"].into_iter().find(is_counted);
    usual.or_else(|| profile.metric_names().into_iter().find(is_counted)).unwrap_or(WALL_TIME)
}

/// A row and its depth in the table.
pub(super) type Line<'a> = (usize, &'a Row);

/// The rows to show, and how many more there are.
pub(super) struct Selection<'a> {
    pub lines: Vec<Line<'a>>,
    pub left_out: usize,
}

pub(super) struct Selector<'a> {
    pub sort: &'a Sort,
    pub primary: &'a str,
    /// In lower case.
    pub filter: &'a str,
    /// Whether a row that matches the filter brings its descendants too.
    pub keeps_children: bool,
}

struct Entry<'a> {
    row: &'a Row,
    depth: usize,
    parent: Option<usize>,
    key: Option<f64>,
    matches: bool,
}

impl Entry<'_> {
    fn order(&self, other: &Self) -> Ordering {
        let [ours, theirs] = [self, other].map(|entry| entry.key.unwrap_or(f64::NEG_INFINITY));
        theirs.total_cmp(&ours).then_with(|| natural_order(&self.row.name, &other.row.name))
    }
}

impl Selector<'_> {
    /// The first `limit` matching rows from among these and their descendants, in tree order. A
    /// row brings its ancestors with it.
    pub fn select<'r>(
        &self,
        rows: impl IntoIterator<Item = &'r Row>,
        limit: usize,
    ) -> Selection<'r> {
        self.select_from(rows.into_iter().collect(), limit)
    }

    /// Not generic, so that its sorts are compiled once.
    fn select_from<'r>(&self, rows: Vec<&'r Row>, limit: usize) -> Selection<'r> {
        let mut entries = Vec::new();
        self.gather(rows, None, &mut entries);
        let mut ranking: Vec<usize> = (0..entries.len()).collect();
        if entries.len() > limit {
            ranking.retain(|&at| entries[at].matches);
            ranking.order_by(|&a, &b| entries[a].order(&entries[b]));
        }
        let mut shown = vec![false; entries.len()];
        let mut room = limit;
        for first in ranking {
            let path = std::iter::successors(Some(first), |&at| entries[at].parent);
            let path: Vec<_> = path.take_while(|&at| !shown[at]).collect();
            for &at in path.iter().rev().take(room) {
                shown[at] = true;
                room -= 1;
            }
            if room == 0 {
                break;
            }
        }
        let kept = entries.iter().zip(shown).filter(|&(_, shown)| shown);
        let lines: Vec<_> = kept.map(|(entry, _)| (entry.depth, entry.row)).collect();
        Selection { left_out: entries.len() - lines.len(), lines }
    }

    fn matches(&self, row: &Row) -> bool {
        self.filter.is_empty() || row.name.to_lowercase().contains(self.filter)
    }

    fn gather<'r>(&self, rows: Vec<&'r Row>, parent: Option<usize>, entries: &mut Vec<Entry<'r>>) {
        let depth = parent.map_or(0, |at| entries[at].depth + 1);
        let inherited = self.keeps_children && parent.is_some_and(|at| entries[at].matches);
        let entry = |row| {
            let (key, matches) = (self.sort.key(row, self.primary), inherited || self.matches(row));
            Entry { row, depth, parent, key, matches }
        };
        let mut siblings: Vec<_> = rows.into_iter().map(entry).collect();
        siblings.order_by(Entry::order);
        for entry in siblings {
            let (row, at) = (entry.row, entries.len());
            entries.push(entry);
            self.gather(row.children.iter().collect(), Some(at), entries);
            if entries.len() == at + 1 && !entries[at].matches {
                entries.pop();
            }
        }
    }
}
