//! The start of a call.

use super::descriptor::{Descriptor, Work};
use super::flags::*;
use super::nodes::Outermost;
use super::open::Token;
use super::recorder::{Recorder, Region};
use crate::process::clock;
use crate::source::layout;

impl Recorder {
    /// Opens a scope. `None` means that nothing has changed, and that the scope must be
    /// [prepared](Self::prepare) first.
    ///
    /// With `LEAF`, this also gives up on a scope that needs a function call, such as to read
    /// counters. What is left then saves no registers, and costs little more than the clock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn enter<const LEAF: bool>(
        &mut self,
        descriptor: Descriptor,
        given: Flags,
        work: Work,
    ) -> Option<Token> {
        let parent = self.open.path;
        let edge = match LEAF {
            true => self.nodes.edges.find(parent, descriptor)?,
            false => self.nodes.child(parent, descriptor)?,
        };
        // A recursive call joins the node of its category's outermost call.
        let outermost = *self.nodes.outermost.get(edge.category as usize)?;
        let is_recursive = outermost.at(self.level).is_some();
        let outermost_node = outermost.at(self.level).unwrap_or(edge.node);
        let mut index = outermost_node;
        let joined = self.nodes.list.get(index as usize)?;
        if joined.descriptor != descriptor {
            if LEAF {
                return None;
            }
            index = self.nodes.edges.find(joined.place.parent, descriptor)?.node;
        }
        let node = self.nodes.list.get(index as usize)?;
        let mut flags = node.flags | Flags::from(is_recursive);
        let is_skipped = match has(given, RESUMED) {
            // All polls of one call are measured, or none.
            true => has(given, SKIPPED),
            false => has(flags, SAMPLED) && (is_recursive || node.sampler.skips > 0),
        };
        if is_skipped {
            flags = flags & !(CALLS_OUT | SAMPLED) | SKIPPED;
        } else if LEAF && has(flags, CALLS_OUT | SAMPLED)
            || !LEAF && !self.can_call_out(index, flags)
        {
            return None;
        }

        let node = self.nodes.list.get_mut(index as usize)?;
        let category = self.nodes.outermost.get_mut(edge.category as usize)?;
        let frame = self.open.frames.push()?;
        self.last_token += 2;
        let token = Token(self.last_token | u64::from(is_skipped));
        *category = Outermost::new(self.level, outermost_node);
        self.open.path = node.place.path;
        (frame.token, frame.node, frame.flags, frame.class) =
            (token, index, flags | given, node.class);
        (frame.category, frame.outermost, frame.parent) = (edge.category, outermost, parent);
        if has(flags, DECLARES) {
            frame.declared = work;
        }
        if is_skipped {
            node.sampler.skip(is_recursive, has(given, RESUMED));
            return Some(token);
        }
        frame.set_time(self.open.time);
        if LEAF {
            frame.start = clock::cpu_counter();
        } else {
            if flags & SAMPLED | given & RESUMED == SAMPLED {
                frame.weight = node.sampler.measure(node.options.period);
            }
            let class = node.class;
            self.call_out(token, index, class, flags);
        }
        Some(token)
    }

    /// Whether [`call_out`](Self::call_out) has all that it needs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn can_call_out(&self, node: u32, flags: Flags) -> bool {
        let class = self.nodes.list.get(node as usize).map(|node| node.class as usize);
        let Some(class) = class.and_then(|class| self.classes.get(class)) else { return false };
        let can_count = || {
            self.open.readings.has_room(layout::words(class.counters.len()))
                && self.open.marks.has_room(class.counters.len())
                && self.event_sets.counters.is_ready(class.event_set)
        };
        let can_work = || {
            let ancestors = self.nodes.ancestors.get(&node).map_or(0, |ancestors| ancestors.len());
            self.workers.regions.has_room(1) && self.workers.hidden.has_room(ancestors)
        };
        (!has(flags, COUNTED) || can_count())
            && (!has(flags, WORKER | OBSERVE_NEXT) || !has(flags, OBSERVE_NEXT) && can_work())
    }

    /// The rest of an entry. The readings come last, so that the scope includes little of hwc's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn call_out(&mut self, token: Token, node: u32, class: u32, flags: Flags) -> Option<()> {
        if has(flags, OBSERVED) {
            self.nodes.list.get_mut(node as usize)?.flags &= !OBSERVED;
            let unclaimed = self.observations.last_mut().filter(|last| last.token.0 == 0);
            unclaimed.into_iter().for_each(|observation| observation.token = token);
        }
        if has(flags, WORKER) {
            let call = self.workers.next_call.take();
            self.begin_region(node, Region { call, ticks: self.workers.ticks, hidden: 0 });
        }
        self.attribute_code();
        let frame = self.open.frames.top()?;
        if has(flags, COUNTED) {
            let class = self.classes.get(class as usize)?;
            let marks = self.open.marks.push_many(class.counters.len())?;
            for (mark, (counter, _)) in marks.iter_mut().zip(&class.counters) {
                *mark = self.open.counts[counter.index()];
            }
            let reading = self.open.readings.push_many(layout::words(class.counters.len()))?;
            frame.start = self.event_sets.counters.begin(class.event_set, reading, clock::now)?;
        } else {
            frame.start = clock::now();
        }
        Some(())
    }

    /// Sets the thread's open scopes aside, and has the worker's ancestors stand in their place.
    pub(super) fn begin_region(&mut self, node: u32, mut region: Region) -> Option<()> {
        self.level += 1;
        region.hidden = 0;
        for &(category, node) in self.nodes.ancestors.get(&node).into_iter().flatten() {
            let outermost = self.nodes.outermost.get_mut(category as usize)?;
            *self.workers.hidden.push()? = (category, *outermost);
            *outermost = Outermost::new(self.level, node);
            region.hidden += 1;
        }
        *self.workers.regions.push()? = region;
        Some(())
    }
}
