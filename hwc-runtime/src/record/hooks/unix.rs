//! Being told when a thread or the process ends, on Unix.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::OnceLock;
use std::time::Duration;

use crate::record::thread;

/// A key's destructor, unlike a Rust thread-local's, takes no allocation to register, and runs
/// again if a later destructor makes the thread a new record.
static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();

/// Asks to be told of the end of the process and of its threads. Call it once.
pub fn watch_process() {
    extern "C" fn process_ends() {
        crate::output::at_exit();
    }
    unsafe extern "C" fn thread_ends(record: *mut c_void) {
        // SAFETY: the key's value is what the thread last gave `watch_thread`.
        unsafe { thread::finish(record.cast()) };
    }

    stay_loaded();
    // SAFETY: the handler is a function of a library that stays loaded.
    unsafe { libc::atexit(process_ends) };
    KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: as above, and `key` is there to be written.
        (unsafe { libc::pthread_key_create(&mut key, Some(thread_ends)) } == 0).then_some(key)
    });
}

/// Has this thread's record finished when the thread ends.
pub fn watch_thread(record: *mut c_void) {
    if let Some(&Some(key)) = KEY.get() {
        // SAFETY: the key is ours, and is never deleted.
        unsafe { libc::pthread_setspecific(key, record) };
    }
}

/// Keeps a shared library that holds hwc from being unloaded from under its handlers, by
/// opening it once more and never closing that.
#[cfg(all(any(target_os = "linux", target_os = "freebsd", target_os = "netbsd"), not(miri)))]
fn stay_loaded() {
    use std::ffi::{c_char, c_int};

    const PT_LOAD: u32 = 1;

    unsafe extern "C" fn find_us(
        object: *mut libc::dl_phdr_info,
        _: usize,
        name: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid description, with that many headers.
        let (object, headers) = unsafe {
            (&*object, std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into()))
        };
        let offset = (&raw const KEY).addr().wrapping_sub(object.dlpi_addr as usize);
        let is_ours = headers.iter().any(|header| {
            let start = header.p_vaddr as usize;
            header.p_type == PT_LOAD && offset.wrapping_sub(start) < header.p_memsz as usize
        });
        if is_ours {
            // SAFETY: `name` is the pointer that `stay_loaded` passed.
            unsafe { *name.cast() = object.dlpi_name };
        }
        is_ours.into()
    }

    let mut name: *const c_char = std::ptr::null();
    // SAFETY: the loader's name for a loaded object is a C string, which is empty for the program
    // itself. Opening what is loaded already runs none of its code.
    unsafe {
        libc::dl_iterate_phdr(Some(find_us), (&raw mut name).cast());
        if !name.is_null() && *name != 0 {
            libc::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        }
    }
}

/// macOS never unloads a library that has thread-locals.
#[cfg(not(all(any(target_os = "linux", target_os = "freebsd", target_os = "netbsd"), not(miri))))]
fn stay_loaded() {}

/// A thread's CPU clock, which other threads can read.
#[derive(Clone, Copy, PartialEq)]
pub struct CpuClock(Option<libc::clockid_t>);

impl CpuClock {
    pub fn of_this_thread() -> Self {
        #[cfg(all(any(target_os = "linux", target_os = "freebsd"), not(miri)))]
        {
            let mut clock = 0;
            // SAFETY: the thread is this one, and `clock` is there to be written.
            if unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) } == 0 {
                return Self(Some(clock));
            }
        }
        Self(None)
    }

    pub fn read(self) -> Option<Duration> {
        crate::source::read_clock(self.0?)
    }
}
