//! One thread's counters: which of them run, for the scopes that are open.

use super::meter::Slots;
use super::perf::{Edge, ThreadPmu};
use super::reader::{Desk, Reader};
use super::registry::{Origin, SOURCES, Sources};
use super::way::{DIRECT, INDIRECT, Way};
use super::{CounterId, CounterSet, Unavailable};
use crate::heap::{self, Boxed, List};

/// The caller's number for a set of lanes that are read together. Small ones save memory.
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
/// A scope acquires a reader, reads it at both ends, and releases it, all through a [`Handle`].
/// Whatever happens to the counters in between, the two readings can be subtracted.
#[repr(C)]
pub struct ThreadCounters {
    /// First, so that it is within reach of the shortest loads.
    readers: List<Reader>,
    sources: &'static Sources,
    perf: ThreadPmu,
    desk: Boxed<Desk>,
    timestamps_serve: bool,
}

/// One reader, at one end of a scope, to be read one way.
pub struct Handle<'a, const WAY: Way> {
    reader: &'a mut Reader,
    desk: &'a mut Desk,
}

impl<const WAY: Way> Handle<'_, WAY> {
    /// The length of a reading.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn words(&self) -> usize {
        if WAY == INDIRECT { self.reader.words } else { self.reader.direct.words::<WAY>() }
    }

    /// Takes a reading, and gives the time on the scope's side of it, so that the scope's time
    /// leaves out its system calls.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read(&mut self, edge: Edge, out: &mut [u64], clock: impl Fn() -> u64) -> Option<u64> {
        if WAY != INDIRECT {
            return self.reader.direct.read::<WAY>(edge, out);
        }
        let early = (edge == Edge::End).then(&clock);
        self.reader.read(self.desk, out);
        Some(early.unwrap_or_else(clock))
    }

    /// Notes that a scope needs it. It must be ready, or have only lanes that are in use.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn acquire(self) {
        self.reader.users = self.reader.users.wrapping_add(1);
    }

    /// Undoes one [`acquire`](Self::acquire), and says whether a [`ThreadCounters::review`] is due.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[must_use]
    pub fn release(self) -> bool {
        self.reader.users = self.reader.users.wrapping_sub(1);
        WAY == INDIRECT && self.reader.is_strained
    }
}

impl ThreadCounters {
    /// Opens nothing yet. `timestamps_serve` says that the caller's clock is the CPU's own counter.
    pub fn new(timestamps_serve: bool) -> Self {
        Self::of(&SOURCES, timestamps_serve)
    }

    pub(super) fn of(sources: &'static Sources, timestamps_serve: bool) -> Self {
        let (readers, desk) = (heap::list(), heap::boxed(Desk::new()));
        let perf = ThreadPmu::new(&sources.pmu);
        ThreadCounters { readers, sources, perf, desk, timestamps_serve }
    }

    /// Whether [`begin`](Self::begin) can use the set with no change to the thread's counters.
    #[inline]
    pub fn is_ready(&self, id: EventSetId) -> bool {
        self.readers.get(id.index()).is_some_and(|reader| reader.is_ready)
    }

    /// Acquires the set, fills `out` with a reading and gives the time just after it. `None` means
    /// that the set has yet to be [added](Self::add) or [activated](Self::activate).
    #[inline]
    pub fn begin(
        &mut self,
        id: EventSetId,
        out: &mut [u64],
        clock: impl Fn() -> u64,
    ) -> Option<u64> {
        let reader = self.readers.get_mut(id.index()).filter(|reader| reader.is_ready)?;
        reader.users = reader.users.wrapping_add(1);
        reader.direct.read::<DIRECT>(Edge::Start, out).or_else(|| {
            reader.read(&mut self.desk, out);
            Some(clock())
        })
    }

    /// Gives the time, fills `out` with a reading taken just after it, and releases the set.
    #[inline]
    pub fn end(&mut self, id: EventSetId, out: &mut [u64], clock: impl Fn() -> u64) -> u64 {
        let direct = |reader: &Reader| reader.direct.read::<DIRECT>(Edge::End, out);
        let time = self.readers.get(id.index()).and_then(direct).unwrap_or_else(|| {
            let time = clock();
            self.read(id, out);
            time
        });
        self.release(id);
        time
    }

    /// Fills `out` with a reading of a set that is acquired.
    pub fn read(&mut self, id: EventSetId, out: &mut [u64]) {
        if let Some(reader) = self.readers.get_mut(id.index()) {
            reader.read(&mut self.desk, out);
        }
    }

    /// Undoes one [`begin`](Self::begin), with no reading.
    #[inline]
    pub fn release(&mut self, id: EventSetId) {
        let Some(reader) = self.readers.get_mut(id.index()) else { return };
        reader.users = reader.users.saturating_sub(1);
        if reader.is_strained {
            self.review();
        }
    }

    /// The reader, unless it cannot be read this way.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn handle<const WAY: Way>(&mut self, id: EventSetId) -> Option<Handle<'_, WAY>> {
        let reader = self.readers.get_mut(id.index())?;
        (WAY == INDIRECT || reader.direct.has::<WAY>())
            .then_some(Handle { reader, desk: &mut self.desk })
    }

    /// The same for a scope that would begin. It must count as well as it could, or else be
    /// [`activate`](Self::activate)d first, and be [`clear`](Self::clear)ed, now or for good.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn ready<const WAY: Way>(
        &mut self,
        id: EventSetId,
        is_cleared: bool,
    ) -> Option<Handle<'_, WAY>> {
        let reader = self.readers.get_mut(id.index())?;
        if WAY == INDIRECT || reader.cleared_way != WAY {
            let is_ready =
                if WAY == INDIRECT { reader.is_ready } else { reader.direct.has::<WAY>() };
            (is_ready && (is_cleared || reader.is_cleared)).then_some(())?;
        }
        Some(Handle { reader, desk: &mut self.desk })
    }

    /// Makes a new `id` the reader of these lanes, or of as many as this thread can have.
    pub fn add(&mut self, id: EventSetId, lanes: CounterSet) {
        self.put(id, lanes);
        let Reader { perf_lanes, papi_slots, .. } = self.readers[id.index()];
        let refusals = [self.admit_perf(perf_lanes), self.admit_papi(lanes, papi_slots)];
        let refused: CounterSet = refusals.iter().flatten().map(|&(lanes, _)| lanes).collect();
        self.put(id, lanes - refused);
        self.readers[id.index()].refusal =
            refusals.iter().flatten().map(|&(_, cause)| cause).next();
        self.bind_readers();
    }

    fn put(&mut self, id: EventSetId, lanes: CounterSet) {
        while self.readers.len() <= id.index() {
            self.readers.push(Reader::new(self.sources, CounterSet::EMPTY));
        }
        self.readers[id.index()] = Reader::new(self.sources, lanes);
    }

    /// Which of these perf lanes the thread cannot have, and why.
    fn admit_perf(&mut self, lanes: CounterSet) -> Option<(CounterSet, Unavailable)> {
        let specs = lanes.iter().filter_map(|lane| match self.sources.origin(lane)? {
            Origin::Perf(spec) => Some((lane, spec)),
            _ => None,
        });
        if let Err(cause) = self.perf.admit(&heap::collect(specs)) {
            return Some((lanes - self.perf.admitted(), cause));
        }
        // Opening them now finds the faults while they can still be told, but must not crowd out
        // the open scopes for a reader that may never be used.
        let in_use = self.perf_in_use();
        let opens_now = !lanes.is_empty() && self.perf.fits(lanes | in_use);
        opens_now
            .then(|| self.switch_perf(lanes).err())
            .flatten()
            .map(|cause| (lanes - in_use, cause))
    }

    /// Which of these libpapi lanes do not fit its counters even on their own, and why.
    fn admit_papi(&mut self, lanes: CounterSet, slots: Slots) -> Option<(CounterSet, Unavailable)> {
        let in_use = self.papi_in_use();
        let outcome = self.desk.papi.count(slots, in_use);
        let left_out = slots & !self.desk.papi.counting();
        _ = self.desk.papi.count(in_use, 0);
        let is_left_out = |&lane: &CounterId| matches!(self.sources.origin(lane), Some(Origin::Papi { slot, .. }) if left_out >> slot & 1 == 1);
        let cause = outcome.err().filter(|_| left_out != 0)?;
        Some((lanes.iter().filter(is_left_out).collect(), cause))
    }

    /// Notes whether the caller has anything to check before a scope uses the reader.
    pub fn clear(&mut self, id: EventSetId, is_cleared: bool) {
        self.readers[id.index()].clear(is_cleared);
    }

    /// The reader's lanes, which never change.
    pub fn counters(&self, id: EventSetId) -> CounterSet {
        self.readers[id.index()].lanes
    }

    /// Why the reader lacks lanes that were asked for, or else why its reads have failed.
    pub fn refusal(&self, id: EventSetId) -> Option<Unavailable> {
        let reader = &self.readers[id.index()];
        reader.refusal.or(reader.failure)
    }

    /// Whether an open scope has acquired the reader.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_acquired(&self, id: EventSetId) -> bool {
        self.readers[id.index()].users != 0
    }

    /// Makes the reader ready, beside those that are acquired. Others may stop, to make room.
    pub fn activate(&mut self, id: EventSetId) {
        let Reader { is_ready: false, perf_lanes, papi_slots, .. } = self.readers[id.index()]
        else {
            return;
        };
        let perf = self.switch_perf(perf_lanes);
        let in_use = self.papi_in_use();
        let papi = self.desk.papi.count(in_use, papi_slots);
        self.bind_readers();
        let reader = &mut self.readers[id.index()];
        reader.failure = perf.and(papi).err();
        // If it is not counting, its readings say so, and the next scope tries again.
        reader.is_strained |= reader.failure.is_some();
        reader.is_ready = true;
    }

    fn acquired(&self) -> impl Iterator<Item = &Reader> {
        self.readers.iter().filter(|reader| reader.users != 0)
    }

    /// The lanes of the readers that are acquired.
    pub fn in_use(&self) -> CounterSet {
        self.acquired().map(|reader| reader.lanes).collect()
    }

    fn perf_in_use(&self) -> CounterSet {
        self.acquired().map(|reader| reader.perf_lanes).collect()
    }

    fn papi_in_use(&self) -> Slots {
        self.acquired().fold(0, |all, reader| all | reader.papi_slots)
    }

    /// Whether counters are taking turns, in which case a read may cost more than usual.
    pub fn is_multiplexed(&self) -> bool {
        self.perf.is_multiplexed()
    }

    /// Whether all of the reader's lanes can count at once, beside those that are in use.
    pub fn fits(&mut self, id: EventSetId) -> Result<(), Unavailable> {
        let Reader { refusal, perf_lanes, papi_slots, .. } = self.readers[id.index()];
        refusal.map_or(Ok(()), Err)?;
        if !perf_lanes.is_empty() && !self.perf.fits(perf_lanes | self.perf_in_use()) {
            return Err(Unavailable::DoNotFit);
        }
        let in_use = self.papi_in_use();
        let outcome = self.desk.papi.count(in_use, papi_slots);
        self.review();
        outcome
    }

    /// Has `lanes` counted beside those in use. Readers must then be bound anew.
    fn switch_perf(&mut self, lanes: CounterSet) -> Result<(), Unavailable> {
        let in_use = self.perf_in_use();
        if lanes.is_empty() || self.perf.serves(lanes | in_use) {
            return Ok(());
        }
        self.readers.iter_mut().for_each(Reader::unbind);
        self.perf.regroup(lanes | in_use).inspect_err(|_| {
            if self.perf.regroup(in_use).is_err() {
                self.perf.note_gap(in_use);
            }
        })
    }

    fn bind_readers(&mut self) {
        let may_be_direct = self.timestamps_serve && !self.perf.is_multiplexed();
        for reader in self.readers.iter_mut().filter(|reader| reader.needs_binding()) {
            reader.bind(self.perf.bind(reader.perf_lanes, reader.lanes), may_be_direct);
        }
        self.review();
    }

    /// Works out which readers a scope can acquire as things stand.
    #[cold]
    pub fn review(&mut self) {
        let (in_use, papi_slots) = (self.perf_in_use(), self.desk.papi.counting());
        for reader in &mut self.readers {
            let has_perf = !reader.perf_lanes.is_empty();
            reader.is_strained = has_perf && self.perf.is_multiplexed();
            reader.is_ready = reader.papi_slots & !papi_slots == 0
                && (!has_perf || self.perf.serves(reader.perf_lanes | in_use));
        }
    }
}
