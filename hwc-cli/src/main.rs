//! The `hwc` command.

mod annotate;
mod columns;
mod diff;
mod doctor;
mod error;
mod events;
mod export;
mod input;
mod peak;
mod report;
mod roofline;
mod simulate;
mod sink;
mod top;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use error::Error;

/// Check what a machine can count, merge and compare profiles, and count flops without a PMU.
#[derive(Parser)]
#[command(name = "hwc", version)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
}

/// Each verb is a module with an `Args`, whose doc comment is its help.
#[derive(Subcommand)]
enum Verb {
    Annotate(annotate::Args),
    Doctor(doctor::Args),
    Events(events::Args),
    Report(report::Args),
    Top(top::Args),
    Diff(diff::Args),
    Simulate(simulate::Args),
    Peak(peak::Args),
    Roofline(roofline::Args),
}

impl Verb {
    fn run(self) -> Result<ExitCode, Error> {
        match self {
            Self::Annotate(args) => args.run(),
            Self::Doctor(args) => args.run(),
            Self::Events(args) => args.run(),
            Self::Report(args) => args.run(),
            Self::Top(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Simulate(args) => args.run(),
            Self::Peak(args) => args.run(),
            Self::Roofline(args) => args.run(),
        }
    }
}

fn main() -> ExitCode {
    Cli::parse().verb.run().unwrap_or_else(|error| {
        sink::tell(error);
        ExitCode::from(error::EXIT_TROUBLE)
    })
}
