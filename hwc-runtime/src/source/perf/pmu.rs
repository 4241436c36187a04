//! What this machine's PMU can count, found by trial and remembered.
//!
//! The kernel checks a group against an empty PMU. One that needs a counter held by the watchdog
//! or a hypervisor opens, and never runs. So each new mix of events is run once before it is used.

use std::hint::black_box;

use super::descriptors::Descriptors;
use super::group::{self, Group};
use super::kernel::{Code, Kernel, Role};
use super::page::SlowReads;
use super::registers;
use super::spec::{SOFTWARE, Spec, Unit};
use crate::event::{Cpu, Event, NoRecipe, Recipe, Term, perf_type, recipe};
use crate::heap::{self, List, Map};
use crate::source::{Description, Unavailable};

/// The process's view of perf_event.
pub struct Pmu {
    pub(super) table: Descriptors,
    cpu: Option<Cpu>,
    /// Whether cycles count, and then whether their page can be read.
    basics: Option<Result<Result<(), SlowReads>, Unavailable>>,
    verdicts: Map<(Unit, List<Code>), Result<(), Unavailable>>,
}

/// What a group did in a moment of running.
struct Outcome {
    ran: bool,
    counted: bool,
    page: Result<(), SlowReads>,
}

impl Pmu {
    /// Detects the CPU when first needed, unless one is given.
    pub const fn new(kernel: &'static dyn Kernel, cpu: Option<Cpu>) -> Pmu {
        Pmu { table: Descriptors::new(kernel), cpu, basics: None, verdicts: heap::map() }
    }

    /// In a forked child, lets go of the parent's counters.
    pub fn forked(&mut self) {
        self.table.disown();
    }

    fn cpu(&mut self) -> Cpu {
        *self.cpu.get_or_insert_with(Cpu::detect)
    }

    pub(super) fn is_hybrid(&mut self) -> bool {
        self.cpu().kinds().len() > 1
    }

    /// Whether counters are read from user space.
    pub fn user_space_reads(&mut self) -> Result<(), SlowReads> {
        self.basics().map_err(SlowReads::NoCounters)?
    }

    fn basics(&mut self) -> Result<Result<(), SlowReads>, Unavailable> {
        let basics = self.basics.unwrap_or_else(|| self.try_cycles());
        self.basics = Some(basics).filter(|basics| !basics.is_err_and(Unavailable::is_passing));
        basics
    }

    fn cycles(&mut self, unit: Unit) -> Code {
        let pmu = self.cpu().kinds()[unit].pmu.unwrap_or(0);
        Code { perf_type: perf_type::HARDWARE, config: u64::from(pmu) << 32, needs_kernel: false }
    }

    fn try_cycles(&mut self) -> Result<Result<(), SlowReads>, Unavailable> {
        // Arm allows a register read only while the thread is on a core that counts for it, and a
        // thread can move between two instructions.
        let readable = registers::SUPPORTED && !(cfg!(target_arch = "aarch64") && self.is_hybrid());
        let kinds = self.cpu().kinds().len();
        // A hybrid's thread runs on one kind at a time, and may move between two tries.
        for unit in (0..kinds).cycle().take(3 * kinds) {
            let cycles = self.cycles(unit);
            match self.run(&[cycles], readable) {
                Ok(Outcome { counted: true, page, .. }) => return Ok(page),
                Ok(Outcome { ran: true, .. }) if kinds == 1 => return Err(Unavailable::EmptyPmu),
                Ok(_) => {}
                Err(Unavailable::NotOffered) => return Err(Unavailable::NoPmu),
                Err(cause) => return Err(cause),
            }
        }
        Err(Unavailable::NeverRuns)
    }

    fn run(&mut self, codes: &[Code], try_page: bool) -> Result<Outcome, Unavailable> {
        let mut group = Group::open(&mut self.table, codes, Role::PinnedLeader)?;
        let mapped = if try_page { group.map(&self.table) } else { Err(SlowReads::Unsupported) };
        Ok(self.table.with_pmu_cleared(|table| {
            table.kernel.switch(group.leader(), true);
            (0..64).for_each(|step| _ = black_box(step));
            let count = group.page(0).and_then(|page| page.count());
            let reading = group.read(table);
            group.close(table);
            Outcome {
                ran: reading.is_some_and(|reading| reading.running > 0),
                counted: reading.is_some_and(|reading| reading.counts[0] > 0),
                page: mapped.and(count.map(drop).ok_or(SlowReads::Forbidden)),
            }
        }))
    }

    /// Whether these counters run as one group.
    pub(super) fn try_group(&mut self, unit: Unit, codes: List<Code>) -> Result<(), Unavailable> {
        let key = (unit, codes);
        if let Some(&verdict) = self.verdicts.get(&key) {
            return verdict;
        }
        let verdict = self.judge(unit, &key.1);
        if !verdict.is_err_and(Unavailable::is_passing) {
            self.verdicts.insert(key, verdict);
        }
        verdict
    }

    fn judge(&mut self, unit: Unit, codes: &[Code]) -> Result<(), Unavailable> {
        if self.run(codes, false)?.ran {
            return Ok(());
        }
        if unit == SOFTWARE || !self.is_hybrid() {
            return Err(Unavailable::NeverRuns);
        }
        let cycles = self.cycles(unit);
        if self.run(&[cycles], false)?.ran {
            // The thread is on this kind of core, though it may have only just come.
            return self.run(codes, false)?.ran.then_some(()).ok_or(Unavailable::NeverRuns);
        }
        // Moving the thread there would disturb the program. Instead the kernel checks the group
        // with one more counter of cycles, which is what the watchdog takes.
        let with_watchdog = heap::collect(codes.iter().copied().chain([cycles]));
        Group::open(&mut self.table, &with_watchdog, Role::Leader)?.close(&mut self.table);
        Ok(())
    }

    /// The lanes whose sum is `event`, each of which has been seen to run.
    pub fn lanes(&mut self, event: Event) -> Result<List<Spec>, Unavailable> {
        // Recipes are large, and unoptimised code gives each copy its own place on the stack.
        let recipes = recipes(event, &self.cpu());
        self.lanes_of(event, &recipes)
    }

    fn lanes_of(
        &mut self,
        event: Event,
        recipes: &[Result<Recipe, NoRecipe>],
    ) -> Result<List<Spec>, Unavailable> {
        match recipes[0] {
            Err(NoRecipe::UnknownName) => return Err(Unavailable::UnknownName(event.name())),
            Err(fault @ NoRecipe::Custom(_)) => return Err(Unavailable::NoRecipe(fault)),
            _ => {}
        }
        let terms = |unit: usize, software: bool| {
            let terms = recipes[unit].as_ref().map_err(|&cause| Unavailable::NoRecipe(cause))?;
            let wanted = terms.terms().iter().filter(|term| (term.counters == 0) == software);
            Ok(heap::collect(wanted.copied()).leak())
        };

        let mut lanes = self.split(SOFTWARE, terms(0, true).unwrap_or_default())?;
        if recipes[0].as_ref().is_ok_and(|recipe| recipe.counters() == 0) {
            return Ok(lanes);
        }
        // What stops all counting is the cause to report, rather than a missing recipe.
        _ = self.basics()?;
        if recipes.len() == 1 {
            lanes.extend_from_slice(&self.split(0, terms(0, false)?)?);
            return Ok(lanes);
        }
        let (mut spec, mut first_cause) = (Spec::default(), None);
        for unit in 0..recipes.len() {
            let tried = terms(unit, false)
                .and_then(|terms| self.try_group(unit, group::codes(terms)).map(|()| terms));
            match tried {
                Ok(terms) => spec.0[unit] = terms,
                Err(cause) if cause.is_passing() => return Err(cause),
                Err(cause) => first_cause = first_cause.or(Some(cause)),
            }
        }
        lanes.push(spec);
        first_cause.filter(|_| spec.descriptors() == 0).map_or(Ok(lanes), Err)
    }

    /// Cuts `terms` into the longest runs that each fit one group.
    fn split(&mut self, unit: Unit, mut terms: &'static [Term]) -> Result<List<Spec>, Unavailable> {
        let mut lanes = heap::list();
        while !terms.is_empty() {
            let mut length = terms.len();
            while let Err(cause) = self.try_group(unit, group::codes(&terms[..length])) {
                if length == 1 || cause.is_passing() {
                    return Err(cause);
                }
                length -= 1;
            }
            lanes.push(Spec::on(unit, &terms[..length]));
            terms = &terms[length..];
        }
        Ok(lanes)
    }

    /// Returns how to describe `event`, which allocates and so must wait until no lock is held.
    pub fn describer(&mut self, event: Event, lane: Spec) -> impl FnOnce() -> Description + use<> {
        let cpu = self.cpu();
        move || {
            let kinds = if lane.is_software() { &cpu.kinds()[..1] } else { cpu.kinds() };
            let counting = kinds.iter().zip(lane.0);
            let recipes: Vec<_> = counting
                .filter(|(_, terms)| lane.is_software() || !terms.is_empty())
                .filter_map(|(&core, _)| recipe(event, &cpu, core).ok())
                .collect();
            let mut texts: Vec<_> = recipes.iter().map(ToString::to_string).collect();
            texts.dedup();
            Description {
                inexact: recipes.iter().find_map(|recipe| recipe.inexact),
                partial: (recipes.len() < kinds.len())
                    .then_some("one kind of this CPU's cores cannot count it"),
                ..Description::exact(format!("perf_event {}", texts.join(" | ")))
            }
        }
    }
}

/// The event's recipe on each kind of core.
fn recipes(event: Event, cpu: &Cpu) -> List<Result<Recipe, NoRecipe>> {
    let mut recipes = heap::list();
    for &core in cpu.kinds() {
        recipes.push(recipe(event, cpu, core));
    }
    recipes
}
