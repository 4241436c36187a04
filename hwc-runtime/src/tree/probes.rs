//! What calibration does with a recorder of its own.

use super::flags::{Flags, GAPS};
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

    /// Gives every class a cost of 0 in the counters that the class `meter` is calibrating. Taking
    /// a cost out is itself part of the cost, and runs a loop over those counters.
    pub fn charge_nothing(&mut self, meter: usize) {
        let counters = self.classes.at(meter).granted.iter().filter(|it| it.is_calibrated());
        for class in 0..self.classes.len() {
            for cost in &mut self.classes.at_mut(class).costs {
                cost.counts = heap::collect(counters.clone().map(|counter| (counter, 0)));
            }
        }
    }

    /// The ticks and counts that the probes have read since the last time, which must all be of
    /// one class. A counter that had a gap is left out.
    pub fn take_probes(&mut self) -> (i64, List<(CounterId, i64)>) {
        let ticks = self.buffer.calls().map(|(call, _)| call.time.total).sum();
        let node = self.buffer.calls().next().map(|(call, _)| call.node);
        let counters = node.map(|node| self.row(node).counters).unwrap_or_default();
        let sum = |index| {
            let counts = self.buffer.counts.items().iter().skip(index).step_by(counters.len());
            let whole = counts.zip(self.buffer.calls()).map(|(count, (call, _))| {
                (call.flags & GAPS == 0 || count.missed == Some(0)).then_some(count.used.total)
            });
            whole.sum::<Option<i64>>()
        };
        let counts =
            heap::collect(counters.iter().enumerate().filter_map(|(at, id)| Some((id, sum(at)?))));
        self.buffer.clear();
        (ticks, counts)
    }
}
