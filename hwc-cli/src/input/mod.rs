//! From the paths on the command line to one profile.

mod file;
mod jobs;
mod process;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use hwc_runtime::listing::listed;
use hwc_runtime::profile::{Definition, Merger, Profile};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub use self::file::{Fault, Source, list_folder};
pub use self::jobs::{Job, group as group_into_jobs};
use crate::error::Error;

/// One thread merges, and cannot keep up with more readers than this.
const MAX_READERS: usize = 6;
/// Fewer files are read before a bar could be seen.
const FILES_FOR_A_BAR: usize = 50;

fn blame(path: &Path, fault: impl Into<Fault>) -> Error {
    Error::Input { path: path.into(), fault: fault.into() }
}

/// The files to merge.
pub struct Inputs {
    processes: Vec<Process>,
    /// How many jobs they are of.
    jobs: usize,
    /// What was left out.
    notes: Vec<String>,
}

struct Process {
    files: Vec<Source>,
    /// The name that stands for its whole job or batch.
    job: String,
}

/// What to do with the files of several jobs.
#[derive(Clone, Copy, PartialEq)]
pub enum Jobs {
    /// Refuse them, if some may be left over from an earlier run.
    One,
    Latest,
    All,
}

/// What they hold.
pub struct Merged {
    pub profile: Profile,
    /// Whether the files name more than one job.
    pub is_mixed: bool,
}

impl Inputs {
    /// Lists `paths`, each a file, a folder or `-`. A result that an earlier command left at
    /// `output`, in one of the folders, is not an input.
    pub fn list(paths: &[PathBuf], output: Option<&Path>, jobs: Jobs) -> Result<Self, Error> {
        let output = output.filter(|path| path.is_file()).and_then(|path| path.canonicalize().ok());
        let is_output = |file: &Path| output.is_some() && file.canonicalize().ok() == output;
        let mut files = Vec::new();
        for path in paths {
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            let mut found = list_folder(path).map_err(|cause| blame(path, cause))?;
            let is_recording = |file: &Path| {
                Source::open(file).and_then(|it| it.read()).is_ok_and(|it| it.processes.is_empty())
            };
            found.retain(|file| !is_output(file) || is_recording(file));
            if found.is_empty() {
                return Err(blame(path, Fault::EmptyFolder));
            }
            files.append(&mut found);
        }
        if let Some(file) = files.iter().find(|file| is_output(file)) {
            return Err(blame(file, Fault::IsOutput));
        }
        let open = |file: PathBuf| Source::open(&file).map_err(|fault| blame(&file, fault));
        Self::choose(process::group(files.into_iter().map(open))?, jobs)
    }

    fn choose(processes: Vec<Vec<Source>>, wanted: Jobs) -> Result<Self, Error> {
        let count =
            |processes: &[Process]| processes.iter().map(|it| it.files.len()).sum::<usize>();
        let new = |files| Process { files, job: String::new() };
        let mut processes: Vec<_> = processes.into_iter().map(new).collect();
        let jobs = jobs::group(&Vec::from_iter(processes.iter().map(|it| &it.files[0].run)));
        for job in &jobs {
            let name = processes[job.members[0]].files[0].run.job.clone();
            job.members.iter().for_each(|&at| processes[at].job.clone_from(&name));
        }
        if wanted == Jobs::One && jobs.len() > 1 && jobs.iter().any(|job| job.can_be_left_over) {
            let describe = |job: &jobs::Job| {
                let first = processes[job.members[0]].files[0].path.display();
                match job.members.len() - 1 {
                    0 => first.to_string(),
                    others => format!("{first} and {others} more"),
                }
            };
            return Err(Error::Jobs {
                count: jobs.len(),
                files: listed(jobs.iter().map(describe)),
            });
        }

        let (mut notes, all) = (Vec::new(), count(&processes));
        if wanted == Jobs::Latest {
            let files = processes.iter().flat_map(|it| &it.files);
            let latest = files.max_by_key(|file| (file.run.origin(), file.written));
            let is_latest = |at: &usize| {
                processes[*at]
                    .files
                    .iter()
                    .any(|it| latest.is_some_and(|last| std::ptr::eq(it, last)))
            };
            let mut is_kept = vec![false; processes.len()];
            let job = jobs.iter().find(|job| job.members.iter().any(is_latest));
            job.iter().flat_map(|job| &job.members).for_each(|&at| is_kept[at] = true);
            let mut is_kept = is_kept.into_iter();
            processes.retain(|_| is_kept.next() == Some(true));
        }
        let chosen = count(&processes);
        if chosen < all {
            notes.push(format!("Files of earlier jobs were left out: {}.", all - chosen));
        }
        processes.iter_mut().for_each(|it| process::drop_repeated_calls(&mut it.files));
        if let repeated @ 1.. = chosen - count(&processes) {
            notes.push(format!(
                "Snapshots whose calls are also in another file of their process were left out: \
                 {repeated}."
            ));
        }
        Ok(Self { processes, jobs: if wanted == Jobs::Latest { 1 } else { jobs.len() }, notes })
    }

    /// How many profiles [`Self::for_each`] hands over.
    pub fn count(&self) -> usize {
        self.processes.len()
    }

    /// Merges the files, and computes these further columns.
    pub fn merge(&self, columns: &[Definition]) -> Result<Merged, Error> {
        let mut merger = Merger::new();
        self.for_each(|profile| {
            merger.add(profile);
            Ok(())
        })?;
        let mut profile = merger.finish();
        note_repeated_processes(&mut profile);
        profile.notes.splice(0..0, self.notes.iter().cloned());
        if !columns.is_empty() {
            columns.iter().for_each(|column| profile.define(column));
            profile.finish();
        }
        let is_asked = |name: &str| columns.iter().any(|column| column.name() == name);
        match profile.formula_errors().into_iter().find(|(name, _)| is_asked(name)) {
            Some((name, cause)) => Err(Error::Metric { name, cause }),
            None => Ok(Merged { profile, is_mixed: self.jobs > 1 }),
        }
    }

    /// Hands over each process's profile, in order. Only a few are in memory at a time.
    pub fn for_each(
        &self,
        mut take: impl FnMut(Profile) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let files = &self.processes;
        let bar = progress_bar(files.len());
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let readers = cores.min(MAX_READERS).min(files.len());
        thread::scope(|scope| {
            let start = |first| {
                let (queue, results) = mpsc::sync_channel(1);
                let mut share = files.iter().skip(first).step_by(readers);
                scope.spawn(move || share.all(|process| queue.send(process.read()).is_ok()));
                results
            };
            let queues: Vec<_> = (0..readers).map(start).collect();
            for queue in bar.wrap_iter(queues.iter().cycle().take(files.len())) {
                take(queue.recv().expect("a reader answers for each of its files")?)?;
            }
            Ok(())
        })
    }
}

impl Process {
    fn read(&self) -> Result<Profile, Error> {
        let read = |file: &Source| file.read().map_err(|fault| blame(&file.path, fault));
        let mut profile = match &self.files[..] {
            [only] => read(only)?,
            several => process::add_up(several.iter().map(read))?,
        };
        profile.run.job.clone_from(&self.job);
        Ok(profile)
    }
}

/// The merger speaks only of repeated ranks.
fn note_repeated_processes(profile: &mut Profile) {
    let copies =
        profile.processes.windows(2).filter(|two| two[0].id.rank.is_none() && two[0] == two[1]);
    if let Some(copy) = copies.map(|two| two[0].id).next() {
        let note =
            format!("The profile of {copy} is repeated. Every copy is counted in the totals.");
        if !profile.notes.contains(&note) {
            profile.notes.insert(0, note);
        }
    }
}

/// Drawn on standard error, if that is a terminal.
fn progress_bar(files: usize) -> ProgressBar {
    if files < FILES_FOR_A_BAR {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(
        "Reading {wide_bar} {human_pos} of {human_len} files, {eta} left",
    );
    ProgressBar::new(files as u64)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}
