//! Whether other work competes for the CPUs.

use std::thread;
use std::time::{Duration, Instant};

use super::cpus;

/// The machine is busy if threads that never sleep get less than this share of their CPUs.
pub const LEAST_CPU_SHARE: f64 = 0.85;
/// Several of the scheduler's time slices.
const PROBE: Duration = Duration::from_millis(100);

/// The wall time and the CPU time of the calling thread.
pub struct Stopwatch(Instant, Option<Duration>);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now(), cpus::thread_time())
    }

    /// The share of the time so far in which the thread ran, or 1 if that is unknown.
    pub fn cpu_share(&self) -> f64 {
        let cpu_time = cpus::thread_time().zip(self.1).map(|(now, before)| now - before);
        cpu_time.map_or(1.0, |time| time.div_duration_f64(self.0.elapsed()))
    }
}

/// Whether this many threads would now have to share their CPUs.
pub fn is_too_busy_for(threads: u32) -> bool {
    let spin = || {
        let watch = Stopwatch::start();
        while watch.0.elapsed() < PROBE {}
        watch.cpu_share()
    };
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, spin).ok();
        let spinners = Vec::from_iter((0..threads).filter_map(spawn));
        let enough = LEAST_CPU_SHARE * spinners.len() as f64;
        spinners.into_iter().filter_map(|it| it.join().ok()).sum::<f64>() < enough
    })
}

#[test]
#[cfg(target_os = "linux")]
fn threads_that_share_one_cpu_find_the_machine_busy() {
    // New threads inherit the affinity.
    cpus::pin(cpus::allowed()[0]);
    assert!(is_too_busy_for(8));
}
