//! Scopes that end while later ones are still open.
//!
//! The later ones are lifted off the stack, the scope is closed as usual, and they are put back
//! beside it. A `Counter` stays a parent. A guard that outlives its parent was forgotten, or is
//! held over an `.await`. It is detached: it goes on to its own end, but has no more children.

use super::close::Ending;
use super::flags::*;
use super::nodes::Outermost;
use super::open::{Running, Token};
use super::recorder::{Lifted, Recorder};
use crate::heap::{self, List};
use crate::source::layout;

/// When a thread has this many detached scopes, they are taken to be forgotten, and stay open.
const MAX_DETACHED: usize = 16_384;

impl Recorder {
    /// Leaves any open scope. The recorder must be paused.
    pub fn exit_paused(&mut self, token: Token, ending: Option<Ending<'_>>) -> Option<()> {
        self.drain();
        if let Some(detached) = self.detached.remove(&token) {
            self.close_detached(detached, |recorder| recorder.leave_paused(ending));
        } else {
            let index = self.open.frames.items().iter().rposition(|frame| frame.token == token)?;
            let is_by_hand = has(self.open.frames.items()[index].flags, BY_HAND);
            let later = self.lift_from(index + 1);
            // The children that they have had so far stay where they are, and need a parent there.
            later.iter().for_each(|lifted| _ = self.sums_of(lifted.frame.node));
            let (time, counts) = (self.open.time, self.open.counts.clone());
            let ended = self.open.frames.top().map(|frame| frame.class as usize)?;
            self.leave_paused(ending);
            self.put_back(later, is_by_hand, ended, time, &counts.map(|count| count.sums));
        }
        self.complete_observations();
        self.attribute_code();
        Some(())
    }

    /// Leaves the innermost scope at the start of the pause.
    fn leave_paused(&mut self, ending: Option<Ending<'_>>) {
        let flags = self.recall_reading();
        if let Some(frame) = self.open.frames.top().filter(|_| has(flags, COUNTED)) {
            let set = self.event_sets.get(self.classes[frame.class as usize].event_set);
            set.into_iter().for_each(|set| set.releases += 1);
        }
        let end = self.paused_at.filter(|_| !has(flags, SKIPPED));
        self.leave(flags, end.unwrap_or(0), ending);
    }

    /// Recalls the pause's reading for the innermost scope, and gives the flags to close it with.
    pub(super) fn recall_reading(&mut self) -> Flags {
        let Some(frame) = self.open.frames.top() else { return 0 };
        let has_reading = self.event_sets.recall(self.classes[frame.class as usize].event_set);
        frame.flags | if has(frame.flags, COUNTED) && !has_reading { UNCOUNTED } else { 0 }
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
        let frame = *self.open.frames.top()?;
        let region = if has(frame.flags, WORKER) { self.end_region() } else { None };
        self.restore_parent();
        self.open.frames.pop();
        let (mut reading, mut marks) = (heap::list(), heap::list());
        if has(frame.flags, COUNTED) {
            let len = self.classes[frame.class as usize].counters.len();
            reading.extend(self.open.readings.pop_many(layout::words(len))?.iter().copied());
            marks.extend(self.open.marks.pop_many(len)?.iter().copied());
        }
        Some(Lifted { frame, row: self.row(frame.node), reading, marks, region })
    }

    /// Puts a lifted scope on the stack. One that is not detached becomes a child of the innermost.
    pub(super) fn lower(&mut self, lifted: Lifted) -> Option<()> {
        let Lifted { mut frame, row, reading, marks, region } = lifted;
        let (edge, mut node) = self.find_or_add(row.descriptor)?;
        frame.outermost = self.nodes.outermost[edge.category as usize];
        let mut is_recursive = frame.outermost.at(self.level).is_some();
        if has(frame.flags, DETACHED) {
            (node, is_recursive) = (self.node_at(row.place, row.descriptor)?, false);
        }
        if !is_recursive {
            self.nodes.outermost[edge.category as usize] = Outermost::new(self.level, node);
        }
        self.reserve(node);
        frame.flags = frame.flags & !RECURSIVE | Flags::from(is_recursive);
        (frame.node, frame.category, frame.parent) = (node, edge.category, self.open.path);
        self.open.path = self.nodes.list[node as usize].place.path;
        *self.open.frames.push()? = frame;
        self.open.readings.extend(&reading);
        self.open.marks.extend(&marks);
        region.and_then(|region| self.begin_region(node, region));
        Some(())
    }

    /// Shows `visit` the time's and each counter's mark in a lifted scope, with the running sums,
    /// and with the counter's index among all and in the scope's set.
    pub(super) fn each_mark(
        &mut self,
        lifted: &mut Lifted,
        mut visit: impl FnMut(&mut Running, &mut Running, Option<(usize, usize)>),
    ) {
        let mut time = lifted.frame.time();
        visit(&mut time, &mut self.open.time, None);
        lifted.frame.set_time(time);
        let counters = self.classes[lifted.frame.class as usize].granted.iter();
        for (place, (mark, counter)) in lifted.marks.iter_mut().zip(counters).enumerate() {
            let running = &mut self.open.counts[counter.index()].sums;
            visit(&mut mark.sums, running, Some((counter.index(), place)));
        }
    }

    /// Puts back the scopes that have outlived one of the class `ended`. `time` and `counts` are
    /// the running sums from before that was closed.
    fn put_back(
        &mut self,
        later: List<Lifted>,
        all_stay: bool,
        ended: usize,
        time: Running,
        counts: &[Running],
    ) {
        let stays = |flags| (all_stay || has(flags, BY_HAND)) && !has(flags, WORKER);
        let before = |at: Option<(usize, usize)>| at.map_or(time, |(counter, _)| counts[counter]);
        let mut later = later.into_inner();

        // A scope that stays will attribute all of its self value when it ends. The scope that has
        // just ended included the part so far in its own, so that part is taken back once.
        let (mut unclaimed, mut has_time) = (self.classes[ended].granted, true);
        for lifted in later.iter_mut().filter(|lifted| stays(lifted.frame.flags)) {
            if has(lifted.frame.flags, SKIPPED) {
                continue;
            }
            let class = &self.classes[lifted.frame.class as usize];
            let (shared, all) = (unclaimed & class.granted, class.granted);
            self.event_sets.recall(class.event_set);
            let ticks = self.paused_at.unwrap_or(0).wrapping_sub(lifted.frame.start);
            let ends =
                layout::counts(&self.event_sets.reading).zip(layout::counts(&lifted.reading));
            let raw = heap::collect(ends.map(|(end, start)| end.wrapping_sub(start)));
            self.each_mark(lifted, |mark, running, at| {
                let raw = match at {
                    None => has_time.then_some(ticks),
                    Some((counter, place)) => {
                        shared.iter().any(|shared| shared.index() == counter).then(|| raw[place])
                    }
                };
                let own = raw.map_or(0, |raw| before(at).used(*mark, raw.cast_signed()).own);
                running.attributed = running.attributed.wrapping_sub(own);
            });
            (unclaimed, has_time) = (unclaimed - all, false);
        }

        // The detached go beside the scope that has ended, so they are placed before the others.
        let (staying, leaving): (List<_>, List<_>) = {
            let (mut staying, mut leaving) = (heap::list(), heap::list());
            for lifted in later {
                (if stays(lifted.frame.flags) { &mut staying } else { &mut leaving }).push(lifted);
            }
            (staying, leaving)
        };
        for mut lifted in leaving.into_inner() {
            self.each_mark(&mut lifted, |mark, running, at| {
                mark.excluded += running.excluded.wrapping_sub(before(at).excluded);
                mark.attributed = before(at).attributed.wrapping_sub(mark.attributed);
            });
            let node = self.find_or_add(lifted.row.descriptor).map(|(_, node)| node);
            lifted.row = node.map_or(lifted.row, |node| self.row(node));
            lifted.frame.flags |= DETACHED;
            self.detach(lifted);
        }
        for mut lifted in staying.into_inner() {
            self.each_mark(&mut lifted, |mark, running, at| {
                mark.excluded += running.excluded.wrapping_sub(before(at).excluded);
                mark.attributed += running.attributed.wrapping_sub(before(at).attributed);
            });
            self.lower(lifted);
        }
    }

    /// Keeps a scope off the stack. Its marks have its children's share in place of `attributed`.
    fn detach(&mut self, lifted: Lifted) {
        if self.detached.len() >= MAX_DETACHED {
            for (_, mut forgotten) in std::mem::take(&mut self.detached) {
                forgotten.frame.flags |= OPEN;
                self.close_detached(forgotten, |recorder| recorder.leave_paused(None));
            }
        }
        self.detached.insert(lifted.frame.token, lifted);
    }

    /// Puts a detached scope on the stack for `close`, in such a way that no other scope changes.
    pub(super) fn close_detached(&mut self, mut lifted: Lifted, close: impl FnOnce(&mut Self)) {
        let mut saved = heap::list();
        self.each_mark(&mut lifted, |mark, running, _| {
            saved.push(*running);
            mark.attributed = running.attributed.wrapping_sub(mark.attributed);
        });
        let mut copy = lifted.clone();
        if self.lower(lifted).is_some() {
            close(self);
        }
        let mut saved = saved.iter().copied();
        self.each_mark(&mut copy, |_, running, _| *running = saved.next().unwrap_or(*running));
        self.drain();
    }
}
