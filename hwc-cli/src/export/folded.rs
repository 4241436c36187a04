//! Folded stacks: one line per call path, with its self value.

use std::io::{self, Write};

use hwc_runtime::profile::{Profile, WALL_TIME};
use hwc_runtime::report::{harmless, primary_metric};

use super::{additive, exclusive};
use crate::error::Error;
use crate::sink;

/// The metric that `asked` names, in any letter case, or else the one that the table leads with.
pub fn weight<'a>(profile: &'a Profile, asked: Option<&str>) -> Result<&'a str, Error> {
    let Some(asked) = asked else {
        let metric = primary_metric(profile);
        if metric != WALL_TIME {
            sink::tell(format_args!(
                "note: The profile has no times, so the stacks carry {metric}."
            ));
        }
        return Ok(metric);
    };
    let known = additive(profile);
    let found = known.iter().find(|name| name.eq_ignore_ascii_case(asked.trim()));
    found.copied().ok_or_else(|| Error::NotCounted {
        option: "--weight",
        name: asked.into(),
        known: known.join(", "),
    })
}

pub fn write(profile: &Profile, metric: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut stack = Vec::new();
    for (depth, node) in profile.walk() {
        stack.truncate(depth);
        stack.push(frame(&node.name));
        if let Some(value @ 1..) = exclusive(node, metric).map(|value| value.as_u64()) {
            writeln!(out, "{} {value}", stack.join(";"))?;
        }
    }
    Ok(())
}

/// The format has no escapes: `;` ends a frame, `# ` begins a comment, spaces at either end are
/// dropped, and a last word that is a number is taken for a second value.
fn frame(name: &str) -> String {
    let name = harmless(name).replace(';', ",");
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let is_misread = name.trim() != name
        || name.starts_with("# ")
        || name.rsplit_once(' ').is_some_and(|(_, last)| is_number(last));
    match name.as_str() {
        "" | "#" => format!("{name}_"),
        _ if is_misread => name.replace(char::is_whitespace, "_"),
        _ => name,
    }
}
