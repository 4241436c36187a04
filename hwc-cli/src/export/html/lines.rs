//! A scope's source lines, from `hwc simulate --lines`.

use hwc_runtime::profile::{self, Amount, COUNTED_FLOPS, Row, Status};
use hwc_runtime::report::units;

use super::cell::{Text, text};
use super::listing::{Line, Listing, share};
use super::titles::title;

const MAX_LINES: usize = 500;
const INSTRUCTIONS: &str = "PAPI_TOT_INS";
const VECTOR_FLOPS: &str = "VECTOR_FLOPS";
/// The columns after the flops. Each is dropped unless some line has a count in it.
const MISSES: [&str; 4] = ["PAPI_L1_DCM", "PAPI_L2_DCM", "PAPI_L3_DCM", "PAPI_BR_MSP"];

/// The hottest line first, as the profile has them.
pub fn listing(row: &Row) -> Option<Listing> {
    let all: f64 = row.lines.iter().filter_map(|line| count(line, INSTRUCTIONS)).sum();
    let line = |line: &profile::Line| {
        let cell = |event| Some(Text::new(&units::count(count(line, event)?), Status::Simulated));
        let percent = |part: f64, whole| Text::plain(&units::percent(share(part, whole)));
        let vector = line.metrics.get(VECTOR_FLOPS).zip(count(line, COUNTED_FLOPS));
        let cells = [
            count(line, INSTRUCTIONS).map(|instructions| percent(instructions, all)),
            cell(INSTRUCTIONS),
            cell(COUNTED_FLOPS),
            vector.map(|(vector, flops)| percent(vector.as_f64(), flops)),
        ];
        Line { cells: cells.into_iter().chain(MISSES.map(cell)).collect(), ..place(line) }
    };
    let heads =
        ["Line", "Share", INSTRUCTIONS, COUNTED_FLOPS, "Vectorised"].into_iter().chain(MISSES);
    Listing::new(
        "Source lines",
        "self counts",
        heads.map(title),
        row.lines.iter().map(line),
        MAX_LINES,
    )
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
