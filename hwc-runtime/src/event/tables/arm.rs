//! Arm cores. A raw code is the event's number.

use super::*;

const UPPER_BOUND: &str = "mispredicted paths are counted too, and every SVE lane as active";
const ALL_LANES: &str = "every SVE lane is counted as active";
const SPECULATIVE: &str = "instructions on mispredicted paths are counted too";
const ALL_BRANCHES: &str = "branches of every kind are counted, not only conditional ones";
const CLUSTER_L3: &str = "this is the L3 of the core's cluster, which many chips do not have";
const FIRMWARE: &str = "only reads are counted, and only if the firmware reports their source";
const OVERLAP: &str = "a cycle in which both ends of the pipeline stall is counted twice";
const NONE_SENT: &str = "cycles are counted in which no operation was sent for execution";
const WAITING: &str = "as in PAPI, these are cycles spent waiting for the unit, not its idle ones";
const UNIFIED_L2: &str = "the L2 cache's events include instruction fetches";

// FP_FIXED_OPS_SPEC, and FP_SCALE_OPS_SPEC, which counts as if a vector had 128 bits.
static NEOVERSE_FLOPS: &[Row] = &[
    inexact(PAPI_FP_OPS, "r80c1 + vl*r80c0", UPPER_BOUND),
    inexact(PAPI_VEC_INS, "r8005 + r8006", NOT_ARITHMETIC), // ASE_INST_SPEC, SVE_INST_SPEC
];

// FP_HP_SPEC, FP_SP_SPEC and FP_DP_SPEC.
static FP_INSTRUCTIONS: &[Row] = &[inexact(PAPI_FP_INS, "r8014 + r8018 + r801c", SPECULATIVE)];

static A64FX_FLOPS: &[Row] = &[
    inexact(PAPI_FP_OPS, "r80c1 + vl*r80c0", ALL_LANES),
    inexact(PAPI_SP_OPS, "r80c5 + vl*r80c4", ALL_LANES),
    inexact(PAPI_DP_OPS, "r80c7 + vl*r80c6", ALL_LANES),
    inexact(PAPI_HP_OPS, "r80c3 + vl*r80c2", ALL_LANES),
    exact(PAPI_FMA_INS, "r8028"),                   // FP_FMA_SPEC
    exact(PAPI_FP_INS, "r8010"),                    // FP_SPEC
    inexact(PAPI_VEC_INS, "r8000", NOT_ARITHMETIC), // SIMD_INST_RETIRED
];

// The L2's refills count a line twice where a demand miss and a prefetch meet. As in PAPI,
// L2D_SWAP_DM (325) and L2D_CACHE_MIBMCH_PRF (326) are taken off them.
static A64FX: &[Row] = &[
    inexact(PAPI_BR_INS, "r0012", SPECULATIVE), // BR_PRED
    inexact(PAPI_BR_MSP, "r0010", ALL_MISPREDICTIONS), // BR_MIS_PRED
    inexact(PAPI_BR_PRC, "r0012 - r0010", ALL_BRANCHES),
    exact(PAPI_L2_TCA, "r0016"),
    exact(PAPI_L2_TCM, "r0017 - r0325 - r0326"),
    exact(PAPI_L2_TCH, "r0016 - r0017 + r0325 + r0326"),
    inexact(PAPI_L2_DCA, "r0016", UNIFIED_L2),
    inexact(PAPI_L2_DCM, "r0017 - r0325 - r0326", UNIFIED_L2),
    inexact(PAPI_L2_DCH, "r0016 - r0017 + r0325 + r0326", UNIFIED_L2),
    exact(PAPI_PRF_DM, "r0059 - r0326"), // L2D_CACHE_REFILL_PRF
    exact(PAPI_TLB_DM, "r002d"),         // L2D_TLB_REFILL
    exact(PAPI_TLB_IM, "r002e"),         // L2I_TLB_REFILL
    inexact(PAPI_STL_ICY, "r0023 + r0024", OVERLAP), // STALL_FRONTEND, STALL_BACKEND
    // Cycles in which 0, 1, 2 and 3 instructions committed.
    exact(PAPI_STL_CCY, "r0190"),
    exact(PAPI_FUL_CCY, "cycles - r0190 - r0191 - r0192 - r0193"),
    exact(PAPI_MEM_SCY, "r0180"), // LD_COMP_WAIT_L2_MISS
    // PAPI's choices for these four are the cycles in which the oldest instruction waits.
    inexact(PAPI_LSU_IDL, "r0184", WAITING), // LD_COMP_WAIT
    inexact(PAPI_FXU_IDL, "r0189 - r018a", WAITING), // EU_COMP_WAIT
    inexact(PAPI_FPU_IDL, "r018a", WAITING), // FL_COMP_WAIT
    inexact(PAPI_BRU_IDL, "r018b", WAITING), // BR_COMP_WAIT
];

// What every core below has, Fujitsu's included.
static COMMON: &[Row] = &[
    inexact(PAPI_LD_INS, "r0070", SPECULATIVE),  // LD_SPEC
    inexact(PAPI_SR_INS, "r0071", SPECULATIVE),  // ST_SPEC
    inexact(PAPI_INT_INS, "r0073", SPECULATIVE), // DP_SPEC
    exact(PAPI_HW_INT, "r0086 + r0087"),         // EXC_IRQ, EXC_FIQ
    exact(PAPI_RES_STL, "r0024"),                // STALL_BACKEND
    exact(PAPI_L1_DCA, "r0004"),                 // L1D_CACHE
    exact(PAPI_L1_DCM, "r0003"),                 // L1D_CACHE_REFILL
    exact(PAPI_L1_DCH, "r0004 - r0003"),
    exact(PAPI_L1_ICA, "r0014"), // L1I_CACHE
    exact(PAPI_L1_ICM, "r0001"), // L1I_CACHE_REFILL
    exact(PAPI_L1_ICH, "r0014 - r0001"),
    exact(PAPI_L1_TCA, "r0004 + r0014"),
    exact(PAPI_L1_TCH, "r0004 - r0003 + r0014 - r0001"),
];

// Arm's own cores from the Cortex-A55 on, and Ampere's.
static RECENT: &[Row] = &[
    // BR_RETIRED. Older kernels give `branches` an event that these cores lack.
    exact(PAPI_BR_INS, "r0021"),
    inexact(PAPI_BR_MSP, "r0022", ALL_MISPREDICTIONS), // BR_MIS_PRED_RETIRED
    inexact(PAPI_BR_PRC, "r0021 - r0022", ALL_BRANCHES),
    exact(PAPI_L1_DCR, "r0040"), // L1D_CACHE_RD
    exact(PAPI_L1_DCW, "r0041"), // L1D_CACHE_WR
    exact(PAPI_L2_TCA, "r0016"), // L2D_CACHE
    exact(PAPI_L2_TCM, "r0017"), // L2D_CACHE_REFILL
    exact(PAPI_L2_TCH, "r0016 - r0017"),
    exact(PAPI_L2_TCR, "r0050"), // L2D_CACHE_RD
    exact(PAPI_L2_TCW, "r0051"), // L2D_CACHE_WR
    exact(PAPI_L2_DCW, "r0051"),
    exact(PAPI_L2_STM, "r0053"),               // L2D_CACHE_REFILL_WR
    inexact(PAPI_L2_LDM, "r0052", UNIFIED_L2), // L2D_CACHE_REFILL_RD
    inexact(PAPI_L2_DCR, "r0050", UNIFIED_L2),
    inexact(PAPI_L2_DCA, "r0016", UNIFIED_L2),
    inexact(PAPI_L2_DCM, "r0017", UNIFIED_L2),
    inexact(PAPI_L2_DCH, "r0016 - r0017", UNIFIED_L2),
    // DTLB_WALK and ITLB_WALK. PAPI's choice for data, L2D_TLB_REFILL, is the sum of both.
    exact(PAPI_TLB_DM, "r0034"),
    exact(PAPI_TLB_IM, "r0035"),
    named(L3_BYTES, "64*r0017 + 64*r0018"), // with L2D_CACHE_WB
];

// ISB_SPEC, DSB_SPEC and DMB_SPEC.
static BARRIERS: &[Row] = &[inexact(PAPI_SYC_INS, "r007c + r007d + r007e", SPECULATIVE)];

// L1D_CACHE_REFILL_RD and L1D_CACHE_REFILL_WR.
static L1_MISSES_BY_KIND: &[Row] = &[exact(PAPI_L1_LDM, "r0042"), exact(PAPI_L1_STM, "r0043")];

// L3D_CACHE and L3D_CACHE_REFILL.
static L3: &[Row] = &[
    inexact(PAPI_L3_TCA, "r002b", CLUSTER_L3),
    inexact(PAPI_L3_DCA, "r002b", CLUSTER_L3),
    inexact(PAPI_L3_TCM, "r002a", CLUSTER_L3),
    inexact(PAPI_L3_DCM, "r002a", CLUSTER_L3),
];

// L1D_CACHE_REFILL and L1D_CACHE_WB; LL_CACHE_MISS_RD.
static TRAFFIC: &[Row] =
    &[named(L2_BYTES, "64*r0003 + 64*r0015"), named(DRAM_BYTES, "64*r0037").but(FIRMWARE)];

static REFERENCE_CYCLES: &[Row] = &[exact(PAPI_REF_CYC, "r4004")]; // CNT_CYCLES

// STALL. AmpereOne has it too, with an erratum.
static STALLS: &[Row] = &[exact(PAPI_STL_ICY, "r003c"), inexact(PAPI_STL_CCY, "r003c", NONE_SENT)];

// Eight slots a cycle: STALL_SLOT (3f), STALL_SLOT_FRONTEND (3e) and STALL_SLOT_BACKEND (3d). Arm
// moves four cycles for each BR_MIS_PRED (10) from the stalls to bad speculation. The N2 is left
// out, since an erratum of its early revisions would need another formula.
static V1_TOPDOWN: &[Row] = &[
    named(TOPDOWN_SLOTS, "8*cycles"),
    named(TOPDOWN_FILLED, "8*cycles - r003f"),
    named(TOPDOWN_OPS_EXECUTED, "r003b"), // OP_SPEC
    named(TOPDOWN_OPS_RETIRED, "r003a"),  // OP_RETIRED
    named(TOPDOWN_RECOVERY, "32*r0010"),
    named(TOPDOWN_FRONTEND, "r003e - 32*r0010"),
    named(TOPDOWN_BACKEND, "r003d"),
];

static V2_STALLED_SLOTS: &[Row] =
    &[named(TOPDOWN_FRONTEND, "r003e - 8*r0010"), named(TOPDOWN_BACKEND, "r003d - 24*r0010")];

#[rustfmt::skip]
pub(super) static DESIGNS: &[Design] = &[
    Design {
        name: "Cortex-A55",
        cpus: Cpus::Arm(&[0x41], &[0xd05]),
        general_counters: 6,
        rows: &[NO_FLOPS, RECENT, COMMON, L1_MISSES_BY_KIND, L3, TRAFFIC],
    },
    Design {
        name: "Cortex-A76",
        cpus: Cpus::Arm(&[0x41], &[0xd0b]),
        general_counters: 6,
        rows: &[NO_FLOPS, RECENT, COMMON, BARRIERS, L1_MISSES_BY_KIND, L3, TRAFFIC],
    },
    Design {
        name: "Neoverse N1",
        cpus: Cpus::Arm(&[0x41], &[0xd0c]),
        general_counters: 6,
        rows: &[NO_FLOPS, RECENT, COMMON, BARRIERS, L1_MISSES_BY_KIND, L3, TRAFFIC],
    },
    Design {
        name: "Neoverse V1",
        cpus: Cpus::Arm(&[0x41], &[0xd40]),
        general_counters: 6,
        rows: &[
            NEOVERSE_FLOPS, NO_PRECISIONS, RECENT, COMMON, BARRIERS, L1_MISSES_BY_KIND, L3, TRAFFIC,
            REFERENCE_CYCLES, STALLS, V1_TOPDOWN,
        ],
    },
    Design {
        name: "Neoverse N2",
        cpus: Cpus::Arm(&[0x41, 0x6d], &[0xd49]),
        general_counters: 6,
        rows: &[
            NEOVERSE_FLOPS, NO_PRECISIONS, FP_INSTRUCTIONS, RECENT, COMMON, BARRIERS,
            L1_MISSES_BY_KIND, L3, TRAFFIC, REFERENCE_CYCLES, STALLS,
        ],
    },
    Design {
        name: "Neoverse V2",
        cpus: Cpus::Arm(&[0x41], &[0xd4f]),
        general_counters: 6,
        rows: &[
            NEOVERSE_FLOPS, NO_PRECISIONS, FP_INSTRUCTIONS, RECENT, COMMON, BARRIERS,
            L1_MISSES_BY_KIND, L3, TRAFFIC, REFERENCE_CYCLES, STALLS, V2_STALLED_SLOTS, V1_TOPDOWN,
        ],
    },
    Design {
        name: "Neoverse N3",
        cpus: Cpus::Arm(&[0x41], &[0xd8e]),
        general_counters: 6,
        rows: &[
            NEOVERSE_FLOPS, NO_PRECISIONS, FP_INSTRUCTIONS, RECENT, COMMON, BARRIERS, L3, TRAFFIC,
            REFERENCE_CYCLES, STALLS,
        ],
    },
    Design {
        name: "Neoverse V3, V3AE",
        cpus: Cpus::Arm(&[0x41], &[0xd84, 0xd83]),
        general_counters: 6,
        rows: &[
            NEOVERSE_FLOPS, NO_PRECISIONS, FP_INSTRUCTIONS, RECENT, COMMON, BARRIERS,
            L1_MISSES_BY_KIND, TRAFFIC, REFERENCE_CYCLES, STALLS,
        ],
    },
    Design {
        name: "AmpereOne",
        cpus: Cpus::Arm(&[0xc0], &[0xac3, 0xac4]),
        general_counters: 6,
        rows: &[NO_FLOPS, RECENT, COMMON, BARRIERS, REFERENCE_CYCLES],
    },
    Design {
        name: "A64FX",
        cpus: Cpus::Arm(&[0x46], &[0x001]),
        general_counters: 8,
        rows: &[A64FX_FLOPS, A64FX, COMMON, BARRIERS],
    },
    Design {
        name: "Apple M1, M2",
        cpus: Cpus::Arm(&[0x61], &[0x22, 0x23, 0x24, 0x25, 0x28, 0x29, 0x32, 0x33, 0x34, 0x35, 0x38, 0x39]),
        general_counters: 8,
        rows: &[NO_FLOPS],
    },
];
