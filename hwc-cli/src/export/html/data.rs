//! What the page says of the profile as a whole.

use std::collections::{BTreeMap, BTreeSet};

use hwc_runtime::profile::{Process, Profile, Status, WALL_TIME};
use hwc_runtime::report::{self, harmless, units};
use serde::Serialize;

use super::rows::{Category, Cell, Node, Rows};
use crate::export::counted;

#[derive(Serialize)]
pub struct Page<'a> {
    program: String,
    headline: Vec<String>,
    /// The available metrics, with the one that the page opens on first.
    metrics: Vec<Heading>,
    /// MFLOP/s and the derived columns.
    ratios: Vec<String>,
    categories: Vec<Category>,
    /// Parents come before their children.
    nodes: Vec<Node>,
    processes: Vec<ProcessTime>,
    statuses: BTreeMap<&'static str, Sign>,
    flags: [Sign; 2],
    machine: Vec<(&'static str, String)>,
    methods: Vec<(&'a str, String)>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Heading {
    name: String,
    title: String,
    total: Option<Cell>,
}

#[derive(Serialize)]
struct Sign {
    mark: &'static str,
    meaning: &'static str,
}

#[derive(Serialize)]
struct ProcessTime {
    name: String,
    host: String,
    time: Cell,
}

impl<'a> Page<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let all = || profile.categories.iter();
        let mut metrics = counted(profile);
        let primary = report::primary_metric(profile);
        metrics.sort_by_key(|&name| (name != primary, profile.is_background(name)));
        let derived: BTreeSet<_> = all().flat_map(|row| row.derived.keys()).collect();
        let derived: Vec<_> = derived.into_iter().map(String::as_str).collect();
        let rows = Rows::new(profile, &metrics, &derived);

        let heading = |&name: &&str| Heading {
            name: text(name),
            title: text(report::title(name)),
            total: profile.total(name).map(|total| Cell::of(total, units::of_metric(name))),
        };
        let sign = |status| {
            (status, Sign { mark: report::mark(status), meaning: report::meaning(status) })
        };
        Self {
            program: text(&profile.run.program),
            headline: report::headline(profile).iter().map(|fact| text(fact)).collect(),
            metrics: metrics.iter().map(heading).collect(),
            ratios: ["MFLOP/s"].iter().chain(&derived).map(|name| text(name)).collect(),
            categories: all().map(|row| rows.category(row)).collect(),
            nodes: rows.nodes(),
            processes: processes(profile),
            statuses: Status::ALL.map(sign).map(|(status, sign)| (status.name(), sign)).into(),
            flags: [report::OPEN, report::OVERHEAD].map(|(mark, meaning)| Sign { mark, meaning }),
            machine: machine(profile),
            methods: methods(profile),
            notes: profile.notes.iter().map(|note| lines(note)).collect(),
        }
    }
}

pub fn text(text: &str) -> String {
    harmless(text).into_owned()
}

fn lines(note: &str) -> String {
    note.lines().map(harmless).collect::<Vec<_>>().join("\n")
}

fn processes(profile: &Profile) -> Vec<ProcessTime> {
    let Some(total) = profile.total(WALL_TIME) else { return Vec::new() };
    let entry = |process: &Process| ProcessTime {
        name: process.id.to_string(),
        host: text(&process.host),
        time: Cell::new(process.time as f64, total.status, units::time),
    };
    profile.processes.iter().map(entry).collect()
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
fn methods(profile: &Profile) -> Vec<(&str, String)> {
    let mut list = Vec::new();
    for (number, name) in profile.metric_names().into_iter().enumerate() {
        let metrics = || profile.categories.iter().filter_map(|row| row.metrics.get(name));
        let how = match metrics().filter(|metric| metric.is_available()).map(|m| m.status).max() {
            Some(status) => profile.methods.get(name).cloned().unwrap_or(status.to_string()),
            None => Status::Unavailable.to_string(),
        };
        let number =
            if profile.formulas.is_empty() { String::new() } else { format!("${number}, ") };
        list.push((name, text(&format!("{number}{how}"))));
    }
    list.extend(profile.formulas.iter().map(|(name, formula)| (name.as_str(), text(formula))));
    list
}
