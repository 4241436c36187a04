//! The table that a person reads.

mod charts;
mod columns;
mod grid;
mod header;
mod legend;
mod names;
mod select;
mod spread;
mod table;
mod terminal;
mod text;
mod threads;
pub mod units;

use std::io::{self, Write};

pub use charts::bin_ends;
pub use columns::{UnknownColumn, still_has_overhead, title};
pub use header::{headline, run_facts};
pub use legend::{MUTED, OPEN, OVERHEAD, THREADS, mark, meaning};
pub use names::{ShortNames, natural_order};
pub use select::{Sort, View, primary_metric};
pub use table::Table;
pub use terminal::{Stream, wants_color, width_of};
pub use text::harmless;
pub use threads::thread_rows;

use crate::profile::Profile;

/// Prints the table to standard error. A closed or full stream is ignored.
pub fn print(profile: &Profile) {
    let table = Table::new(profile).width(width_of(Some(Stream::Stderr)));
    // In one write, so that the tables of several ranks do not interleave.
    let text = table.color(wants_color(&io::stderr())).to_string();
    _ = io::stderr().write_all(text.as_bytes());
}
