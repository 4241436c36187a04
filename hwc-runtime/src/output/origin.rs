//! Where and when recording began, noted without allocating.
#![allow(unsafe_code)]

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

static BEGAN_NANOS: AtomicU64 = AtomicU64::new(0);

/// Notes the time and the working folder, so that a later `chdir` does not move a relative
/// `HWC_OUTPUT`. Only the first call has an effect. It neither allocates nor locks.
pub fn begin() {
    if BEGAN_NANOS.compare_exchange(0, now(), Relaxed, Relaxed).is_ok() {
        #[cfg(unix)]
        working_folder::note();
    }
}

/// Nanoseconds since 1970.
pub(super) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(1, |now| now.as_nanos() as u64)
}

/// When [`begin`] was called, by [`now`].
pub(super) fn began() -> u64 {
    begin();
    BEGAN_NANOS.load(Relaxed)
}

/// What a relative path is relative to. Empty where that is the present working folder.
pub(super) fn folder() -> PathBuf {
    #[cfg(unix)]
    return working_folder::noted();
    #[cfg(not(unix))]
    PathBuf::new()
}

#[cfg(unix)]
mod working_folder {
    use std::ffi::OsString;
    use std::os::unix::ffi::OsStringExt;
    use std::path::PathBuf;
    use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
    use std::sync::atomic::{AtomicBool, AtomicU8};

    static PATH: [AtomicU8; 4096] = [const { AtomicU8::new(0) }; 4096];
    static NOTED: AtomicBool = AtomicBool::new(false);

    pub fn note() {
        // SAFETY: the buffer is as long as stated and its atomics make it writable. It is written
        // once, and nothing reads it before `NOTED` is set.
        let path = unsafe { libc::getcwd(PATH.as_ptr().cast_mut().cast(), PATH.len()) };
        NOTED.store(!path.is_null(), Release);
    }

    pub fn noted() -> PathBuf {
        if !NOTED.load(Acquire) {
            return PathBuf::new();
        }
        let bytes = PATH.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0);
        OsString::from_vec(bytes.collect()).into()
    }
}
