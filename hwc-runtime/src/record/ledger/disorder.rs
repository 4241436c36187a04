//! Scopes that end in another order than they began.
//!
//! A scope that outlives the one around it was never nested in it: it moves up beside it, and
//! goes on to its own end. A counter goes on being a parent. Any other scope stops being one,
//! since its guard may have been forgotten, or be waiting in a task that is not running.

use super::close::End;
use super::flow::{Frame, RECURSIVE};
use super::{Ledger, MAX_OPEN};
use crate::heap;
use crate::record::catalog::Role;
use crate::record::tag::{SKIPPED, Serial};

impl Ledger {
    pub(super) fn role(&self, frame: &Frame) -> Role {
        self.cells.list[frame.cell as usize].role
    }

    /// Where in the stack the scope with this serial is.
    pub(super) fn find(&self, serial: Serial) -> Option<usize> {
        if serial == Serial::INNERMOST {
            return self.flow.stack.iter().rposition(|frame| self.role(frame) == Role::OwnWork);
        }
        self.flow.stack.binary_search_by_key(&serial, |frame| frame.serial).ok()
    }

    pub(super) fn close_out_of_order(&mut self, serial: Serial, end: End<'_>) {
        if let Some(frame) = self.flow.detached.remove(&serial) {
            return self.finish(&frame, end);
        }
        // A scope is unknown if it began before a fork, or deeper than the limit.
        let Some(index) = self.find(serial) else { return };
        let mut outliving = heap::list();
        while self.flow.stack.len() > index + 1 {
            outliving.push(self.pop());
        }
        let closing = self.pop();
        let by_hand = self.role(&closing) == Role::Counter;
        let stays = |ledger: &Self, frame: &Frame| by_hand || ledger.role(frame) == Role::Counter;

        let first_staying =
            outliving.iter().rfind(|frame| stays(self, frame) && !frame.has(SKIPPED));
        let overlap = first_staying.map(|frame| self.overlap(frame, &closing, end));
        outliving.iter_mut().for_each(|frame| self.flow.freeze(frame));
        self.finish(&closing, end);
        // Both report the overlap as their own, but their parent must lose it only once.
        if let Some((ticks, lanes)) = overlap.filter(|_| !closing.has(SKIPPED)) {
            self.flow.time.claim(-ticks);
            lanes.iter().for_each(|&(lane, count)| self.flow.lanes[lane].claim(-count));
        }

        for mut frame in outliving.iter().rev().copied() {
            let key = self.cells.list[frame.cell as usize].key;
            frame.cell = self.cells.locate(key, &mut self.flow, &self.shapes) as u32;
            frame.region = None;
            if stays(self, &frame) {
                self.flow.thaw(&mut frame);
                self.push(frame);
            } else {
                self.set_apart(frame, end.ticks);
            }
        }
    }

    /// What a frame has used so far of the clock, and of the lanes that `closing` read with it.
    fn overlap(
        &mut self,
        frame: &Frame,
        closing: &Frame,
        end: End<'_>,
    ) -> (i64, heap::List<(usize, i64)>) {
        let [set, closing_set] =
            [frame, closing].map(|frame| self.cells.list[frame.cell as usize].key.set());
        let time =
            self.measure(frame, End { words: end.words.filter(|_| set == closing_set), ..end });
        let lanes = self.shapes[set.index()].columns.iter().zip(&self.lanes);
        (time.own, heap::collect(lanes.map(|(column, lane)| (column.lane, lane.used.own))))
    }

    fn set_apart(&mut self, frame: Frame, ticks: u64) {
        self.flow.detach(Frame { flags: frame.flags & !RECURSIVE, ..frame });
        // Guards that are forgotten in a loop must not take memory without end.
        if self.flow.detached.len() > MAX_OPEN / 4 {
            self.too_deep = true;
            if let Some(frame) = self.flow.detached.remove(&frame.serial) {
                self.finish(&frame, End { ticks, words: None, tail: None });
            }
        }
    }
}
