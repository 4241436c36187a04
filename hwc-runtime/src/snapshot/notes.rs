//! What the reader of a profile must know about its numbers.

use std::time::Duration;

use super::Names;
use super::elsewhere::REMEDY;
use super::events::{Events, Known};
use crate::event::{Cpu, Event};
use crate::listing::listed;
use crate::process::settings;
use crate::profile::{MAX_DEPTH, OTHER, Profile};
use crate::report::units;
use crate::sort::OrderBy;
use crate::source::Unavailable;
use crate::threads::registry::{Collected, CpuUse};
use crate::tree::catalog::{MAX_CATEGORIES, MAX_NAME};
use crate::tree::flags::{INVALID, has};
use crate::tree::nodes::MAX_NODES;
use crate::tree::open::MAX_OPEN;

/// `names_other_threads` says that another note tells of the work of other threads.
pub fn all(
    profile: &Profile,
    collected: &Collected,
    names: &Names,
    events: &Events,
    names_other_threads: bool,
) -> Vec<String> {
    let mut notes = profile.notes.clone();
    let is_empty = profile.categories.is_empty();
    notes.extend(is_empty.then(|| format!("Nothing was recorded: {}", why_empty())));
    notes.extend(unavailable(events));
    notes.extend(always_zero(profile, events));
    let counts_all_threads = collected.totals.rows.values().any(|sums| sums.options.all_threads);
    if !is_empty && !names_other_threads && !counts_all_threads {
        notes.extend(unseen_threads(collected.cpu, events));
    }
    notes.extend(limits(collected, names));
    notes.extend(mistakes(collected, names));
    notes
}

fn why_empty() -> &'static str {
    match settings::load() {
        _ if !cfg!(feature = "enabled") => "hwc was built without its `enabled` feature.",
        settings if settings.is_disabled => "HWC_DISABLE is set.",
        settings if settings.filter.rules().next().is_some() => {
            "no scope ran that HWC_FILTER keeps. Its globs must match whole names, as in 'app::*'."
        }
        _ => "no scope ran. Put #[count_events] on a function, or hwc_scope!(\"name\") in a block.",
    }
}

/// One note for each cause.
fn unavailable(events: &Events) -> Vec<String> {
    let mut causes: Vec<(Unavailable, &str, Vec<&str>)> = Vec::new();
    for known in events.known.iter().filter(|known| !known.is_missing_quietly()) {
        let refused = events.refusals.iter().filter_map(|&(refused, cause)| {
            let is_ours = known.counters.is_ok_and(|ours| !(ours & refused).is_empty());
            is_ours.then_some((cause, " on some threads"))
        });
        let everywhere = known.counters.err().map(|cause| (cause, ""));
        for (cause, extent) in everywhere.into_iter().chain(refused) {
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

/// Events that the program asked a real counter for, and that never moved.
fn always_zero(profile: &Profile, events: &Events) -> Option<String> {
    let is_zero = |known: &&Known| {
        let totals = profile.categories.iter().filter_map(|row| row.total(known.event.name()));
        totals.map(|total| total.as_f64()).reduce(f64::max) == Some(0.0)
    };
    let asked = events.known.iter().filter(|it| !it.is_default && !it.description.simulated);
    let zero: Vec<&Known> = asked.filter(is_zero).collect();
    let doubt = match zero.iter().any(|it| matches!(it.event, Event::Preset(_) | Event::Named(_))) {
        true => {
            " If the program should cause some, the CPU may not count it this way: `hwc doctor` checks."
        }
        false => "",
    };
    let mut names: Vec<&str> = zero.iter().map(|known| known.event.name()).collect();
    names.dedup();
    (!names.is_empty()).then(|| format!("{} stayed at 0 for the whole run.{doubt}", listed(&names)))
}

fn unseen_threads(CpuUse { all, unseen }: CpuUse, events: &Events) -> Option<String> {
    let counts = events.known.iter().any(|known| known.counters.is_ok());
    // In a simulation the CPU time is mostly the simulator's own.
    (unseen > Duration::from_millis(50) && unseen > all / 5 && events.no_time.is_none()).then(|| {
        format!(
            "Threads that hwc never saw used {} of the process's {} of CPU time. {} leave them out. {REMEDY}",
            units::time(unseen.as_nanos() as f64),
            units::time(all.as_nanos() as f64),
            if counts { "Counts" } else { "Scopes" },
        )
    })
}

fn limits(collected: &Collected, names: &Names) -> Vec<String> {
    let (catalog, tree) = (names.1, collected.totals.limits);
    let Collected { interruptions, unread, .. } = *collected;
    [
        catalog.categories.then(|| format!("The limit of {MAX_CATEGORIES} categories was reached; calls of further names are in {OTHER}.")),
        catalog.name_length.then(|| format!("Calls of names longer than the limit of {MAX_NAME} bytes are in {OTHER}.")),
        catalog.ancestors.then(|| "The limit on different parents for workers was reached; further ones are not credited with theirs.".to_owned()),
        tree.nodes.then(|| format!("The limit of {MAX_NODES} call paths was reached; calls on further paths are under {OTHER}. Each category's totals are exact.")),
        tree.depth.then(|| format!("The tree stops at {MAX_DEPTH} levels; deeper scopes stand side by side on the last.")),
        tree.open_scopes.then(|| format!("A thread had too many scopes open (the limit is {MAX_OPEN}); further calls are counted but not measured.")),
        (interruptions > 0).then(|| format!("{interruptions} scopes were skipped: they interrupted hwc's own bookkeeping, from a signal handler or an allocator.")),
        (unread > 0).then(|| format!("The latest calls of {unread} threads are missing: they were stopped within hwc's own bookkeeping.")),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// What the program, or its environment, got wrong.
fn mistakes(collected: &Collected, names: &Names) -> Vec<String> {
    let mut notes = Vec::new();
    for (&category, counts) in &collected.misuses {
        let kinds = ["started while it was running", "stopped with no start"];
        for (kind, &count) in kinds.iter().zip(counts).filter(|(_, count)| **count > 0) {
            let times = if count == 1 { "once".to_owned() } else { format!("{count} times") };
            let name = names.get(category);
            notes.push(format!("The counter {name:?} was {kind} ({times}), which was ignored."));
        }
    }
    notes.order_by(Ord::cmp);

    let rows = collected.totals.rows.values();
    let invalid =
        rows.filter(|sums| sums.more.as_ref().is_some_and(|more| has(more.flags, INVALID)));
    let mut invalid: Vec<_> =
        invalid.map(|sums| names.get(sums.row.descriptor.category())).collect();
    invalid.order_by(Ord::cmp);
    invalid.dedup();
    if !invalid.is_empty() {
        notes.push(format!("{} declared flops or bytes that were negative or not finite; those calls have no rate.", listed(&invalid)));
    }
    if let Some(Err(text)) = settings::load().mute_below {
        notes.push(format!(
            "HWC_MUTE_BELOW={text:?} was ignored: it is not a time with a unit, such as 200ns."
        ));
    }
    if settings::load().has_recipes {
        notes.extend(Cpu::detect().custom.complaints());
    }
    notes
}
