//! Following files as they are rewritten.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hwc_runtime::output::{Lifetime, State};
use hwc_runtime::profile::Profile;

use crate::error::Error;
use crate::input::{self, Fault, Source};

/// How long after two missed saves a writer is overdue.
const GRACE: Duration = Duration::from_secs(2);

pub struct Watch {
    path: PathBuf,
    /// A file that could not be read has no writer, and is not tried again until it changes.
    files: BTreeMap<PathBuf, (Stamp, Result<Writer, Fault>)>,
    /// Why no file was found.
    absence: Option<Fault>,
}

/// A file's time of writing and its size.
type Stamp = (SystemTime, u64);

/// The process behind one file.
pub struct Writer {
    pub whole_run: Profile,
    /// Between the last two versions of the file, once two have been seen.
    pub interval: Option<Profile>,
    pub standing: Standing,
    lifetime: Lifetime,
    /// A process in another container cannot be seen, which does not mean that it has gone.
    was_seen_alive: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Running,
    /// It lives, but has missed its saves, as when it is suspended.
    Silent,
    Exited,
    Stopped,
    /// It ended with no last save.
    Vanished,
}

impl Watch {
    pub fn new(path: PathBuf) -> Self {
        Self { path, files: BTreeMap::new(), absence: None }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads the files that have changed, and returns whether anything has.
    pub fn poll(&mut self) -> bool {
        let listed = match self.path.is_dir() {
            true => input::list_folder(&self.path),
            false => self.path.metadata().map(|_| vec![self.path.clone()]),
        };
        let (paths, absence) = match listed {
            Ok(paths) => (paths, Fault::EmptyFolder),
            Err(cause) => (Vec::new(), cause.into()),
        };
        self.absence = paths.is_empty().then_some(absence);
        let (mut before, mut has_changed) = (std::mem::take(&mut self.files), false);
        for path in paths {
            let stamp = path.metadata().and_then(|file| Ok((file.modified()?, file.len())));
            let Ok(stamp) = stamp else { continue };
            let mut writer = match before.remove(&path) {
                Some((known, writer)) if known == stamp => writer,
                earlier => {
                    has_changed = true;
                    let profile = Source::open(&path).and_then(|file| file.read());
                    profile.map(|it| Writer::new(it, earlier.and_then(|(_, writer)| writer.ok())))
                }
            };
            if let Ok(writer) = &mut writer {
                has_changed |= writer.check(stamp.0.elapsed().unwrap_or_default());
            }
            self.files.insert(path, (stamp, writer));
        }
        has_changed || !before.is_empty()
    }

    /// The processes of the job that began last.
    pub fn writers(&self) -> Vec<&Writer> {
        let all = self.files.values().filter_map(|(_, writer)| writer.as_ref().ok());
        // A merged profile beside the ranks' own would count them twice.
        let is_alone = self.files.len() == 1;
        let all: Vec<_> = all.filter(|it| is_alone || it.whole_run.processes.is_empty()).collect();
        let runs: Vec<_> = all.iter().map(|writer| &writer.whole_run.run).collect();
        let began = |job: &input::Job| job.members.iter().map(|&at| runs[at].origin()).max();
        let latest = input::group_into_jobs(&runs).into_iter().max_by_key(began);
        latest.iter().flat_map(|job| &job.members).map(|&at| all[at]).collect()
    }

    /// Why there are no files, or else the first that cannot be read.
    pub fn trouble(&self) -> Option<(&Path, &Fault)> {
        let unread = self.files.iter().find_map(|(path, it)| Some((&**path, it.1.as_ref().err()?)));
        self.absence.as_ref().map(|fault| (self.path(), fault)).or(unread)
    }

    pub fn take_trouble(&mut self) -> Option<Error> {
        let path = self.trouble()?.0.to_owned();
        let fault = self.absence.take().or_else(|| self.files.remove(&path)?.1.err())?;
        Some(Error::Input { path, fault })
    }
}

impl Writer {
    fn new(profile: Profile, earlier: Option<Self>) -> Self {
        let lifetime = Lifetime::parse(&profile.run.lifetime).unwrap_or_default();
        let earlier = earlier.filter(|earlier| earlier.lifetime.birth() == lifetime.birth());
        Self {
            interval: earlier.as_ref().map(|earlier| profile.since(&earlier.whole_run)),
            was_seen_alive: earlier.is_some_and(|earlier| earlier.was_seen_alive),
            standing: Standing::Running,
            whole_run: profile,
            lifetime,
        }
    }

    /// Finds how the process stands, given its file's age, and returns whether that has changed.
    fn check(&mut self, age: Duration) -> bool {
        let standing = match self.lifetime.state {
            State::Exited => Standing::Exited,
            State::Stopped => Standing::Stopped,
            state => {
                let is_alive = self.lifetime.is_alive() == Some(true);
                self.was_seen_alive |= is_alive;
                let is_overdue = match state {
                    State::Running(period) => age > period.saturating_mul(2).saturating_add(GRACE),
                    _ => !is_alive,
                };
                match (is_alive, is_overdue) {
                    (true, true) => Standing::Silent,
                    (false, _) if is_overdue || self.was_seen_alive => Standing::Vanished,
                    _ => Standing::Running,
                }
            }
        };
        std::mem::replace(&mut self.standing, standing) != standing
    }
}
