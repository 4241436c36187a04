//! What the simulator counts, and which of its counts each event is.

use super::{Model, Refusal};
use crate::event::{Event, Preset};

/// Whether the command decodes this architecture's instructions.
const HAS_DECODER: bool = cfg!(target_arch = "x86_64");

/// Where a tally comes from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Callgrind,
    Decoder,
    /// What a model is fed, which depends on the code alone.
    Input(Model),
    /// What a model makes of it, which depends on what ran before.
    Outcome(Model),
}

macro_rules! tallies {
    ($($tally:ident = $name:literal from $origin:expr,)*) => {
        /// One running count of the simulator's.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Tally {
            $(#[doc = concat!("`", $name, "`.")] $tally,)*
        }

        impl Tally {
            /// Every tally, in the order of their values.
            pub const ALL: &[Tally] = &[$(Tally::$tally),*];

            /// Its name. For what callgrind counts, that is a sum of callgrind's events.
            pub const fn name(self) -> &'static str {
                match self { $(Tally::$tally => $name,)* }
            }

            const fn origin(self) -> Origin {
                use {Model::*, Origin::*};
                match self { $(Tally::$tally => $origin,)* }
            }
        }
    };
}

tallies! {
    Instructions = "Ir" from Callgrind,
    Flops = "flops" from Decoder,
    SingleFlops = "single-flops" from Decoder,
    DoubleFlops = "double-flops" from Decoder,
    Arithmetic = "arithmetic" from Decoder,
    Packed = "packed" from Decoder,
    PackedSingle = "packed-single" from Decoder,
    PackedDouble = "packed-double" from Decoder,
    Fused = "fused" from Decoder,
    Loads = "loads" from Decoder,
    Stores = "stores" from Decoder,
    LoadsOrStores = "loads-or-stores" from Decoder,
    Branches = "branches" from Decoder,
    ConditionalBranches = "conditional-branches" from Decoder,
    OtherBranches = "other-branches" from Decoder,
    Reads = "Dr" from Input(Cache),
    Writes = "Dw" from Input(Cache),
    Accesses = "Dr + Dw" from Input(Cache),
    FirstFetchMisses = "I1mr" from Outcome(Cache),
    FirstReadMisses = "D1mr" from Outcome(Cache),
    FirstWriteMisses = "D1mw" from Outcome(Cache),
    FirstDataMisses = "D1mr + D1mw" from Outcome(Cache),
    FirstMisses = "I1mr + D1mr + D1mw" from Outcome(Cache),
    LastFetchMisses = "ILmr" from Outcome(Cache),
    LastReadMisses = "DLmr" from Outcome(Cache),
    LastWriteMisses = "DLmw" from Outcome(Cache),
    LastDataMisses = "DLmr + DLmw" from Outcome(Cache),
    LastMisses = "ILmr + DLmr + DLmw" from Outcome(Cache),
    Predictions = "Bc" from Input(Branch),
    ConditionalMisses = "Bcm" from Outcome(Branch),
    BranchMisses = "Bcm + Bim" from Outcome(Branch),
}

impl Tally {
    /// How many there are.
    pub const COUNT: usize = Self::ALL.len();

    /// Its place in a set of tallies.
    pub const fn bit(self) -> u64 {
        1 << self as u64
    }

    /// Whether the same code always adds the same to it.
    pub const fn repeatable(self) -> bool {
        !matches!(self.origin(), Origin::Outcome(_))
    }

    /// Whether it comes from decoding instructions.
    pub const fn is_decoded(self) -> bool {
        matches!(self.origin(), Origin::Decoder)
    }

    /// The model that must run for it to count.
    pub const fn model(self) -> Option<Model> {
        match self.origin() {
            Origin::Input(model) | Origin::Outcome(model) => Some(model),
            Origin::Callgrind | Origin::Decoder => None,
        }
    }
}

/// The tally that counts `event`.
pub const fn tally(event: Event) -> Result<Tally, Refusal> {
    tally_for(event, HAS_DECODER)
}

const fn tally_for(event: Event, has_decoder: bool) -> Result<Tally, Refusal> {
    let tally = match event {
        Event::WallTime | Event::CpuTime | Event::PageFaults | Event::ContextSwitches => {
            return Err(Refusal::Distorted);
        }
        Event::Preset(preset) => of_preset(preset, has_decoder),
        Event::Named(name) => of_name(name.trim_ascii(), has_decoder),
        Event::Allocations | Event::AllocatedBytes => None,
    };
    match tally {
        None => Err(Refusal::NotModelled),
        Some(tally) if tally.is_decoded() && !has_decoder => Err(Refusal::NoDecoder),
        Some(tally) => Ok(tally),
    }
}

const fn of_preset(preset: Preset, has_decoder: bool) -> Option<Tally> {
    use {Preset::*, Tally::*};
    Some(match preset {
        PAPI_TOT_INS => Instructions,
        PAPI_FP_OPS => Flops,
        PAPI_SP_OPS => SingleFlops,
        PAPI_DP_OPS => DoubleFlops,
        PAPI_FP_INS => Arithmetic,
        PAPI_VEC_INS => Packed,
        PAPI_VEC_SP => PackedSingle,
        PAPI_VEC_DP => PackedDouble,
        PAPI_FMA_INS => Fused,
        PAPI_LD_INS if has_decoder => Loads,
        PAPI_SR_INS if has_decoder => Stores,
        PAPI_LST_INS if has_decoder => LoadsOrStores,
        PAPI_BR_CN if has_decoder => ConditionalBranches,
        PAPI_BR_CN => Predictions,
        PAPI_BR_UCN => OtherBranches,
        PAPI_BR_INS => Branches,
        PAPI_BR_MSP => ConditionalMisses,
        PAPI_L1_DCR | PAPI_LD_INS => Reads,
        PAPI_L1_DCW | PAPI_SR_INS => Writes,
        PAPI_L1_DCA | PAPI_LST_INS => Accesses,
        PAPI_L1_LDM | PAPI_L3_DCR => FirstReadMisses,
        PAPI_L1_STM | PAPI_L3_DCW => FirstWriteMisses,
        PAPI_L1_DCM | PAPI_L3_DCA => FirstDataMisses,
        PAPI_L1_ICM | PAPI_L3_ICA => FirstFetchMisses,
        PAPI_L1_TCM | PAPI_L3_TCA => FirstMisses,
        PAPI_L3_LDM => LastReadMisses,
        PAPI_L3_STM => LastWriteMisses,
        PAPI_L3_DCM => LastDataMisses,
        PAPI_L3_ICM => LastFetchMisses,
        PAPI_L3_TCM => LastMisses,
        _ => return None,
    })
}

/// Names of perf's that mean the same as a preset.
const ALIASES: [(&str, Preset); 14] = [
    ("instructions", Preset::PAPI_TOT_INS),
    ("branches", Preset::PAPI_BR_INS),
    ("branch-instructions", Preset::PAPI_BR_INS),
    ("cache-references", Preset::PAPI_L3_TCA),
    ("cache-misses", Preset::PAPI_L3_TCM),
    ("L1-dcache-loads", Preset::PAPI_L1_DCR),
    ("L1-dcache-stores", Preset::PAPI_L1_DCW),
    ("L1-dcache-load-misses", Preset::PAPI_L1_LDM),
    ("L1-dcache-store-misses", Preset::PAPI_L1_STM),
    ("L1-icache-load-misses", Preset::PAPI_L1_ICM),
    ("LLC-loads", Preset::PAPI_L3_DCR),
    ("LLC-stores", Preset::PAPI_L3_DCW),
    ("LLC-load-misses", Preset::PAPI_L3_LDM),
    ("LLC-store-misses", Preset::PAPI_L3_STM),
];

const fn of_name(name: &str, has_decoder: bool) -> Option<Tally> {
    if are_alike(name, "branch-misses") {
        return Some(Tally::BranchMisses);
    }
    let mut index = 0;
    while index < ALIASES.len() + Preset::ALL.len() {
        let (known, preset) = match index.checked_sub(ALIASES.len()) {
            Some(index) => (Preset::ALL[index].name(), Preset::ALL[index]),
            None => ALIASES[index],
        };
        if are_alike(name, known) {
            return of_preset(preset, has_decoder);
        }
        index += 1;
    }
    None
}

/// `eq_ignore_ascii_case`, which is `const` only from Rust 1.89.
const fn are_alike(a: &str, b: &str) -> bool {
    let (a, b, mut same) = (a.as_bytes(), b.as_bytes(), 0);
    while a.len() == b.len() && same < a.len() && a[same].eq_ignore_ascii_case(&b[same]) {
        same += 1;
    }
    a.len() == b.len() && same == a.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_decoder_the_models_count_what_they_can() {
        let of = |preset| tally_for(Event::Preset(preset), false);
        assert_eq!(of(Preset::PAPI_TOT_INS), Ok(Tally::Instructions));
        assert_eq!(of(Preset::PAPI_LD_INS), Ok(Tally::Reads));
        assert_eq!(of(Preset::PAPI_BR_CN), Ok(Tally::Predictions));
        assert_eq!(of(Preset::PAPI_FP_OPS), Err(Refusal::NoDecoder));
        assert_eq!(of(Preset::PAPI_BR_INS), Err(Refusal::NoDecoder));
        assert_eq!(of(Preset::PAPI_TOT_CYC), Err(Refusal::NotModelled));
    }

    #[test]
    fn every_alias_is_a_name_of_perfs() {
        for (name, _) in ALIASES {
            assert_eq!(Event::known(name), Some(Event::Named(name)));
        }
    }
}
