//! Writing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Linux's own limit on a chain of symbolic links.
const MAX_LINKS: usize = 40;

/// Writes what `content` produces to `path`, making missing folders. A regular file appears whole
/// or stays as it was; a symbolic link is followed; a device or pipe is written in place.
pub fn write_whole(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    match Target::of(path)? {
        Target::Stream(stream) => fill(&stream, content),
        Target::File(path) => {
            draft(&path, content)?.persist(&path)?;
            Ok(())
        }
    }
}

/// What a path stands for.
pub(super) enum Target {
    /// Something that a rename would destroy: a device, a pipe, or an open descriptor.
    Stream(File),
    /// A regular file, present or not, with links followed.
    File(PathBuf),
}

impl Target {
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            if let Some(stream) = descriptor(&path) {
                return stream.map(Self::Stream);
            }
            match path.symlink_metadata() {
                Ok(found) if found.is_symlink() => path = folder(&path).join(path.read_link()?),
                Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
                Ok(found) if !found.is_file() => return append_to(&path).map(Self::Stream),
                _ => return Ok(Self::File(path)),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }
}

/// Opens a path such as `/proc/self/fd/1`, where `/dev/stdout` leads. The file behind it is open
/// already, and may hold the program's other output.
#[cfg(unix)]
fn descriptor(path: &Path) -> Option<io::Result<File>> {
    use std::os::fd::AsFd;

    if folder(path).canonicalize().ok()? != Path::new("/dev/fd").canonicalize().ok()? {
        return None;
    }
    // A duplicate shares the offset, and works for a socket too.
    Some(match path.file_name()?.to_str() {
        Some("1") => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        Some("2") => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        _ => append_to(path),
    })
}

#[cfg(not(unix))]
fn descriptor(_: &Path) -> Option<io::Result<File>> {
    None
}

fn append_to(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}

/// The folder that holds `path`.
pub(super) fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A finished, hidden file beside `path`, which is removed unless it is renamed.
pub(super) fn draft(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder(path))?;
    // Made by `File`, so that the umask decides who may read it.
    let draft = tempfile::Builder::new()
        .prefix(".hwc-")
        .make_in(folder(path), |name| File::create_new(name))?;
    if let Ok(replaced) = path.metadata() {
        // Some file systems have no permissions to set.
        _ = draft.as_file().set_permissions(replaced.permissions());
    }
    fill(draft.as_file(), content)?;
    // A network file system reports a full quota only now.
    draft.as_file().sync_data()?;
    Ok(draft)
}

fn fill(file: &File, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    content(&mut out)?;
    out.flush()
}
