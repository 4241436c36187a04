//! A counter that counts nothing.

use core::fmt;
use core::time::Duration;

use super::private::Number;
use super::{Event, Guard};

/// A category that is started and stopped by hand. In this build it records nothing.
#[derive(Debug)]
pub struct Counter(
    /// Like the real counter it is not `Send`, so that switching hwc on cannot break a build.
    Guard,
);

impl Counter {
    /// A counter that records nothing.
    #[inline(always)]
    pub fn new(_name: impl AsRef<str>) -> Self {
        Self(Guard::NEW)
    }

    /// A counter that records nothing.
    #[inline(always)]
    pub fn with_events(_name: impl AsRef<str>, _events: &[Event]) -> Self {
        Self(Guard::NEW)
    }

    /// Does nothing.
    #[inline(always)]
    pub fn start(&mut self) {}

    /// Does nothing.
    #[inline(always)]
    pub fn stop(&mut self) {}

    /// Does nothing.
    #[inline(always)]
    pub fn add_flops(&mut self, _flops: impl Number) {}

    /// Always 0.
    #[inline(always)]
    pub fn calls(&self) -> u64 {
        0
    }

    /// Always `None`.
    #[inline(always)]
    pub fn time(&self) -> Option<Duration> {
        None
    }

    /// Always `None`.
    #[inline(always)]
    pub fn get(&self, _event: impl Into<Event>) -> Option<u64> {
        None
    }

    /// Always `None`.
    #[inline(always)]
    pub fn flops(&self) -> Option<f64> {
        None
    }

    /// Always `None`.
    #[inline(always)]
    pub fn mflops(&self) -> Option<f64> {
        None
    }
}

/// `not recorded`. Keeping the name would need a heap.
impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not recorded")
    }
}
