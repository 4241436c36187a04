//! The recipes of each CPU design.

use super::{CoreKind, NoRecipe, Preset};

#[derive(Clone, Copy)]
#[allow(dead_code)]
pub(super) enum Weight {
    Times(i8),
    /// The SVE vector's length in units of 128 bits.
    PerVector,
}

#[derive(Clone, Copy)]
#[allow(dead_code)]
pub(super) enum Count {
    Portable(&'static str),
    Raw(u64),
}

pub(super) struct Design {
    pub name: &'static str,
    pub general_counters: u8,
}

type Terms = &'static [(Weight, Count)];

pub(super) fn find(_: CoreKind) -> Option<&'static Design> {
    None
}

pub(super) fn lookup(
    preset: Preset,
    _: CoreKind,
) -> Result<(Terms, Option<&'static str>), NoRecipe> {
    let terms: Terms = match preset {
        Preset::PAPI_TOT_CYC => &[(Weight::Times(1), Count::Portable("cycles"))],
        Preset::PAPI_TOT_INS => &[(Weight::Times(1), Count::Portable("instructions"))],
        Preset::PAPI_BR_INS => &[(Weight::Times(1), Count::Portable("branches"))],
        _ => return Err(NoRecipe::UnknownCpu),
    };
    Ok((terms, None))
}
