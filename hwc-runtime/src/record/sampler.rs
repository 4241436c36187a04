//! Which calls of a sampled scope are measured.

use super::catalog::PointId;
use crate::heap::{self, List};

/// One thread's countdowns. They depend on nothing but the calls, so every run picks the same.
pub struct Sampler {
    /// By point.
    points: List<Countdown>,
    random: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Countdown {
    /// How many calls to skip before the next measured one.
    pub skips: u64,
}

impl Sampler {
    pub const fn new() -> Self {
        Self { points: heap::list(), random: 0x9e37_79b9_7f4a_7c15 }
    }

    /// The countdown of a point, made if need be.
    pub fn countdown(&mut self, point: PointId) -> &mut Countdown {
        self.points.resize(self.points.len().max(point.index() + 1), Countdown::default());
        &mut self.points[point.index()]
    }

    /// The calls that are due to be skipped, if there are any.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn skips_due(&mut self, point: PointId) -> Option<&mut u64> {
        Some(&mut self.points.get_mut(point.index())?.skips).filter(|skips| **skips > 0)
    }

    /// Starts the countdown to the call after a measured one. `None` if the point has no countdown yet.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn restart(&mut self, point: PointId, period: u32) -> Option<()> {
        let countdown = self.points.get_mut(point.index())?;
        let mean = u64::from(period);
        let mut step = 1;
        if mean > 1 {
            // Knuth's linear congruential generator, whose high bits are the good ones.
            self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let spread = mean / 2;
            step = mean - spread + (self.random >> 31) % (2 * spread + 1);
        }
        countdown.skips = step - 1;
        Some(())
    }
}
