//! The environment variables that ask for files.

use std::ffi::{CStr, OsString};
use std::time::Duration;

use crate::source;

pub const OUTPUT: Variable = Variable(c"HWC_OUTPUT");
pub const OUTPUT_EVERY: Variable = Variable(c"HWC_OUTPUT_EVERY");
pub const TRACE: Variable = Variable(c"HWC_TRACE");
pub const TRACE_LIMIT: Variable = Variable(c"HWC_TRACE_LIMIT");

#[derive(Clone, Copy)]
pub struct Variable(pub &'static CStr);

impl Variable {
    pub fn name(self) -> &'static str {
        self.0.to_str().unwrap_or_default()
    }

    /// The value as it was typed, unless it is blank.
    pub fn value(self) -> Option<OsString> {
        if let Some(pattern) = source::collector() {
            return self.under_collector(pattern).map(Into::into);
        }
        super::environment::var(self.name())
            .filter(|it| !it.as_encoded_bytes().trim_ascii().is_empty())
    }

    /// Whether it has a value. On Unix this neither allocates nor locks. It is not for the saver.
    #[allow(unsafe_code)]
    pub fn is_set(self) -> bool {
        if let Some(pattern) = source::collector() {
            return self.under_collector(pattern).is_some();
        }
        #[cfg(unix)]
        // SAFETY: the name is a C string, and so is a value that `getenv` finds. Whoever sets a
        // variable while other threads run has promised that none reads one.
        return unsafe {
            let value = libc::getenv(self.0.as_ptr());
            !value.is_null() && !CStr::from_ptr(value).to_bytes().trim_ascii().is_empty()
        };
        #[cfg(not(unix))]
        self.value().is_some()
    }

    /// `hwc simulate` collects the profile, whatever the environment says, and wants no other file.
    fn under_collector(self, pattern: &str) -> Option<&str> {
        (self.0 == OUTPUT.0).then_some(pattern)
    }

    /// The value as `parse` reads it. One that it cannot read gives a message and `fallback`.
    pub fn parsed<T>(self, parse: fn(&str) -> Option<T>, fallback: &str) -> Option<T> {
        let value = self.value()?;
        parse(&value.to_string_lossy()).or_else(|| {
            let name = self.name();
            super::save::tell(format_args!(
                "{name}={value:?} is not a number with a unit, such as {fallback}; using {fallback}"
            ));
            parse(fallback)
        })
    }
}

/// Reads a time such as `10s`, `1.5 min` or `200ns`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let units: [(&[&str], f64); 6] = [
        (&["ns"], 1e-9),
        (&["us", "µs"], 1e-6),
        (&["ms"], 1e-3),
        (&["", "s", "sec", "secs", "second", "seconds"], 1.0),
        (&["m", "min", "mins", "minute", "minutes"], 60.0),
        (&["h", "hour", "hours"], 3600.0),
    ];
    Duration::try_from_secs_f64(quantity(text, &units)?).ok()
}

/// Reads a size such as `256MB` or `1 GiB`. A bare number is bytes.
pub fn parse_bytes(text: &str) -> Option<u64> {
    let units: [(&[&str], f64); 8] = [
        (&["", "b"], 1.0),
        (&["k", "kb"], 1e3),
        (&["m", "mb"], 1e6),
        (&["g", "gb"], 1e9),
        (&["t", "tb"], 1e12),
        (&["kib"], 1024.0),
        (&["mib"], 1024.0 * 1024.0),
        (&["gib"], 1024.0 * 1024.0 * 1024.0),
    ];
    quantity(text, &units).map(|bytes| bytes as u64)
}

fn quantity(text: &str, units: &[(&[&str], f64)]) -> Option<f64> {
    let text = text.trim();
    let number = text.trim_end_matches(char::is_alphabetic);
    let is_unit = |name: &&str| name.eq_ignore_ascii_case(&text[number.len()..]);
    let (_, scale) = units.iter().find(|(names, _)| names.iter().any(is_unit))?;
    Some(number.trim().parse::<f64>().ok()? * scale).filter(|&quantity| quantity >= 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_sizes_are_read_as_people_type_them() {
        for text in ["90", "90s", " 90 S\r", "1.5min", "1.5 m", "90000ms", "9e1 seconds"] {
            assert_eq!(parse_duration(text), Some(Duration::from_secs(90)), "{text}");
        }
        for text in ["", "s", "-1s", "10 parsecs", "inf", "NaN s", "1,5s"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
        assert_eq!(parse_bytes("2 gb"), Some(2_000_000_000));
        assert_eq!(parse_bytes("1.5MiB"), Some(3 << 19));
    }
}
