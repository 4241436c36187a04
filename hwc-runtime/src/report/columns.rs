//! The columns of the main table.

use std::collections::BTreeSet;

use super::grid::{Cell, Column, Group};
use super::legend::{OPEN, OVERHEAD};
use super::{View, units};
use crate::profile::{
    Amount, COUNTED_FLOPS, DECLARED_BYTES, DECLARED_FLOPS, Profile, Row, Status, Summary, Value,
    WALL_TIME,
};

const CYCLES: &str = "PAPI_TOT_CYC";
const INSTRUCTIONS: &str = "PAPI_TOT_INS";
const IPC: &str = "IPC";

/// What a metric is called at the head of a column.
pub fn title(metric: &str) -> &str {
    match metric {
        WALL_TIME => "Time",
        CYCLES => "Cycles",
        INSTRUCTIONS => "Instructions",
        COUNTED_FLOPS => "FP ops",
        DECLARED_FLOPS => "Decl. flops",
        DECLARED_BYTES => "Decl. bytes",
        other => other,
    }
}

/// The groups of columns, in order.
pub(super) struct Columns {
    pub groups: Vec<Group>,
    /// A group that the others imply, and that is not worth a further panel.
    pub spare: Option<usize>,
}

/// `rows` has `None` for a heading.
pub(super) fn of(profile: &Profile, rows: &[Option<&Row>], primary: &str, view: View) -> Columns {
    let column = |title: &str, cell: &dyn Fn(&Row) -> Option<Cell>| {
        Column::new(title, rows.iter().map(|&row| cell(row?)))
    };
    let total = |name: &str| {
        column(title(name), &|row| {
            let cell = amount(row, name, row.total(name))?;
            let flagged = name == WALL_TIME && row.has_high_overhead();
            Some(Cell { flag: if flagged { OVERHEAD.0 } else { "" }, ..cell })
        })
    };
    let further = |name: &str| total(name).filter(|_| name != primary);
    let derived =
        |name: &str| column(name, &|row| Some(Cell::of(row.derived_value(name)?, units::number)));
    let summaries: Vec<_> = rows.iter().map(|&row| Some(row?.metric(primary)?.summary())).collect();
    let percentile = |title: &str, pick: fn(Summary) -> Option<Amount>| {
        let cells = rows.iter().zip(&summaries);
        Column::new(title, cells.map(|(&row, &summary)| amount(row?, primary, pick(summary?))))
    };
    let own = column("Self", &|row| match view {
        View::Flat => Some(Cell::of(row.metric(primary)?.own_value()?, units::of_metric(primary))),
        View::Tree => own_share(row, primary),
    });
    let rate = column("MFLOP/s", &|row| Some(Cell::of(row.rate()?, units::number)));

    let mut groups = vec![
        vec![column("Calls", &calls), total(primary), own],
        vec![percentile("p50", |s| s.p50), percentile("p99", |s| s.p99)],
        vec![further(CYCLES), derived(IPC)],
        vec![further(INSTRUCTIONS)],
        vec![further(COUNTED_FLOPS), further(DECLARED_FLOPS), rate],
    ];
    let implied = |row: &&Row| row.metric(INSTRUCTIONS).is_none() || row.derived.contains_key(IPC);
    let spare = rows.iter().flatten().all(implied).then_some(3);

    let placed = [WALL_TIME, CYCLES, INSTRUCTIONS, COUNTED_FLOPS, DECLARED_FLOPS];
    let others = profile.metric_names().into_iter().filter(|name| !placed.contains(name));
    let others = others.filter(|name| !profile.is_background(name));
    groups.extend(others.map(|name| vec![further(name)]));
    // Collecting would compile one more sort.
    let mut names = BTreeSet::new();
    names.extend(rows.iter().flatten().flat_map(|row| row.derived.keys()));
    let mut names = Vec::from_iter(names.into_iter().filter(|&name| name != IPC));
    names.sort_by_key(|&name| profile.formulas.iter().position(|formula| formula.0 == *name));
    groups.extend(names.into_iter().map(|name| vec![derived(name)]));

    let groups = groups.into_iter().map(|group| group.into_iter().flatten().collect()).collect();
    Columns { groups, spare }
}

fn amount(row: &Row, metric: &str, amount: Option<Amount>) -> Option<Cell> {
    let value = Value { number: amount?.as_f64(), status: row.metric(metric)?.status };
    Some(Cell::of(value, units::of_metric(metric)))
}

fn calls(row: &Row) -> Option<Cell> {
    let text = match row.calls {
        ..100_000_000 => units::grouped(row.calls),
        _ => units::count(row.calls as f64),
    };
    Some(Cell { text, status: Status::Measured, flag: if row.open > 0 { OPEN.0 } else { "" } })
}

fn own_share(row: &Row, metric: &str) -> Option<Cell> {
    let total = row.value(metric).filter(|total| total.number > 0.0)?;
    let own = row.metric(metric)?.own_value()?;
    let share = own.number / total.number;
    // A recursive scope's self value sums over levels that its total here need not cover.
    let text = if share > 9.99 { ">999%".to_owned() } else { units::percent(share) };
    Some(Cell::new(text, own.status))
}
