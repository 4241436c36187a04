//! Nests of scopes that have nothing but their time. Those that end within one replay need no
//! frame: they are summed from a small stack of their own, with the running values in registers.

use super::cells::Cell;
use super::close::elapsed;
use super::stats::Used;
use super::{Ledger, MAX_OPEN};
use crate::record::catalog::{PathId, SetId};
use crate::record::tag::{PLAIN_WORDS, Serial, Tag};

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
        let (records, _) = words.as_chunks::<PLAIN_WORDS>();
        let (cells, flow, nest) =
            (self.cells.list.as_mut_slice(), &self.flow, &mut self.scratch.nest);
        if flow.stack.len() + DEPTH >= MAX_OPEN {
            return 0;
        }
        let (first_leave, free_flags) = (Tag::leave(Serial::at(position)), flow.free_flags());
        let fits = |cell: &Cell, tag: Tag, here: PathId| {
            cell.plain == tag.without(free_flags) && cell.parent == here
        };

        let (mut here, mut claimed) = (flow.top().path, flow.time.claimed);
        let (mut last, mut guess) = (cell, cell);
        let (mut depth, mut done) = (0_usize, 0);
        while let Some(&[tag, ticks]) = records.get(done) {
            let tag = Tag(tag);
            if let Some(entered) =
                nest.get(depth.wrapping_sub(1)).filter(|entered| entered.leave == tag)
            {
                let total = ticks.wrapping_sub(entered.ticks) as i64;
                let time =
                    elapsed(Used { total, own: total.wrapping_sub(claimed - entered.claimed) });
                let cell = &mut cells[entered.cell];
                cell.stats.add_timed_call(time);
                (here, claimed, depth) = (cell.parent, claimed + time.own, depth - 1);
                // A run of leaves is quicker still.
                if depth == 0 && guess == last {
                    done += 1;
                    break;
                }
            } else {
                if !fits(&cells[guess], tag, here) {
                    let known = self.cells.edges.get(&(here, tag.key())).map(|&cell| cell as usize);
                    let Some(cell) = known.filter(|&cell| fits(&cells[cell], tag, here)) else {
                        break;
                    };
                    (cells[last].next, guess) = (cell as u32, cell);
                }
                let cell = &cells[guess];
                if depth >= DEPTH || flow.is_open(cell.slot) || cell.stats.skipped_lately != 0 {
                    break;
                }
                nest[depth] = Entered {
                    leave: first_leave.later(done * PLAIN_WORDS),
                    ticks,
                    claimed,
                    cell: guess,
                };
                (here, depth, last, guess) = (cell.path, depth + 1, guess, cell.next as usize);
            }
            done += 1;
        }

        self.cells.last = last;
        for level in 0..depth {
            let entered = self.scratch.nest[level];
            let at = entered.leave.words_since(first_leave);
            self.flow.time.claimed = entered.claimed;
            self.open(entered.cell, entered.leave.serial(), &words[at..at + PLAIN_WORDS]);
        }
        self.flow.time.claimed = claimed;
        self.charge(0, SetId::NONE, (done - depth) / 2);
        done * PLAIN_WORDS
    }
}
