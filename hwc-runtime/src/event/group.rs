//! Groups such as `@flops`: a list of events, and the columns that are computed from them.

use super::Event::{self, Named, Preset};
use super::Preset::*;

/// A name that stands for several events in `HWC_EVENTS`.
#[derive(Debug, PartialEq, Eq)]
pub struct Group {
    /// The name, with its `@`.
    pub name: &'static str,
    /// What it is for, in one sentence.
    pub meaning: &'static str,
    /// The events that it stands for.
    pub events: &'static [Event],
    /// The name and formula of each column that it adds to the report.
    pub columns: &'static [(&'static str, &'static str)],
}

impl Group {
    /// Every group, of any architecture: a profile may come from another machine.
    pub const ALL: [&Group; 6] = [&FLOPS, &MEMORY, &CACHE, &BRANCH, &TOPDOWN, &ARM_TOPDOWN];

    /// The groups that `HWC_EVENTS` takes on this architecture.
    pub fn here() -> impl Iterator<Item = &'static Group> {
        let topdown = if cfg!(target_arch = "aarch64") { &ARM_TOPDOWN } else { &TOPDOWN };
        [&FLOPS, &MEMORY, &CACHE, &BRANCH, topdown].into_iter()
    }

    /// The group of this name, in any letter case.
    pub fn named(name: &str) -> Option<&'static Group> {
        Group::here().find(|group| group.name.eq_ignore_ascii_case(name))
    }
}

macro_rules! events {
    ($($name:ident: $meaning:literal,)*) => {
        $(pub(super) const $name: &str = stringify!($name);)*

        /// The events that groups need and PAPI has no preset for, with their meanings.
        pub(super) static EVENTS: &[(&str, &str)] = &[$(($name, $meaning)),*];
    };
}

events! {
    VECTOR_FLOPS: "Floating-point operations of instructions that work on vectors.",
    FMA_FLOPS: "Floating-point operations of fused multiply-adds, two for each lane.",
    L1_BYTES: "Bytes that instructions load and store.",
    L2_BYTES: "Bytes moved between the L1 data cache and the L2 cache.",
    L3_BYTES: "Bytes moved between the L2 cache and the next level.",
    DRAM_BYTES: "Bytes moved between the last cache and memory.",
    TOPDOWN_SLOTS: "Issue slots that the thread had: its cycles times the core's width.",
    TOPDOWN_RETIRING: "Issue slots filled with work that retired.",
    TOPDOWN_BAD_SPECULATION: "Issue slots lost to mispredictions and the recovery from them.",
    TOPDOWN_FRONTEND: "Issue slots left empty because the front end had nothing to issue.",
    TOPDOWN_BACKEND: "Issue slots left empty because the back end could take no more.",
    TOPDOWN_FILLED: "Issue slots filled with any work, on Arm.",
    TOPDOWN_OPS_EXECUTED: "Micro-operations executed, on Arm, mispredicted paths included.",
    TOPDOWN_OPS_RETIRED: "Micro-operations retired, on Arm.",
    TOPDOWN_RECOVERY: "Issue slots lost while recovering from mispredictions, on Arm.",
}

static FLOPS: Group = Group {
    name: "@flops",
    meaning: "How well the floating-point units are used.",
    events: &[Preset(PAPI_TOT_INS), Preset(PAPI_FP_OPS), Named(VECTOR_FLOPS), Named(FMA_FLOPS)],
    columns: &[
        ("% vectorised", "100 * VECTOR_FLOPS / PAPI_FP_OPS"),
        ("% FMA", "100 * FMA_FLOPS / PAPI_FP_OPS"),
        ("flops/instruction", "PAPI_FP_OPS / PAPI_TOT_INS"),
    ],
};

static MEMORY: Group = Group {
    name: "@memory",
    meaning: "The traffic and the bandwidth at each level of the memory hierarchy.",
    events: &[Named(L1_BYTES), Named(L2_BYTES), Named(L3_BYTES), Named(DRAM_BYTES)],
    columns: &[
        ("L1 GB/s", "L1_BYTES / WALL_TIME"),
        ("L2 GB/s", "L2_BYTES / WALL_TIME"),
        ("L3 GB/s", "L3_BYTES / WALL_TIME"),
        ("DRAM GB/s", "DRAM_BYTES / WALL_TIME"),
    ],
};

static CACHE: Group = Group {
    name: "@cache",
    meaning: "Cache misses at each level, per thousand instructions (MPKI).",
    events: &[
        Preset(PAPI_TOT_INS),
        Preset(PAPI_LST_INS),
        Preset(PAPI_L1_DCM),
        Preset(PAPI_L2_DCM),
        Preset(PAPI_L3_TCM),
    ],
    columns: &[
        ("L1 MPKI", "1000 * PAPI_L1_DCM / PAPI_TOT_INS"),
        ("L2 MPKI", "1000 * PAPI_L2_DCM / PAPI_TOT_INS"),
        ("L3 MPKI", "1000 * PAPI_L3_TCM / PAPI_TOT_INS"),
    ],
};

static BRANCH: Group = Group {
    name: "@branch",
    meaning: "How often the code branches, and how often the prediction fails.",
    events: &[Preset(PAPI_TOT_INS), Preset(PAPI_BR_INS), Preset(PAPI_BR_CN), Preset(PAPI_BR_MSP)],
    columns: &[
        ("branches/instruction", "PAPI_BR_INS / PAPI_TOT_INS"),
        ("branch MPKI", "1000 * PAPI_BR_MSP / PAPI_TOT_INS"),
    ],
};

const TOPDOWN_MEANING: &str =
    "What became of the core's issue slots: level 1 of top-down analysis.";

/// The four top-down columns, from the formula of each one's slots.
///
/// A formula has no value where a step is not finite. So the square root, which adds nothing, hides
/// all four unless they add up to within 5% of the whole.
macro_rules! shares {
    ($($name:literal = $slots:literal,)*) => {
        shares!(@each concat!($("max(0, ", $slots, ") + ",)* "0"); $($name = $slots,)*)
    };
    (@each $sum:expr; $($name:literal = $slots:literal,)*) => {
        &[$((
            $name,
            concat!(
                "100 * max(0, ", $slots, ") / TOPDOWN_SLOTS",
                " + 0 * sqrt(0.05 - abs(1 - (", $sum, ") / TOPDOWN_SLOTS))"
            ),
        )),*]
    };
}

static TOPDOWN: Group = Group {
    name: "@topdown",
    meaning: TOPDOWN_MEANING,
    events: &[
        Named(TOPDOWN_SLOTS),
        Named(TOPDOWN_RETIRING),
        Named(TOPDOWN_BAD_SPECULATION),
        Named(TOPDOWN_FRONTEND),
        Named(TOPDOWN_BACKEND),
    ],
    columns: shares! {
        "% retiring" = "TOPDOWN_RETIRING",
        "% bad speculation" = "TOPDOWN_BAD_SPECULATION",
        "% front end" = "TOPDOWN_FRONTEND",
        "% back end" = "TOPDOWN_BACKEND",
    },
};

/// Arm has no event for the slots that retire. Its method divides the filled slots in the ratio of
/// retired to executed operations, which no weighted sum of events can give.
static ARM_TOPDOWN: Group = Group {
    name: "@topdown",
    meaning: TOPDOWN_MEANING,
    events: &[
        Named(TOPDOWN_SLOTS),
        Named(TOPDOWN_FILLED),
        Named(TOPDOWN_OPS_EXECUTED),
        Named(TOPDOWN_OPS_RETIRED),
        Named(TOPDOWN_RECOVERY),
        Named(TOPDOWN_FRONTEND),
        Named(TOPDOWN_BACKEND),
    ],
    columns: shares! {
        "% retiring" = "TOPDOWN_FILLED * TOPDOWN_OPS_RETIRED / TOPDOWN_OPS_EXECUTED",
        "% bad speculation" =
            "TOPDOWN_FILLED * (1 - TOPDOWN_OPS_RETIRED / TOPDOWN_OPS_EXECUTED) + TOPDOWN_RECOVERY",
        "% front end" = "TOPDOWN_FRONTEND",
        "% back end" = "TOPDOWN_BACKEND",
    },
};
