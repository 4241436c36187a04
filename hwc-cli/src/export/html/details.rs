//! What the page shows of the chosen row. It is most of a large page, so it is compressed in
//! blocks, and the scripts read only the block that they need.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use hwc_runtime::profile::{self, LATENCY, Metric, Profile, Row, ThreadRow, Value, WALL_TIME};
use hwc_runtime::report::units;
use serde::Serialize;

use super::cell::{Text, text};
use super::columns::{self, Columns};
use super::distribution::Distribution;
use super::lines;
use super::listing::{Bar, Line, Listing, share};
use super::overviews;
use super::rows::Rows;
use crate::export::Unit;

const PER_BLOCK: usize = 256;
const MAX_THREADS: usize = 256;

/// The details of every row of [`Rows::distinct`], as gzipped JSON arrays in Base64.
#[derive(Serialize)]
pub struct Blocks {
    per_block: usize,
    blocks: Vec<String>,
}

impl Blocks {
    pub fn of(profile: &Profile, rows: &Rows, columns: &Columns) -> io::Result<Self> {
        let block = |rows: &[&Row]| {
            let details = Vec::from_iter(rows.iter().map(|row| Details::of(profile, row, columns)));
            let mut gzip = GzEncoder::new(Vec::new(), Compression::new(3));
            gzip.write_all(&serde_json::to_vec(&details)?)?;
            Ok(BASE64_STANDARD.encode(gzip.finish()?))
        };
        let rows = Vec::from_iter(rows.distinct());
        let blocks = rows.chunks(PER_BLOCK).map(block).collect::<io::Result<_>>()?;
        Ok(Self { per_block: PER_BLOCK, blocks })
    }
}

#[derive(Serialize)]
struct Details<'a> {
    locations: Vec<String>,
    verdict: Option<String>,
    /// Why metrics are less than measured.
    caveats: Vec<String>,
    distributions: Vec<Distribution>,
    series: Option<Series<'a>>,
    listings: Vec<Listing>,
}

#[derive(Serialize)]
struct Series<'a> {
    step: u64,
    /// How many steps the whole run has, which the lists may fall short of.
    steps: usize,
    calls: &'a [u64],
    time: &'a [u64],
}

impl<'a> Details<'a> {
    fn of(profile: &Profile, row: &'a Row, columns: &Columns) -> Self {
        let caveat =
            |column: &columns::Metric| caveat(&column.title, row.metrics.get(column.name)?);
        let listings =
            [lines::listing(row), by_thread(row, columns), polls(row), overviews::spreads(row)];
        Self {
            locations: row.locations().map(text).collect(),
            verdict: row.roofline.as_ref().map(|roofline| text(&roofline.verdict)),
            caveats: columns.metrics.iter().filter_map(caveat).collect(),
            distributions: distributions(row, columns),
            series: row
                .series
                .as_deref()
                .and_then(|series| Series::of(series, profile.run.elapsed)),
            listings: listings.into_iter().flatten().collect(),
        }
    }
}

impl<'a> Series<'a> {
    /// `None` if all calls ended in one step, which leaves no course to see.
    fn of(series: &'a profile::Series, elapsed: u64) -> Option<Self> {
        let (step, calls, time) = (series.step.max(1), &series.calls[..], &series.time[..]);
        let steps = (elapsed.div_ceil(step) as usize).max(calls.len());
        let used = calls.iter().filter(|&&calls| calls > 0).count();
        (used > 1).then_some(Self { step, steps, calls, time })
    }
}

fn caveat(title: &str, metric: &Metric) -> Option<String> {
    let coverage = metric.coverage.map(|share| format!("coverage {}", units::coverage(share)));
    let details = Vec::from_iter(coverage.as_deref().into_iter().chain(metric.reason.as_deref()));
    (!details.is_empty())
        .then(|| text(&format!("{title}, {}: {}", metric.status, details.join("; "))))
}

fn distributions(row: &Row, columns: &Columns) -> Vec<Distribution> {
    let of_metric = |title: &str, unit, name| {
        let metric = row.metric(name)?;
        Distribution::new(
            title.into(),
            unit,
            metric.status,
            metric.summary(),
            metric.histogram.as_ref(),
        )
    };
    let metrics = columns.metrics.iter().enumerate().filter_map(|(index, column)| {
        let mut distribution = of_metric(&column.title, column.unit, column.name)?;
        distribution.of = Some(index);
        Some(distribution)
    });
    let rate = row.mflops.as_ref().filter(|rate| rate.mean != Some(0.0)).and_then(|rate| {
        Distribution::new(
            "MFLOP/s".into(),
            Unit::Number,
            rate.status,
            rate.summary(),
            rate.histogram.as_ref(),
        )
    });
    of_metric("Latency", Unit::Time, LATENCY).into_iter().chain(metrics).chain(rate).collect()
}

fn polls(row: &Row) -> Option<Listing> {
    let count = |count: u64| Some(Text::plain(&units::grouped(count)));
    let line = |name: &str, cell| Line { name: name.into(), cells: vec![cell], ..Line::default() };
    let lines = (row.polls > 0).then(|| {
        [
            line("Polls", count(row.polls)),
            line(
                "Longest poll",
                row.longest_poll.map(|time| Text::plain(&units::time(time as f64))),
            ),
            line("Cancelled calls", count(row.cancelled)),
        ]
    })?;
    Listing::new("Async", "time counts the polls alone", ["", ""], lines.into_iter(), usize::MAX)
}

/// The busiest thread first.
fn by_thread(row: &Row, columns: &Columns) -> Option<Listing> {
    if row.by_thread.len() < 2 {
        return None;
    }
    let metrics = Vec::from_iter(columns.metrics.iter().filter(|metric| metric.main));
    let value = |thread: &ThreadRow, name: &str| {
        let metric = thread.metrics.get(name)?;
        Some(Value { number: metric.total?.as_f64(), status: metric.status })
    };
    let lead = metrics.first().map_or(WALL_TIME, |metric| metric.name);
    let weight = |thread: &ThreadRow| value(thread, lead).map_or(0.0, |value| value.number);
    let mut threads = Vec::from_iter(&row.by_thread);
    threads.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    let line = |thread: &&ThreadRow| {
        let totals = metrics.iter().map(|it| Some(Text::of(value(thread, it.name)?, it.unit)));
        Line {
            name: text(&thread.name),
            note: (thread.threads > 1)
                .then(|| format!("{} threads", units::grouped(thread.threads))),
            bar: Some(Bar::Share(share(weight(thread), weight(threads[0])))),
            cells: [Some(Text::plain(&units::grouped(thread.calls)))]
                .into_iter()
                .chain(totals)
                .collect(),
            ..Line::default()
        }
    };
    let heads = ["Thread", "Calls"].into_iter().chain(metrics.iter().map(|it| it.title.as_str()));
    Listing::new("By thread", "", heads, threads.iter().map(line), MAX_THREADS)
}
