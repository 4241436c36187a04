//! What Windows tells. sysinfo would link the `windows` crate there, whose `PartialEq` impls for
//! `bool` break type inference in users' code.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ptr;

use windows_sys::Win32::System::Registry::{HKEY_LOCAL_MACHINE, RRF_RT_REG_SZ, RegGetValueA};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::{ALL_PROCESSOR_GROUPS, GetActiveProcessorCount};

use super::SystemInfo;

pub(super) fn complete(info: &mut SystemInfo) {
    let length = size_of::<MEMORYSTATUSEX>() as u32;
    let mut memory = MEMORYSTATUSEX { dwLength: length, ..MEMORYSTATUSEX::default() };
    // SAFETY: it fills in the structure that it is given, or fails and leaves the zeros.
    unsafe { GlobalMemoryStatusEx(&mut memory) };
    (info.total_memory, info.free_memory) = (memory.ullTotalPhys, memory.ullAvailPhys);
    // SAFETY: it takes any number and only reads.
    let cores = unsafe { GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) };
    info.cores = (cores > 0).then_some(cores);
    info.cpu_name = cpu_name().unwrap_or_default();
}

fn cpu_name() -> Option<String> {
    let mut name = [0_u8; 256];
    let mut length = name.len() as u32;
    // SAFETY: both names end in a zero, and it writes at most `length` bytes.
    let error = unsafe {
        RegGetValueA(
            HKEY_LOCAL_MACHINE,
            cr"HARDWARE\DESCRIPTION\System\CentralProcessor\0".as_ptr().cast(),
            c"ProcessorNameString".as_ptr().cast(),
            RRF_RT_REG_SZ,
            ptr::null_mut(),
            name.as_mut_ptr().cast(),
            &mut length,
        )
    };
    let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| error == 0)?;
    Some(name.to_string_lossy().trim().to_owned())
}
