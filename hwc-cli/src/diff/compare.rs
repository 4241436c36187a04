//! Two profiles, side by side.

use std::collections::BTreeMap;

use hwc_runtime::profile::{Profile, Row, Value};
use hwc_runtime::report::units;

use super::measure::{Likeness, Measure, Obstacle};

/// The categories of two profiles, matched by name.
pub struct Pairs<'a> {
    /// Before and after, as in every pair here.
    pub profiles: [&'a Profile; 2],
    pub rows: BTreeMap<&'a str, [Option<&'a Row>; 2]>,
}

/// One measure of one category.
pub struct Line<'a> {
    pub name: &'a str,
    pub values: [Option<Value>; 2],
    pub change: Change,
}

pub enum Change {
    Compared([f64; 2]),
    /// The numbers can be shown, but no limit is applied to them.
    Inexact([f64; 2], Obstacle),
    Incomparable(Obstacle),
    Added,
    Removed,
}

impl<'a> Pairs<'a> {
    /// Keeps the categories whose name contains `filter`, in any letter case.
    pub fn new(profiles: [&'a Profile; 2], filter: &str) -> Self {
        let filter = filter.trim().to_lowercase();
        let mut rows = BTreeMap::<_, [_; 2]>::new();
        for (side, profile) in profiles.iter().enumerate() {
            for row in
                profile.categories.iter().filter(|row| row.name.to_lowercase().contains(&filter))
            {
                rows.entry(row.name.as_str()).or_default()[side] = Some(row);
            }
        }
        Self { profiles, rows }
    }

    /// A line for each category that the measure concerns, the largest changes first.
    pub fn lines(&self, measure: &Measure) -> Vec<Line<'a>> {
        let likeness = Likeness::new(measure, self.profiles);
        let concerned = self
            .rows
            .iter()
            .filter(|(_, rows)| rows.iter().flatten().any(|row| measure.concerns(row)));
        let line = |(&name, rows): (&&'a str, &[Option<&Row>; 2])| {
            let change = match *rows {
                [Some(before), Some(after)] => match likeness.numbers([before, after]) {
                    Ok(numbers) => match likeness.inexactness([before, after]) {
                        Some(why) => Change::Inexact(numbers, why),
                        None => Change::Compared(numbers),
                    },
                    Err(why) => Change::Incomparable(why),
                },
                [None, _] => Change::Added,
                [_, None] => Change::Removed,
            };
            Line { name, values: rows.map(|row| measure.value(row?)), change }
        };
        let mut lines: Vec<_> = concerned.map(line).collect();
        lines.sort_by(|a, b| b.size().total_cmp(&a.size()));
        lines
    }

    /// The names that only one side has: 0 for the removed, 1 for the added.
    pub fn only_in(&self, side: usize) -> impl Iterator<Item = &'a str> {
        self.rows.iter().filter(move |(_, rows)| rows[1 - side].is_none()).map(|(&name, _)| name)
    }
}

impl Line<'_> {
    fn size(&self) -> f64 {
        let [before, after] = self.values.map(|value| value.map_or(0.0, |value| value.number));
        (after - before).abs()
    }

    pub fn is_unchanged(&self) -> bool {
        matches!(self.change, Change::Compared([before, after]) | Change::Inexact([before, after], _) if before == after)
    }
}

/// A change in percent, or as a factor if it is very large. Only no change at all reads `0%`.
pub fn percent([before, after]: [f64; 2]) -> String {
    let change = 100.0 * (after - before) / before.abs();
    match change.abs() {
        _ if before == after => "0%".into(),
        _ if before == 0.0 => "from 0".into(),
        1e4.. => format!("×{}", units::number(after / before)),
        99.95.. => format!("{change:+.0}%"),
        9.995.. => format!("{change:+.1}%"),
        0.01.. => format!("{change:+.2}%"),
        0.001.. => format!("{change:+.3}%"),
        _ if change > 0.0 => "+<0.001%".into(),
        _ => "-<0.001%".into(),
    }
}

#[test]
fn a_change_has_no_exponent() {
    let after = [1e6, 1e6 + 1.0, 1e6 - 1.0, 1_000_070.0, 1_012_345.0, 5e5, 6e6, 1.2e9];
    assert_eq!(
        after.map(|after| percent([1e6, after])),
        ["0%", "+<0.001%", "-<0.001%", "+0.007%", "+1.23%", "-50.0%", "+500%", "×1,200"]
    );
}
