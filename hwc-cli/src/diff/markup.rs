//! Lists and tables, as plain text or Markdown.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use hwc_runtime::report::harmless;

/// The columns of a table, from the left: a name, three numbers and a remark.
pub type Cells = [String; 5];

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Markdown,
}

impl Format {
    /// Words from a profile or the command line, which must stay words.
    pub fn quote(self, text: &str) -> String {
        let text = harmless(text);
        if self == Self::Text {
            return text.into();
        }
        // As code, so that nothing in it becomes a link or a mention.
        if !text.trim().is_empty() && !text.contains(['|', '\\', '<']) && !text.contains("``") {
            let is_plain = !text.contains('`') && !text.starts_with(' ');
            return if is_plain { format!("`{text}`") } else { format!("`` {text} ``") };
        }
        let entity =
            |c: char| if c.is_ascii_punctuation() { format!("&#{};", c as u32) } else { c.into() };
        format!("<code>{}</code>", String::from_iter(text.chars().map(entity)))
    }

    pub fn stress(self, text: &str) -> String {
        match self {
            Self::Text => text.into(),
            Self::Markdown => format!("**{text}**"),
        }
    }

    /// Writes lines as one block, after an empty line.
    pub fn list(self, lines: &[String], out: &mut dyn Write) -> io::Result<()> {
        let bullet = if self == Self::Markdown { "- " } else { "" };
        if !lines.is_empty() {
            writeln!(out)?;
        }
        lines.iter().try_for_each(|line| writeln!(out, "{bullet}{line}"))
    }

    /// Writes a table, after an empty line.
    pub fn table(self, header: Cells, rows: Vec<Cells>, out: &mut dyn Write) -> io::Result<()> {
        if self == Self::Markdown {
            writeln!(out, "\n| {} |\n|:--|--:|--:|--:|:--|", header.join(" | "))?;
            return rows.iter().try_for_each(|row| writeln!(out, "| {} |", row.join(" | ")));
        }
        let mut table = Table::new();
        table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
        for (at, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 3));
            if (1..=3).contains(&at) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        writeln!(out, "\n{}", table.trim_fmt())
    }
}
