//! Writing a file whole or not at all.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Write};
#[cfg(unix)]
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process;

/// Linux's own limit on a chain of symbolic links.
const MAX_LINKS: usize = 40;

/// Writes what `content` produces to `path`, making missing folders. A regular file appears whole
/// or stays as it was; a symbolic link is followed; a device or pipe is written in place.
pub fn write_whole(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    super::signals::without_write_signals(|| match Target::of(path)? {
        Target::Stream(stream) => fill(&stream.open()?, content),
        Target::File(path) => Draft::write(&path, content)?.0.replace(&path),
    })
}

/// What a path stands for.
pub(super) enum Target {
    /// Something that a rename would destroy: a device, a pipe, or an open descriptor.
    Stream(Stream),
    /// A regular file, present or not, with links followed.
    File(PathBuf),
}

impl Target {
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            if is_descriptor(&path) {
                return Ok(Self::Stream(Stream(path)));
            }
            match path.symlink_metadata() {
                Ok(found) if found.is_symlink() => path = folder(&path).join(path.read_link()?),
                Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
                Ok(found) if !found.is_file() => return Ok(Self::Stream(Stream(path))),
                _ => return Ok(Self::File(path)),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }
}

pub(super) struct Stream(PathBuf);

impl Stream {
    /// For a named pipe, this waits for a reader.
    pub fn open(&self) -> io::Result<File> {
        // A duplicate shares the offset with the program's other output, and works for a socket.
        #[cfg(unix)]
        match self.0.file_name().and_then(|name| name.to_str()).filter(|_| is_descriptor(&self.0)) {
            Some("1") => return io::stdout().as_fd().try_clone_to_owned().map(File::from),
            Some("2") => return io::stderr().as_fd().try_clone_to_owned().map(File::from),
            _ => {}
        }
        File::options().append(true).open(&self.0)
    }
}

/// Whether this is a path such as `/proc/self/fd/1`, where `/dev/stdout` leads.
fn is_descriptor(path: &Path) -> bool {
    let descriptors = Path::new("/dev/fd").canonicalize().ok();
    cfg!(unix) && descriptors.is_some() && folder(path).canonicalize().ok() == descriptors
}

/// The folder that holds `path`.
pub(super) fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A finished, hidden file that is waiting for its name, and is removed if it gets none.
pub(super) struct Draft(PathBuf);

impl Draft {
    /// Writes a draft beside `path`, and returns it with its file, still open.
    pub fn write(
        path: &Path,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<(Self, File)> {
        fs::create_dir_all(folder(path))?;
        let name =
            folder(path).join(format!(".hwc-{:016x}", RandomState::new().hash_one(process::id())));
        let file = File::create_new(&name)?;
        let draft = Self(name);
        if let Ok(replaced) = path.metadata() {
            // Some file systems have no permissions to set.
            _ = file.set_permissions(replaced.permissions());
        }
        fill(&file, content)?;
        // A network file system reports a full quota only now.
        file.sync_data()?;
        Ok((draft, file))
    }

    pub fn replace(&self, path: &Path) -> io::Result<()> {
        fs::rename(&self.0, path)
    }

    /// False if `path` is taken, or the file system has no hard links.
    pub fn create(&self, path: &Path) -> bool {
        fs::hard_link(&self.0, path).is_ok()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

fn fill(file: &File, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    content(&mut out)?;
    out.flush()
}
