//! `hwc simulate`: counts on a machine with no PMU, by running the program under a Valgrind tool.

#[cfg(target_os = "linux")]
mod linux;
pub mod listing;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::{env, io};

use hwc_runtime::output;
use hwc_runtime::profile::Profile;
#[cfg(target_os = "linux")]
pub use linux::Failure;

use crate::error::Error;
use crate::sink;

/// Count instructions, flops, loads, stores and branches per scope, with no PMU.
///
/// The program runs under Valgrind as it was built, with its input, output and exit status passed
/// through. The table goes to standard error. PROGRAM may also be `cargo` or a script.
#[derive(clap::Args)]
pub struct Args {
    /// Run the program a second time, natively, for real times and MFLOP/s.
    #[arg(long)]
    timed: bool,
    /// List the functions and source lines that hold each scope's own counts.
    #[arg(long)]
    lines: bool,
    /// Count every scope's misses in caches of these sizes.
    #[arg(long, value_name = "SIZES", ignore_case = true)]
    caches: Option<Caches>,
    /// Write the JSON profile here, named as by HWC_OUTPUT [default: HWC_OUTPUT].
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Become Valgrind, within a simulation that is under way. Cargo starts executables this way.
    #[arg(long, hide = true, value_name = "TARGET")]
    runner: Option<String>,
    /// The program and its arguments.
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// The sizes of the modelled caches.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Caches {
    /// The same on every machine, so that profiles can be compared: 32 KiB, 1 MiB and 8 MiB.
    Standard,
    /// This machine's.
    Host,
}

/// A simulation to run.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Request<'a> {
    /// The program and its arguments.
    pub command: &'a [OsString],
    /// Whether a second, native run adds times.
    pub timed: bool,
    /// Whether categories get their source lines.
    pub lines: bool,
    /// The sizes to use if some event needs the cache model. By default, the standard ones.
    pub caches: Option<Caches>,
    /// Events for every scope, beside those of `HWC_EVENTS`.
    pub events: &'a [&'a str],
}

/// How a simulation ended.
pub struct Outcome {
    /// The program's.
    pub status: ExitStatus,
    /// If there is none, the user has been told why.
    pub profile: Option<Profile>,
}

impl Outcome {
    /// The code that a shell would give for the program.
    pub fn exit_code(&self) -> ExitCode {
        let code = self.status.code();
        #[cfg(unix)]
        let code =
            code.or(std::os::unix::process::ExitStatusExt::signal(&self.status).map(|it| 128 + it));
        code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Error> {
        if let Some(target) = &self.runner {
            match linux::become_valgrind(target, &self.command)? {}
        }
        check(&self.command, self.output.as_deref())?;
        let Self { timed, lines, caches, ref command, .. } = self;
        let misses = ["PAPI_L1_DCM", "PAPI_L2_DCM", "PAPI_L3_DCM"];
        let events = if caches.is_some() { &misses[..] } else { &[] };
        let outcome = run(&Request { command, timed, lines, caches, events })?;
        if let Some(profile) = &outcome.profile {
            hwc_runtime::report::print(profile);
            _ = io::Write::write_all(&mut io::stderr(), listing::lines(profile).as_bytes());
            save(profile, self.output.as_deref())?;
        }
        Ok(outcome.exit_code())
    }
}

/// Refuses at once what a simulation of `command` into `output` would fail at later.
pub fn check(command: &[OsString], output: Option<&Path>) -> Result<(), Error> {
    let is_bare_folder = |path: &&Path| path.is_dir() && !path.to_string_lossy().ends_with('/');
    if let Some(path) = sink::file(output).filter(is_bare_folder) {
        return Err(Error::Write { path: path.into(), cause: io::ErrorKind::IsADirectory.into() });
    }
    Ok(linux::check(command).map(drop)?)
}

/// Runs a simulation. It prints no table and writes no file.
pub fn run(request: &Request<'_>) -> Result<Outcome, Error> {
    Ok(linux::run(request)?)
}

/// Writes `profile` where `-o` says, or else `HWC_OUTPUT`, as a program in this command's place would.
pub fn save(profile: &Profile, named: Option<&Path>) -> Result<(), Error> {
    if named.is_some() && sink::file(named).is_none() {
        return sink::write(None, |out: &mut dyn io::Write| profile.write_json(out));
    }
    let pattern = named.map(Into::into).or_else(|| env::var_os("HWC_OUTPUT"));
    let Some(pattern) = pattern.filter(|pattern| !pattern.is_empty()) else { return Ok(()) };
    let written = output::write(profile, &pattern);
    written.map(drop).map_err(|error| Error::Write { path: error.path, cause: error.cause })
}

#[cfg(not(target_os = "linux"))]
#[derive(Debug, thiserror::Error)]
#[error("`hwc simulate` needs Valgrind on Linux; run it in a Linux container or virtual machine")]
pub struct Failure;

#[cfg(not(target_os = "linux"))]
mod linux {
    use super::{Failure, OsString, Outcome, Request};

    pub fn run(_: &Request<'_>) -> Result<Outcome, Failure> {
        Err(Failure)
    }

    pub fn check(_: &[OsString]) -> Result<(), Failure> {
        Err(Failure)
    }

    pub fn become_valgrind(_: &str, _: &[OsString]) -> Result<std::convert::Infallible, Failure> {
        Err(Failure)
    }
}
