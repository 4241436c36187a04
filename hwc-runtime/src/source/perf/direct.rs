//! The quick way to read: a whole reading from the pages of one group, with no call and nothing
//! left to decide. It is the usual case, and the hot path.

use super::page::{Edge, Page, Timebase};
use super::registers;
use crate::heap::{self, List};

/// The flat form of a [`Binding`](super::Binding) whose counters are all in one mapped group.
pub struct Direct {
    /// The counter that is read nearest to the scope, and whose page gives the times. Cycles have
    /// the lowest id, so they are this one wherever they are counted. `None` if nothing is set up.
    first: Option<Counter>,
    others: List<Counter>,
    /// The terms after a counter's first, each with that counter's place in a reading.
    more_terms: List<(usize, Term)>,
    timebase: Timebase,
    /// What to add to the group's enabled time.
    enabled: u64,
    /// The sum of the counters' bases for the time not counted.
    not_counted: u64,
}

/// The fields that a read needs come first and in a row, so that arm64 loads them in pairs.
#[repr(C)]
struct Counter {
    /// What to add to its terms, and to the group's time not counted.
    base: [u64; 2],
    term: Term,
}

#[repr(C)]
struct Term {
    weight: u64,
    page: Page,
}

impl Term {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_to(&self, sum: u64) -> Option<u64> {
        let weight = self.weight;
        Some(sum.wrapping_add(self.page.view().count_once()?.wrapping_mul(weight)))
    }
}

impl Direct {
    pub fn new() -> Direct {
        let (others, more_terms, timebase) = (heap::list(), heap::list(), Timebase::default());
        Direct { first: None, others, more_terms, timebase, enabled: 0, not_counted: 0 }
    }

    /// Lets go of the pages. Reads then fail.
    pub fn clear(&mut self) {
        self.first = None;
        self.others.clear();
        self.more_terms.clear();
    }

    pub(super) fn start(&mut self, timebase: Timebase, enabled: u64) {
        self.clear();
        (self.timebase, self.enabled, self.not_counted) = (timebase, enabled, 0);
    }

    /// Adds the next counter of a reading, with its first term.
    pub(super) fn add_counter(&mut self, page: Page, weight: u64, base: [u64; 2]) {
        let counter = Counter { term: Term { page, weight }, base };
        self.not_counted = self.not_counted.wrapping_add(base[1]);
        match self.first {
            None => self.first = Some(counter),
            Some(_) => self.others.push(counter),
        }
    }

    pub(super) fn add_term(&mut self, page: Page, weight: u64, place: usize) {
        self.more_terms.push((place, Term { page, weight }));
    }

    /// Fills in a reading and gives its timestamp, unless the group is off the PMU or moves.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read(&self, edge: Edge, out: &mut [u64]) -> Option<u64> {
        let (first, others) = (self.first.as_ref()?, &self.others[..]);
        let (front, rest) = out.as_chunks_mut().0.split_first_chunk_mut::<2>()?;
        let ([head, first_slot], slots) = (front, rest.get_mut(..others.len())?);
        let (page, mut first_sum) = (first.term.page.view(), first.base[0]);
        registers::fence();
        let timed = page.timed(
            self.timebase,
            edge,
            #[inline(always)]
            |not_counted| {
                for (Counter { base, term }, slot) in others.iter().zip(&mut *slots) {
                    let [count, missed] = *base;
                    *slot = [term.add_to(count)?, missed.wrapping_add(not_counted)];
                }
                for (place, term) in &self.more_terms {
                    let count = term.add_to(0)?;
                    match slots.get_mut(place.wrapping_sub(1)) {
                        Some([sum, _]) => *sum = sum.wrapping_add(count),
                        None => first_sum = first_sum.wrapping_add(count),
                    }
                }
                Some(())
            },
        )?;
        let count = first_sum.wrapping_add(timed.count.wrapping_mul(first.term.weight));
        *first_slot = [count, first.base[1].wrapping_add(timed.not_counted)];
        let all_missed = timed.not_counted.wrapping_mul(others.len() as u64 + 1);
        *head =
            [self.not_counted.wrapping_add(all_missed), self.enabled.wrapping_add(timed.enabled)];
        Some(timed.timestamp)
    }
}
