//! One profile from those of many processes.
//!
//! Its functions are `#[inline]`, so that only a program that merges compiles them.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::forest::Forest;
use super::{Process, ProcessId, Profile, Ranks, Row, Run, Spread, WALL_TIME};
use crate::listing::listed;

/// Notes that follow from the list of processes, and so are written anew by a further merge.
const MISSING: &str = "Missing ranks: ";
const REPEATED: &str = "Repeated ranks: ";
/// How many different notes are kept. Each rank's may differ, in a number or a host's name.
const MAX_NOTES: usize = 32;

/// Merges the profiles of a job's ranks, one at a time, in memory that grows only by a
/// [`Process`] for each.
///
/// Totals are exact, percentiles come from merged histograms, and each row gains its [`Ranks`].
/// Whatever makes the files a doubtful set is said in the result's notes.
#[derive(Debug, Default)]
pub struct Merger {
    /// The first profile, kept as it is in case it is the only one.
    first: Option<Profile>,
    /// All of the result but its rows.
    merged: Profile,
    categories: Forest,
    tree: Forest,
    files: u64,
    /// In how many files each metric was counted, and by which methods.
    counted: BTreeMap<String, u64>,
    methods: BTreeMap<String, BTreeSet<String>>,
    jobs: BTreeMap<String, u64>,
    cpus: BTreeMap<String, u64>,
    notes_left_out: u64,
}

impl Merger {
    /// A merger with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the profile of one process, or of an earlier merge.
    #[inline]
    pub fn add(&mut self, profile: Profile) {
        if self.files == 0 && self.first.is_none() {
            self.first = Some(profile);
            return;
        }
        if let Some(first) = self.first.take() {
            self.merged.system = first.system.clone();
            self.merged.machine = first.machine.clone();
            self.merged.run = Run { overhead: None, ..first.run.clone() };
            self.merged.background = first.background.clone();
            self.fold(first);
        }
        self.fold(profile);
    }

    /// The merged profile. A single profile comes back as it was, but for a note if it is one of
    /// several ranks.
    #[inline]
    pub fn finish(mut self) -> Profile {
        if let Some(mut only) = self.first {
            if only.processes.is_empty() && !only.notes.iter().any(|n| n.starts_with(MISSING)) {
                only.notes.extend(missing_ranks(only.run.rank.as_slice(), only.run.ranks));
            }
            return only;
        }
        self.merged.processes.sort_by_key(|process| process.id);
        let doubts = self.doubts();
        let mut merged = self.merged;
        merged.notes.splice(0..0, doubts);
        (merged.run.rank, merged.run.pid) = (None, 0);
        merged.run.lifetime.clear();
        let join = |methods: BTreeSet<String>| Vec::from_iter(methods).join(" | ");
        merged.methods = self.methods.into_iter().map(|(name, all)| (name, join(all))).collect();
        merged.categories = self.categories.into_rows();
        merged.tree = self.tree.into_rows();
        merged.make_series_relative(merged.run.origin());
        merged.finish();
        merged
    }

    #[inline]
    fn fold(&mut self, mut profile: Profile) {
        self.files += 1;
        if profile.processes.is_empty() {
            as_one_rank(&mut profile);
        }
        profile.make_series_absolute();
        let mut counted = BTreeSet::new();
        for row in &profile.categories {
            counted.extend(row.metrics.iter().filter(|m| m.1.is_available()).map(|m| m.0));
        }
        for name in counted {
            *self.counted.entry(name.clone()).or_default() += 1;
        }
        for (name, method) in profile.methods {
            self.methods.entry(name).or_default().extend(method.split(" | ").map(str::to_owned));
        }
        if !profile.run.job.is_empty() {
            *self.jobs.entry(mem::take(&mut profile.run.job)).or_default() += 1;
        }
        *self.cpus.entry(profile.system.cpu_name).or_default() += 1;

        let merged = &mut self.merged;
        merged.processes.append(&mut profile.processes);
        merged.run.ranks = merged.run.ranks.max(profile.run.ranks);
        merged.run.set_origin(merged.run.origin().min(profile.run.origin()));
        if let Some(overhead) = profile.run.overhead {
            merged.run.overhead = Some(overhead.saturating_add(merged.run.overhead.unwrap_or(0)));
        }
        merged.run.elapsed = merged.run.elapsed.max(profile.run.elapsed);
        if merged.run.host != profile.run.host {
            merged.run.host.clear();
        }
        merged.background.retain(|name| profile.background.contains(name));
        for formula in profile.formulas {
            if !merged.formulas.iter().any(|known| known.0 == formula.0) {
                merged.formulas.push(formula);
            }
        }
        for note in profile.notes {
            if note.starts_with(MISSING)
                || note.starts_with(REPEATED)
                || merged.notes.contains(&note)
            {
                continue;
            }
            if merged.notes.len() < MAX_NOTES {
                merged.notes.push(note);
            } else {
                self.notes_left_out += 1;
            }
        }
        profile.categories.into_iter().for_each(|row| self.categories.add(row));
        profile.tree.into_iter().for_each(|row| self.tree.add(row));
    }

    /// What a reader must know about this set of files.
    #[inline]
    fn doubts(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let tally = |counts: &BTreeMap<String, u64>| {
            listed(counts.iter().map(|(name, files)| format!("{name:?} ({files})")))
        };
        if self.jobs.len() > 1 {
            notes.push(format!(
                "These files come from {} different jobs and were added up all the same: {}. \
                 Remove any that an earlier run left behind.",
                self.jobs.len(),
                tally(&self.jobs)
            ));
        }
        let ranks: Vec<u32> = self.merged.processes.iter().filter_map(|p| p.id.rank).collect();
        notes.extend(missing_ranks(&ranks, self.merged.run.ranks));
        let repeated = ranks.chunk_by(u32::eq).filter(|same| same.len() > 1);
        let repeated = listed(repeated.map(|same| format!("{} ({} files)", same[0], same.len())));
        if !repeated.is_empty() {
            notes.push(format!("{REPEATED}{repeated}. Every file is counted in the totals."));
        }
        let uneven = self.counted.iter().filter(|&(_, &files)| files < self.files);
        let uneven =
            listed(uneven.map(|(name, files)| format!("{name} in {files} of {}", self.files)));
        if !uneven.is_empty() {
            notes.push(format!("The files counted different events: {uneven}."));
        }
        for (name, methods) in self.methods.iter().filter(|(_, methods)| methods.len() > 1) {
            let methods = listed(methods.iter().map(|method| format!("{method:?}")));
            notes.push(format!("The files counted {name} in different ways: {methods}."));
        }
        if self.cpus.len() > 1 {
            notes.push(format!("The files come from different CPUs: {}.", tally(&self.cpus)));
        }
        if self.notes_left_out > 0 {
            notes.push(format!("{} more notes are in the single files.", self.notes_left_out));
        }
        notes
    }
}

/// Gives the profile of one process the shape of a merged one.
#[inline]
fn as_one_rank(profile: &mut Profile) {
    let run = &profile.run;
    let id = ProcessId { rank: run.rank, pid: run.pid };
    let time = profile.total(WALL_TIME).map_or(0, |time| time.number as u64);
    profile.processes = vec![Process { id, host: run.host.clone(), elapsed: run.elapsed, time }];
    let spread = |row: &Row| row.total(WALL_TIME).map(|time| Spread::of(time.as_u64()));
    for row in profile.categories.iter_mut().filter(|row| row.threads.is_none()) {
        row.threads = spread(row);
    }
    profile.for_each_row(|row| {
        let flop_time = row.flops_and_time().map_or(0, |(_, time)| time.number as u64);
        row.ranks = spread(row)
            .map(|time| Box::new(Ranks { time, slowest: id, flop_time, ..Ranks::default() }));
    });
}

/// The note on the gaps in ascending `ranks`, up to the launcher's count or else the highest.
#[inline]
fn missing_ranks(ranks: &[u32], launched: Option<u32>) -> Option<String> {
    let end = (u64::from(*ranks.last()?) + 1).max(launched.unwrap_or(0).into());
    let (mut gaps, mut missing, mut next) = (Vec::new(), 0, 0);
    for rank in ranks.iter().map(|&rank| u64::from(rank)).chain([end]) {
        match rank.saturating_sub(next) {
            0 => {}
            1 => gaps.push(next.to_string()),
            _ => gaps.push(format!("{next}-{}", rank - 1)),
        }
        missing += rank.saturating_sub(next);
        next = rank + 1;
    }
    let gaps = listed(gaps);
    (missing > 0).then(|| format!("{MISSING}{gaps} ({missing} of {end}). Totals leave them out."))
}
