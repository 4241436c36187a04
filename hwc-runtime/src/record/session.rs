//! What a program asks of the whole process: a profile, a report, a fresh start, a new column.

use super::pause::own_work;
use super::registry::{self, Registry};
use super::snapshot::{interrupted, take};
use super::thread;
use crate::profile::{Definition, DefinitionError, Profile};
use crate::source::{allocator, own_code};
use crate::{output, report};

own_code! {
/// Runs `work` as hwc's own. Scopes in it, which an allocator may have, are skipped.
fn as_own_work<R>(work: impl FnOnce() -> R) -> Option<R> {
    own_work(|| {
        thread::locking(|_| {
            registry::begin();
            allocator::paused(work)
        })
    })
}
}

fn with_registry(change: impl FnOnce(&mut Registry)) {
    as_own_work(|| change(&mut registry::lock()));
}

/// What all threads have recorded so far, with open scopes up to now.
pub fn snapshot() -> Profile {
    as_own_work(take).unwrap_or_else(interrupted)
}

/// Prints the table of what all threads have recorded so far, to standard error.
pub fn report() {
    as_own_work(|| report::print(&take())).unwrap_or_else(|| report::print(&interrupted()));
}

/// Prints the table once when the process ends, by `process::exit` too.
pub fn report_at_exit() {
    // `hwc simulate` prints the table itself.
    as_own_work(output::report_at_exit);
}

/// Forgets what all threads have recorded. Open scopes go on from now.
pub fn reset() {
    with_registry(Registry::reset);
}

/// Adds a column to every report and profile, or replaces the one of that name.
///
/// ```
/// # use hwc_runtime::record as hwc;
/// hwc::derive("CPI", "PAPI_TOT_CYC / PAPI_TOT_INS")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn derive(name: &str, formula: &str) -> Result<(), DefinitionError> {
    own_work(|| allocator::paused(|| Definition::new(name, formula).map(drop)))?;
    with_registry(|registry| {
        registry.formulas.retain(|(known, _)| known.as_str() != name);
        registry.formulas.push((name.into(), formula.into()));
    });
    Ok(())
}

/// What `output` needs of the recorder.
pub(super) static RECORDER: output::Recorder = output::Recorder {
    own_work: |work| as_own_work(work).is_some(),
    profile: take,
    ticks: super::clock::now,
};
