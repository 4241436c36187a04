//! The hottest source lines of each scope, as text.

use std::fmt::Write;
use std::path::Path;

use comfy_table::{CellAlignment, Table, presets};
use hwc_runtime::profile::{COUNTED_FLOPS, Line, Profile, Row};
use hwc_runtime::report::{harmless, units};

const INSTRUCTIONS: &str = "PAPI_TOT_INS";

/// The misses that are shown where a line has them, with their headings.
const MISSES: [(&str, &str); 5] = [
    ("PAPI_L1_DCM", "L1 misses"),
    ("PAPI_L2_DCM", "L2 misses"),
    ("PAPI_L3_DCM", "L3 misses"),
    ("PAPI_L3_TCM", "L3 misses"),
    ("PAPI_BR_MSP", "Mispredicted"),
];

const MOST_SCOPES: usize = 10;
const MOST_LINES: usize = 6;
/// A line with this share of a scope's flops or misses is listed however few its instructions.
const NOTABLE: f64 = 0.2;

/// The listing for the scopes with the most instructions of their own. Empty if none has lines.
pub fn lines(profile: &Profile) -> String {
    let rows = profile.categories.iter().map(|row| (sum(row, INSTRUCTIONS), row));
    let mut rows: Vec<_> = rows.filter(|(_, row)| !row.lines.is_empty()).collect();
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut text = String::new();
    for (own, row) in rows.iter().take(MOST_SCOPES) {
        let (name, own) = (harmless(&row.name), units::count(*own));
        _ = writeln!(text, "\n{name}: {own} instructions of its own\n{}", table(row).trim_fmt());
    }
    if rows.len() > MOST_SCOPES || rows.iter().any(|(_, row)| row.lines.len() > MOST_LINES) {
        text += "\nThe profile has every line of every scope, and its page shows them.\n";
    }
    let has_misses = |row: &Row| row.lines[0].metrics.get(MISSES[0].0).is_some();
    if !rows.is_empty() && !rows.iter().any(|(_, row)| has_misses(row)) {
        text += "Add `--caches host` for each line's cache misses.\n";
    }
    text
}

fn count(line: &Line, event: &str) -> f64 {
    line.metrics.get(event).map_or(0.0, |amount| amount.as_f64())
}

fn sum(row: &Row, event: &str) -> f64 {
    row.lines.iter().map(|line| count(line, event)).sum()
}

fn percent(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.0}%", 100.0 * part / whole) } else { String::new() }
}

fn table(row: &Row) -> Table {
    let mut events = vec![(INSTRUCTIONS, "Instructions")];
    events.extend((sum(row, COUNTED_FLOPS) > 0.0).then_some((COUNTED_FLOPS, "FP ops")));
    events.extend(MISSES.iter().filter(|(event, _)| row.lines[0].metrics.get(event).is_some()));
    events.dedup_by_key(|(_, heading)| *heading);
    let totals: Vec<_> = events.iter().map(|(event, _)| sum(row, event)).collect();

    let cells = |line: Option<&Line>| {
        let mut cells = Vec::new();
        for (&(event, heading), &total) in events.iter().zip(&totals) {
            cells.push(line.map_or(heading.into(), |line| units::count(count(line, event))));
            let (heading, share) = match event {
                INSTRUCTIONS => ("Share", line.map(|it| percent(count(it, event), total))),
                COUNTED_FLOPS => {
                    ("Vector", line.map(|it| percent(count(it, "VECTOR_FLOPS"), count(it, event))))
                }
                _ => continue,
            };
            cells.push(share.unwrap_or(heading.into()));
        }
        cells.push(line.map_or("Where".into(), place));
        cells
    };
    let is_notable = |line: &Line| {
        let mut shares = events.iter().zip(&totals);
        shares.any(|((event, _), total)| count(line, event) > NOTABLE * total)
    };
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(cells(None));
    for (rank, line) in row.lines.iter().enumerate() {
        if rank < MOST_LINES || is_notable(line) {
            table.add_row(cells(Some(line)));
        }
    }
    let numbers = table.column_count() - 1;
    table
        .column_iter_mut()
        .take(numbers)
        .for_each(|it| it.set_cell_alignment(CellAlignment::Right));
    table
}

/// The file as an editor started here would open it, then the function.
fn place(line: &Line) -> String {
    let Some(file) = &line.file else { return harmless(&line.function).into() };
    let here = std::env::current_dir().unwrap_or_default();
    // A library's path is shown from the folder after the one that has a hash for its name.
    let in_library = ["/rustc/", "/registry/src/"]
        .into_iter()
        .find_map(|root| Some(Path::new(file.split_once(root)?.1.split_once('/')?.1)));
    let file = in_library.or(Path::new(file).strip_prefix(here).ok()).unwrap_or(Path::new(file));
    let number = line.line.map(|number| format!(":{number}")).unwrap_or_default();
    harmless(&format!("{}{number}  {}", file.display(), line.function)).into()
}
