//! What this machine's PMU can count, found by trial and remembered.
//!
//! The kernel checks a group against an empty PMU. One that needs a register held by the watchdog
//! or a hypervisor opens, and never runs. So each new mix of events is run once before it is used.

use std::hint::black_box;
use std::ops::{Deref, DerefMut};

use super::descriptors::Descriptors;
use super::encoding::{self, Encoding, SOFTWARE, Unit};
use super::fork::Uninterrupted;
use super::group::{self, Group};
use super::kernel::{Code, GroupRead, Kernel, Role, Target};
use super::known_flops::{self, Flops};
use super::page::SlowReads;
use super::process::ProcessGroups;
use super::registers::{self, Readable};
use crate::event::{Cpu, CpuId, Event, NoRecipe, Recipe, Term, recipe};
use crate::heap::{self, List, Map};
use crate::lock::{Guard, Lock};
use crate::source::{Description, Unavailable};

/// The process's [`Pmu`]. Threads take its lock only to try, open and close events.
pub struct SharedPmu {
    pub(super) kernel: &'static dyn Kernel,
    pmu: Lock<Pmu>,
}

/// The lock on a [`SharedPmu`], with signals blocked for as long as it is held.
pub struct PmuGuard<'a> {
    pmu: Guard<'a, Pmu>,
    _uninterrupted: Uninterrupted,
}

impl SharedPmu {
    /// Detects the CPU when first needed, unless one is given.
    pub const fn new(kernel: &'static dyn Kernel, cpu: Option<Cpu>) -> SharedPmu {
        let table = Descriptors::new(kernel);
        SharedPmu {
            kernel,
            pmu: Lock::new(Pmu {
                table,
                cpu,
                basics: None,
                verdicts: heap::map(),
                process: heap::list(),
            }),
        }
    }

    pub fn lock(&self) -> Result<PmuGuard<'_>, Unavailable> {
        let _uninterrupted = Uninterrupted::new()?;
        Ok(PmuGuard { pmu: self.pmu.lock(), _uninterrupted })
    }

    /// The bare lock, to hold across a fork.
    pub fn freeze(&self) -> Guard<'_, Pmu> {
        self.pmu.lock()
    }
}

impl Deref for PmuGuard<'_> {
    type Target = Pmu;

    fn deref(&self) -> &Pmu {
        &self.pmu
    }
}

impl DerefMut for PmuGuard<'_> {
    fn deref_mut(&mut self) -> &mut Pmu {
        &mut self.pmu
    }
}

/// The process's view of perf_event.
pub struct Pmu {
    pub(super) table: Descriptors,
    cpu: Option<Cpu>,
    /// Whether cycles count, and then whether their page can be read.
    basics: Option<Result<Result<(), SlowReads>, Unavailable>>,
    /// Whether each group that has been tried runs.
    verdicts: Map<(Unit, List<Code>), Result<(), Unavailable>>,
    /// The groups that count all threads.
    pub(super) process: List<&'static ProcessGroups>,
}

impl Pmu {
    /// In a forked child, lets go of the parent's counters.
    pub fn forked(&mut self) {
        self.table.disown();
        self.process.clear();
    }

    fn cpu(&mut self) -> &Cpu {
        self.cpu.get_or_insert_with(Cpu::detect)
    }

    pub(super) fn is_hybrid(&mut self) -> bool {
        self.cpu().kinds().len() > 1
    }

    /// Whether counters are read from user space.
    pub fn user_space_reads(&mut self) -> Result<(), SlowReads> {
        self.basics().map_err(SlowReads::NoCounters)?
    }

    /// Maps a group's pages, if this machine lets them be used.
    pub(super) fn map(&mut self, group: &mut Group) -> Result<(), SlowReads> {
        // Arm allows a register read only while the thread is on a core that counts for it, and a
        // thread can move between two instructions.
        let is_arm =
            cfg!(target_arch = "aarch64") || matches!(self.cpu().kinds()[0].id, CpuId::Arm { .. });
        if !registers::SUPPORTED || is_arm && self.is_hybrid() {
            return Err(SlowReads::Unsupported);
        }
        let readable = Readable::on(self.cpu().common_counters);
        group.map(self.table.kernel, readable)
    }

    fn basics(&mut self) -> Result<Result<(), SlowReads>, Unavailable> {
        let basics = self.basics.unwrap_or_else(|| self.try_cycles());
        self.basics = Some(basics).filter(|basics| !basics.is_err_and(Unavailable::is_passing));
        basics
    }

    fn cycles(&mut self, unit: Unit) -> Code {
        Code::from(&Term::cycles(self.cpu().kinds()[unit]))
    }

    fn try_cycles(&mut self) -> Result<Result<(), SlowReads>, Unavailable> {
        let kinds = self.cpu().kinds().len();
        // A hybrid's thread runs on one kind at a time, and may move between two tries.
        for unit in (0..kinds).cycle().take(3 * kinds) {
            let cycles = self.cycles(unit);
            let mut group = match self.open_trial(&[cycles]) {
                Err(Unavailable::NotOffered) => return Err(Unavailable::NoPmu),
                opened => opened?,
            };
            let mut page = self.map(&mut group);
            let state = self.run(group, |group| {
                (0..64).for_each(|step| _ = black_box(step));
                let count = group.page(0).and_then(|page| page.view().count());
                page = page.and(count.map(drop).ok_or(SlowReads::Forbidden));
            });
            if state.counts[0] > 0 {
                return Ok(page);
            } else if state.running > 0 && kinds == 1 {
                return Err(Unavailable::EmptyPmu);
            }
        }
        Err(Unavailable::NeverRuns)
    }

    fn open_trial(&mut self, codes: &[Code]) -> Result<Group, Unavailable> {
        Group::open(&mut self.table, codes, Role::PinnedLeader, Target::CallingThread)
    }

    /// Has `group` count `work` alone on the PMU, and closes it.
    fn run(&mut self, group: Group, work: impl FnOnce(&Group)) -> GroupRead {
        self.table.with_free_pmu(|table| {
            let mut state = GroupRead::ZERO;
            table.kernel.switch(group.leader(), true);
            work(&group);
            if !table.kernel.read(group.leader(), &mut state) {
                state = GroupRead::ZERO;
            }
            group.close(table);
            state
        })
    }

    fn runs(&mut self, codes: &[Code]) -> Result<bool, Unavailable> {
        let group = self.open_trial(codes)?;
        Ok(self.run(group, |_| (0..64).for_each(|step| _ = black_box(step))).running > 0)
    }

    /// Whether these events run as one group.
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
        if self.runs(codes)? {
            return Ok(());
        }
        if unit == SOFTWARE || !self.is_hybrid() {
            return Err(Unavailable::NeverRuns);
        }
        let cycles = self.cycles(unit);
        if self.runs(&[cycles])? {
            // The thread is on this kind of core, though it may have only just come.
            return self.runs(codes)?.then_some(()).ok_or(Unavailable::NeverRuns);
        }
        // Moving the thread there would disturb the program. Instead the kernel checks the group
        // with one more event for cycles, which is what the watchdog takes.
        let with_watchdog = heap::collect(codes.iter().copied().chain([cycles]));
        self.open_trial(&with_watchdog)?.close(&mut self.table);
        Ok(())
    }

    /// The counters whose sum is `event`, each of which has been seen to run.
    pub fn encode(&mut self, event: Event) -> Result<List<Encoding>, Unavailable> {
        // Recipes are large, and unoptimised code gives each copy its own place on the stack.
        let recipes = recipes(event, self.cpu());
        let encodings = self.encode_recipes(event, &recipes)?;
        for (unit, recipe) in recipes.iter().enumerate() {
            let least =
                recipe.as_ref().ok().and_then(|it| known_flops::least_count(event, it.origin));
            least.map_or(Ok(()), |least| self.prove(unit, &encodings, least))?;
        }
        Ok(encodings)
    }

    fn encode_recipes(
        &mut self,
        event: Event,
        recipes: &[Result<Recipe, NoRecipe>],
    ) -> Result<List<Encoding>, Unavailable> {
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

        let mut encodings = self.split(SOFTWARE, terms(0, true).unwrap_or_default())?;
        if recipes[0].as_ref().is_ok_and(|recipe| recipe.counters() == 0) {
            return Ok(encodings);
        }
        // What stops all counting is the cause to report, rather than a missing recipe.
        _ = self.basics()?;
        if recipes.len() == 1 {
            encodings.extend(self.split(0, terms(0, false)?)?.iter().copied());
            return Ok(encodings);
        }
        encodings.push(self.encode_hybrid(&|unit| terms(unit, false))?);
        Ok(encodings)
    }

    /// One counter for all kinds of core, from the `terms` of each kind that can count them.
    fn encode_hybrid(
        &mut self,
        terms: &dyn Fn(Unit) -> Result<&'static [Term], Unavailable>,
    ) -> Result<Encoding, Unavailable> {
        let (mut encoding, mut first_cause) = (Encoding::default(), None);
        for unit in 0..self.cpu().kinds().len() {
            let tried = terms(unit)
                .and_then(|terms| self.try_group(unit, encoding::codes(terms)).map(|()| terms));
            match tried {
                Ok(terms) => encoding.0[unit] = terms,
                Err(cause) if cause.is_passing() => return Err(cause),
                Err(cause) => first_cause = first_cause.or(Some(cause)),
            }
        }
        first_cause.filter(|_| encoding.descriptors() == 0).map_or(Ok(encoding), Err)
    }

    /// Cuts `terms` into the longest runs that each fit one group.
    fn split(
        &mut self,
        unit: Unit,
        mut terms: &'static [Term],
    ) -> Result<List<Encoding>, Unavailable> {
        let mut encodings = heap::list();
        while !terms.is_empty() {
            let mut length = terms.len();
            while let Err(cause) = self.try_group(unit, encoding::codes(&terms[..length])) {
                if length == 1 || cause.is_passing() {
                    return Err(cause);
                }
                length -= 1;
            }
            encodings.push(Encoding::on(unit, &terms[..length]));
            terms = &terms[length..];
        }
        Ok(encodings)
    }

    /// Checks that a flop recipe counts known arithmetic, if the thread is on this kind of core.
    fn prove(
        &mut self,
        unit: Unit,
        parts: &[Encoding],
        least: fn(Flops) -> u64,
    ) -> Result<(), Unavailable> {
        let (kernel, mut done, mut count) = (self.table.kernel, Flops::default(), 0_u64);
        for terms in parts.iter().map(|part| part.0[unit]).filter(|terms| !terms.is_empty()) {
            let codes = encoding::codes(terms);
            let group = self.open_trial(&codes)?;
            let state = self.run(group, |_| done = kernel.run_known_flops());
            if state.running == 0 || state.running != state.enabled {
                return Ok(());
            }
            count = count.wrapping_add(group::weighted_sum(&codes, terms, &state));
        }
        if count < least(done) { Err(Unavailable::MissesKnownFlops) } else { Ok(()) }
    }

    /// Returns how to describe `event`, which allocates and so must wait until no lock is held.
    pub fn describer(
        &mut self,
        event: Event,
        encoding: Encoding,
    ) -> impl FnOnce() -> Description + use<> {
        let cpu = *self.cpu();
        move || {
            let kinds = if encoding.is_software() { &cpu.kinds()[..1] } else { cpu.kinds() };
            let counting = kinds.iter().zip(encoding.0);
            let recipes: Vec<_> = counting
                .filter(|(_, terms)| encoding.is_software() || !terms.is_empty())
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
