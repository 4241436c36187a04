//! What the stream that a table goes to can show.

use std::io::{self, IsTerminal};

/// The width of a terminal that does not say.
const USUAL_WIDTH: usize = 100;

/// One of the two standard streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// Whether text for this stream should have colour: it is a terminal that can show it, and
/// `NO_COLOR` is not set.
pub fn wants_color(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && !anstyle_query::no_color()
        && anstyle_query::term_supports_color()
        && anstyle_query::windows::enable_ansi_colors().unwrap_or(true)
}

/// The width that a table should fit: `COLUMNS` if that is set, or else the terminal's. A pipe has
/// none, and nor has a file, for which `stream` is `None`.
pub fn width_of(stream: Option<Stream>) -> Option<usize> {
    let stated = std::env::var("COLUMNS").ok().and_then(|text| text.trim().parse().ok());
    stated.filter(|&width| width > 0).or_else(|| {
        let is_terminal = match stream? {
            Stream::Stdout => io::stdout().is_terminal(),
            Stream::Stderr => io::stderr().is_terminal(),
        };
        is_terminal.then(|| stream.and_then(window_width).unwrap_or(USUAL_WIDTH))
    })
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn window_width(stream: Stream) -> Option<usize> {
    let descriptor = match stream {
        Stream::Stdout => libc::STDOUT_FILENO,
        Stream::Stderr => libc::STDERR_FILENO,
    };
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: TIOCGWINSZ only fills in the `winsize` that it is given.
    let known = unsafe { libc::ioctl(descriptor, libc::TIOCGWINSZ, &raw mut size) } == 0;
    (known && size.ws_col > 0).then_some(size.ws_col.into())
}

#[cfg(not(unix))]
fn window_width(_: Stream) -> Option<usize> {
    None
}
