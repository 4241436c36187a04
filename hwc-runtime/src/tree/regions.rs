//! A region is the time that a thread spends within a `Parent::enter`. Its own open scopes are set
//! aside meanwhile, and the parent's stand in their place.

use super::flags::*;
use super::recorder::{Recorder, Region};

impl Recorder {
    /// The most categories whose outermost call a region that begins now can replace.
    #[inline]
    pub(super) fn most_hidden(&self) -> usize {
        self.open.frames.len() + 2 * self.nodes.most_ancestors + 2
    }

    /// Begins a region, whose frame is the innermost.
    pub(super) fn begin_region(&mut self, region: Region) -> Option<()> {
        let (own, outer) = self.open.frames.items().split_last()?;
        let (nodes, hidden) = (&self.nodes.list, &mut self.workers.hidden);
        let first = hidden.len();
        let mut replace = |category, with| {
            *hidden.push()? =
                (category, std::mem::replace(&mut self.nodes.outermost[category], with));
            Some(())
        };
        let ancestors =
            |worker| self.nodes.ancestors.get(&nodes.number(worker)).into_iter().flatten();

        // All regions share a category, and none is a recursion of another.
        replace(nodes[own.node].category, None)?;
        for frame in outer.iter().rev().filter(|frame| !has(frame.flags, RECURSIVE)) {
            if has(frame.flags, WORKER) {
                ancestors(frame.node).try_for_each(|&node| replace(nodes[node].category, None))?;
                break;
            }
            replace(nodes[frame.node].category, None)?;
        }
        ancestors(own.node).try_for_each(|&node| replace(nodes[node].category, Some(node)))?;
        *self.workers.regions.push()? = Region { hidden: hidden.len() - first, ..region };
        Some(())
    }

    /// Undoes the innermost [`begin_region`](Self::begin_region), all but the change to the
    /// region's own category, which its frame undoes.
    pub(super) fn end_region(&mut self) -> Option<Region> {
        let region = *self.workers.regions.pop_if(|_| true)?.0;
        for &(category, outermost) in
            self.workers.hidden.pop_many(region.hidden)?.iter().skip(1).rev()
        {
            self.nodes.outermost[category] = outermost;
        }
        Some(region)
    }
}
