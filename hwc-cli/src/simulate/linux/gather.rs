//! From the profiles that the simulated processes wrote to one that says what it lacks.

use std::collections::BTreeSet;
use std::process::ExitStatus;
use std::sync::Arc;

use hwc_runtime::event::Event;
use hwc_runtime::listing::listed;
use hwc_runtime::output::{Lifetime, State};
use hwc_runtime::profile::{Profile, Status};
use hwc_runtime::source::simulator::Model;

use super::folder::{Folder, Pass};
use super::server::{Process, Seen, Settings};
use super::valgrind::Complaint;
use super::{Failure, elsewhere, lines, merge};

/// The simulation's profile. `None` if the program only counted by hand, which makes no rows.
pub fn gather(
    folder: &Folder,
    status: ExitStatus,
    seen: &Seen,
    settings: Settings,
) -> Result<Option<Profile>, Failure> {
    let mut profiles = folder.profiles(Pass::Simulated)?;
    let losses = Losses::find(folder, seen, &profiles)?;
    profiles.retain(|profile| !profile.categories.is_empty());
    if profiles.is_empty() {
        let has_read = seen.processes.values().any(|process| process.has_read);
        return match losses.failure(status) {
            Failure::NoScopes | Failure::FailedEarly(_) if has_read => Ok(None),
            failure => Err(failure),
        };
    }

    let mut profile = merge(profiles);
    elsewhere::mark(&mut profile, seen);
    if settings.lines {
        lines::add(&mut profile, seen);
    }
    losses.mark(&mut profile);
    if !status.success() {
        let note = format!("The program failed ({status}), so these are its counts up to then.");
        profile.notes.insert(0, note);
    }
    if let left @ 1.. = seen.processes.values().filter(|process| process.outlived).count() {
        profile.notes.push(format!(
            "{left} of the processes still ran when the program ended, and were killed. Have a \
             script `wait` for what it starts."
        ));
    }
    describe_models(&mut profile, seen, settings);
    Ok(Some(profile))
}

/// The processes that ran scopes, or may have, and are in no profile.
struct Losses {
    complaint: Option<Complaint>,
    unloaded: Option<Failure>,
    escaped: Option<String>,
    unwritten: usize,
}

impl Losses {
    fn find(folder: &Folder, seen: &Seen, written: &[Profile]) -> Result<Self, Failure> {
        // A forked child also saves as it goes.
        let is_final = |profile: &&Profile| {
            let state = Lifetime::parse(&profile.run.lifetime).map(|lifetime| lifetime.state);
            !matches!(state, Some(State::Running(_)))
        };
        let written: BTreeSet<_> = written.iter().filter(is_final).map(|it| it.run.pid).collect();
        let unwritten = |(id, process): (&u32, &Process)| {
            let is_cut_off = process.has_hwc && process.outlived;
            process.with_scopes.max(is_cut_off.into()).saturating_sub(written.contains(id).into())
        };
        let unloaded =
            seen.processes.values().filter(|it| !it.outlived).find_map(Process::unloaded);
        Ok(Self {
            complaint: folder.logs().find_map(|log| Complaint::in_log(&log)),
            unloaded: unloaded.map(|program| Failure::Unloaded(program.into())),
            escaped: escaped(&folder.profiles(Pass::Escaped)?, seen),
            unwritten: seen.processes.iter().map(unwritten).sum(),
        })
    }

    /// Why there is no profile at all.
    fn failure(self, status: ExitStatus) -> Failure {
        let is_lost = self.unwritten > 0;
        let named = self.complaint.map(Failure::Valgrind).or(self.unloaded);
        named.or(self.escaped.map(Failure::Escaped)).unwrap_or(match status.code() {
            None => Failure::Crashed(status),
            Some(0) if is_lost => Failure::Unwritten,
            Some(_) if is_lost => Failure::Crashed(status),
            Some(0) => Failure::NoScopes,
            Some(_) => Failure::FailedEarly(status),
        })
    }

    /// Nothing tells which scopes the lost processes ran, so no total can be called whole.
    fn mark(self, profile: &mut Profile) {
        let unwritten = (self.unwritten > 0).then(|| {
            format!(
                "{} of the processes wrote no profile: a crash, `_exit` or `exec` does that, as \
                 does running on in the background",
                self.unwritten
            )
        });
        let unloaded = self.unloaded.map(|it| it.to_string().replace("no counts: ", ""));
        let causes = [self.complaint.map(|it| it.to_string()), unloaded, self.escaped, unwritten];
        if causes.iter().all(Option::is_none) {
            return;
        }
        let notes =
            causes.iter().flatten().map(|cause| format!("Totals are short, since {cause}."));
        profile.notes.splice(..0, notes);
        let reason: Arc<str> = "some processes were not counted".into();
        profile.for_each_row(|row| {
            for (_, metric) in row.metrics.iter_mut().filter(|(_, metric)| metric.is_available()) {
                (metric.status, metric.reason) = (Status::Partial, Some(reason.clone()));
            }
        });
    }
}

/// What to say of the programs that ran scopes without the tool's counts. Those of a build are no
/// part of the run.
fn escaped(profiles: &[Profile], seen: &Seen) -> Option<String> {
    let is_build = |program: &str| {
        program.starts_with("build-script-")
            || program.starts_with("build_script_")
            || program == "rustc"
    };
    let counted =
        profiles.iter().filter(|it| !it.categories.is_empty() && !is_build(&it.run.program));
    let runs: Vec<_> = counted.map(|profile| &profile.run).collect();
    let was_under_tool = seen.processes.get(&runs.first()?.pid).is_some_and(|it| it.loaded > 0);
    let programs = listed(runs.iter().map(|run| run.program.clone()).collect::<BTreeSet<_>>());
    Some(match was_under_tool {
        true => format!(
            "{programs} has another version of hwc than this command; use the same for both"
        ),
        false => format!(
            "{programs} ran outside Valgrind, as does what cargo starts without hwc's runner; name \
             the executable itself, or drop any `--config` that sets a runner"
        ),
    })
}

fn describe_models(profile: &mut Profile, seen: &Seen, Settings { caches, .. }: Settings) {
    // Counts of different caches must not be compared, and `hwc diff` goes by the method.
    for (name, method) in profile.methods.iter_mut() {
        if Event::known(name).and_then(Model::of) == Some(Model::Cache) {
            *method = format!("{method} ({caches})");
        }
    }
    for model in Model::ALL.into_iter().filter(|model| seen.models & model.bit() != 0) {
        profile.notes.push(match model {
            Model::Cache => {
                format!("Cache misses are those of a model with no prefetcher: {caches}.")
            }
            Model::Branch => "Branch misses are those of a simpler predictor than a CPU's.".into(),
        });
        if seen.late_models & model.bit() != 0 {
            profile.notes.push(format!(
                "The {model} model started empty at the first scope that needed it, so the first \
                 misses are too high. Name the event in HWC_EVENTS to start it with the program."
            ));
        }
    }
}
