//! The formats that other tools read.

pub mod csv;
pub mod folded;
pub mod hatchet;
pub mod html;
pub mod papi;
pub mod pprof;

use hwc_runtime::profile::{Amount, LATENCY, Profile, Row, Status};
use hwc_runtime::report::units;
use serde::Serialize;

use crate::error::Error;
use crate::input::Inputs;

/// The metrics that have a number somewhere, `WALL_TIME` first.
pub fn counted(profile: &Profile) -> Vec<&str> {
    let mut names = profile.metric_names();
    names.retain(|name| profile.categories.iter().any(|row| row.metric(name).is_some()));
    names
}

/// Those of [`counted`] that add up over a call tree. The latencies of async calls overlap.
fn additive(profile: &Profile) -> Vec<&str> {
    counted(profile).into_iter().filter(|&name| name != LATENCY).collect()
}

/// The weakest status that a metric has in any category that counted it.
fn weakest_status(profile: &Profile, metric: &str) -> Status {
    let statuses = profile.categories.iter().filter_map(|row| Some(row.metric(metric)?.status));
    statuses.max().unwrap_or(Status::Unavailable)
}

/// What a number measures.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Unit {
    /// Nanoseconds.
    Time,
    Bytes,
    Count,
    /// A rate or a ratio.
    Number,
}

impl Unit {
    /// The unit in which the text table writes a metric.
    fn of(metric: &str) -> Self {
        let sample = units::of_metric(metric)(1.0);
        [Self::Time, Self::Bytes]
            .into_iter()
            .find(|unit| unit.show(1.0) == sample)
            .unwrap_or(Self::Count)
    }

    fn show(self, number: f64) -> String {
        match self {
            Self::Time => units::time(number),
            Self::Bytes => units::bytes(number),
            Self::Count => units::count(number),
            Self::Number => units::number(number),
        }
    }
}

/// A tree node's self value. Where the profile gives only totals, it is what they leave.
fn exclusive(node: &Row, metric: &str) -> Option<Amount> {
    fn beneath(node: &Row, metric: &str) -> f64 {
        let nearest = |child: &Row| {
            child.total(metric).map_or_else(|| beneath(child, metric), Amount::as_f64)
        };
        node.children.iter().map(nearest).sum()
    }
    node.own(metric).or_else(|| Some((node.total(metric)?.as_f64() - beneath(node, metric)).into()))
}

/// Hands over the profile of each file again, so that a format with a rank axis needs no more
/// memory than the merge did. The axis is the rank where the files are ranks 0 to n - 1, and else
/// the file's position: readers would fill a gap with zeros.
fn for_each_rank(
    merged: &Profile,
    inputs: &Inputs,
    mut take: impl FnMut(usize, &Profile) -> Result<(), Error>,
) -> Result<(), Error> {
    if inputs.count() == 1 {
        return take(0, merged);
    }
    let ranks = merged.processes.iter().map(|process| process.id.rank);
    let by_rank = ranks.eq((0..inputs.count() as u32).map(Some));
    if !by_rank {
        crate::sink::tell(
            "note: The files are not one for each rank, so they are numbered in order from 0.",
        );
    }
    let mut position = 0;
    inputs.for_each(|profile| {
        let rank = profile.run.rank.filter(|_| by_rank).map_or(position, |rank| rank as usize);
        position += 1;
        take(rank, &profile)
    })
}
