//! `hwc simulate`: counts on a machine with no PMU, by running the program under callgrind.

#[cfg(target_os = "linux")]
mod linux;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

#[cfg(target_os = "linux")]
pub use linux::Failure;

use crate::error::Error;

/// Count instructions, flops, loads, stores and branches per scope, with no PMU.
///
/// The program runs under Valgrind as it was built, with its input, output and exit status passed
/// through. The table goes to standard error. PROGRAM may also be `cargo` or a script.
#[derive(clap::Args)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Args {
    /// Run the program a second time, natively, for real times and MFLOP/s.
    #[arg(long)]
    timed: bool,
    /// Write the JSON profile here [default: HWC_OUTPUT].
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Become Valgrind, within a simulation that is under way. Cargo starts executables this way.
    #[arg(long, hide = true)]
    runner: bool,
    /// The program and its arguments.
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

impl Args {
    #[cfg(target_os = "linux")]
    pub fn run(self) -> Result<ExitCode, Error> {
        linux::run(&self)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn run(self) -> Result<ExitCode, Error> {
        Err(Failure.into())
    }
}

#[cfg(not(target_os = "linux"))]
#[derive(Debug, thiserror::Error)]
#[error("`hwc simulate` needs Valgrind on Linux; run it in a Linux container or virtual machine")]
pub struct Failure;
