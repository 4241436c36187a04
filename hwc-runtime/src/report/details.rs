//! What follows the main table: histograms, and the spread over threads and ranks.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::columns::title;
use super::grid::{Cell, Column, Group};
use super::legend::mark;
use super::text::{CHART, DIM, Page, elide, harmless};
use super::units;
use crate::profile::{Bins, Histogram, Row, Spread, Status, Value, WALL_TIME};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const BINS: usize = 24;
/// Fewer calls than this have no shape to show.
const MIN_CALLS: u64 = 3;
const MAX_NAME: usize = 28;
const MAX_TITLE: usize = 12;

/// The labels of the two ends of a histogram's bins, with `≤` or `≥` where calls lie beyond.
pub fn bin_ends(histogram: &Histogram, bins: &Bins, unit: fn(f64) -> String) -> [String; 2] {
    let ends = [("≤", bins.from, histogram.min()), ("≥", bins.to, histogram.max())];
    ends.map(
        |(sign, end, last)| {
            if end == last.as_f64() { unit(end) } else { sign.to_owned() + &unit(end) }
        },
    )
}

/// A category's histogram on one line: of MFLOP/s where it has one.
pub(super) struct Chart<'a> {
    title: &'a str,
    pub status: Status,
    unit: fn(f64) -> String,
    histogram: &'a Histogram,
}

impl<'a> Chart<'a> {
    pub fn of(row: &'a Row, primary: &'a str) -> Option<Self> {
        let chart = |title, status, unit, histogram: &'a Option<Histogram>| {
            let has_shape = |h: &&Histogram| h.count() >= MIN_CALLS && h.min() < h.max();
            Some(Self { title, status, unit, histogram: histogram.as_ref().filter(has_shape)? })
        };
        let rate = row.mflops.as_ref();
        rate.and_then(|rate| chart("MFLOP/s", rate.status, units::number, &rate.histogram)).or_else(
            || {
                let metric = row.metric(primary)?;
                chart(title(primary), metric.status, units::of_metric(primary), &metric.histogram)
            },
        )
    }

    /// The title, the low end, the bars and the high end.
    fn parts(&self) -> [String; 4] {
        let bins = self.histogram.bins(BINS);
        let tallest = bins.counts.iter().copied().max().unwrap_or(1) as f64;
        let bar = |&calls: &u64| match calls {
            0 => ' ',
            _ => BARS[(calls as f64 / tallest * 7.0).round() as usize],
        };
        let title =
            format!("{}{} per call", elide(&harmless(self.title), MAX_TITLE), mark(self.status));
        let [low, high] = bin_ends(self.histogram, &bins, self.unit);
        [title, low, bins.counts.iter().map(bar).collect(), high]
    }
}

pub(super) fn write_charts(page: &mut Page<'_>, charts: &[(String, Chart<'_>)]) -> fmt::Result {
    let lines: Vec<_> =
        charts.iter().map(|(name, chart)| (elide(name, MAX_NAME), chart.parts())).collect();
    let Some(names) = lines.iter().map(|(name, _)| name.width()).max() else { return Ok(()) };
    let middle =
        lines.iter().map(|(_, [title, low, ..])| title.width() + low.width()).fold(0, usize::max);
    page.plain("\n")?;
    for (name, [title, low, bars, high]) in lines {
        page.plain(&format!("{name}{}  ", " ".repeat(names - name.width())))?;
        page.styled(DIM, &title)?;
        page.plain(&format!("{}  {low} ", " ".repeat(middle - title.width() - low.width())))?;
        page.styled(CHART, &bars)?;
        page.plain(&format!(" {high}\n"))?;
    }
    Ok(())
}

pub(super) fn over_threads(rows: &[&Row]) -> Vec<Group> {
    vec![spread_columns("Threads", rows, |row| row.threads.as_ref())]
}

pub(super) fn over_ranks(rows: &[&Row]) -> Vec<Group> {
    let column = |title, cell: fn(&Row) -> Option<Cell>| {
        Column::new(title, rows.iter().map(|row| cell(row)))
    };
    let mut times = spread_columns("Ranks", rows, |row| Some(&row.ranks.as_ref()?.time));
    times.extend(column("Slowest", |row| {
        Some(Cell::new(row.ranks.as_ref()?.slowest.to_string(), Status::Measured))
    }));
    let one = column("Rank MFLOP/s", |row| Some(Cell::of(row.rate()?, units::number)));
    let job = column("Job MFLOP/s", |row| {
        Some(Cell::of(Value { number: row.ranks.as_ref()?.mflops?, ..row.rate()? }, units::number))
    });
    vec![times, [one, job].into_iter().flatten().collect()]
}

fn spread_columns(what: &str, rows: &[&Row], spread: fn(&Row) -> Option<&Spread>) -> Group {
    let time = |title, pick: fn(&Spread) -> f64| {
        let value = |row| Some(Value { number: pick(spread(row)?), ..Row::value(row, WALL_TIME)? });
        Column::new(title, rows.iter().map(|row| Some(Cell::of(value(row)?, units::time))))
    };
    let count = |row| Some(Cell::new(units::grouped(spread(row)?.count), Status::Measured));
    let columns = [
        Column::new(what, rows.iter().map(|row| count(row))),
        time("Min", |spread| spread.min as f64),
        time("Mean", Spread::mean),
        time("Max", |spread| spread.max as f64),
    ];
    columns.into_iter().flatten().collect()
}
