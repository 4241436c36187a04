//! The hot path: what a thread does at the two ends of a scope.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::catalog::{self, SetId};
use super::clock;
use super::ledger::Ledger;
use super::ledger::stats::Work;
use super::log::Writer;
use super::names::Names;
use super::sampler::Sampler;
use super::tag::{COUNTED, EXTRA, SKIPPED, Serial, Tag};
use crate::heap::{self, List, Map};
use crate::source::{Counters, LaneSet, ReaderId};

/// What only the thread itself uses.
pub struct Recorder {
    pub counters: Counters,
    /// By lane set.
    pub readers: List<Option<Reader>>,
    /// The sets that have readers, those with repeatable lanes first.
    pub sets: List<SetId>,
    /// The sets that regions have needed.
    pub unions: Map<LaneSet, SetId>,
    /// All the repeatable lanes of those readers.
    pub repeatable: LaneSet,
    /// The lanes in which the costs that need no reader are known.
    pub calibrated: LaneSet,
    /// The set of the counters' express reader, if they have one.
    express: SetId,
    /// The same, while its reader `is_calibrated`.
    calibrated_express: SetId,
    pub sampler: Sampler,
    pub names: Names,
    /// The serial of the first entry.
    origin: Serial,
    last_call: u64,
}

/// How the thread reads one lane set.
#[derive(Clone, Copy)]
pub struct Reader {
    pub id: ReaderId,
    pub words: usize,
    /// Whether `calibrated` is known to have all of the thread's repeatable lanes.
    pub is_calibrated: bool,
    /// The lanes in which the cost of its scopes is known.
    pub calibrated: LaneSet,
    /// Whether that was found while counters were multiplexed, when a reading costs more.
    pub was_crowded: bool,
    pub lanes: LaneSet,
}

/// The first of 2^40 ids for async calls that no one else has.
pub fn new_call_range() -> u64 {
    static RANGES: AtomicU64 = AtomicU64::new(0);
    RANGES.fetch_add(1, Relaxed) << 40 | 1
}

impl Recorder {
    pub fn new(position: u64) -> Self {
        Self {
            counters: Counters::new(),
            readers: heap::list(),
            sets: heap::list(),
            unions: heap::map(),
            repeatable: LaneSet::EMPTY,
            calibrated: LaneSet::EMPTY,
            express: SetId::NONE,
            calibrated_express: SetId::NONE,
            sampler: Sampler::new(),
            names: Names::default(),
            origin: Serial::at(position),
            last_call: new_call_range(),
        }
    }

    #[inline(always)]
    pub fn reader(&self, set: SetId) -> Option<&Reader> {
        self.readers.get(set.index())?.as_ref()
    }

    /// An id that no other async call has.
    #[inline(always)]
    pub fn new_call(&mut self) -> u64 {
        self.last_call += 1;
        self.last_call
    }

    /// The lanes in which a scope of `set` would add a cost that is not yet known, and all those
    /// that it would add to.
    #[cold]
    pub fn uncalibrated(&mut self, set: SetId) -> Option<LaneSet> {
        let reader = self.readers.get_mut(set.index())?.as_mut()?;
        reader.is_calibrated = reader.calibrated.covers(self.repeatable);
        if reader.is_calibrated && set == self.express {
            self.calibrated_express = set;
        }
        let watching = (self.counters.in_use() | reader.lanes) & self.repeatable;
        (!reader.calibrated.covers(watching)).then_some(watching)
    }
}

/// A thread's record, in use.
pub struct Local<'a> {
    pub log: Writer<'a, Ledger>,
    pub own: &'a mut Recorder,
}

impl Local<'_> {
    /// Begins a scope that has nothing but a clock reading, unless the log is full.
    #[inline(always)]
    pub fn enter_plain(&mut self, tag: Tag, ticks: u64) -> Option<Tag> {
        let leave = Tag::leave(Serial::at(self.log.position()));
        self.log.append_unless_full([tag.0, ticks]).then_some(leave)
    }

    /// Begins a call that sampling skips, if one is due and the log is not full.
    #[inline(always)]
    pub fn enter_skipped(&mut self, tag: Tag, thinned: bool) -> Option<Tag> {
        let skips = self.own.sampler.skips_due(tag.key().point(), thinned)?;
        let leave = Tag::leave(Serial::at(self.log.position())).with(SKIPPED);
        if !self.log.append_unless_full([tag.without(COUNTED).0, 0]) {
            return None;
        }
        *skips -= 1;
        Some(leave)
    }

    /// Begins a scope that reads no counters.
    #[inline(always)]
    pub fn enter_timed(&mut self, tag: Tag, work: Work) -> Tag {
        let leave = Tag::leave(Serial::at(self.log.position())).with(tag.flags() & SKIPPED);
        let ticks = if tag.has(SKIPPED) { 0 } else { clock::now() };
        if tag.has(EXTRA) {
            self.log.append([tag.0, ticks, work[0].to_bits(), work[1].to_bits()]);
        } else {
            self.log.append([tag.0, ticks]);
        }
        leave
    }

    /// Whether no preparation would let a scope of `set` take the express way.
    #[inline(always)]
    pub fn is_ordinary(&self, set: SetId) -> bool {
        if set == self.own.express {
            self.own.counters.is_express_strained()
        } else {
            self.own.reader(set).is_some()
        }
    }

    /// Whether a scope of `set` can begin by [`enter_express`](Self::enter_express).
    pub fn may_go_express(&mut self, set: SetId) -> bool {
        set == self.own.express
            && !self.log.is_full()
            && self.own.counters.is_express_open()
            && (set == self.own.calibrated_express || self.own.uncalibrated(set).is_none())
    }

    /// Does what [`acquire_and_enter`](Self::acquire_and_enter) does, for the express set alone,
    /// with fixed lengths and no call. `is_vetted` says that `may_go_express` has just agreed.
    #[inline(always)]
    pub fn enter_express(&mut self, tag: Tag, work: Work, is_vetted: bool) -> Option<Tag> {
        if !(tag.key().set() == self.own.calibrated_express || is_vetted) || self.log.is_full() {
            return None;
        }
        let reading = self.own.counters.acquire_express()?;
        let leave = Tag::leave(Serial::at(self.log.position())).with(COUNTED).longer(reading.len());
        let ticks = clock::cpu_ticks();
        self.append_express(tag.longer(reading.len()), ticks, work.map(f64::to_bits), reading);
        Some(leave)
    }

    /// Does what [`leave`](Self::leave) does, if `set` is the express set and can be read.
    #[inline(always)]
    pub fn leave_express(&mut self, tag: Tag, set: SetId, extra: [u64; 2]) -> Option<bool> {
        if set != self.own.express || tag.serial() < self.own.origin {
            return None;
        }
        let ticks = clock::cpu_ticks();
        let reading = self.own.counters.release_express()?;
        self.append_express(tag, ticks, extra, reading);
        Some(self.log.is_full())
    }

    #[inline(always)]
    fn append_express(&mut self, tag: Tag, ticks: u64, [x, y]: [u64; 2], reading: [u64; 6]) {
        let [a, b, c, d, e, f] = reading;
        if tag.has(EXTRA) {
            self.log.append([tag.0, ticks, x, y, a, b, c, d, e, f]);
        } else {
            self.log.append([tag.0, ticks, a, b, c, d, e, f]);
        }
    }

    /// Begins a scope that reads counters, unless they must be prepared first.
    #[inline(always)]
    pub fn acquire_and_enter(&mut self, tag: Tag, work: Work) -> Option<Tag> {
        let set = tag.key().set();
        let &Reader { id, words, is_calibrated, .. } = self.own.reader(set)?;
        let ready = is_calibrated || self.own.uncalibrated(set).is_none();
        if ready && self.own.counters.acquire(id) {
            Some(self.enter_counted(tag, id, words, work))
        } else {
            None
        }
    }

    /// The counters are read outside the clock, so that the time leaves out their system calls.
    #[inline(always)]
    pub fn enter_counted(&mut self, tag: Tag, id: ReaderId, words: usize, work: Work) -> Tag {
        let leave = Tag::leave(Serial::at(self.log.position())).with(COUNTED).longer(words);
        let (head, tag) = (tag.head(), tag.longer(words));
        self.log.append_with(
            head + words,
            #[inline(always)]
            |record| {
                let (record, reading) = record.split_at_mut(head);
                record[0] = tag.0;
                if let [_, _, flops, bytes] = record {
                    [*flops, *bytes] = work.map(f64::to_bits);
                }
                self.own.counters.read(id, reading);
                record[1] = clock::now();
            },
        );
        leave
    }

    /// Ends a scope, and says whether the log is now full.
    #[inline(always)]
    pub fn leave(&mut self, tag: Tag, set: SetId, ticks: u64, extra: [u64; 2]) -> bool {
        if tag.has(COUNTED) {
            // A guard from before a fork has acquired none of this record's readers.
            let is_ours = tag.serial() >= self.own.origin || tag.serial() == Serial::INNERMOST;
            let Some(&Reader { id, words, .. }) = self.own.reader(set).filter(|_| is_ours) else {
                return false;
            };
            let head = tag.head();
            self.log.append_with(
                head + words,
                #[inline(always)]
                |record| {
                    let (record, reading) = record.split_at_mut(head);
                    self.own.counters.read(id, reading);
                    (record[0], record[1]) = (tag.0, ticks);
                    if let [_, _, first, second] = record {
                        [*first, *second] = extra;
                    }
                },
            );
            self.own.counters.release(id);
        } else if !tag.has(EXTRA) {
            self.log.append([tag.0, ticks]);
        } else {
            self.log.append([tag.0, ticks, extra[0], extra[1]]);
        }
        self.log.is_full()
    }

    /// The thread's reader of `set`, made if need be, and switched on.
    pub fn activate(&mut self, set: SetId) -> Reader {
        let known = self.own.reader(set).copied();
        let reader = known.unwrap_or_else(|| self.add_reader(set));
        let counters = &mut self.own.counters;
        if !counters.acquire(reader.id) {
            counters.activate(reader.id);
            if !counters.acquire(reader.id) {
                return reader;
            }
        }
        if known.is_none() && !catalog::lock().read_costs.contains_key(&set) {
            let mut reading = heap::collect(std::iter::repeat_n(0, reader.words));
            let cost = clock::cost_of(1, || counters.read(reader.id, &mut reading));
            catalog::lock().read_costs.insert(set, cost);
        }
        if reader.was_crowded && !counters.is_crowded() {
            let calibrated = LaneSet::EMPTY;
            let afresh = Reader { is_calibrated: false, calibrated, was_crowded: false, ..reader };
            self.own.readers[set.index()] = Some(afresh);
        }
        counters.release(reader.id);
        if let Some(cause) = counters.refusal(reader.id) {
            let refusal = (catalog::lock().lanes(set) - reader.lanes, cause);
            let refusals = &mut self.log.drain().consumer.refusals;
            refusals.extend(Some(refusal).filter(|refusal| !refusals.contains(refusal)));
        }
        reader
    }

    fn add_reader(&mut self, set: SetId) -> Reader {
        let own = &mut *self.own;
        let wanted = catalog::lock().lanes(set);
        let id = own.counters.reader(wanted);
        if clock::without_a_call().is_some() && own.counters.make_express(id) {
            own.express = set;
        }
        let layout = own.counters.layout(id);
        self.log.drain().consumer.add_set(set, layout);
        self.log.allow_filling();
        if layout.witness().is_some() {
            self.log.keep_slack(super::thread::SLACK);
        }

        let (lanes, words) = (layout.lanes(), layout.words());
        let reader = Reader {
            id,
            words,
            is_calibrated: false,
            calibrated: LaneSet::EMPTY,
            was_crowded: true,
            lanes,
        };
        own.readers.resize(own.readers.len().max(set.index() + 1), None);
        own.readers[set.index()] = Some(reader);
        let repeatable: LaneSet = lanes.iter().filter(|lane| lane.repeatable()).collect();
        own.sets.insert(if repeatable.is_empty() { own.sets.len() } else { 0 }, set);
        if !own.repeatable.covers(repeatable) {
            own.repeatable |= repeatable;
            own.readers.iter_mut().flatten().for_each(|reader| reader.is_calibrated = false);
            own.calibrated_express = SetId::NONE;
        }
        reader
    }
}
