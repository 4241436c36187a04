//! `hwc annotate`: writes the attribute into source files, or takes it out again.

mod source;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

use crate::error::Error;
use crate::sink;
use source::Edited;

/// Put #[hwc::count_events] on every function, impl and trait in Rust source files.
///
/// Items that have the attribute already are left alone. If any file cannot be read or parsed,
/// none is changed.
#[derive(clap::Args)]
pub struct Args {
    /// Files, or folders to search for .rs files.
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The attribute's arguments, such as 'WALL_TIME, sample = 100'.
    #[arg(long, value_name = "ARGUMENTS")]
    with: Option<String>,
    /// Take out the attributes that the same command without --remove writes.
    #[arg(long)]
    remove: bool,
}

/// Why no file was changed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{}:{}: {cause}; no file was changed", path.display(), cause.span().start().line)]
    Syntax { path: PathBuf, cause: syn::Error },
    #[error("{} has no .rs file", .0.display())]
    NoSource(PathBuf),
    #[error("--with {0:?}: expected events and options with commas between them")]
    Arguments(String),
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Error> {
        let attribute = attribute(self.with.as_deref().unwrap_or_default().trim())?;
        let edit = if self.remove { source::remove } else { source::insert };
        let mut files = Vec::new();
        for path in &self.paths {
            files.extend(source_files(path)?);
        }
        files.sort();
        files.dedup();

        let mut changes = Vec::new();
        for path in files {
            let text = fs::read_to_string(&path).map_err(|cause| unreadable(&path, cause))?;
            match edit(&text, &attribute) {
                Ok(Edited { count: 0, .. }) => {}
                Ok(edited) => changes.push((path, edited)),
                Err(cause) => return Err(Failure::Syntax { path, cause }.into()),
            }
        }
        for (path, edited) in &changes {
            sink::write(Some(path), |out| out.write_all(edited.text.as_bytes()))?;
        }
        let count = changes.iter().map(|(_, edited)| edited.count).sum();
        let verb = if self.remove { "removed" } else { "added" };
        let (attributes, files) = (counted(count, "attribute"), counted(changes.len(), "file"));
        sink::tell(format_args!("{verb} {attributes} in {files}"));
        Ok(ExitCode::SUCCESS)
    }
}

fn attribute(arguments: &str) -> Result<String, Failure> {
    if arguments.is_empty() {
        return Ok("#[hwc::count_events]".into());
    }
    if !source::are_arguments(arguments) {
        return Err(Failure::Arguments(arguments.into()));
    }
    Ok(format!("#[hwc::count_events({arguments})]"))
}

/// The file at `root`, or the .rs files under it. A search follows no link, and passes over hidden
/// folders and cargo's build folders, which it marks with a `CACHEDIR.TAG`.
fn source_files(root: &Path) -> Result<Vec<PathBuf>, Failure> {
    let resolved = fs::canonicalize(root).map_err(|cause| unreadable(root, cause))?;
    if resolved.is_file() {
        return Ok(vec![resolved]);
    }
    let is_searched = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !(is_hidden || entry.path().join("CACHEDIR.TAG").exists())
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(resolved).into_iter().filter_entry(is_searched) {
        let entry = entry.map_err(|cause| unreadable(root, cause.into()))?;
        if entry.file_type().is_file() && entry.path().extension().is_some_and(|it| it == "rs") {
            files.push(entry.into_path());
        }
    }
    if files.is_empty() { Err(Failure::NoSource(root.into())) } else { Ok(files) }
}

fn unreadable(path: &Path, cause: io::Error) -> Failure {
    Failure::Read { path: path.into(), cause }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
