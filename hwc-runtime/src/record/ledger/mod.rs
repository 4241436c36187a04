//! Replays one thread's records into sums per call path.
//!
//! All that a number means is decided here, in safe code, under the log's lock, and by whichever
//! thread asks: the recording one when its log is full, or one that makes a report.

#[cfg(all(test, feature = "enabled"))]
mod batch_test;
mod cells;
mod close;
mod columns;
mod costs;
mod disorder;
mod flow;
mod parent;
pub mod pieces;
mod plain;
mod so_far;
pub mod stats;
mod stretch;
pub mod tally;
mod turns;

use self::cells::Cells;
pub use self::costs::{Calibration, Extra};
use self::costs::{Costs, Shape};
use self::flow::{Flow, Frame, RECURSIVE, SPECIAL};
use self::pieces::{AsyncCall, Sum};
use self::stats::LaneUse;
use super::catalog::{Role, SetId};
use super::log::Consumer;
use super::tag::{COUNTED, EXTRA, LEAVE, Serial, Tag};
use crate::heap::{self, Boxed, List, Map};
use crate::source::{CounterSet, Unavailable};

/// The most scopes that one thread can have open. Deeper calls are counted but not measured.
pub const MAX_OPEN: usize = 262_144;

/// One thread's sums and open scopes.
pub struct Ledger {
    cells: Cells,
    flow: Flow,
    /// By lane set.
    shapes: List<Shape>,
    costs: Costs,
    /// Polls whose calls have not ended, until the end of a replay.
    polls: Map<u64, AsyncCall>,
    meters: Map<u64, Sum>,
    /// What the scope being closed used of each of its lanes.
    lanes: List<LaneUse>,
    scratch: Scratch,
    /// Lanes that this thread could not count, and why.
    pub refusals: List<(CounterSet, Unavailable)>,
    /// Whether [`MAX_OPEN`] was reached.
    pub too_deep: bool,
}

/// Room for the ways of summing that need no frames.
struct Scratch {
    /// A column each.
    ticks: List<f64>,
    values: List<f64>,
    nest: Boxed<[plain::Entered; plain::DEPTH]>,
    /// The calls of a loop's stretch, and the state at the start of those being summed.
    calls: List<stretch::Call>,
    around: List<columns::Before>,
    /// Where a turn has the flops, and bytes, that no declaration around them has replaced yet.
    uncovered: [List<usize>; 2],
}

impl Ledger {
    pub fn new() -> Self {
        Self {
            cells: Cells::new(),
            flow: Flow::new(),
            shapes: heap::collect([Shape::default()]),
            costs: Costs::default(),
            polls: heap::map(),
            meters: heap::map(),
            lanes: heap::list(),
            scratch: Scratch {
                ticks: heap::list(),
                values: heap::list(),
                nest: heap::array(),
                calls: heap::list(),
                around: heap::list(),
                uncovered: [heap::list(), heap::list()],
            },
            refusals: heap::list(),
            too_deep: false,
        }
    }

    /// Says which lanes the thread's records of `set` have. It must precede the first of them.
    pub fn add_set(&mut self, set: SetId, lanes: CounterSet) {
        if self.shapes.len() <= set.index() {
            self.shapes.resize(set.index() + 1, Shape::default());
        }
        lanes.iter().for_each(|lane| self.flow.add_lane(lane));
        self.shapes[set.index()] = Shape::new(lanes);
    }

    /// Begins the scope that `record` enters.
    fn open(&mut self, cell: usize, serial: Serial, record: &[u64]) {
        let tag = Tag(record[0]);
        let mut frame = self.flow.frame(serial, cell, tag, record[1]);
        let cell = &mut self.cells.list[cell];
        if self.flow.stack.len() >= MAX_OPEN && cell.is_ordinary {
            cell.stats.calls += 1;
            self.too_deep = true;
            return;
        }
        if tag.has(EXTRA) {
            frame.declare([record[2], record[3]].map(f64::from_bits));
        }
        if tag.has(COUNTED) {
            let shape = &self.shapes[cell.key.set().index()];
            frame.start = self.flow.keep_start(shape, &record[tag.head()..]);
        }
        if cell.is_ordinary {
            self.flow.push_scope(frame, cell);
        } else if cell.role == Role::Meter {
            self.flow.freeze(&mut frame);
            self.flow.detach(frame);
        } else {
            self.push(frame);
        }
    }

    /// Makes `frame` the innermost scope.
    fn push(&mut self, mut frame: Frame) {
        let cell = &self.cells.list[frame.cell as usize];
        frame.flags &= !RECURSIVE;
        match cell.role {
            Role::Scope | Role::Counter => self.flow.push_scope(frame, cell),
            Role::Region(context) => {
                let ancestors = context
                    .ancestors
                    .iter()
                    .map(|scope| (self.cells.slot(scope.category), scope.parent));
                self.flow.push_region(frame, context.path, ancestors);
            }
            Role::OwnWork | Role::Meter => {
                let (path, flags) = (self.flow.top().path, frame.flags | SPECIAL);
                self.flow.stack.push(Frame { path, flags, ..frame });
            }
        }
    }

    /// Removes the innermost scope.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pop(&mut self) -> Frame {
        let cell = &self.cells.list[self.flow.top().cell as usize];
        match cell.role {
            Role::Region(context) => {
                let slots = context.ancestors.iter().map(|scope| self.cells.slot(scope.category));
                self.flow.pop_region(slots)
            }
            _ => self.flow.pop_scope(cell),
        }
    }
}

impl Consumer for Ledger {
    fn consume(&mut self, records: &[u64], position: u64) {
        let mut rest = records;
        while let [tag, _, ..] = *rest {
            let tag = Tag(tag);
            let Some((record, after)) = rest.split_at_checked(tag.words().max(2)) else { break };
            if tag.has(LEAVE) {
                self.close(tag, record);
                rest = after;
                continue;
            }
            let position = position + (records.len() - rest.len()) as u64;
            let cell = self.cells.locate(tag.key(), &mut self.flow, &self.shapes);
            let mut folded = 0;
            if self.flow.needs_no_frame(&self.cells.list[cell], tag) {
                folded = self.fold_loop(rest, position);
                if folded == 0 && self.cells.list[cell].plain == tag.without(self.flow.free_flags())
                {
                    folded = self.fold_plain(cell, rest, position);
                }
            }
            if folded == 0 {
                self.open(cell, Serial::at(position), record);
            }
            rest = &rest[folded.max(record.len())..];
        }
        self.hand_over_polls();
    }
}
