//! Arm cores. A raw code is the event's number.

use super::*;

const UPPER_BOUND: &str = "mispredicted paths are counted too, and every SVE lane as active";
const ALL_LANES: &str = "every SVE lane is counted as active";
const SPECULATIVE: &str = "instructions on mispredicted paths are counted too";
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
    exact(PAPI_FP_INS, "r8010"),                    // FP_SPEC
    inexact(PAPI_VEC_INS, "r8000", NOT_ARITHMETIC), // SIMD_INST_RETIRED
];

static NEOVERSE: &[Row] = &[
    // BR_RETIRED. Older kernels give `branches` an event that these cores lack.
    exact(PAPI_BR_INS, "r0021"),
    inexact(PAPI_BR_MSP, "r0022", ALL_MISPREDICTIONS), // BR_MIS_PRED_RETIRED
    inexact(PAPI_LD_INS, "r0070", SPECULATIVE),        // LD_SPEC
    inexact(PAPI_SR_INS, "r0071", SPECULATIVE),        // ST_SPEC
    exact(PAPI_RES_STL, "r0024"),                      // STALL_BACKEND
    exact(PAPI_L1_DCA, "r0004"),                       // L1D_CACHE
    exact(PAPI_L1_DCM, "r0003"),                       // L1D_CACHE_REFILL
    exact(PAPI_L1_DCH, "r0004 - r0003"),
    exact(PAPI_L1_DCR, "r0040"), // L1D_CACHE_RD
    exact(PAPI_L1_DCW, "r0041"), // L1D_CACHE_WR
    exact(PAPI_L1_ICA, "r0014"), // L1I_CACHE
    exact(PAPI_L1_ICM, "r0001"), // L1I_CACHE_REFILL
    exact(PAPI_L1_ICH, "r0014 - r0001"),
    exact(PAPI_L1_TCA, "r0004 + r0014"),
    exact(PAPI_L2_TCA, "r0016"), // L2D_CACHE
    exact(PAPI_L2_TCM, "r0017"), // L2D_CACHE_REFILL
    exact(PAPI_L2_TCH, "r0016 - r0017"),
    exact(PAPI_L2_TCR, "r0050"), // L2D_CACHE_RD
    exact(PAPI_L2_TCW, "r0051"), // L2D_CACHE_WR
    inexact(PAPI_L2_DCA, "r0016", UNIFIED_L2),
    inexact(PAPI_L2_DCM, "r0017", UNIFIED_L2),
    // DTLB_WALK and ITLB_WALK. PAPI's choice for data, L2D_TLB_REFILL, is the sum of both.
    exact(PAPI_TLB_DM, "r0034"),
    exact(PAPI_TLB_IM, "r0035"),
];

// L1D_CACHE_REFILL_RD and L1D_CACHE_REFILL_WR.
static L1_MISSES_BY_KIND: &[Row] = &[exact(PAPI_L1_LDM, "r0042"), exact(PAPI_L1_STM, "r0043")];

static REFERENCE_CYCLES: &[Row] = &[exact(PAPI_REF_CYC, "r4004")]; // CNT_CYCLES

#[rustfmt::skip]
pub(super) static DESIGNS: &[Design] = &[
    Design {
        name: "Neoverse N1",
        cpus: Cpus::Arm(&[0x41], &[0xd0c]),
        general_counters: 6,
        rows: &[NO_FLOPS, NEOVERSE, L1_MISSES_BY_KIND],
    },
    Design {
        name: "Neoverse V1",
        cpus: Cpus::Arm(&[0x41], &[0xd40]),
        general_counters: 6,
        rows: &[NEOVERSE_FLOPS, NO_PRECISIONS, NEOVERSE, L1_MISSES_BY_KIND, REFERENCE_CYCLES],
    },
    Design {
        name: "Neoverse N2",
        cpus: Cpus::Arm(&[0x41, 0x6d], &[0xd49]),
        general_counters: 6,
        rows: &[
            NEOVERSE_FLOPS, NO_PRECISIONS, FP_INSTRUCTIONS, NEOVERSE, L1_MISSES_BY_KIND,
            REFERENCE_CYCLES,
        ],
    },
    Design {
        name: "Neoverse V2, V3",
        cpus: Cpus::Arm(&[0x41], &[0xd4f, 0xd84]),
        general_counters: 6,
        rows: &[
            NEOVERSE_FLOPS, NO_PRECISIONS, FP_INSTRUCTIONS, NEOVERSE, L1_MISSES_BY_KIND,
            REFERENCE_CYCLES,
        ],
    },
    Design {
        name: "Neoverse N3",
        cpus: Cpus::Arm(&[0x41], &[0xd8e]),
        general_counters: 6,
        rows: &[NEOVERSE_FLOPS, NO_PRECISIONS, FP_INSTRUCTIONS, NEOVERSE, REFERENCE_CYCLES],
    },
    Design {
        name: "A64FX",
        cpus: Cpus::Arm(&[0x46], &[0x001]),
        general_counters: 8,
        rows: &[A64FX_FLOPS],
    },
    Design {
        name: "Apple M1, M2",
        cpus: Cpus::Arm(&[0x61], &[0x22, 0x23, 0x24, 0x25, 0x28, 0x29, 0x32, 0x33, 0x34, 0x35, 0x38, 0x39]),
        general_counters: 8,
        rows: &[NO_FLOPS],
    },
];
