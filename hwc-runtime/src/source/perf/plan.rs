//! Divides counters into groups that each fit the PMU.

use super::encoding::{Encodings, SOFTWARE, UNITS, Unit};
use super::pmu::Pmu;
use crate::heap::{self, List};
use crate::source::{CounterId, CounterSet, Unavailable};

/// A group that is yet to be opened.
#[derive(Clone, Copy)]
pub struct PlannedGroup {
    pub unit: Unit,
    pub counters: CounterSet,
    /// It stays on the PMU while the unit's other groups are multiplexed.
    pub is_pinned: bool,
}

/// Whether the kernel will have to multiplex these groups.
pub fn is_multiplexed(groups: &[PlannedGroup]) -> bool {
    groups.windows(2).any(|pair| pair[0].unit == pair[1].unit && pair[0].unit != SOFTWARE)
}

impl Pmu {
    /// Whether `counters` can all count at once.
    pub fn fits(&mut self, all: &Encodings, counters: CounterSet) -> Result<(), Unavailable> {
        (0..UNITS).try_for_each(|unit| self.fits_beside(all, unit, CounterSet::EMPTY, counters))
    }

    /// Whether a group of `counters` runs on `unit` while a group of `pinned` does.
    fn fits_beside(
        &mut self,
        all: &Encodings,
        unit: Unit,
        pinned: CounterSet,
        counters: CounterSet,
    ) -> Result<(), Unavailable> {
        // An event that both groups have takes a register in each.
        let mut codes = all.codes(unit, pinned);
        codes.extend(all.codes(unit, counters).iter().copied());
        if codes.is_empty() { Ok(()) } else { self.try_group(unit, codes) }
    }

    /// One group for each unit, or where that does not fit, as few as first fit gives. With
    /// `may_pin`, cycles and instructions are then kept out of the multiplexing if there is room.
    pub(super) fn plan(
        &mut self,
        all: &Encodings,
        counters: CounterSet,
        may_pin: bool,
    ) -> List<PlannedGroup> {
        let mut groups = heap::list();
        for unit in 0..UNITS {
            let is_here = |&counter: &CounterId| !all.terms(unit, counter).is_empty();
            let here: CounterSet = counters.iter().filter(is_here).collect();
            if here.is_empty() {
                continue;
            }
            if self.fits_beside(all, unit, CounterSet::EMPTY, here).is_ok() {
                groups.push(PlannedGroup { unit, counters: here, is_pinned: false });
                continue;
            }
            let pinned = if may_pin { self.pinnable(all, unit, here) } else { CounterSet::EMPTY };
            if !pinned.is_empty() {
                groups.push(PlannedGroup { unit, counters: pinned, is_pinned: true });
            }
            let first = groups.len();
            for counter in (here - pinned).iter().map(CounterSet::from) {
                let has_room = |group: &&mut PlannedGroup| {
                    self.fits_beside(all, unit, pinned, group.counters | counter).is_ok()
                };
                match groups[first..].iter_mut().find(has_room) {
                    Some(group) => group.counters |= counter,
                    None => groups.push(PlannedGroup { unit, counters: counter, is_pinned: false }),
                }
            }
        }
        groups
    }

    /// As much of cycles and instructions as leaves room for each of the other counters.
    fn pinnable(&mut self, all: &Encodings, unit: Unit, counters: CounterSet) -> CounterSet {
        let [cycles, instructions] =
            [CounterId::CYCLES, CounterId::INSTRUCTIONS].map(|it| counters & it.into());
        let mut leaves_room = |pinned: &CounterSet| {
            let mut others = (counters - *pinned).iter();
            !(counters - *pinned).is_empty()
                && others.all(|other| self.fits_beside(all, unit, *pinned, other.into()).is_ok())
        };
        let choices = [cycles | instructions, instructions, cycles];
        choices.into_iter().find(|it| !it.is_empty() && leaves_room(it)).unwrap_or_default()
    }
}
