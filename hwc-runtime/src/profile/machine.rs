//! The roofline model: what a machine can reach, and how close a scope comes.

use std::fmt;

use super::{ByName, Status};

/// A machine's peak rates, as `hwc peak` measures them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    /// The CPU's model name. Empty if unknown.
    pub cpu_name: String,
    /// The vector instructions that reached the flop rates, such as `AVX2+FMA`. Empty if unknown.
    pub vector: String,
    /// How many threads `all_threads` was measured with. 0 if unknown.
    pub threads: u32,
    /// What one thread reaches.
    pub one_thread: Roofs,
    /// What all threads reach together.
    pub all_threads: Roofs,
    /// Whether other work kept the machine too busy to trust the figures.
    pub busy: bool,
}

/// The peak rates of some number of threads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roofs {
    /// MFLOP/s, by kind of arithmetic: `f64`, `f32`, `f64_scalar` and `f32_scalar`.
    pub mflops: ByName<f64>,
    /// Bandwidth, by the [`Bound::name`] of each memory level that the machine has.
    pub bytes_per_second: ByName<f64>,
}

/// A limit on a scope's speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    /// The flop rate.
    #[default]
    Compute,
    /// The bandwidth of the first-level data cache.
    L1,
    /// The bandwidth of the second-level cache.
    L2,
    /// The bandwidth of the third-level cache.
    L3,
    /// The bandwidth of main memory.
    Dram,
}

impl Bound {
    /// Compute, and then the memory levels from the core outwards.
    pub const ALL: [Self; 5] = [Self::Compute, Self::L1, Self::L2, Self::L3, Self::Dram];

    /// Its name in the profile file.
    pub fn name(self) -> &'static str {
        ["compute", "L1", "L2", "L3", "DRAM"][self as usize]
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Where a scope stands under the roofs of a [`Machine`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roofline {
    /// The lowest roof over the scope.
    pub bound: Bound,
    /// The part of that roof which the scope reaches, where 1 is all of it.
    pub share: f64,
    /// The weakest status of the flops, bytes and time behind it.
    pub status: Status,
    /// The finding and its evidence, such as `memory-bound, 85% of DRAM`.
    pub verdict: String,
    /// The rate that its threads reach together. `None` if it has no flops.
    pub mflops: Option<f64>,
    /// Its compute roof, for its precision and its number of threads.
    pub peak_mflops: Option<f64>,
    /// The bytes that it moves, by the [`Bound::name`] of each memory level.
    pub bytes: ByName<f64>,
    /// Its flops per byte at the level that bounds it, or else at the busiest.
    pub intensity: Option<f64>,
    /// The bandwidth that it reaches, by memory level.
    pub bytes_per_second: ByName<f64>,
    /// The share of its flops that vector instructions did, where that was counted.
    pub vectorised: Option<f64>,
    /// The number of threads whose roofs apply.
    pub threads: u32,
}
