//! The columns of the sections on ranks, threads and the roofline.

use super::columns::{Basis, IMBALANCE};
use super::grid::{Cell, Column, Group};
use super::text::{elide, harmless};
use super::units;
use crate::profile::{COUNTED_FLOPS, Roofline, Row, Spread, Status, Value, WALL_TIME};

const MAX_THREAD_NAME: usize = 24;

fn column(title: &str, rows: &[&Row], cell: &dyn Fn(&Row) -> Option<Cell>) -> Option<Column> {
    Column::new(title, rows.len(), &|at| cell(rows[at]))
}

pub(super) fn over_threads(rows: &[&Row]) -> Vec<Group> {
    let mut times = spread_columns("Threads", rows, |row| row.threads.as_ref());
    times.extend(column("Slowest", rows, &|row| {
        let name = harmless(row.thread_times().max_by_key(|thread| thread.0)?.1);
        Some(Cell::new(elide(&name, MAX_THREAD_NAME).into_owned(), Status::Measured))
    }));
    vec![times]
}

pub(super) fn over_ranks(rows: &[&Row]) -> Vec<Group> {
    let mut times = spread_columns("Ranks", rows, |row| Some(&row.ranks.as_ref()?.time));
    times.extend(column("Slowest", rows, &|row| {
        Some(Cell::new(row.ranks.as_ref()?.slowest.to_string(), Status::Measured))
    }));
    times.extend(column(IMBALANCE, rows, &|row| {
        Some(Cell::new(format!("{:.2}", row.ranks.as_ref()?.time.imbalance()?), Status::Measured))
    }));
    // The job's rate is made from `Row::rate`, so each row goes to the columns of that one's basis.
    let basis_of =
        |row: &Row| match row.uses_declared_flops() || row.metric(COUNTED_FLOPS).is_none() {
            true => Basis::Declared,
            false => Basis::Counted,
        };
    let has_flops = |row: &Row| row.rate().is_some_and(|rate| rate.number > 0.0);
    let has_counted = rows.iter().any(|row| basis_of(row) == Basis::Counted && has_flops(row));
    let rates = |basis, unit: &str| {
        let one = |row: &Row| row.rate().filter(|_| basis_of(row) == basis && !row.is_too_short());
        let job = |row: &Row| Some(Value { number: row.ranks.as_ref()?.mflops?, ..one(row)? });
        let columns = [
            column(&format!("Rank {unit}"), rows, &|row| Some(Cell::of(one(row)?, units::number))),
            column(&format!("Job {unit}"), rows, &|row| Some(Cell::of(job(row)?, units::number))),
        ];
        columns.into_iter().flatten().collect()
    };
    match has_counted {
        true => {
            vec![times, rates(Basis::Counted, "MFLOP/s"), rates(Basis::Declared, "decl. MFLOP/s")]
        }
        false => vec![times, rates(Basis::Declared, "MFLOP/s")],
    }
}

pub(super) fn roofline(rows: &[&Row]) -> Vec<Group> {
    let number = |title, pick: fn(&Roofline) -> Option<f64>| {
        column(title, rows, &|row| {
            let roofline = row.roofline.as_ref()?;
            Some(Cell::of(
                Value { number: pick(roofline)?, status: roofline.status },
                units::number,
            ))
        })
    };
    let verdict = column("Verdict", rows, &|row| {
        let roofline = row.roofline.as_ref()?;
        let text = match roofline.verdict.trim() {
            "" => format!("{} of the {} roof", units::percent(roofline.share), roofline.bound),
            verdict => harmless(verdict).into_owned(),
        };
        Some(Cell::new(text, Status::Measured))
    });
    let numbers = [
        number("MFLOP/s", |r| r.mflops),
        number("GB/s", |r| Some(r.bytes_per_second.get(r.bound.name())? / 1e9)),
        number("flops/byte", |r| r.intensity),
    ];
    vec![
        numbers.into_iter().flatten().collect(),
        verdict.map(Column::into_prose).into_iter().collect(),
    ]
}

fn spread_columns(what: &str, rows: &[&Row], spread: fn(&Row) -> Option<&Spread>) -> Group {
    let time = |title, pick: fn(&Spread) -> f64| {
        column(title, rows, &|row| {
            let value = Value { number: pick(spread(row)?), ..row.value(WALL_TIME)? };
            Some(Cell::of(value, units::time))
        })
    };
    let count = |row: &Row| Some(Cell::new(units::grouped(spread(row)?.count), Status::Measured));
    let columns = [
        column(what, rows, &count),
        time("Min", |spread| spread.min as f64),
        time("Mean", Spread::mean),
        time("Max", |spread| spread.max as f64),
    ];
    columns.into_iter().flatten().collect()
}
