//! Being told when a thread or the process ends, on Windows.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::OnceLock;
use std::time::Duration;

use crate::heap::Text;

const DLL_PROCESS_DETACH: u32 = 0;
const DLL_THREAD_DETACH: u32 = 3;
/// `GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS`.
const PIN_FROM_ADDRESS: u32 = 1 | 4;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleHandleExW(flags: u32, address: *const c_void, module: *mut *mut c_void) -> i32;
}

/// The loader calls these in the order of their sections, so this one follows the standard
/// library's, which runs the thread-local destructors. It is called on `process::exit` too, which
/// passes `atexit` handlers over.
#[unsafe(link_section = ".CRT$XLY")]
#[used]
static CALLBACK: unsafe extern "system" fn(*mut c_void, u32, *mut c_void) = on_detach;

/// What to call when the process ends, and when a thread does.
type Handlers = (fn(), fn(*mut c_void));
static HANDLERS: OnceLock<Handlers> = OnceLock::new();

unsafe extern "system" fn on_detach(_: *mut c_void, reason: u32, _: *mut c_void) {
    match (reason, HANDLERS.get()) {
        (DLL_THREAD_DETACH, Some((_, on_thread_end))) => on_thread_end(std::ptr::null_mut()),
        (DLL_PROCESS_DETACH, Some((on_exit, _))) => on_exit(),
        _ => {}
    }
}

/// Asks to be told of the end of the process and of its threads.
pub fn watch_process(on_exit: fn(), on_thread_end: fn(*mut c_void)) {
    // SAFETY: the static is readable, and reading it keeps the linker from dropping it. Pinning
    // keeps a library that holds hwc from being unloaded.
    unsafe {
        (&raw const CALLBACK).read_volatile();
        GetModuleHandleExW(
            PIN_FROM_ADDRESS,
            (&raw const CALLBACK).cast(),
            &mut std::ptr::null_mut(),
        );
    }
    HANDLERS.get_or_init(|| (on_exit, on_thread_end));
}

/// Every thread is watched already.
pub fn watch_thread(_: *mut c_void) {}

/// Reading a thread's name would allocate here, so threads are only numbered.
pub fn thread_name() -> (Option<u64>, Text) {
    (None, "thread".into())
}

/// Windows does not say how often a thread has blocked.
pub fn voluntary_switches() -> Option<u64> {
    None
}

/// Stands for a thread's CPU clock, which hwc does not read across threads here.
#[derive(Clone, Copy, PartialEq)]
pub struct CpuClock;

impl CpuClock {
    pub fn of_this_thread() -> Self {
        Self
    }

    pub fn read(self) -> Option<Duration> {
        None
    }
}
