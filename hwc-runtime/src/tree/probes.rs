//! What calibration does with a recorder of its own.

use super::flags::Flags;
use super::nodes::Nodes;
use super::recorder::Recorder;
use crate::heap::{self, List};
use crate::source::CounterId;

impl Recorder {
    /// Has the probes that follow run with these flags. None may be open.
    pub fn begin_probes(&mut self, flags: Flags) {
        self.buffer.clear();
        (self.nodes, self.probe_flags) = (Nodes::default(), Some(flags));
    }

    /// The ticks and counts that the probes have read since the last time, which must all be of
    /// one class. A counter that had a gap is left out.
    pub fn take_probes(&mut self) -> (i64, List<(CounterId, i64)>) {
        let ticks = self.buffer.calls().map(|(call, _)| call.time.total).sum();
        let is_whole = self.buffer.calls().all(|(call, _)| call.flags & super::flags::GAPS == 0);
        let node = self.buffer.calls().next().filter(|_| is_whole).map(|(call, _)| call.node);
        let counters = node.map(|node| self.row(node).counters).unwrap_or_default();
        let sum = |index| {
            let counts = self.buffer.counts.items().iter().skip(index).step_by(counters.len());
            counts.map(|count| count.used.total).sum()
        };
        let counts = heap::collect(counters.iter().enumerate().map(|(at, id)| (id, sum(at))));
        self.buffer.clear();
        (ticks, counts)
    }
}
