//! Self-contained pages. The Rust here decides what a page says, and `script/` lays it out.

mod cell;
mod columns;
mod details;
mod diff;
mod distribution;
mod lines;
mod listing;
mod overviews;
mod page;
mod roofline;
mod rows;
mod titles;

use std::io::{self, Write};

use hwc_runtime::profile::Profile;
use serde::Serialize;

use crate::diff::comparison::Comparison;

/// Joins files of `script/` into one module. Each may use those before it.
macro_rules! script {
    ($($name:literal),*) => { concat!($(include_str!(concat!("script/", $name, ".js")), "\n"),*) };
}

/// Writes the page of one profile.
pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let script = script!(
        "dom", "units", "listing", "plot", "charts", "model", "rows", "address", "flame", "table",
        "detail", "roofline", "page"
    );
    write_document(include_str!("profile.html"), &page::Page::of(profile)?, script, out)
}

/// Writes the page that compares two. See [`diff::Page::of`] for the options.
pub fn write_diff(
    comparison: &Comparison,
    shows_all: bool,
    max_rows: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let data = diff::Page::of(comparison, shows_all, max_rows);
    write_document(include_str!("diff.html"), &data, script!("dom", "listing", "diff"), out)
}

fn write_document(
    main: &str,
    data: &impl Serialize,
    script: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    // With no `<` in it, no name can end the script element or open a comment.
    let data = serde_json::to_string(data)?.replace('<', "\\u003c");
    let style = include_str!("page.css");
    write!(out, include_str!("page.html"), style = style, main = main, data = data, script = script)
}
