//! Which processes are one run, and so must keep one another's profiles.
//!
//! A script that runs a program twice and a program that starts two children look alike from
//! below. The difference is the ancestor: a run is headed by Cargo, or by a program that holds hwc
//! and has the same `HWC_OUTPUT`. Nothing is passed down, since changing the environment of a
//! program that has threads is not safe.

use std::fmt;
use std::iter;
use std::sync::OnceLock;

use super::origin;
use super::procfs::{self, Moment, Process};
use crate::profile::Run;

const VARIABLE: &str = "HWC_OUTPUT";

/// This process, then the ancestors that handed `HWC_OUTPUT` down to it.
fn lineage() -> Vec<Process> {
    let value = std::env::var_os(VARIABLE);
    let has_it =
        |process: &Process| value.as_ref().is_some_and(|it| process.started_with(VARIABLE, it));
    let giver = |child: &Process| {
        // Cargo sets the variables of its `[env]` table only in its children.
        has_it(child).then(|| child.parent())?.filter(|it| has_it(it) || it.is_test_runner())
    };
    iter::successors(Process::own(), giver).collect()
}

/// What the processes of one run share. A forked child inherits it.
pub(super) fn name() -> &'static str {
    static NAME: OnceLock<String> = OnceLock::new();
    // Not `get_or_init`: a fork during the search would leave the child waiting for ever.
    if let Some(name) = NAME.get() {
        return name;
    }
    let name = {
        let lineage = lineage();
        let heads = |process: &&Process| process.is_test_runner() || process.is_instrumented();
        match (lineage.iter().skip(1).rfind(heads).or(lineage.first()), procfs::boot()) {
            (Some(head), Some(boot)) => format!("{boot}-{}-{}", head.born.tick, head.born.pid),
            _ => std::env::var("NEXTEST_RUN_ID")
                .unwrap_or_else(|_| format!("{:x}-{}", origin::began(), std::process::id())),
        }
    };
    NAME.get_or_init(|| name)
}

/// When a profile's process lived, as kept in [`Run::lifetime`].
#[derive(Debug, PartialEq)]
pub(super) struct Lifetime {
    family: String,
    /// The first scope, in nanoseconds since 1970.
    began: u64,
    /// The making of the profile, likewise.
    ended: u64,
    span: Option<Span>,
}

/// From a process's birth to its profile, by the kernel's account.
#[derive(Debug, PartialEq)]
struct Span {
    boot: String,
    born: Moment,
    ended: Moment,
}

impl Lifetime {
    /// This process's, until now.
    pub fn own() -> Self {
        let span = || {
            Some(Span { boot: procfs::boot()?, born: Process::own()?.born, ended: Moment::now()? })
        };
        Self { family: name().into(), began: origin::began(), ended: origin::now(), span: span() }
    }

    fn parse(text: &str) -> Option<Self> {
        let words: Vec<_> = text.split(' ').collect();
        let number = |at: usize| words.get(at)?.parse().ok();
        let moment = |at| Some(Moment { tick: number(at)?, pid: number(at + 1)?.try_into().ok()? });
        let span =
            || Some(Span { boot: (*words.get(3)?).into(), born: moment(4)?, ended: moment(6)? });
        Some(Self { family: words[0].into(), began: number(1)?, ended: number(2)?, span: span() })
    }
}

impl fmt::Display for Lifetime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.family, self.began, self.ended)?;
        if let Some(Span { boot, born, ended }) = &self.span {
            write!(f, " {boot} {} {} {} {}", born.tick, born.pid, ended.tick, ended.pid)?;
        }
        Ok(())
    }
}

/// What the process behind an existing profile is to this one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kin {
    /// Of an earlier run.
    Stranger,
    /// Of this run, and there first.
    Elder,
    /// Of this run, and started after this process, as its child was.
    Junior,
}

/// How the process behind `other` is related to this one, which `run` describes.
pub(super) fn kin(run: &Run, other: &Run) -> Kin {
    let Some(theirs) = Lifetime::parse(&other.lifetime) else { return Kin::Stranger };
    let ours = Lifetime::own();
    let spans = ours.span.as_ref().zip(theirs.span.as_ref()).filter(|(a, b)| a.boot == b.boot);

    let ended_meanwhile = (ours.began..=ours.ended).contains(&theirs.ended);
    // An orphan no longer has the parent among its ancestors.
    let born_meanwhile = spans.is_some_and(|(_, theirs)| {
        lineage().iter().any(|process| (theirs.born..=theirs.ended).contains(&process.born))
    });
    let fellow_rank = run.job == other.job && run.rank != other.rank;
    let fellow_test = ours.span.is_none() && run.program != other.program && is_test_binary();
    if !(ours.family == theirs.family
        || ended_meanwhile
        || born_meanwhile
        || fellow_rank
        || fellow_test)
    {
        return Kin::Stranger;
    }
    let first = spans.map_or(ours.began < theirs.began, |(ours, theirs)| ours.born < theirs.born);
    if first && run.rank == other.rank { Kin::Junior } else { Kin::Elder }
}

/// Cargo runs tests from the folder `deps`.
fn is_test_binary() -> bool {
    std::env::current_exe().is_ok_and(|program| super::file::folder(&program).ends_with("deps"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lifetime_is_read_back() {
        let lifetime = Lifetime::own();
        assert_eq!(lifetime.span.is_some(), cfg!(target_os = "linux"));
        assert_eq!(Lifetime::parse(&lifetime.to_string()), Some(lifetime));
        assert_eq!(Lifetime::parse(""), None);
    }

    #[test]
    fn another_machine_is_judged_by_the_clock_and_the_job() {
        let rank = |rank, job: &str, ended: u64| Run {
            rank: Some(rank),
            job: job.into(),
            lifetime: format!("elsewhere 0 {ended} another-boot 0 0 {} 0", u64::MAX),
            ..Run::default()
        };
        let (run, began) = (rank(0, "now", 0), origin::began());
        assert_eq!(kin(&run, &rank(0, "now", began - 1)), Kin::Stranger);
        assert_eq!(kin(&run, &rank(1, "before", began - 1)), Kin::Stranger);
        assert_eq!(kin(&run, &rank(0, "clock is wrong", u64::MAX)), Kin::Stranger);
        assert_eq!(kin(&run, &rank(1, "now", began - 1)), Kin::Elder);
        assert_eq!(kin(&run, &rank(0, "meanwhile", began)), Kin::Elder);
    }
}
