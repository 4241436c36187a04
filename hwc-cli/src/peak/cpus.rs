//! What the operating system says of the CPUs. Only Linux says anything.

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use other::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashSet;
    use std::fs::{read_dir, read_to_string};
    use std::time::Duration;

    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    use rustix::time::{ClockId, clock_gettime};

    /// The CPUs that this process may run on.
    pub fn allowed() -> Vec<usize> {
        let Ok(set) = sched_getaffinity(None) else { return Vec::new() };
        (0..CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu)).collect()
    }

    /// Keeps the calling thread on one CPU. If that is refused, the scheduler places it.
    pub fn pin(cpu: usize) {
        let mut set = CpuSet::new();
        set.set(cpu);
        _ = sched_setaffinity(None, &set);
    }

    /// How many separate caches of this level those CPUs have between them.
    pub fn cache_count(cpus: &[usize], level: u8) -> usize {
        let folder = |cpu| read_dir(format!("/sys/devices/system/cpu/cpu{cpu}/cache"));
        let caches = cpus.iter().flat_map(folder).flatten().flatten();
        let sharers = caches.filter_map(|cache| {
            let read = |name| read_to_string(cache.path().join(name)).ok();
            (read("level")?.trim().parse() == Ok(level)).then(|| read("shared_cpu_list"))?
        });
        HashSet::<String>::from_iter(sharers).len()
    }

    /// The CPU time of the calling thread.
    pub fn thread_time() -> Option<Duration> {
        clock_gettime(ClockId::ThreadCPUTime).try_into().ok()
    }
}

#[cfg(not(target_os = "linux"))]
mod other {
    pub fn allowed() -> Vec<usize> {
        Vec::new()
    }

    pub fn pin(_: usize) {}

    pub fn cache_count(_: &[usize], _: u8) -> usize {
        0
    }

    pub fn thread_time() -> Option<std::time::Duration> {
        None
    }
}
