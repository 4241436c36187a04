//! The clock: the CPU's own counter where the kernel trusts it, else the monotonic clock.
//!
//! Scopes record ticks. They become time only when a profile is made, by which time the run
//! itself has been the calibration.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

static CPU_COUNTER: AtomicBool = AtomicBool::new(false);
static ORIGIN: OnceLock<Reading> = OnceLock::new();
/// The bits of the tick's length, or 0.
static SETTLED_RATE: AtomicU64 = AtomicU64::new(0);

/// Two readings this far apart give the tick rate to about 30 parts in a million.
const SETTLES_AFTER_NS: f64 = 1e6;

/// Both clocks at one moment.
#[derive(Clone, Copy)]
struct Reading {
    ticks: u64,
    instant: Instant,
}

impl Reading {
    /// The tightest of three, since an interrupt can fall between the two clocks.
    fn take() -> Self {
        let attempt = || {
            let (before, instant, after) = (cpu::ticks(), Instant::now(), cpu::ticks());
            let gap = after.wrapping_sub(before);
            (gap, Self { ticks: before.wrapping_add(gap / 2), instant })
        };
        let tighter = |a: (u64, Self), b: (u64, Self)| if b.0 < a.0 { b } else { a };
        tighter(tighter(attempt(), attempt()), attempt()).1
    }
}

/// Chooses the clock. It must precede the first [`now`].
pub fn start() {
    ORIGIN.get_or_init(|| {
        if cpu::is_trusted() {
            CPU_COUNTER.store(true, Relaxed);
            Reading::take()
        } else {
            Reading { ticks: 0, instant: Instant::now() }
        }
    });
}

/// The time in ticks.
#[inline(always)]
pub fn now() -> u64 {
    if is_cpu_counter() { cpu_counter() } else { monotonic() }
}

/// Whether the CPU's counter gives the time.
#[inline(always)]
pub fn is_cpu_counter() -> bool {
    CPU_COUNTER.load(Relaxed)
}

/// The time in ticks, for a caller that knows that the CPU's counter gives it.
#[inline(always)]
pub fn cpu_counter() -> u64 {
    #[cfg(test)]
    if let Some(ticks) = fake::now() {
        return ticks;
    }
    cpu::ticks()
}

#[inline(never)]
fn monotonic() -> u64 {
    #[cfg(test)]
    if let Some(ticks) = fake::now() {
        return ticks;
    }
    ORIGIN.get().map_or(0, |origin| origin.instant.elapsed().as_nanos() as u64)
}

/// The length of a tick. It stops changing once it is known well, so that snapshots agree.
pub fn nanoseconds_per_tick() -> f64 {
    #[cfg(test)]
    if fake::now().is_some() {
        return 1.0;
    }
    let Some(origin) = ORIGIN.get().filter(|_| is_cpu_counter()) else { return 1.0 };
    if let settled @ 1.. = SETTLED_RATE.load(Relaxed) {
        return f64::from_bits(settled);
    }
    let now = Reading::take();
    let elapsed = (now.instant - origin.instant).as_nanos() as f64;
    let rate = elapsed / now.ticks.saturating_sub(origin.ticks).max(1) as f64;
    if elapsed >= SETTLES_AFTER_NS {
        SETTLED_RATE.store(rate.to_bits(), Relaxed);
    }
    rate
}

/// Fixes the length of a tick once it is known well, before a suspend can part the two clocks.
pub fn settle() {
    // At least ten milliseconds, on the fastest counter there is.
    const OLD_ENOUGH: u64 = 60_000_000;
    let age = || ORIGIN.get().map_or(0, |origin| now().saturating_sub(origin.ticks));
    if SETTLED_RATE.load(Relaxed) == 0 && is_cpu_counter() && age() > OLD_ENOUGH {
        nanoseconds_per_tick();
    }
}

/// What the clock is, in words.
pub fn name() -> &'static str {
    if is_cpu_counter() { cpu::NAME } else { "the monotonic clock" }
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
mod cpu {
    use std::arch::asm;
    use std::io::Read;

    #[cfg(target_arch = "x86_64")]
    pub const NAME: &str = "tsc";
    #[cfg(target_arch = "aarch64")]
    pub const NAME: &str = "arch_sys_counter";

    /// The kernel drops a counter from this list when it finds it unstable or out of step
    /// between CPUs.
    pub fn is_trusted() -> bool {
        let mut list = [0; 256];
        std::fs::File::open("/sys/devices/system/clocksource/clocksource0/available_clocksource")
            .and_then(|mut file| file.read(&mut list))
            .is_ok_and(|length| {
                list[..length].split(u8::is_ascii_whitespace).any(|name| name == NAME.as_bytes())
            })
    }

    /// Not `nomem`, so that the compiler keeps the program's loads and stores on their side.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn ticks() -> u64 {
        let (low, high): (u64, u64);
        // SAFETY: `rdtsc` only writes these two registers.
        unsafe {
            asm!("rdtsc", out("rax") low, out("rdx") high, options(nostack, preserves_flags));
        }
        high << 32 | low
    }

    #[cfg(target_arch = "aarch64")]
    #[inline(always)]
    pub fn ticks() -> u64 {
        let ticks;
        // SAFETY: Linux lets user space read the virtual counter, or emulates the read.
        unsafe { asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
        ticks
    }
}

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(miri)
)))]
mod cpu {
    pub const NAME: &str = "none";

    pub fn is_trusted() -> bool {
        false
    }

    pub fn ticks() -> u64 {
        0
    }
}

/// A clock that only tests move, at one tick a nanosecond.
#[cfg(test)]
pub mod fake {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    static TICKS: AtomicU64 = AtomicU64::new(0);

    pub fn now() -> Option<u64> {
        Some(TICKS.load(SeqCst)).filter(|&ticks| ticks != 0)
    }

    #[cfg(feature = "enabled")]
    pub fn set(ticks: u64) {
        TICKS.store(ticks, SeqCst);
    }
}
