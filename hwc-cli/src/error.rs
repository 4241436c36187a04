//! Why a verb could not do its work.

use std::io;
use std::path::PathBuf;

use hwc_runtime::profile::ColumnError;
use hwc_runtime::report::harmless;

use crate::input;

/// The exit code of every [`Error`], and clap's for a wrong argument. Code 1 is left for a verb
/// that did its work and has bad news.
pub const EXIT_TROUBLE: u8 = 2;

/// Printed after `hwc: `. A verb with failures of its own adds one transparent variant.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Annotate(#[from] crate::annotate::Failure),
    #[error(transparent)]
    Simulate(#[from] crate::simulate::Failure),
    #[error(transparent)]
    Rename(#[from] crate::diff::RenameError),
    #[error(transparent)]
    Peak(#[from] crate::peak::PeakError),
    #[error(transparent)]
    Machine(#[from] crate::roofline::MachineError),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{}", harmless(&format!("{}: {fault}", path.display())))]
    Input { path: PathBuf, fault: input::Fault },
    #[error(
        "these files come from {count} different jobs ({}); `hwc report` takes the last one with \
         --latest, or adds them up with --all",
        harmless(files)
    )]
    Jobs { count: usize, files: String },
    #[error("the terminal failed: {0}")]
    Terminal(io::Error),
    #[error("--metric {name}: {cause}")]
    Metric { name: String, cause: ColumnError },
    #[error("{option}: the profile has no values of {name:?}; it has {known}")]
    NotCounted { option: &'static str, name: String, known: String },
    #[error(
        "--by thread: the profile has no rows by thread; record it again with this version of hwc"
    )]
    NoThreads,
    #[error("{options} only to --format {formats}")]
    Misplaced { options: &'static str, formats: &'static str },
    #[error("PAPI's script would take {} for a rank; use a folder that holds nothing else", .0.display())]
    StrayFile(PathBuf),
}
