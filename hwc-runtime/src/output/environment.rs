//! The environment, as each thread may safely read it.
//!
//! C's `setenv` frees the table that `getenv` walks. A program may call it while it believes that
//! it has one thread, as `MPI_Init` does, so hwc's own thread reads a copy.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::OsString;

use crate::heap::{self, List};

/// `NAME=value` entries.
pub type Entries = &'static [&'static [u8]];

thread_local! {
    static COPY: Cell<Option<Entries>> = const { Cell::new(None) };
}

/// The environment as it is now, copied without the global allocator.
pub fn copy() -> Entries {
    #[allow(unused_mut, reason = "Windows locks its environment, and needs no copy")]
    let mut entries: List<&[u8]> = heap::list();
    #[cfg(unix)]
    // SAFETY: `environ` is null, or an array of C strings that ends with null. Whoever sets a
    // variable while other threads run has promised that none reads one.
    unsafe {
        #[cfg(not(target_vendor = "apple"))]
        unsafe extern "C" {
            static mut environ: *mut *mut libc::c_char;
        }
        #[cfg(not(target_vendor = "apple"))]
        let mut next = environ;
        #[cfg(target_vendor = "apple")]
        let mut next = *libc::_NSGetEnviron();
        while !next.is_null() && !(*next).is_null() {
            entries.push(heap::leak_slice(std::ffi::CStr::from_ptr(*next).to_bytes()));
            next = next.add(1);
        }
    }
    entries.leak()
}

/// From now on, [`var`] on this thread reads `copy`.
pub fn read_from(copy: Entries) {
    COPY.set(Some(copy));
}

pub fn var(name: &str) -> Option<OsString> {
    #[cfg(unix)]
    if let Some(copy) = COPY.get() {
        let value = copy.iter().find_map(|it| it.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
        return value.map(|value| std::os::unix::ffi::OsStringExt::from_vec(value.to_vec()));
    }
    std::env::var_os(name)
}

pub fn text(name: &str) -> Option<String> {
    var(name)?.into_string().ok()
}
