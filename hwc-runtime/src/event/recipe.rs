//! What to ask of the kernel for an event.

use std::fmt;

use super::{CoreClass, CoreKind, Cpu, CpuId, Event, RecipeFault, group, perf_names, sum, tables};
use crate::heap;

/// The fixed values of `perf_event_attr::type`.
pub mod perf_type {
    /// The kernel's portable hardware events.
    pub const HARDWARE: u32 = 0;
    /// Events that the kernel counts itself.
    pub const SOFTWARE: u32 = 1;
    /// The kernel's portable cache events.
    pub const CACHE: u32 = 3;
    /// The CPU's own encodings.
    pub const RAW: u32 = 4;
}

/// One kernel event in a recipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// `perf_event_attr::type`. On a hybrid chip a raw code has its PMU's.
    pub perf_type: u32,
    /// `perf_event_attr::config`. On a hybrid chip a portable event has its PMU in the high half.
    pub config: u64,
    /// What one count adds to the event.
    pub weight: i32,
    /// The hardware counters it takes: 0 for a software event, 2 for AMD's flop event.
    pub counters: u8,
    /// It happens inside the kernel, so with `exclude_kernel` it would stay at 0.
    pub needs_kernel: bool,
}

impl Term {
    const NONE: Term =
        Term { perf_type: 0, config: 0, weight: 0, counters: 0, needs_kernel: false };

    /// The term for one of perf's names or a raw code, on `core`.
    pub(super) fn parse(text: &str, core: CoreKind) -> Result<Term, NoRecipe> {
        // `:u` asks perf for what hwc always does.
        let text = text.strip_suffix(":u").unwrap_or(text);
        let (pmu, name) = match text.strip_suffix('/').and_then(|text| text.split_once('/')) {
            Some((pmu, name)) => (Some(class_named(pmu).ok_or(NoRecipe::UnknownName)?), name),
            None => (None, text),
        };
        let known = perf_names::find(name);
        let term = match known {
            Some(known) => Term::portable(known, core),
            None => Term::raw(raw_code(name).ok_or(NoRecipe::UnknownName)?, core),
        };
        let beside_p_cores =
            core.pmu.is_some() && matches!(core.class, CoreClass::Efficient | CoreClass::LowPower);
        match pmu.unwrap_or(CoreClass::Plain) {
            CoreClass::Plain if known.is_none() && beside_p_cores => {
                Err(NoRecipe::Absent("a bare raw code is taken to be the performance cores'"))
            }
            named if named == CoreClass::Plain || named == core.class => Ok(term),
            _ => Err(NoRecipe::Absent("the event names another kind of core")),
        }
    }

    /// The core's cycles, whatever `HWC_RECIPES` says.
    pub(crate) fn cycles(core: CoreKind) -> Term {
        Term::portable(&perf_names::ALL[0], core)
    }

    fn portable(known: &perf_names::PerfName, core: CoreKind) -> Term {
        // Before Linux 6.6, Arm's driver does not take a PMU's type in a portable event's config.
        // Every version takes the architecture's own number for the event, as a raw code.
        if core.pmu.is_some()
            && let Some(number) = arm_number(known, core.id)
        {
            return Term::raw(number, core);
        }
        let software = known.perf_type == perf_type::SOFTWARE;
        let pmu = core.pmu.filter(|_| !software).unwrap_or(0);
        Term {
            perf_type: known.perf_type,
            config: known.config | u64::from(pmu) << 32,
            weight: 1,
            counters: u8::from(!software),
            needs_kernel: known.needs_kernel,
        }
    }

    fn raw(config: u64, core: CoreKind) -> Term {
        // Zen's event 0x003 can add more per cycle than one counter holds; the kernel pairs two.
        const AMD_EVENT_SELECT: u64 = 0xf_0000_00ff;
        let paired =
            matches!(core.id, CpuId::Amd { family: 0x17.., .. }) && config & AMD_EVENT_SELECT == 3;
        let perf_type = core.pmu.unwrap_or(perf_type::RAW);
        Term { perf_type, config, weight: 1, counters: 1 + u8::from(paired), needs_kernel: false }
    }

    /// The name that perf gives to the event, unless it is a raw code.
    fn perf_name(self) -> Option<&'static str> {
        let same = |known: &&perf_names::PerfName| {
            (known.perf_type, known.config) == (self.perf_type, self.config & 0xffff_ffff)
        };
        perf_names::ALL.iter().find(same).map(|known| known.name)
    }
}

/// The number of a portable event on an Arm core, if every core of its kind must have the event.
fn arm_number(known: &perf_names::PerfName, id: CpuId) -> Option<u64> {
    const APPLE: u16 = 0x61;
    let CpuId::Arm { implementer, .. } = id else { return None };
    let numbers: &[(u64, u64)] = match implementer {
        // Cycles and instructions.
        APPLE => &[(0, 0x02), (1, 0x8c)],
        // Those, cache references and misses, and branch misses.
        _ => &[(0, 0x11), (1, 0x08), (2, 0x04), (3, 0x03), (5, 0x10)],
    };
    let is_it =
        |entry: &&(u64, u64)| (known.perf_type, known.config) == (perf_type::HARDWARE, entry.0);
    numbers.iter().find(is_it).map(|entry| entry.1)
}

fn class_named(pmu: &str) -> Option<CoreClass> {
    [CoreClass::Plain, CoreClass::Performance, CoreClass::Efficient, CoreClass::LowPower]
        .into_iter()
        .find(|class| class.pmu_name().eq_ignore_ascii_case(pmu))
}

/// The number in `r01c7` or `r0x01c7`.
fn raw_code(name: &str) -> Option<u64> {
    let digits = name.strip_prefix(['r', 'R'])?;
    let digits = digits.strip_prefix("0x").or(digits.strip_prefix("0X")).unwrap_or(digits);
    // The parser alone would let a sign through.
    u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

/// Where a recipe comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The event's name is its encoding: one of perf's names, or a raw code.
    Name,
    /// hwc's tables.
    Table,
    /// `HWC_RECIPES`.
    Custom,
}

/// An event as a weighted sum of kernel events. It prints as `HWC_RECIPES` would give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    terms: [Term; Recipe::MAX_TERMS],
    length: usize,
    /// Why the sum is known to differ from what the event's name promises.
    pub inexact: Option<&'static str>,
    /// Where the recipe comes from.
    pub origin: Origin,
}

impl Recipe {
    /// The most terms in a recipe.
    pub const MAX_TERMS: usize = 8;

    /// The sum of those `terms` that are not absent from this core, if there are any.
    pub(super) fn new(
        origin: Origin,
        terms: impl IntoIterator<Item = Result<Term, NoRecipe>>,
    ) -> Result<Recipe, NoRecipe> {
        let mut recipe =
            Recipe { terms: [Term::NONE; Recipe::MAX_TERMS], length: 0, inexact: None, origin };
        let mut absent = None;
        for term in terms {
            if let Err(why @ NoRecipe::Absent(_)) = term {
                absent = Some(why);
                continue;
            }
            let slot = recipe.terms.get_mut(recipe.length);
            *slot.ok_or(NoRecipe::Custom(RecipeFault::TooManyTerms))? = term?;
            recipe.length += 1;
        }
        absent.filter(|_| recipe.length == 0).map_or(Ok(recipe), Err)
    }

    /// The terms: at least one.
    pub fn terms(&self) -> &[Term] {
        &self.terms[..self.length]
    }

    /// The hardware counters that the terms take together.
    pub fn counters(&self) -> u8 {
        self.terms().iter().map(|term| term.counters).sum()
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, term) in self.terms().iter().enumerate() {
            f.write_str(match (index, term.weight < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            })?;
            if term.weight.unsigned_abs() != 1 {
                write!(f, "{}*", term.weight.unsigned_abs())?;
            }
            match term.perf_name() {
                Some(name) => f.write_str(name)?,
                None => write!(f, "r{:04x}", term.config)?,
            }
        }
        Ok(())
    }
}

/// Why an event has no recipe on some kind of core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum NoRecipe {
    /// The clock, the operating system or the allocator counts it.
    #[error("it is not counted through perf_event")]
    NotACounter,
    /// The name is neither hwc's nor perf's. It may be libpapi's.
    #[error("it is not a preset, one of perf's names or a raw code such as r01c7")]
    UnknownName,
    /// hwc has no table for this CPU.
    #[error("hwc has no table of events for this CPU")]
    UnknownCpu,
    /// The core has no event for it, for this reason.
    #[error("{0}")]
    Absent(&'static str),
    /// Its entry in `HWC_RECIPES` cannot be used.
    #[error("its entry in HWC_RECIPES is wrong: {0}")]
    Custom(RecipeFault),
}

/// What to open for `event` on one of `cpu`'s kinds of core.
///
/// A software event has the same recipe on every kind, and is to be opened once.
pub fn recipe(event: Event, cpu: &Cpu, core: CoreKind) -> Result<Recipe, NoRecipe> {
    let custom = || cpu.custom.recipe(event.name(), cpu, core);
    match event {
        Event::Preset(_) => custom().unwrap_or_else(|| from_table(event, cpu, core)),
        Event::Named(name) if group::EVENTS.iter().any(|known| known.0 == name) => {
            custom().unwrap_or_else(|| from_table(event, cpu, core))
        }
        Event::Named(name) => {
            custom().unwrap_or_else(|| Recipe::new(Origin::Name, [Term::parse(name, core)]))
        }
        _ => Err(NoRecipe::NotACounter),
    }
}

fn from_table(event: Event, cpu: &Cpu, core: CoreKind) -> Result<Recipe, NoRecipe> {
    let (first, second) = tables::lookup(event, core, cpu.has_smt)?;
    // A table's raw codes are this core's own, whatever its class.
    let core = CoreKind { class: CoreClass::Plain, ..core };
    // Chained iterators would take kilobytes of a small thread's stack in an unoptimised build.
    let mut terms = heap::list();
    for &(sign, row) in [Some((1, first)), second].iter().flatten() {
        for term in sum::terms(row.sum.map_err(NoRecipe::Absent)?, cpu, core) {
            terms.push(term.map(|term| Term { weight: sign * term.weight, ..term }));
        }
    }
    let recipe = Recipe::new(Origin::Table, terms.iter().copied())?;
    Ok(Recipe { inexact: first.inexact.or(second.and_then(|(_, row)| row.inexact)), ..recipe })
}
