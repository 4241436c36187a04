//! From the paths on the command line to one profile.

use std::fs::{self, File};
use std::io::{self, Read};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use hwc_runtime::profile::{Definition, Merger, Profile, ReadError};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::error::Error;

/// Far above a profile of 65,536 categories, and keeps an endless stream from filling memory.
const MAX_FILE_BYTES: u64 = 1 << 31;
/// One thread merges, and cannot keep up with more readers than this.
const MAX_READERS: usize = 6;
/// Fewer files are read before a bar could be seen.
const FILES_FOR_A_BAR: usize = 50;

/// Why a path gave no profile.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Content(#[from] ReadError),
    #[error("the file is larger than 2 GiB, the limit for a profile")]
    TooLarge,
    #[error("the folder holds no profiles (folders inside it are not searched)")]
    EmptyFolder,
    #[error("this file is an input, and -o would overwrite it")]
    IsOutput,
}

fn blame(path: &Path, fault: impl Into<Fault>) -> Error {
    Error::Input { path: path.into(), fault: fault.into() }
}

/// The files to merge.
pub struct Inputs(Vec<PathBuf>);

/// What they hold.
pub struct Merged {
    pub profile: Profile,
    /// Whether the files name more than one job.
    pub is_mixed: bool,
}

impl Inputs {
    /// Lists `paths`, each a file, a folder or `-`. A result that an earlier command left at
    /// `output`, in one of the folders, is not an input.
    pub fn list(paths: &[PathBuf], output: Option<&Path>) -> Result<Self, Error> {
        let output = output.filter(|path| path.is_file()).and_then(|path| path.canonicalize().ok());
        let is_output = |file: &Path| output.is_some() && file.canonicalize().ok() == output;
        let mut files = Vec::new();
        for path in paths {
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            let mut found = list_folder(path).map_err(|cause| blame(path, cause))?;
            let is_recording = |file: &Path| read(file).is_ok_and(|it| it.processes.is_empty());
            found.retain(|file| !is_output(file) || is_recording(file));
            if found.is_empty() {
                return Err(blame(path, Fault::EmptyFolder));
            }
            files.append(&mut found);
        }
        match files.iter().find(|file| is_output(file)) {
            Some(file) => Err(blame(file, Fault::IsOutput)),
            None => Ok(Self(files)),
        }
    }

    /// Keeps only the files of the job that began last, and returns how many it dropped.
    pub fn keep_latest_job(&mut self) -> Result<usize, Error> {
        let mut runs = Vec::new();
        self.for_each(|profile| {
            let written = self.0[runs.len()].metadata().and_then(|file| file.modified()).ok();
            runs.push((profile.run.started, written, profile.run.job));
            Ok(())
        })?;
        let latest = runs.iter().max().map(|run| &run.2);
        let mut is_latest = runs.iter().map(|run| Some(&run.2) == latest);
        self.0.retain(|_| is_latest.next() == Some(true));
        Ok(runs.len() - self.0.len())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Merges the files, and computes these further columns.
    pub fn merge(&self, columns: &[Definition]) -> Result<Merged, Error> {
        let mut merger = Merger::new();
        let (mut first_job, mut is_mixed) = (None, false);
        self.for_each(|profile| {
            let job = &profile.run.job;
            is_mixed |= !job.is_empty() && first_job.get_or_insert_with(|| job.clone()) != job;
            merger.add(profile);
            Ok(())
        })?;
        let mut profile = merger.finish();
        note_repeated_processes(&mut profile);
        if !columns.is_empty() {
            columns.iter().for_each(|column| profile.define(column));
            profile.finish();
        }
        let is_asked = |name: &str| columns.iter().any(|column| column.name() == name);
        match profile.formula_errors().into_iter().find(|(name, _)| is_asked(name)) {
            Some((name, cause)) => Err(Error::Metric { name, cause }),
            None => Ok(Merged { profile, is_mixed }),
        }
    }

    /// Hands over each file's profile, in order. Only a few are in memory at a time.
    pub fn for_each(
        &self,
        mut take: impl FnMut(Profile) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let files = &self.0;
        let bar = progress_bar(files.len());
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let readers = cores.min(MAX_READERS).min(files.len());
        thread::scope(|scope| {
            let start = |first| {
                let (queue, results) = mpsc::sync_channel(1);
                let mut share = files.iter().skip(first).step_by(readers);
                scope.spawn(move || share.all(|file| queue.send(read(file)).is_ok()));
                results
            };
            let queues: Vec<_> = (0..readers).map(start).collect();
            for (file, queue) in bar.wrap_iter(files.iter()).zip(queues.iter().cycle()) {
                let result = queue.recv().expect("a reader answers for each of its files");
                take(result.map_err(|fault| blame(file, fault))?)?;
            }
            Ok(())
        })
    }
}

/// The `.json` files of a folder or, if it has none, all its files. Hidden ones are drafts.
fn list_folder(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (kind, path) = (entry.file_type()?, entry.path());
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if !is_hidden && (kind.is_file() || kind.is_symlink() && !path.is_dir()) {
            files.push(path);
        }
    }
    let is_json =
        |file: &PathBuf| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
    if files.iter().any(is_json) {
        files.retain(is_json);
    }
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}

fn read(path: &Path) -> Result<Profile, Fault> {
    let (source, size): (Box<dyn Read>, _) = if path == Path::new("-") {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    if size > MAX_FILE_BYTES {
        return Err(Fault::TooLarge);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    if source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(Fault::TooLarge);
    }
    Ok(Profile::from_json(&bytes)?)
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
