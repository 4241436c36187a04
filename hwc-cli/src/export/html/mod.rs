//! One self-contained page. Every number is formatted here, and the scripts only lay them out.

mod data;
mod rows;

use std::io::{self, Write};

use hwc_runtime::profile::Profile;

const SCRIPT: &str = concat!(
    include_str!("dom.js"),
    include_str!("flame.js"),
    include_str!("table.js"),
    include_str!("charts.js"),
    include_str!("page.js"),
);

/// Writes the page.
pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    // With no `<` in it, no name can end the script element or open a comment.
    let data = serde_json::to_string(&data::Page::of(profile))?.replace('<', "\\u003c");
    let style = include_str!("page.css");
    write!(out, include_str!("page.html"), style = style, data = data, script = SCRIPT)
}
