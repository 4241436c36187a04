//! One thread's counters: which of them run, for the scopes that are open.

use super::meter::Slots;
use super::perf::{Edge, ProcessBinding, ThreadPmu};
use super::registry::{Origin, Sources, sources};
use super::set_reader::{SetReader, Shared};
use super::{CounterId, CounterSet, Unavailable};
use crate::heap::{self, Boxed, List};

/// The caller's number for a set of counters that are read together. Small ones save memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EventSetId(pub u32);

impl EventSetId {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn index(self) -> usize {
        self.0 as usize
    }
}

/// The counters of the thread that made it, for that thread alone.
///
/// A scope acquires an event set with [`begin`](Self::begin) and releases it with
/// [`end`](Self::end). Whatever happens to the counters in between, the two readings can be
/// subtracted; [`layout`](super::layout) says what their words mean.
pub struct ThreadCounters {
    readers: List<SetReader>,
    sources: &'static Sources,
    perf: ThreadPmu,
    shared: Boxed<Shared>,
    timestamps_serve: bool,
}

/// Counters that a thread cannot have, and why.
type Refusal = Option<(CounterSet, Unavailable)>;

impl ThreadCounters {
    /// Opens nothing yet. `timestamps_serve` says that the caller's clock is the CPU's own counter,
    /// so that the timestamp which a reading needs anyway can be the scope's time too.
    pub fn new(timestamps_serve: bool) -> Self {
        Self::of(sources(), timestamps_serve)
    }

    pub(super) fn of(sources: &'static Sources, timestamps_serve: bool) -> Self {
        let (readers, shared) = (heap::list(), heap::boxed(Shared::new()));
        let perf = ThreadPmu::new(&sources.pmu);
        ThreadCounters { readers, sources, perf, shared, timestamps_serve }
    }

    /// Acquires the set, fills `out` with a reading and gives the time just after it. `None` means
    /// that the set has yet to be [added](Self::add) or [activated](Self::activate).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn begin(
        &mut self,
        id: EventSetId,
        out: &mut [u64],
        clock: impl Fn() -> u64,
    ) -> Option<u64> {
        let reader = self.readers.get_mut(id.index())?;
        if let Some(time) = reader.direct.read(Edge::Start, out) {
            reader.users += 1;
            return Some(time);
        }
        self.begin_by_any_means(id, out).then(clock)
    }

    #[inline(never)]
    fn begin_by_any_means(&mut self, id: EventSetId, out: &mut [u64]) -> bool {
        let reader = &mut self.readers[id.index()];
        if !reader.is_ready {
            return false;
        }
        reader.users += 1;
        if let (Some(process), 1) = (&reader.process, reader.users) {
            process.set_needed(true);
        }
        reader.read(Edge::Start, &mut self.shared, out);
        true
    }

    /// Gives the time, fills `out` with a reading taken just after it, and releases the set.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn end(&mut self, id: EventSetId, out: &mut [u64], clock: impl Fn() -> u64) -> u64 {
        if let Some(reader) = self.readers.get_mut(id.index())
            && let Some(time) = reader.direct.read(Edge::End, out)
        {
            reader.users = reader.users.saturating_sub(1);
            return time;
        }
        let time = clock();
        self.end_by_any_means(id, out);
        time
    }

    #[inline(never)]
    fn end_by_any_means(&mut self, id: EventSetId, out: &mut [u64]) {
        if let Some(reader) = self.readers.get_mut(id.index()) {
            reader.read(Edge::End, &mut self.shared, out);
            self.release(id);
        }
    }

    /// Fills `out` with a reading of a set that is acquired.
    pub fn read(&mut self, id: EventSetId, out: &mut [u64]) {
        if let Some(reader) = self.readers.get_mut(id.index())
            && reader.direct.read(Edge::End, out).is_none()
        {
            reader.read(Edge::End, &mut self.shared, out);
        }
    }

    /// Undoes one [`begin`](Self::begin), with no reading.
    #[inline]
    pub fn release(&mut self, id: EventSetId) {
        let Some(reader) = self.readers.get_mut(id.index()).filter(|it| it.users != 0) else {
            return;
        };
        reader.users -= 1;
        if reader.needs_review {
            if let (Some(process), 0) = (&reader.process, reader.users) {
                process.set_needed(false);
            }
            self.review();
        }
    }

    /// Makes a new `id` the set of these counters, or of as many as this thread can have.
    pub fn add(&mut self, id: EventSetId, counters: CounterSet) {
        self.put(id, counters);
        let SetReader { perf, perf_of_all, papi_slots, .. } = self.readers[id.index()];
        let refusals = [self.admit_perf(perf), self.admit_papi(counters, papi_slots)];
        let refused: CounterSet = refusals.iter().flatten().map(|&(refused, _)| refused).collect();
        let mut refusal = refusals.iter().flatten().map(|&(_, cause)| cause).next();
        let mut kept = counters - refused;
        let mut process = None;
        if !perf_of_all.is_empty() {
            match ProcessBinding::new(&self.sources.pmu, self.sources.encodings(perf_of_all), kept)
            {
                Ok(binding) => process = Some(binding),
                Err(cause) => (kept, refusal) = (kept - perf_of_all, refusal.or(Some(cause))),
            }
        }
        self.put(id, kept);
        let reader = &mut self.readers[id.index()];
        (reader.is_added, reader.process, reader.refusal) = (true, process, refusal);
        self.bind_readers();
    }

    fn put(&mut self, id: EventSetId, counters: CounterSet) {
        while self.readers.len() <= id.index() {
            self.readers.push(SetReader::new(self.sources, CounterSet::EMPTY));
        }
        self.readers[id.index()] = SetReader::new(self.sources, counters);
    }

    fn admit_perf(&mut self, counters: CounterSet) -> Refusal {
        if let Err(cause) = self.perf.admit(&self.sources.encodings(counters)) {
            return Some((counters - self.perf.admitted(), cause));
        }
        // Opening them now finds the faults while they can still be reported. But that must not
        // multiplex the open scopes' counters, for a set that may never be used.
        let in_use = self.perf_in_use();
        let opens_now = !counters.is_empty() && self.perf.fits(counters | in_use);
        let outcome = if opens_now { self.switch_perf(counters) } else { Ok(()) };
        outcome.err().map(|cause| (counters - in_use, cause))
    }

    /// Refuses the libpapi counters that do not fit the PMU even on their own.
    fn admit_papi(&mut self, counters: CounterSet, slots: Slots) -> Refusal {
        let in_use = self.papi_in_use();
        let outcome = self.shared.papi.count(slots, in_use);
        let left_out = slots & !self.shared.papi.counting();
        _ = self.shared.papi.count(in_use, 0);
        let is_left_out = |&counter: &CounterId| match self.sources.origin(counter) {
            Some(Origin::Papi { slot, .. }) => left_out >> slot & 1 == 1,
            _ => false,
        };
        let cause = outcome.err().filter(|_| left_out != 0)?;
        Some((counters.iter().filter(is_left_out).collect(), cause))
    }

    /// The set's counters, which never change.
    pub fn counters(&self, id: EventSetId) -> CounterSet {
        self.readers[id.index()].counters
    }

    /// Why the set lacks counters that were asked for, or else why its reads have failed.
    pub fn refusal(&self, id: EventSetId) -> Option<Unavailable> {
        let reader = &self.readers[id.index()];
        reader.refusal.or(reader.failure)
    }

    /// Whether an open scope has acquired the set.
    #[inline]
    pub fn is_acquired(&self, id: EventSetId) -> bool {
        self.readers.get(id.index()).is_some_and(|reader| reader.users != 0)
    }

    /// Whether [`begin`](Self::begin) can use the set with no change to the thread's counters.
    #[inline]
    pub fn is_ready(&self, id: EventSetId) -> bool {
        self.readers.get(id.index()).is_some_and(|reader| reader.is_ready)
    }

    /// Makes the set ready, beside those that are acquired. Others may stop, to make room.
    pub fn activate(&mut self, id: EventSetId) {
        let SetReader { is_ready: false, perf, papi_slots, .. } = self.readers[id.index()] else {
            return;
        };
        let perf = self.switch_perf(perf);
        let in_use = self.papi_in_use();
        let papi = self.shared.papi.count(in_use, papi_slots);
        self.bind_readers();
        let reader = &mut self.readers[id.index()];
        reader.failure = perf.and(papi).err();
        // If it is not counting, its readings say so, and the next scope tries again.
        reader.needs_review |= reader.failure.is_some();
        reader.is_ready = true;
    }

    fn acquired(&self) -> impl Iterator<Item = &SetReader> {
        self.readers.iter().filter(|reader| reader.users != 0)
    }

    /// The counters of the sets that are acquired.
    pub fn in_use(&self) -> CounterSet {
        self.acquired().map(|reader| reader.counters).collect()
    }

    fn perf_in_use(&self) -> CounterSet {
        self.acquired().map(|reader| reader.perf).collect()
    }

    fn papi_in_use(&self) -> Slots {
        self.acquired().fold(0, |all, reader| all | reader.papi_slots)
    }

    /// Whether the thread's counters are multiplexed, in which case a read costs more than usual.
    pub fn is_multiplexed(&self) -> bool {
        self.perf.is_multiplexed()
    }

    /// Whether all of the set's counters can count at once, beside those that are in use.
    pub fn fits(&mut self, id: EventSetId) -> Result<(), Unavailable> {
        let SetReader { refusal, perf, papi_slots, .. } = self.readers[id.index()];
        refusal.map_or(Ok(()), Err)?;
        if !perf.is_empty() && !self.perf.fits(perf | self.perf_in_use()) {
            return Err(Unavailable::DoNotFit);
        }
        let in_use = self.papi_in_use();
        let outcome = self.shared.papi.count(in_use, papi_slots);
        self.review();
        outcome
    }

    /// Has `counters` counted beside those in use. The readers must then be bound anew.
    fn switch_perf(&mut self, counters: CounterSet) -> Result<(), Unavailable> {
        let in_use = self.perf_in_use();
        if counters.is_empty() || self.perf.serves(counters | in_use) {
            return Ok(());
        }
        self.readers.iter_mut().for_each(SetReader::unbind);
        self.perf.switch_to(counters | in_use).inspect_err(|_| {
            if self.perf.switch_to(in_use).is_err() {
                self.perf.note_gap(in_use);
            }
        })
    }

    fn bind_readers(&mut self) {
        self.readers.iter_mut().for_each(|reader| reader.bind(&self.perf, self.timestamps_serve));
        self.review();
    }

    /// Works out which sets a scope can acquire as things stand.
    #[cold]
    fn review(&mut self) {
        let (in_use, papi_slots) = (self.perf_in_use(), self.shared.papi.counting());
        for reader in &mut self.readers {
            let has_perf = !reader.perf.is_empty();
            reader.needs_review =
                has_perf && self.perf.is_multiplexed() || reader.process.is_some();
            reader.is_ready = reader.is_added
                && reader.papi_slots & !papi_slots == 0
                && (!has_perf || self.perf.serves(reader.perf | in_use));
        }
    }
}

impl Drop for ThreadCounters {
    /// A thread may end with scopes open, and the groups of all threads outlive it.
    fn drop(&mut self) {
        self.acquired().filter_map(|it| it.process.as_ref()).for_each(|it| it.set_needed(false));
    }
}
