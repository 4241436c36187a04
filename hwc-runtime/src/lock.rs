//! The one kind of lock in the runtime.

use std::time::Duration;

pub use parking_lot::MutexGuard as Guard;

/// A mutex whose waiters poll instead of queueing.
///
/// Queueing goes through a process-wide table that allocates, which a signal handler must not,
/// and that a fork can copy while locked. Waiting is rare: a thread contends only with a report.
#[derive(Debug, Default)]
pub struct Lock<T>(parking_lot::Mutex<T>);

impl<T> Lock<T> {
    /// An unlocked lock.
    pub const fn new(value: T) -> Self {
        Self(parking_lot::Mutex::new(value))
    }

    /// Waits for the lock.
    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        self.try_lock().unwrap_or_else(|| poll(|| self.try_lock()))
    }

    /// The lock, unless it is held.
    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        self.0.try_lock()
    }
}

/// Repeats `attempt`, ever more patiently, until it succeeds.
#[cold]
pub fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let mut attempts = 0_u32;
    loop {
        if let Some(success) = attempt() {
            return success;
        }
        // Loom runs one thread at a time, and must be told that this one is waiting.
        #[cfg(hwc_loom)]
        loom::thread::yield_now();
        attempts = attempts.saturating_add(1);
        match attempts {
            ..64 => std::hint::spin_loop(),
            64..80 => std::thread::yield_now(),
            _ => std::thread::sleep(Duration::from_micros(50)),
        }
    }
}
