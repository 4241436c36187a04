//! Leaving the innermost scope: its last readings, and the way back to its parent.

use super::arena::Id;
use super::close::Closing;
use super::flags::*;
use super::nodes::Node;
use super::open::Token;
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
        let (id, flags, sets) = (frame.node, frame.flags & !refused, &mut self.event_sets);
        let node = &self.nodes.list[id];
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

        let (running, buffer, epoch) =
            (&mut self.open.running, &mut self.buffer, self.epoch.number);
        let closing =
            Closing { frame, outer, class, running, buffer, reading: &sets.reading, epoch };
        if has(flags, RARE) {
            let ticks = closing.close_any(flags, end, ending);
            self.announce_end(token, id, flags, ticks);
        } else {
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

    /// Pops the innermost frame and closes it at the tick `end`, with the counts from the start of
    /// the pause if `may_read`. It leaves the thread's place in the tree alone.
    pub(super) fn close_at(
        &mut self,
        end: u64,
        may_read: bool,
        more: Flags,
        ending: Option<Ending<'_>>,
    ) -> Option<i64> {
        let (frame, outer) = self.open.frames.pop_if(|_| true)?;
        let (class, sets) =
            (&self.classes[self.nodes.list[frame.node].class], &mut self.event_sets);
        let is_unread = has(frame.flags, COUNTED) && !(may_read && sets.recall(class.event_set));
        let flags = frame.flags | more | if is_unread { UNCOUNTED } else { 0 };
        let (running, buffer, epoch) =
            (&mut self.open.running, &mut self.buffer, self.epoch.number);
        let closing =
            Closing { frame, outer, class, running, buffer, reading: &sets.reading, epoch };
        Some(closing.close_any(flags, if has(flags, SKIPPED) { 0 } else { end }, ending))
    }

    /// Makes later scopes siblings of the innermost one, and no longer recursive because of it.
    pub(super) fn restore_parent(&mut self) -> Option<()> {
        let frame = self.open.frames.top()?;
        let category = self.nodes.list[frame.node].category;
        (self.open.path, self.nodes.outermost[category]) = (frame.parent, frame.outermost);
        Some(())
    }

    /// Tells whoever must know that a scope has ended after `ticks`.
    #[inline(never)]
    pub(super) fn announce_end(&mut self, token: Token, node: Id<Node>, flags: Flags, ticks: i64) {
        if let Some(region) = has(flags, WORKER).then(|| self.end_region()).flatten() {
            let own = ticks - (self.workers.ticks - region.ticks);
            self.workers.ticks += own;
            self.workers.shares.add(region.call, own.max(0) as u64);
        }
        if has(flags, OBSERVED) {
            let observation = self.observations.iter_mut().rfind(|known| known.token == token);
            observation.into_iter().for_each(|observation| observation.ended = Some((node, ticks)));
        }
        self.attribute_code();
    }
}
