//! Why a verb could not do its work.

use std::io;
use std::path::PathBuf;

/// The exit code of every [`Error`], and clap's for a wrong argument. Code 1 is left for a verb
/// that did its work and has bad news.
pub const EXIT_TROUBLE: u8 = 2;

/// Printed after `hwc: `. A verb with failures of its own adds one transparent variant.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Simulate(#[from] crate::simulate::Failure),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
}
