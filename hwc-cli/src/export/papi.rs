//! The JSON of PAPI's high-level interface, as `papi_hl_output_writer` reads it.
//!
//! A category is one region, of one thread. PAPI's `cycles` are clock ticks, which a profile does
//! not hold; its script wants `parent_region_id` only together with them, so both are left out.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::Path;

use hwc_runtime::profile::{Profile, Row, Status, WALL_TIME};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::{additive, for_each_rank};
use crate::error::Error;
use crate::input::Inputs;
use crate::sink;

/// Writes a file per rank if `output` is a folder, and else the merged totals as one rank.
pub fn export(merged: &Profile, inputs: &Inputs, output: Option<&Path>) -> Result<(), Error> {
    let regions = Regions::of(merged);
    if !regions.partial.is_empty() {
        let names = Vec::from_iter(regions.partial.iter().copied()).join(", ");
        sink::tell(format_args!("note: Left out where only some calls counted it: {names}."));
    }
    let Some(folder) = output.filter(|path| is_folder(path)) else {
        return sink::write(output, |out| regions.write(merged, out));
    };
    check_holds_nothing_else(folder, inputs.count())?;
    for_each_rank(merged, inputs, |rank, profile| {
        sink::write(Some(&folder.join(file_name(rank))), |out| regions.write(profile, out))
    })
}

fn is_folder(path: &Path) -> bool {
    let ends_in_slash = path.to_string_lossy().ends_with(std::path::is_separator);
    path.is_dir() || ends_in_slash || !path.exists() && path.extension().is_none()
}

fn file_name(rank: usize) -> String {
    format!("rank_{rank:06}.json")
}

/// The script takes every file in the folder for a rank.
fn check_holds_nothing_else(folder: &Path, ranks: usize) -> Result<(), Error> {
    let ours: BTreeSet<_> = (0..ranks).map(file_name).collect();
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    match entries.find(|entry| !ours.contains(&*entry.file_name().to_string_lossy())) {
        Some(other) => Err(Error::StrayFile(other.path())),
        None => Ok(()),
    }
}

/// What each region holds. The script needs the same keys from every rank.
struct Regions<'a> {
    metrics: HashMap<&'a str, Vec<&'a str>>,
    definitions: Map<String, Value>,
    /// The script would divide these by the time of all calls.
    partial: BTreeSet<&'a str>,
}

impl<'a> Regions<'a> {
    fn of(merged: &'a Profile) -> Self {
        // The script takes any key with "name" in it for the region's name.
        let names: Vec<_> =
            additive(merged).into_iter().filter(|name| !name.contains("name")).collect();
        let mut partial = BTreeSet::new();
        let mut whole = |row: &Row| {
            let status = |name| row.metric(name).map(|metric| metric.status);
            partial.extend(names.iter().filter(|name| status(name) == Some(Status::Partial)));
            Vec::from_iter(
                names
                    .iter()
                    .copied()
                    .filter(|name| status(name).is_some_and(|it| it < Status::Partial)),
            )
        };
        let metrics = merged.categories.iter().map(|row| (row.name.as_str(), whole(row))).collect();
        // It sums only events of this component and type.
        let definition = json!({"component": "perf_event", "type": "delta"});
        let events = names.iter().filter(|&&name| name != WALL_TIME);
        Self {
            metrics,
            partial,
            definitions: events.map(|&name| (key(name).into(), definition.clone())).collect(),
        }
    }

    fn write(&self, profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
        let region = |(id, row): (usize, &Row)| {
            let mut fields =
                vec![("name", row.name.clone()), ("region_count", row.calls.to_string())];
            for &name in self.metrics.get(row.name.as_str()).into_iter().flatten() {
                fields.extend(row.total(name).map(|total| (key(name), total.as_u64().to_string())));
            }
            (id, Object(fields))
        };
        #[derive(Serialize)]
        struct File<'a, T> {
            event_definitions: &'a Map<String, Value>,
            threads: T,
        }
        let regions = Object(profile.categories.iter().enumerate().map(region).collect());
        let threads = Object(vec![(0, Object(vec![("regions", regions)]))]);
        serde_json::to_writer(&mut *out, &File { event_definitions: &self.definitions, threads })?;
        writeln!(out)
    }
}

fn key(metric: &str) -> &str {
    match metric {
        WALL_TIME => "real_time_nsec",
        // PAPI keeps this key for clock ticks; the event's other name in perf says the same.
        "cycles" => "cpu-cycles",
        _ => metric,
    }
}

/// A JSON object that keeps its order.
struct Object<K, V>(Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Object<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}
