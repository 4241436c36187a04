//! A memory barrier on every thread of the process at once, so that they need none of their own.
#![allow(unsafe_code)]

#[cfg(all(target_os = "linux", not(miri), not(hwc_loom)))]
mod system {
    fn membarrier(command: libc::c_int) -> libc::c_long {
        // SAFETY: the call takes no pointer.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }
    }

    pub fn is_offered() -> bool {
        let commands = membarrier(libc::MEMBARRIER_CMD_QUERY);
        commands > 0 && commands & libc::c_long::from(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0
    }

    pub fn prepare() {
        membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    }

    pub fn run() {
        if membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0 {
            // A seccomp filter has come since. Every busy CPU takes a timer interrupt in this
            // time, which is a barrier too.
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
}

#[cfg(all(windows, not(hwc_loom)))]
mod system {
    pub fn is_offered() -> bool {
        true
    }

    pub fn prepare() {}

    pub fn run() {
        // SAFETY: the call takes nothing.
        unsafe { windows_sys::Win32::System::Threading::FlushProcessWriteBuffers() };
    }
}

#[cfg(any(hwc_loom, not(any(windows, all(target_os = "linux", not(miri))))))]
mod system {
    pub fn is_offered() -> bool {
        false
    }

    pub fn prepare() {}

    pub fn run() {}
}

/// Whether the system has such a barrier. If not, each thread must run a fence of its own.
pub fn is_offered() -> bool {
    static OFFERED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    *OFFERED.get_or_init(system::is_offered)
}

/// Runs `announce`, and returns once every thread has passed a barrier after it.
pub fn after(announce: impl FnOnce()) {
    // Linux takes milliseconds to register a process, so that comes before any thread is held up.
    if is_offered() {
        system::prepare();
    }
    announce();
    if is_offered() {
        system::run();
    }
}
