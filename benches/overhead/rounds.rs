//! Runs the cases in interleaved rounds, each in a fresh process, and prints their medians.

use std::error::Error;
use std::process::{Command, ExitCode};

use serde::{Deserialize, Serialize};

use crate::case::{Case, Figure, Outcome, Target};
use crate::timing::{EXACT_CALLS, median};

pub const MIB: f64 = 1024.0 * 1024.0;
const DEFAULT_ROUNDS: usize = 5;

#[derive(Serialize, Deserialize)]
struct Run {
    outcome: Outcome,
    peak_bytes: Option<f64>,
}

/// The medians of a case's runs.
struct Summary {
    figure: Figure,
    /// What a target bounds: times the floor, nanoseconds or bytes.
    score: f64,
    /// The score of the best round.
    best: f64,
    peak_bytes: Option<f64>,
}

pub fn main(cases: &[Case]) -> ExitCode {
    if let Err(error) = run(cases) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(cases: &[Case]) -> Result<(), Box<dyn Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    let from_cargo_bench = arguments.contains("--bench");
    if let Some(calls) = arguments.opt_value_from_str("--calls")? {
        EXACT_CALLS.get_or_init(|| calls);
    }
    if let Some(name) = arguments.opt_value_from_str::<_, String>("--case")? {
        let case = cases.iter().find(|case| case.name == name).ok_or_else(|| no_such(cases))?;
        let run = Run { outcome: (case.run)(), peak_bytes: peak_bytes() };
        println!("\n{}", serde_json::to_string(&run)?);
        return Ok(());
    }
    // `cargo test --all-targets` runs benchmarks too, unoptimised and without that flag.
    if cfg!(debug_assertions) && !from_cargo_bench {
        return Ok(());
    }
    let rounds = arguments.opt_value_from_str("--rounds")?.unwrap_or(DEFAULT_ROUNDS).max(1);
    let filters: Vec<_> =
        arguments.finish().iter().map(|text| text.display().to_string()).collect();
    let chosen = choose(cases, &filters);
    if chosen.is_empty() {
        return Err(no_such(cases).into());
    }

    let mut runs: Vec<Vec<Run>> = chosen.iter().map(|_| Vec::new()).collect();
    for round in 1..=rounds {
        eprintln!("round {round} of {rounds}");
        for (case, runs) in chosen.iter().zip(&mut runs) {
            runs.push(run_in_child(case)?);
        }
    }
    print_table(
        &chosen.into_iter().zip(runs.iter().map(|runs| summarise(runs))).collect::<Vec<_>>(),
    );
    Ok(())
}

fn no_such(cases: &[Case]) -> String {
    let names: Vec<_> = cases.iter().map(|case| case.name).collect();
    format!("no such case; there are {}", names.join(", "))
}

/// The cases that match a filter, and those that their targets compare them with.
fn choose<'a>(cases: &'a [Case], filters: &[String]) -> Vec<&'a Case> {
    let matches = |case: &Case| filters.is_empty() || filters.iter().any(|f| case.name.contains(f));
    let needs = |case: &Case, name| match case.target {
        Target::Within(_, other) | Target::TwiceTheCpuOf(other) => other == name,
        Target::None | Target::AtMost(_) => false,
    };
    let is_needed = |name| cases.iter().any(|case| matches(case) && needs(case, name));
    cases.iter().filter(|case| matches(case) || is_needed(case.name)).collect()
}

fn run_in_child(case: &Case) -> Result<Run, Box<dyn Error>> {
    let mut command = Command::new(std::env::current_exe()?);
    let output =
        command.args(["--case", case.name]).envs(case.environment.iter().copied()).output()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{} failed ({}):\n{said}", case.name, output.status).into());
    }
    // A peer may have printed its own report first.
    let stdout = String::from_utf8(output.stdout)?;
    Ok(serde_json::from_str(stdout.lines().last().unwrap_or_default())?)
}

/// Known on Linux only.
fn peak_bytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<f64>().ok()? * 1024.0)
}

/// The run with the median score, and the median peak.
fn summarise(runs: &[Run]) -> Result<Summary, String> {
    let mut scored = Vec::new();
    for run in runs {
        let figure = run.outcome.clone()?;
        let score = match figure {
            Figure::PerCall { floor: ..=0.0, .. } => {
                return Err("the machine is too busy to time the floor".into());
            }
            Figure::PerCall { wall, floor, .. } => wall / floor,
            Figure::Nanoseconds(time) => time,
            Figure::Memory => run.peak_bytes.ok_or("peak memory is read on Linux only")?,
        };
        scored.push((score, figure));
    }
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (score, figure) = scored[scored.len() / 2];
    let peaks: Option<Vec<f64>> = runs.iter().map(|run| run.peak_bytes).collect();
    Ok(Summary { figure, score, best: scored[0].0, peak_bytes: peaks.map(median) })
}

type Table<'a> = [(&'a Case, Result<Summary, String>)];

fn print_table(table: &Table) {
    print_row(
        "case",
        ["time", "floor", "× floor", "best", "CPU", "peak"].map(String::from),
        "target",
    );
    for (case, summary) in table {
        let summary = match summary {
            Ok(summary) => summary,
            Err(reason) => {
                println!("{:<24} skipped: {reason}", case.name);
                continue;
            }
        };
        let [time, floor, ratio, best, cpu] = match summary.figure {
            Figure::PerCall { wall, floor, process_cpu } => [
                duration(wall),
                duration(floor),
                format!("{:.2}", summary.score),
                format!("{:.2}", summary.best),
                duration(process_cpu),
            ],
            Figure::Nanoseconds(time) => [
                duration(time),
                String::new(),
                String::new(),
                duration(summary.best),
                String::new(),
            ],
            Figure::Memory => Default::default(),
        };
        let peak = summary.peak_bytes.map(size).unwrap_or_default();
        let verdict = verdict(case.target, summary, table).unwrap_or_default();
        print_row(case.name, [time, floor, ratio, best, cpu, peak], &verdict);
    }
}

fn print_row(name: &str, [time, floor, ratio, best, cpu, peak]: [String; 6], target: &str) {
    let row =
        format!("{name:<24}{time:>10}{floor:>10}{ratio:>9}{best:>10}{cpu:>10}{peak:>11}  {target}");
    println!("{}", row.trim_end());
}

fn verdict(target: Target, summary: &Summary, table: &Table) -> Option<String> {
    let other = |name| table.iter().find(|(case, _)| case.name == name)?.1.as_ref().ok();
    let process_cpu = |summary: &Summary| match summary.figure {
        Figure::PerCall { process_cpu, .. } => Some(process_cpu),
        _ => None,
    };
    let (met, text) = match target {
        Target::None => return None,
        Target::AtMost(limit) => {
            let shown = match summary.figure {
                Figure::PerCall { .. } => format!("{limit} × floor"),
                Figure::Nanoseconds(_) => duration(limit),
                Figure::Memory => size(limit),
            };
            (summary.score <= limit, format!("at most {shown}"))
        }
        Target::Within(limit, name) => {
            let ratio = summary.score / other(name)?.score;
            (ratio <= limit, format!("at most {limit} × {name}, is {ratio:.2}"))
        }
        Target::TwiceTheCpuOf(name) => {
            let ratio = process_cpu(other(name)?)? / process_cpu(summary)?;
            (ratio <= 0.5, format!("{name} at most 0.5 × this CPU, is {ratio:.2}"))
        }
    };
    Some(format!("{}  {text}", if met { "met " } else { "MISS" }))
}

fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e3 => format!("{nanoseconds:.1} ns"),
        ..1e6 => format!("{:.1} µs", nanoseconds / 1e3),
        _ => format!("{:.1} ms", nanoseconds / 1e6),
    }
}

fn size(bytes: f64) -> String {
    format!("{:.1} MiB", bytes / MIB)
}
