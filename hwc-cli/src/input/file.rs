//! Finding and reading profile files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hwc_runtime::output::timeline;
use hwc_runtime::profile::{Profile, ReadError, Run};

/// Far above a profile of 65,536 categories, and keeps an endless stream from filling memory.
const MAX_FILE_BYTES: u64 = 1 << 31;

/// Why a path gave no profile.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Content(#[from] ReadError),
    #[error("the file is larger than 2 GiB, the limit for a profile")]
    TooLarge,
    #[error("this is a timeline, not a profile; open it in Perfetto or Chrome")]
    Timeline,
    #[error("the folder holds no profiles (folders inside it are not searched)")]
    EmptyFolder,
    #[error("this file is an input, and -o would overwrite it")]
    IsOutput,
}

/// A file of which only the head has been parsed.
pub struct Source {
    pub path: PathBuf,
    pub run: Run,
    pub written: Option<SystemTime>,
    /// All of a pipe, which can be read only once.
    piped: Option<Vec<u8>>,
}

impl Source {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let piped = if path == Path::new("-") {
            Some(read_all(io::stdin(), 0)?)
        } else if !path.is_file() {
            Some(read_all(File::open(path)?, 0)?)
        } else {
            None
        };
        let head = match &piped {
            Some(bytes) => Run::from_json_head(&bytes[..]),
            None => Run::from_json_head(File::open(path)?),
        };
        let written = path.metadata().and_then(|file| file.modified()).ok();
        let mut source = Self { path: path.into(), run: Run::default(), written, piped };
        // Another tool may have put the keys in another order. If not, this says what is wrong.
        source.run = head.map_or_else(|| source.read().map(|profile| profile.run), Ok)?;
        Ok(source)
    }

    pub fn read(&self) -> Result<Profile, Fault> {
        let parse = |bytes: &[u8]| match bytes.starts_with(timeline::SIGNATURE.as_bytes()) {
            true => Err(Fault::Timeline),
            false => Ok(Profile::from_json(bytes)?),
        };
        if let Some(bytes) = &self.piped {
            return parse(bytes);
        }
        let file = File::open(&self.path)?;
        parse(&read_all(&file, file.metadata()?.len())?)
    }
}

fn read_all(source: impl Read, size: u64) -> Result<Vec<u8>, Fault> {
    if size > MAX_FILE_BYTES {
        return Err(Fault::TooLarge);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    if source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(Fault::TooLarge);
    }
    Ok(bytes)
}

/// The `.json` files of a folder or, if it has none, all its files. Hidden ones are drafts, and
/// timelines may share the folder.
pub fn list_folder(folder: &Path) -> io::Result<Vec<PathBuf>> {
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
    files.retain(|file| !is_timeline(file));
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}

fn is_timeline(path: &Path) -> bool {
    let mut head = [0; timeline::SIGNATURE.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
        && head == timeline::SIGNATURE.as_bytes()
}
