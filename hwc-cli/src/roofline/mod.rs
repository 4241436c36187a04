//! `hwc roofline`, and `hwc report --roofline`.

mod command;
mod model;
mod threads;
mod verdict;
mod work;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hwc_runtime::listing::listed;
use hwc_runtime::profile::{Machine, Profile, ReadError, Row, WALL_TIME};
use hwc_runtime::report::ShortNames;

use crate::peak;
pub use command::Args;
use model::Model;

/// Far above what `hwc peak` writes, and keeps an endless stream from filling memory.
const MAX_MACHINE_BYTES: u64 = 1 << 20;
/// How the notes of [`apply`] begin, so that it can replace them.
const NOTE: &str = "Roofline: ";

/// Why a file gave no roofs.
#[derive(Debug, thiserror::Error)]
pub enum MachineError {
    #[error("{}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    #[error("{}: this is not what `hwc peak -o` writes: {}", .0.display(), .1)]
    Content(PathBuf, String),
    #[error("{}: it holds no roofs; write a file that does with `hwc peak -o FILE`", .0.display())]
    NoRoofs(PathBuf),
}

/// Reads a file of `hwc peak -o`.
pub fn read_machine(path: &Path) -> Result<Machine, MachineError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_MACHINE_BYTES).read_to_end(&mut bytes))
        .map_err(|cause| MachineError::Read(path.into(), cause))?;
    let has_roofs = |Machine { one_thread, .. }: &Machine| {
        one_thread.mflops.get("f64").is_some_and(|&roof| roof > 0.0)
            && one_thread.bytes_per_second.values().any(|&roof| roof > 0.0)
    };
    match Machine::from_json(&bytes) {
        Ok(machine) if has_roofs(&machine) => Ok(machine),
        Ok(_) => Err(MachineError::NoRoofs(path.into())),
        Err(ReadError::Foreign(why)) => Err(MachineError::Content(path.into(), why)),
        Err(why) => Err(MachineError::Content(path.into(), why.to_string())),
    }
}

/// Gives the profile these roofs, and every row that has a time and flops or bytes its verdict.
pub fn apply(profile: &mut Profile, machine: Machine) {
    Model::new(&machine, profile).place_all(profile);
    let notes = notes(profile, &machine);
    profile.notes.retain(|note| !note.starts_with(NOTE));
    profile.notes.extend(notes.into_iter().map(|note| format!("{NOTE}{note}")));
    profile.machine = Some(machine);
}

fn notes(profile: &Profile, machine: &Machine) -> Vec<String> {
    let rows = &profile.categories;
    let short = ShortNames::new(rows.iter().map(|row| row.name.as_str()));
    let names = |test: fn(&Row) -> Option<bool>| {
        let mut rows = rows.iter().filter(|row| test(row) == Some(true)).peekable();
        rows.peek().is_some().then(|| listed(rows.map(|row| short.get(&row.name))))
    };
    let mut notes = Vec::new();
    if rows.iter().all(|row| row.metric(WALL_TIME).is_none()) {
        notes.push("The profile has no times. Use `hwc roofline`, which takes them.".into());
    } else if rows.iter().all(|row| row.roofline.is_none()) {
        notes.push(
            "No scope that is long enough to time has flops or bytes. Declare them with \
             `flops = …, bytes = …`, or count them with `hwc roofline`."
                .into(),
        );
    }
    if machine.busy {
        notes.push(peak::BUSY.into());
    }
    let (ours, theirs) = (&profile.system.cpu_name, &machine.cpu_name);
    if ours != theirs && !ours.is_empty() && !theirs.is_empty() {
        notes.push(format!("The roofs are those of {theirs}, but the program ran on {ours}."));
    }
    let is_declared = |row: &Row| {
        let is_counted = work::LEVELS.iter().any(|(_, metric)| row.metric(metric).is_some());
        Some(!row.roofline.as_ref()?.bytes.is_empty() && !is_counted)
    };
    notes.extend(names(is_declared).map(|names| {
        format!(
            "The memory level of {names} is inferred from the bytes that one call declares. \
             `hwc roofline` counts the bytes of each level."
        )
    }));
    notes.extend(names(|row| Some(row.roofline.as_ref()?.share > verdict::ABOVE)).map(|names| {
        format!(
            "The share of {names} is not to be relied on. The roofs are too low, a declaration is \
             too high, the real caches keep more than the simulated ones, or threads outside the \
             scope did some of its work."
        )
    }));
    notes
}
