//! Numbers, text and marks as the page's scripts take them.

use hwc_runtime::profile::{Status, Value};
use hwc_runtime::report::{self, harmless};
use serde::{Serialize, Serializer};

use crate::export::Unit;

/// A number for the scripts to sort by and to format. It is written alone if it was measured,
/// and else with the index of its status in [`statuses`].
#[derive(Clone, Copy)]
pub struct Cell(pub Value);

impl Cell {
    pub fn new(number: f64, status: Status) -> Self {
        Self(Value { number, status })
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.status {
            Status::Measured => Short(self.0.number).serialize(serializer),
            status => (Short(self.0.number), status as u8).serialize(serializer),
        }
    }
}

/// A number in few characters: whole if it is, and else to seven digits, of which three are shown.
#[derive(Clone, Copy)]
pub struct Short(pub f64);

impl Serialize for Short {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            number if number as u64 as f64 == number => serializer.serialize_u64(number as u64),
            number if (number as f32).is_normal() => serializer.serialize_f32(number as f32),
            number => serializer.serialize_f64(number),
        }
    }
}

/// Finished text, and the index of its status in [`statuses`].
#[derive(Clone, Serialize)]
pub struct Text(String, u8);

impl Text {
    pub fn new(words: &str, status: Status) -> Self {
        Self(text(words), status as u8)
    }

    pub fn plain(words: &str) -> Self {
        Self::new(words, Status::Measured)
    }

    pub fn of(value: Value, unit: Unit) -> Self {
        Self::new(&unit.show(value.number), value.status)
    }
}

/// A mark beside a number, and its line in the legend.
#[derive(Serialize)]
pub struct Sign {
    mark: &'static str,
    meaning: String,
}

impl From<(&'static str, &'static str)> for Sign {
    fn from((mark, meaning): (&'static str, &'static str)) -> Self {
        Self { mark, meaning: meaning.into() }
    }
}

/// The sign of each status.
pub fn statuses() -> Vec<Sign> {
    let meaning = |status| format!("{status}: {}", report::meaning(status));
    Status::ALL.map(|status| Sign { mark: report::mark(status), meaning: meaning(status) }).into()
}

/// Words from a profile, with control characters made visible.
pub fn text(text: &str) -> String {
    harmless(text).into_owned()
}

/// As [`text`], but line breaks stay.
pub fn lines(note: &str) -> String {
    Vec::from_iter(note.lines().map(harmless)).join("\n")
}
