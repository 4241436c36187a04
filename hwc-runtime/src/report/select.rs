//! Which rows are shown, and in what order.

use std::cmp::Ordering;
use std::convert::Infallible;
use std::str::FromStr;

use crate::profile::{Amount, Profile, Row, WALL_TIME};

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
    /// By the total of a metric or by a derived column, in any letter case.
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
            Self::Time => row.total(primary).map(Amount::as_f64),
            Self::SelfTime => row.own(primary).map(Amount::as_f64),
            Self::Calls => Some(row.calls as f64),
            Self::Name => None,
            Self::Mflops => row.rate().map(|rate| rate.number),
            Self::Column(name) => column_value(row, name),
        }
    }
}

fn column_value(row: &Row, name: &str) -> Option<f64> {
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
}

struct Entry<'a> {
    row: &'a Row,
    depth: usize,
    parent: Option<usize>,
    key: Option<f64>,
}

impl Entry<'_> {
    fn order(&self, other: &Self) -> Ordering {
        let [ours, theirs] = [self, other].map(|entry| entry.key.unwrap_or(f64::NEG_INFINITY));
        theirs.total_cmp(&ours).then_with(|| self.row.name.cmp(&other.row.name))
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
        let mut entries = Vec::new();
        self.gather(rows.into_iter().collect(), None, &mut entries);
        let mut ranking: Vec<usize> = (0..entries.len()).collect();
        if entries.len() > limit {
            ranking.retain(|&at| self.matches(entries[at].row));
            ranking.sort_by(|&a, &b| entries[a].order(&entries[b]));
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
        let entry = |row| Entry { row, depth, parent, key: self.sort.key(row, self.primary) };
        let mut siblings: Vec<_> = rows.into_iter().map(entry).collect();
        siblings.sort_by(Entry::order);
        for entry in siblings {
            let (row, at) = (entry.row, entries.len());
            entries.push(entry);
            self.gather(row.children.iter().collect(), Some(at), entries);
            if entries.len() == at + 1 && !self.matches(row) {
                entries.pop();
            }
        }
    }
}
