//! One thread's counters.

use super::meter::{self, Counts, Meter};
use super::registry::{self, Origin};
use super::{LaneSet, Layout, Unavailable};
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

struct Reader {
    layout: Layout,
    /// How many open scopes have acquired it.
    users: usize,
    refusal: Option<Unavailable>,
    fetches: List<Fetch>,
}

/// One call to a [`Meter`], and where its slots go in a reading.
struct Fetch {
    source: &'static dyn Meter,
    slots_and_words: List<(usize, usize)>,
}

/// The counters of the thread that made it, for that thread alone.
///
/// A scope [`acquire`](Self::acquire)s a reader, [`read`](Self::read)s it at both ends, and
/// [`release`](Self::release)s it.
pub struct Counters {
    readers: List<Reader>,
    by_lanes: Map<LaneSet, ReaderId>,
    fetched: Counts,
    failures: u64,
}

impl Default for Counters {
    fn default() -> Self {
        Self::new()
    }
}

impl Counters {
    /// Opens nothing yet.
    pub fn new() -> Self {
        Counters {
            readers: heap::list(),
            by_lanes: heap::map(),
            fetched: Counts::default(),
            failures: 0,
        }
    }

    /// The reader of these lanes, or of as many as this thread can have.
    pub fn reader(&mut self, lanes: LaneSet) -> ReaderId {
        if let Some(&id) = self.by_lanes.get(&lanes) {
            return id;
        }
        let id = ReaderId(self.readers.len() as u32);
        let fetches = fetches(lanes);
        let layout = Layout::new(lanes, fetches.iter().any(|fetch| fetch.source.is_fallible()));
        self.readers.push(Reader { layout, users: 0, refusal: None, fetches });
        self.by_lanes.insert(lanes, id);
        id
    }

    /// The shape of the reader's readings, which never changes.
    #[inline]
    pub fn layout(&self, id: ReaderId) -> Layout {
        self.readers[id.index()].layout
    }

    /// Why the reader lacks lanes that were asked for, or why its reads fail.
    pub fn refusal(&self, id: ReaderId) -> Option<Unavailable> {
        self.readers[id.index()].refusal
    }

    /// Notes that a scope needs the reader, unless it is not counting: then
    /// [`activate`](Self::activate) it and try again.
    #[inline(always)]
    pub fn acquire(&mut self, id: ReaderId) -> bool {
        self.readers[id.index()].users += 1;
        true
    }

    /// Makes the reader count, beside those that are acquired.
    pub fn activate(&mut self, _id: ReaderId) {}

    /// Undoes one [`acquire`](Self::acquire).
    #[inline(always)]
    pub fn release(&mut self, id: ReaderId) {
        self.readers[id.index()].users -= 1;
    }

    /// The lanes of the readers that are acquired.
    pub fn in_use(&self) -> LaneSet {
        let acquired = self.readers.iter().filter(|reader| reader.users > 0);
        acquired.map(|reader| reader.layout.lanes()).collect()
    }

    /// Takes a reading of an acquired reader into `out`, which is [`Layout::words`] long.
    #[inline]
    pub fn read(&mut self, id: ReaderId, out: &mut [u64]) {
        let Reader { layout, fetches, .. } = &self.readers[id.index()];
        out.fill(0);
        for fetch in fetches.iter() {
            let gaps = fetch.source.fetch(&mut self.fetched);
            self.failures += u64::from(gaps.is_none());
            for &(slot, word) in &fetch.slots_and_words {
                out[word] = self.fetched[slot];
                if fetch.source.is_fallible() {
                    let lost = match gaps {
                        None => self.failures << 40,
                        Some(gaps) => gaps * u64::from(fetch.source.suffers_gaps(slot)),
                    };
                    out[layout.lost_word(word)] = lost;
                    out[layout.all_lost_word()] = out[layout.all_lost_word()].wrapping_add(lost);
                }
            }
        }
    }

    /// Whether all of the reader's lanes can count at once, beside those that are in use.
    pub fn fits(&mut self, id: ReaderId) -> Result<(), Unavailable> {
        self.refusal(id).map_or(Ok(()), Err)
    }
}

fn fetches(lanes: LaneSet) -> List<Fetch> {
    let all = meter::ALL.iter().enumerate().map(|(wanted, &source)| {
        let places =
            lanes.iter().enumerate().filter_map(|(word, lane)| match registry::origin(lane)? {
                Origin::Meter { source, slot } if source == wanted => Some((slot, word)),
                _ => None,
            });
        Fetch { source, slots_and_words: heap::collect(places) }
    });
    heap::collect(all.filter(|fetch| !fetch.slots_and_words.is_empty()))
}
