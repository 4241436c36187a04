//! From the profiles that the simulated processes wrote to one that says what it lacks.

use std::process::ExitStatus;
use std::sync::Arc;

use hwc_runtime::event::Event;
use hwc_runtime::profile::{COUNTED_FLOPS, Profile, Status};
use hwc_runtime::report::units;
use hwc_runtime::source::simulated::{Cache, Model, Tally, tally};

use super::count::Summary;
use super::folder::{Folder, Pass};
use super::valgrind::Complaint;
use super::{Failure, merge};

pub fn gather(folder: &Folder, status: ExitStatus, mut seen: Summary) -> Result<Profile, Failure> {
    if let Some(fault) = seen.fault.take() {
        return Err(fault.into());
    }
    let complaint = folder.logs().find_map(|log| Complaint::in_log(&log));
    // Any other process ran outside Valgrind, as a build script does.
    let mut profiles = folder.profiles(Pass::Simulated)?;
    profiles.retain(|profile| seen.programs.contains_key(&profile.run.pid.into()));
    let lost = seen.programs.values().sum::<usize>().saturating_sub(profiles.len());
    if profiles.iter().all(|profile| profile.categories.is_empty()) {
        return Err(match complaint {
            Some(complaint) => Failure::Valgrind(complaint),
            None if !status.success() && (lost > 0 || status.code().is_none()) => {
                Failure::Crashed(status)
            }
            None if lost > 0 => Failure::Unwritten,
            None => Failure::NoScopes,
        });
    }

    let mut profile = merge(profiles);
    if lost > 0 || complaint.is_some() {
        mark_partial(&mut profile, lost.max(1), complaint);
    }
    if !status.success() {
        let note = format!("The program failed ({status}), so these are its counts up to then.");
        profile.notes.insert(0, note);
    }
    note_unreadable(&mut profile, &seen);
    note_unseen(&mut profile, &seen);
    note_models(&mut profile, &seen);
    Ok(profile)
}

/// Nothing tells which scopes the lost processes ran, so no total can be called whole.
fn mark_partial(profile: &mut Profile, lost: usize, complaint: Option<Complaint>) {
    let cause = match complaint {
        Some(complaint) => complaint.to_string(),
        None => "a crash, `_exit` or `exec` does that, as does running on in the background".into(),
    };
    let reason: Arc<str> = format!("{lost} of the processes wrote no profile").into();
    profile.notes.insert(0, format!("Totals are short, since {reason}: {cause}."));
    profile.for_each_row(|row| {
        for (_, metric) in row.metrics.iter_mut().filter(|(_, metric)| metric.is_available()) {
            (metric.status, metric.reason) = (Status::Partial, Some(reason.clone()));
        }
    });
}

/// The runtime leaves out a call in which such code ran, but only the command knows what it was.
/// Outside every scope it does no harm.
fn note_unreadable(profile: &mut Profile, seen: &Summary) {
    let is_decoded =
        |name: &str| Event::known(name).is_some_and(|it| tally(it).is_ok_and(Tally::is_decoded));
    let mut metrics = profile.categories.iter().flat_map(|row| row.metrics.iter());
    let is_short =
        metrics.any(|(name, metric)| metric.status >= Status::Partial && is_decoded(name));
    if is_short && !seen.unreadable.is_empty() {
        let code: Vec<_> = seen.unreadable.iter().take(4).map(ToString::to_string).collect();
        profile.notes.push(format!(
            "Flops, loads, stores and branches leave out the calls that ran code which could not \
             be decoded: {}. Declare those calls' flops with `flops = ..`, or count them on a \
             machine with a PMU.",
            code.join("; ")
        ));
    }
}

/// A native run tells this by CPU time, which here is mostly Valgrind's.
fn note_unseen(profile: &mut Profile, seen: &Summary) {
    let counted = |metric| profile.total(metric).map_or(0.0, |total| total.number);
    let (flops, instructions) = (seen.unseen_flops as f64, seen.unseen_instructions as f64);
    // The floors pass over a thread that only starts the program and waits, as a test harness does.
    let work = if flops > (counted(COUNTED_FLOPS) / 100.0).max(1e3) {
        format!("{} flops", units::count(flops))
    } else if instructions > (counted("PAPI_TOT_INS") / 4.0).max(1e7) {
        format!("{} instructions", units::count(instructions))
    } else {
        return;
    };
    profile.notes.push(format!(
        "Threads that ran no scope did {work}, which no row includes. For a library's pool, set \
         OPENBLAS_NUM_THREADS=1 or OMP_NUM_THREADS=1; have your own workers call parent.enter()."
    ));
}

fn note_models(profile: &mut Profile, seen: &Summary) {
    let ran = |model| {
        Tally::ALL
            .iter()
            .any(|tally| tally.model() == Some(model) && seen.offered & tally.bit() != 0)
    };
    if ran(Model::Cache) {
        profile.notes.push(format!(
            "Cache misses are those of a model with no L2 and no prefetcher. Each L1: {}. Last \
             level: {}.",
            Cache::FIRST_LEVEL,
            Cache::LAST_LEVEL
        ));
    }
    if ran(Model::Branch) {
        let note =
            "Branch misses are those of Valgrind's predictor, which is simpler than a CPU's.";
        profile.notes.push(note.into());
    }
}
