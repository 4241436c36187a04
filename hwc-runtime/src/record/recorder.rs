//! The hot path: what a thread does at the two ends of a scope.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::catalog::{self, SetId};
use super::clock;
use super::ledger::Ledger;
use super::log::Writer;
use super::names::Names;
use super::sampler::Sampler;
use super::tag::{COUNTED, EXTRA, SKIPPED, Serial, Tag};
use crate::heap::{self, List, Map};
use crate::source::way::{INDIRECT, Way};
use crate::source::{Counters, Edge, Handle, LaneSet};

/// What only the thread itself uses. The hot fields are first, within reach of the shortest loads.
#[repr(C)]
pub struct Recorder {
    /// The serial of the first entry.
    origin: Serial,
    pub sampler: Sampler,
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
    pub names: Names,
    last_call: u64,
}

/// How the thread reads one lane set.
#[derive(Clone, Copy)]
pub struct Reader {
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
            counters: Counters::new(clock::is_quick()),
            readers: heap::list(),
            sets: heap::list(),
            unions: heap::map(),
            repeatable: LaneSet::EMPTY,
            calibrated: LaneSet::EMPTY,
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
        let reader = *self.reader(set)?;
        self.counters.clear(set.reader(), reader.calibrated.covers(self.repeatable));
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
    /// The record that will end a scope that begins now.
    #[inline(always)]
    fn next_leave(&self) -> Tag {
        Tag::leave(Serial::at(self.log.position()))
    }

    pub fn has_recorded(&self) -> bool {
        self.next_leave().serial() != self.own.origin
    }

    /// Appends a record that has no counters, with no call, unless the log is full or the clock slow.
    #[inline(always)]
    pub fn append_quickly(&mut self, tag: Tag, [first, second]: [u64; 2]) -> Option<()> {
        let ticks = || if tag.has(SKIPPED) { 0 } else { clock::quickly() };
        if tag.has(EXTRA) {
            self.log.append_quickly(|| [tag.0, ticks(), first, second])
        } else {
            self.log.append_quickly(|| [tag.0, ticks()])
        }
    }

    /// Appends such a record in any case, in the log's slack if need be.
    #[inline(always)]
    pub fn append_timed(&mut self, tag: Tag, [first, second]: [u64; 2]) {
        let ticks = if tag.has(SKIPPED) { 0 } else { clock::now() };
        if tag.has(EXTRA) {
            self.log.append([tag.0, ticks, first, second]);
        } else {
            self.log.append([tag.0, ticks]);
        }
    }

    /// Begins a scope that reads no counters, unless the log is full, or it cannot be `QUICK`.
    #[inline(always)]
    pub fn enter_timed<const QUICK: bool>(&mut self, tag: Tag, work: [u64; 2]) -> Option<Tag> {
        let leave = self.next_leave().with(tag.flags() & SKIPPED);
        match QUICK {
            true => self.append_quickly(tag, work)?,
            false => (!self.log.is_full()).then(|| self.append_timed(tag, work))?,
        }
        Some(leave)
    }

    /// Begins a call that sampling skips, if one is due and the log is not full.
    #[inline(always)]
    pub fn enter_skipped(&mut self, state: Tag) -> Option<Tag> {
        let leave = self.next_leave().with(SKIPPED);
        let skips = self.own.sampler.skips_due(state.key().point())?;
        self.log.append_unless_full([state.skipped().0, 0])?;
        *skips -= 1;
        Some(leave)
    }

    /// Begins a scope that reads counters, unless it needs preparing or cannot be read this way.
    /// `is_vetted` says that its cost is known in all lanes that would count it.
    #[inline(always)]
    pub fn enter_counted<const WAY: Way>(
        &mut self,
        tag: Tag,
        work: [u64; 2],
        is_vetted: bool,
    ) -> Option<Tag> {
        let reader = self.own.counters.ready::<WAY>(tag.key().set().reader(), is_vetted)?;
        if self.log.is_full() {
            return None;
        }
        enter_with(&mut self.log, reader, tag, work)
    }

    /// Begins a scope on a reader that an open scope is using, in the log's slack if need be.
    #[inline(always)]
    pub fn join(&mut self, tag: Tag) -> Option<Tag> {
        let reader = self.own.counters.handle::<INDIRECT>(tag.key().set().reader())?;
        enter_with(&mut self.log, reader, tag, [0; 2])
    }

    /// Ends a scope that reads counters, if they can be read this way, and says whether the log is full.
    #[inline(always)]
    pub fn leave_counted<const WAY: Way>(
        &mut self,
        tag: Tag,
        set: SetId,
        extra: [u64; 2],
    ) -> Option<bool> {
        let mut reader = self.own.counters.handle::<WAY>(set.reader())?;
        // A guard from before a fork has acquired none of this record's readers.
        if tag.serial() < self.own.origin && (WAY != INDIRECT || tag.serial() != Serial::INNERMOST)
        {
            return None;
        }
        if append_reading(&mut self.log, &mut reader, Edge::End, tag, extra).is_none()
            && WAY != INDIRECT
        {
            return None;
        }
        if reader.release() {
            self.own.counters.review();
        }
        Some(self.log.is_full())
    }

    /// Makes the thread's reader of `set` if need be, and switches it on.
    pub fn activate(&mut self, set: SetId) {
        let known = self.own.reader(set).copied();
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
        if reader.was_crowded && !counters.is_crowded() {
            let calibrated = LaneSet::EMPTY;
            counters.clear(id, false);
            let afresh = Reader { calibrated, was_crowded: false, ..reader };
            self.own.readers[set.index()] = Some(afresh);
        }
        if let Some(cause) = counters.refusal(id) {
            let refusal = (catalog::lock().lanes(set) - reader.lanes, cause);
            let refusals = &mut self.log.drain().consumer.refusals;
            refusals.extend(Some(refusal).filter(|refusal| !refusals.contains(refusal)));
        }
    }

    fn add_reader(&mut self, set: SetId) -> Reader {
        let own = &mut *self.own;
        let wanted = catalog::lock().lanes(set);
        own.counters.add_reader(set.reader(), wanted);
        let lanes = own.counters.lanes(set.reader());
        self.log.drain().consumer.add_set(set, lanes);
        self.log.allow_filling();
        self.log.set_limits(super::thread::SLACK, clock::is_quick());

        let reader = Reader { calibrated: LaneSet::EMPTY, was_crowded: true, lanes };
        own.readers.resize(own.readers.len().max(set.index() + 1), None);
        own.readers[set.index()] = Some(reader);
        let repeatable: LaneSet = lanes.iter().filter(|lane| lane.repeatable()).collect();
        own.sets.insert(if repeatable.is_empty() { own.sets.len() } else { 0 }, set);
        if !own.repeatable.covers(repeatable) {
            own.repeatable |= repeatable;
            own.sets.iter().for_each(|set| own.counters.clear(set.reader(), false));
        }
        reader
    }
}

/// Begins a scope on `reader`, and gives the record that will end it.
#[inline(always)]
fn enter_with<const WAY: Way>(
    log: &mut Writer<'_, Ledger>,
    mut reader: Handle<'_, WAY>,
    tag: Tag,
    work: [u64; 2],
) -> Option<Tag> {
    let (serial, words) = (Serial::at(log.position()), reader.words());
    append_reading(log, &mut reader, Edge::Start, tag.longer(words), work)?;
    reader.acquire();
    Some(Tag::leave(serial).with(COUNTED).longer(words))
}

#[inline(always)]
fn append_reading<const WAY: Way>(
    log: &mut Writer<'_, Ledger>,
    reader: &mut Handle<'_, WAY>,
    edge: Edge,
    tag: Tag,
    extra: [u64; 2],
) -> Option<()> {
    log.append_with(
        tag.head() + reader.words(),
        #[inline(always)]
        |record| {
            let (head, reading) = record.split_at_mut_checked(tag.head())?;
            if let [_, _, first, second] = head {
                [*first, *second] = extra;
            }
            (head[0], head[1]) = (tag.0, reader.read(edge, reading, clock::now)?);
            Some(())
        },
    )
}
