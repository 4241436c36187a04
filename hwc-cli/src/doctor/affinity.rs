//! Keeps a thread on one kind of core, so that each kind's recipes are tested alone.

/// Moves the calling thread to the CPUs of the PMU with this type. False if it may not run there.
#[cfg(target_os = "linux")]
pub fn stay_on(pmu: u32) -> bool {
    let devices = std::path::Path::new("/sys/bus/event_source/devices");
    cpus_of(devices, pmu).is_some_and(|cpus| set_affinity(&cpus))
}

#[cfg(not(target_os = "linux"))]
pub fn stay_on(_: u32) -> bool {
    false
}

#[cfg(target_os = "linux")]
fn cpus_of(devices: &std::path::Path, pmu: u32) -> Option<Vec<usize>> {
    use std::fs::{read_dir, read_to_string};
    let folder = read_dir(devices).ok()?.flatten().map(|entry| entry.path()).find(|folder| {
        read_to_string(folder.join("type")).is_ok_and(|text| text.trim().parse() == Ok(pmu))
    })?;
    let mut cpus = Vec::new();
    for span in read_to_string(folder.join("cpus")).ok()?.trim().split(',') {
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        cpus.extend(first.parse::<usize>().ok()?..=last.parse().ok()?);
    }
    Some(cpus)
}

#[cfg(target_os = "linux")]
fn set_affinity(cpus: &[usize]) -> bool {
    use rustix::thread::{CpuSet, sched_setaffinity};
    let mut set = CpuSet::new();
    cpus.iter().filter(|&&cpu| cpu < CpuSet::MAX_CPU).for_each(|&cpu| set.set(cpu));
    sched_setaffinity(None, &set).is_ok()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_pmus_cpus_are_found_by_its_type() {
        let devices = tempfile::tempdir().unwrap();
        for (name, pmu, cpus) in [("cpu_core", "4\n", "0-3\n"), ("cpu_atom", "10\n", "4-6,9\n")] {
            let folder = devices.path().join(name);
            std::fs::create_dir(&folder).unwrap();
            std::fs::write(folder.join("type"), pmu).unwrap();
            std::fs::write(folder.join("cpus"), cpus).unwrap();
        }
        assert_eq!(cpus_of(devices.path(), 10), Some(vec![4, 5, 6, 9]));
        assert_eq!(cpus_of(devices.path(), 1), None);
    }

    #[test]
    fn a_thread_is_held_to_the_cpus_given() {
        let here = rustix::thread::sched_getcpu();
        assert!(!set_affinity(&[]));
        assert!(set_affinity(&[here]));
        assert_eq!(std::thread::available_parallelism().unwrap().get(), 1);
    }
}
