//! A scope's source lines, from `hwc simulate --lines`.

use hwc_runtime::profile::{self, Amount, COUNTED_FLOPS, Row};
use hwc_runtime::report::units;

use super::cell::{Text, text};
use super::listing::{Line, Listing, share};

const MAX_LINES: usize = 500;
const INSTRUCTIONS: &str = "PAPI_TOT_INS";
const VECTOR_FLOPS: &str = "VECTOR_FLOPS";
/// The columns after the flops. Each is dropped unless some line has a count in it.
const MISSES: [(&str, &str); 4] = [
    ("PAPI_L1_DCM", "L1"),
    ("PAPI_L2_DCM", "L2"),
    ("PAPI_L3_DCM", "L3"),
    ("PAPI_BR_MSP", "Branch"),
];

/// The hottest line first, as the profile has them.
pub fn listing(row: &Row) -> Option<Listing> {
    let all: f64 = row.lines.iter().filter_map(|line| count(line, INSTRUCTIONS)).sum();
    let line = |line: &profile::Line| {
        let cell = |event| Some(Text::plain(&units::count(count(line, event)?)));
        let percent = |part: f64, whole| Text::plain(&units::percent(share(part, whole)));
        let vector = line.metrics.get(VECTOR_FLOPS).zip(count(line, COUNTED_FLOPS));
        let cells = [
            count(line, INSTRUCTIONS).map(|instructions| percent(instructions, all)),
            cell(INSTRUCTIONS),
            cell(COUNTED_FLOPS),
            vector.map(|(vector, flops)| percent(vector.as_f64(), flops)),
        ];
        Line {
            cells: cells.into_iter().chain(MISSES.map(|it| cell(it.0))).collect(),
            ..place(line)
        }
    };
    let heads =
        ["Line", "Share", "Instr.", "Flops", "Vector"].into_iter().chain(MISSES.map(|it| it.1));
    let has_misses =
        row.lines.iter().any(|line| MISSES.iter().any(|it| count(line, it.0).is_some()));
    let remark =
        if has_misses { "simulated self counts and misses" } else { "simulated self counts" };
    Listing::new("Source lines", remark, heads, row.lines.iter().map(line), MAX_LINES)
}

/// `None` for 0 too, so that the few counts that matter stand out.
fn count(line: &profile::Line, event: &str) -> Option<f64> {
    line.metrics.get(event).copied().map(Amount::as_f64).filter(|&count| count > 0.0)
}

/// A whole path would push the line's number out of sight, so it shows only under the pointer.
fn place(line: &profile::Line) -> Line {
    let function = text(&line.function);
    let Some(path) = &line.file else { return Line { name: function, ..Line::default() } };
    let number = line.line.map(|number| format!(":{number}")).unwrap_or_default();
    let file = path.rsplit('/').next().unwrap_or(path);
    Line {
        name: text(&format!("{file}{number}")),
        about: Some(format!("{}{number}\n{function}", text(path))),
        note: Some(function),
        ..Line::default()
    }
}
