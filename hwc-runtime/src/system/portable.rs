//! What sysinfo tells, on systems that have no module of their own here, and for Arm's CPU names.

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, System};

use super::SystemInfo;

/// Fills in what is still unknown.
pub(super) fn complete(info: &mut SystemInfo) {
    // Listing processes is what makes sysinfo raise the descriptor limit and keep files open.
    let mut system = System::new();
    if info.total_memory == 0 {
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        (info.total_memory, info.free_memory) = (system.total_memory(), system.available_memory());
    }
    if info.cpu_name.is_empty() {
        system.refresh_cpu_list(CpuRefreshKind::nothing());
        let cpus = system.cpus();
        info.cores = info.cores.or(u32::try_from(cpus.len()).ok().filter(|&count| count > 0));
        info.cpu_name = join_names(cpus.iter().map(|cpu| cpu.brand())).unwrap_or_default();
    }
}

/// The different names among a chip's cores, such as `Cortex-A55 + Cortex-A76`.
fn join_names<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut different = Vec::new();
    for name in names.map(str::trim) {
        if !name.is_empty() && !different.contains(&name) {
            different.push(name);
        }
    }
    (!different.is_empty()).then(|| different.join(" + "))
}

#[test]
fn each_name_of_a_core_is_given_once() {
    let names = ["Cortex-A55", "Cortex-A55 ", "", "Cortex-A76", "Cortex-A55"];
    assert_eq!(join_names(names.into_iter()).unwrap(), "Cortex-A55 + Cortex-A76");
    assert_eq!(join_names(["", " "].into_iter()), None);
}
