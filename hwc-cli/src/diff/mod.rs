//! `hwc diff`.

pub mod compare;
pub mod comparison;
pub mod gate;
pub mod limit;
mod markup;
pub mod measure;
mod rename;
mod summary;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::slice;

use hwc_runtime::profile::Definition;
use hwc_runtime::report::ShortNames;

use crate::error::Error;
use crate::export::html;
use crate::input::{Inputs, Jobs};
use crate::sink;
use compare::Pairs;
use comparison::Comparison;
use gate::{Gate, Verdict};
use limit::{Limit, Limits};
use markup::Format;
use measure::Measure;
pub use rename::RenameError;
use summary::Summary;

/// Compare two profiles, and fail if the second is worse.
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 within every limit, 1 over a limit, 2 cannot tell.")]
pub struct Args {
    /// The profile, or folder of ranks, from before the change
    base: PathBuf,
    /// The one from after it
    new: PathBuf,
    /// Fail if a category is worse by more than this, such as PAPI_TOT_INS=2%,time=10%
    ///
    /// METRIC is an event, a derived column, mflops or calls. More is worse, except in MFLOP/s,
    /// IPC, GB/s and flops/byte. A formula of your own fails either way. End the limit with :up or
    /// :down to say which way is worse. For several limits, use commas or repeat the option.
    #[arg(long, value_name = "METRIC=PERCENT%")]
    fail_over: Vec<Limits>,
    /// Compare the base's scope OLD with the new profile's scope NEW; may be repeated
    #[arg(long, value_name = "OLD=NEW")]
    rename: Vec<String>,
    /// With --fail-over, also show the measures that have no limit
    #[arg(long)]
    all: bool,
    /// Let the gate pass over added and removed categories
    #[arg(long, requires = "fail_over")]
    allow_unmatched: bool,
    /// What to write [default: by the extension of -o, or else text]
    #[arg(short, long, ignore_case = true)]
    format: Option<Output>,
    /// Write here, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add a derived column to both sides; may be repeated
    #[arg(short, long, value_name = "NAME=FORMULA")]
    metric: Vec<Definition>,
    /// Compare only the scopes whose name contains this, in any letter case
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Show the N largest changes in each table, or all if N is 0; limits apply to every category
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    top: usize,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Output {
    /// Aligned tables
    #[value(alias = "txt")]
    Text,
    /// For a pull request
    #[value(alias = "md")]
    Markdown,
    /// One page that needs no network
    #[value(alias = "htm")]
    Html,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Error> {
        let output = sink::file(self.output.as_deref());
        let load =
            |path| Inputs::list(slice::from_ref(path), output, Jobs::One)?.merge(&self.metric);
        let (mut base, new) = (load(&self.base)?, load(&self.new)?);
        let renamed = rename::apply(&self.rename, &mut base.profile, &new.profile)?;
        let sides = [base, new];
        let profiles = sides.each_ref().map(|side| &side.profile);
        let pairs = Pairs::new(profiles, self.filter.as_deref().unwrap_or_default());
        let measures = Measure::all(profiles);
        let judge = |limit: &Limit| {
            Gate::judge(
                limit,
                Measure::find(&measures, &limit.measure),
                &pairs,
                self.allow_unmatched,
            )
        };
        let comparison = Comparison {
            labels: [&self.base, &self.new].map(|path| path.display().to_string()),
            pairs: &pairs,
            names: ShortNames::new(pairs.rows.keys().copied()),
            measures: &measures,
            gates: self.fail_over.iter().flat_map(|limits| &limits.0).map(judge).collect(),
            renamed,
            files_are_in_doubt: gate::files_are_in_doubt(&sides),
        };

        let kind = self.format.or_else(|| sink::format_of(output?)).unwrap_or(Output::Text);
        let summary = Summary {
            comparison: &comparison,
            format: if kind == Output::Markdown { Format::Markdown } else { Format::Text },
            shows_all: self.all || self.fail_over.is_empty(),
            max_rows: if self.top == 0 { usize::MAX } else { self.top },
        };
        sink::write(output, |out| match kind {
            Output::Html => html::write_diff(&comparison, summary.shows_all, summary.max_rows, out),
            Output::Text | Output::Markdown => summary.write(out),
        })?;

        let verdict = comparison.verdict();
        // A CI log must say why it stopped, wherever the comparison went.
        if verdict != Verdict::Within && (output.is_some() || !io::stdout().is_terminal()) {
            Summary { format: Format::Text, ..summary }.verdicts().iter().for_each(sink::tell);
        }
        Ok(verdict.exit_code().into())
    }
}
