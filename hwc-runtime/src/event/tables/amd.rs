//! AMD's Zen cores. A raw code is the unit mask, then the event.

use super::*;

const DISPATCHED: &str = "micro-operations are counted at dispatch, mispredicted paths included";
const SHARED_L3: &str = "AMD counts the L3 cache for a whole core complex, not for a thread";

// Retired SSE/AVX FLOPs, which counts a multiply-add as two. The mask changes with each core.
static ZEN1_FLOPS: &[Row] = &[
    exact(PAPI_FP_OPS, "rff03"),
    exact(PAPI_DP_OPS, "rf003"),
    exact(PAPI_SP_OPS, "r0f03"),
    named(FMA_FLOPS, "r8803"),
];

static ZEN2_FLOPS: &[Row] = &[exact(PAPI_FP_OPS, "r0f03"), named(FMA_FLOPS, "r0803")];

// Bit 4 is the bfloat16 multiply-add.
static ZEN4_FLOPS: &[Row] = &[exact(PAPI_FP_OPS, "r1f03"), named(FMA_FLOPS, "r1803")];

// The top three bits are a number, not flags: 0 for all, 2 and 3 for scalar and packed single
// precision, 4 and 5 for double.
static ZEN5_FLOPS: &[Row] = &[
    exact(PAPI_FP_OPS, "r0f03"),
    exact(PAPI_DP_OPS, "r8f03 + raf03"),
    exact(PAPI_SP_OPS, "r4f03 + r6f03"),
    named(VECTOR_FLOPS, "r6f03 + raf03"),
    named(FMA_FLOPS, "r0803"),
];

// Retired x87, MMX and SSE instructions.
static ZEN2_FP_INSTRUCTIONS: &[Row] = &[inexact(PAPI_FP_INS, "r07cb", NOT_ARITHMETIC)];

// Retired FP micro-operations by type: scalar in the low half of the mask, vector in the high.
static ZEN4_FP_INSTRUCTIONS: &[Row] = &[
    inexact(PAPI_FP_INS, "r0f0a + rf00a", NOT_ARITHMETIC),
    inexact(PAPI_VEC_INS, "rf00a", NOT_ARITHMETIC),
];

static COMMON: &[Row] = &[
    // Retired branches: all (c2), mispredicted (c3), taken (c4), conditional (d1).
    exact(PAPI_BR_CN, "r00d1"),
    exact(PAPI_BR_NTK, "r00c2 - r00c4"),
    inexact(PAPI_BR_MSP, "r00c3", ALL_MISPREDICTIONS),
    // LS Dispatch: load (1), store (2), both (4).
    inexact(PAPI_LD_INS, "r0529", DISPATCHED),
    inexact(PAPI_SR_INS, "r0629", DISPATCHED),
    // Requests to L2, group 1: instruction reads.
    exact(PAPI_L1_ICM, "r1060"),
    exact(PAPI_L2_ICA, "r1060"),
    exact(PAPI_L2_ICR, "r1060"),
    // Core to L2 request status: instruction miss (1) and hits (6), data miss (8) and hits (f0).
    exact(PAPI_L2_ICM, "r0164"),
    exact(PAPI_L2_ICH, "r0664"),
    exact(PAPI_L2_DCM, "r0864"),
    exact(PAPI_L2_DCH, "rf064"),
    exact(PAPI_L2_DCA, "rf864"),
    exact(PAPI_L2_TCM, "r0964"),
    exact(PAPI_L2_TCH, "rf664"),
    exact(PAPI_L2_TCA, "rff64"),
    exact(PAPI_TLB_DM, "rff45"), // L1 DTLB misses
    absent(PAPI_L3_TCA, SHARED_L3),
    absent(PAPI_L3_TCM, SHARED_L3),
    absent(PAPI_L3_DCM, SHARED_L3),
];

static ZEN1_CACHES: &[Row] = &[
    exact(PAPI_L1_DCA, "r0040"),         // Data cache accesses
    exact(PAPI_L1_DCM, "re860"),         // Requests to L2, group 1: all from the data cache
    exact(PAPI_TLB_IM, "r0084 + r0785"), // L1 ITLB misses that hit, and that missed, the L2 ITLB
];

static ZEN3_CACHES: &[Row] = &[
    exact(PAPI_L1_DCA, "r0729"), // LS Dispatch
    exact(PAPI_L1_DCM, "re860"),
    exact(PAPI_TLB_IM, "r0084 + r0f85"),
];

// Zen 5 has no bit for a request to change a line's state.
static ZEN5_L1_MISSES: &[Row] = &[exact(PAPI_L1_DCM, "re060")];

// Event 0x120, cycles at the P0 frequency. Older kernels do not give it as `ref-cycles`.
static REFERENCE_CYCLES: &[Row] = &[exact(PAPI_REF_CYC, "r100000120")];

// Fills of the L1 data cache from anywhere, and from DRAM.
static ZEN4_TRAFFIC: &[Row] = &[
    named(L2_BYTES, "64*rdf44").but(NO_WRITE_BACKS),
    named(DRAM_BYTES, "64*r4844").but(SOME_READS),
];

// Event 0x165: fills of the L2 cache from anywhere, and from DRAM.
static ZEN5_TRAFFIC: &[Row] = &[
    named(L2_BYTES, "64*rdf44").but(NO_WRITE_BACKS),
    named(L3_BYTES, "64*r10000de65").but(NO_WRITE_BACKS),
    named(DRAM_BYTES, "64*r100004865").but(NO_WRITE_BACKS),
];

// Event 0x1a0 counts empty dispatch slots by cause: the front end (01), the back end (1e), or the
// core's other thread (60), whose slots are not this thread's. Operations are dispatched (aa) and
// retired (c1).
static ZEN4_TOPDOWN: &[Row] = &[
    named(TOPDOWN_SLOTS, "6*cycles - r1000060a0"),
    named(TOPDOWN_RETIRING, "r00c1"),
    named(TOPDOWN_BAD_SPECULATION, "r07aa - r00c1"),
    named(TOPDOWN_FRONTEND, "r1000001a0"),
    named(TOPDOWN_BACKEND, "r100001ea0"),
];

static ZEN5_SLOTS: &[Row] = &[named(TOPDOWN_SLOTS, "8*cycles - r1000060a0")];

#[rustfmt::skip]
pub(super) static DESIGNS: &[Design] = &[
    Design {
        name: "Zen",
        cpus: Cpus::Amd(0x17, &[0x00..=0x2f, 0x50..=0x5f]),
        general_counters: 6,
        rows: &[ZEN1_FLOPS, ZEN1_CACHES, COMMON],
    },
    Design {
        name: "Zen 2",
        cpus: Cpus::Amd(0x17, &[0x30..=0x4f, 0x60..=0x7f, 0x90..=0x91, 0xa0..=0xaf]),
        general_counters: 6,
        rows: &[ZEN2_FLOPS, NO_PRECISIONS, ZEN2_FP_INSTRUCTIONS, ZEN1_CACHES, COMMON],
    },
    Design {
        name: "Zen 3",
        cpus: Cpus::Amd(0x19, &[0x00..=0x0f, 0x20..=0x5f]),
        general_counters: 6,
        rows: &[ZEN2_FLOPS, NO_PRECISIONS, ZEN3_CACHES, COMMON],
    },
    Design {
        name: "Zen 4",
        cpus: Cpus::Amd(0x19, &[0x10..=0x1f, 0x60..=0xaf]),
        general_counters: 6,
        rows: &[
            ZEN4_FLOPS, NO_PRECISIONS, ZEN4_FP_INSTRUCTIONS, ZEN3_CACHES, REFERENCE_CYCLES, COMMON,
            ZEN4_TRAFFIC, ZEN4_TOPDOWN,
        ],
    },
    Design {
        name: "Zen 5",
        cpus: Cpus::Amd(0x1a, &[0x00..=0x2f, 0x40..=0x4f, 0x60..=0x7f, 0xd0..=0xd7]),
        general_counters: 6,
        rows: &[
            ZEN5_FLOPS, ZEN4_FP_INSTRUCTIONS, ZEN5_L1_MISSES, ZEN3_CACHES, REFERENCE_CYCLES, COMMON,
            ZEN5_TRAFFIC, ZEN5_SLOTS, ZEN4_TOPDOWN,
        ],
    },
    Design {
        name: "Zen 6",
        cpus: Cpus::Amd(0x1a, &[0x50..=0x5f, 0x80..=0xaf, 0xc0..=0xcf, 0xd8..=0xef]),
        general_counters: 6,
        rows: &[ZEN5_FLOPS, ZEN5_L1_MISSES, ZEN3_CACHES, REFERENCE_CYCLES, COMMON],
    },
];
