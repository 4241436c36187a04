//! The files of one process: its snapshots, and those of each copy of hwc in it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use hwc_runtime::output::Lifetime;
use hwc_runtime::profile::{Merger, Profile, Row, Run, Spread, WALL_TIME};

use super::file::Source;

/// Sorts files into processes, in the order of their first files.
pub fn group<E>(files: impl Iterator<Item = Result<Source, E>>) -> Result<Vec<Vec<Source>>, E> {
    let (mut processes, mut positions) = (Vec::<Vec<_>>::new(), HashMap::new());
    for file in files {
        let file = file?;
        let run = &file.run;
        let key = Lifetime::parse(&run.lifetime)
            .map(|lifetime| (run.host.clone(), run.pid, run.rank, lifetime.birth()));
        let position =
            key.map_or(processes.len(), |key| *positions.entry(key).or_insert(processes.len()));
        match processes.get_mut(position) {
            Some(files) => files.push(file),
            None => processes.push(vec![file]),
        }
    }
    Ok(processes)
}

/// Drops each snapshot whose calls a longer one has too, as when no `reset()` came between them.
pub fn drop_repeated_calls(files: &mut Vec<Source>) {
    let lifetime = |file: &Source| Lifetime::parse(&file.run.lifetime).unwrap_or_default();
    files.sort_by_cached_key(|file| std::cmp::Reverse((file.run.elapsed, lifetime(file).ended)));
    let mut ends = BTreeMap::new();
    files.retain(|file| {
        let (copy, covered) = (lifetime(file).began, interval(&file.run));
        let middle = covered.start.midpoint(covered.end);
        let before = ends.range((copy, 0)..=(copy, middle)).next_back();
        let is_new = before.is_none_or(|(_, &end)| end < middle);
        if is_new {
            ends.insert((copy, covered.start), covered.end);
        }
        is_new
    });
    files.sort_by_key(|file| interval(&file.run).start);
}

/// The time that a profile covers, in nanoseconds since 1970.
fn interval(run: &Run) -> Range<u64> {
    match Lifetime::parse(&run.lifetime) {
        // Version 0.1.0 gave the start only to the second.
        Some(lifetime) if run.started_nanos == 0 => {
            lifetime.ended.saturating_sub(run.elapsed)..lifetime.ended
        }
        _ => run.origin()..run.origin().saturating_add(run.elapsed),
    }
}

/// Adds up profiles of one process, which come in the order of their starts.
pub fn add_up<E>(profiles: impl Iterator<Item = Result<Profile, E>>) -> Result<Profile, E> {
    let (mut merger, mut runs) = (Merger::new(), Vec::new());
    for profile in profiles {
        let mut profile = profile?;
        runs.push(profile.run.clone());
        // The merger would speak of missing and repeated ranks, and of jobs.
        (profile.run.rank, profile.run.ranks, profile.run.job) = (None, None, String::new());
        merger.add(profile);
    }
    let mut sum = merger.finish();
    let (mut elapsed, mut reached) = (0_u64, 0);
    for covered in runs.iter().map(interval) {
        elapsed = elapsed.saturating_add(covered.end.saturating_sub(covered.start.max(reached)));
        reached = reached.max(covered.end);
    }
    let first = runs.swap_remove(0);
    // A series is laid out over `elapsed`, which leaves out the gaps between snapshots.
    let has_gaps = reached.saturating_sub(interval(&first).start) / 21 > elapsed / 20;
    sum.run = Run { elapsed, overhead: sum.run.overhead, ..first };
    sum.processes.clear();
    as_one_process(&mut sum.categories, has_gaps);
    as_one_process(&mut sum.tree, has_gaps);
    sum.finish();
    Ok(sum)
}

fn as_one_process(rows: &mut [Row], has_gaps: bool) {
    for row in rows {
        row.ranks = None;
        row.series.take_if(|_| has_gaps);
        // Each file counted its own threads, but they are the same ones.
        let times = row.by_thread.iter().filter_map(|thread| thread.metrics.get(WALL_TIME)?.total);
        row.threads = times.map(|time| Spread::of(time.as_u64())).reduce(|mut all, one| {
            all.absorb(&one);
            all
        });
        as_one_process(&mut row.children, has_gaps);
    }
}
