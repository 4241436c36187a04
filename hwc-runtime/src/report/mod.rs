//! The table that a person reads.

mod columns;
mod details;
mod grid;
mod legend;
mod names;
mod select;
mod table;
mod text;
pub mod units;

use std::io::{self, IsTerminal, Write};

pub use columns::title;
pub use details::bin_ends;
pub use legend::{OPEN, OVERHEAD, mark, meaning};
pub use names::ShortNames;
pub use select::{Sort, View, primary_metric};
pub use table::{Table, headline};
pub use text::harmless;

use crate::profile::Profile;

/// Whether text for this stream should have colour: it is a terminal that can show it, and
/// `NO_COLOR` is not set.
pub fn wants_color(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && !anstyle_query::no_color()
        && anstyle_query::term_supports_color()
        && anstyle_query::windows::enable_ansi_colors().unwrap_or(true)
}

/// Prints the table to standard error. A closed or full stream is ignored.
pub fn print(profile: &Profile) {
    // In one write, so that the tables of several ranks do not interleave.
    let text = Table::new(profile).color(wants_color(&io::stderr())).to_string();
    _ = io::stderr().write_all(text.as_bytes());
}
