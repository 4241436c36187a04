//! The recipes of each CPU design, in the notation of `HWC_RECIPES`.
//!
//! x86 does not check a raw code: a wrong one opens and counts something else. So a row enters
//! these tables only from its vendor's list, confirmed in a second one wherever there is one.

mod amd;
mod arm;
mod intel;

use std::ops::RangeInclusive;

use super::Preset::{self, *};
use super::group::*;
use super::{CoreClass, CoreKind, CpuId, Event, NoRecipe};

/// Cores that count the same events in the same way.
pub(super) struct Design {
    pub name: &'static str,
    cpus: Cpus,
    pub general_counters: u8,
    /// Of two rows for an event, the first holds.
    rows: &'static [&'static [Row]],
}

/// The CPUs that have a design.
enum Cpus {
    /// These cores of this family's models.
    Intel(u16, CoreClass, &'static [u16]),
    /// This family's models.
    Amd(u16, &'static [RangeInclusive<u16>]),
    /// These implementers' parts.
    Arm(&'static [u16], &'static [u16]),
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    event: Event,
    /// The sum, or why there is none.
    pub sum: Result<&'static str, &'static str>,
    pub inexact: Option<&'static str>,
    /// The sum holds only for a thread that has its core to itself.
    needs_whole_core: bool,
}

const fn exact(preset: Preset, sum: &'static str) -> Row {
    Row { event: Event::Preset(preset), sum: Ok(sum), inexact: None, needs_whole_core: false }
}

const fn inexact(preset: Preset, sum: &'static str, why: &'static str) -> Row {
    exact(preset, sum).but(why)
}

const fn absent(preset: Preset, why: &'static str) -> Row {
    Row { sum: Err(why), ..exact(preset, "") }
}

/// The row of one of the groups' own events.
const fn named(name: &'static str, sum: &'static str) -> Row {
    Row { event: Event::Named(name), sum: Ok(sum), inexact: None, needs_whole_core: false }
}

impl Row {
    /// The same, inexact for this reason.
    const fn but(self, why: &'static str) -> Row {
        Row { inexact: Some(why), ..self }
    }

    const fn without_smt(self) -> Row {
        Row { needs_whole_core: true, ..self }
    }
}

const NO_WRITE_BACKS: &str = "lines that are written back are not counted";
const SOME_READS: &str = "it is a lower bound, without write-backs and some prefetches";
const SHARED_CORE: &str = "with SMT on, this core does not count a thread's own issue slots";
const ALL_MISPREDICTIONS: &str = "mispredicted indirect branches and returns are counted too";
const NO_FLOP_EVENT: &str = "this core has no event that counts floating-point operations";
const NOT_ARITHMETIC: &str = "moves, shuffles and other work that is not arithmetic count too";

/// The kernel's portable events that mean the same on every CPU.
static PORTABLE: &[Row] = &[
    exact(PAPI_TOT_CYC, "cycles"),
    exact(PAPI_TOT_INS, "instructions"),
    exact(PAPI_BR_INS, "branches"),
];

static NO_FLOPS: &[Row] = &[
    absent(PAPI_FP_OPS, NO_FLOP_EVENT),
    absent(PAPI_SP_OPS, NO_FLOP_EVENT),
    absent(PAPI_DP_OPS, NO_FLOP_EVENT),
];

static NO_PRECISIONS: &[Row] = &[
    absent(PAPI_SP_OPS, "this core does not count flops by precision; PAPI_FP_OPS has them all"),
    absent(PAPI_DP_OPS, "this core does not count flops by precision; PAPI_FP_OPS has them all"),
];

fn designs() -> impl Iterator<Item = &'static Design> {
    intel::DESIGNS.iter().chain(amd::DESIGNS).chain(arm::DESIGNS)
}

pub(super) fn find(core: CoreKind) -> Option<&'static Design> {
    designs().find(|design| match (&design.cpus, core.id) {
        (&Cpus::Intel(own_family, class, models), CpuId::Intel { family, model }) => {
            (own_family, class) == (family, core.class) && models.contains(&model)
        }
        (&Cpus::Amd(own_family, models), CpuId::Amd { family, model }) => {
            own_family == family && models.iter().any(|models| models.contains(&model))
        }
        (Cpus::Arm(implementers, parts), CpuId::Arm { implementer, part }) => {
            implementers.contains(&implementer) && parts.contains(&part)
        }
        _ => false,
    })
}

/// One kind of core for each design.
pub(super) fn examples() -> impl Iterator<Item = CoreKind> {
    designs().map(|design| match design.cpus {
        Cpus::Intel(family, class, models) => {
            CoreKind { id: CpuId::Intel { family, model: models[0] }, class, pmu: None }
        }
        Cpus::Amd(family, models) => {
            CoreKind::plain(CpuId::Amd { family, model: *models[0].start() })
        }
        Cpus::Arm(implementers, parts) => {
            CoreKind::plain(CpuId::Arm { implementer: implementers[0], part: parts[0] })
        }
    })
}

/// The row that gives `event` on `core`, and a second to add (1) or take away (-1).
pub(super) fn lookup(
    event: Event,
    core: CoreKind,
    has_smt: bool,
) -> Result<(Row, Option<(i32, Row)>), NoRecipe> {
    let design = find(core);
    let row = |event| {
        let rows = design.into_iter().flat_map(|design| design.rows).copied().flatten();
        rows.chain(PORTABLE).find(|row| row.event == event).map(|&row| {
            if row.needs_whole_core && has_smt { Row { sum: Err(SHARED_CORE), ..row } } else { row }
        })
    };
    let derived = || {
        let Event::Preset(preset) = event else { return None };
        let (first, sign, second) = identity(preset)?;
        let (first, second) = (row(Event::Preset(first))?, row(Event::Preset(second))?);
        // Taking away too much can leave a small number that is all error.
        (sign > 0 || second.inexact.is_none()).then_some((first, Some((sign, second))))
    };
    row(event).map(|row| (row, None)).or_else(derived).ok_or(match design {
        Some(_) => NoRecipe::Absent("hwc knows no faithful encoding of it on this core"),
        None => NoRecipe::UnknownCpu,
    })
}

/// The presets that are the sum or difference of two others on any CPU.
fn identity(preset: Preset) -> Option<(Preset, i32, Preset)> {
    Some(match preset {
        PAPI_BR_UCN => (PAPI_BR_INS, -1, PAPI_BR_CN),
        PAPI_BR_TKN => (PAPI_BR_CN, -1, PAPI_BR_NTK),
        PAPI_BR_NTK => (PAPI_BR_CN, -1, PAPI_BR_TKN),
        PAPI_BR_PRC => (PAPI_BR_CN, -1, PAPI_BR_MSP),
        PAPI_LST_INS => (PAPI_LD_INS, 1, PAPI_SR_INS),
        PAPI_L1_TCM => (PAPI_L1_DCM, 1, PAPI_L1_ICM),
        PAPI_TLB_TL => (PAPI_TLB_DM, 1, PAPI_TLB_IM),
        _ => return None,
    })
}
