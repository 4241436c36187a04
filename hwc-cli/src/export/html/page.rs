//! The data of a profile's page.

use std::io;

use hwc_runtime::profile::{Profile, Status, WALL_TIME};
use hwc_runtime::report::{self, units};
use serde::Serialize;

use super::cell::{self, Sign, Text, lines, text};
use super::columns::{Columns, Metric, Ratio};
use super::details::Blocks;
use super::listing::Listing;
use super::overviews::{self, Ranks};
use super::roofline::Roofline;
use super::rows::{self, Flag, Rows, Table};
use crate::export::weakest_status;

#[derive(Serialize)]
pub struct Page<'a> {
    title: String,
    headline: [Vec<String>; 1],
    figures: Vec<Figure>,
    notes: Vec<String>,
    /// What is said beneath the table.
    remark: Option<String>,
    metrics: Vec<Metric<'a>>,
    ratios: Vec<Ratio<'a>>,
    table: Table,
    details: Blocks,
    /// Whether some scope has source lines, which need a wider panel.
    has_lines: bool,
    roofline: Option<Roofline>,
    ranks: Option<Ranks>,
    overviews: Vec<Listing>,
    machine: Vec<(&'static str, String)>,
    methods: Vec<(String, String)>,
    statuses: Vec<Sign>,
    flags: [Flag; 3],
    /// The flag of a row that is too short to time.
    too_short: u8,
    threaded: Sign,
}

/// A number in the header: its title, its text, and what it means.
type Figure = (String, Text, &'static str);

impl<'a> Page<'a> {
    pub fn of(profile: &'a Profile) -> io::Result<Self> {
        let (columns, rows) = (Columns::of(profile), Rows::of(profile));
        Ok(Self {
            title: text(&profile.run.program),
            headline: [report::headline(profile).iter().map(|fact| text(fact)).collect()],
            figures: figures(profile, &columns),
            notes: profile.notes.iter().map(|note| lines(note)).collect(),
            remark: (profile.processes.len() > 1).then(|| {
                let count = units::grouped(profile.processes.len() as u64);
                format!("Calls, totals and the run's time are summed over {count} processes.")
            }),
            table: rows.table(&columns),
            details: Blocks::of(profile, &rows, &columns)?,
            roofline: profile.machine.as_ref().and_then(|it| Roofline::of(it, &rows.categories)),
            has_lines: profile.categories.iter().any(|row| !row.lines.is_empty()),
            ranks: Ranks::of(profile),
            overviews: overviews::all(&rows.categories),
            machine: machine(profile),
            methods: methods(profile),
            statuses: cell::statuses(),
            flags: rows::flags(),
            too_short: rows::TOO_SHORT,
            threaded: report::THREADS.into(),
            metrics: columns.metrics,
            ratios: columns.ratios,
        })
    }
}

/// How the run divides, or for a profile without times, its main totals.
fn figures(profile: &Profile, columns: &Columns) -> Vec<Figure> {
    let Some(in_scopes) = profile.share_in_scopes() else {
        let total = |metric: &Metric| {
            let title = format!("{} in scopes", metric.title);
            Some((title, Text::of(metric.sum?.0, metric.unit), "The sum over the outermost scopes"))
        };
        return columns.metrics.iter().filter(|it| it.main).filter_map(total).take(3).collect();
    };
    let status = weakest_root(profile);
    let figure = |title: &str, words: String, status, about| {
        (title.into(), Text::new(&words, status), about)
    };
    let share = |title, share, about| figure(title, units::percent(share), status, about);
    let ran = units::time(profile.run.elapsed as f64);
    let mut figures = vec![
        figure("Ran for", ran, Status::Measured, "From the first scope to the profile"),
        share("In scopes", in_scopes, "The part of the run that some scope covers"),
        share("Outside scopes", 1.0 - in_scopes, "The part of the run that no scope covers"),
    ];
    figures.extend(profile.overhead_share().map(|own| {
        let about = "The cost of measuring, which has been taken out of all times";
        figure("hwc's own share", units::percent(own), Status::Measured, about)
    }));
    figures
}

/// The status of the time in scopes, as far as it depends on scopes that are long enough to time.
fn weakest_root(profile: &Profile) -> Status {
    let roots = profile.tree.iter().filter(|row| !row.is_too_short());
    roots.filter_map(|row| Some(row.metric(WALL_TIME)?.status)).max().unwrap_or_default()
}

fn machine(profile: &Profile) -> Vec<(&'static str, String)> {
    let (system, run) = (&profile.system, &profile.run);
    let size = |bytes: u64| if bytes > 0 { units::size(bytes) } else { String::new() };
    let caches = system.caches.iter().map(|cache| format!("{} {}", cache.name(), size(cache.size)));
    let facts = [
        ("CPU", text(&system.cpu_name)),
        ("Cores", system.cores.map(|cores| cores.to_string()).unwrap_or_default()),
        ("Caches", caches.collect::<Vec<_>>().join(", ")),
        ("Memory", size(system.total_memory)),
        ("Free memory", size(system.free_memory)),
        ("Memory limit", size(system.memory_limit.unwrap_or(0))),
        ("Page size", size(system.page_size)),
        ("Host", text(&run.host)),
        ("Job", text(&run.job)),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// How each metric was counted, or why it was not, and each of the user's formulas.
fn methods(profile: &Profile) -> Vec<(String, String)> {
    let mut list = Vec::new();
    for (number, name) in profile.metric_names().into_iter().enumerate() {
        let status = weakest_status(profile, name);
        let method = profile.methods.get(name).filter(|_| status != Status::Unavailable);
        let how = method.cloned().unwrap_or(status.to_string());
        let number =
            if profile.formulas.is_empty() { String::new() } else { format!("${number}, ") };
        list.push((text(name), text(&format!("{number}{how}"))));
    }
    list.extend(profile.formulas.iter().map(|(name, formula)| (text(name), text(formula))));
    list
}
