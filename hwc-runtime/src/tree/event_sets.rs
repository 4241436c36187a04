//! The sets of counters that a thread's scopes read.

use crate::heap::{self, Boxed, List};
use crate::source::{CounterSet, EventSetId, ThreadCounters, Unavailable, layout};

#[derive(Clone)]
pub struct EventSet {
    pub id: EventSetId,
    wanted: CounterSet,
    /// Those of them that the thread could have.
    pub granted: CounterSet,
    /// The reading at the start of the present pause, if the set was in use then.
    pub at_pause: List<u64>,
    pub is_paused: bool,
    /// The reading at the end of the last pause, if the set was in use then.
    pub at_resume: List<u64>,
    pub has_resumed: bool,
    /// The counters for which that reading is the first.
    pub first_read: CounterSet,
    /// How many of its scopes have ended during the pause.
    pub releases: u32,
}

pub struct EventSets {
    pub counters: Boxed<ThreadCounters>,
    /// Those with calibrated counters come first, so that a pause reads them outermost.
    pub sets: List<EventSet>,
    /// Room for one reading of any set.
    pub reading: List<u64>,
    /// The counters of all sets from which hwc's own share is taken out.
    pub calibrated: CounterSet,
    /// Counters that the thread could not have, and why.
    pub refusals: List<(CounterSet, Unavailable)>,
}

impl EventSets {
    pub fn new(is_clock_cpu_counter: bool) -> Self {
        Self {
            counters: heap::boxed(ThreadCounters::new(is_clock_cpu_counter)),
            sets: heap::list(),
            reading: heap::list(),
            calibrated: CounterSet::EMPTY,
            refusals: heap::list(),
        }
    }

    /// The set that reads these counters, and those of them that it has.
    pub fn add(&mut self, wanted: CounterSet) -> (EventSetId, CounterSet) {
        if let Some(set) = self.sets.iter().find(|set| set.wanted == wanted) {
            return (set.id, set.granted);
        }
        let id = EventSetId(self.sets.len() as u32);
        self.counters.add(id, wanted);
        let granted = self.counters.counters(id);
        let words = layout::words(granted.len());
        self.reading.resize(self.reading.len().max(words), 0);
        let calibrated = granted.iter().filter(|counter| counter.is_calibrated()).collect();
        self.calibrated |= calibrated;
        let mut at_pause = heap::list();
        at_pause.resize(words, 0);
        let first_read = CounterSet::EMPTY;
        let set = EventSet {
            id,
            wanted,
            granted,
            at_resume: at_pause.clone(),
            has_resumed: false,
            at_pause,
            is_paused: false,
            first_read,
            releases: 0,
        };
        self.sets.push(set);
        if !calibrated.is_empty() {
            self.sets.rotate_right(1);
        }
        (id, granted)
    }

    /// Switches a set's counters on, beside those that are in use.
    pub fn activate(&mut self, id: EventSetId) {
        self.counters.activate(id);
        let lacking = self.get(id).map(|set| set.wanted - set.granted);
        let refusal = lacking.zip(self.counters.refusal(id));
        self.refusals.extend(refusal.filter(|refusal| !self.refusals.contains(refusal)));
    }

    /// Takes over another recorder's counters, with which it can read the same sets.
    pub fn borrow_from(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.counters, &mut other.counters);
        (self.sets, self.reading) = (other.sets.clone(), other.reading.clone());
        self.calibrated = other.calibrated;
        self.sets.iter_mut().for_each(|set| (set.is_paused, set.releases) = (false, 0));
    }

    pub fn get(&mut self, id: EventSetId) -> Option<&mut EventSet> {
        self.sets.iter_mut().find(|set| set.id == id)
    }

    /// Makes the set's reading from the start of the pause the latest, if there is one.
    pub fn recall(&mut self, id: EventSetId) -> bool {
        let set = self.sets.iter().find(|set| set.id == id && set.is_paused);
        set.map(|set| self.reading[..set.at_pause.len()].copy_from_slice(&set.at_pause)).is_some()
    }
}

/// How much of the enabled time between two readings the counter at `index` was not counting.
/// `None` if it lost an unknown amount, so that its count means nothing.
#[inline]
pub fn missed(start: &[u64], end: &[u64], index: usize) -> Option<u64> {
    let growth = |word: usize| Some(end.get(word)?.wrapping_sub(*start.get(word)?));
    match growth(layout::not_counted_word(index))? {
        0 => Some(0),
        // Groups are read one after another, so one may seem to miss more than all of a short call.
        missed if missed < layout::GAP / 2 => Some(missed.min(growth(layout::ENABLED)?.max(1))),
        _ => None,
    }
}
