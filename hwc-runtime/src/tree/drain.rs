//! From the buffer of finished calls to the sums.

use super::arena::{Arena, Id};
use super::buffer::{Count, Details, FinishedCall};
use super::flags::*;
use super::nodes::Node;
use super::observe::LONG_CALL_NS;
use super::overhead::Class;
use super::recorder::{Epoch, Recorder};
use super::sums::Sums;
use crate::heap::{self, Boxed, List};
use crate::process::{clock, settings};

/// The flags of calls that are not simply measured from start to end, in one part.
const UNUSUAL: Flags =
    !(RECURSIVE | COUNTED | DECLARES | INHERITS | BY_HAND | SLOW_CLOCK | ATTRIBUTED);
/// How many calls it takes to prove a scope short enough to mute.
const CALLS_TO_MUTE: u64 = 32;

impl Recorder {
    /// Adds the buffer's calls to the sums. It allocates, and any thread may call it.
    pub fn drain(&mut self) {
        let mut counts = self.buffer.counts.items();
        for (call, details) in self.buffer.calls() {
            let node = &mut self.nodes.list[call.node];
            let sums = sums_of(&mut self.sums, node, call.node, &self.classes);
            if call.end >= sums.step_end {
                begin_step(sums, node, call.end, call.time.total, self.epoch);
            }
            // The compiler drops the tests of the flags that each of these masks away.
            match call.flags {
                flags @ (0 | RECURSIVE) => sums.add(call, flags & RECURSIVE, details, &mut counts),
                flags if !has(flags, UNUSUAL) => add_usual(sums, call, details, &mut counts),
                _ => add_any(sums, call, details, &mut counts),
            }
        }
        if let Some(timeline) = &mut self.timeline {
            timeline.write(&self.buffer, &self.nodes.list, &self.classes);
        }
        let settings = settings::loaded().filter(|_| self.probe_flags.is_none());
        if let Some(Ok(limit)) = settings.and_then(|settings| settings.mute_below) {
            self.mute_below(limit / clock::nanoseconds_per_tick());
        }
        self.buffer.clear();
    }

    /// Drains the buffer if it is full, and then says how often it has been.
    pub fn drain_if_full(&mut self) -> Option<u64> {
        self.buffer.is_full().then(|| self.drain())?;
        self.drains += 1;
        Some(self.drains)
    }

    pub(super) fn sums_of(&mut self, node: Id<Node>) -> &mut Sums {
        sums_of(&mut self.sums, &mut self.nodes.list[node], node, &self.classes)
    }

    /// Moves the calls that nodes have skipped to their sums.
    pub(super) fn add_skipped(&mut self) {
        for at in 0..self.nodes.sampled.len() {
            self.add_skipped_of(self.nodes.sampled[at]);
        }
    }

    fn add_skipped_of(&mut self, node: Id<Node>) {
        let sampler = &mut self.nodes.list[node].sampler;
        let (is_muted, [outermost, recursive]) =
            (sampler.is_muted(), std::mem::take(&mut sampler.skipped));
        if outermost + recursive > 0 {
            let sums = self.sums_of(node);
            sums.skipped += outermost;
            sums.recursive[1] += recursive;
            sums.muted += if is_muted { outermost + recursive } else { 0 };
        }
    }

    /// Stops measuring the nodes in the buffer whose calls take fewer ticks than this on average.
    fn mute_below(&mut self, ticks: f64) {
        let exempt = SKIPPED | RECURSIVE | WORKER | BY_HAND | OPEN;
        let calls = self.buffer.calls().filter(|(call, _)| !has(call.flags, exempt));
        let is_short = |&index: &Id<Node>| {
            let node = &self.nodes.list[index];
            let Sums { measured, time, .. } = &*self.sums[node.sums as usize];
            *measured >= CALLS_TO_MUTE && (time.total as f64) < ticks * *measured as f64
        };
        for &index in &heap::collect(calls.map(|(call, _)| call.node).filter(is_short)) {
            self.add_skipped_of(index);
            let node = &mut self.nodes.list[index];
            self.nodes.sampled.extend((!has(node.flags, SAMPLED)).then_some(index));
            node.flags |= SAMPLED;
            node.sampler.mute();
        }
    }
}

#[inline(never)]
fn add_usual(sums: &mut Sums, call: &FinishedCall, details: &Details, counts: &mut &[Count]) {
    sums.add(call, call.flags & !UNUSUAL, details, counts);
}

#[inline(never)]
fn add_any(sums: &mut Sums, call: &FinishedCall, details: &Details, counts: &mut &[Count]) {
    sums.add(call, call.flags, details, counts);
}

/// A snapshot takes the list of sums away and leaves the nodes alone, so a node's index into the
/// list holds only if the sums there name the node.
#[cfg_attr(not(debug_assertions), inline(always))]
fn sums_of<'a>(
    all: &'a mut List<Boxed<Sums>>,
    node: &mut Node,
    index: Id<Node>,
    classes: &Arena<Class>,
) -> &'a mut Sums {
    if all.get(node.sums as usize).is_some_and(|sums| sums.node == index) {
        return &mut all[node.sums as usize];
    }
    add_sums(all, node, index, classes)
}

#[cold]
fn add_sums<'a>(
    all: &'a mut List<Boxed<Sums>>,
    node: &mut Node,
    index: Id<Node>,
    classes: &Arena<Class>,
) -> &'a mut Sums {
    let row = node.row(classes);
    node.sums = all.len() as u32;
    all.push(heap::boxed(Sums::new(index, classes.number(node.class), row, node.options)));
    &mut all[node.sums as usize]
}

/// Moves a node's series on to the step in which a call of `ticks` has ended.
#[cold]
fn begin_step(sums: &mut Sums, node: &mut Node, end: u64, ticks: i64, epoch: Epoch) {
    let tick = clock::nanoseconds_per_tick();
    let time = (end.saturating_sub(epoch.origin) as f64 * tick) as u64;
    let left = sums.series.reach(time) - time;
    sums.step_end = end + (left as f64 / tick) as u64 + 1;
    sums.begin_step(time);
    if ticks as f64 * tick >= LONG_CALL_NS && !has(node.flags, WORKER | ASYNC) {
        node.flags |= OBSERVE_NEXT;
    }
}
