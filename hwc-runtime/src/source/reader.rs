//! A set of lanes that are read together, and the sources that they come from.

use super::layout::GAP;
use super::meter::{self, Counts, Meter, Slots};
use super::perf::{Binding, Direct, Pair, Reading};
use super::registry::{Origin, Sources};
use super::{LaneSet, Layout, Unavailable, papi};
use crate::heap::{self, List};

pub(super) struct Reader {
    /// The quickest way to read it, where it applies; `direct` is next, and `binding` the last.
    pub pair: Option<Pair>,
    direct: Option<Direct>,
    /// How many open scopes have acquired it.
    pub users: usize,
    /// A scope can begin with no change to the thread's counters.
    pub is_ready: bool,
    /// Its counters take turns or did not start, which may change once it is released.
    pub is_strained: bool,
    pub layout: Layout,
    /// Why it lacks lanes that were asked for.
    pub refusal: Option<Unavailable>,
    /// Why its last activation failed.
    pub failure: Option<Unavailable>,
    pub perf_lanes: LaneSet,
    binding: Option<Binding>,
    /// The binding before the last regrouping, which must not be read.
    former: Option<Binding>,
    pub papi_slots: Slots,
    fetches: List<Fetch>,
}

/// One call to a source, and the word and slot of each of its lanes.
struct Fetch {
    /// `None` for libpapi.
    meter: Option<&'static dyn Meter>,
    words: List<(usize, usize)>,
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
    pub fn new(sources: &Sources, lanes: LaneSet) -> Reader {
        let mut fetches: List<Fetch> = heap::list();
        let (mut perf_lanes, mut papi_slots, mut fetch_of) = (LaneSet::EMPTY, 0, heap::map());
        for (word, lane) in lanes.iter().enumerate() {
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
                fetches.push(Fetch { meter: source.map(|s| meter::ALL[s]), words: heap::list() });
                fetches.len() - 1
            });
            fetches[fetch].words.push((word, slot));
        }
        let is_fallible = |fetch: &Fetch| fetch.meter.is_none_or(|meter| meter.is_fallible());
        Reader {
            pair: None,
            direct: None,
            users: 0,
            is_ready: perf_lanes.is_empty() && papi_slots == 0,
            is_strained: false,
            layout: Layout::new(lanes, !perf_lanes.is_empty() || fetches.iter().any(is_fallible)),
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
        (self.pair, self.direct) = (None, None);
        self.former = self.binding.take();
    }

    pub fn needs_binding(&self) -> bool {
        self.binding.is_none() && !self.perf_lanes.is_empty()
    }

    pub fn bind(&mut self, mut binding: Option<Binding>) {
        if let (Some(new), Some(former)) = (&mut binding, self.former.take()) {
            new.succeed(&former);
        }
        self.direct = binding.as_ref().and_then(|binding| binding.direct(&self.layout));
        self.pair = self.direct.as_ref().and_then(Direct::pair);
        self.binding = binding;
    }

    /// Takes a reading without the [`Pair`].
    #[inline(never)]
    pub fn read(&mut self, desk: &mut Desk, out: &mut [u64]) {
        if self.direct.as_ref().and_then(|direct| direct.read(out)).is_none() {
            self.read_each_source(desk, out);
        }
    }

    #[inline(never)]
    fn read_each_source(&mut self, desk: &mut Desk, out: &mut [u64]) {
        let layout = &self.layout;
        let Some(out) = out.get_mut(..layout.words()) else { return };
        let binding = self.binding.as_mut();
        let bound = binding.and_then(|binding| binding.read(layout, &mut desk.group, out));
        if bound.is_none() && layout.is_timed() {
            out[layout.enabled_word()] = 0;
            for word in self.perf_lanes.iter().map(|lane| layout.lanes().rank(lane)) {
                (out[word], out[layout.lost_word(word)]) = (0, desk.failure());
            }
        }

        for fetch in &self.fetches {
            let gaps = match fetch.meter {
                Some(meter) => meter.fetch(&mut desk.counts),
                None => desk.papi.fetch(self.papi_slots, &mut desk.counts),
            };
            for &(word, slot) in &fetch.words {
                out[word] = desk.counts[slot];
                if layout.is_timed() {
                    let suffers = fetch.meter.is_none_or(|meter| meter.suffers_gaps(slot));
                    let lost = gaps.map(|gaps| gaps.wrapping_mul(GAP) * u64::from(suffers));
                    out[layout.lost_word(word)] = lost.unwrap_or_else(|| desk.failure());
                }
            }
        }
        layout.sum_lost_times(out);
    }
}
