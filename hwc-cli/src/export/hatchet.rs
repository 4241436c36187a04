//! Caliper's json-split, as Hatchet's `GraphFrame.from_caliper` reads it.

use std::collections::HashMap;
use std::io::{self, Write};

use hwc_runtime::profile::{Amount, Profile, WALL_TIME};
use hwc_runtime::report::harmless;
use serde_json::{Value, json};

use super::{additive, exclusive, for_each_rank, weakest_status};
use crate::error::Error;
use crate::input::Inputs;

/// A tree node: its parent's index, and its name.
type Place<'a> = (Option<usize>, &'a str);

/// Writes a line for each tree node of each rank.
pub fn write(merged: &Profile, inputs: &Inputs, out: &mut dyn Write) -> io::Result<()> {
    let metrics = additive(merged);
    let (mut places, mut ancestors) = (Vec::new(), Vec::new());
    for (depth, node) in merged.walk() {
        ancestors.truncate(depth);
        places.push((ancestors.last().copied(), node.name.as_str()));
        ancestors.push(places.len() - 1);
    }
    // The data is streamed, so the object is left open for it.
    let head = head(merged, &metrics, &places).to_string();
    write!(out, "{},\"data\":[", head.strip_suffix('}').unwrap_or(&head))?;

    let indices: HashMap<Place, usize> = places.into_iter().zip(0..).collect();
    let mut separator = "\n";
    let written = for_each_rank(merged, inputs, |rank, profile| {
        let mut write_rank = || {
            for (depth, node) in profile.walk() {
                ancestors.truncate(depth);
                let index = indices.get(&(ancestors.last().copied(), node.name.as_str()));
                let &index =
                    index.ok_or_else(|| io::Error::other("a file changed while it was read"))?;
                ancestors.push(index);
                let mut line: Vec<_> = [index as u64, rank as u64, index as u64, node.calls]
                    .map(|n| Some(n.into()))
                    .into();
                for metric in &metrics {
                    let pair = [exclusive(node, metric), node.total(metric)];
                    line.extend(pair.map(|value| Some(in_column_unit(metric, value?))));
                }
                out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
                serde_json::to_writer(&mut *out, &line)?;
            }
            Ok(())
        };
        write_rank().map_err(|cause| Error::Write { path: "".into(), cause })
    });
    match written {
        Ok(()) => writeln!(out, "\n]}}"),
        Err(Error::Write { cause, .. }) => Err(cause),
        Err(unreadable) => Err(io::Error::other(unreadable)),
    }
}

/// Hatchet's `time` is in seconds.
fn in_column_unit(metric: &str, value: Amount) -> Value {
    match value {
        _ if metric == WALL_TIME => json!(value.as_f64() / 1e9),
        Amount::Whole(count) => json!(count),
        Amount::Real(real) => json!(real),
    }
}

fn head(profile: &Profile, metrics: &[&str], places: &[Place]) -> Value {
    let mut columns = Vec::from(["path", "mpi.rank", "Node order", "count"].map(String::from));
    for &metric in metrics {
        let name = if metric == WALL_TIME { "time".into() } else { harmless(metric) };
        columns.extend([name.to_string(), format!("{name} (inc)")]);
    }
    let node = |&(parent, name): &Place| match parent {
        Some(parent) => json!({"label": harmless(name), "column": "path", "parent": parent}),
        None => json!({"label": harmless(name), "column": "path"}),
    };
    let weakest =
        |&metric: &&str| (metric.to_owned(), json!(weakest_status(profile, metric).name()));
    json!({
        "column_metadata": Vec::from_iter(columns.iter().map(|name| json!({"is_value": name != "path"}))),
        "columns": columns,
        "nodes": Vec::from_iter(places.iter().map(node)),
        "hwc.version": env!("CARGO_PKG_VERSION"),
        "hwc.program": profile.run.program,
        "hwc.job": profile.run.job,
        "hwc.cpu": profile.system.cpu_name,
        "hwc.status": serde_json::Map::from_iter(metrics.iter().map(weakest)),
        "hwc.notes": profile.notes,
    })
}
