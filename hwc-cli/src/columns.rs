//! Rows of text in plain aligned columns.

use comfy_table::{Table, presets};

/// The rows as lines, each indented by `indent` spaces, with no newline after the last.
pub fn aligned(indent: u16, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((if index == 0 { indent } else { 2 }, 0));
    }
    table.trim_fmt()
}
