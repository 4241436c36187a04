//! Environment variables, read without the global allocator or the standard library's lock.
#![allow(unsafe_code)]

use std::ffi::CStr;

use crate::heap;

/// A lasting copy of a variable's value, trimmed, unless it is unset, blank or not UTF-8.
pub fn var(name: &CStr) -> Option<&'static str> {
    #[cfg(unix)]
    let value = {
        // SAFETY: the name is a C string. Whoever sets a variable while other threads run has
        // promised that none reads one.
        let value = std::ptr::NonNull::new(unsafe { libc::getenv(name.as_ptr()) })?;
        // SAFETY: `getenv` gave a C string, and it is copied at once.
        unsafe { CStr::from_ptr(value.as_ptr()) }.to_str().ok()?
    };
    #[cfg(not(unix))]
    let value = &std::env::var(name.to_str().ok()?).ok()?;
    Some(value.trim()).filter(|value| !value.is_empty()).map(heap::leak_str)
}
