//! What the tool counts, and how each of the simulator's tallies follows from that.
//!
//! Translated code pays for each counter that it changes, so the counters overlap as little as
//! they can, and the sums are made only when the program reads.

use hwc_runtime::source::simulator::Tally;

use super::protocol::numbered;
use crate::simulate::linux::caches::LINE_BYTES;

numbered! {
    /// The levels of one kind follow one another, as the cache model relies on.
    Counter {
        Instructions, OnlyLoads, OnlyStores, LoadsAndStores, ConditionalBranches, OtherBranches,
        SingleFlops, DoubleFlops, VectorFlops, FusedFlops, Scalar, PackedSingle, PackedDouble, Fused,

        Reads, Writes, Bytes, StreamedBytes, Predictions,

        GuardedBytes,
        L1FetchMisses, L2FetchMisses, L3FetchMisses,
        L1ReadMisses, L2ReadMisses, L3ReadMisses,
        L1WriteMisses, L2WriteMisses, L3WriteMisses,
        L1Fills, L2Fills, L3Fills,
        L1WriteBacks, L2WriteBacks, L3WriteBacks,
        ConditionalMisses, IndirectMisses,
    }
}

/// A value for each counter.
pub type Counts = [u64; Counter::ALL.len()];

impl Counter {
    /// How many of the first counters come from the decoder.
    pub const DECODED: usize = Self::Reads as usize;
    /// How many are known when an instruction is translated. The rest are the models' outcomes.
    pub const STATIC: usize = Self::GuardedBytes as usize;
}

/// The counters that add up to `tally`, each with its weight.
pub fn terms(tally: Tally) -> Vec<(i64, Counter)> {
    use Counter::*;
    let sum = |counters: &[Counter]| counters.iter().map(|&counter| (1, counter)).collect();
    let traffic = |fills, write_backs| {
        vec![(LINE_BYTES as i64, fills), (LINE_BYTES as i64, write_backs), (1, StreamedBytes)]
    };
    match tally {
        Tally::Instructions => sum(&[Instructions]),
        Tally::Flops => sum(&[SingleFlops, DoubleFlops]),
        Tally::SingleFlops => sum(&[SingleFlops]),
        Tally::DoubleFlops => sum(&[DoubleFlops]),
        Tally::VectorFlops => sum(&[VectorFlops]),
        Tally::FusedFlops => sum(&[FusedFlops]),
        Tally::Arithmetic => sum(&[Scalar, PackedSingle, PackedDouble]),
        Tally::Packed => sum(&[PackedSingle, PackedDouble]),
        Tally::PackedSingle => sum(&[PackedSingle]),
        Tally::PackedDouble => sum(&[PackedDouble]),
        Tally::Fused => sum(&[Fused]),
        Tally::Loads => sum(&[OnlyLoads, LoadsAndStores]),
        Tally::Stores => sum(&[OnlyStores, LoadsAndStores]),
        Tally::LoadsOrStores => sum(&[OnlyLoads, OnlyStores, LoadsAndStores]),
        Tally::Branches => sum(&[ConditionalBranches, OtherBranches]),
        Tally::ConditionalBranches => sum(&[ConditionalBranches]),
        Tally::OtherBranches => sum(&[OtherBranches]),
        Tally::Reads => sum(&[Reads]),
        Tally::Writes => sum(&[Writes]),
        Tally::Accesses => sum(&[Reads, Writes]),
        Tally::L1FetchMisses => sum(&[L1FetchMisses]),
        Tally::L1ReadMisses => sum(&[L1ReadMisses]),
        Tally::L1WriteMisses => sum(&[L1WriteMisses]),
        Tally::L1DataMisses => sum(&[L1ReadMisses, L1WriteMisses]),
        Tally::L1Misses => sum(&[L1FetchMisses, L1ReadMisses, L1WriteMisses]),
        Tally::L2FetchMisses => sum(&[L2FetchMisses]),
        Tally::L2ReadMisses => sum(&[L2ReadMisses]),
        Tally::L2WriteMisses => sum(&[L2WriteMisses]),
        Tally::L2DataMisses => sum(&[L2ReadMisses, L2WriteMisses]),
        Tally::L2Misses => sum(&[L2FetchMisses, L2ReadMisses, L2WriteMisses]),
        Tally::L3FetchMisses => sum(&[L3FetchMisses]),
        Tally::L3ReadMisses => sum(&[L3ReadMisses]),
        Tally::L3WriteMisses => sum(&[L3WriteMisses]),
        Tally::L3DataMisses => sum(&[L3ReadMisses, L3WriteMisses]),
        Tally::L3Misses => sum(&[L3FetchMisses, L3ReadMisses, L3WriteMisses]),
        Tally::L1Bytes => sum(&[Bytes, GuardedBytes]),
        Tally::L2Bytes => traffic(L1Fills, L1WriteBacks),
        Tally::L3Bytes => traffic(L2Fills, L2WriteBacks),
        Tally::MemoryBytes => traffic(L3Fills, L3WriteBacks),
        Tally::Predictions => sum(&[Predictions]),
        Tally::ConditionalHits => vec![(1, Predictions), (-1, ConditionalMisses)],
        Tally::ConditionalMisses => sum(&[ConditionalMisses]),
        Tally::BranchMisses => sum(&[ConditionalMisses, IndirectMisses]),
    }
}

/// What these counts make of `tally`.
pub fn value(tally: Tally, counts: &Counts) -> u64 {
    let term = |(weight, counter): (i64, Counter)| weight * counts[counter as usize] as i64;
    terms(tally).into_iter().map(term).sum::<i64>() as u64
}
