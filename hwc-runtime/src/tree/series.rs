//! A node's calls and time in each step of the run.

use std::ops::RangeInclusive;

use crate::heap::{self, List};
use crate::profile;

/// A step is at least 2^16 ns, or 66 µs.
const LEAST_SHIFT: u32 = 16;

/// Calls, and their time in ticks.
pub type Step = (u64, i64);

fn sum(a: Step, b: Step) -> Step {
    (a.0 + b.0, a.1.wrapping_add(b.1))
}

#[derive(Clone)]
pub struct Series {
    /// A step is `1 << shift` nanoseconds.
    shift: u32,
    /// The number of each step that has calls, with their sums, in order.
    steps: List<(u32, Step)>,
}

impl Default for Series {
    fn default() -> Self {
        Self { shift: LEAST_SHIFT, steps: heap::list() }
    }
}

impl Series {
    /// Doubles the step until the series reaches `time`, and says when the step that holds it ends.
    /// Times are nanoseconds since the run began.
    pub fn reach(&mut self, time: u64) -> u64 {
        let needed = u64::BITS - (time / profile::Series::MAX_STEPS as u64).leading_zeros();
        self.coarsen(needed);
        ((time >> self.shift) + 1) << self.shift
    }

    fn coarsen(&mut self, shift: u32) {
        if shift > self.shift {
            let by = shift - std::mem::replace(&mut self.shift, shift);
            self.steps.iter_mut().for_each(|step| step.0 = step.0.checked_shr(by).unwrap_or(0));
            self.steps.dedup_by(|(number, step), kept| {
                *number == kept.0 && {
                    kept.1 = sum(kept.1, *step);
                    true
                }
            });
        }
    }

    /// Adds calls that ended at `time`, which the series must reach.
    pub fn add(&mut self, time: u64, step: Step) {
        let number = (time >> self.shift) as u32;
        // Nearly always the step is the last.
        match self.steps.iter().rposition(|known| known.0 <= number) {
            Some(at) if self.steps[at].0 == number => {
                self.steps[at].1 = sum(self.steps[at].1, step)
            }
            before => self.steps.insert(before.map_or(0, |at| at + 1), (number, step)),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.coarsen(other.shift);
        other.steps.iter().for_each(|&(at, step)| self.add(u64::from(at) << other.shift, step));
    }

    /// From the start of the first step that has calls to the end of the last, in nanoseconds.
    pub fn span(&self) -> Option<RangeInclusive<u64>> {
        let numbers = || self.steps.iter().map(|step| u64::from(step.0));
        Some(numbers().min()? << self.shift..=(numbers().max()? + 1) << self.shift)
    }

    /// The profile's form for a run of `elapsed` nanoseconds, with each call standing for `weight`.
    pub fn to_profile(&self, elapsed: u64, tick: f64, weight: f64) -> Option<profile::Series> {
        let mut whole = self.clone();
        whole.reach(elapsed);
        let mut steps = vec![(0, 0); whole.steps.iter().map(|step| step.0).max()? as usize + 1];
        for &(number, (calls, ticks)) in &whole.steps {
            let scaled = |amount: f64| (amount * weight).round() as u64;
            steps[number as usize] = (scaled(calls as f64), scaled(ticks as f64 * tick));
        }
        Some(profile::Series::new(1 << whole.shift, steps))
    }
}
