//! The lines of text that show an interval.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use clap::ValueEnum;
use hwc_runtime::listing::listed;
use hwc_runtime::profile::{LATENCY, Merger, ProcessId, Profile, Row, Status, Value, WALL_TIME};
use hwc_runtime::report::{ShortNames, harmless, mark, meaning, units};
use unicode_truncate::UnicodeTruncateStr;

use super::watch::{Standing, Watch, Writer};

/// The width of a column of numbers, with its gap and its mark.
const CELL: usize = 11;
const MIN_NAME: usize = 16;
const MAX_NAME: usize = 60;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Column {
    /// The scope's name
    Name,
    /// Calls that ended, per second
    Calls,
    /// Time in the scope over the interval; 100% is one thread's all
    Time,
    /// The same, without nested scopes
    #[value(name = "self")]
    Own,
    /// The median time of a call, or the latency of an async one
    P50,
    /// Its 99th percentile
    P99,
    /// MFLOP/s while in the scope
    Mflops,
    /// Instructions per cycle
    Ipc,
}

impl Column {
    fn title(self) -> &'static str {
        ["Scope", "Calls/s", "Time", "Self", "p50", "p99", "MFLOP/s", "IPC"][self as usize]
    }

    fn show(self, number: f64) -> String {
        match self {
            Self::Time | Self::Own => format!("{:.1}%", 100.0 * number),
            Self::P50 | Self::P99 => units::time(number),
            Self::Calls if number >= 1e6 => units::count(number),
            _ => units::number(number),
        }
    }
}

/// One scope, with its values in the order of [`Column`].
struct Line {
    name: String,
    values: [Option<Value>; 8],
    is_too_short: bool,
}

pub struct View {
    pub sort: Column,
    pub is_reversed: bool,
    pub shows_whole_run: bool,
    /// The rows that are scrolled off the top.
    pub scroll: usize,
    lines: Vec<Line>,
    /// What the lines cover, in words.
    period: String,
}

impl View {
    pub fn new(sort: Column) -> Self {
        let (lines, period) = Default::default();
        Self { sort, is_reversed: false, shows_whole_run: false, scroll: 0, lines, period }
    }

    /// Takes the numbers from the processes that run or, when none does, from all.
    pub fn update(&mut self, watch: &Watch) {
        let mut writers = watch.writers();
        let is_running = |writer: &&Writer| writer.standing == Standing::Running;
        let any_runs = writers.iter().any(is_running);
        let is_whole = self.shows_whole_run || writers.iter().all(|it| it.interval.is_none());
        writers.retain(|writer| is_whole || !any_runs || is_running(writer));

        // Each process has an interval of its own, so rates are taken first and added after.
        let (mut merger, mut rates) = (Merger::new(), HashMap::<_, [f64; 3]>::new());
        for writer in writers {
            let profile =
                writer.interval.as_ref().filter(|_| !is_whole).unwrap_or(&writer.whole_run);
            for row in &profile.categories {
                let sums = rates.entry(&row.name).or_default();
                sums.iter_mut().zip(per_nanosecond(row, profile)).for_each(|(sum, it)| *sum += it);
            }
            merger.add(profile.clone());
        }
        let merged = merger.finish();
        let names = ShortNames::new(merged.categories.iter().map(|row| row.name.as_str()));
        let line = |row: &Row| Line::new(&names.get(&row.name), row, rates[&row.name]);
        self.lines = merged.categories.iter().map(line).collect();
        let elapsed = units::time(merged.run.elapsed as f64);
        self.period = match (is_whole, any_runs) {
            (true, _) => format!("whole run, {elapsed}"),
            (false, true) => format!("last {elapsed}"),
            (false, false) => format!("its final {elapsed}"),
        };
        self.order();
    }

    pub fn order(&mut self) {
        let sort = self.sort;
        let key = |line: &Line| {
            let ranks = !(line.is_too_short && matches!(sort, Column::Time | Column::Own));
            line.values[sort as usize].filter(|_| ranks).map_or(-1.0, |value| value.number)
        };
        self.lines.sort_by(|a, b| key(b).total_cmp(&key(a)).then_with(|| a.name.cmp(&b.name)));
        if self.is_reversed {
            self.lines.reverse();
        }
    }

    /// The columns that have values.
    pub fn columns(&self) -> Vec<Column> {
        let has_values = |column: &Column| {
            [Column::Name, self.sort].contains(column)
                || self.lines.iter().any(|line| line.values[*column as usize].is_some())
        };
        Column::value_variants().iter().copied().filter(has_values).collect()
    }

    /// Who is watched, and how they stand.
    pub fn heading(&self, watch: &Watch) -> Vec<String> {
        let writers = watch.writers();
        let mut lines = match writers.first() {
            None => vec![
                format!("hwc top · waiting for {}", watch.path().display()),
                "Start the program with HWC_OUTPUT set to this path, and HWC_OUTPUT_EVERY=1s."
                    .into(),
            ],
            Some(first) => {
                let program = &first.whole_run.run.program;
                vec![format!("hwc top · {program} · {}", self.period), standings(&writers)]
            }
        };
        let trouble = watch.trouble().map(|(path, fault)| format!("{}: {fault}", path.display()));
        lines.push(trouble.unwrap_or_default());
        lines.iter().map(|line| harmless(line).into_owned()).collect()
    }

    /// The titles, and as many rows as fit in `height` lines.
    pub fn table(&mut self, width: usize, height: usize) -> Vec<String> {
        let rows = height.saturating_sub(1);
        self.scroll = self.scroll.min(self.lines.len().saturating_sub(rows));
        let mut columns = self.columns().split_off(1);
        while MIN_NAME + CELL * columns.len() > width
            && let Some(last) = columns.iter().rposition(|&column| column != self.sort)
        {
            columns.remove(last);
        }
        let longest = self.lines.iter().map(|it| it.name.unicode_truncate(MAX_NAME).1).max();
        let room = width.saturating_sub(CELL * columns.len());
        let name_width = longest.unwrap_or(0).max(MIN_NAME).min(room).max(1);
        let render = |name: &str, cell: &dyn Fn(Column) -> (String, &'static str)| {
            let (mut text, mut used) = (name.to_owned(), name.unicode_truncate(usize::MAX).1);
            if used > name_width {
                let (tail, tail_width) = name.unicode_truncate_start(name_width - 1);
                (text, used) = (format!("…{tail}"), tail_width + 1);
            }
            text += &" ".repeat(name_width - used);
            for (number, sign) in columns.iter().map(|&column| cell(column)) {
                text += &format!(" {number:>digits$}{sign:1}", digits = CELL - 2);
            }
            text.trim_end().to_owned()
        };
        let is_descending = (self.sort == Column::Name) == self.is_reversed;
        let arrow = if is_descending { "▼" } else { "▲" };
        let arrow_of = |column| if column == self.sort { arrow } else { "" };
        let scope = format!("{}{}", Column::Name.title(), arrow_of(Column::Name));
        let titles = render(&scope, &|column| (column.title().into(), arrow_of(column)));
        let row = |line: &Line| {
            render(&line.name, &|column| match line.values[column as usize] {
                Some(value) => (column.show(value.number), mark(value.status)),
                None => Default::default(),
            })
        };
        [titles]
            .into_iter()
            .chain(self.lines.iter().skip(self.scroll).take(rows).map(row))
            .collect()
    }

    /// What the marks on values mean.
    pub fn legend(&self) -> Vec<String> {
        let values = self.lines.iter().flat_map(|line| line.values.iter().flatten());
        let statuses: BTreeSet<_> = values.map(|value| value.status).collect();
        let marked = statuses.into_iter().filter(|&status| !mark(status).is_empty());
        marked.map(|status| format!("{} {status}: {}", mark(status), meaning(status))).collect()
    }
}

/// A row's ended calls, time and self time, each over the time that its profile covers.
fn per_nanosecond(row: &Row, profile: &Profile) -> [f64; 3] {
    let [time, own] = [row.total(WALL_TIME), row.own(WALL_TIME)].map(|it| it.map(|it| it.as_f64()));
    [Some(row.calls.saturating_sub(row.open) as f64), time, own]
        .map(|amount| amount.unwrap_or(f64::NAN) / profile.run.elapsed as f64)
}

impl Line {
    fn new(name: &str, row: &Row, [calls, time, own]: [f64; 3]) -> Self {
        let value = |number: f64, status| number.is_finite().then_some(Value { number, status });
        let wall_time = row.metric(WALL_TIME);
        let per_call = row.metric(LATENCY).or(wall_time);
        let summary = per_call.map(|metric| metric.summary()).unwrap_or_default();
        let values = [
            None,
            value(calls * 1e9, Status::Measured),
            wall_time.and_then(|it| value(time, it.status)),
            wall_time.and_then(|it| value(own, it.own_value()?.status)),
            per_call.and_then(|it| value(summary.p50?.as_f64(), it.status)),
            per_call.and_then(|it| value(summary.p99?.as_f64(), it.status)),
            row.rate(),
            row.derived_value("IPC"),
        ];
        Self { name: harmless(name).into_owned(), values, is_too_short: row.is_too_short() }
    }
}

fn standings(writers: &[&Writer]) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for writer in writers {
        let run = &writer.whole_run.run;
        groups.entry(writer.standing).or_default().push(ProcessId { rank: run.rank, pid: run.pid });
    }
    let describe = |(standing, mut processes): (_, Vec<ProcessId>)| {
        let words = match standing {
            Standing::Running => "running",
            Standing::Silent => "NOT SAVING",
            Standing::Exited => "GONE (exited)",
            Standing::Stopped => "GONE (stopped by a signal)",
            Standing::Vanished => "GONE (no last save)",
        };
        processes.sort();
        match processes.len() {
            ..=4 => format!("{words}: {}", listed(processes.iter().map(ToString::to_string))),
            count => format!("{words}: {count} processes"),
        }
    };
    groups.into_iter().map(describe).collect::<Vec<_>>().join(" · ")
}
