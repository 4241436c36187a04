//! Nests of scopes that have nothing but their time. Those that end within one replay need no
//! frame: they are summed from a small stack of their own, with the running values in registers.

use super::cells::Cell;
use super::close::elapsed;
use super::stats::Used;
use super::{Ledger, MAX_OPEN};
use crate::record::catalog::SetId;
use crate::record::tag::{LEAVE, PLAIN_WORDS, Serial, Tag};

/// The deepest nest that is summed this way.
pub const DEPTH: usize = 32;

/// A scope that has been entered and has no frame.
#[derive(Clone, Copy, Default)]
pub struct Entered {
    /// The record that will leave it.
    leave: Tag,
    ticks: u64,
    /// What had been claimed by then.
    claimed: i64,
    cell: usize,
}

impl Ledger {
    /// Folds records, from one that enters `cell`, for as long as they are plain and in order.
    /// Returns how many words that was.
    #[inline(never)]
    pub(super) fn fold_plain(&mut self, cell: usize, words: &[u64], position: u64) -> usize {
        if self.flow.stack.len() + DEPTH >= MAX_OPEN {
            return 0;
        }
        let (records, _) = words.as_chunks::<PLAIN_WORDS>();
        let first_leave = Tag::leave(Serial::at(position));
        let mut walk =
            Walk { done: 0, depth: 0, claimed: self.flow.time.claimed, guess: cell, last: None };
        // Each round ends at a scope that was not foreseen, or not yet found fit in this replay.
        while self.admit(&mut walk, records, position) {
            let (cells, nest) = (self.cells.list.as_mut_slice(), &mut *self.scratch.nest);
            walk.advance(cells, nest, records, first_leave, position);
        }

        for level in 0..walk.depth {
            let entered = self.scratch.nest[level];
            let at = entered.leave.words_since(first_leave);
            self.flow.time.claimed = entered.claimed;
            self.open(entered.cell, entered.leave.serial(), &words[at..at + PLAIN_WORDS]);
        }
        self.flow.time.claimed = walk.claimed;
        self.charge(0, SetId::NONE, (walk.done - walk.depth) / 2);
        walk.done * PLAIN_WORDS
    }

    /// Finds the cell that the next record enters, and says whether the walk can go on into it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn admit(&mut self, walk: &mut Walk, records: &[[u64; 2]], position: u64) -> bool {
        let Some(&[tag, _]) = records.get(walk.done).filter(|_| walk.depth < DEPTH) else {
            return false;
        };
        let (tag, cells) = (Tag(tag), &mut self.cells.list);
        let parent = walk.depth.checked_sub(1).map(|level| self.scratch.nest[level].cell);
        let here = parent.map_or(self.flow.top().path, |parent| cells[parent].path);
        let plain = tag.without(self.flow.free_flags());
        let fits = |cell: &Cell| cell.plain == plain && cell.parent == here;
        if !fits(&cells[walk.guess]) {
            let known = self.cells.edges.get(&(here, tag.key())).map(|&cell| cell as usize);
            let Some(cell) = known.filter(|&cell| fits(&cells[cell])) else { return false };
            walk.guess = cell;
            match (walk.last, parent) {
                (Some(sibling), _) => cells[sibling].next_sibling = cell as u32,
                (None, Some(parent)) => cells[parent].first_child = cell as u32,
                (None, None) => {}
            }
        }
        let cell = &mut cells[walk.guess];
        let is_run = walk.depth == 0 && walk.last == Some(walk.guess) && cell.first_child == 0;
        if is_run || !self.flow.needs_no_frame(cell, tag) {
            return false;
        }
        cell.admitted = (tag, position);
        true
    }
}

/// How far the folding has come.
struct Walk {
    /// In records.
    done: usize,
    depth: usize,
    claimed: i64,
    /// The cell that the next entry is foreseen to be. It is under the right parent.
    guess: usize,
    /// The cell that was left last, unless one has been entered since.
    last: Option<usize>,
}

impl Walk {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn advance(
        &mut self,
        cells: &mut [Cell],
        nest: &mut [Entered; DEPTH],
        records: &[[u64; 2]],
        first_leave: Tag,
        position: u64,
    ) {
        let Self { mut depth, mut claimed, mut guess, .. } = *self;
        let (mut rest, mut last) = (&records[self.done..], usize::MAX);
        let mut leave = first_leave.later(self.done * PLAIN_WORDS);
        while let [[tag, ticks], after @ ..] = rest {
            if !Tag(*tag).has(LEAVE) {
                let Some(cell) =
                    cells.get_mut(guess).filter(|cell| cell.admitted == (Tag(*tag), position))
                else {
                    break;
                };
                if let [[next, end], after @ ..] = after
                    && *next == leave.0
                {
                    let total = (end.wrapping_sub(*ticks) as i64).max(0);
                    cell.stats.add_timed_call(Used { total, own: total });
                    (claimed, last, guess) = (claimed + total, guess, cell.next_sibling as usize);
                    (rest, leave) = (after, leave.later(2 * PLAIN_WORDS));
                    continue;
                }
                let Some(entered) = nest.get_mut(depth) else { break };
                *entered = Entered { leave, ticks: *ticks, claimed, cell: guess };
                (depth, last, guess) = (depth + 1, usize::MAX, cell.first_child as usize);
            } else {
                let Some(entered) =
                    nest.get(depth.wrapping_sub(1)).filter(|entered| entered.leave.0 == *tag)
                else {
                    break;
                };
                let total = ticks.wrapping_sub(entered.ticks) as i64;
                let time =
                    elapsed(Used { total, own: total.wrapping_sub(claimed - entered.claimed) });
                let cell = &mut cells[entered.cell];
                cell.stats.add_timed_call(time);
                (claimed, depth) = (claimed + time.own, depth - 1);
                (last, guess) = (entered.cell, cell.next_sibling as usize);
            }
            (rest, leave) = (after, leave.later(PLAIN_WORDS));
        }
        let (done, last) =
            (records.len() - rest.len(), Some(last).filter(|&cell| cell != usize::MAX));
        *self = Self { done, depth, claimed, guess, last };
    }
}
