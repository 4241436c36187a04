//! Facts about the machine.

#[cfg(target_os = "linux")]
mod linux;

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, System};

use crate::event::CpuId;

/// The machine that a program runs on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SystemInfo {
    /// The CPU's model name.
    pub cpu_name: String,
    /// The size of a memory page, in bytes.
    pub page_size: u64,
    /// Physical memory, in bytes.
    pub total_memory: u64,
    /// Memory that programs can still take without swapping, in bytes.
    pub free_memory: u64,
    /// Logical CPUs.
    pub cores: Option<u32>,
    /// The first CPU's caches, innermost first. Linux only.
    pub caches: Vec<Cache>,
    /// The memory that this process's container or batch job may use, in bytes, if that is less
    /// than the machine has. Linux only.
    pub memory_limit: Option<u64>,
}

/// One of a CPU's caches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cache {
    /// 1 for the cache nearest the core.
    pub level: u8,
    /// What it holds.
    pub kind: CacheKind,
    /// Its size in bytes, however many cores share it.
    pub size: u64,
}

/// What a cache holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CacheKind {
    /// Data.
    #[default]
    Data,
    /// Instructions.
    Instruction,
    /// Both.
    Unified,
}

impl Cache {
    /// The usual short name, such as `L1d` or `L3`.
    pub fn name(&self) -> String {
        let suffix = match self.kind {
            CacheKind::Data => "d",
            CacheKind::Instruction => "i",
            CacheKind::Unified => "",
        };
        format!("L{}{suffix}", self.level)
    }
}

impl SystemInfo {
    /// Asks the operating system. It starts no thread and leaves nothing open or changed.
    ///
    /// Memory is known on Linux, macOS, Windows, FreeBSD and NetBSD, and is 0 elsewhere.
    pub fn detect() -> SystemInfo {
        // Listing processes is what makes sysinfo raise the descriptor limit and keep files open.
        let mut system = System::new();
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let mut info = SystemInfo {
            page_size: page_size(),
            total_memory: system.total_memory(),
            free_memory: system.available_memory(),
            ..SystemInfo::default()
        };
        #[cfg(target_os = "linux")]
        linux::complete(&mut info);
        if info.cpu_name.is_empty() {
            system.refresh_cpu_list(CpuRefreshKind::nothing());
            let cpus = system.cpus();
            info.cores = info.cores.or(u32::try_from(cpus.len()).ok().filter(|&count| count > 0));
            info.cpu_name = join_names(cpus.iter().map(|cpu| cpu.brand()))
                .unwrap_or_else(|| CpuId::detect().to_string());
        }
        info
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

#[cfg(unix)]
fn page_size() -> u64 {
    sysconf(libc::_SC_PAGESIZE).unwrap_or(0)
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn sysconf(name: libc::c_int) -> Option<u64> {
    // SAFETY: it takes any number and only reads.
    unsafe { libc::sysconf(name) }.try_into().ok()
}

#[cfg(windows)]
#[allow(unsafe_code)]
fn page_size() -> u64 {
    use windows_sys::Win32::System::SystemInformation::{GetSystemInfo, SYSTEM_INFO};
    let mut info = SYSTEM_INFO::default();
    // SAFETY: it fills in the structure that it is given.
    unsafe { GetSystemInfo(&mut info) };
    info.dwPageSize.into()
}

#[cfg(not(any(unix, windows)))]
fn page_size() -> u64 {
    0
}

#[test]
fn each_name_of_a_core_is_given_once() {
    let names = ["Cortex-A55", "Cortex-A55 ", "", "Cortex-A76", "Cortex-A55"];
    assert_eq!(join_names(names.into_iter()).unwrap(), "Cortex-A55 + Cortex-A76");
    assert_eq!(join_names(["", " "].into_iter()), None);
}
