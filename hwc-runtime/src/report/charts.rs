//! Charts of one line: histograms, and the strip over the run.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::columns::title;
use super::legend::mark;
use super::text::{CHART, DIM, Page, elide, harmless};
use super::units;
use crate::profile::{Bins, Histogram, Row, Series, Status, WALL_TIME};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const BINS: usize = 24;
/// Fewer calls than this have no shape to show.
const MIN_CALLS: u64 = 3;
const MAX_NAME: usize = 28;
const MAX_TITLE: usize = 12;
/// What a histogram's line needs beside its name and its bars: a title, two ends and gaps.
const LABELS: usize = 48;
const STRIP_WIDTH: usize = 16;
/// The top of a strip is at least this many times its least value, so that noise stays flat.
const STRIP_RANGE: f64 = 2.5;

/// The mean time of a call over the course of a run, if calls ended in several parts of it.
pub(super) fn strip(series: &Series, elapsed: u64) -> Option<String> {
    let times = series.time_per_call(elapsed, STRIP_WIDTH);
    let known = || times.iter().flatten().copied();
    let least = known().fold(f64::MAX, f64::min);
    let top = known().fold(least * STRIP_RANGE, f64::max);
    let bar = |time: f64| BARS[((time / top * 8.0).round() as usize).clamp(1, 8) - 1];
    let calls = series.calls.iter().fold(0_u64, |sum, &calls| sum.saturating_add(calls));
    let has_shape = known().count() > 1 && calls >= MIN_CALLS;
    has_shape.then(|| times.iter().map(|time| time.map_or('·', bar)).collect())
}

/// The labels of the two ends of a histogram's bins, with `≤` or `≥` where calls lie beyond.
pub fn bin_ends(histogram: &Histogram, bins: &Bins, unit: fn(f64) -> String) -> [String; 2] {
    let ends = [("≤", bins.from, histogram.min()), ("≥", bins.to, histogram.max())];
    ends.map(
        |(sign, end, last)| {
            if end == last.as_f64() { unit(end) } else { sign.to_owned() + &unit(end) }
        },
    )
}

/// A category's histogram on one line.
pub(super) struct Chart<'a> {
    title: &'a str,
    pub status: Status,
    unit: fn(f64) -> String,
    histogram: &'a Histogram,
}

impl<'a> Chart<'a> {
    /// The histogram of a metric, or else of MFLOP/s, if it has a shape to show.
    pub fn of(row: &'a Row, metric: Option<&'a str>) -> Option<Self> {
        if row.is_too_short() && metric.is_none_or(|name| name == WALL_TIME) {
            return None;
        }
        let (title, status, unit, histogram): (_, _, fn(f64) -> String, _) = match metric {
            Some(name) => {
                let metric = row.metric(name)?;
                (title(name), metric.status, units::of_metric(name), &metric.histogram)
            }
            None => {
                let rate = row.mflops.as_ref()?;
                ("MFLOP/s", rate.status, units::number, &rate.histogram)
            }
        };
        let has_shape = |h: &&Histogram| h.count() >= MIN_CALLS && h.min() < h.max();
        Some(Self { title, status, unit, histogram: histogram.as_ref().filter(has_shape)? })
    }

    /// The title, the low end, the bars and the high end.
    fn parts(&self, bins: usize) -> [String; 4] {
        let bins = self.histogram.bins(bins);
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
    let room = page.width.saturating_sub(LABELS);
    let (name_width, bins) = (MAX_NAME.min(room / 2), BINS.min(room / 2));
    let lines: Vec<_> =
        charts.iter().map(|(name, chart)| (elide(name, name_width), chart.parts(bins))).collect();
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
