//! A lock that tells whether another running process means to write the same file.
//!
//! Each holds a shared lock on a hidden file beside it, from its first scope to its end. These are
//! POSIX record locks: they end with their process, and a forked child does not inherit them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub struct Presence {
    path: PathBuf,
    /// Never closed, since the program may have closed the descriptor and reused its number.
    _file: std::mem::ManuallyDrop<File>,
    /// Whether no other process was there.
    pub is_first: bool,
}

impl Presence {
    /// `None` if the folder cannot be written or the file system has no locks.
    pub fn announce(output: &Path) -> Option<Self> {
        let mut name = OsString::from(".");
        name.extend([output.file_name()?, ".lock".as_ref()]);
        let path = output.with_file_name(name);
        fs::create_dir_all(super::file::folder(&path)).ok()?;
        // An exclusive lock lasts only a moment, unless its holder has been suspended.
        for _ in 0..1000 {
            let file = File::options().read(true).append(true).create(true).open(&path).ok()?;
            let Some(is_first) = system::try_lock(&file, true) else {
                _ = fs::remove_file(&path);
                return None;
            };
            if system::try_lock(&file, false)? && system::is_named(&file, &path) {
                return Some(Self { path, _file: std::mem::ManuallyDrop::new(file), is_first });
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        None
    }

    /// Unlocks. The last process to leave removes the file.
    pub fn leave(self) {
        let open = || File::options().read(true).append(true).open(&self.path);
        // Closing any descriptor of a file drops the process's locks on it. Doing so first means
        // that of two processes that leave together, one finds itself the last.
        drop(open());
        if let Ok(file) = open()
            && system::try_lock(&file, true) == Some(true)
            && system::is_named(&file, &self.path)
        {
            _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod system {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

    /// Whether the lock was taken, or `None` if there are no locks here.
    pub fn try_lock(file: &File, exclusive: bool) -> Option<bool> {
        // SAFETY: all zeros is a `flock` that covers the whole file, and the descriptor is open.
        let result = unsafe {
            let mut lock: libc::flock = std::mem::zeroed();
            lock.l_type = if exclusive { libc::F_WRLCK } else { libc::F_RDLCK } as _;
            libc::fcntl(file.as_raw_fd(), libc::F_SETLK, &lock)
        };
        (result == 0 || [libc::EAGAIN, libc::EACCES].contains(&errno::errno().0))
            .then_some(result == 0)
    }

    /// False if the last holder removed the file after it was opened.
    pub fn is_named(file: &File, path: &Path) -> bool {
        file.metadata().map(|it| it.ino()).ok() == path.metadata().map(|it| it.ino()).ok()
    }
}

#[cfg(not(unix))]
mod system {
    pub fn try_lock(_: &std::fs::File, _: bool) -> Option<bool> {
        None
    }

    pub fn is_named(_: &std::fs::File, _: &std::path::Path) -> bool {
        true
    }
}
