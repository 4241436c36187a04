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
    more_terms: List<(Term, usize)>,
    timebase: Timebase,
    /// What to add to the group's enabled time.
    enabled: u64,
    /// The sum of the counters' bases for the time not counted.
    not_counted: u64,
}

struct Counter {
    term: Term,
    /// What to add to its terms, and to the group's time not counted.
    base: [u64; 2],
}

struct Term {
    page: Page,
    weight: u64,
}

impl Term {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_to(&self, sum: u64, count: u64) -> u64 {
        sum.wrapping_add(count.wrapping_mul(self.weight))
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
        self.more_terms.push((Term { page, weight }, place));
    }

    /// Fills in a reading and gives its timestamp, unless the group is off the PMU or moves.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read(&self, edge: Edge, out: &mut [u64]) -> Option<u64> {
        let first = self.first.as_ref()?;
        let (head, slots) =
            out.as_chunks_mut().0.get_mut(..self.others.len() + 2)?.split_first_mut()?;
        registers::fence();
        let timed = first.term.page.timed(
            self.timebase,
            edge,
            #[inline(always)]
            |not_counted| {
                let (first_slot, other_slots) = slots.split_first_mut()?;
                *first_slot = [first.base[0], first.base[1].wrapping_add(not_counted)];
                for (Counter { term, base }, slot) in self.others.iter().zip(other_slots) {
                    let count = term.add_to(base[0], term.page.count_once()?);
                    *slot = [count, base[1].wrapping_add(not_counted)];
                }
                for (term, place) in &self.more_terms {
                    let [sum, _] = slots.get_mut(*place)?;
                    *sum = term.add_to(*sum, term.page.count_once()?);
                }
                Some(())
            },
        )?;
        let counters = slots.len() as u64;
        let [sum, _] = slots.first_mut()?;
        *sum = first.term.add_to(*sum, timed.count);
        let not_counted = self.not_counted.wrapping_add(timed.not_counted.wrapping_mul(counters));
        *head = [not_counted, self.enabled.wrapping_add(timed.enabled)];
        Some(timed.timestamp)
    }
}
