//! Waking a thread from a signal handler.
//!
//! A pipe would do, but a program that closes every descriptor, as daemons do, would break it.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// A number that is posted once, and that threads can wait for.
pub struct Mailbox(AtomicI32);

impl Mailbox {
    pub const fn new() -> Self {
        Self(AtomicI32::new(0))
    }

    /// Posts `number`, which is not 0, unless one was posted before. It is async-signal-safe.
    pub fn post(&self, number: i32) {
        _ = self.0.compare_exchange(0, number, SeqCst, SeqCst);
        #[cfg(target_os = "linux")]
        // SAFETY: the futex word is this atomic.
        unsafe {
            let wake = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
            libc::syscall(libc::SYS_futex, self.0.as_ptr(), wake, i32::MAX);
        }
    }

    pub fn get(&self) -> Option<i32> {
        Some(self.0.load(SeqCst)).filter(|&number| number != 0)
    }

    /// The number, if it is posted within `patience`. It is async-signal-safe.
    pub fn wait(&self, patience: Duration) -> Option<i32> {
        let began = Instant::now();
        loop {
            let left = patience.saturating_sub(began.elapsed());
            if self.get().is_some() || left.is_zero() {
                return self.get();
            }
            self.sleep(left);
        }
    }

    #[cfg(target_os = "linux")]
    fn sleep(&self, at_most: Duration) {
        // SAFETY: all zeros is a `timespec`. The futex word is this atomic, and the timeout
        // outlives the call.
        unsafe {
            let mut timeout: libc::timespec = std::mem::zeroed();
            timeout.tv_sec = at_most.as_secs().min(i32::MAX as u64) as _;
            timeout.tv_nsec = at_most.subsec_nanos() as _;
            let wait = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
            libc::syscall(libc::SYS_futex, self.0.as_ptr(), wait, 0, &raw const timeout);
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn sleep(&self, at_most: Duration) {
        std::thread::sleep(at_most.min(Duration::from_millis(25)));
    }
}
