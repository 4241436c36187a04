//! What the simulator counts, and which of its counts each event is.

use super::{Model, Refusal};
use crate::event::{Event, Preset};

/// Whether the command decodes this architecture's instructions.
const HAS_DECODER: bool = cfg!(target_arch = "x86_64");

/// Where a tally comes from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Valgrind,
    Decoder,
    Modelled(Model),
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

            /// Its name, in a profile's `methods`.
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
    Instructions = "instructions" from Valgrind,
    Flops = "flops" from Decoder,
    SingleFlops = "single-flops" from Decoder,
    DoubleFlops = "double-flops" from Decoder,
    VectorFlops = "vector-flops" from Decoder,
    FusedFlops = "fused-flops" from Decoder,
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
    Reads = "reads" from Modelled(Cache),
    Writes = "writes" from Modelled(Cache),
    Accesses = "accesses" from Modelled(Cache),
    L1FetchMisses = "L1-fetch-misses" from Modelled(Cache),
    L1ReadMisses = "L1-read-misses" from Modelled(Cache),
    L1WriteMisses = "L1-write-misses" from Modelled(Cache),
    L1DataMisses = "L1-data-misses" from Modelled(Cache),
    L1Misses = "L1-misses" from Modelled(Cache),
    L2FetchMisses = "L2-fetch-misses" from Modelled(Cache),
    L2ReadMisses = "L2-read-misses" from Modelled(Cache),
    L2WriteMisses = "L2-write-misses" from Modelled(Cache),
    L2DataMisses = "L2-data-misses" from Modelled(Cache),
    L2Misses = "L2-misses" from Modelled(Cache),
    L3FetchMisses = "L3-fetch-misses" from Modelled(Cache),
    L3ReadMisses = "L3-read-misses" from Modelled(Cache),
    L3WriteMisses = "L3-write-misses" from Modelled(Cache),
    L3DataMisses = "L3-data-misses" from Modelled(Cache),
    L3Misses = "L3-misses" from Modelled(Cache),
    L1Bytes = "L1-bytes" from Modelled(Cache),
    L2Bytes = "L2-bytes" from Modelled(Cache),
    L3Bytes = "L3-bytes" from Modelled(Cache),
    MemoryBytes = "memory-bytes" from Modelled(Cache),
    Predictions = "predictions" from Modelled(Branch),
    ConditionalHits = "conditional-hits" from Modelled(Branch),
    ConditionalMisses = "conditional-misses" from Modelled(Branch),
    BranchMisses = "branch-misses" from Modelled(Branch),
}

impl Tally {
    /// How many there are.
    pub const COUNT: usize = Self::ALL.len();

    /// Its place in a set of tallies.
    pub const fn bit(self) -> u64 {
        1 << self as u64
    }

    /// Whether it comes from decoding instructions.
    pub const fn is_decoded(self) -> bool {
        matches!(self.origin(), Origin::Decoder)
    }

    /// The model that must run for it to count.
    pub const fn model(self) -> Option<Model> {
        match self.origin() {
            Origin::Modelled(model) => Some(model),
            Origin::Valgrind | Origin::Decoder => None,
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
        PAPI_BR_PRC => ConditionalHits,
        PAPI_BR_MSP => ConditionalMisses,
        PAPI_L1_DCR | PAPI_LD_INS => Reads,
        PAPI_L1_DCW | PAPI_SR_INS => Writes,
        PAPI_L1_DCA | PAPI_LST_INS => Accesses,
        PAPI_L1_LDM | PAPI_L2_DCR => L1ReadMisses,
        PAPI_L1_STM | PAPI_L2_DCW => L1WriteMisses,
        PAPI_L1_DCM | PAPI_L2_DCA => L1DataMisses,
        PAPI_L1_ICM | PAPI_L2_ICA => L1FetchMisses,
        PAPI_L1_TCM | PAPI_L2_TCA => L1Misses,
        PAPI_L2_LDM | PAPI_L3_DCR => L2ReadMisses,
        PAPI_L2_STM | PAPI_L3_DCW => L2WriteMisses,
        PAPI_L2_DCM | PAPI_L3_DCA => L2DataMisses,
        PAPI_L2_ICM | PAPI_L3_ICA => L2FetchMisses,
        PAPI_L2_TCM | PAPI_L3_TCA => L2Misses,
        PAPI_L3_LDM => L3ReadMisses,
        PAPI_L3_STM => L3WriteMisses,
        PAPI_L3_DCM => L3DataMisses,
        PAPI_L3_ICM => L3FetchMisses,
        PAPI_L3_TCM => L3Misses,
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

/// The events that no preset stands for.
const NAMED: [(&str, Tally); 7] = [
    ("branch-misses", Tally::BranchMisses),
    ("VECTOR_FLOPS", Tally::VectorFlops),
    ("FMA_FLOPS", Tally::FusedFlops),
    ("L1_BYTES", Tally::L1Bytes),
    ("L2_BYTES", Tally::L2Bytes),
    ("L3_BYTES", Tally::L3Bytes),
    ("DRAM_BYTES", Tally::MemoryBytes),
];

const fn of_name(name: &str, has_decoder: bool) -> Option<Tally> {
    let mut named = NAMED.as_slice();
    while let [(known, tally), rest @ ..] = named {
        if are_alike(name, known) {
            return Some(*tally);
        }
        named = rest;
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
pub(super) const fn are_alike(a: &str, b: &str) -> bool {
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
