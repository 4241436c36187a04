//! What each kind of scope costs, as calibration has found.

use super::descriptor::{Descriptor, Options, Probe};
use crate::heap::{self, List};
use crate::source::{CounterId, CounterSet, EventSetId};

/// What one call adds to the scopes around it.
#[derive(Clone, Default)]
pub struct Cost {
    pub ticks: i64,
    /// In each calibrated counter that the thread uses.
    pub counts: List<(CounterId, i64)>,
}

impl Cost {
    /// Takes on what has been measured anew, and keeps the counts that have not.
    pub fn update(&mut self, mut new: Self) {
        let kept = self.counts.iter().filter(|old| new.counts.iter().all(|new| new.0 != old.0));
        let kept = heap::collect(kept.copied());
        new.counts.extend(kept.iter().copied());
        *self = new;
    }
}

#[derive(Clone, Copy)]
pub struct ClassCounter {
    pub id: CounterId,
    /// What an empty call reads in it.
    pub inner: i64,
}

/// What makes one [`Class`] differ from another.
pub type ClassKey = (Probe, CounterSet, [bool; 2], bool);

/// Scopes that run the same code of hwc's, and so cost the same.
pub struct Class {
    /// Of a measured call, and of a skipped one.
    pub costs: [Cost; 2],
    /// What an observed call adds to that, outside its two pauses.
    pub observing: Cost,
    /// The ticks that an empty call reads.
    pub inner_ticks: i64,
    /// The counters that the thread could have.
    pub counters: List<ClassCounter>,
    pub granted: CounterSet,
    pub event_set: EventSetId,
    /// The first scope of the class, with no category.
    pub descriptor: Descriptor,
    pub options: &'static Options,
    /// The counters in which the costs are known, once the class has been calibrated.
    pub calibrated: Option<CounterSet>,
    /// Whether counters were multiplexed then, which makes a reading cost more.
    pub was_multiplexed: bool,
}

impl Class {
    pub fn new(
        descriptor: Descriptor,
        options: &'static Options,
        (event_set, granted): (EventSetId, CounterSet),
    ) -> Self {
        Self {
            costs: Default::default(),
            observing: Cost::default(),
            inner_ticks: 0,
            counters: heap::collect(
                granted.iter().map(|counter| ClassCounter { id: counter, inner: 0 }),
            ),
            granted,
            event_set,
            descriptor,
            options,
            calibrated: None,
            was_multiplexed: false,
        }
    }

    /// The ticks that an empty call reads, and that a measured one and a skipped one cost.
    pub fn ticks(&self) -> [i64; 3] {
        [self.inner_ticks, self.costs[0].ticks, self.costs[1].ticks]
    }

    pub fn key(options: &Options) -> ClassKey {
        (options.probe, options.counters, options.declares, options.period > 1)
    }
}
