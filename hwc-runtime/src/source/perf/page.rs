//! Reading a perf event from user space, through the page that the kernel keeps for it.
//!
//! The count is the page's offset plus the register that the page names. The kernel rewrites the
//! page whenever it moves the event, and changes `lock` when it does.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{Ordering, compiler_fence};

use super::mapping::Mapping;
use super::registers::{self, Readable};
use crate::source::Unavailable;

pub const CAN_READ_REGISTER: u64 = 1 << 2;
pub const CAN_TELL_TIME: u64 = 1 << 3;

/// The start of `perf_event_mmap_page`.
#[derive(Default)]
#[repr(C)]
pub struct Head {
    pub versions: [u32; 2],
    pub lock: u32,
    /// The register plus one, or 0 while the event is off the PMU.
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

/// One event's page. Only the counted thread may read it: another would see its own registers.
#[derive(Clone)]
#[repr(C)]
pub struct Page {
    mapping: Mapping,
    readable: Readable,
}

/// A borrowed [`Page`]. It is a copy, which the compiler need not load again after each barrier.
#[derive(Clone, Copy)]
pub struct View<'a> {
    head: NonNull<Head>,
    readable: Readable,
    page: PhantomData<&'a Page>,
}

/// Turns [`registers::timestamp`] into nanoseconds, as a fraction with 32 bits after the point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timebase(u64);

/// The end of a scope that a reading is for.
///
/// What is read nearest to the scope's own code includes least of hwc's. That is the timestamp,
/// and after it the cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// The timestamp comes last.
    Start,
    /// The timestamp comes first.
    End,
}

/// An event's count and its group's times, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Timed {
    pub count: u64,
    /// How long the thread has run with the group enabled.
    pub enabled: u64,
    /// The part of that for which the group was off the PMU.
    pub not_counted: u64,
    /// The [`registers::timestamp`] that the times are of.
    pub timestamp: u64,
}

macro_rules! field {
    ($page:ident.$field:ident) => {
        // SAFETY: the view borrows a mapping, which keeps the page readable. The kernel writes to
        // it only while this thread is stopped.
        unsafe { (&raw const (*$page.head.as_ptr()).$field).read_volatile() }
    };
}

impl Page {
    pub fn new(mapping: Mapping, readable: Readable) -> Page {
        Page { mapping, readable }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn view(&self) -> View<'_> {
        View { head: self.mapping.head(), readable: self.readable, page: PhantomData }
    }
}

impl View<'_> {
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

    /// Runs `read`, and fails if the kernel rewrote the page meanwhile.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn once<T>(self, read: impl FnOnce() -> Option<T>) -> Option<T> {
        let version = field!(self.lock);
        compiler_fence(Ordering::SeqCst);
        let value = read()?;
        compiler_fence(Ordering::SeqCst);
        (field!(self.lock) == version).then_some(value)
    }

    /// Repeats `read` until the kernel has not rewritten the page meanwhile.
    pub fn retrying<T>(self, mut read: impl FnMut() -> Option<T>) -> Option<T> {
        loop {
            if let Some(outcome) = self.once(|| Some(read())) {
                return outcome;
            }
        }
    }

    /// The count, which is right only if the page has not changed since before the call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unchecked_count(self) -> Option<u64> {
        let index = field!(self.index);
        // SAFETY: the index is fresh from this thread's page.
        let register = unsafe { registers::read(index, self.readable) }?;
        let width = registers::FIXED_WIDTH.unwrap_or_else(|| field!(self.pmc_width));
        let unused = 64_u32.wrapping_sub(width.into());
        let signed = register.wrapping_shl(unused).cast_signed().wrapping_shr(unused);
        Some(field!(self.offset).wrapping_add_signed(signed))
    }

    /// The count, while the event is on the PMU.
    pub fn count(self) -> Option<u64> {
        self.retrying(|| self.unchecked_count())
    }

    /// The same, unless the kernel rewrites the page meanwhile.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn count_once(self) -> Option<u64> {
        self.once(
            #[inline(always)]
            || self.unchecked_count(),
        )
    }

    /// The count and the group's times, unless the event is off the PMU or the kernel rewrites the
    /// page meanwhile. `read_others` is given the time not counted. It runs further from the scope
    /// than this page's own read.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn timed(
        self,
        timebase: Timebase,
        edge: Edge,
        read_others: impl FnOnce(u64) -> Option<()>,
    ) -> Option<Timed> {
        self.once(
            #[inline(always)]
            || {
                let early = match edge {
                    Edge::Start => None,
                    Edge::End => Some((registers::timestamp(), self.unchecked_count()?)),
                };
                // The kernel withdraws its clock if it finds the TSC unstable.
                if cfg!(target_arch = "x86_64") && field!(self.capabilities) & CAN_TELL_TIME == 0 {
                    return None;
                }
                let enabled = field!(self.time_enabled);
                let not_counted = enabled.wrapping_sub(field!(self.time_running));
                let enabled = enabled.wrapping_add(field!(self.time_offset));
                read_others(not_counted)?;
                let (timestamp, count) = match early {
                    Some(early) => early,
                    None => {
                        let count = self.unchecked_count()?;
                        (registers::timestamp(), count)
                    }
                };
                // The page's times date from its last rewrite, which may be seconds ago. Both have
                // grown alike since, and the timestamp tells by how much.
                let now = ((u128::from(timestamp) * u128::from(timebase.0)) >> 32) as u64;
                Some(Timed { count, enabled: enabled.wrapping_add(now), not_counted, timestamp })
            },
        )
    }

    /// The count and the group's running time, while the event is off the PMU.
    pub fn stopped(self) -> Option<(u64, u64)> {
        self.retrying(|| {
            (field!(self.index) == 0).then(|| (field!(self.offset), field!(self.time_running)))
        })
    }
}
