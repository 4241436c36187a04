//! Where and when recording began.
#![allow(unsafe_code)]

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

static BEGAN_NANOS: AtomicU64 = AtomicU64::new(0);

/// Notes the working folder, so that a later `chdir` does not move a relative `HWC_OUTPUT`. Call it
/// once. It neither allocates nor locks.
pub fn begin() {
    began();
    #[cfg(unix)]
    working_folder::note();
}

/// Nanoseconds since 1970.
pub fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(1, |since| since.as_nanos() as u64)
}

pub fn now() -> u64 {
    nanoseconds(SystemTime::now())
}

/// When this was first called, by [`now`].
pub fn began() -> u64 {
    _ = BEGAN_NANOS.compare_exchange(0, now(), Relaxed, Relaxed);
    BEGAN_NANOS.load(Relaxed)
}

/// The file name of the executable.
pub fn program() -> String {
    let program = std::env::current_exe().unwrap_or_default();
    program.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(unix)]
pub fn host() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the buffer is longer than stated, so it stays a C string.
    unsafe {
        libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1);
        std::ffi::CStr::from_ptr(name.as_ptr().cast()).to_string_lossy().into_owned()
    }
}

#[cfg(not(unix))]
pub fn host() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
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
