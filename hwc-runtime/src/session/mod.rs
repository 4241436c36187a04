//! The life of the process, and what a program asks of the whole of it: a profile, a report, a
//! fresh start, a new column.

#[cfg(unix)]
mod fork;

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::process::{clock, hooks, reentry, settings};
use crate::profile::{Definition, DefinitionError, Profile};
use crate::source::{self, own_code};
use crate::threads::current::{OwnWork, own_work};
use crate::threads::registry::{self, CpuUse};
use crate::{output, report, snapshot};

static RECORDER: output::Recorder = output::Recorder {
    own_work: |work| process_work(|_| work()).is_some(),
    profile: snapshot::take,
    ticks: clock::now,
};

/// Sets the process up for recording, the first time.
fn begin() {
    static BEGUN: AtomicBool = AtomicBool::new(false);
    if BEGUN.load(Ordering::Acquire) {
        return;
    }
    #[cfg(unix)]
    fork::watch();
    let mut registry = registry::lock();
    if !registry.has_begun() {
        hooks::watch_process(process_ends, thread_ends);
        clock::start();
        settings::load();
        output::begin(&RECORDER);
        registry.begin(CpuUse::default());
    }
    BEGUN.store(true, Ordering::Release);
}

/// Runs `work` as hwc's own, in a process that is set up. `None` if the caller has interrupted hwc.
pub fn process_work<R>(work: impl FnOnce(&mut OwnWork) -> R) -> Option<R> {
    own_work(|own| {
        begin();
        work(own)
    })
}

/// The same, on a thread that has a recorder.
pub fn thread_work<R>(work: impl FnOnce(&mut OwnWork) -> Option<R>) -> Option<R> {
    let mut own = OwnWork::begin()?;
    if own.address().is_null() {
        start_thread(&mut own);
    }
    work(&mut own)
}

#[cold]
fn start_thread(own: &mut OwnWork) {
    begin();
    output::thread_begins();
    own.adopt(|| registry::lock().register());
}

/// Whether scopes are recorded. `None` if this is hwc's first use and interrupts itself.
pub fn is_recording() -> Option<bool> {
    if !cfg!(feature = "enabled") {
        return Some(false);
    }
    let settings = settings::loaded().or_else(|| process_work(|_| settings::load()))?;
    Some(!settings.is_disabled)
}

own_code! {
    fn process_ends() {
        #[cfg(windows)]
        if !registry::is_at_rest() {
            return;
        }
        if !reentry::is_abandoned() {
            output::at_exit();
        }
    }

    /// Some systems have cleared all thread-locals by now, and give the recorder as `watched`.
    fn thread_ends(watched: *mut c_void) {
        own_work(|own| {
            let address = Some(registry::take_recorder(own)).filter(|address| !address.is_null());
            let thread = registry::lock().retire(address.unwrap_or(watched.cast_const().cast()));
            drop(thread);
        });
    }

    /// What all threads have recorded so far, with open scopes up to now.
    pub fn snapshot() -> Profile {
        process_work(|_| snapshot::take()).unwrap_or_else(snapshot::interrupted)
    }

    /// Prints the table of what all threads have recorded so far, to standard error.
    pub fn report() {
        process_work(|_| report::print(&snapshot::take()))
            .unwrap_or_else(|| report::print(&snapshot::interrupted()));
    }

    /// Prints the table once when the process ends, by `process::exit` or by a signal too.
    pub fn report_at_exit() {
        process_work(|_| output::report_at_exit());
    }

    /// Forgets what all threads have recorded. Open scopes go on from now.
    pub fn reset() {
        process_work(|own| {
            registry::lock().reset(own.address());
            source::reset();
        });
    }

    /// Adds a column to every report and profile, or replaces the one of that name.
    ///
    /// ```
    /// # use hwc_runtime::record as hwc;
    /// hwc::derive("CPI", "PAPI_TOT_CYC / PAPI_TOT_INS")?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn derive(name: &str, formula: &str) -> Result<(), DefinitionError> {
        let add = |_: &mut OwnWork| {
            Definition::new(name, formula)?;
            let formulas = &mut registry::lock().formulas;
            formulas.retain(|(known, _)| known.as_str() != name);
            formulas.push((name.into(), formula.into()));
            Ok(())
        };
        process_work(add).unwrap_or(Ok(()))
    }
}

/// The name of the clock that scopes read.
pub fn clock_name() -> &'static str {
    process_work(|_| ());
    clock::name()
}
