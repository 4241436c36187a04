//! What the reader of a profile must know about its numbers.

use std::time::Duration;

use super::Tables;
use super::metrics::Events;
use crate::event::{Cpu, Event};
use crate::listing::listed;
use crate::profile::{MAX_DEPTH, OTHER, Profile};
use crate::record::catalog::{MAX_CATEGORIES, MAX_NAME, MAX_PATHS, PointId};
use crate::record::ledger::MAX_OPEN;
use crate::record::registry::{Collected, CpuUse};
use crate::record::settings;
use crate::report::units;
use crate::source::{Unavailable, simulator};

pub fn all(
    profile: &Profile,
    collected: &Collected,
    tables: &Tables,
    events: &Events<'_>,
) -> Vec<String> {
    let mut notes = Vec::new();
    if profile.categories.is_empty() {
        notes.push(why_empty().to_owned());
    }
    notes.extend(unavailable(events));
    notes.extend(always_zero(profile, events));
    notes.extend(unseen_threads(collected.cpu, events).filter(|_| !profile.categories.is_empty()));
    notes.extend(limits(collected, tables));
    notes.extend(mistakes(collected, tables));
    notes
}

fn why_empty() -> &'static str {
    match settings::is_recording() {
        _ if !cfg!(feature = "enabled") => {
            "Nothing was recorded: hwc was built without its `enabled` feature."
        }
        Some(false) => "Nothing was recorded: HWC_DISABLE is set.",
        _ => {
            "Nothing was recorded: no scope ran. Put #[count_events] on a function, or hwc_scope!(\"name\") in a block."
        }
    }
}

/// One note for each cause.
fn unavailable(events: &Events<'_>) -> Vec<String> {
    let mut causes: Vec<(Unavailable, &str, Vec<&str>)> = Vec::new();
    for known in &events.known {
        let refused = events.refusals.iter().filter_map(|&(lanes, cause)| {
            known
                .lanes
                .is_ok_and(|ours| !(ours & lanes).is_empty())
                .then_some((cause, " on some threads"))
        });
        for (cause, extent) in known.lanes.err().map(|cause| (cause, "")).into_iter().chain(refused)
        {
            match causes.iter_mut().find(|known| (known.0, known.1) == (cause, extent)) {
                Some((_, _, names)) if names.contains(&known.event.name()) => {}
                Some((_, _, names)) => names.push(known.event.name()),
                None => causes.push((cause, extent, vec![known.event.name()])),
            }
        }
    }
    let note = |(cause, extent, names): (Unavailable, &str, Vec<&str>)| {
        format!("{} unavailable{extent}: {cause}. Remedy: {}", listed(&names), cause.remedy())
    };
    causes.into_iter().map(note).collect()
}

fn always_zero(profile: &Profile, events: &Events<'_>) -> Option<String> {
    let is_zero = |name: &&str| {
        let mut totals = profile.categories.iter().filter_map(|row| row.total(name)).peekable();
        totals.peek().is_some() && totals.all(|total| total.as_f64() == 0.0)
    };
    let names = events.known.iter().map(|known| known.event.name());
    let names: Vec<_> =
        names.filter(|&name| !profile.is_background(name)).filter(is_zero).collect();
    let is_hardware = |known: &super::metrics::Known| {
        names.contains(&known.event.name())
            && matches!(known.event, Event::Preset(_) | Event::Named(_))
    };
    let doubt = if events.known.iter().any(is_hardware) && !simulator::active() {
        " If the program should cause some, the CPU may not count it this way: `hwc doctor` checks."
    } else {
        ""
    };
    (!names.is_empty()).then(|| format!("{} stayed at 0 for the whole run.{doubt}", listed(&names)))
}

fn unseen_threads(CpuUse { all, unseen }: CpuUse, events: &Events<'_>) -> Option<String> {
    let what =
        if events.known.iter().any(|known| known.lanes.is_ok()) { "Counts" } else { "Scopes" };
    // Under Valgrind the time is mostly its own, and the command has the threads' counts.
    (unseen > Duration::from_millis(50) && unseen > all / 5 && !simulator::active()).then(|| {
        format!(
            "Threads that hwc never saw used {} of the process's {} of CPU time. {what} leave them out. \
             Have workers call parent.enter() on a hwc::current(), or run a library's pool on one \
             thread (OMP_NUM_THREADS=1, OPENBLAS_NUM_THREADS=1).",
            units::time(unseen.as_nanos() as f64),
            units::time(all.as_nanos() as f64),
        )
    })
}

fn limits(collected: &Collected, tables: &Tables) -> Vec<String> {
    let (reached, interruptions) = (tables.overflows, collected.interruptions);
    [
        reached.categories.then(|| format!("The limit of {MAX_CATEGORIES} categories was reached; calls of further names are in {OTHER}.")),
        reached.name_length.then(|| format!("Calls of names longer than the limit of {MAX_NAME} bytes are in {OTHER}.")),
        reached.paths.then(|| format!("The limit of {MAX_PATHS} call paths was reached; calls on further paths are in {OTHER}.")),
        reached.depth.then(|| format!("The tree stops at {MAX_DEPTH} levels; deeper scopes stand side by side on the last.")),
        reached.parents.then(|| "The limit on different parents for workers was reached; further ones gain nothing from theirs.".to_owned()),
        collected.totals.too_deep.then(|| format!("A thread had too many scopes open (the limit is {MAX_OPEN}); further calls are counted but not measured.")),
        (interruptions > 0).then(|| format!("{interruptions} scopes were skipped: they interrupted hwc's own bookkeeping, from a signal handler or an allocator.")),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// What the program, or its environment, got wrong.
fn mistakes(collected: &Collected, tables: &Tables) -> Vec<String> {
    let name = |point: PointId| tables.name(tables.points[point.index()].category);
    let mut notes = Vec::new();
    for (&point, counts) in &collected.misuses {
        let kinds = ["started while it was running", "stopped with no start"];
        for (kind, &count) in kinds.iter().zip(counts).filter(|(_, count)| **count > 0) {
            let times = if count == 1 { "once".to_owned() } else { format!("{count} times") };
            notes.push(format!(
                "The counter {:?} was {kind} ({times}), which was ignored.",
                name(point)
            ));
        }
    }
    notes.sort();

    let invalid = collected
        .totals
        .rows
        .iter()
        .filter(|(_, stats)| stats.more.as_ref().is_some_and(|more| more.invalid_work));
    let mut names: Vec<_> = invalid.map(|(row, _)| name(row.point)).collect();
    names.sort();
    names.dedup();
    if !names.is_empty() {
        notes.push(format!("{} declared flops or bytes that were negative or not finite; those calls have no rate.", listed(&names)));
    }
    if std::env::var_os("HWC_RECIPES").is_some() {
        notes.extend(Cpu::detect().custom.complaints());
    }
    notes
}
