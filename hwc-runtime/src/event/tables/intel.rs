//! Intel's cores. A raw code is the unit mask, then the event.

use super::*;
use CoreClass::{Efficient, LowPower, Performance, Plain};

const AT_EXECUTION: &str = "operations are counted each time they are tried, not when they retire";
const FMA_TWICE: &str = "a fused multiply-add is counted as two instructions";
const FMA_UNSTATED: &str = "Intel does not say how this core counts a fused multiply-add";
const MICRO_OPS: &str = "micro-operations are counted, and some instructions have several";
const MAYBE_NO_L3: &str = "cores of this design that have no L3 cache count their L2 instead";

// FP_COMP_OPS_EXE (10) and SIMD_FP_256 (11).
static SANDY_BRIDGE_FLOPS: &[Row] = &[
    inexact(PAPI_FP_OPS, "r8010 + 2*r1010 + 4*r0211 + r2010 + 4*r4010 + 8*r0111", AT_EXECUTION),
    inexact(PAPI_DP_OPS, "r8010 + 2*r1010 + 4*r0211", AT_EXECUTION),
    inexact(PAPI_SP_OPS, "r2010 + 4*r4010 + 8*r0111", AT_EXECUTION),
];

// FP_ARITH_INST_RETIRED. From its low bit, the mask is double then single precision for scalars,
// 128, 256 and 512 bits. Bits of equal weight share a counter. The core counts an FMA twice.
static AVX_FLOPS: &[Row] = &[
    exact(PAPI_FP_OPS, "r03c7 + 2*r04c7 + 4*r18c7 + 8*r20c7"),
    exact(PAPI_DP_OPS, "r01c7 + 2*r04c7 + 4*r10c7"),
    exact(PAPI_SP_OPS, "r02c7 + 4*r08c7 + 8*r20c7"),
    named(VECTOR_FLOPS, "2*r04c7 + 4*r18c7 + 8*r20c7"),
    inexact(PAPI_FP_INS, "r3fc7", FMA_TWICE),
    inexact(PAPI_VEC_INS, "r3cc7", FMA_TWICE),
    inexact(PAPI_VEC_DP, "r14c7", FMA_TWICE),
    inexact(PAPI_VEC_SP, "r28c7", FMA_TWICE),
];

static AVX512_FLOPS: &[Row] = &[
    exact(PAPI_FP_OPS, "r03c7 + 2*r04c7 + 4*r18c7 + 8*r60c7 + 16*r80c7"),
    exact(PAPI_DP_OPS, "r01c7 + 2*r04c7 + 4*r10c7 + 8*r40c7"),
    exact(PAPI_SP_OPS, "r02c7 + 4*r08c7 + 8*r20c7 + 16*r80c7"),
    named(VECTOR_FLOPS, "2*r04c7 + 4*r18c7 + 8*r60c7 + 16*r80c7"),
    inexact(PAPI_FP_INS, "rffc7", FMA_TWICE),
    inexact(PAPI_VEC_INS, "rfcc7", FMA_TWICE),
    inexact(PAPI_VEC_DP, "r54c7", FMA_TWICE),
    inexact(PAPI_VEC_SP, "ra8c7", FMA_TWICE),
];

// FP_ARITH_INST_RETIRED2: scalars, complex scalars, then 128, 256 and 512 bits.
static HALF_PRECISION: &[Row] = &[
    exact(PAPI_HP_OPS, "r01cf + 2*r02cf + 8*r04cf + 16*r08cf + 32*r10cf"),
    inexact(PAPI_VEC_HP, "r1ccf", FMA_TWICE),
];

// FP_FLOPS_RETIRED.
static ATOM_FLOPS: &[Row] = &[
    inexact(PAPI_FP_OPS, "r03c8", FMA_UNSTATED),
    inexact(PAPI_DP_OPS, "r01c8", FMA_UNSTATED),
    inexact(PAPI_SP_OPS, "r02c8", FMA_UNSTATED),
];

// FP_INST_RETIRED, whose bits for the two precisions are the reverse of the big cores'.
static ATOM_FP_INSTRUCTIONS: &[Row] = &[
    inexact(PAPI_FP_INS, "r3fc7", FMA_UNSTATED),
    inexact(PAPI_VEC_INS, "r3cc7", FMA_UNSTATED),
    inexact(PAPI_VEC_DP, "r28c7", FMA_UNSTATED),
    inexact(PAPI_VEC_SP, "r14c7", FMA_UNSTATED),
];

// What the architecture fixes. A row for conditional branches goes before it where one is known.
static COMMON: &[Row] =
    &[exact(PAPI_REF_CYC, "ref-cycles"), inexact(PAPI_BR_MSP, "branch-misses", ALL_MISPREDICTIONS)];

static L3: &[Row] = &[
    exact(PAPI_L2_TCM, "r4f2e"), // LONGEST_LAT_CACHE.REFERENCE
    exact(PAPI_L3_TCA, "r4f2e"),
    exact(PAPI_L3_TCM, "r412e"), // LONGEST_LAT_CACHE.MISS
];

static LAST_LEVEL: &[Row] =
    &[inexact(PAPI_L3_TCA, "r4f2e", MAYBE_NO_L3), inexact(PAPI_L3_TCM, "r412e", MAYBE_NO_L3)];

// MEM_UOPS_RETIRED.ALL_LOADS and .ALL_STORES.
static MEMORY_MICRO_OPS: &[Row] =
    &[inexact(PAPI_LD_INS, "r81d0", MICRO_OPS), inexact(PAPI_SR_INS, "r82d0", MICRO_OPS)];

// MEM_INST_RETIRED.ALL_LOADS and .ALL_STORES.
static MEMORY_INSTRUCTIONS: &[Row] = &[exact(PAPI_LD_INS, "r81d0"), exact(PAPI_SR_INS, "r82d0")];

static L1_DATA: &[Row] = &[exact(PAPI_L1_DCM, "r0151")]; // L1D.REPLACEMENT

static SANDY_BRIDGE_CACHES: &[Row] = &[
    exact(PAPI_L1_ICM, "r0280"), // ICACHE.MISSES
    exact(PAPI_L2_ICM, "r2024"), // L2_RQSTS.CODE_RD_MISS
    exact(PAPI_L2_DCM, "r4f2e - r2024"),
];

// L2_RQSTS, whose masks have been the same since Haswell.
static L2: &[Row] = &[
    exact(PAPI_L1_ICM, "re424"), // ALL_CODE_RD
    exact(PAPI_L2_ICA, "re424"),
    exact(PAPI_L2_ICR, "re424"),
    exact(PAPI_L2_ICM, "r2424"), // CODE_RD_MISS
    exact(PAPI_L3_ICA, "r2424"),
    exact(PAPI_L3_ICR, "r2424"),
    exact(PAPI_L1_LDM, "re124"), // ALL_DEMAND_DATA_RD
    exact(PAPI_L2_DCR, "re124"),
    exact(PAPI_L2_TCR, "re124 + re424"),
    exact(PAPI_L2_LDM, "r2124"), // DEMAND_DATA_RD_MISS
    exact(PAPI_L2_STM, "r2224"), // RFO_MISS
    exact(PAPI_L2_DCM, "r4f2e - r2424"),
    exact(PAPI_L3_DCA, "r4f2e - r2424"),
    exact(PAPI_L3_LDM, "r20d1"), // MEM_LOAD_RETIRED.L3_MISS
];

// L2_RQSTS.REFERENCES, which Ice Lake's lists drop. Like the misses, and unlike PAPI's choice, it
// includes the L2's own prefetches.
static L2_ACCESSES: &[Row] = &[exact(PAPI_L2_TCA, "rff24"), exact(PAPI_L2_DCA, "rff24 - re424")];

// Masks of L2_RQSTS that are sure only from Skylake to Redwood Cove.
static SKYLAKE_L2: &[Row] = &[
    exact(PAPI_L2_ICH, "rc424"), // CODE_RD_HIT
    exact(PAPI_L1_STM, "re224"), // ALL_RFO
];

static ATOM_CACHES: &[Row] = &[
    exact(PAPI_L1_ICA, "r0380"), // ICACHE.ACCESSES
    exact(PAPI_L1_ICM, "r0280"), // ICACHE.MISSES
];

// DTLB_LOAD_MISSES, DTLB_STORE_MISSES and ITLB_MISSES, each .MISS_CAUSES_A_WALK.
static WALKS_BEGUN: &[Row] = &[exact(PAPI_TLB_DM, "r0108 + r0149"), exact(PAPI_TLB_IM, "r0185")];

// The same, each .WALK_COMPLETED.
static WALKS_DONE: &[Row] = &[exact(PAPI_TLB_DM, "r0e08 + r0e49"), exact(PAPI_TLB_IM, "r0e85")];

static GOLDEN_COVE_WALKS: &[Row] =
    &[exact(PAPI_TLB_DM, "r0e12 + r0e13"), exact(PAPI_TLB_IM, "r0e11")];

static SANDY_BRIDGE_BRANCHES: &[Row] = &[
    exact(PAPI_BR_CN, "r01c4"),  // BR_INST_RETIRED.CONDITIONAL
    exact(PAPI_BR_NTK, "r10c4"), // BR_INST_RETIRED.NOT_TAKEN
    exact(PAPI_BR_MSP, "r01c5"), // BR_MISP_RETIRED.CONDITIONAL
];

static ICE_LAKE_BRANCHES: &[Row] = &[
    exact(PAPI_BR_CN, "r11c4"),  // BR_INST_RETIRED.COND
    exact(PAPI_BR_TKN, "r01c4"), // BR_INST_RETIRED.COND_TAKEN
    exact(PAPI_BR_NTK, "r10c4"), // BR_INST_RETIRED.COND_NTAKEN
    exact(PAPI_BR_MSP, "r11c5"), // BR_MISP_RETIRED.COND
];

static ATOM_BRANCHES: &[Row] = &[
    exact(PAPI_BR_CN, "r7ec4"),  // BR_INST_RETIRED.COND
    exact(PAPI_BR_TKN, "rfec4"), // BR_INST_RETIRED.COND_TAKEN
    exact(PAPI_BR_MSP, "r7ec5"), // BR_MISP_RETIRED.COND
];

static NOVA_LAKE_P: &[Row] = &[
    exact(PAPI_BR_CN, "r07c4"),  // BR_INST_RETIRED.COND
    exact(PAPI_BR_TKN, "r03c4"), // BR_INST_RETIRED.COND_TAKEN
    exact(PAPI_BR_NTK, "r04c4"), // BR_INST_RETIRED.COND_NTAKEN
    exact(PAPI_BR_MSP, "r07c5"), // BR_MISP_RETIRED.COND
    exact(PAPI_L1_ICM, "re424"), // L2_RQSTS.ALL_CODE_RD
    exact(PAPI_L2_ICM, "r2424"), // L2_RQSTS.CODE_RD_MISS
    exact(PAPI_L2_TCM, "r3f24"), // L2_RQSTS.MISS
    exact(PAPI_L2_DCM, "r3f24 - r2424"),
    exact(PAPI_L3_TCM, "r412e"), // LONGEST_LAT_CACHE.MISS
];

// Intel's list for this core has no event for retired floating-point arithmetic.
static NOVA_LAKE_E: &[Row] = &[
    exact(PAPI_BR_CN, "r03c4 + r04c4"),
    exact(PAPI_BR_TKN, "r03c4"), // BR_INST_RETIRED.COND_TAKEN
    exact(PAPI_BR_NTK, "r04c4"), // BR_INST_RETIRED.COND_NTAKEN
];

// L1D.REPLACEMENT; L2_LINES_IN.ALL and L2_TRANS.L2_WB; LONGEST_LAT_CACHE.MISS.
static SKYLAKE_TRAFFIC: &[Row] = &[
    named(L2_BYTES, "64*r0151").but(NO_WRITE_BACKS),
    named(L3_BYTES, "64*r1ff1 + 64*r40f0"),
    named(DRAM_BYTES, "64*r412e").but(SOME_READS),
];

static GOLDEN_COVE_TRAFFIC: &[Row] = &[
    named(L2_BYTES, "64*r0151").but(NO_WRITE_BACKS),
    named(L3_BYTES, "64*r1f25 + 64*r4023"),
    named(DRAM_BYTES, "64*r412e").but(SOME_READS),
];

// IDQ_UOPS_NOT_DELIVERED.CORE (019c), UOPS_ISSUED.ANY (010e), UOPS_RETIRED.RETIRE_SLOTS (02c2) and
// INT_MISC.RECOVERY_CYCLES (010d). With SMT, Intel's formulas need counts of both threads of the
// core, which the kernel gives only to privileged users.
static SKYLAKE_TOPDOWN: &[Row] = &[
    named(TOPDOWN_SLOTS, "4*cycles").without_smt(),
    named(TOPDOWN_RETIRING, "r02c2").without_smt(),
    named(TOPDOWN_BAD_SPECULATION, "r010e - r02c2 + 4*r010d").without_smt(),
    named(TOPDOWN_FRONTEND, "r019c").without_smt(),
    named(TOPDOWN_BACKEND, "4*cycles - r019c - r010e - 4*r010d").without_smt(),
];

// TOPDOWN.SLOTS_P (01a4), TOPDOWN.BACKEND_BOUND_SLOTS (02a4), INT_MISC.UOP_DROPPING (100d) and
// INT_MISC.CLEARS_COUNT (104010d). Bad speculation is the remainder, as in Intel's formulas. The
// PERF_METRICS register has the same shares in eight bits each, too coarse for a short scope.
static ICE_LAKE_TOPDOWN: &[Row] = &[
    named(TOPDOWN_SLOTS, "r01a4"),
    named(TOPDOWN_RETIRING, "r02c2"),
    named(TOPDOWN_BAD_SPECULATION, "r01a4 - r02c2 - r019c + r100d - r02a4 - 5*r104010d"),
    named(TOPDOWN_FRONTEND, "r019c - r100d"),
    named(TOPDOWN_BACKEND, "r02a4 + 5*r104010d"),
];

// The same, with INT_MISC.UOP_DROPPING at 10ad and no correction for clears.
static GOLDEN_COVE_TOPDOWN: &[Row] = &[
    named(TOPDOWN_SLOTS, "r01a4"),
    named(TOPDOWN_RETIRING, "r02c2"),
    named(TOPDOWN_BAD_SPECULATION, "r01a4 - r02c2 - r019c + r10ad - r02a4"),
    named(TOPDOWN_FRONTEND, "r019c - r10ad"),
    named(TOPDOWN_BACKEND, "r02a4"),
];

static SIERRA_FOREST_TOPDOWN: &[Row] = &[
    named(TOPDOWN_SLOTS, "6*cycles"),
    named(TOPDOWN_RETIRING, "r0072"),
    named(TOPDOWN_BAD_SPECULATION, "r0073"),
    named(TOPDOWN_FRONTEND, "r0071"),
    named(TOPDOWN_BACKEND, "r0074"),
];

#[rustfmt::skip]
pub(super) static DESIGNS: &[Design] = &[
    Design {
        name: "Sandy, Ivy Bridge",
        cpus: Cpus::Intel(6, Plain, &[0x2a, 0x2d, 0x3a, 0x3e]),
        general_counters: 4,
        rows: &[
            SANDY_BRIDGE_FLOPS, MEMORY_MICRO_OPS, SANDY_BRIDGE_BRANCHES, L1_DATA,
            SANDY_BRIDGE_CACHES, L3, COMMON,
        ],
    },
    Design {
        name: "Haswell",
        cpus: Cpus::Intel(6, Plain, &[0x3c, 0x3f, 0x45, 0x46]),
        general_counters: 4,
        rows: &[
            NO_FLOPS, MEMORY_MICRO_OPS, SANDY_BRIDGE_BRANCHES, L1_DATA, L2, L2_ACCESSES, L3,
            WALKS_BEGUN, COMMON,
        ],
    },
    Design {
        name: "Broadwell",
        cpus: Cpus::Intel(6, Plain, &[0x3d, 0x47, 0x4f, 0x56]),
        general_counters: 4,
        rows: &[
            AVX_FLOPS, MEMORY_MICRO_OPS, SANDY_BRIDGE_BRANCHES, L1_DATA, L2, L2_ACCESSES, L3,
            WALKS_BEGUN, COMMON,
        ],
    },
    Design {
        name: "Skylake to Comet Lake",
        cpus: Cpus::Intel(6, Plain, &[0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6]),
        general_counters: 4,
        rows: &[
            AVX_FLOPS, MEMORY_INSTRUCTIONS, SANDY_BRIDGE_BRANCHES, L1_DATA, L2, L2_ACCESSES,
            SKYLAKE_L2, L3, WALKS_BEGUN, COMMON, SKYLAKE_TRAFFIC, SKYLAKE_TOPDOWN,
        ],
    },
    Design {
        name: "Skylake-SP, Cascade Lake",
        cpus: Cpus::Intel(6, Plain, &[0x55]),
        general_counters: 4,
        rows: &[
            AVX512_FLOPS, MEMORY_INSTRUCTIONS, SANDY_BRIDGE_BRANCHES, L1_DATA, L2, L2_ACCESSES,
            SKYLAKE_L2, L3, WALKS_BEGUN, COMMON, SKYLAKE_TRAFFIC, SKYLAKE_TOPDOWN,
        ],
    },
    Design {
        name: "Ice, Tiger, Rocket Lake",
        cpus: Cpus::Intel(6, Plain, &[0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7]),
        general_counters: 8,
        rows: &[
            AVX512_FLOPS, MEMORY_INSTRUCTIONS, ICE_LAKE_BRANCHES, L1_DATA, L2, SKYLAKE_L2, L3,
            WALKS_DONE, COMMON, SKYLAKE_TRAFFIC, ICE_LAKE_TOPDOWN,
        ],
    },
    Design {
        name: "Sapphire, Emerald, Granite Rapids",
        cpus: Cpus::Intel(6, Plain, &[0x8f, 0xcf, 0xad, 0xae]),
        general_counters: 8,
        rows: &[
            AVX512_FLOPS, MEMORY_INSTRUCTIONS, ICE_LAKE_BRANCHES, L1_DATA, L2, L2_ACCESSES,
            SKYLAKE_L2, L3, GOLDEN_COVE_WALKS, COMMON, HALF_PRECISION, GOLDEN_COVE_TRAFFIC,
            GOLDEN_COVE_TOPDOWN,
        ],
    },
    Design {
        name: "Alder, Raptor, Meteor Lake P-core",
        cpus: Cpus::Intel(6, Performance, &[0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac, 0xb5]),
        general_counters: 8,
        rows: &[
            AVX_FLOPS, MEMORY_INSTRUCTIONS, ICE_LAKE_BRANCHES, L1_DATA, L2, L2_ACCESSES, SKYLAKE_L2,
            L3, GOLDEN_COVE_WALKS, COMMON, GOLDEN_COVE_TRAFFIC, GOLDEN_COVE_TOPDOWN,
        ],
    },
    Design {
        name: "Lunar, Arrow, Panther Lake P-core",
        cpus: Cpus::Intel(6, Performance, &[0xbd, 0xc5, 0xc6, 0xcc, 0xd5, 0xe5]),
        general_counters: 10,
        rows: &[AVX_FLOPS, MEMORY_INSTRUCTIONS, L2, L2_ACCESSES, L3, GOLDEN_COVE_WALKS, COMMON],
    },
    Design {
        name: "Nova Lake P-core",
        cpus: Cpus::Intel(0x12, Performance, &[0x01, 0x03]),
        general_counters: 8,
        rows: &[
            AVX512_FLOPS, MEMORY_INSTRUCTIONS, NOVA_LAKE_P, L2_ACCESSES, GOLDEN_COVE_WALKS, COMMON,
        ],
    },
    Design {
        name: "Alder, Raptor Lake E-core",
        cpus: Cpus::Intel(6, Efficient, &[0x97, 0x9a, 0xb7, 0xba, 0xbf]),
        general_counters: 6,
        rows: &[NO_FLOPS, ATOM_BRANCHES, L3, MEMORY_MICRO_OPS, ATOM_CACHES, WALKS_DONE, COMMON],
    },
    Design {
        name: "Alder Lake-N",
        cpus: Cpus::Intel(6, Plain, &[0xbe]),
        general_counters: 6,
        rows: &[NO_FLOPS, ATOM_BRANCHES, L3, MEMORY_MICRO_OPS, ATOM_CACHES, WALKS_DONE, COMMON],
    },
    Design {
        name: "Meteor Lake E-core",
        cpus: Cpus::Intel(6, Efficient, &[0xaa, 0xac, 0xb5]),
        general_counters: 8,
        rows: &[
            ATOM_FLOPS, ATOM_BRANCHES, LAST_LEVEL, MEMORY_MICRO_OPS, ATOM_CACHES, WALKS_DONE,
            COMMON,
        ],
    },
    Design {
        name: "Arrow Lake low-power core",
        cpus: Cpus::Intel(6, LowPower, &[0xc5]),
        general_counters: 8,
        rows: &[
            ATOM_FLOPS, ATOM_BRANCHES, LAST_LEVEL, MEMORY_MICRO_OPS, ATOM_CACHES, WALKS_DONE,
            COMMON,
        ],
    },
    Design {
        name: "Sierra Forest",
        cpus: Cpus::Intel(6, Plain, &[0xaf]),
        general_counters: 8,
        rows: &[
            ATOM_FLOPS, ATOM_BRANCHES, L3, MEMORY_MICRO_OPS, ATOM_CACHES, WALKS_DONE, COMMON,
            SIERRA_FOREST_TOPDOWN,
        ],
    },
    Design {
        name: "Grand Ridge",
        cpus: Cpus::Intel(6, Plain, &[0xb6]),
        general_counters: 8,
        rows: &[ATOM_FLOPS, ATOM_BRANCHES, MEMORY_MICRO_OPS, ATOM_CACHES, WALKS_DONE, COMMON],
    },
    Design {
        name: "Lunar, Arrow Lake E-core",
        cpus: Cpus::Intel(6, Efficient, &[0xbd, 0xc5, 0xc6]),
        general_counters: 8,
        rows: &[
            ATOM_FLOPS, ATOM_FP_INSTRUCTIONS, ATOM_BRANCHES, LAST_LEVEL, MEMORY_MICRO_OPS,
            ATOM_CACHES, WALKS_DONE, COMMON,
        ],
    },
    Design {
        name: "Panther Lake E-core",
        cpus: Cpus::Intel(6, Efficient, &[0xcc, 0xd5, 0xe5]),
        general_counters: 8,
        rows: &[
            ATOM_FLOPS, ATOM_FP_INSTRUCTIONS, LAST_LEVEL, MEMORY_MICRO_OPS, ATOM_CACHES, WALKS_DONE,
            COMMON,
        ],
    },
    Design {
        name: "Nova Lake E-core",
        cpus: Cpus::Intel(0x12, Efficient, &[0x01, 0x03]),
        general_counters: 8,
        rows: &[NO_FLOPS, NOVA_LAKE_E, LAST_LEVEL, ATOM_CACHES, COMMON],
    },
    Design {
        name: "Clearwater Forest",
        cpus: Cpus::Intel(6, Plain, &[0xdd]),
        general_counters: 8,
        rows: &[
            ATOM_FLOPS, ATOM_FP_INSTRUCTIONS, L3, MEMORY_MICRO_OPS, ATOM_CACHES, WALKS_DONE, COMMON,
        ],
    },
];
