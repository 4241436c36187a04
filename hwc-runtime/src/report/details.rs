//! What follows the main table: histograms, and the spread over threads and ranks.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::columns::title;
use super::grid::{Cell, Column, Group};
use super::legend::mark;
use super::text::{CHART, DIM, MARK, Page, elide};
use super::units;
use crate::profile::{Histogram, Row, Spread, Status, Value, WALL_TIME};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const BINS: usize = 24;
/// Fewer calls than this have no shape to show.
const MIN_CALLS: u64 = 3;
const MAX_NAME: usize = 32;

/// A category's histogram on one line: of MFLOP/s where it has one.
pub(super) struct Chart<'a> {
    title: String,
    pub status: Status,
    unit: fn(f64) -> String,
    histogram: &'a Histogram,
}

impl<'a> Chart<'a> {
    pub fn of(row: &'a Row, primary: &str) -> Option<Self> {
        let chart = |name: &str, status, unit, histogram: &'a Option<Histogram>| {
            let has_shape = |h: &&Histogram| h.count() >= MIN_CALLS && h.min() < h.max();
            let histogram = histogram.as_ref().filter(has_shape)?;
            Some(Self { title: elide(&super::harmless(name), 14).into(), status, unit, histogram })
        };
        let rate = row.mflops.as_ref();
        rate.and_then(|rate| chart("MFLOP/s", rate.status, units::number, &rate.histogram)).or_else(
            || {
                let metric = row.metric(primary)?;
                chart(title(primary), metric.status, units::of_metric(primary), &metric.histogram)
            },
        )
    }

    fn bars(&self) -> String {
        let bins = self.histogram.bins(BINS);
        let tallest = bins.iter().copied().max().unwrap_or(1) as f64;
        let bar = |&calls: &u64| match calls {
            0 => ' ',
            _ => BARS[(calls as f64 / tallest * 7.0).round() as usize],
        };
        bins.iter().map(bar).collect()
    }

    fn low(&self) -> String {
        (self.unit)(self.histogram.min().as_f64())
    }
}

pub(super) fn write_charts(page: &mut Page<'_>, charts: &[(String, Chart<'_>)]) -> fmt::Result {
    let widest = |width: &dyn Fn(&(String, Chart<'_>)) -> usize| charts.iter().map(width).max();
    let Some(names) = widest(&|(name, _)| name.width().min(MAX_NAME)) else { return Ok(()) };
    let before_bars =
        |chart: &Chart<'_>| chart.title.width() + mark(chart.status).width() + chart.low().width();
    let middle = widest(&|(_, chart)| before_bars(chart)).unwrap_or(0);
    page.plain("\n")?;
    for (name, chart) in charts {
        let name = elide(name, names);
        page.plain(&format!("{name}{}  ", " ".repeat(names - name.width())))?;
        page.styled(DIM, &chart.title)?;
        page.styled(MARK, mark(chart.status))?;
        page.styled(DIM, " per call")?;
        page.plain(&format!("{}  {} ", " ".repeat(middle - before_bars(chart)), chart.low()))?;
        page.styled(CHART, &chart.bars())?;
        page.plain(&format!(" {}\n", (chart.unit)(chart.histogram.max().as_f64())))?;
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
