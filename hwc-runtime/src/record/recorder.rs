//! The hot path: what a thread does at the two ends of a scope.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::catalog::SetId;
use super::clock;
use super::ledger::Ledger;
use super::log::Writer;
use super::names::Names;
use super::readers::Readers;
use super::sampler::Sampler;
use super::tag::{COUNTED, EXTRA, SKIPPED, Serial, Tag};
use crate::source::way::{INDIRECT, Way};
use crate::source::{Edge, Handle, ThreadCounters};

/// What only the thread itself uses. The hot fields are first, within reach of the shortest loads.
#[repr(C)]
pub struct Recorder {
    /// The serial of the first entry.
    origin: Serial,
    pub sampler: Sampler,
    pub counters: ThreadCounters,
    pub readers: Readers,
    pub names: Names,
    last_call: u64,
}

/// The first of 2^40 ids for async calls that no one else has.
pub fn new_call_range() -> u64 {
    static RANGES: AtomicU64 = AtomicU64::new(0);
    RANGES.fetch_add(1, Relaxed) << 40 | 1
}

impl Recorder {
    pub fn new(position: u64) -> Self {
        Self {
            counters: ThreadCounters::new(clock::is_quick()),
            readers: Readers::new(),
            sampler: Sampler::new(),
            names: Names::default(),
            origin: Serial::at(position),
            last_call: new_call_range(),
        }
    }

    /// An id that no other async call has.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new_call(&mut self) -> u64 {
        self.last_call += 1;
        self.last_call
    }
}

/// A thread's record, in use.
pub struct Local<'a> {
    pub log: Writer<'a, Ledger>,
    pub own: &'a mut Recorder,
}

impl Local<'_> {
    /// The record that will end a scope that begins now.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn next_leave(&self) -> Tag {
        Tag::leave(Serial::at(self.log.position()))
    }

    pub fn has_recorded(&self) -> bool {
        self.next_leave().serial() != self.own.origin
    }

    /// Appends a record that has no counters, with no call, unless the log is full or the clock slow.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn append_quickly(&mut self, tag: Tag, [first, second]: [u64; 2]) -> Option<()> {
        let ticks = || if tag.has(SKIPPED) { 0 } else { clock::quickly() };
        if tag.has(EXTRA) {
            self.log.append_quickly(|| [tag.0, ticks(), first, second])
        } else {
            self.log.append_quickly(|| [tag.0, ticks()])
        }
    }

    /// Appends such a record in any case, in the log's slack if need be.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn append_timed(&mut self, tag: Tag, [first, second]: [u64; 2]) {
        let ticks = if tag.has(SKIPPED) { 0 } else { clock::now() };
        if tag.has(EXTRA) {
            self.log.append([tag.0, ticks, first, second]);
        } else {
            self.log.append([tag.0, ticks]);
        }
    }

    /// Begins a scope that reads no counters, unless the log is full, or it cannot be `QUICK`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn enter_timed<const QUICK: bool>(&mut self, tag: Tag, work: [u64; 2]) -> Option<Tag> {
        let leave = self.next_leave().with(tag.flags() & SKIPPED);
        match QUICK {
            true => self.append_quickly(tag, work)?,
            false => (!self.log.is_full()).then(|| self.append_timed(tag, work))?,
        }
        Some(leave)
    }

    /// Begins a call that sampling skips, if one is due and the log is not full.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn enter_skipped(&mut self, state: Tag) -> Option<Tag> {
        let leave = self.next_leave().with(SKIPPED);
        let skips = self.own.sampler.skips_due(state.key().point())?;
        self.log.append_unless_full([state.skipped().0, 0])?;
        *skips -= 1;
        Some(leave)
    }

    /// Begins a scope that reads counters, unless it needs preparing or cannot be read this way.
    /// `is_vetted` says that its cost is known in all lanes that would count it.
    #[cfg_attr(not(debug_assertions), inline(always))]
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
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn join(&mut self, tag: Tag) -> Option<Tag> {
        let reader = self.own.counters.handle::<INDIRECT>(tag.key().set().reader())?;
        enter_with(&mut self.log, reader, tag, [0; 2])
    }

    /// Ends a scope that reads counters, if they can be read this way, and says whether the log is full.
    #[cfg_attr(not(debug_assertions), inline(always))]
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
}

/// Begins a scope on `reader`, and gives the record that will end it.
#[cfg_attr(not(debug_assertions), inline(always))]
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

#[cfg_attr(not(debug_assertions), inline(always))]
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
