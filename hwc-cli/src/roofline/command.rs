//! `hwc roofline`: the roofs, a simulation with this machine's caches, and a timed run.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::work::{LEVELS, VECTOR_FLOPS};
use crate::error::Error;
use crate::{peak, simulate, sink};

const BUSY: &str = "Other work was competing for the CPUs as the timed run ended, so times may be \
                    too long and shares of roofs too low.";

/// Say what limits each scope, and how close to that limit it runs, with no PMU.
///
/// This measures the machine as `hwc peak` does, counts flops and bytes as `hwc simulate` does, and
/// runs the program a second time, natively, for its times. The table goes to standard error.
#[derive(clap::Args)]
pub struct Args {
    /// Write the JSON profile here; `hwc report FILE -o page.html` draws it [default: HWC_OUTPUT]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Use the roofs that `hwc peak -o` wrote to this file, and do not measure them again
    #[arg(long, value_name = "MACHINE.json")]
    machine: Option<PathBuf>,
    /// Also list each scope's functions and source lines
    #[arg(long)]
    lines: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Error> {
        simulate::check(&self.command, self.output.as_deref())?;
        let machine = match &self.machine {
            Some(path) => super::read_machine(path)?,
            None => {
                sink::tell(format_args!("measuring the roofs for {} s", peak::DEFAULT_SECONDS));
                peak::measure(peak::DEFAULT_SECONDS)?
            }
        };
        let events = [&LEVELS.map(|(_, metric)| metric)[..], &[VECTOR_FLOPS]].concat();
        let mut outcome = simulate::run(&simulate::Request {
            command: &self.command,
            timed: true,
            lines: self.lines,
            caches: Some(simulate::Caches::Host),
            events: &events,
        })?;
        if let Some(profile) = &mut outcome.profile {
            // The verdicts stand for these in the table, unless the user asked for columns.
            if env::var_os("HWC_EVENTS").is_none() {
                let hidden = Vec::from_iter(events.iter().filter(|it| !profile.is_background(it)));
                profile.background.extend(hidden.into_iter().map(|&event| event.to_owned()));
            }
            super::apply(profile, machine);
            let threads = profile.categories.iter().filter_map(|it| it.roofline.as_ref());
            if threads.map(|it| it.threads).max().is_some_and(peak::load::is_too_busy_for) {
                profile.notes.push(BUSY.into());
            }
            hwc_runtime::report::print(profile);
            _ = io::stderr().write_all(simulate::listing::lines(profile).as_bytes());
            simulate::save(profile, self.output.as_deref())?;
        }
        Ok(outcome.exit_code())
    }
}
