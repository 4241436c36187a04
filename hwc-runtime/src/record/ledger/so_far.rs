//! What a report or a reset does with a thread's sums and with the scopes that are still open.

use super::Ledger;
use super::cells::Cell;
use super::close::End;
use super::flow::{CUT, DETACHED, Frame, UNCOUNTED};
use super::stats::Stats;
use crate::heap::{self, List, Map};
use crate::record::catalog::{CategoryId, Role, RowId, SetId};
use crate::record::clock;
use crate::record::tag::COUNTED;
use crate::source::layout;

/// The latest readings. Only the thread itself can read its counters, which it does to pause.
pub struct Now {
    ticks: u64,
    counters: List<(SetId, List<u64>)>,
}

impl Now {
    pub fn end(&self, set: SetId) -> End<'_> {
        let reading = self.counters.iter().find(|(read, _)| *read == set);
        End { ticks: self.ticks, words: reading.map(|(_, words)| words.as_slice()), tail: None }
    }
}

impl Ledger {
    pub(super) fn now(&self) -> Now {
        let mut now = Now { ticks: clock::now(), counters: heap::list() };
        let paused =
            self.flow.stack.iter().rev().take_while(|frame| self.role(frame) == Role::OwnWork);
        for frame in paused {
            now.ticks = frame.time.start.wrapping_add(self.flow.time.excluded) as u64;
            if frame.has(COUNTED) {
                let set = self.cells.list[frame.cell as usize].key.set();
                let start = &self.flow.starts[frame.start as usize];
                // Pauses within this one have been taken out since, and must not be again.
                let mut words = start.words.clone();
                for (index, lane) in start.marks.iter().enumerate() {
                    words[layout::count_word(index)] =
                        lane.mark.start.wrapping_add(self.flow.lanes[lane.lane].excluded) as u64;
                }
                now.counters.retain(|(read, _)| *read != set);
                now.counters.push((set, words));
            }
        }
        now
    }

    /// Shows `visit` all the sums, those of open scopes too. A row may come more than once.
    pub fn visit(&mut self, mut visit: impl FnMut(RowId, CategoryId, &Stats)) {
        let mut show = |cell: &Cell| {
            if !cell.stats.is_empty() {
                visit(cell.row(), cell.category, &cell.stats);
            }
        };
        self.cells.list.iter().for_each(&mut show);

        // Open scopes are closed on trial: into blank sums, and on a copy of the flow.
        let (flow, now) = (self.flow.clone(), self.now());
        let mut kept: Map<u32, Stats> = heap::map();
        for frame in flow.stack[1..].iter().chain(flow.detached.values()) {
            let stats = &mut self.cells.list[frame.cell as usize].stats;
            kept.entry(frame.cell).or_insert_with(|| std::mem::take(stats));
        }
        let close = |ledger: &mut Self, frame: &Frame| {
            let cell = &ledger.cells.list[frame.cell as usize];
            if cell.role != Role::OwnWork {
                ledger.finish(frame, now.end(cell.key.set()));
            }
        };
        flow.detached.values().for_each(|frame| close(self, frame));
        while self.flow.stack.len() > 1 {
            let frame = self.pop();
            close(self, &frame);
        }
        for (cell, stats) in kept {
            let cell = &mut self.cells.list[cell as usize];
            show(cell);
            cell.stats = stats;
        }
        self.flow = flow;
    }

    /// Forgets all sums. Open scopes start again from now.
    pub fn reset(&mut self) {
        self.cells.list.iter_mut().for_each(|cell| cell.stats = Stats::default());
        self.too_deep = false;
        let now = self.now();
        let mut stack = std::mem::replace(&mut self.flow.stack, heap::list());
        let mut detached = std::mem::take(&mut self.flow.detached);
        for frame in stack[1..].iter_mut().chain(detached.values_mut()) {
            let cell = &self.cells.list[frame.cell as usize];
            if matches!(cell.role, Role::OwnWork | Role::Meter) {
                continue;
            }
            frame.flags |= CUT;
            frame.time = self.flow.time.mark(now.ticks);
            (frame.declared, frame.inherited) = ([0.0; 2], [0.0; 2]);
            if frame.has(COUNTED) {
                let set = cell.key.set();
                match now.end(set).words {
                    Some(words) => {
                        frame.flags &= !UNCOUNTED;
                        self.flow.restart(frame.start, &self.shapes[set.index()], words);
                    }
                    None => frame.flags |= UNCOUNTED,
                }
            }
            if frame.has(DETACHED) {
                self.flow.freeze(frame);
            }
        }
        (self.flow.stack, self.flow.detached) = (stack, detached);
    }
}
