//! What a snapshot or a reset does to a thread's recorder, while the thread is kept out of it.
//!
//! The work depends on the depth of the thread's stack, and not on the size of its tree.

use super::descriptor::CategoryId;
use super::flags::*;
use super::names::Names;
use super::nodes::Nodes;
use super::open::Token;
use super::overhead::Class;
use super::partial::{Ending, PartialSums};
use super::recorder::{Epoch, Lifted, Recorder};
use super::sums::Sums;
use crate::heap::{self, Boxed, List, Map};
use crate::process::clock;
use crate::source::{CounterSet, Unavailable};

/// Which of a thread's limits have been reached.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub nodes: bool,
    pub depth: bool,
    pub open_scopes: bool,
}

/// What a thread has recorded since the last snapshot.
pub struct Harvest {
    pub finished: List<Boxed<Sums>>,
    /// Its open scopes, as if they ended now.
    pub open: List<Boxed<Sums>>,
    /// Each class's [`ticks`](Class::ticks).
    costs: List<[i64; 3]>,
    /// All the ticks that were hwc's own.
    pub overhead: i64,
    pub refusals: List<(CounterSet, Unavailable)>,
    pub limits: Limits,
}

/// What a reset takes from a recorder, to be freed once the thread may go on.
pub type Discarded = (Nodes, List<Boxed<Sums>>, Names);

impl Harvest {
    /// Completes the sums, which takes too long to do while the thread waits.
    pub fn settle(&mut self) {
        for sums in self.finished.iter_mut().chain(self.open.iter_mut()) {
            sums.begin_step(0);
            let [inner, outer, skipped] = self.costs[sums.class].map(|ticks| ticks as f64);
            let resumed =
                sums.more.as_ref().map_or(0, |more| more.polls.saturating_sub(sums.calls()));
            let measured = (sums.measured + sums.recursive[0] + resumed) as f64;
            let skips = (sums.skipped + sums.recursive[1]) as f64;
            sums.overhead = [measured * inner, measured * outer + skips * skipped];
        }
    }
}

impl Recorder {
    /// Takes the sums away. A thread can read only its own counters, so `is_owner` says whether
    /// open scopes have counts. The owner must have paused.
    pub fn harvest(&mut self, is_owner: bool) -> Harvest {
        self.drain();
        self.add_skipped();
        let finished = std::mem::take(&mut self.sums);
        let open = self.close_copies(is_owner);
        self.timeline.iter_mut().for_each(|timeline| timeline.flush());
        let excluded = self.open.running.time.excluded;
        Harvest {
            finished,
            open,
            costs: heap::collect(self.classes.iter().map(Class::ticks)),
            overhead: excluded - std::mem::replace(&mut self.reported_overhead, excluded),
            refusals: self.event_sets.refusals.clone(),
            limits: Limits {
                nodes: self.nodes.is_full,
                depth: self.nodes.is_too_deep,
                open_scopes: self.has_too_many_open,
            },
        }
    }

    /// The sums that the open scopes would have if they ended now.
    fn close_copies(&mut self, is_owner: bool) -> List<Boxed<Sums>> {
        let now = self.paused_at.unwrap_or_else(clock::now);
        let close = |recorder: &mut Self| recorder.close_so_far(now, is_owner, None);
        for detached in heap::collect(self.detached.values().cloned()).into_inner() {
            self.close_detached(detached, |recorder| {
                let is_worker = has(recorder.open.frames.top()?.flags, WORKER);
                recorder.restore_parent();
                is_worker.then(|| recorder.end_region());
                close(recorder)
            });
        }
        if self.open.frames.len() > 0 {
            let open = self.open.clone();
            while self.open.frames.len() > 0 {
                close(self);
            }
            self.open = open;
            self.drain();
        }
        std::mem::take(&mut self.sums)
    }

    /// Closes the innermost frame as a call that is still open.
    fn close_so_far(&mut self, now: u64, is_owner: bool, ending: Option<Ending<'_>>) -> Option<()> {
        let frame = *self.open.frames.top()?;
        self.recall_reading(is_owner, OPEN);
        let ticks = self.close_top(now, ending)?;
        if has(frame.flags, OBSERVED) {
            let observation = self.observations.iter().rfind(|known| known.token == frame.token);
            if let Some(balance) = observation.and_then(|known| known.parallel?.so_far(ticks)) {
                self.sums_of(frame.node).more().balance.merge(balance);
            }
        }
        if self.buffer.is_full() {
            self.drain();
        }
        Some(())
    }

    /// Adds what an open `Counter` has used so far to `sums`. The owner must have paused.
    pub fn add_so_far(&mut self, token: Token, sums: &mut PartialSums) -> Option<()> {
        let index = self.open.frames.items().iter().rposition(|frame| frame.token == token)?;
        self.drain();
        let (open, kept) = (self.open.clone(), std::mem::take(&mut self.sums));
        let (timeline, now) = (self.timeline.take(), self.paused_at.unwrap_or(0));
        while self.open.frames.len() > index + 1 {
            self.close_so_far(now, true, None);
        }
        self.close_so_far(now, true, Some(Ending { flags: 0, flops: 0.0, sums }));
        self.buffer.clear();
        (self.open, self.sums, self.timeline) = (open, kept, timeline);
        Some(())
    }

    /// Forgets all that has been recorded, and has the open scopes go on from now. Their categories
    /// are added to `open`.
    pub fn reset(
        &mut self,
        epoch: Epoch,
        is_owner: bool,
        open: &mut Map<CategoryId, ()>,
    ) -> Discarded {
        self.drain();
        let lifted = self.lift_from(0);
        let discarded = (
            std::mem::take(&mut self.nodes),
            std::mem::take(&mut self.sums),
            std::mem::take(&mut self.names),
        );
        self.timeline.iter_mut().for_each(|timeline| timeline.forget_nodes());
        self.workers.contexts.clear();
        self.observations.iter_mut().for_each(|observation| observation.cpu = None);
        self.observations.retain(|known| known.parallel.is_some() && known.ended.is_none());
        (self.epoch, self.observing_ticks, self.has_too_many_open) = (epoch, 0, false);
        self.reported_overhead = self.open.running.time.excluded;

        let mut detached = std::mem::take(&mut self.detached);
        for scope in detached.values_mut() {
            self.cut(scope, is_owner, open);
        }
        self.detached = detached;
        for mut scope in lifted.into_inner() {
            self.cut(&mut scope, is_owner, open);
            self.lower(scope);
            // A skipped call is counted when it begins, and that has been forgotten.
            if let Some(frame) = self.open.frames.top().filter(|frame| has(frame.flags, SKIPPED)) {
                let (node, is_recursive) = (frame.node, has(frame.flags, RECURSIVE));
                self.count_skipped(node, is_recursive);
            }
        }
        discarded
    }

    /// Makes a scope begin now.
    fn cut(&mut self, scope: &mut Lifted, is_owner: bool, open: &mut Map<CategoryId, ()>) {
        open.insert(scope.row.descriptor.category(), ());
        let frame = &mut scope.frame;
        frame.start = self.paused_at.unwrap_or_else(clock::now);
        frame.flags = frame.flags & !(INHERITS | RESUMED) | CUT;
        if has(frame.flags, COUNTED) {
            if is_owner && self.event_sets.recall(scope.event_set) {
                let words = scope.reading.len();
                scope.reading.copy_from_slice(&self.event_sets.reading[..words]);
                frame.flags &= !UNCOUNTED;
            } else {
                frame.flags |= UNCOUNTED;
            }
        }
        let is_detached = has(frame.flags, DETACHED);
        self.each_mark(scope, |mark, running, _| {
            *mark = *running;
            mark.attributed = if is_detached { 0 } else { mark.attributed };
        });
    }
}
