//! How much each thread sweeps, so that its data comes from one level of the memory hierarchy.

use hwc_runtime::profile::Bound;
use hwc_runtime::system::{CacheKind, SystemInfo};

/// Where the caches are unknown: no more than any L1 holds.
const SMALL: u64 = 16 << 10;
/// The least that all threads together sweep for DRAM, in case a cache is not reported.
const LARGE: u64 = 256 << 20;
/// A sweep this many times a cache's size hardly ever hits in it, whatever its replacement policy.
const OVERFLOW: u64 = 4;

/// The size of each data cache, from the core outwards.
pub fn data_caches(system: &SystemInfo) -> impl Iterator<Item = (u8, Bound, u64)> {
    (1..).zip([Bound::L1, Bound::L2, Bound::L3]).filter_map(|(level, bound)| {
        let mut caches = system.caches.iter();
        let cache = caches.find(|it| it.level == level && it.kind != CacheKind::Instruction)?;
        Some((level, bound, cache.size))
    })
}

/// Each level's bytes for one of `threads` threads, which between them have `cache_count(level)`
/// caches of a level.
pub fn sizes(
    system: &SystemInfo,
    threads: usize,
    cache_count: impl Fn(u8) -> usize,
) -> Vec<(Bound, u64)> {
    let mut sizes = Vec::new();
    // A thread's part of the caches inside the level at hand.
    let mut inner = 0;
    for (level, bound, size) in data_caches(system) {
        let part = size * cache_count(level).clamp(1, threads) as u64 / threads as u64;
        // An L3 that is hardly larger than the L2s holds only their victims, so the two add up.
        let size = if inner == 0 { part / 2 } else { (OVERFLOW * inner).min(inner + part / 2) };
        sizes.push((bound, size));
        inner += part;
    }
    if sizes.is_empty() {
        sizes.push((Bound::L1, SMALL));
    }
    sizes.push((Bound::Dram, (OVERFLOW * inner).max(LARGE / threads as u64)));
    sizes
}

#[cfg(test)]
mod tests {
    use hwc_runtime::system::Cache;

    use super::*;

    /// The sizes in KiB, for caches in KiB.
    fn kib(caches: &[u64], threads: usize, counts: [usize; 3]) -> Vec<u64> {
        let cache = |(level, size)| Cache { level, kind: CacheKind::Unified, size: size << 10 };
        let mut caches = Vec::from_iter((1..).zip(caches.iter().copied()).map(cache));
        caches.insert(0, Cache { level: 1, kind: CacheKind::Instruction, size: 1 });
        let system = SystemInfo { caches, ..SystemInfo::default() };
        let sizes = sizes(&system, threads, |level| counts[usize::from(level) - 1]);
        sizes.into_iter().map(|(_, size)| size >> 10).collect()
    }

    #[test]
    fn a_working_set_overflows_the_level_inside_and_fits_a_threads_part_of_its_own() {
        let epyc_9654 = [32, 1024, 32 << 10];
        assert_eq!(kib(&epyc_9654, 1, [96, 96, 12]), [16, 128, 4224, 256 << 10]);
        assert_eq!(kib(&epyc_9654, 192, [96, 96, 12]), [8, 64, 1552, 10_304]);
        let xeon_8480 = [48, 2048, 105 << 10];
        assert_eq!(kib(&xeon_8480, 1, [56, 56, 1]), [24, 192, 8384, 438_464]);
        assert_eq!(kib(&xeon_8480, 56, [56, 56, 1]), [24, 192, 3056, 16_064]);
    }

    #[test]
    fn a_level_that_is_not_reported_gets_no_roof() {
        assert_eq!(kib(&[32, 1024], 4, [4, 1, 0]), [16, 128, 64 << 10]);
        assert_eq!(kib(&[], 2, [0; 3]), [16, 128 << 10]);
    }
}
