//! Metrics' names in words.

use hwc_runtime::report;

use super::cell::text;

/// What the simulator and the operating system count, beyond what the text table has words for.
const TITLES: &[(&str, &str)] = &[
    ("ALLOCATED_BYTES", "Allocated bytes"),
    ("ALLOCATIONS", "Allocations"),
    ("CONTEXT_SWITCHES", "Context switches"),
    ("CPU_TIME", "CPU time"),
    ("DRAM_BYTES", "DRAM traffic"),
    ("FMA_FLOPS", "FMA FP ops"),
    ("L1_BYTES", "L1 traffic"),
    ("L2_BYTES", "L2 traffic"),
    ("L3_BYTES", "L3 traffic"),
    ("PAGE_FAULTS", "Page faults"),
    ("PAPI_BR_CN", "Conditional branches"),
    ("PAPI_BR_INS", "Branches"),
    ("PAPI_BR_MSP", "Mispredicted"),
    ("PAPI_BR_NTK", "Branches not taken"),
    ("PAPI_BR_PRC", "Predicted rightly"),
    ("PAPI_BR_TKN", "Branches taken"),
    ("PAPI_BR_UCN", "Unconditional branches"),
    ("PAPI_DP_OPS", "f64 ops"),
    ("PAPI_FMA_INS", "FMA instructions"),
    ("PAPI_FP_INS", "FP instructions"),
    ("PAPI_L1_DCA", "L1 data accesses"),
    ("PAPI_L1_DCM", "L1 data misses"),
    ("PAPI_L1_ICM", "L1 instruction misses"),
    ("PAPI_L1_LDM", "L1 load misses"),
    ("PAPI_L1_STM", "L1 store misses"),
    ("PAPI_L1_TCM", "L1 misses"),
    ("PAPI_L2_DCA", "L2 data accesses"),
    ("PAPI_L2_DCM", "L2 data misses"),
    ("PAPI_L2_TCA", "L2 accesses"),
    ("PAPI_L2_TCM", "L2 misses"),
    ("PAPI_L3_DCM", "L3 data misses"),
    ("PAPI_L3_TCA", "L3 accesses"),
    ("PAPI_L3_TCM", "L3 misses"),
    ("PAPI_LD_INS", "Loads"),
    ("PAPI_LST_INS", "Loads and stores"),
    ("PAPI_SP_OPS", "f32 ops"),
    ("PAPI_SR_INS", "Stores"),
    ("PAPI_VEC_DP", "f64 vector instructions"),
    ("PAPI_VEC_INS", "Vector instructions"),
    ("PAPI_VEC_SP", "f32 vector instructions"),
    ("VECTOR_FLOPS", "Vector FP ops"),
];

/// A metric with no words here keeps its name.
pub fn title(metric: &str) -> String {
    text(TITLES.iter().find(|(name, _)| *name == metric).map_or(report::title(metric), |it| it.1))
}

#[test]
fn no_two_metrics_have_one_title() {
    let titles = std::collections::BTreeSet::from_iter(TITLES.iter().map(|(_, title)| title));
    assert_eq!(titles.len(), TITLES.len());
}
