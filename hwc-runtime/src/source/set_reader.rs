//! How one thread reads one event set, whichever sources its counters come from.

use super::layout::{self, ENABLED, GAP, count_word, not_counted_word};
use super::meter::{self, Counts, Meter, Slots};
use super::perf::{Binding, Direct, Edge, GroupRead, ProcessBinding, ThreadPmu};
use super::registry::{Origin, Sources};
use super::{CounterSet, Threads, Unavailable, papi};
use crate::heap::{self, List};

pub(super) struct SetReader {
    /// Set up only if a reading needs nothing but registers, which implies `is_ready`.
    pub direct: Direct,
    /// How many open scopes have acquired it.
    pub users: usize,
    /// It is not just a filler for an id that the caller has skipped.
    pub is_added: bool,
    /// A scope can begin with no change to the thread's counters.
    pub is_ready: bool,
    /// Its counters are multiplexed, did not start, or count all threads. In each case, what
    /// should be enabled may change once it is released.
    pub needs_review: bool,
    pub counters: CounterSet,
    /// Why it lacks counters that were asked for.
    pub refusal: Option<Unavailable>,
    /// Why its last activation failed.
    pub failure: Option<Unavailable>,
    /// Those of its counters that perf keeps for this thread.
    pub perf: CounterSet,
    binding: Binding,
    /// Those that perf keeps for all threads.
    pub perf_of_all: CounterSet,
    pub process: Option<ProcessBinding>,
    pub papi_slots: Slots,
    fetches: List<Fetch>,
}

/// One call to a source other than perf.
struct Fetch {
    /// `None` for libpapi.
    meter: Option<&'static dyn Meter>,
    /// For each counter that it gives, the place in a reading and the source's slot.
    places: List<(usize, usize)>,
}

/// What a thread's readers share: the libpapi session, and buffers too large for a small stack.
pub(super) struct Shared {
    pub papi: papi::Session,
    counts: Counts,
    group: GroupRead,
    failures: u64,
}

impl Shared {
    pub fn new() -> Shared {
        let (papi, counts) = (papi::Session::default(), [0; Slots::BITS as usize]);
        Shared { papi, counts, group: GroupRead::ZERO, failures: 0 }
    }

    /// The time not counted of a read that failed. It is far from that of any other reading, so a
    /// call that begins or ends with it has an unknown count.
    fn failure(&mut self) -> u64 {
        self.failures += 1;
        (1 << 63) + self.failures % 4096 * GAP + self.failures
    }
}

impl SetReader {
    pub fn new(sources: &Sources, counters: CounterSet) -> SetReader {
        let mut reader = SetReader {
            direct: Direct::new(),
            users: 0,
            is_added: false,
            is_ready: false,
            needs_review: false,
            counters,
            refusal: None,
            failure: None,
            perf: CounterSet::EMPTY,
            binding: Binding::new(),
            perf_of_all: CounterSet::EMPTY,
            process: None,
            papi_slots: 0,
            fetches: heap::list(),
        };
        let mut fetch_of = heap::map();
        for (place, counter) in counters.iter().enumerate() {
            let (source, slot) = match sources.origin(counter) {
                Some(&Origin::Meter { source, slot }) => (Some(source), slot),
                Some(&Origin::Papi { slot, .. }) => (None, slot),
                Some(Origin::Perf(_, Threads::All)) => {
                    reader.perf_of_all |= counter.into();
                    continue;
                }
                Some(Origin::Perf(_, Threads::Calling)) | None => {
                    reader.perf |= counter.into();
                    continue;
                }
            };
            reader.papi_slots |= Slots::from(source.is_none()) << slot;
            let fetches = &mut reader.fetches;
            let fetch = *fetch_of.entry(source).or_insert_with(|| {
                fetches.push(Fetch { meter: source.map(|s| meter::ALL[s]), places: heap::list() });
                fetches.len() - 1
            });
            fetches[fetch].places.push((place, slot));
        }
        reader
    }

    /// Lets go of the thread's groups, which are about to change.
    pub fn unbind(&mut self) {
        self.direct.clear();
        self.binding.unbind();
    }

    /// Finds its perf counters in the live schedule, unless it knows them already.
    pub fn bind(&mut self, pmu: &ThreadPmu, timestamps_serve: bool) {
        if self.perf.is_empty() || self.binding.is_bound() {
            return;
        }
        pmu.bind(&mut self.binding, self.perf, self.counters);
        if timestamps_serve && !pmu.is_multiplexed() && self.perf == self.counters {
            self.binding.shorten(&mut self.direct);
        }
    }

    /// Takes a reading by whatever means, system calls included. It cannot fail, but may mark
    /// counters as unknown. The thread's perf counters are read nearest to the scope, so that they
    /// do not count the calls to the other sources.
    #[inline(never)]
    pub fn read(&mut self, edge: Edge, shared: &mut Shared, out: &mut [u64]) {
        let Some(out) = out.get_mut(..layout::words(self.counters.len())) else { return };
        out[ENABLED] = 0;
        let has_perf = !self.perf.is_empty();
        if has_perf && edge == Edge::End {
            self.read_perf(edge, shared, out);
        }
        for fetch in &self.fetches {
            let gaps = match fetch.meter {
                Some(meter) => meter.fetch(&mut shared.counts),
                None => shared.papi.fetch(self.papi_slots, &mut shared.counts),
            };
            let suffers = |slot| fetch.meter.is_none_or(|meter| meter.suffers_gaps(slot));
            for &(place, slot) in &fetch.places {
                out[count_word(place)] = shared.counts[slot];
                out[not_counted_word(place)] = match gaps {
                    Some(gaps @ 1..) if suffers(slot) => gaps.wrapping_mul(GAP),
                    Some(_) => 0,
                    None => shared.failure(),
                };
            }
        }
        if let Some(process) = &mut self.process
            && process.read(!has_perf, &mut shared.group, out).is_none()
        {
            self.mark_unknown(self.perf_of_all, shared, out);
        }
        if has_perf && edge == Edge::Start {
            self.read_perf(edge, shared, out);
        }
        layout::sum_not_counted(out);
    }

    #[inline(never)]
    fn read_perf(&mut self, edge: Edge, shared: &mut Shared, out: &mut [u64]) {
        if self.binding.read(edge, &mut shared.group, out).is_none() {
            self.mark_unknown(self.perf, shared, out);
        }
    }

    #[cold]
    fn mark_unknown(&self, counters: CounterSet, shared: &mut Shared, out: &mut [u64]) {
        for place in counters.iter().map(|counter| self.counters.rank(counter)) {
            (out[count_word(place)], out[not_counted_word(place)]) = (0, shared.failure());
        }
    }
}
