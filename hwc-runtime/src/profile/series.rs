//! A row's calls and time over the course of the run.

use super::Profile;

/// Calls and wall time in equal steps. The first step begins when the run does.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    /// The length of a step, in nanoseconds. It is a power of two, so that series can be added.
    pub step: u64,
    /// The measured calls that ended in each step. Steps past the end of the list had none.
    pub calls: Vec<u64>,
    /// The wall time of those calls, in nanoseconds. It is as long as `calls`.
    pub time: Vec<u64>,
    /// How many empty steps come before the lists. It is 0 except during a merge, which counts
    /// steps from 1970 so that the order of the files does not matter.
    skipped: u64,
}

impl Series {
    /// The most steps that a recorded or merged series has.
    pub const MAX_STEPS: usize = 64;

    /// Takes the length of a step, and each step's calls and time.
    pub fn new(step: u64, steps: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let (calls, time) = steps.into_iter().unzip();
        Self { step, calls, time, skipped: 0 }
    }

    /// The calls and time of each step.
    pub fn steps(&self) -> impl Iterator<Item = (u64, u64)> {
        self.calls.iter().copied().zip(self.time.iter().copied())
    }

    /// The mean time of a call in each of `parts` equal parts of a run of `elapsed` nanoseconds,
    /// or `None` for a part in which no call ended.
    pub fn time_per_call(&self, elapsed: u64, parts: usize) -> Vec<Option<f64>> {
        let steps = (elapsed as f64 / self.step.max(1) as f64).max(self.calls.len() as f64 - 0.5);
        let part = |part: usize| {
            let [from, to] = [part, part + 1].map(|edge| edge as f64 * steps / parts as f64);
            // Each step goes to the part that holds its middle, and a part is never left without.
            let from = (from.round() as usize).min(((from + to) / 2.0) as usize);
            let to = if part + 1 == parts { usize::MAX } else { to.round() as usize };
            let inside = self.steps().skip(from).take(to.saturating_sub(from).max(1));
            let (calls, time) =
                inside.fold((0.0, 0.0), |sum, step| (sum.0 + step.0 as f64, sum.1 + step.1 as f64));
            (calls > 0.0).then(|| time / calls)
        };
        (0..parts).map(part).collect()
    }

    /// Adds another series of the same run. The step grows as far as [`Self::MAX_STEPS`] needs.
    pub fn absorb(&mut self, other: &Self) {
        *self = Self::sum(&[self, other], self.step.max(other.step), None);
    }

    /// Takes away what an earlier snapshot of the same series held.
    pub(super) fn subtract(&mut self, earlier: &Self) {
        let step = self.step.max(earlier.step);
        let [mut ours, theirs] = [&*self, earlier].map(|one| Self::sum(&[one], step, Some(0)));
        for (ours, theirs) in [(&mut ours.calls, theirs.calls), (&mut ours.time, theirs.time)] {
            ours.iter_mut().zip(theirs).for_each(|(a, b)| *a = a.saturating_sub(b));
        }
        *self = ours;
    }

    /// The sum of `parts` from the time `from`, or else from their first step, in steps of at
    /// least `step`.
    fn sum(parts: &[&Self], step: u64, from: Option<u64>) -> Self {
        let start = |part: &Self, at: usize| {
            part.skipped.saturating_add(at as u64).saturating_mul(part.step)
        };
        let used = || parts.iter().filter(|part| !part.calls.is_empty());
        let first = used().map(|part| start(part, 0)).min().unwrap_or(0);
        let last = used().map(|part| start(part, part.calls.len() - 1)).max().unwrap_or(0);
        let mut step = step.max(1);
        let skipped = |step: u64| match from {
            Some(origin) => origin.saturating_add(step / 2) / step,
            None => first / step,
        };
        while (last / step).saturating_sub(skipped(step)) >= Self::MAX_STEPS as u64 {
            step *= 2;
        }
        let place = |time: u64| (time / step).saturating_sub(skipped(step)) as usize;
        let empty = vec![0_u64; place(last) + 1];
        let mut sum = Self { step, calls: empty.clone(), time: empty, skipped: skipped(step) };
        for part in parts {
            for (at, (calls, time)) in part.steps().enumerate() {
                let at = place(start(part, at));
                sum.calls[at] = sum.calls[at].saturating_add(calls);
                sum.time[at] = sum.time[at].saturating_add(time);
            }
        }
        sum
    }
}

impl Profile {
    /// Counts every series' steps from 1970, so that those of different runs can be added.
    pub(super) fn make_series_absolute(&mut self) {
        let origin = self.run.origin();
        self.for_each_row(|row| {
            if let Some(series) = &mut row.series {
                series.skipped = origin.saturating_add(series.step / 2) / series.step.max(1);
            }
        });
    }

    /// Makes every series begin at the time `origin`.
    pub(super) fn make_series_relative(&mut self, origin: u64) {
        self.for_each_row(|row| {
            if let Some(series) = row.series.as_deref_mut() {
                *series =
                    Series { skipped: 0, ..Series::sum(&[series], series.step, Some(origin)) };
            }
        });
    }
}
