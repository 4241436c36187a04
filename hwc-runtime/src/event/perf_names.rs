//! The names that the `perf` tool gives to the kernel's portable events.

use super::perf_type;

pub(super) struct PerfName {
    pub name: &'static str,
    pub perf_type: u32,
    pub config: u64,
    /// It happens inside the kernel, so a count of user code alone stays at 0.
    pub needs_kernel: bool,
    pub meaning: &'static str,
}

pub(super) fn find(name: &str) -> Option<&'static PerfName> {
    ALL.iter().find(|known| known.name.eq_ignore_ascii_case(name))
}

const fn hardware(name: &'static str, config: u64, meaning: &'static str) -> PerfName {
    PerfName { name, perf_type: perf_type::HARDWARE, config, needs_kernel: false, meaning }
}

const fn software(name: &'static str, config: u64, meaning: &'static str) -> PerfName {
    PerfName { perf_type: perf_type::SOFTWARE, ..hardware(name, config, meaning) }
}

const fn in_kernel(name: &'static str, config: u64, meaning: &'static str) -> PerfName {
    PerfName { needs_kernel: true, ..software(name, config, meaning) }
}

const fn cache(name: &'static str, config: u64, meaning: &'static str) -> PerfName {
    PerfName { perf_type: perf_type::CACHE, ..hardware(name, config, meaning) }
}

// A cache event's config is one byte each of cache, operation and result.
const L1D: u64 = 0;
const L1I: u64 = 1;
const LAST_LEVEL: u64 = 2;
const DTLB: u64 = 3;
const ITLB: u64 = 4;
const PREDICTOR: u64 = 5;
const NODE: u64 = 6;
const READ: u64 = 0;
const WRITE: u64 = 1 << 8;
const PREFETCH: u64 = 2 << 8;
const MISS: u64 = 1 << 16;

#[rustfmt::skip]
pub(super) static ALL: &[PerfName] = &[
    hardware("cycles", 0, "Core clock cycles."),
    hardware("cpu-cycles", 0, "Core clock cycles."),
    hardware("instructions", 1, "Instructions that ran to the end."),
    hardware("cache-references", 2, "Cache accesses: L3 on Intel, L2 on AMD, L1 data on Arm."),
    hardware("cache-misses", 3, "Cache misses: L3 on Intel, L2 on AMD, L1 data on Arm."),
    hardware("branches", 4, "Branches of every kind."),
    hardware("branch-instructions", 4, "Branches of every kind."),
    hardware("branch-misses", 5, "Branches of every kind that were predicted wrongly."),
    hardware("bus-cycles", 6, "Cycles of the bus clock."),
    hardware("stalled-cycles-frontend", 7, "Cycles in which the front end delivered nothing."),
    hardware("idle-cycles-frontend", 7, "Cycles in which the front end delivered nothing."),
    hardware("stalled-cycles-backend", 8, "Cycles in which the back end accepted nothing."),
    hardware("idle-cycles-backend", 8, "Cycles in which the back end accepted nothing."),
    hardware("ref-cycles", 9, "Cycles of a fixed-rate clock, while the core ran."),
    software("cpu-clock", 0, "Time on a CPU by the per-CPU timer, in nanoseconds."),
    software("task-clock", 1, "Time on a CPU by the scheduler's clock, in nanoseconds."),
    software("page-faults", 2, "Page faults in user code."),
    software("faults", 2, "Page faults in user code."),
    in_kernel("context-switches", 3, "Times that the thread left its CPU."),
    in_kernel("cs", 3, "Times that the thread left its CPU."),
    in_kernel("cpu-migrations", 4, "Moves from one CPU to another."),
    in_kernel("migrations", 4, "Moves from one CPU to another."),
    software("minor-faults", 5, "Page faults in user code that needed no I/O."),
    software("major-faults", 6, "Page faults in user code that needed I/O."),
    software("alignment-faults", 7, "Unaligned accesses that the kernel repaired."),
    software("emulation-faults", 8, "Instructions that the kernel emulated."),
    in_kernel("cgroup-switches", 11, "Switches to a task of another cgroup."),
    cache("L1-dcache-loads", L1D | READ, "Reads that reached the L1 data cache."),
    cache("L1-dcache-load-misses", L1D | READ | MISS, "Reads that missed the L1 data cache."),
    cache("L1-dcache-stores", L1D | WRITE, "Writes that reached the L1 data cache."),
    cache("L1-dcache-store-misses", L1D | WRITE | MISS, "Writes that missed the L1 data cache."),
    cache("L1-dcache-prefetches", L1D | PREFETCH, "Prefetches that reached the L1 data cache."),
    cache("L1-dcache-prefetch-misses", L1D | PREFETCH | MISS, "Prefetches that missed the L1 data cache."),
    cache("L1-icache-loads", L1I | READ, "Reads that reached the L1 instruction cache."),
    cache("L1-icache-load-misses", L1I | READ | MISS, "Reads that missed the L1 instruction cache."),
    cache("L1-icache-prefetches", L1I | PREFETCH, "Prefetches that reached the L1 instruction cache."),
    cache("L1-icache-prefetch-misses", L1I | PREFETCH | MISS, "Prefetches that missed the L1 instruction cache."),
    cache("LLC-loads", LAST_LEVEL | READ, "Reads that reached the last-level cache."),
    cache("LLC-load-misses", LAST_LEVEL | READ | MISS, "Reads that missed the last-level cache."),
    cache("LLC-stores", LAST_LEVEL | WRITE, "Writes that reached the last-level cache."),
    cache("LLC-store-misses", LAST_LEVEL | WRITE | MISS, "Writes that missed the last-level cache."),
    cache("LLC-prefetches", LAST_LEVEL | PREFETCH, "Prefetches that reached the last-level cache."),
    cache("LLC-prefetch-misses", LAST_LEVEL | PREFETCH | MISS, "Prefetches that missed the last-level cache."),
    cache("dTLB-loads", DTLB | READ, "Reads that reached the data TLB."),
    cache("dTLB-load-misses", DTLB | READ | MISS, "Reads that missed the data TLB."),
    cache("dTLB-stores", DTLB | WRITE, "Writes that reached the data TLB."),
    cache("dTLB-store-misses", DTLB | WRITE | MISS, "Writes that missed the data TLB."),
    cache("dTLB-prefetches", DTLB | PREFETCH, "Prefetches that reached the data TLB."),
    cache("dTLB-prefetch-misses", DTLB | PREFETCH | MISS, "Prefetches that missed the data TLB."),
    cache("iTLB-loads", ITLB | READ, "Reads that reached the instruction TLB."),
    cache("iTLB-load-misses", ITLB | READ | MISS, "Reads that missed the instruction TLB."),
    cache("branch-loads", PREDICTOR | READ, "Reads that reached the branch predictor."),
    cache("branch-load-misses", PREDICTOR | READ | MISS, "Reads that missed the branch predictor."),
    cache("node-loads", NODE | READ, "Reads that reached the local memory node."),
    cache("node-load-misses", NODE | READ | MISS, "Reads that missed the local memory node."),
    cache("node-stores", NODE | WRITE, "Writes that reached the local memory node."),
    cache("node-store-misses", NODE | WRITE | MISS, "Writes that missed the local memory node."),
    cache("node-prefetches", NODE | PREFETCH, "Prefetches that reached the local memory node."),
    cache("node-prefetch-misses", NODE | PREFETCH | MISS, "Prefetches that missed the local memory node."),
];
