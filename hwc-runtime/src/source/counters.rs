//! One thread's counters: which of them run, for the scopes that are open.

use super::meter::Slots;
use super::perf::{Pair, ThreadPmu};
use super::reader::{Desk, Reader};
use super::registry::{Origin, SOURCES, Sources};
use super::{Lane, LaneSet, Layout, PAIR_WORDS, Unavailable};
use crate::heap::{self, List, Map};

/// Names a set of lanes that one [`Counters`] reads together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReaderId(u32);

impl ReaderId {
    /// Its number: a thread's readers count up from 0.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The counters of the thread that made it, for that thread alone.
///
/// A scope [`acquire`](Self::acquire)s a reader, [`read`](Self::read)s it at both ends, and
/// [`release`](Self::release)s it. Whatever happens to the counters in between, the two readings
/// can be subtracted.
#[repr(C)]
pub struct Counters {
    /// First, so that it is within reach of the shortest loads.
    express: Express,
    readers: List<Reader>,
    by_lanes: Map<LaneSet, ReaderId>,
    sources: &'static Sources,
    perf: ThreadPmu,
    desk: Desk,
}

/// The one reader that a scope can reach without looking it up.
#[derive(Default)]
struct Express {
    id: Option<ReaderId>,
    /// Set while the reader is ready, and not strained.
    pair: Option<Pair>,
    is_strained: bool,
    /// Adds to the reader's own, wrapping, since a scope may begin one way and end the other.
    users: usize,
}

impl Default for Counters {
    fn default() -> Self {
        Self::new()
    }
}

impl Counters {
    /// Opens nothing yet.
    pub fn new() -> Self {
        Self::of(&SOURCES)
    }

    pub(super) fn of(sources: &'static Sources) -> Self {
        let (readers, by_lanes) = (heap::list(), heap::map());
        Counters {
            readers,
            by_lanes,
            sources,
            perf: ThreadPmu::new(&sources.pmu),
            desk: Desk::new(),
            express: Express::default(),
        }
    }

    /// The reader of these lanes, or of as many as this thread can have.
    pub fn reader(&mut self, lanes: LaneSet) -> ReaderId {
        if let Some(&id) = self.by_lanes.get(&lanes) {
            return id;
        }
        let asked = Reader::new(self.sources, lanes);
        let refusals =
            [self.admit_perf(asked.perf_lanes), self.admit_papi(lanes, asked.papi_slots)];
        let refused: LaneSet = refusals.iter().flatten().map(|&(lanes, _)| lanes).collect();
        let mut reader = Reader::new(self.sources, lanes - refused);
        reader.refusal = refusals.iter().flatten().map(|&(_, cause)| cause).next();

        let id = ReaderId(self.readers.len() as u32);
        self.readers.push(reader);
        self.by_lanes.insert(lanes, id);
        self.bind_readers();
        id
    }

    /// Which of these perf lanes the thread cannot have, and why.
    fn admit_perf(&mut self, lanes: LaneSet) -> Option<(LaneSet, Unavailable)> {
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
    fn admit_papi(&mut self, lanes: LaneSet, slots: Slots) -> Option<(LaneSet, Unavailable)> {
        let in_use = self.papi_in_use();
        let outcome = self.desk.papi.count(slots, in_use);
        let left_out = slots & !self.desk.papi.counting();
        _ = self.desk.papi.count(in_use, 0);
        let is_left_out = |&lane: &Lane| matches!(self.sources.origin(lane), Some(Origin::Papi { slot, .. }) if left_out >> slot & 1 == 1);
        let cause = outcome.err().filter(|_| left_out != 0)?;
        Some((lanes.iter().filter(is_left_out).collect(), cause))
    }

    /// The shape of the reader's readings, which never changes.
    #[inline]
    pub fn layout(&self, id: ReaderId) -> Layout {
        self.readers[id.index()].layout
    }

    /// Why the reader lacks lanes that were asked for, or else why its reads have failed.
    pub fn refusal(&self, id: ReaderId) -> Option<Unavailable> {
        let reader = &self.readers[id.index()];
        reader.refusal.or(reader.failure)
    }

    /// Notes that a scope needs the reader, unless it is not counting as well as it could: then
    /// [`activate`](Self::activate) it and try again.
    #[inline(always)]
    pub fn acquire(&mut self, id: ReaderId) -> bool {
        let reader = &mut self.readers[id.index()];
        if reader.is_ready {
            reader.users = reader.users.wrapping_add(1);
        }
        reader.is_ready
    }

    /// Acquires a reader whose lanes are all [`in_use`](Self::in_use), as they are counting now.
    #[inline(always)]
    pub fn join(&mut self, id: ReaderId) {
        let users = &mut self.readers[id.index()].users;
        *users = users.wrapping_add(1);
    }

    /// Whether an open scope has acquired the reader.
    #[inline(always)]
    pub fn is_acquired(&self, id: ReaderId) -> bool {
        let express = if self.express.id == Some(id) { self.express.users } else { 0 };
        self.readers[id.index()].users.wrapping_add(express) != 0
    }

    /// Makes the reader count, beside those that are acquired. Others may stop, to make room.
    pub fn activate(&mut self, id: ReaderId) {
        let Reader { perf_lanes, papi_slots, .. } = self.readers[id.index()];
        let perf = self.switch_perf(perf_lanes);
        let papi = self.desk.papi.count(self.papi_in_use(), papi_slots);
        self.bind_readers();
        let reader = &mut self.readers[id.index()];
        reader.failure = perf.and(papi).err();
        // If it is not counting, its readings say so, and the next scope tries again.
        reader.is_strained |= reader.failure.is_some();
        reader.is_ready = true;
    }

    /// Undoes one [`acquire`](Self::acquire) or [`join`](Self::join).
    #[inline(always)]
    pub fn release(&mut self, id: ReaderId) {
        let reader = &mut self.readers[id.index()];
        reader.users = reader.users.wrapping_sub(1);
        if reader.is_strained {
            self.review_readers();
        }
    }

    fn acquired(&self) -> impl Iterator<Item = &Reader> {
        let ids = (0..self.readers.len() as u32).map(ReaderId);
        ids.filter(|&id| self.is_acquired(id)).map(|id| &self.readers[id.index()])
    }

    /// Makes this the express reader for good, if there is none and it is two plain counters that
    /// are read from user space, and says whether it did.
    pub fn make_express(&mut self, id: ReaderId) -> bool {
        let qualifies = self.express.id.is_none() && self.readers[id.index()].pair.is_some();
        if qualifies {
            self.express.id = Some(id);
            self.review_readers();
        }
        qualifies
    }

    /// Acquires and reads the express reader, or does neither. It calls nothing.
    #[inline(always)]
    pub fn acquire_express(&mut self) -> Option<[u64; PAIR_WORDS]> {
        let reading = self.express.pair.as_ref()?.read()?;
        self.express.users = self.express.users.wrapping_add(1);
        Some(reading)
    }

    /// Reads and releases the express reader, or does neither. It calls nothing.
    #[inline(always)]
    pub fn release_express(&mut self) -> Option<[u64; PAIR_WORDS]> {
        let reading = self.express.pair.as_ref()?.read()?;
        self.express.users = self.express.users.wrapping_sub(1);
        Some(reading)
    }

    /// Whether the express reader is ready, but must be acquired and read like any other.
    #[inline(always)]
    pub fn is_express_strained(&self) -> bool {
        self.express.is_strained
    }

    /// Whether [`acquire_express`](Self::acquire_express) can be expected to succeed.
    pub fn is_express_open(&self) -> bool {
        self.express.pair.is_some()
    }

    /// The lanes of the readers that are acquired.
    pub fn in_use(&self) -> LaneSet {
        self.acquired().map(|reader| reader.layout.lanes()).collect()
    }

    fn perf_in_use(&self) -> LaneSet {
        self.acquired().map(|reader| reader.perf_lanes).collect()
    }

    fn papi_in_use(&self) -> Slots {
        self.acquired().fold(0, |all, reader| all | reader.papi_slots)
    }

    /// Whether counters are taking turns, in which case a read may cost more than usual.
    pub fn is_crowded(&self) -> bool {
        self.perf.is_crowded()
    }

    /// Takes a reading of an acquired reader into `out`, which is [`Layout::words`] long.
    #[inline(always)]
    pub fn read(&mut self, id: ReaderId, out: &mut [u64]) {
        let reader = &mut self.readers[id.index()];
        if let (Some(pair), Some(words)) = (&reader.pair, out.first_chunk_mut())
            && let Some(reading) = pair.read()
        {
            *words = reading;
        } else {
            reader.read(&mut self.desk, out);
        }
    }

    /// Whether all of the reader's lanes can count at once, beside those that are in use.
    pub fn fits(&mut self, id: ReaderId) -> Result<(), Unavailable> {
        let Reader { refusal, perf_lanes, papi_slots, .. } = self.readers[id.index()];
        refusal.map_or(Ok(()), Err)?;
        if !perf_lanes.is_empty() && !self.perf.fits(perf_lanes | self.perf_in_use()) {
            return Err(Unavailable::Crowded);
        }
        let outcome = self.desk.papi.count(self.papi_in_use(), papi_slots);
        self.review_readers();
        outcome
    }

    /// Has `lanes` counted beside those in use. Readers must then be bound anew.
    fn switch_perf(&mut self, lanes: LaneSet) -> Result<(), Unavailable> {
        let in_use = self.perf_in_use();
        if lanes.is_empty() || self.perf.serves(lanes | in_use) {
            return Ok(());
        }
        self.readers.iter_mut().for_each(Reader::unbind);
        self.express.pair = None;
        self.perf.regroup(lanes | in_use).inspect_err(|_| {
            if self.perf.regroup(in_use).is_err() {
                self.perf.note_gap(in_use);
            }
        })
    }

    fn bind_readers(&mut self) {
        for reader in self.readers.iter_mut().filter(|reader| reader.needs_binding()) {
            reader.bind(self.perf.bind(reader.perf_lanes, &reader.layout));
        }
        self.review_readers();
    }

    /// Works out which readers a scope can acquire as things stand.
    #[cold]
    fn review_readers(&mut self) {
        let (in_use, papi_slots) = (self.perf_in_use(), self.desk.papi.counting());
        for reader in &mut self.readers {
            let has_perf = !reader.perf_lanes.is_empty();
            reader.is_strained = has_perf && self.perf.is_crowded();
            reader.is_ready = reader.papi_slots & !papi_slots == 0
                && (!has_perf || self.perf.serves(reader.perf_lanes | in_use));
        }
        let express = self.express.id.map(|id| &self.readers[id.index()]).filter(|it| it.is_ready);
        self.express.pair = express.filter(|it| !it.is_strained).and_then(|it| it.pair);
        self.express.is_strained = express.is_some() && self.express.pair.is_none();
    }
}
