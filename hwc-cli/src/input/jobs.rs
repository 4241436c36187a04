//! Which processes belong together.
//!
//! A launcher names its job. Without one, a job is a process with its children, and jobs are one
//! batch if they ran at the same time or one command, such as `xargs`, started them.

use std::collections::HashMap;

use hwc_runtime::output::Lifetime;
use hwc_runtime::profile::Run;

/// The processes that one launch or one command started.
pub struct Job {
    /// Indexes of its processes.
    pub members: Vec<usize>,
    /// Whether its files can be what a rerun left behind. A rerun replaces the file of a lone
    /// process, so several of those are in one place on purpose.
    pub can_be_left_over: bool,
}

/// Sorts processes into jobs, in the order of their first members.
pub fn group(runs: &[&Run]) -> Vec<Job> {
    let lifetimes: Vec<_> = runs.iter().map(|run| Lifetime::parse(&run.lifetime)).collect();
    let is_launched = |at: usize| {
        runs[at].rank.or(runs[at].ranks).is_some()
            || lifetimes[at].as_ref().is_some_and(|it| it.is_launched)
    };
    let mut sets = DisjointSets((0..runs.len()).collect());
    let (mut by_name, mut by_batch, mut unlaunched) = (HashMap::new(), HashMap::new(), Vec::new());
    for (at, run) in runs.iter().enumerate() {
        // Where a launcher gives no name, the size can still tell two jobs apart.
        let name = (&run.job, run.ranks.filter(|_| run.job.is_empty()));
        sets.join(at, *by_name.entry(name).or_insert(at));
        if let Some(lifetime) = lifetimes[at].as_ref().filter(|_| !is_launched(at)) {
            unlaunched.push((lifetime.began, lifetime.ended, at));
            if !lifetime.batch.is_empty() {
                sets.join(at, *by_batch.entry(&lifetime.batch).or_insert(at));
            }
        }
    }
    unlaunched.sort_unstable();
    let mut last_to_end = None;
    for (began, ended, at) in unlaunched {
        if let Some((_, running)) = last_to_end.filter(|&(end, _)| began <= end) {
            sets.join(at, running);
        }
        last_to_end = last_to_end.max(Some((ended, at)));
    }

    let (mut jobs, mut positions) = (Vec::new(), HashMap::new());
    for (at, lifetime) in lifetimes.iter().enumerate() {
        let position = *positions.entry(sets.find(at)).or_insert(jobs.len());
        if position == jobs.len() {
            jobs.push(Job { members: Vec::new(), can_be_left_over: false });
        }
        jobs[position].members.push(at);
        jobs[position].can_be_left_over |=
            is_launched(at) || lifetime.as_ref().is_some_and(|it| it.is_secondary);
    }
    jobs
}

/// Union-find: each index points towards the one that stands for its set.
struct DisjointSets(Vec<usize>);

impl DisjointSets {
    fn find(&mut self, mut at: usize) -> usize {
        while self.0[at] != at {
            self.0[at] = self.0[self.0[at]];
            at = self.0[at];
        }
        at
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a] = b;
    }
}
