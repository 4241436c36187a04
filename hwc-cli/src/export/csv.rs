//! One line per row, with every number in full. An empty cell was not counted.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};

use hwc_runtime::profile::{Metric, Profile, Rate, Row, Spread, Status, Summary};
use hwc_runtime::report::harmless;

/// Writes `rows`, each with its depth, which is 0 unless they are a tree's.
pub fn write(
    profile: &Profile,
    rows: &[(usize, &Row)],
    is_tree: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let all_rows = || profile.categories.iter().chain(rows.iter().map(|&(_, row)| row));
    let layout = Layout {
        is_tree,
        metrics: profile.metric_names(),
        derived: all_rows().flat_map(|row| row.derived.keys()).collect(),
        has_threads: all_rows().any(|row| row.threads.is_some()),
        has_ranks: all_rows().any(|row| row.ranks.is_some()),
        has_both_rates: all_rows().any(|row| row.counted_rate().is_some())
            && all_rows().any(|row| row.declared_rate().is_some()),
        has_workers: all_rows().any(|row| row.parallelism.is_some() || row.imbalance.is_some()),
        has_async: all_rows().any(|row| row.polls > 0),
        has_roofline: all_rows().any(|row| row.roofline.is_some()),
    };
    // Quoted text stays in one cell even where a spreadsheet splits at semicolons.
    let mut csv =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(out);
    let mut header = Line { is_header: true, cells: Vec::new() };
    layout.fill(&mut header, &Row::default(), &[]);
    csv.write_record(&header.cells).map_err(into_io)?;
    let mut path = Vec::new();
    for &(depth, row) in rows {
        path.truncate(depth);
        path.push(row.name.as_str());
        let mut line = Line { is_header: false, cells: Vec::with_capacity(header.cells.len()) };
        layout.fill(&mut line, row, &path);
        csv.write_record(&line.cells).map_err(into_io)?;
    }
    csv.flush()
}

/// Unlike the library's conversion, this keeps the kind, by which a closed pipe is known.
fn into_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

/// Which columns there are.
struct Layout<'a> {
    is_tree: bool,
    metrics: Vec<&'a str>,
    derived: BTreeSet<&'a String>,
    has_threads: bool,
    has_ranks: bool,
    has_both_rates: bool,
    has_workers: bool,
    has_async: bool,
    has_roofline: bool,
}

impl Layout<'_> {
    fn fill(&self, line: &mut Line, row: &Row, path: &[&str]) {
        line.text("", "name", &row.name);
        if self.is_tree {
            line.text("", "path", &path.join(" > "));
            line.value("", "depth", path.len().checked_sub(1));
        }
        line.value("", "calls", Some(row.calls));
        line.value("", "open", Some(row.open));
        for name in &self.metrics {
            let metric = row.metrics.get(name);
            line.value(name, "", row.total(name));
            line.value(name, "self", row.own(name));
            line.value(name, "status", metric.map(|metric| metric.status));
            line.value(name, "coverage", metric.and_then(|metric| metric.coverage));
            line.per_call(name, metric.map(Metric::summary));
        }
        line.value("mflops", "", row.rate().map(|rate| rate.number));
        line.value(
            "mflops",
            "status",
            Some(row.rate().map_or(Status::Unavailable, |rate| rate.status)),
        );
        line.per_call("mflops", row.mflops.as_ref().map(Rate::summary));
        for name in &self.derived {
            let value = row.derived_value(name);
            line.value(name, "", value.map(|value| value.number));
            line.value(name, "status", value.map(|value| value.status));
        }
        if self.has_threads {
            line.spread("threads", row.threads.as_ref());
        }
        if self.has_ranks {
            let ranks = row.ranks.as_deref();
            line.spread("ranks", ranks.map(|ranks| &ranks.time));
            line.value("ranks", "slowest", ranks.map(|ranks| ranks.slowest));
            line.value("ranks", "mflops", ranks.and_then(|ranks| ranks.mflops));
        }
        line.text("", "location", row.location.as_deref().unwrap_or_default());
        line.text("", "other_locations", &row.other_locations.join("; "));
        line.value("", "muted", Some(row.muted));
        self.fill_diagnosis(line, row);
    }

    /// The columns that say why a scope is slow, where the profile has them.
    fn fill_diagnosis(&self, line: &mut Line, row: &Row) {
        if self.has_both_rates {
            for (name, rate) in
                [("counted_mflops", row.counted_rate()), ("declared_mflops", row.declared_rate())]
            {
                line.value(name, "", rate.map(|rate| rate.number));
                line.value(name, "status", rate.map(|rate| rate.status));
            }
        }
        if self.has_ranks {
            line.value("ranks", "imbalance", row.ranks.as_ref().and_then(|it| it.time.imbalance()));
        }
        if self.has_workers {
            line.value("", "imbalance", row.imbalance);
            line.value("", "parallelism", row.parallelism);
        }
        if self.has_async {
            line.value("", "polls", Some(row.polls));
            line.value("", "longest_poll", row.longest_poll);
            line.value("", "cancelled", Some(row.cancelled));
        }
        if self.has_roofline {
            let roofline = row.roofline.as_deref();
            line.value("roofline", "bound", roofline.map(|it| it.bound));
            line.value("roofline", "share", roofline.map(|it| it.share));
            line.value("roofline", "status", roofline.map(|it| it.status));
            line.value("roofline", "intensity", roofline.and_then(|it| it.intensity));
            line.text("roofline", "verdict", roofline.map_or("", |it| &it.verdict));
        }
    }
}

/// The header and the rows are filled by the same code, so that they cannot drift apart.
struct Line {
    is_header: bool,
    cells: Vec<String>,
}

impl Line {
    fn value(&mut self, group: &str, part: &str, value: Option<impl Display>) {
        self.cells.push(match (self.is_header, group.is_empty() || part.is_empty()) {
            (true, true) => inert(&format!("{group}{part}")),
            (true, false) => inert(&format!("{group}.{part}")),
            (false, _) => value.map(|value| value.to_string()).unwrap_or_default(),
        });
    }

    fn text(&mut self, group: &str, part: &str, text: &str) {
        self.value(group, part, Some(inert(text)));
    }

    fn per_call(&mut self, group: &str, summary: Option<Summary>) {
        let Summary { min, p50, p90, p99, max } = summary.unwrap_or_default();
        for (part, value) in [("min", min), ("p50", p50), ("p90", p90), ("p99", p99), ("max", max)]
        {
            self.value(group, part, value);
        }
    }

    fn spread(&mut self, group: &str, spread: Option<&Spread>) {
        self.value(group, "", spread.map(|spread| spread.count));
        self.value(group, "min", spread.map(|spread| spread.min));
        self.value(group, "mean", spread.map(Spread::mean));
        self.value(group, "max", spread.map(|spread| spread.max));
    }
}

/// Text that a spreadsheet will not take for a formula.
fn inert(text: &str) -> String {
    let text = harmless(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}") } else { text.into_owned() }
}
