//! Scopes that end while later ones are still open.
//!
//! The later ones are lifted off the stack, the scope is closed as usual, and they are put back
//! beside it. A `Counter` stays a parent. A guard that outlives its parent was forgotten, or is
//! held over an `.await`. It is detached: it goes on to its own end, but has no more children.

use super::flags::*;
use super::open::{Running, Token};
use super::partial::Ending;
use super::recorder::{Lifted, Recorder};
use crate::heap::{self, List};
use crate::source::{CounterId, CounterSet, layout};

/// When a thread has this many detached scopes, they are taken to be forgotten, and stay open.
const MAX_DETACHED: usize = 16_384;

impl Recorder {
    /// Leaves any open scope. The recorder must be paused.
    pub fn exit_paused(&mut self, token: Token, ending: Option<Ending<'_>>) -> Option<()> {
        self.drain();
        if let Some(detached) = self.detached.remove(&token) {
            self.close_detached(detached, |recorder| recorder.leave_paused(0, ending));
        } else {
            let index = self.open.frames.items().iter().rposition(|frame| frame.token == token)?;
            let ended = self.open.frames.items()[index];
            let mut later = self.lift_from(index + 1);
            for lifted in &mut later {
                // The children that it has had so far stay where they are, and need a parent there.
                self.sums_of(lifted.frame.node);
                self.each_mark(lifted, |mark, running, _| *mark = running.since(*mark));
            }
            self.leave_paused(0, ending);
            self.put_back(later, has(ended.flags, BY_HAND), self.row(ended.node).counters);
        }
        self.complete_observations();
        self.attribute_code();
        Some(())
    }

    /// Leaves the innermost scope at the start of the pause.
    fn leave_paused(&mut self, more: Flags, mut ending: Option<Ending<'_>>) -> Option<()> {
        let frame = *self.open.frames.top()?;
        if has(frame.flags, COUNTED) {
            // Closing would allocate these as a scope does, which it cannot within hwc's own work.
            let len = self.row(frame.node).counters.len();
            ending.iter_mut().for_each(|ending| ending.sums.allocate_counts(len));
            self.event_sets
                .get(self.classes[self.nodes.list[frame.node].class].event_set)?
                .releases += 1;
        }
        self.restore_parent();
        self.recall_reading(true, more);
        self.close_rare(self.paused_at?, ending)
    }

    /// Takes the frames from `index` up off the stack. The outermost is first.
    pub(super) fn lift_from(&mut self, index: usize) -> List<Lifted> {
        let mut lifted = heap::list();
        while self.open.frames.len() > index {
            lifted.extend(self.lift());
        }
        lifted.reverse();
        lifted
    }

    fn lift(&mut self) -> Option<Lifted> {
        self.restore_parent();
        let frame = *self.open.frames.pop_if(|_| true)?.0;
        let region = if has(frame.flags, WORKER) { self.end_region() } else { None };
        let (row, class) = (self.row(frame.node), self.nodes.list[frame.node].class);
        let (mut reading, mut marks, running) =
            (heap::list(), heap::list(), &mut self.open.running);
        if has(frame.flags, COUNTED) {
            let len = row.counters.len();
            reading.extend(running.readings.pop_many(layout::words(len))?.iter().copied());
            marks.extend(running.marks.pop_many(len)?.iter().copied());
        }
        Some(Lifted {
            frame,
            row,
            event_set: self.classes[class].event_set,
            reading,
            marks,
            region,
        })
    }

    /// Puts a lifted scope on the stack. One that is not detached becomes a child of the innermost.
    pub(super) fn lower(&mut self, lifted: Lifted) -> Option<()> {
        let Lifted { mut frame, row, reading, marks, region, .. } = lifted;
        let is_detached = has(frame.flags, DETACHED);
        frame.node = match is_detached {
            true => self.node_at(row.place, row.descriptor)?,
            false => self.find_or_add(row.descriptor)?,
        };
        self.reserve(frame.node);
        let node = &self.nodes.list[frame.node];
        let outermost = &mut self.nodes.outermost[node.category];
        (frame.outermost, frame.parent) = (*outermost, self.open.path);
        frame.flags = frame.flags & !RECURSIVE | Flags::from(outermost.is_some() && !is_detached);
        (*outermost, self.open.path) = (outermost.or(Some(frame.node)), node.place.path);
        *self.open.frames.push()? = frame;
        self.open.running.readings.extend(&reading);
        self.open.running.marks.extend(&marks);
        region.and_then(|region| self.begin_region(region));
        Some(())
    }

    /// Shows `visit` each of a lifted scope's marks with the running sums that it is of: the
    /// time's, and then each counter's.
    pub(super) fn each_mark(
        &mut self,
        lifted: &mut Lifted,
        mut visit: impl FnMut(&mut Running, &mut Running, Option<CounterId>),
    ) {
        let (mut time, running) = (lifted.frame.time(), &mut self.open.running);
        visit(&mut time, &mut running.time, None);
        lifted.frame.set_time(time);
        for (mark, counter) in lifted.marks.iter_mut().zip(lifted.row.counters.iter()) {
            visit(&mut mark.sums, &mut running.counts[counter.index()].sums, Some(counter));
        }
    }

    /// Puts back the scopes that have outlived one that read `counters`. Their marks hold how far
    /// the running sums had grown since they began.
    fn put_back(&mut self, mut later: List<Lifted>, all_stay: bool, mut counters: CounterSet) {
        let stays = |it: &Lifted| {
            (all_stay || has(it.frame.flags, BY_HAND)) && !has(it.frame.flags, WORKER)
        };
        // A scope that stays will attribute all of its self value when it ends. The scope that has
        // just ended included the part so far in its own, so that part is taken back, once.
        let mut now = self.paused_at;
        for lifted in later.iter_mut().filter(|it| stays(it) && !has(it.frame.flags, SKIPPED)) {
            let ticks = now.take().map(|now| now.wrapping_sub(lifted.frame.start));
            self.event_sets.recall(lifted.event_set);
            let (ends, starts) =
                (layout::counts(&self.event_sets.reading), layout::counts(&lifted.reading));
            let growths =
                heap::collect(ends.zip(starts).map(|(end, start)| end.wrapping_sub(start)));
            let own = lifted.row.counters;
            self.each_mark(lifted, |grown, running, counter| {
                let raw = counter
                    .map_or(ticks, |it| counters.contains(it).then(|| growths[own.rank(it)]));
                running.attributed -=
                    raw.map_or(0, |raw| grown.used(Running::default(), raw as i64).own);
            });
            counters = counters - own;
        }

        // The detached go beside the scope that has ended, so they are placed before the others.
        for lifted in later.iter_mut().filter(|it| !stays(it)) {
            // Its children's share stays as it is, since it will have no more.
            self.each_mark(lifted, |mark, running, _| {
                mark.excluded = running.since(*mark).excluded
            });
            lifted.row =
                self.find_or_add(lifted.row.descriptor).map_or(lifted.row, |it| self.row(it));
            lifted.frame.flags |= DETACHED;
            self.detach(lifted.clone());
        }
        for mut lifted in later.into_inner().into_iter().filter(stays) {
            self.each_mark(&mut lifted, |mark, running, _| *mark = running.since(*mark));
            self.lower(lifted);
        }
    }

    fn detach(&mut self, lifted: Lifted) {
        if self.detached.len() >= MAX_DETACHED {
            for (_, forgotten) in std::mem::take(&mut self.detached) {
                self.close_detached(forgotten, |recorder| recorder.leave_paused(OPEN, None));
            }
        }
        self.detached.insert(lifted.frame.token, lifted);
    }

    /// Puts a detached scope on the stack for `close`, in such a way that no other scope changes.
    pub(super) fn close_detached(
        &mut self,
        mut lifted: Lifted,
        close: impl FnOnce(&mut Self) -> Option<()>,
    ) {
        let mut saved = heap::list();
        self.each_mark(&mut lifted, |mark, running, _| {
            saved.push(*running);
            mark.attributed = running.since(*mark).attributed;
        });
        self.lower(lifted.clone()).and_then(|()| close(self));
        let mut saved = saved.iter().copied();
        self.each_mark(&mut lifted, |_, running, _| *running = saved.next().unwrap_or(*running));
        self.drain();
    }
}
