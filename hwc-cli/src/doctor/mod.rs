//! `hwc doctor`: what this machine can count, what stands in the way, and a self-test.

mod affinity;
mod kernels;
mod machine;
mod self_test;
mod verdict;

use std::process::ExitCode;

use hwc_runtime::event::Cpu;

use crate::error::Error;
use crate::sink;

/// Check what this machine can count, say how to remove each obstacle, and test the counts against
/// known work.
///
/// Exits with 1 if a count is wrong or HWC_RECIPES has a fault. A machine with no counters is not
/// a failure.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<ExitCode, Error> {
        let settings = take_settings();
        let cpu = Cpu::detect();
        sink::write(None, |out| machine::write(out, &cpu, &settings))?;
        let test = self_test::run(&cpu);
        sink::write(None, |out| test.write(out))?;
        let healthy = test.passed() && cpu.custom.faults().next().is_none();
        Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// The `HWC_` variables. Those that would stop the self-test, multiplex its events or have it write
/// over the user's files are taken out of this process's environment.
#[allow(unsafe_code)]
fn take_settings() -> Vec<(String, String)> {
    let text = |string: std::ffi::OsString| string.to_string_lossy().into_owned();
    let all = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
    let mut settings: Vec<_> = all.filter(|(name, _)| name.starts_with("HWC_")).collect();
    settings.sort();
    let of_scopes = ["HWC_DISABLE", "HWC_EVENTS", "HWC_FILTER", "HWC_MUTE_BELOW"];
    let of_output = ["HWC_METRICS", "HWC_OUTPUT", "HWC_OUTPUT_EVERY", "HWC_TRACE"];
    for name in of_scopes.into_iter().chain(of_output) {
        // SAFETY: the process has no other thread yet.
        unsafe { std::env::remove_var(name) };
    }
    settings
}
