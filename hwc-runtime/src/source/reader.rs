//! A set of lanes that are read together, and the sources that they come from.

use super::layout::{self, ENABLED, GAP, count_word, not_counted_word};
use super::meter::{self, Counts, Meter, Slots};
use super::perf::{Binding, Direct, Edge, Reading};
use super::registry::{Origin, Sources};
use super::way::{DIRECT, INDIRECT, Way};
use super::{CounterSet, Unavailable, papi};
use crate::heap::{self, List};

pub(super) struct Reader {
    /// Blank unless it needs nothing but registers, and so is ready and not strained.
    pub direct: Direct,
    /// How many open scopes have acquired it.
    pub users: usize,
    /// A scope can begin with no change to the thread's counters.
    pub is_ready: bool,
    /// See [`ThreadCounters::clear`](super::ThreadCounters::clear).
    pub is_cleared: bool,
    /// The way of `direct`, once it is cleared, so that one comparison admits a scope.
    pub cleared_way: Way,
    /// Its counters take turns or did not start, which may change once it is released.
    pub is_strained: bool,
    pub lanes: CounterSet,
    /// The length of a reading.
    pub words: usize,
    /// Why it lacks lanes that were asked for.
    pub refusal: Option<Unavailable>,
    /// Why its last activation failed.
    pub failure: Option<Unavailable>,
    pub perf_lanes: CounterSet,
    binding: Option<Binding>,
    /// The binding before the last regrouping, which must not be read.
    former: Option<Binding>,
    pub papi_slots: Slots,
    fetches: List<Fetch>,
}

/// One call to a source, and the place in a reading and the slot of each of its lanes.
struct Fetch {
    /// `None` for libpapi.
    meter: Option<&'static dyn Meter>,
    places: List<(usize, usize)>,
}

/// What a thread's readers share while they read.
pub(super) struct Desk {
    pub papi: papi::Session,
    counts: Counts,
    group: Reading,
    failures: u64,
}

impl Desk {
    pub fn new() -> Desk {
        let (papi, counts) = (papi::Session::default(), [0; Slots::BITS as usize]);
        Desk { papi, counts, group: Reading::ZERO, failures: 0 }
    }

    /// A lost time that is far from that of any other reading.
    fn failure(&mut self) -> u64 {
        self.failures += 1;
        (1 << 63) + self.failures % 4096 * GAP + self.failures
    }
}

impl Reader {
    pub fn new(sources: &Sources, lanes: CounterSet) -> Reader {
        let mut fetches: List<Fetch> = heap::list();
        let (mut perf_lanes, mut papi_slots, mut fetch_of) = (CounterSet::EMPTY, 0, heap::map());
        for (place, lane) in lanes.iter().enumerate() {
            let (source, slot) = match sources.origin(lane) {
                Some(Origin::Meter { source, slot }) => (Some(source), slot),
                Some(Origin::Papi { slot, .. }) => (None, slot),
                Some(Origin::Perf(_)) | None => {
                    perf_lanes |= lane.into();
                    continue;
                }
            };
            papi_slots |= Slots::from(source.is_none()) << slot;
            let fetch = *fetch_of.entry(source).or_insert_with(|| {
                fetches.push(Fetch { meter: source.map(|s| meter::ALL[s]), places: heap::list() });
                fetches.len() - 1
            });
            fetches[fetch].places.push((place, slot));
        }
        Reader {
            direct: Direct::default(),
            users: 0,
            is_ready: perf_lanes.is_empty() && papi_slots == 0,
            is_cleared: false,
            cleared_way: INDIRECT,
            is_strained: false,
            lanes,
            words: layout::words(lanes.len()),
            refusal: None,
            failure: None,
            perf_lanes,
            binding: None,
            former: None,
            papi_slots,
            fetches,
        }
    }

    /// Lets go of the thread's groups, which are about to change.
    pub fn unbind(&mut self) {
        (self.direct, self.cleared_way) = (Direct::default(), INDIRECT);
        self.former = self.binding.take();
    }

    pub fn needs_binding(&self) -> bool {
        self.binding.is_none() && !self.perf_lanes.is_empty()
    }

    pub fn bind(&mut self, mut binding: Option<Binding>, may_be_direct: bool) {
        if let (Some(new), Some(former)) = (&mut binding, self.former.take()) {
            new.succeed(&former);
        }
        let is_all_perf = may_be_direct && self.fetches.is_empty();
        self.direct =
            binding.as_ref().filter(|_| is_all_perf).and_then(Binding::direct).unwrap_or_default();
        self.binding = binding;
        self.clear(self.is_cleared);
    }

    pub fn clear(&mut self, is_cleared: bool) {
        self.is_cleared = is_cleared;
        self.cleared_way = if is_cleared { self.direct.way } else { INDIRECT };
    }

    /// Takes a reading in whichever way it can be had.
    #[inline(never)]
    pub fn read(&mut self, desk: &mut Desk, out: &mut [u64]) {
        let Some(out) = out.get_mut(..self.words) else { return };
        out[ENABLED] = 0;
        if !self.perf_lanes.is_empty() {
            self.read_perf(desk, out);
        }
        for fetch in &self.fetches {
            let gaps = match fetch.meter {
                Some(meter) => meter.fetch(&mut desk.counts),
                None => desk.papi.fetch(self.papi_slots, &mut desk.counts),
            };
            let suffers = |slot| fetch.meter.is_none_or(|meter| meter.suffers_gaps(slot));
            for &(place, slot) in &fetch.places {
                out[count_word(place)] = desk.counts[slot];
                out[not_counted_word(place)] = match gaps {
                    Some(gaps @ 1..) if suffers(slot) => gaps.wrapping_mul(GAP),
                    Some(_) => 0,
                    None => desk.failure(),
                };
            }
        }
        layout::sum_lost_times(out);
    }

    #[inline(never)]
    fn read_perf(&mut self, desk: &mut Desk, out: &mut [u64]) {
        let is_read = self.direct.read::<DIRECT>(Edge::End, out).is_some()
            || self.binding.as_mut().is_some_and(|it| it.read(&mut desk.group, out).is_some());
        if !is_read {
            for place in self.perf_lanes.iter().map(|lane| self.lanes.rank(lane)) {
                (out[count_word(place)], out[not_counted_word(place)]) = (0, desk.failure());
            }
        }
    }
}
