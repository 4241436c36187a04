//! The lane sets that one thread reads, and in which lanes the cost of each is known.

use super::catalog::{self, SetId};
use super::clock;
use super::recorder::{Local, Recorder};
use super::thread::SLACK;
use crate::heap::{self, List, Map};
use crate::source::way::INDIRECT;
use crate::source::{CounterSet, Edge};

pub struct Readers {
    by_set: List<Option<Reader>>,
    /// The sets that have readers, those with repeatable lanes first.
    pub sets: List<SetId>,
    /// The sets that regions have needed.
    pub unions: Map<CounterSet, SetId>,
    /// All the repeatable lanes of those readers.
    pub repeatable: CounterSet,
    /// The lanes in which the costs that need no reader are known.
    pub calibrated: CounterSet,
}

/// How the thread reads one lane set.
#[derive(Clone, Copy)]
pub struct Reader {
    /// The lanes in which the cost of its scopes is known.
    pub calibrated: CounterSet,
    /// Whether that was found while counters were multiplexed, when a reading costs more.
    pub was_multiplexed: bool,
    pub lanes: CounterSet,
}

impl Readers {
    pub fn new() -> Self {
        let (repeatable, calibrated) = (CounterSet::EMPTY, CounterSet::EMPTY);
        Self {
            by_set: heap::list(),
            sets: heap::list(),
            unions: heap::map(),
            repeatable,
            calibrated,
        }
    }

    pub fn get(&self, set: SetId) -> Option<Reader> {
        *self.by_set.get(set.index())?
    }

    pub fn get_mut(&mut self, set: SetId) -> Option<&mut Reader> {
        self.by_set.get_mut(set.index())?.as_mut()
    }
}

impl Local<'_> {
    /// The lanes that a scope of `set` would add a cost to, if in some that cost is not yet known.
    #[cold]
    pub fn uncalibrated(&mut self, set: SetId) -> Option<CounterSet> {
        let Recorder { counters, readers, .. } = &mut *self.own;
        let reader = readers.get(set)?;
        counters.clear(set.reader(), reader.calibrated.covers(readers.repeatable));
        let watching = (counters.in_use() | reader.lanes) & readers.repeatable;
        (!reader.calibrated.covers(watching)).then_some(watching)
    }

    /// Makes the thread's reader of `set` if need be, and switches it on.
    pub fn activate(&mut self, set: SetId) {
        let known = self.own.readers.get(set);
        let reader = known.unwrap_or_else(|| self.add_reader(set));
        let (counters, id) = (&mut self.own.counters, set.reader());
        counters.activate(id);
        if known.is_none()
            && !catalog::lock().read_costs.contains_key(&set)
            && let Some(mut handle) = counters.handle::<INDIRECT>(id)
        {
            let mut reading = heap::collect(std::iter::repeat_n(0, handle.words()));
            let cost = clock::cost_of(1, || _ = handle.read(Edge::End, &mut reading, || 0));
            catalog::lock().read_costs.insert(set, cost);
        }
        if reader.was_multiplexed && !counters.is_multiplexed() {
            let calibrated = CounterSet::EMPTY;
            counters.clear(id, false);
            let afresh = Reader { calibrated, was_multiplexed: false, ..reader };
            self.own.readers.by_set[set.index()] = Some(afresh);
        }
        if let Some(cause) = counters.refusal(id) {
            let refusal = (catalog::lock().lanes(set) - reader.lanes, cause);
            let refusals = &mut self.log.drain().consumer.refusals;
            refusals.extend(Some(refusal).filter(|refusal| !refusals.contains(refusal)));
        }
    }

    fn add_reader(&mut self, set: SetId) -> Reader {
        let Recorder { counters, readers, .. } = &mut *self.own;
        let wanted = catalog::lock().lanes(set);
        counters.add(set.reader(), wanted);
        let lanes = counters.counters(set.reader());
        self.log.drain().consumer.add_set(set, lanes);
        self.log.allow_filling();
        self.log.set_limits(SLACK, clock::is_quick());

        let reader = Reader { calibrated: CounterSet::EMPTY, was_multiplexed: true, lanes };
        readers.by_set.resize(readers.by_set.len().max(set.index() + 1), None);
        readers.by_set[set.index()] = Some(reader);
        let repeatable: CounterSet = lanes.iter().filter(|lane| lane.is_calibrated()).collect();
        let place = if repeatable.is_empty() { readers.sets.len() } else { 0 };
        readers.sets.insert(place, set);
        if !readers.repeatable.covers(repeatable) {
            readers.repeatable |= repeatable;
            readers.sets.iter().for_each(|set| counters.clear(set.reader(), false));
        }
        reader
    }
}
