//! Measurements that come in pieces: the polls of an async call, and the intervals of a meter.

use hashbrown::hash_map::Entry;

use super::Ledger;
use super::close::End;
use super::flow::{CUT, Frame, RECURSIVE};
use super::stats::{LaneUse, Stats, Used, Work, add_work};
use crate::heap::{self, List, Map};
use crate::lock::Lock;
use crate::record::catalog::{PathId, RowId};
use crate::record::tag::{Key, RESUMED, Serial, Tail};
use crate::source::CounterSet;

/// The meter that calibration reads.
pub const PROBE: u64 = 0;

/// What the pieces of one measurement have used.
#[derive(Clone)]
pub struct Sum {
    pub ticks: i64,
    pub work: Work,
    pub lanes: CounterSet,
    /// For each lane: its count, and the ticks in which it did not count.
    pub counts: List<(i64, f64)>,
}

impl Default for Sum {
    fn default() -> Self {
        Self { ticks: 0, work: [0.0; 2], lanes: CounterSet::EMPTY, counts: heap::list() }
    }
}

impl Sum {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(
        &mut self,
        ticks: i64,
        work: Work,
        lanes: CounterSet,
        counts: impl Iterator<Item = (i64, f64)>,
    ) {
        add_work(&mut self.work, work);
        self.ticks += ticks;
        if !(self.lanes | lanes).is_empty() {
            self.add_counts(ticks, lanes, counts);
        }
    }

    /// A meter counts all that its thread does, for whichever parent.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_interval(&mut self, lanes: CounterSet, used: &[LaneUse], time: Used, work: Work) {
        let counts = used.iter().map(|lane| {
            let (count, gap) = count_and_gap(lane, time.total);
            (count.wrapping_add(lane.lent), gap)
        });
        self.add(time.total, work, lanes, counts);
    }

    fn add_counts(
        &mut self,
        ticks: i64,
        lanes: CounterSet,
        counts: impl Iterator<Item = (i64, f64)>,
    ) {
        if self.counts.is_empty() {
            self.lanes = lanes;
            self.counts.resize(lanes.len(), (0, (self.ticks - ticks) as f64));
        }
        // A piece from a thread that counted other lanes, or none, is a gap in all of them.
        let gap = std::iter::repeat((0, ticks.max(1) as f64));
        let known = counts.take(if lanes == self.lanes { usize::MAX } else { 0 });
        for (sum, (count, missed)) in self.counts.iter_mut().zip(known.chain(gap)) {
            *sum = (sum.0.wrapping_add(count), sum.1 + missed);
        }
    }
}

fn count_and_gap(lane: &LaneUse, ticks: i64) -> (i64, f64) {
    (lane.used.total, lane.missed * ticks.max(1) as f64)
}

/// An async call, or those of its polls that one thread has seen.
#[derive(Clone, Default)]
pub struct AsyncCall {
    sum: Sum,
    polls: u64,
    /// How many polls it had in all, once the last is seen.
    expected: u64,
    /// Where its first poll was, which is where the call is counted.
    first: Option<FirstPoll>,
    /// Whether it is recursive or was cut, and so has no place in a histogram.
    partial: bool,
}

#[derive(Clone, Copy)]
struct FirstPoll {
    parent: PathId,
    key: Key,
    row: RowId,
    declares: bool,
}

/// Async calls that have begun and not ended. Their polls may be in any thread's log.
pub static SUSPENDED: Lock<Map<u64, AsyncCall>> = Lock::new(heap::map());

impl AsyncCall {
    fn merge(&mut self, other: &Self) {
        let sum = &other.sum;
        self.sum.add(sum.ticks, sum.work, sum.lanes, sum.counts.iter().copied());
        self.polls += other.polls;
        self.expected += other.expected;
        self.first = self.first.or(other.first);
        self.partial |= other.partial;
    }

    /// Leaves out what it used before a reset.
    pub fn cut(&mut self) {
        (self.sum, self.partial) = (Sum::default(), true);
    }

    /// What it adds to a report while it is open. Its polls' time is in the cells already.
    pub fn so_far(&self) -> Option<(RowId, Stats)> {
        let first = self.first?;
        let mut stats = Stats { calls: 1, ..Stats::default() };
        let more = stats.more();
        more.open = 1;
        if first.declares {
            (more.unfinished_work, more.unfinished_ticks) = (self.sum.work, self.sum.ticks);
        }
        Some((first.row, stats))
    }
}

impl Ledger {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add_poll(
        &mut self,
        frame: &Frame,
        id: u64,
        expected: u64,
        time: Used,
        work: Work,
    ) {
        let cell = &self.cells.list[frame.cell as usize];
        let (row, declares) = (cell.row(), cell.declares != [false; 2]);
        let first = FirstPoll { parent: cell.parent, key: cell.key, row, declares };
        let call = self.add_pieces(id, frame.cell as usize, 1, time.total, work);
        call.partial |= frame.has(RECURSIVE | CUT);
        if !frame.has(RESUMED) {
            call.first = Some(first);
        }
        call.expected += expected;
        if call.polls == call.expected
            && let Some(call) = self.polls.remove(&id)
        {
            self.complete(&call);
        }
    }

    /// Adds polls to their async call. What they counted is in `self.lanes`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add_pieces(
        &mut self,
        id: u64,
        cell: usize,
        polls: u64,
        ticks: i64,
        work: Work,
    ) -> &mut AsyncCall {
        let call = self.polls.entry(id).or_default();
        let counts = self.lanes.iter().map(|lane| count_and_gap(lane, ticks));
        call.sum.add(ticks, work, self.cells.list[cell].lanes, counts);
        call.polls += polls;
        call
    }

    /// Joins the polls of unfinished calls to those that other threads have seen.
    pub(super) fn hand_over_polls(&mut self) {
        if self.polls.is_empty() {
            return;
        }
        let mut polls = std::mem::take(&mut self.polls);
        let mut suspended = SUSPENDED.lock();
        for (id, call) in polls.drain() {
            match suspended.entry(id) {
                Entry::Vacant(entry) => _ = entry.insert(call),
                Entry::Occupied(mut entry) => {
                    entry.get_mut().merge(&call);
                    if entry.get().polls == entry.get().expected {
                        self.complete(&entry.remove());
                    }
                }
            }
        }
        self.polls = polls;
    }

    fn complete(&mut self, call: &AsyncCall) {
        let Some(first) = call.first else { return };
        let cell = self.cells.at(first.parent, first.key, &self.shapes);
        let cell = &mut self.cells.list[cell];
        self.flow.add_slot(cell.slot);
        cell.stats.calls += 1;
        if !call.partial {
            let same_lanes = cell.lanes == call.sum.lanes;
            let counts = call
                .sum
                .counts
                .iter()
                .map(|&(count, gap)| (same_lanes && gap == 0.0).then_some(count));
            cell.stats.lanes(cell.lanes.len());
            cell.tally(call.sum.ticks, counts, call.sum.work);
        }
    }

    /// Adds an interval to its meter. One that names no meter replaces the sum of [`PROBE`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add_to_meter(&mut self, frame: &Frame, end: End<'_>, time: Used, work: Work) {
        let id = match end.tail {
            Some(Tail::Meter { meter, .. }) => meter,
            Some(_) => PROBE,
            None => return,
        };
        if id == PROBE {
            self.meters.remove(&id);
        }
        self.add_interval(id, frame.cell as usize, time, work);
    }

    /// Adds intervals to their meter. What they counted is in `self.lanes`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add_interval(&mut self, id: u64, cell: usize, time: Used, work: Work) {
        let sum = self.meters.entry(id).or_default();
        sum.add_interval(self.cells.list[cell].lanes, &self.lanes, time, work);
    }

    /// Removes a meter's sum.
    pub fn take_meter(&mut self, id: u64) -> Sum {
        self.meters.remove(&id).unwrap_or_default()
    }

    /// A meter's sum, with its interval so far if it is `running`. The thread must be paused.
    pub fn meter(&mut self, id: u64, running: Option<Serial>) -> Sum {
        let mut sum = self.meters.get(&id).cloned().unwrap_or_default();
        let frame = running.and_then(|serial| {
            let on_stack = || self.find(serial).map(|index| self.flow.stack[index]);
            self.flow.detached.get(&serial).copied().or_else(on_stack)
        });
        if let Some(frame) = frame {
            let now = self.now();
            let cell = &self.cells.list[frame.cell as usize];
            let (set, lanes) = (cell.key.set(), cell.lanes);
            let time = self.measure(&frame, now.end(set));
            sum.add_interval(lanes, &self.lanes, time, [0.0; 2]);
        }
        sum
    }
}
