//! Counts known work the way a user's program would, through scopes and a profile.

use std::io::{self, Write};
use std::iter::once;

use hwc::hwc_scope;
use hwc_runtime::event::{CoreKind, Cpu, Event, Preset, recipe};
use hwc_runtime::profile::Status;
use hwc_runtime::source;

use super::affinity;
use super::kernels::{Body, Kernel};
use super::verdict::{Trial, Verdict, expected};
use crate::columns::aligned;

/// Enough that an interrupt or two is far inside the tolerance.
const TURNS: u64 = 250_000;
/// A multiplexed recipe needs a run of many of the kernel's rotations.
const SCALED_TURNS: u64 = 200 * TURNS;

/// Runs a kernel in a scope of this name that counts one preset, so that none is multiplexed.
type Scope = fn(&str, &Kernel, u64);

macro_rules! scopes {
    ($($preset:ident),*) => {
        &[$((Preset::$preset, |name, kernel, turns| hwc_scope!(name, $preset, { kernel.run(turns) }))),*]
    };
}

/// One printed table: its presets, and whether it has the floating-point kernels too.
const TABLES: [(&[(Preset, Scope)], bool); 3] = [
    (scopes![PAPI_TOT_INS, PAPI_FP_OPS, PAPI_SP_OPS, PAPI_DP_OPS], true),
    (scopes![PAPI_FP_INS, PAPI_VEC_INS, PAPI_VEC_SP, PAPI_VEC_DP], true),
    (scopes![PAPI_BR_INS, PAPI_BR_CN, PAPI_BR_TKN, PAPI_LD_INS, PAPI_SR_INS], false),
];

/// The results on each kind of core, or none where this process may not run.
pub struct SelfTest(Vec<(CoreKind, Option<Vec<Table>>)>);

struct Table {
    kernels: Vec<Kernel>,
    columns: Vec<Column>,
}

struct Column {
    preset: Preset,
    method: String,
    inexact: Option<&'static str>,
    /// One for each kernel.
    trials: Vec<Trial>,
}

pub fn run(cpu: &Cpu) -> SelfTest {
    let on_each = cpu.kinds().iter().map(|&core| {
        let reached = core.pmu.is_none_or(affinity::stay_on);
        let tables = TABLES.iter().map(|&(scopes, floats)| table(scopes, floats, cpu, core));
        (core, reached.then(|| tables.filter(|table| table.trials().next().is_some()).collect()))
    });
    SelfTest(on_each.collect())
}

fn table(scopes: &[(Preset, Scope)], floats: bool, cpu: &Cpu, core: CoreKind) -> Table {
    let mut kernels = Kernel::supported();
    kernels.retain(|kernel| floats || !matches!(kernel.body, Body::Float { .. }));
    let column = |&(preset, scope): &(Preset, Scope)| {
        let (method, inexact) = method(Event::Preset(preset), cpu, core)?;
        let trials = trials(preset, scope, &kernels, inexact.is_some())?;
        Some(Column { preset, method, inexact, trials })
    };
    let columns = scopes.iter().filter_map(column).collect();
    Table { kernels, columns }
}

/// How `event` is counted on this kind of core and why that is inexact, if it is counted there.
fn method(event: Event, cpu: &Cpu, core: CoreKind) -> Option<(String, Option<&'static str>)> {
    source::resolve(event).ok()?;
    if core.pmu.is_some() {
        return recipe(event, cpu, core).ok().map(|recipe| (recipe.to_string(), recipe.inexact));
    }
    let description = source::describe(event);
    Some((description.method, description.inexact))
}

/// The count in one scope around `kernel`, if there is one, and whether it was multiplexed.
fn measure(preset: Preset, scope: Scope, kernel: &Kernel, turns: u64) -> (Option<f64>, bool) {
    hwc::reset();
    scope(kernel.name, kernel, turns);
    let profile = hwc::snapshot();
    let row = profile.categories.iter().find(|row| row.name == kernel.name);
    let Some(metric) = row.and_then(|row| row.metrics.get(preset.name())) else {
        return (None, false);
    };
    (metric.total.map(|total| total.as_f64()), metric.status == Status::Scaled)
}

fn trials(
    preset: Preset,
    scope: Scope,
    kernels: &[Kernel],
    approximate: bool,
) -> Option<Vec<Trial>> {
    // The scope's own loads and branches are not the loop's.
    let empty = match measure(preset, scope, kernels.first()?, 0) {
        (Some(count), false) => count,
        _ => 0.0,
    };
    let trial = |kernel| {
        let expected = expected(preset, kernel)?;
        let with = |turns| {
            let (count, scaled) = measure(preset, scope, kernel, turns);
            let counted = count.map(|count| (count - empty).max(0.0) / turns as f64);
            Trial { expected, counted, scaled, approximate }
        };
        let short = with(TURNS);
        Some(if short.scaled || short.counted.is_none() { with(SCALED_TURNS) } else { short })
    };
    kernels.iter().map(trial).collect()
}

impl SelfTest {
    pub fn passed(&self) -> bool {
        self.count(Verdict::Wrong) == 0
    }

    fn count(&self, verdict: Verdict) -> usize {
        let tables = self.0.iter().flat_map(|(_, tables)| tables).flatten();
        tables.flat_map(Table::trials).filter(|trial| trial.verdict() == verdict).count()
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let [ok, off, wrong] = [Verdict::Ok, Verdict::Off, Verdict::Wrong].map(|v| self.count(v));
        if ok + off + wrong == 0 {
            return writeln!(out, "\nSelf-test not run: nothing that it tests can be counted here");
        }
        writeln!(out, "\nSelf-test: counted/expected, for one turn of each loop")?;
        for (core, tables) in &self.0 {
            if self.0.len() > 1 {
                let excuse =
                    if tables.is_none() { " not tested, since hwc may not run there" } else { "" };
                writeln!(out, "\nOn {core}:{excuse}")?;
            }
            tables.iter().flatten().try_for_each(|table| table.write(out))?;
        }
        let outcome = if self.passed() { "passed" } else { "FAILED" };
        writeln!(out, "\nSelf-test {outcome}: {ok} ok, {off} off, {wrong} wrong")?;
        if off > 0 {
            writeln!(
                out,
                "Counts that are off come from recipes that reports mark as approximate."
            )?;
        }
        if wrong > 0 {
            writeln!(
                out,
                "Do not trust the presets marked WRONG. HWC_RECIPES can correct one; if"
            )?;
            writeln!(out, "the recipe is hwc's own, please put this output in a bug report.")?;
        }
        Ok(())
    }
}

impl Table {
    fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.columns.iter().flat_map(|column| &column.trials)
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let row = |label: &str, text: &dyn Fn(&Column) -> String| {
            once(label.to_owned()).chain(self.columns.iter().map(text)).collect()
        };
        let titles = row("Loop", &|column| column.preset.name().into());
        let kernels = self.kernels.iter().enumerate();
        let rows = kernels.map(|(at, kernel)| row(kernel.name, &|column| cell(&column.trials[at])));
        writeln!(out, "\n{}", aligned(2, once(titles).chain(rows)))?;
        for Column { preset, method, inexact, .. } in &self.columns {
            let doubt = inexact.map_or(String::new(), |why| format!(" (approximate: {why})"));
            writeln!(out, "    {}: {method}{doubt}", preset.name())?;
        }
        Ok(())
    }
}

fn cell(trial: &Trial) -> String {
    let counted = trial.counted.map_or("none".into(), |counted| format!("{counted:.2}"));
    let scaled = if trial.scaled { " scaled" } else { "" };
    let verdict = match trial.verdict() {
        Verdict::Ok => "ok",
        Verdict::Off => "off",
        Verdict::Wrong => "WRONG",
    };
    format!("{counted}/{}{scaled} {verdict}", trial.expected)
}
