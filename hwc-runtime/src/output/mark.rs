//! Marks by which other processes, and other copies of hwc in this one, can see that hwc is here.
//!
//! hwc cannot leave word in the environment, which is not safe to change while threads run. On
//! Linux a mark is an empty mapping with a name, which `/proc/PID/maps` lists. A process that asks
//! for no file has none.
#![allow(unsafe_code)]

use std::ffi::CStr;

const LOADED: &CStr = c"hwc-loaded";
const PROGRAM_RECORDS: &CStr = c"hwc-program-records";
const LIBRARY_RECORDS: &CStr = c"hwc-library-records";

/// A parent may start its children before its own first scope, so this mark is made at load time.
#[cfg(all(target_os = "linux", feature = "enabled", not(miri)))]
#[unsafe(link_section = ".init_array")]
#[used]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        if super::OUTPUT.is_set() || super::TRACE.is_set() {
            super::origin::began();
            super::forks::watch();
            leave(LOADED);
        }
    }
    on_load
};

/// Marks this copy of hwc as one that will write a file.
pub fn recording() {
    leave(if is_library() { LIBRARY_RECORDS } else { PROGRAM_RECORDS });
}

pub fn is_loaded_in(pid: u32) -> bool {
    has(pid, LOADED)
}

pub fn the_program_records() -> bool {
    has("self", PROGRAM_RECORDS)
}

pub fn a_library_records() -> bool {
    has("self", LIBRARY_RECORDS)
}

fn has(process: impl std::fmt::Display, mark: &CStr) -> bool {
    let name = format!("/memfd:{}", mark.to_string_lossy());
    std::fs::read(format!("/proc/{process}/maps"))
        .is_ok_and(|maps| String::from_utf8_lossy(&maps).contains(&name))
}

#[cfg(all(target_os = "linux", not(miri)))]
fn leave(mark: &CStr) {
    // SAFETY: the name is a C string. The mapping is new and never used, and the descriptor is
    // this function's own.
    unsafe {
        let file = libc::syscall(libc::SYS_memfd_create, mark.as_ptr(), libc::MFD_CLOEXEC) as i32;
        if file >= 0 {
            libc::mmap(std::ptr::null_mut(), 1, libc::PROT_NONE, libc::MAP_PRIVATE, file, 0);
            libc::close(file);
        }
    }
}

/// Whether this copy of hwc is in a shared library, and not in the executable.
#[cfg(all(target_os = "linux", not(miri)))]
pub fn is_library() -> bool {
    // SAFETY: all zeros is a `Dl_info`, and `dladdr` only compares the address that it is given.
    let base = |address: usize| unsafe {
        let mut object: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const _, &mut object);
        object.dli_fbase
    };
    // SAFETY: the call takes no pointer.
    let program_headers = unsafe { libc::getauxval(libc::AT_PHDR) };
    base(LOADED.as_ptr().addr()) != base(program_headers as usize)
}

#[cfg(not(all(target_os = "linux", not(miri))))]
fn leave(_: &CStr) {}

#[cfg(not(all(target_os = "linux", not(miri))))]
pub fn is_library() -> bool {
    false
}
