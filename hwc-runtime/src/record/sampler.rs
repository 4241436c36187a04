//! Which calls of a sampled scope are measured.

use super::catalog::PointId;
use crate::heap::{self, List};

/// Under the simulator, how many calls of a scope a thread measures before it thins them.
pub const EXACT_CALLS: u64 = 1000;
/// From then on, a step is this fraction of the calls so far: some 400 of the next ten million
/// are measured.
const THINNING: u64 = 32;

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
    /// The same under the simulator, where every skipped call must take one path, of known cost.
    pub thinned: u64,
    /// Under the simulator, how many calls there have been.
    pub calls: u64,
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

    /// The calls that `sample`, or else thinning, is due to skip, if there are any.
    #[inline(always)]
    pub fn skips_due(&mut self, point: PointId, thinned: bool) -> Option<&mut u64> {
        self.points
            .get_mut(point.index())
            .map(|countdown| if thinned { &mut countdown.thinned } else { &mut countdown.skips })
            .filter(|skips| **skips > 0)
    }

    /// Takes one call off the countdown, unless it is to be measured.
    #[inline(always)]
    pub fn skip(&mut self, point: PointId) -> bool {
        let Some(Countdown { skips, thinned, .. }) = self.points.get_mut(point.index()) else {
            return false;
        };
        [skips, thinned].into_iter().find(|left| **left > 0).map(|left| *left -= 1).is_some()
    }

    /// Starts the countdown to the call after a measured one, and returns the calls so far. `None`
    /// if the point has no countdown yet.
    #[inline(always)]
    pub fn restart(&mut self, point: PointId, period: u32, thinned: bool) -> Option<u64> {
        let countdown = self.points.get_mut(point.index())?;
        let thinning = countdown.calls.saturating_sub(EXACT_CALLS) / THINNING;
        let mean = u64::from(period).max(thinning);
        let mut step = 1;
        if mean > 1 {
            // Knuth's linear congruential generator, whose high bits are the good ones.
            self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let spread = mean / 2;
            step = mean - spread + (self.random >> 31) % (2 * spread + 1);
        }
        if thinned {
            (countdown.thinned, countdown.calls) = (step - 1, countdown.calls + step);
        } else {
            countdown.skips = step - 1;
        }
        Some(countdown.calls)
    }
}
