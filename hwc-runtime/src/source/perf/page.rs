//! Reading a counter from user space, through the page that the kernel keeps for it.
//!
//! The count is the page's offset plus the register that the page names. The kernel rewrites the
//! page whenever it moves the counter, and changes `lock` when it does.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::atomic::{Ordering, compiler_fence};

use super::registers;
use crate::source::Unavailable;

pub const CAN_READ_REGISTER: u64 = 1 << 2;
pub const CAN_TELL_TIME: u64 = 1 << 3;

/// The start of `perf_event_mmap_page`.
#[derive(Default)]
#[repr(C)]
pub struct Head {
    pub versions: [u32; 2],
    pub lock: u32,
    /// The register plus one, or 0 while the counter is off the PMU.
    pub index: u32,
    pub offset: u64,
    pub time_enabled: u64,
    pub time_running: u64,
    pub capabilities: u64,
    pub pmc_width: u16,
    pub time_shift: u16,
    pub time_mult: u32,
    pub time_offset: u64,
}

/// Why counters are read with a system call instead of from user space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SlowReads {
    /// There are no counters to read.
    #[error(transparent)]
    NoCounters(Unavailable),
    /// The kernel's setting forbids it.
    #[error("the kernel does not let programs read the counter registers")]
    Forbidden,
    /// The time for which a multiplexed counter ran could not be told.
    #[error("the kernel does not share its scheduler's clock, as is usual in virtual machines")]
    NoClock,
    /// The counter's page could not be mapped.
    #[error("this user has no locked memory left for the counters' pages")]
    NoPages,
    /// hwc does it on x86-64, and on arm64 with one kind of core.
    #[error("hwc reads the registers only on x86-64, and on arm64 with one kind of core")]
    Unsupported,
}

impl SlowReads {
    /// What to do about it.
    pub fn remedy(&self) -> String {
        match self {
            Self::NoCounters(cause) => return cause.remedy(),
            Self::Forbidden if cfg!(target_arch = "aarch64") => {
                "run `sudo sysctl kernel.perf_user_access=1` (Linux 5.17 or later)"
            }
            Self::Forbidden => "run `echo 1 | sudo tee /sys/bus/event_source/devices/cpu*/rdpmc`",
            Self::NoPages => "raise the limit with `ulimit -l`",
            Self::NoClock | Self::Unsupported => "the counts are as right; measure longer scopes",
        }
        .into()
    }
}

/// One counter's page. Only the counted thread may read it: another would see its own registers.
#[derive(Clone, Copy, Debug)]
pub struct Page(NonNull<Head>);

// SAFETY: only the counted thread reads a page, and any thread may unmap it.
unsafe impl Send for Page {}

/// Turns [`registers::timestamp`] into nanoseconds, as a fraction with 32 bits after the point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timebase(u64);

/// A group's times, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Times {
    /// How long the thread has run with the group switched on.
    pub enabled: u64,
    /// The part of that for which the group was off the PMU.
    pub lost: u64,
    /// The [`registers::timestamp`] that they are of.
    pub timestamp: u64,
}

/// The end of a scope that a reading is for. Its timestamp is taken on the side of the scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// The counters come first.
    Start,
    /// The timestamp comes first.
    End,
}

macro_rules! field {
    ($page:ident.$field:ident) => {
        // SAFETY: a `Page` is mapped, and the kernel writes it only while this thread is stopped.
        unsafe { (&raw const (*$page.0.as_ptr()).$field).read_volatile() }
    };
}

impl Page {
    /// The page of no counter, which is never on the PMU.
    pub const BLANK: Page = {
        // SAFETY: a `Head` is integers alone.
        static BLANK: Head = unsafe { std::mem::zeroed() };
        // SAFETY: a static's address is not null. Only the kernel writes to a page.
        Page(unsafe { NonNull::new_unchecked((&raw const BLANK).cast_mut()) })
    };

    /// # Safety
    /// `head` must be a counter's page, mapped for as long as any copy of the result is read.
    #[allow(dead_code, reason = "only Linux and the tests map pages")]
    pub unsafe fn new(head: NonNull<Head>) -> Page {
        Page(head)
    }

    #[allow(dead_code, reason = "only Linux and the tests map pages")]
    pub fn head(self) -> NonNull<Head> {
        self.0
    }

    /// The page's timebase, if the page has all that a read needs.
    pub fn timebase(self) -> Result<Timebase, SlowReads> {
        let (capabilities, width) = (field!(self.capabilities), field!(self.pmc_width));
        let spare_bits = 32_u16.checked_sub(field!(self.time_shift));
        if capabilities & CAN_READ_REGISTER == 0 {
            Err(SlowReads::Forbidden)
        } else if !(1..=64).contains(&width) || registers::FIXED_WIDTH.is_some_and(|w| w != width) {
            Err(SlowReads::Unsupported)
        } else if let (true, Some(bits)) = (capabilities & CAN_TELL_TIME != 0, spare_bits) {
            Ok(Timebase(u64::from(field!(self.time_mult)) << bits))
        } else {
            Err(SlowReads::NoClock)
        }
    }

    /// Runs `read`, which fails too unless it has seen one version of the page.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at_once<T>(self, read: impl FnOnce() -> Option<T>) -> Option<T> {
        let version = field!(self.lock);
        compiler_fence(Ordering::SeqCst);
        let value = read()?;
        compiler_fence(Ordering::SeqCst);
        (field!(self.lock) == version).then_some(value)
    }

    /// Repeats `read` until it has seen one version of the page.
    pub fn patiently<T>(self, read: impl Fn() -> Option<T>) -> Option<T> {
        loop {
            if let Some(outcome) = self.at_once(|| Some(read())) {
                return outcome;
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unchecked_count(self) -> Option<u64> {
        let index = field!(self.index);
        // SAFETY: the index is fresh from this thread's page.
        let register = unsafe { registers::read(index) }?;
        let width = registers::FIXED_WIDTH.unwrap_or_else(|| field!(self.pmc_width));
        let unused = 64_u32.wrapping_sub(width.into());
        let signed = register.wrapping_shl(unused).cast_signed().wrapping_shr(unused);
        Some(field!(self.offset).wrapping_add_signed(signed))
    }

    /// The count, while the counter is on the PMU.
    pub fn count(self) -> Option<u64> {
        self.patiently(|| self.unchecked_count())
    }

    /// The same, unless the kernel rewrites the page meanwhile.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn count_at_once(self) -> Option<u64> {
        self.at_once(
            #[inline(always)]
            || self.unchecked_count(),
        )
    }

    /// Tells `read` that count and the group's lost time, and gives its value and the group's times.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn timed<T>(
        self,
        timebase: Timebase,
        edge: Edge,
        read: impl FnOnce(u64, u64) -> Option<T>,
    ) -> Option<(T, Times)> {
        self.at_once(
            #[inline(always)]
            || {
                // The kernel withdraws its clock if it finds the TSC unstable.
                if cfg!(target_arch = "x86_64") && field!(self.capabilities) & CAN_TELL_TIME == 0 {
                    return None;
                }
                let early = (edge == Edge::End).then(registers::timestamp);
                let enabled = field!(self.time_enabled);
                let lost = enabled.wrapping_sub(field!(self.time_running));
                let value = read(self.unchecked_count()?, lost)?;
                // The page's times date from its last rewrite, which may be seconds ago. Both have
                // grown alike since, and the timestamp tells by how much.
                let timestamp = early.unwrap_or_else(registers::timestamp);
                let now = ((u128::from(timestamp) * u128::from(timebase.0)) >> 32) as u64;
                let enabled = enabled.wrapping_add(field!(self.time_offset)).wrapping_add(now);
                Some((value, Times { enabled, lost, timestamp }))
            },
        )
    }

    /// The count and the group's running time, while the counter is off the PMU.
    pub fn resting(self) -> Option<(u64, u64)> {
        self.patiently(|| {
            (field!(self.index) == 0).then(|| (field!(self.offset), field!(self.time_running)))
        })
    }
}
