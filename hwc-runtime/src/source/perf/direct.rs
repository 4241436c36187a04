//! Whole readings straight from one group's pages: the usual case, and the hot path.
//!
//! These give the words that a [`Binding`](super::Binding) would, with nothing left to decide.

use super::page::{Page, Timebase};
use super::registers;
use crate::heap::List;
use crate::source::PAIR_WORDS;

/// A reader whose lanes are all in one mapped group.
pub struct Direct {
    /// Any of the group's pages, for its times.
    pub(super) clock: Page,
    pub(super) timebase: Timebase,
    /// What to add to the group's enabled time.
    pub(super) enabled: u64,
    pub(super) lanes: List<DirectLane>,
}

pub struct DirectLane {
    /// Each counter, with its weight.
    pub terms: List<(Page, u64)>,
    /// What to add to their sum, and to the group's lost time.
    pub count: u64,
    pub lost: u64,
}

impl Direct {
    /// Fills in a whole reading, while the group is on the PMU.
    #[inline(always)]
    pub fn read(&self, out: &mut [u64]) -> Option<()> {
        let (counts, [all_lost, enabled, lost @ ..]) =
            out.split_at_mut_checked(self.lanes.len())?
        else {
            return None;
        };
        registers::fence();
        let times = self.clock.times(self.timebase)?;
        let mut sum = 0_u64;
        for ((lane, count), lost) in self.lanes.iter().zip(counts).zip(lost) {
            *count = lane.terms.iter().try_fold(lane.count, |count, &(page, weight)| {
                Some(count.wrapping_add(page.count()?.wrapping_mul(weight)))
            })?;
            *lost = lane.lost.wrapping_add(times.lost);
            sum = sum.wrapping_add(*lost);
        }
        (*all_lost, *enabled) = (sum, self.enabled.wrapping_add(times.enabled));
        Some(())
    }

    /// The same without loops, if it is two plain counters.
    pub fn pair(&self) -> Option<Pair> {
        let [first, second] = &self.lanes[..] else { return None };
        let (&[(one, 1)], &[(two, 1)]) = (&first.terms[..], &second.terms[..]) else { return None };
        Some(Pair {
            pages: [one, two],
            counts: [first.count, second.count],
            lost: [first.lost, second.lost],
            timebase: self.timebase,
            enabled: self.enabled,
        })
    }
}

/// A [`Direct`] of two plain counters, such as cycles and instructions, to be read inline.
#[derive(Clone, Copy)]
pub struct Pair {
    pages: [Page; 2],
    counts: [u64; 2],
    lost: [u64; 2],
    timebase: Timebase,
    enabled: u64,
}

impl Pair {
    /// The whole reading, while the group is on the PMU.
    #[inline(always)]
    pub fn read(&self) -> Option<[u64; PAIR_WORDS]> {
        registers::fence();
        let (first, times) = self.pages[0].count_and_times(self.timebase)?;
        let second = self.pages[1].count()?;
        let lost = [self.lost[0].wrapping_add(times.lost), self.lost[1].wrapping_add(times.lost)];
        Some([
            self.counts[0].wrapping_add(first),
            self.counts[1].wrapping_add(second),
            lost[0].wrapping_add(lost[1]),
            self.enabled.wrapping_add(times.enabled),
            lost[0],
            lost[1],
        ])
    }
}
