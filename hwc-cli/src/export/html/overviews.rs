//! Tables that compare the categories: over ranks, over threads, and as async calls.

use hwc_runtime::profile::{LATENCY, Profile, Row, Spread, Value, WALL_TIME};
use hwc_runtime::report::units;
use serde::Serialize;

use super::cell::{Cell, Text, text};
use super::listing::{Bar, Line, Listing, share};
use crate::export::Unit;

const MAX_ROWS: usize = 10;

/// `categories` are in the page's order, the longest first.
pub fn all(categories: &[&Row]) -> Vec<Listing> {
    [over_ranks(categories), over_threads(categories), asynchronous(categories)]
        .into_iter()
        .flatten()
        .collect()
}

/// How one row's time is spread over ranks and over threads.
pub fn spreads(row: &Row) -> Option<Listing> {
    let ranks = row
        .ranks
        .as_ref()
        .map(|it| ("ranks", &it.time, Some(format!("{} is slowest", it.slowest))));
    let threads = row.threads.as_ref().filter(|_| row.is_threaded() && row.by_thread.len() < 2);
    let spreads = Vec::from_iter(ranks.into_iter().chain(threads.map(|it| ("threads", it, None))));
    let line = |(what, spread, note): (&str, &Spread, _)| Line {
        name: format!("{} {what}", units::grouped(spread.count)),
        note,
        cells: times(row, spread).into(),
        ..Line::default()
    };
    Listing::new(
        "Spread of time",
        "",
        ["Over", "Min", "Mean", "Max"],
        spreads.into_iter().map(line),
        2,
    )
}

fn over_ranks(categories: &[&Row]) -> Option<Listing> {
    let rows = having(categories, |row| row.ranks.as_deref());
    let longest = rows.iter().map(|(.., ranks)| ranks.time.max).max()?;
    let lines = rows.iter().map(|&(scope, row, ranks)| {
        let job =
            ranks.mflops.zip(row.rate()).map(|(number, rank)| [rank, Value { number, ..rank }]);
        let rates = [0, 1].map(|at| Some(Text::of(job?[at], Unit::Number)));
        let rest =
            [ranks.time.imbalance().map(ratio), Some(Text::plain(&ranks.slowest.to_string()))];
        spread_line(scope, row, &ranks.time, longest, rest.into_iter().chain(rates))
    });
    let heads = [
        "Scope",
        "Ranks",
        "Min",
        "Mean",
        "Max",
        "Imbalance",
        "Slowest",
        "Rank MFLOP/s",
        "Job MFLOP/s",
    ];
    Listing::new(
        "Time over ranks",
        "Imbalance is the slowest rank's time over the mean.",
        heads,
        lines,
        MAX_ROWS,
    )
}

fn over_threads(categories: &[&Row]) -> Option<Listing> {
    let rows = having(categories, |row| row.threads.as_ref().filter(|_| row.is_threaded()));
    let longest = rows.iter().map(|(.., threads)| threads.max).max()?;
    let lines = rows.iter().map(|&(scope, row, threads)| {
        let busiest = row.thread_times().max().map(|(_, name)| Text::plain(name));
        spread_line(scope, row, threads, longest, [busiest])
    });
    let heads = ["Scope", "Threads", "Min", "Mean", "Max", "Busiest"];
    Listing::new(
        "Time over threads",
        "Choose a scope to see each of its threads.",
        heads,
        lines,
        MAX_ROWS,
    )
}

fn asynchronous(categories: &[&Row]) -> Option<Listing> {
    let rows = having(categories, |row| (row.polls > 0).then_some(()));
    let lines = rows.iter().map(|&(scope, row, ())| {
        let [busy, latency] = [WALL_TIME, LATENCY].map(|name| {
            let metric = row.metric(name);
            let points = metric.map(|metric| metric.summary()).unwrap_or_default();
            [points.p50, points.p99]
                .map(|point| Some(Text::new(&units::time(point?.as_f64()), metric?.status)))
        });
        let [polls, cancelled] =
            [row.polls, row.cancelled].map(|count| Some(Text::plain(&units::grouped(count))));
        let longest = row.longest_poll.map(|time| Text::plain(&units::time(time as f64)));
        let cells = latency.into_iter().chain(busy).chain([polls, longest, cancelled]);
        scope_line(scope, row, cells)
    });
    let heads = [
        "Scope",
        "Latency p50",
        "Latency p99",
        "Busy p50",
        "Busy p99",
        "Polls",
        "Longest poll",
        "Cancelled",
    ];
    let remark =
        "Latency runs from a call's first poll to its end. Busy time is spent in its polls.";
    Listing::new("Async calls", remark, heads, lines, MAX_ROWS)
}

/// The categories that have a part, each with its index and that part.
pub fn having<'a, T>(
    categories: &[&'a Row],
    part: fn(&'a Row) -> Option<T>,
) -> Vec<(usize, &'a Row, T)> {
    categories.iter().enumerate().filter_map(|(at, &row)| Some((at, row, part(row)?))).collect()
}

pub fn scope_line(scope: usize, row: &Row, cells: impl IntoIterator<Item = Option<Text>>) -> Line {
    Line {
        name: text(&row.name),
        scope: Some(scope),
        cells: cells.into_iter().collect(),
        ..Line::default()
    }
}

fn spread_line(
    scope: usize,
    row: &Row,
    spread: &Spread,
    longest: u64,
    rest: impl IntoIterator<Item = Option<Text>>,
) -> Line {
    let count = Some(Text::plain(&units::grouped(spread.count)));
    Line {
        bar: Some(Bar::Range(points(spread).map(|time| share(time, longest as f64)))),
        ..scope_line(scope, row, [count].into_iter().chain(times(row, spread)).chain(rest))
    }
}

fn points(spread: &Spread) -> [f64; 3] {
    [spread.min as f64, spread.mean(), spread.max as f64]
}

fn times(row: &Row, spread: &Spread) -> [Option<Text>; 3] {
    points(spread).map(|time| Some(Text::new(&units::time(time), row.metric(WALL_TIME)?.status)))
}

fn ratio(ratio: f64) -> Text {
    Text::plain(&units::number(ratio))
}

/// The chart of each process's time in scopes.
#[derive(Serialize)]
pub struct Ranks {
    /// How many places the chart has, those of missing ranks too.
    count: u64,
    processes: Vec<Process>,
}

#[derive(Serialize)]
struct Process {
    /// Its rank, or its position if some process has no rank.
    place: u64,
    name: String,
    host: String,
    time: Cell,
}

impl Ranks {
    pub fn of(profile: &Profile) -> Option<Self> {
        let status = profile.total(WALL_TIME)?.status;
        let are_ranked = profile.processes.iter().all(|process| process.id.rank.is_some());
        let processes =
            Vec::from_iter(profile.processes.iter().zip(0..).map(|(process, at)| Process {
                place: process.id.rank.filter(|_| are_ranked).map_or(at, u64::from),
                name: process.id.to_string(),
                host: text(&process.host),
                time: Cell::new(process.time as f64, status),
            }));
        let launched = profile.run.ranks.filter(|_| are_ranked).map_or(0, u64::from);
        let count = processes.iter().map(|process| process.place + 1).max()?.max(launched);
        Some(Self { count, processes })
    }
}
