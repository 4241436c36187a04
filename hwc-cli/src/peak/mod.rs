//! `hwc peak`.

mod cpus;
mod kernels;
pub mod load;
mod trials;
pub mod working_set;

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use comfy_table::{CellAlignment, Table, presets};
use hwc_runtime::profile::{Bound, Machine, Roofs};
use hwc_runtime::report::{harmless, units};
use hwc_runtime::system::SystemInfo;

use crate::error::Error;
use crate::sink;

pub const DEFAULT_SECONDS: f64 = 6.0;
pub const BUSY: &str = "The machine was busy while its roofs were measured, so they may be too \
                        low. Run `hwc peak` again when it is idle.";

#[derive(Debug, thiserror::Error)]
pub enum PeakError {
    #[error("the roofs can be measured only on x86-64 and 64-bit Arm")]
    Architecture,
    #[error("measuring DRAM needs {} of free memory", units::bytes(*.0 as f64))]
    Memory(u64),
    #[error("cannot start a thread for each CPU: {0}")]
    Thread(io::Error),
}

/// Measure this machine's peak flop rates and bandwidths.
#[derive(clap::Args)]
pub struct Args {
    /// Also write them here as JSON, for `hwc roofline --machine` and `hwc report --roofline`
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Measure for about this long; longer finds more quiet moments on a shared machine
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SECONDS, value_parser = seconds)]
    seconds: f64,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.trim().parse().ok().filter(|it| (0.0..=3600.0).contains(it));
    seconds.ok_or("give a number of seconds, up to 3600")
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Error> {
        let machine = measure(self.seconds)?;
        let file = sink::file(self.output.as_deref());
        if self.output.is_none() || file.is_some() {
            sink::write(None, |out| write_table(&machine, out))?;
        }
        if machine.busy {
            sink::tell(format_args!("note: {BUSY}"));
        }
        if self.output.is_some() {
            sink::write(file, |out| out.write_all(machine.to_json().as_bytes()))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Measures one thread, and then a thread on every CPU that the process may use.
pub fn measure(seconds: f64) -> Result<Machine, PeakError> {
    let kernels = kernels::detect().ok_or(PeakError::Architecture)?;
    let system = SystemInfo::detect();
    let threads = thread::available_parallelism().map_or(1, NonZero::get);
    let allowed = cpus::allowed();
    let measure = |threads: usize| {
        let sizes =
            working_set::sizes(&system, threads, |level| cpus::cache_count(&allowed, level));
        // Linux grants memory that it does not have, and kills a process when it is touched.
        let needed = sizes.iter().map(|size| size.1).max().unwrap_or(0) * threads as u64;
        let limits = [system.memory_limit, Some(system.free_memory).filter(|&free| free > 0)];
        if limits.into_iter().flatten().any(|limit| needed > limit / 10 * 9) {
            return Err(PeakError::Memory(needed));
        }
        // With CPUs to spare, the scheduler knows best which are idle and which are fast.
        let place = |index| (threads == allowed.len()).then(|| allowed[index]);
        let places = Vec::from_iter((0..threads).map(place));
        trials::measure(&kernels, &sizes, &places, Duration::from_secs_f64(seconds / 2.0))
    };
    let one = measure(1)?;
    let all = if threads > 1 { Some(measure(threads)?) } else { None };
    let all = all.as_ref().unwrap_or(&one);
    Ok(Machine {
        cpu_name: system.cpu_name,
        vector: kernels.vector.into(),
        threads: threads as u32,
        busy: one.busy || all.busy,
        all_threads: all.roofs.clone(),
        one_thread: one.roofs,
    })
}

fn write_table(machine: &Machine, out: &mut dyn Write) -> io::Result<()> {
    let mut sides = vec![("1 thread".to_owned(), &machine.one_thread)];
    if machine.threads > 1 {
        sides.push((format!("{} threads", machine.threads), &machine.all_threads));
    }
    let mut table = Table::new();
    let titles = sides.iter().map(|(title, _)| title.as_str());
    table.load_preset(presets::NOTHING).set_header(["Roof"].into_iter().chain(titles).chain([""]));
    let mut add = |name: &str, unit: &str, rate: &dyn Fn(&Roofs) -> Option<f64>| {
        let rates: Option<Vec<_>> =
            sides.iter().map(|(_, it)| rate(it).map(units::number)).collect();
        table.add_rows(rates.map(|rates| [vec![name.into()], rates, vec![unit.into()]].concat()));
    };
    for kind in ["f64", "f32", "f64_scalar", "f32_scalar"] {
        add(&kind.replace('_', " "), "MFLOP/s", &|roofs| roofs.mflops.get(kind).copied());
    }
    for level in Bound::ALL.map(Bound::name) {
        add(level, "GB/s", &|roofs| Some(roofs.bytes_per_second.get(level)? / 1e9));
    }
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if (1..=sides.len()).contains(&at) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let (cpu, vector) = (harmless(&machine.cpu_name), &machine.vector);
    writeln!(out, "hwc peak · {cpu} · {vector}\n\n{}", table.trim_fmt())
}
