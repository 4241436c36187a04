//! `hwc top`: a live view of the files that `HWC_OUTPUT_EVERY` rewrites.

mod screen;
mod view;
mod watch;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use self::view::{Column, View};
use self::watch::Watch;
use crate::error::Error;
use crate::sink;

/// Watch a running program that has HWC_OUTPUT and HWC_OUTPUT_EVERY set.
///
/// Shows rates and percentiles between its last two saves. If the output is not a terminal, prints
/// the run so far, once.
#[derive(clap::Args)]
pub struct Args {
    /// A profile, or a folder of those of a job's ranks. It need not exist yet
    #[arg(value_name = "FILE|DIR")]
    input: PathBuf,
    /// The column to order by
    #[arg(short, long, ignore_case = true, default_value = "self")]
    sort: Column,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Error> {
        let mut watch = Watch::new(self.input);
        let mut view = View::new(self.sort);
        if io::stdout().is_terminal() {
            screen::run(&mut watch, &mut view).map_err(Error::Terminal)?;
        } else {
            watch.poll();
            watch.take_trouble().map_or(Ok(()), Err)?;
            view.update(&watch);
            let lines = view.heading(&watch).into_iter().chain(view.table(usize::MAX, usize::MAX));
            let text = lines.chain(view.legend()).collect::<Vec<_>>().join("\n");
            sink::write(None, |out| writeln!(out, "{text}"))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
