//! Leaving the innermost scope: its last readings, and the way back to its parent.

use super::close::Closing;
use super::flags::*;
use super::open::{Frame, Token};
use super::partial::Ending;
use super::recorder::Recorder;
use crate::process::clock;

/// What became of a request to leave a scope.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Done,
    /// It has ended, and there is work to do in a pause.
    PauseDue,
    /// Nothing has changed: it is not the innermost scope, or it needs more than `LEAF` allows.
    Refused,
}

impl Recorder {
    /// Leaves the innermost scope. `LEAF` is as for [`enter`](Self::enter).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exit<const LEAF: bool>(&mut self, token: Token, ending: Option<Ending<'_>>) -> Exit {
        let refused = if LEAF { NOT_LEAF | RARE } else { 0 };
        let popped = self.open.frames.pop_if(|top| top.token == token && !has(top.flags, refused));
        let Some((frame, outer)) = popped else { return Exit::Refused };
        let (flags, sets) = (frame.flags & !refused, &mut self.event_sets);
        let node = &self.nodes.list[frame.node];
        let class = &self.classes[node.class];
        (self.open.path, self.nodes.outermost[node.category]) = (frame.parent, frame.outermost);
        let end = match flags {
            _ if has(flags, COUNTED) => {
                sets.counters.end(class.event_set, &mut sets.reading, clock::now)
            }
            _ if has(flags, SKIPPED) => 0,
            _ if LEAF => clock::cpu_counter(),
            _ => clock::now(),
        };

        let (running, reading) = (&mut self.open.running, &sets.reading);
        if has(flags, RARE) || has(flags, COUNTED) && running.has_gaps(class, reading) {
            // The slot still has the frame.
            self.open.frames.push();
            self.close_rare(end, ending);
        } else {
            let (buffer, epoch) = (&mut self.buffer, self.epoch.number);
            let closing = Closing { frame, outer, class, running, buffer, reading, epoch };
            closing.close(flags & !RARE, end, ending);
            if has(flags, ATTRIBUTED) {
                self.attribute_code();
            }
        }
        let is_full = if LEAF { self.buffer.is_full_of_calls() } else { self.buffer.is_full() };
        if is_full || has(flags, OBSERVED) { Exit::PauseDue } else { Exit::Done }
    }

    /// Leaves the innermost scope if it was skipped and has nothing to record.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exit_skipped(&mut self, token: Token) -> Option<()> {
        let is_bare = |flags| !has(flags, DETAILED | CALLS_OUT);
        let (frame, _) = self.open.frames.pop_if(|top| top.token == token && is_bare(top.flags))?;
        let node = &self.nodes.list[frame.node];
        (self.open.path, self.nodes.outermost[node.category]) = (frame.parent, frame.outermost);
        self.open.running.exclude(&self.classes[node.class].costs[1]);
        Some(())
    }

    /// Closes the innermost scope at the tick `end`, and tells whoever must know.
    #[inline(never)]
    pub(super) fn close_rare(&mut self, end: u64, ending: Option<Ending<'_>>) -> Option<()> {
        let Frame { token, node, flags, .. } = *self.open.frames.top()?;
        let ticks = self.close_top(end, ending)?;
        if let Some(region) = has(flags, WORKER).then(|| self.end_region()).flatten() {
            let own = ticks - (self.workers.ticks - region.ticks);
            self.workers.ticks += own;
            self.workers.shares.add(region.call, own.max(0) as u64);
        }
        if has(flags, OBSERVED) {
            let observation = self.observations.iter_mut().rfind(|known| known.token == token);
            observation.into_iter().for_each(|observation| observation.ended = Some((node, ticks)));
            self.has_ended_observation = true;
        }
        self.attribute_code();
        Some(())
    }

    /// Pops the innermost frame and closes it with any flags, and gives its ticks. If it counts,
    /// its last reading must be in `event_sets.reading`.
    pub(super) fn close_top(&mut self, end: u64, ending: Option<Ending<'_>>) -> Option<i64> {
        let (frame, outer) = self.open.frames.pop_if(|_| true)?;
        let class = &self.classes[self.nodes.list[frame.node].class];
        let (running, reading) = (&mut self.open.running, &self.event_sets.reading);
        let has_gaps =
            frame.flags & (COUNTED | UNCOUNTED) == COUNTED && running.has_gaps(class, reading);
        let (buffer, epoch) = (&mut self.buffer, self.epoch.number);
        let closing = Closing { frame, outer, class, running, buffer, reading, epoch };
        let end = if has(frame.flags, SKIPPED) { 0 } else { end };
        Some(closing.close(frame.flags | if has_gaps { GAPS } else { 0 }, end, ending))
    }

    /// Has the innermost scope end with the counts from the start of the pause, if `may_read` and
    /// there are any, and with `more` flags.
    pub(super) fn recall_reading(&mut self, may_read: bool, more: Flags) -> Option<()> {
        let frame = self.open.frames.top()?;
        let event_set = self.classes[self.nodes.list[frame.node].class].event_set;
        let is_unread =
            has(frame.flags, COUNTED) && !(may_read && self.event_sets.recall(event_set));
        frame.flags |= more | if is_unread { UNCOUNTED } else { 0 };
        Some(())
    }

    /// Makes later scopes siblings of the innermost one, and no longer recursive because of it.
    pub(super) fn restore_parent(&mut self) -> Option<()> {
        let frame = self.open.frames.top()?;
        let category = self.nodes.list[frame.node].category;
        (self.open.path, self.nodes.outermost[category]) = (frame.parent, frame.outermost);
        Some(())
    }
}
