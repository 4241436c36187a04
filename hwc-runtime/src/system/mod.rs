//! Facts about the machine.

#[cfg(target_os = "linux")]
mod linux;
// On x86-64 Linux the kernel's files say everything, and sysinfo is slow to build.
#[cfg(not(any(windows, all(target_os = "linux", target_arch = "x86_64"))))]
mod portable;
#[cfg(windows)]
mod windows;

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
        let mut info = SystemInfo { page_size: page_size(), ..SystemInfo::default() };
        #[cfg(target_os = "linux")]
        linux::complete(&mut info);
        #[cfg(not(any(windows, all(target_os = "linux", target_arch = "x86_64"))))]
        portable::complete(&mut info);
        #[cfg(windows)]
        windows::complete(&mut info);
        if info.cpu_name.is_empty() {
            info.cpu_name = CpuId::detect().to_string();
        }
        info
    }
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
