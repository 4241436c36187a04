//! What the operating system counts for every thread, with no permission and no descriptor.
#![allow(unsafe_code)]

use std::time::Duration;

use super::meter::{Counts, Meter};
use super::{Description, Threads, Unavailable};
use crate::event::Event;

/// The CPU time, user and kernel, that the calling thread has used.
pub fn thread_cpu_time() -> Option<Duration> {
    cpu_time(Threads::Calling)
}

/// The CPU time, user and kernel, that all threads of the process have used.
pub fn process_cpu_time() -> Option<Duration> {
    cpu_time(Threads::All)
}

#[cfg(unix)]
#[inline]
fn cpu_time(of: Threads) -> Option<Duration> {
    read_clock(match of {
        Threads::Calling => libc::CLOCK_THREAD_CPUTIME_ID,
        Threads::All => libc::CLOCK_PROCESS_CPUTIME_ID,
    })
}

/// The time by one of the system's clocks.
#[cfg(unix)]
#[inline]
pub fn read_clock(clock: libc::clockid_t) -> Option<Duration> {
    let mut time = std::mem::MaybeUninit::uninit();
    // SAFETY: the call fills `time` when it returns 0.
    let time = unsafe {
        (libc::clock_gettime(clock, time.as_mut_ptr()) == 0).then(|| time.assume_init())
    }?;
    Some(Duration::new(time.tv_sec.try_into().ok()?, time.tv_nsec.try_into().ok()?))
}

#[cfg(windows)]
fn cpu_time(of: Threads) -> Option<Duration> {
    use windows_sys::Win32::Foundation::FILETIME;
    use windows_sys::Win32::System::Threading::{
        GetCurrentProcess, GetCurrentThread, GetProcessTimes, GetThreadTimes,
    };

    let mut times = [FILETIME::default(); 4];
    let [created, exited, kernel, user] = &mut times;
    // SAFETY: the handles stand for the caller, and the four pointers are valid for writing.
    let succeeded = unsafe {
        match of {
            Threads::Calling => GetThreadTimes(GetCurrentThread(), created, exited, kernel, user),
            Threads::All => GetProcessTimes(GetCurrentProcess(), created, exited, kernel, user),
        }
    };
    let ticks =
        |time: &FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    (succeeded != 0).then(|| Duration::from_nanos((ticks(kernel) + ticks(user)) * 100))
}

#[cfg(not(any(unix, windows)))]
fn cpu_time(_: Threads) -> Option<Duration> {
    None
}

/// Page faults and context switches.
#[cfg(unix)]
fn usage(of: Threads) -> Option<[u64; 2]> {
    const HAS_RUSAGE_THREAD: bool = cfg!(any(
        target_os = "linux",
        target_os = "android",
        target_os = "freebsd",
        target_os = "openbsd"
    ));
    // The same on these systems, and not in `libc` for all of them.
    const RUSAGE_THREAD: libc::c_int = 1;
    let who = match of {
        Threads::Calling => HAS_RUSAGE_THREAD.then_some(RUSAGE_THREAD)?,
        Threads::All => libc::RUSAGE_SELF,
    };
    let mut usage = std::mem::MaybeUninit::zeroed();
    // SAFETY: zeros are a valid `rusage`, and the call only overwrites its fields.
    let usage = unsafe {
        (libc::getrusage(who, usage.as_mut_ptr()) == 0).then(|| usage.assume_init_ref())
    }?;
    Some([usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw + usage.ru_nivcsw].map(|n| n as u64))
}

#[cfg(not(unix))]
fn usage(_: Threads) -> Option<[u64; 2]> {
    None
}

/// `CPU_TIME`.
pub(super) struct CpuClock(pub Threads);

impl Meter for CpuClock {
    fn threads(&self) -> Threads {
        self.0
    }

    fn slot(&self, event: Event) -> Option<Result<usize, Unavailable>> {
        (event == Event::CpuTime)
            .then(|| cpu_time(self.0).map(|_| 0).ok_or(Unavailable::NotPerThread))
    }

    fn fetch(&self, counts: &mut Counts) -> Option<u64> {
        counts[0] = cpu_time(self.0)?.as_nanos() as u64;
        Some(0)
    }

    fn describe(&self, _event: Event) -> Description {
        let inexact = cfg!(windows)
            .then_some("Windows adds to a thread's CPU time only at timer ticks, 16 ms apart");
        let method = match self.0 {
            Threads::Calling => "thread CPU clock",
            Threads::All => "process CPU clock",
        };
        Description { inexact, ..Description::exact(method) }
    }
}

/// `PAGE_FAULTS` and `CONTEXT_SWITCHES`.
pub(super) struct Usage(pub Threads);

impl Meter for Usage {
    fn threads(&self) -> Threads {
        self.0
    }

    fn slot(&self, event: Event) -> Option<Result<usize, Unavailable>> {
        let slot = match event {
            Event::PageFaults => 0,
            Event::ContextSwitches => 1,
            _ => return None,
        };
        Some(usage(self.0).map(|_| slot).ok_or(Unavailable::NotPerThread))
    }

    fn fetch(&self, counts: &mut Counts) -> Option<u64> {
        [counts[0], counts[1]] = usage(self.0)?;
        Some(0)
    }

    fn describe(&self, _event: Event) -> Description {
        Description::exact("getrusage")
    }
}
