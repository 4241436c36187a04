//! `hwc report`.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ValueEnum;
use hwc_runtime::profile::{Definition, Profile, Row};
use hwc_runtime::report::{self, Sort, Stream, Table, View};

use crate::error::Error;
use crate::export::{counted, csv, folded, hatchet, html, papi, pprof};
use crate::input::{Inputs, Jobs};
use crate::simulate::listing;
use crate::{roofline, sink};

/// Show or convert a profile, or merge those of a job's ranks.
#[derive(clap::Args)]
pub struct Args {
    /// Profiles, folders of them, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,
    /// What to write [default: by the extension of -o, or else text]
    #[arg(short, long, ignore_case = true)]
    format: Option<Format>,
    /// Write here, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add a derived column, such as 'CPI=PAPI_TOT_CYC / PAPI_TOT_INS'; may be repeated
    #[arg(short, long, value_name = "NAME=FORMULA")]
    metric: Vec<Definition>,
    /// Use only the files of the job that began last
    #[arg(long)]
    latest: bool,
    /// Add up the files even if they are of different jobs
    #[arg(long)]
    all: bool,
    /// Say what bounds each scope, under the roofs that `hwc peak -o` wrote to this file
    #[arg(long, value_name = "MACHINE.json")]
    roofline: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Rows of text and CSV")]
    rows: Rows,
    /// Show only these columns, in this order, such as time,self,p99,IPC
    #[arg(short, long, value_name = "A,B", value_delimiter = ',', help_heading = "Text")]
    columns: Vec<String>,
    /// The metric that the stacks carry [default: WALL_TIME, or else what was counted]
    #[arg(long, value_name = "METRIC", help_heading = "Folded stacks")]
    weight: Option<String>,
}

#[derive(clap::Args, Default, PartialEq)]
struct Rows {
    /// Order by time, self, calls, name, mflops, or a metric or derived column [default: time]
    #[arg(short, long, value_name = "KEY")]
    sort: Option<Sort>,
    /// Keep the scopes whose name contains this, in any letter case
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// One row per category [the default for CSV]
    #[arg(long, conflicts_with = "tree")]
    flat: bool,
    /// One row per call path [the default for text]
    #[arg(long)]
    tree: bool,
    /// Split each category into rows
    #[arg(long, ignore_case = true, conflicts_with_all = ["flat", "tree"])]
    by: Option<By>,
    /// Keep the first N rows, or all if N is 0 [default: 200 of text, all of CSV]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum By {
    /// A row for each thread that ran it
    #[value(alias = "threads")]
    Thread,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// The table
    #[value(alias = "txt")]
    Text,
    /// An hwc profile
    Json,
    /// For spreadsheets and data frames
    Csv,
    /// One page that needs no network
    #[value(alias = "htm")]
    Html,
    /// Stacks for flame graph tools
    Folded,
    /// Caliper's json-split, which Hatchet reads
    Hatchet,
    /// PAPI's high-level JSON; a file per rank if -o is a folder
    Papi,
    /// For pprof, with a sample type for each metric
    Pprof,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Error> {
        let output = sink::file(self.output.as_deref());
        let format = self.format.or_else(|| sink::format_of(output?)).unwrap_or(Format::Text);
        self.check_options(format)?;
        let jobs = match (self.latest, self.all) {
            (true, _) => Jobs::Latest,
            (_, true) => Jobs::All,
            _ => Jobs::One,
        };
        let inputs = Inputs::list(&self.inputs, output, jobs)?;
        let mut profile = inputs.merge(&self.metric)?.profile;
        if let Some(path) = &self.roofline {
            roofline::apply(&mut profile, roofline::read_machine(path)?);
        }
        self.write(format, &profile, &inputs, output)?;
        if !matches!(format, Format::Text | Format::Json | Format::Html) || output.is_some() {
            profile.notes.iter().for_each(|note| sink::tell(format_args!("note: {note}")));
        }
        Ok(ExitCode::SUCCESS)
    }

    /// An option that a format would ignore is refused.
    fn check_options(&self, format: Format) -> Result<(), Error> {
        use Format::{Csv, Folded, Html, Json, Text};
        let (options, formats) = if self.rows != Rows::default() && !matches!(format, Text | Csv) {
            ("--sort, --filter, --flat, --tree, --by and --top apply", "text and csv")
        } else if !self.columns.is_empty() && format != Text {
            ("--columns applies", "text")
        } else if !self.metric.is_empty() && !matches!(format, Text | Csv | Json | Html) {
            ("--metric applies", "text, csv, json and html")
        } else if self.roofline.is_some() && !matches!(format, Text | Csv | Json | Html) {
            ("--roofline applies", "text, csv, json and html")
        } else if self.weight.is_some() && format != Folded {
            ("--weight applies", "folded")
        } else {
            return Ok(());
        };
        Err(Error::Misplaced { options, formats })
    }

    fn write(
        &self,
        format: Format,
        profile: &Profile,
        inputs: &Inputs,
        output: Option<&Path>,
    ) -> Result<(), Error> {
        let threads = self.rows.by.map(|By::Thread| thread_rows(profile)).transpose()?;
        let table = match &threads {
            Some(rows) => Table::new(profile).by_thread(rows),
            None => Table::new(profile),
        };
        match format {
            Format::Text => {
                let color = output.is_none() && report::wants_color(&io::stdout());
                let width = report::width_of(output.is_none().then_some(Stream::Stdout));
                let table = self.rows.apply(table.color(color).width(width), profile)?;
                let table = with_columns(table, &self.columns)?;
                let is_whole = self.columns.is_empty() && threads.is_none();
                let lines = if is_whole { self.rows.source_lines(profile) } else { String::new() };
                sink::write(output, |out| write!(out, "{table}{lines}"))
            }
            Format::Csv => {
                let table = table.view(View::Flat).max_rows(usize::MAX);
                let rows = self.rows.apply(table, profile)?.rows();
                let is_tree = self.rows.tree || threads.is_some();
                sink::write(output, |out| csv::write(profile, &rows, is_tree, out))
            }
            Format::Folded => {
                let weight = folded::weight(profile, self.weight.as_deref())?;
                sink::write(output, |out| folded::write(profile, weight, out))
            }
            Format::Json => sink::write(output, |out| profile.write_json(out)),
            Format::Html => sink::write(output, |out| html::write(profile, out)),
            Format::Hatchet => sink::write(output, |out| hatchet::write(profile, inputs, out)),
            Format::Pprof => sink::write(output, |out| pprof::write(profile, out)),
            Format::Papi => papi::export(profile, inputs, output),
        }
    }
}

fn thread_rows(profile: &Profile) -> Result<Vec<Row>, Error> {
    if profile.categories.iter().all(|row| row.by_thread.is_empty()) {
        return Err(Error::NoThreads);
    }
    Ok(report::thread_rows(profile))
}

fn with_columns<'a>(table: Table<'a>, names: &[String]) -> Result<Table<'a>, Error> {
    // The names are always the first column.
    let is_column = |name: &&str| !["", "scope", "name"].contains(&&*name.to_lowercase());
    let names: Vec<_> = names.iter().map(|name| name.trim()).filter(is_column).collect();
    if names.is_empty() {
        return Ok(table);
    }
    table.columns(&names).map_err(|unknown| Error::NotCounted {
        option: "--columns",
        name: unknown.name,
        known: unknown.known.join(", "),
    })
}

impl Rows {
    /// The hottest source lines of the categories that the filter keeps.
    fn source_lines(&self, profile: &Profile) -> String {
        let table = Table::new(profile).view(View::Flat).max_rows(usize::MAX);
        let rows = table.filter(self.filter.as_deref().unwrap_or_default()).rows();
        let with_lines = rows.into_iter().map(|(_, row)| row).filter(|row| !row.lines.is_empty());
        listing::lines(&Profile { categories: with_lines.cloned().collect(), ..Profile::default() })
    }

    fn apply<'a>(&self, mut table: Table<'a>, profile: &Profile) -> Result<Table<'a>, Error> {
        if let Some(sort) = &self.sort {
            if let Sort::Column(name) = sort
                && !sort.applies_to(profile)
            {
                let derived = BTreeSet::from_iter(
                    profile.categories.iter().flat_map(|row| row.derived.keys()),
                );
                let mut known = vec!["time", "self", "calls", "name", "mflops"];
                known.extend(
                    counted(profile).into_iter().chain(derived.into_iter().map(String::as_str)),
                );
                return Err(Error::NotCounted {
                    option: "--sort",
                    name: name.clone(),
                    known: known.join(", "),
                });
            }
            table = table.sort(sort.clone());
        }
        if let Some(top) = self.top {
            table = table.max_rows(if top == 0 { usize::MAX } else { top });
        }
        if self.flat || self.tree {
            table = table.view(if self.flat { View::Flat } else { View::Tree });
        }
        Ok(table.filter(self.filter.as_deref().unwrap_or_default()))
    }
}
