//! What the environment asks of the recorder.

use std::sync::OnceLock;

use super::filter::Filter;
use crate::event::Event;
use crate::{env, heap, output, source};

static SETTINGS: OnceLock<Settings> = OnceLock::new();

#[derive(Clone, Copy, Default)]
pub struct Settings {
    /// `HWC_DISABLE`.
    pub is_disabled: bool,
    /// `HWC_EVENTS`.
    pub events: &'static [Event],
    /// `HWC_FILTER`.
    pub filter: Filter,
    /// `HWC_MUTE_BELOW` in nanoseconds, or its text if that is not a time.
    pub mute_below: Option<Result<f64, &'static str>>,
    /// `HWC_METRICS`.
    pub metrics: &'static str,
    /// Whether `HWC_RECIPES` is set.
    pub has_recipes: bool,
    /// Whether wall time means anything, which it does not in a simulation.
    pub has_time: bool,
}

/// Reads the environment, the first time, which may take locks. Reading it later could race with
/// a C library's `setenv`, since a snapshot can run on a thread of hwc's own.
pub fn load() -> &'static Settings {
    SETTINGS.get_or_init(|| {
        let is_no = |value: &str| {
            ["0", "false", "no", "off"].iter().any(|no| no.eq_ignore_ascii_case(value))
        };
        let names = env::var(c"HWC_EVENTS").unwrap_or_default();
        let mute_below = env::var(c"HWC_MUTE_BELOW").filter(|_| !source::measures_every_call());
        // A bare number would be seconds, which nobody means here.
        let nanoseconds = |text: &str| {
            let time = output::parse_duration(text).filter(|_| text.ends_with(char::is_alphabetic));
            time.map(|time| time.as_nanos() as f64)
        };
        Settings {
            is_disabled: env::var(c"HWC_DISABLE").is_some_and(|value| !is_no(value)),
            events: heap::collect(Event::parse_list(names)).leak(),
            filter: Filter(env::var(c"HWC_FILTER").unwrap_or_default()),
            mute_below: mute_below.map(|text| nanoseconds(text).ok_or(text)),
            metrics: env::var(c"HWC_METRICS").unwrap_or_default(),
            has_recipes: env::var(c"HWC_RECIPES").is_some(),
            has_time: source::resolve(Event::WallTime).is_ok(),
        }
    })
}

/// The settings, if they have been read.
pub fn loaded() -> Option<&'static Settings> {
    SETTINGS.get()
}
