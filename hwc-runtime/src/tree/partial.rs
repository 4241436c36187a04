//! Measurements that are made in parts: the polls of a future, and the calls of a `Counter`.

use super::buffer::Count;
use super::flags::Flags;
use crate::heap::{self, Boxed, List};
use crate::process::reentry;
use crate::source::own_code;

/// What the earlier parts have used.
#[derive(Debug, Default)]
pub struct PartialSums {
    pub ticks: i64,
    /// Declared or inherited.
    pub flops: f64,
    /// In the order of the counters. `None` for one that had a gap.
    pub counts: Option<Boxed<List<Option<i64>>>>,
    /// What the next poll must be entered with.
    pub flags: Flags,
    pub(super) first_start: u64,
    pub(super) weight: u32,
    pub(super) epoch: u32,
}

/// How one part ends.
pub struct Ending<'a> {
    pub flags: Flags,
    /// With `DECLARES_FLOPS`, a declaration that came during the call.
    pub flops: f64,
    pub sums: &'a mut PartialSums,
}

impl Ending<'_> {
    #[inline(always)]
    pub fn reborrow(&mut self) -> Ending<'_> {
        Ending { sums: self.sums, ..*self }
    }
}

impl PartialSums {
    /// Gives `counts` those of the earlier parts, and adds this part's, with `extra` for each.
    #[inline]
    pub(super) fn carry(
        &mut self,
        counts: &mut [Count],
        extra: impl Fn(usize) -> i64,
        has_gaps: bool,
    ) {
        // A signal handler that has interrupted hwc must not allocate, and goes without.
        if self.counts.is_none()
            && let Some(_locking) = reentry::Locking::begin()
        {
            self.allocate_counts(counts.len());
        }
        let sums = self.counts.as_deref_mut().map_or(&mut [][..], |sums| &mut sums[..]);
        // A future can move to a thread that was refused some of the counters.
        if sums.len() != counts.len() {
            sums.fill(None);
            counts.iter_mut().for_each(|count| count.earlier = None);
        }
        for (at, (count, sum)) in counts.iter_mut().zip(sums).enumerate() {
            count.earlier = *sum;
            let is_whole = !has_gaps || count.missed == Some(0);
            *sum = sum.filter(|_| is_whole).map(|sum| sum + count.used.total + extra(at));
        }
    }

    /// Notes that a part had no counts, so that the whole has none.
    #[cold]
    pub(super) fn lose_counts(&mut self) {
        self.carry(&mut [], |_| 0, false);
    }

    /// This and [`copy`](Self::copy) are for hwc's own work, which must free the counts itself.
    #[cold]
    pub fn allocate_counts(&mut self, len: usize) {
        let zeros = || heap::boxed(heap::collect(std::iter::repeat_n(Some(0), len)));
        self.counts.get_or_insert_with(zeros);
    }

    pub fn copy(&self) -> Self {
        Self { counts: self.counts.clone(), ..*self }
    }

    own_code! {
        #[cold]
        fn free_counts(&mut self) {
            match reentry::Locking::begin() {
                Some(_locking) => self.counts = None,
                None => std::mem::forget(self.counts.take()),
            }
        }
    }
}

impl Drop for PartialSums {
    #[inline]
    fn drop(&mut self) {
        if self.counts.is_some() {
            self.free_counts();
        }
    }
}
