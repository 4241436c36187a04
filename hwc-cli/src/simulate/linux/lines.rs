//! For `--lines`: from what the tool attributed to each scope to its source lines.

use std::collections::{BTreeMap, HashMap};

use hwc_runtime::event::Event;
use hwc_runtime::profile::{Line, Profile, Row};
use hwc_runtime::source::simulator::{Tally, tally};

use super::server::Seen;
use super::symbols::{self, Place};
use super::tool::counter::{Counter, Counts, value};

/// What every line has, beside the events that its scope shows.
const ALWAYS: [&str; 5] =
    ["PAPI_TOT_INS", "PAPI_FP_OPS", "PAPI_FP_INS", "PAPI_VEC_INS", "VECTOR_FLOPS"];

const NOTHING: Counts = [0; Counter::ALL.len()];

pub fn add(profile: &mut Profile, seen: &Seen) {
    let mut by_scope = by_place(seen);
    if !by_scope.values().flat_map(BTreeMap::keys).any(Place::is_users) {
        profile.notes.push(
            "The program has no debug information, so lines are whole functions. Build it with \
             CARGO_PROFILE_RELEASE_DEBUG=line-tables-only, which leaves its code as it is."
                .into(),
        );
    }
    for row in &mut profile.categories {
        let events = events(row, &profile.background);
        let places = by_scope.remove(row.name.as_str()).unwrap_or_default();
        let mut places = one_for_each_line(places);
        places.sort_by_key(|(_, counts)| std::cmp::Reverse(counts[Counter::Instructions as usize]));
        let line = |(Place { function, file, line }, counts): (Place, Counts)| {
            let metrics =
                events.iter().map(|(name, tally)| (name.clone(), value(*tally, &counts).into()));
            Line { function, file, line, metrics: metrics.collect() }
        };
        row.lines = places.into_iter().map(line).collect();
    }
}

/// A line that was compiled into several functions, as a generic one is, goes by the first's name.
fn one_for_each_line(places: BTreeMap<Place, Counts>) -> Vec<(Place, Counts)> {
    let mut places: Vec<_> = places.into_iter().collect();
    places.dedup_by(|(place, counts), (kept, sums)| {
        let is_same = place.line.is_some() && (&place.file, place.line) == (&kept.file, kept.line);
        if is_same {
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += *count);
        }
        is_same
    });
    places
}

fn events(row: &Row, hidden: &[String]) -> BTreeMap<String, Tally> {
    let shown = row.metrics.iter().map(|(name, _)| name).filter(|name| !hidden.contains(name));
    let names = ALWAYS.into_iter().chain(shown.map(|name| name.as_str()));
    let tally_of = |name: &str| tally(Event::known(name)?).ok();
    names.filter_map(|name| Some((name.into(), tally_of(name)?))).collect()
}

/// The counts of each scope's places, over all processes.
fn by_place(seen: &Seen) -> HashMap<&str, BTreeMap<Place, Counts>> {
    let mut by_object = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for report in &seen.reports {
        for record in report.records.iter().filter(|record| record.fact().is_none()) {
            let Some(scope) = report.names.get(&record.scope) else { continue };
            let amounts = by_object.entry(record.object).or_default().entry(record.offset);
            amounts.or_default().push((scope.as_str(), record.counter, record.amount));
        }
    }
    let mut by_scope = HashMap::<_, BTreeMap<_, Counts>>::new();
    for (id, instructions) in by_object {
        let places = match seen.objects.get(id) {
            Some(object) => symbols::places(object, instructions.keys().copied()),
            None => vec![Place::within("generated code"); instructions.len()],
        };
        for (place, amounts) in places.iter().zip(instructions.values()) {
            for of_scope in amounts.chunk_by(|a, b| a.0 == b.0) {
                let places = by_scope.entry(of_scope[0].0).or_default();
                let sums = places.entry(place.clone()).or_insert(NOTHING);
                of_scope.iter().for_each(|&(_, counter, amount)| sums[counter] += amount);
            }
        }
    }
    by_scope
}
