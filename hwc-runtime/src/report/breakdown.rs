//! A category's threads and source lines, as rows beneath it.

use super::columns::{INSTRUCTIONS, title};
use super::grid::{Cell, Column, Group};
use super::units;
use crate::profile::{
    ByName, COUNTED_FLOPS, Line, Metric, Profile, Row, Spread, Status, ThreadRow,
};

/// Each category, with a child for each thread that ran it. See [`super::Table::by_thread`].
#[inline] // so that only the command compiles it
pub fn thread_rows(profile: &Profile) -> Vec<Row> {
    let child = |thread: &ThreadRow| Row {
        name: thread.name.clone(),
        calls: thread.calls,
        metrics: thread.metrics.clone(),
        threads: Some(Spread { count: thread.threads, ..Spread::default() }),
        ..Row::default()
    };
    let with_threads = |category: &Row| Row {
        children: category.by_thread.iter().map(child).collect(),
        ..category.clone()
    };
    let mut rows: Vec<_> = profile.categories.iter().map(with_threads).collect();
    profile.derive_for(&mut rows.iter_mut().flat_map(|row| &mut row.children));
    rows
}

/// A category's self counts, over a row for each of its first `limit` lines and one for the rest.
pub(super) fn line_rows(category: &Row, limit: usize) -> Row {
    let row = |name: String, lines: &[Line]| {
        let mut metrics = ByName::<Metric>::new();
        for (name, &count) in lines.iter().flat_map(|line| &line.metrics) {
            let sum = metrics.get(name).and_then(|known| known.total).map_or(count, |n| n + count);
            let status = category.metric(name).map_or(Status::Simulated, |metric| metric.status);
            metrics.insert(name.clone(), Metric::new(status, sum, sum));
        }
        Row { name, metrics, ..Row::default() }
    };
    // A last row for a single line would take the same room as the line.
    let shown = if category.lines.len() - 1 <= limit { category.lines.len() } else { limit };
    let (first, rest) = category.lines.split_at(shown);
    let mut children: Vec<_> = first.chunks(1).map(|line| row(place(&line[0]), line)).collect();
    if !rest.is_empty() {
        children.push(row(format!("{} more lines", units::grouped(rest.len() as u64)), rest));
    }
    Row { children, ..row(category.name.clone(), &category.lines) }
}

/// A line by the end of its path, such as `src/main.rs:12 app::solve`.
fn place(line: &Line) -> String {
    let Some(file) = &line.file else { return line.function.clone() };
    let start = file.rmatch_indices(['/', '\\']).nth(1).map_or(0, |(at, _)| at + 1);
    let number = line.line.map(|number| format!(":{number}")).unwrap_or_default();
    format!("{}{number} {}", &file[start..], line.function).trim_end().to_owned()
}

/// The columns of [`line_rows`]. Each of `rows` comes with the row of its whole category.
pub(super) fn line_columns(rows: &[(&Row, &Row)]) -> Vec<Group> {
    let column = |title: &str, name: &str, unit: fn(f64) -> String| {
        let is_used = rows.iter().any(|(row, _)| row.value(name).is_some_and(|n| n.number > 0.0));
        let cell = |at: usize| Some(Cell::of(rows[at].0.value(name)?, unit));
        Column::new(title, rows.len(), &cell).filter(|_| is_used)
    };
    let share = Column::new("% self", rows.len(), &|at| {
        let [part, whole] = [rows[at].0, rows[at].1].map(|row| row.value(INSTRUCTIONS));
        let share = units::percent(part?.number / whole.filter(|all| all.number > 0.0)?.number);
        Some(Cell::new(share.trim_end_matches('%').to_owned(), Status::Measured))
    });
    let count = |name: &str| column(title(name), name, units::count);
    let groups = [
        [count(INSTRUCTIONS), share],
        [count(COUNTED_FLOPS), column("Vectorised", VECTORISED, units::percent)],
        [column("L1 misses", "PAPI_L1_DCM", units::count), None],
        [column("L2 misses", "PAPI_L2_DCM", units::count), None],
        [column("L3 misses", "PAPI_L3_DCM", units::count), None],
    ];
    groups.map(|group| group.into_iter().flatten().collect()).into()
}

/// The built-in column of the share of flops that vector instructions did.
const VECTORISED: &str = "vectorised share";
