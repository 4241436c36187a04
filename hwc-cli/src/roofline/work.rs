//! What a scope does per second, and on how many threads.

use hwc_runtime::profile::{
    Bound, COUNTED_FLOPS, DECLARED_BYTES, DECLARED_FLOPS, Row, Value, WALL_TIME,
};

use super::threads::{self, Busy};

/// The metric that counts the bytes of each memory level.
pub const LEVELS: [(Bound, &str); 4] = [
    (Bound::L1, "L1_BYTES"),
    (Bound::L2, "L2_BYTES"),
    (Bound::L3, "L3_BYTES"),
    (Bound::Dram, "DRAM_BYTES"),
];
pub const VECTOR_FLOPS: &str = "VECTOR_FLOPS";

/// Waking and joining workers overlap a little, which is no further thread.
const PARALLELISM_SLACK: f64 = 0.1;

/// The rates of all of a scope's threads on one host, per second.
pub struct Work {
    pub threads: u32,
    pub flops: Option<Value>,
    /// The share of its flops that are single precision, where that was counted.
    pub single: Option<f64>,
    /// The levels whose bytes were counted.
    pub counted_bytes: Vec<(Bound, Bytes)>,
    pub declared_bytes: Option<Bytes>,
}

#[derive(Clone, Copy)]
pub struct Bytes {
    pub total: f64,
    pub rate: Value,
}

impl Work {
    /// `None` if the row has no time to rely on. It ran on `hosts` machines of `cpus` CPUs each.
    pub fn of(row: &Row, busy: Busy, hosts: usize, cpus: u32) -> Option<Self> {
        if row.total(WALL_TIME)?.as_u64() == 0 || row.is_too_short() {
            return None;
        }
        // The times of threads that each run the scope add up, so a total over the time is the rate
        // of one of them. The work of a scope's workers is in its totals, and their time is not.
        let copies = threads::copies(row, hosts, cpus);
        let team = (busy.parallelism() - PARALLELISM_SLACK).ceil();

        let rate = |metric| {
            let each = row.ratio(metric, WALL_TIME)?;
            Some(Value { number: each.number * 1e9 * copies, ..each })
        };
        let bytes =
            |metric| Some(Bytes { total: row.total(metric)?.as_f64(), rate: rate(metric)? });
        let counted = rate(COUNTED_FLOPS);
        let single = share(row, "PAPI_SP_OPS", COUNTED_FLOPS)
            .or_else(|| Some(1.0 - share(row, "PAPI_DP_OPS", COUNTED_FLOPS)?));
        Some(Self {
            threads: (copies * team).min(cpus.into()) as u32,
            flops: counted.or_else(|| rate(DECLARED_FLOPS)).filter(|flops| flops.number > 0.0),
            single,
            counted_bytes: LEVELS.iter().filter_map(|&(at, it)| Some((at, bytes(it)?))).collect(),
            declared_bytes: bytes(DECLARED_BYTES).filter(|bytes| bytes.total > 0.0),
        })
    }
}

/// One metric over another, in the calls that have both.
pub fn ratio(row: &Row, numerator: &str, denominator: &str) -> Option<f64> {
    Some(row.ratio(numerator, denominator)?.number)
}

/// The same for a metric that is a part of the other. Estimates can make it exceed the whole.
pub fn share(row: &Row, part: &str, whole: &str) -> Option<f64> {
    Some(ratio(row, part, whole)?.min(1.0))
}
