//! Giving a profile a name that no other process of its run holds.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self};
use std::iter;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::family::{Kin, kin};
use super::file::draft;
use super::pattern::tagged;
use crate::profile::{Profile, Run};

/// Saves `profile` as `path` if it may have that, and else beside it. A `guest` never may.
pub(super) fn save(profile: &Profile, path: &Path, guest: bool) -> io::Result<PathBuf> {
    let profile = with_job_of_run(profile, path);
    let run = &profile.run;
    let mut draft = draft(path, |out| profile.write_json(out))?;
    let own = (!guest).then(|| path.to_owned());
    for name in own.into_iter().chain(side_names(path, run.pid)) {
        match claim(draft, &name, run, name == path)? {
            Some(refused) => draft = refused,
            None => return Ok(name),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

/// An orphan cannot name its job, but can learn it from the profile that its parent left.
fn with_job_of_run<'a>(profile: &'a Profile, path: &Path) -> Cow<'a, Profile> {
    let mut profile = Cow::Borrowed(profile);
    if profile.run.rank.is_none()
        && let Some(other) = File::open(path).ok().as_ref().and_then(Run::from_json_head)
        && other.job != profile.run.job
        && kin(&profile.run, &other) == Kin::Elder
    {
        profile.to_mut().run.job = other.job;
    }
    profile
}

/// The names for a process that does not get `path`. Its id can recur within a run.
fn side_names(path: &Path, pid: u32) -> impl Iterator<Item = PathBuf> {
    iter::once(tagged(path, pid))
        .chain((2..u32::MAX).map(move |n| tagged(path, format!("{pid}-{n}"))))
}

/// Renames `draft` to `name`, or hands it back if another process of the run keeps that name.
fn claim(
    mut draft: NamedTempFile,
    name: &Path,
    run: &Run,
    may_displace: bool,
) -> io::Result<Option<NamedTempFile>> {
    loop {
        draft = match draft.persist_noclobber(name) {
            Ok(_) => return Ok(None),
            Err(taken) => taken.file,
        };
        let Ok(existing) = File::open(name) else {
            // Unreadable, just moved aside, or on a file system that has only plain renames.
            return match draft.persist_noclobber(name) {
                Err(taken) if File::open(name).is_ok() => {
                    claim(taken.file, name, run, may_displace)
                }
                Err(failed) => replace(failed.file, name),
                Ok(_) => Ok(None),
            };
        };
        if !hold(&existing, name) {
            continue;
        }
        match Run::from_json_head(&existing).map(|other| (kin(run, &other), other.pid)) {
            None | Some((Kin::Stranger, _)) => {
                // Windows cannot replace an open file, and elsewhere the lock must outlast this.
                let _held = cfg!(unix).then_some(existing);
                return replace(draft, name);
            }
            Some((Kin::Junior, pid)) if may_displace => {
                let free = side_names(name, pid).find(|side| !side.exists());
                fs::rename(name, free.ok_or(io::ErrorKind::AlreadyExists)?)?;
            }
            Some(_) => return Ok(Some(draft)),
        }
    }
}

fn replace(draft: NamedTempFile, name: &Path) -> io::Result<Option<NamedTempFile>> {
    draft.persist(name)?;
    Ok(None)
}

/// Locks `file` until it is closed, so that of two processes only one finds it stale and replaces
/// it. False if `name` has by then gone to another file.
#[cfg(unix)]
fn hold(file: &File, name: &Path) -> bool {
    use rustix::fs::{FlockOperation, flock};
    use std::os::unix::fs::MetadataExt;

    // A lock that someone else holds for good, or that the file system lacks, must not stop an exit.
    for _ in 0..2000 {
        if flock(file, FlockOperation::NonBlockingLockExclusive)
            != Err(rustix::io::Errno::WOULDBLOCK)
        {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    file.metadata().map(|held| held.ino()).ok() == name.metadata().map(|named| named.ino()).ok()
}

#[cfg(not(unix))]
fn hold(_: &File, _: &Path) -> bool {
    true
}
