//! The start of a call.

use super::arena::Id;
use super::descriptor::{Descriptor, Work};
use super::flags::*;
use super::nodes::Node;
use super::open::Token;
use super::recorder::{Recorder, Region};
use crate::process::clock;
use crate::source::layout;

impl Recorder {
    /// Opens a scope. `None` means that nothing has changed, and that the scope must be
    /// [prepared](Self::prepare) first.
    ///
    /// With `LEAF`, this also gives up on a scope that needs a function call, such as to read
    /// counters. What is left saves few registers, and costs little more than the clock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn enter<const LEAF: bool>(
        &mut self,
        descriptor: Descriptor,
        given: Flags,
        work: Work,
    ) -> Option<Token> {
        let parent = self.open.path;
        let child = match LEAF {
            true => self.nodes.edges.find(parent, descriptor)?,
            false => self.nodes.child(parent, descriptor)?,
        };
        // A recursive call joins the node of its category's outermost call.
        let category = self.nodes.list[child].category;
        let outermost = self.nodes.outermost[category];
        let (joined, is_recursive) = (outermost.unwrap_or(child), outermost.is_some());
        let mut id = joined;
        if self.nodes.list[joined].descriptor != descriptor {
            let parent = Some(self.nodes.list[joined].place.parent).filter(|_| !LEAF)?;
            id = self.nodes.edges.find(parent, descriptor)?;
        }

        let node = &self.nodes.list[id];
        let mut flags = node.flags | given | Flags::from(is_recursive);
        let mut kind = Token::TIMED;
        if has(flags, NOT_LEAF | SKIPPED) {
            // All polls of one call are measured, or none.
            let is_heavy = || has(flags, DECLARES) && node.sampler.is_heavy(work);
            let skips =
                || has(flags, SAMPLED) && (is_recursive || node.sampler.skips > 0 && !is_heavy());
            if if has(given, RESUMED) { has(given, SKIPPED) } else { skips() } {
                (flags, kind) = (flags & !(CALLS_OUT | SAMPLED) | SKIPPED, Token::SKIPPED);
            } else if LEAF || !self.can_call_out(id, flags) {
                return None;
            } else {
                kind = Token::GENERAL;
            }
        }

        let (node, frame) = (&mut self.nodes.list[id], self.open.frames.push()?);
        self.last_token += Token::STEP;
        let token = Token(self.last_token | kind);
        self.nodes.outermost[category] = Some(joined);
        self.open.path = node.place.path;
        (frame.token, frame.node, frame.flags) = (token, id, flags);
        (frame.outermost, frame.parent) = (outermost, parent);
        if has(flags, DECLARES) {
            frame.declared = work;
        }
        if kind == Token::SKIPPED {
            node.sampler.skip(is_recursive, has(given, RESUMED));
            return Some(token);
        }
        frame.set_time(self.open.running.time);
        if LEAF {
            frame.start = clock::cpu_counter();
            return Some(token);
        }

        if flags & (SAMPLED | RESUMED) == SAMPLED {
            frame.weight = node.sampler.measure(node.options.period, work);
        }
        let class = node.class;
        if has(flags, OBSERVED | WORKER | ATTRIBUTED) {
            self.announce(token, id, flags);
        }
        // The readings come last, so that the scope includes little of hwc's own work.
        let (class, running) = (&self.classes[class], &mut self.open.running);
        let frame = self.open.frames.top()?;
        if has(flags, COUNTED) {
            let marks = running.marks.push_many(class.counters.len())?;
            for (mark, counter) in marks.iter_mut().zip(&class.counters) {
                *mark = running.counts[counter.id.index()];
            }
            let reading = running.readings.push_many(layout::words(class.counters.len()))?;
            frame.start = self.event_sets.counters.begin(class.event_set, reading, clock::now)?;
        } else {
            frame.start = clock::now();
        }
        Some(token)
    }

    /// Whether the rest of a general entry has all that it needs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn can_call_out(&self, node: Id<Node>, flags: Flags) -> bool {
        let (class, running) = (&self.classes[self.nodes.list[node].class], &self.open.running);
        // The room for readings is made with that for marks, and is never the lesser.
        let can_count = || {
            running.marks.has_room(class.counters.len())
                && self.event_sets.counters.is_ready(class.event_set)
        };
        let can_work =
            || self.workers.regions.has_room(1) && self.workers.hidden.has_room(self.most_hidden());
        (!has(flags, COUNTED) || can_count())
            && (!has(flags, WORKER | OBSERVE_NEXT) || !has(flags, OBSERVE_NEXT) && can_work())
    }

    /// Tells whoever must know that a scope has been pushed.
    #[inline(never)]
    fn announce(&mut self, token: Token, node: Id<Node>, flags: Flags) {
        if has(flags, OBSERVED) {
            self.nodes.list[node].flags &= !OBSERVED;
            let unclaimed = self.observations.last_mut().filter(|last| last.token.0 == 0);
            unclaimed.into_iter().for_each(|observation| observation.token = token);
        }
        if has(flags, WORKER) {
            let call = self.workers.next_call.take();
            self.begin_region(Region { call, ticks: self.workers.ticks, hidden: 0 });
        }
        self.attribute_code();
    }
}
