//! Whole readings straight from one group's pages: the usual case, and the hot path.

use super::page::{Edge, Page, Timebase};
use super::registers;
use crate::heap::{self, List};
use crate::source::layout;
use crate::source::way::{self, DIRECT, FEW, INDIRECT, Way};

/// A [`Binding`](super::Binding) whose lanes are all in one mapped group, with nothing left to
/// decide.
pub struct Direct {
    /// The quickest that serves, which is the indirect one if there is nothing here to read.
    pub way: Way,
    /// The first lanes again, where no pointer leads to them.
    few: [DirectLane; FEW],
    timebase: Timebase,
    /// What to add to the group's enabled time.
    enabled: u64,
    lanes: List<DirectLane>,
    /// The further terms of lanes that have several, each with its lane's place.
    more: List<(usize, DirectTerm)>,
}

#[derive(Clone, Copy)]
pub struct DirectLane {
    pub first: DirectTerm,
    /// What to add to its terms, and to the group's lost time.
    pub count: u64,
    pub lost: u64,
}

#[derive(Clone, Copy)]
pub struct DirectTerm {
    pub page: Page,
    pub weight: u64,
}

impl Default for Direct {
    fn default() -> Self {
        let blank =
            DirectLane { first: DirectTerm { page: Page::BLANK, weight: 0 }, count: 0, lost: 0 };
        let (lanes, more, timebase) = (heap::list(), heap::list(), Timebase::default());
        Self { way: INDIRECT, few: [blank; FEW], timebase, enabled: 0, lanes, more }
    }
}

impl Direct {
    pub(super) fn new(
        timebase: Timebase,
        enabled: u64,
        lanes: List<DirectLane>,
        more: List<(usize, DirectTerm)>,
    ) -> Option<Self> {
        let first = lanes.first()?;
        let few = std::array::from_fn(|place| *lanes.get(place).unwrap_or(first));
        let way = way::of_counters(lanes.len(), lanes.len() + more.len());
        Some(Self { way, few, timebase, enabled, lanes, more })
    }

    /// Whether it can be read this way.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has<const WAY: Way>(&self) -> bool {
        WAY == self.way || (WAY == DIRECT && self.way != INDIRECT)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn parts<const WAY: Way>(&self) -> (&[DirectLane], &[(usize, DirectTerm)]) {
        self.few.get(..WAY).map_or((&self.lanes, &self.more), |few| (few, &[]))
    }

    /// The length of a reading.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn words<const WAY: Way>(&self) -> usize {
        layout::words(self.parts::<WAY>().0.len())
    }

    /// Fills in a reading and gives its timestamp, unless the group is off the PMU or moves.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read<const WAY: Way>(&self, edge: Edge, out: &mut [u64]) -> Option<u64> {
        let ([first, others @ ..], more) = self.parts::<WAY>() else { return None };
        let [head, slots @ ..] = out.as_chunks_mut().0 else { return None };
        let slots = slots.get_mut(..=others.len())?;
        registers::fence();
        let (all_lost, times) = first.first.page.timed(
            self.timebase,
            edge,
            #[inline(always)]
            |count, group_lost| {
                slots[0] = first.words(count, group_lost);
                let mut all_lost = slots[0][1];
                for (lane, slot) in others.iter().zip(&mut slots[1..]) {
                    *slot = lane.words(lane.first.page.count_at_once()?, group_lost);
                    all_lost = all_lost.wrapping_add(slot[1]);
                }
                for (place, term) in more {
                    let [sum, _] = slots.get_mut(*place)?;
                    *sum = term.add(term.page.count_at_once()?, *sum);
                }
                Some(all_lost)
            },
        )?;
        *head = [all_lost, self.enabled.wrapping_add(times.enabled)];
        Some(times.timestamp)
    }
}

impl DirectLane {
    /// Its count with the first term alone, and its lost time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn words(&self, count: u64, group_lost: u64) -> [u64; 2] {
        [self.first.add(count, self.count), self.lost.wrapping_add(group_lost)]
    }
}

impl DirectTerm {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(&self, count: u64, sum: u64) -> u64 {
        sum.wrapping_add(count.wrapping_mul(self.weight))
    }
}
