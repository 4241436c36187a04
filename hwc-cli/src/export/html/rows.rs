//! What the page says of each category and tree node.

use hwc_runtime::profile::{
    Amount, Histogram, Metric, Profile, Row, Spread, Status, Summary, Value, WALL_TIME,
};
use hwc_runtime::report::{self, ShortNames, units};
use serde::Serialize;

use super::data::text;

const BINS: usize = 40;

type Unit = fn(f64) -> String;

/// A number, its text, and its status unless that is measured.
#[derive(Serialize)]
pub struct Cell(
    f64,
    String,
    #[serde(skip_serializing_if = "Option::is_none")] Option<&'static str>,
);

impl Cell {
    pub fn new(number: f64, status: Status, unit: Unit) -> Self {
        Self(number, unit(number), (status != Status::Measured).then_some(status.name()))
    }

    pub fn of(value: Value, unit: Unit) -> Self {
        Self::new(value.number, value.status, unit)
    }
}

/// A line of the table.
#[derive(Serialize)]
struct Line {
    name: String,
    short: String,
    calls: Cell,
    /// Whether it is open, and whether its overhead is high.
    flags: [bool; 2],
    /// In the order of the page's metrics and ratios.
    metrics: Vec<Option<Totals>>,
    ratios: Vec<Option<Cell>>,
}

#[derive(Serialize)]
struct Totals {
    total: Option<Cell>,
    own: Option<Cell>,
    p50: Option<Cell>,
    p99: Option<Cell>,
}

#[derive(Serialize)]
pub struct Node {
    #[serde(flatten)]
    line: Line,
    depth: usize,
}

#[derive(Serialize)]
pub struct Category {
    #[serde(flatten)]
    line: Line,
    location: Option<String>,
    charts: Vec<Chart>,
    /// Why metrics are less than measured.
    caveats: Vec<String>,
    threads: Option<Range>,
    ranks: Option<Range>,
}

#[derive(Serialize)]
struct Chart {
    title: String,
    /// See [`Histogram::bins`].
    bins: Vec<u64>,
    ends: Option<[String; 2]>,
    logarithmic: bool,
    /// The minimum, p50, p90, p99 and maximum.
    points: [Option<Cell>; 5],
}

#[derive(Serialize)]
struct Range {
    count: u64,
    /// The minimum, mean and maximum.
    points: [Cell; 3],
    slowest: Option<String>,
    /// The job's MFLOP/s.
    rate: Option<Cell>,
}

pub struct Rows<'a> {
    profile: &'a Profile,
    metrics: &'a [&'a str],
    derived: &'a [&'a str],
    names: ShortNames<'a>,
}

impl<'a> Rows<'a> {
    pub fn new(profile: &'a Profile, metrics: &'a [&'a str], derived: &'a [&'a str]) -> Self {
        let names = ShortNames::new(profile.categories.iter().map(|row| row.name.as_str()));
        Self { profile, metrics, derived, names }
    }

    pub fn nodes(&self) -> Vec<Node> {
        self.profile.walk().map(|(depth, row)| Node { line: self.line(row), depth }).collect()
    }

    pub fn category(&self, row: &Row) -> Category {
        let rate = row.mflops.iter().filter_map(|rate| {
            chart("MFLOP/s", rate.status, units::number, rate.summary(), rate.histogram.as_ref())
        });
        let metrics = self.metrics.iter().filter_map(|&name| {
            let (metric, unit) = (row.metric(name)?, units::of_metric(name));
            chart(
                report::title(name),
                metric.status,
                unit,
                metric.summary(),
                metric.histogram.as_ref(),
            )
        });
        let ranks = row.ranks.as_ref().and_then(|ranks| {
            let rate = ranks.mflops.zip(row.rate());
            Some(Range {
                slowest: Some(ranks.slowest.to_string()),
                rate: rate.map(|(job, one)| Cell::new(job, one.status, units::number)),
                ..range(row, &ranks.time)?
            })
        });
        Category {
            line: self.line(row),
            location: row.location.as_deref().map(text),
            charts: rate.chain(metrics).collect(),
            caveats: self
                .metrics
                .iter()
                .filter_map(|name| caveat(name, row.metrics.get(name)?))
                .collect(),
            threads: row.threads.as_ref().filter(|_| row.is_threaded()).and_then(|t| range(row, t)),
            ranks,
        }
    }

    fn line(&self, row: &Row) -> Line {
        let totals = |&name: &&str| {
            let metric = row.metric(name)?;
            let Summary { p50, p99, .. } = metric.summary();
            let unit = units::of_metric(name);
            let [total, p50, p99] = cells([metric.total, p50, p99], metric.status, unit);
            let own = metric.own_value().map(|own| Cell::of(own, unit));
            Some(Totals { total, own, p50, p99 })
        };
        let ratios =
            [row.rate()].into_iter().chain(self.derived.iter().map(|n| row.derived_value(n)));
        Line {
            name: text(&row.name),
            short: text(&self.names.get(&row.name)),
            calls: Cell(row.calls as f64, units::grouped(row.calls), None),
            flags: [row.open > 0, row.has_high_overhead()],
            metrics: self.metrics.iter().map(totals).collect(),
            ratios: ratios.map(|value| Some(Cell::of(value?, units::number))).collect(),
        }
    }
}

fn cells<const N: usize>(
    amounts: [Option<Amount>; N],
    status: Status,
    unit: Unit,
) -> [Option<Cell>; N] {
    amounts.map(|amount| Some(Cell::new(amount?.as_f64(), status, unit)))
}

fn chart(
    title: &str,
    status: Status,
    unit: Unit,
    summary: Summary,
    histogram: Option<&Histogram>,
) -> Option<Chart> {
    let Summary { min, p50, max, .. } = summary;
    let bins = histogram.filter(|_| min < max).map(|histogram| histogram.bins(BINS));
    p50.map(|_| Chart {
        title: text(title),
        ends: histogram.zip(bins.as_ref()).map(|(all, bins)| report::bin_ends(all, bins, unit)),
        logarithmic: bins.as_ref().is_some_and(|bins| bins.from > 0.0),
        bins: bins.map(|bins| bins.counts).unwrap_or_default(),
        points: cells(summary.points(), status, unit),
    })
}

fn range(row: &Row, spread: &Spread) -> Option<Range> {
    let status = row.metric(WALL_TIME)?.status;
    let times = [spread.min as f64, spread.mean(), spread.max as f64];
    let points = times.map(|time| Cell::new(time, status, units::time));
    Some(Range { count: spread.count, points, slowest: None, rate: None })
}

fn caveat(name: &str, metric: &Metric) -> Option<String> {
    let coverage = metric.coverage.map(|share| format!("coverage {}", units::coverage(share)));
    let details = Vec::from_iter(coverage.as_deref().into_iter().chain(metric.reason.as_deref()));
    (!details.is_empty())
        .then(|| text(&format!("{name} is {}: {}", metric.status, details.join("; "))))
}
