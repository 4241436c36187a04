//! Where a verb's results and messages go. Unlike `println!`, nothing here panics on a closed pipe.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use clap::ValueEnum;
use hwc_runtime::report::harmless;

use crate::error::Error;

/// Writes a result to `path`, whole or not at all, or to standard output if there is no path or it
/// is `-`. A reader that has gone away is not an error, so the verb's exit code stands.
pub fn write(
    path: Option<&Path>,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let path = file(path);
    let written = match path {
        Some(path) => hwc_runtime::output::write_whole(path, content),
        None => {
            let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
            content(&mut out).and_then(|()| out.flush())
        }
    };
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Write { path: path.unwrap_or(Path::new("standard output")).into(), cause })
        }
        _ => Ok(()),
    }
}

/// The file that an `-o` option names, if it names one.
pub fn file(path: Option<&Path>) -> Option<&Path> {
    path.filter(|&path| path != Path::new("-"))
}

/// The format that a file's extension names.
pub fn format_of<Format: ValueEnum>(path: &Path) -> Option<Format> {
    Format::from_str(path.extension()?.to_str()?, true).ok()
}

/// Writes a message to standard error, with nothing in it that could steer a terminal.
pub fn tell(message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(harmless).collect();
    // There is nowhere left to report a failure.
    _ = io::stderr().write_all(format!("hwc: {}\n", lines.join("\n")).as_bytes());
}
