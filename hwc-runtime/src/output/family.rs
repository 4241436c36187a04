//! A process's place among its ancestors.
//!
//! A script that runs a program twice and a program that starts two children look alike from
//! below. The difference is the ancestor: a run is headed by Cargo, or by a process that has hwc
//! loaded and was started with the same `HWC_OUTPUT`.

use std::iter;
use std::sync::OnceLock;

use super::launcher::Launch;
use super::procfs::{self, Process};
use super::settings::{OUTPUT, TRACE, Variable};
use super::{environment, mark, origin, per_process};

/// This process, then the ancestors that handed `variable` down to it.
fn lineage_by(variable: Variable) -> Vec<Process> {
    let value = variable.value();
    let has_it = |process: &Process| {
        value.as_ref().is_some_and(|value| process.started_with(variable.name(), value))
    };
    let giver = |child: &Process| {
        // Cargo sets the variables of its `[env]` table only in its children.
        has_it(child).then(|| child.parent())?.filter(|it| has_it(it) || it.is_test_runner())
    };
    iter::successors(Process::own(), giver).collect()
}

/// This process, then the ancestors that asked for the same files.
pub fn lineage() -> Vec<Process> {
    lineage_by(if OUTPUT.value().is_some() { OUTPUT } else { TRACE })
}

/// The `hwc` command has the library loaded too, but only runs a program on the user's behalf.
fn has_hwc(process: &Process) -> bool {
    process.name != "hwc" && mark::is_loaded_in(process.born.pid)
}

/// Whether an ancestor has a better claim to the name that `variable` gives. A process that
/// launches ranks has none, since their names differ from its own.
pub fn is_child(variable: Variable) -> bool {
    let rank = Launch::detect().rank_variable.and_then(|it| Some((it, environment::var(it)?)));
    let has_same_rank =
        |it: &Process| rank.as_ref().is_none_or(|(name, value)| it.started_with(name, value));
    per_process::is_forked()
        || lineage_by(variable).iter().skip(1).any(|it| has_same_rank(it) && has_hwc(it))
}

/// What is found once, while the ancestors live. A forked child inherits it.
pub struct Family {
    /// What the processes of one run share.
    pub name: String,
    /// Whether an ancestor heads the run.
    pub has_head: bool,
    /// What the runs share that one command, such as `xargs`, started. Empty under a shell alone.
    pub batch: String,
    /// Whether that command runs a program on many inputs, so that no run is a rerun of another.
    pub keeps_batch: bool,
}

pub fn family() -> &'static Family {
    static FAMILY: OnceLock<Family> = OnceLock::new();
    // Not `get_or_init`: a fork during the search would leave the child waiting for ever.
    if let Some(family) = FAMILY.get() {
        return family;
    }
    let lineage = lineage();
    let head = lineage.iter().skip(1).rfind(|it| it.is_test_runner() || has_hwc(it));
    let name_of =
        |it: &Process| Some(format!("{}-{}-{}", procfs::boot()?, it.born.tick, it.born.pid));
    let name = head.or(lineage.first()).and_then(name_of).unwrap_or_else(|| {
        environment::text("NEXTEST_RUN_ID")
            .unwrap_or_else(|| format!("{:x}-{}", origin::began(), std::process::id()))
    });
    let starter = lineage.first().filter(|_| head.is_none()).and_then(|own| {
        let ancestors = iter::successors(own.parent(), Process::parent);
        ancestors.take_while(|it| it.group == own.group).find(|it| !it.name.ends_with("sh"))
    });
    let batch = starter.as_ref().and_then(name_of).unwrap_or_default();
    let keeps_batch = starter.is_some_and(|it| ["xargs", "parallel"].contains(&&*it.name));
    FAMILY.get_or_init(|| Family { name, has_head: head.is_some(), batch, keeps_batch })
}
