//! Loops. A stretch of plain scopes that comes again and again is summed a column at a time, each
//! column being one scope of the stretch in all its turns.

use super::Ledger;
use super::leaves::{add_column, ticks_between};
use super::tally::BATCH;
use crate::record::catalog::{PathId, SetId};
use crate::record::tag::{LEAVE, PLAIN_WORDS, Tag};

/// The most records in a stretch.
const LONGEST: usize = 128;
/// The fewest turns that are worth setting columns up for.
const FEWEST_TURNS: usize = 6;

type Record = [u64; PLAIN_WORDS];

/// The length of the whole calls that `records` begins with, up to where the first comes again.
fn period(records: &[Record], free_flags: u64) -> Option<usize> {
    let mut depth = 0_usize;
    for (index, &[tag, _]) in records.iter().enumerate().take(LONGEST + 1) {
        if depth == 0 && index > 0 && tag == records[0][0] {
            return Some(index);
        }
        depth = match Tag(tag).without(free_flags) {
            tag if tag.is_just(0) => depth + 1,
            tag if tag.is_just(LEAVE) => depth.checked_sub(1)?,
            _ => return None,
        };
    }
    None
}

/// How many times over `records` begins with its first `period`.
fn turns(records: &[Record], period: usize) -> usize {
    let step = Tag(0).later(period * PLAIN_WORDS).0;
    // With no branch inside a turn. A leave differs from the turn before only in its serial.
    let difference = |(before, now): (&Record, &Record)| {
        before[0].wrapping_add(step & (before[0] & LEAVE).wrapping_neg()) ^ now[0]
    };
    let turns = records.chunks_exact(period);
    let is_same = |(before, now): &(&[Record], &[Record])| {
        before.iter().zip(*now).map(difference).fold(0, |all, bits| all | bits) == 0
    };
    1 + turns.clone().zip(turns.skip(1)).take_while(is_same).count()
}

impl Ledger {
    /// Folds records, from one that enters `cell`, for as long as they are plain and in order, or
    /// else to the end of a loop. Returns how many words that was.
    #[inline(never)]
    pub(super) fn fold_loop(&mut self, cell: usize, words: &[u64], position: u64) -> usize {
        let (records, _) = words.as_chunks();
        let found =
            period(records, self.flow.free_flags()).map(|period| (period, turns(records, period)));
        let Some((period, turns @ FEWEST_TURNS..)) = found else {
            return self.fold_plain(cell, words, position);
        };
        // The first turn shows that its scopes are in order and need no frames, and so all do.
        let first = self.fold_plain(cell, &words[..period * PLAIN_WORDS], position);
        if first < period * PLAIN_WORDS {
            return first;
        }
        for batch in records[period..turns * period].chunks(BATCH * period) {
            let ticks = self.fold_columns(batch, period, &mut 0, self.flow.top().path);
            self.flow.time.claim(ticks);
        }
        self.charge(0, SetId::NONE, (turns - 1) * period / 2);
        turns * period * PLAIN_WORDS
    }

    /// Sums the calls that stand side by side from record `at` of each turn, and all within them.
    /// Returns their ticks.
    fn fold_columns(
        &mut self,
        batch: &[Record],
        period: usize,
        at: &mut usize,
        parent: PathId,
    ) -> i64 {
        let mut all = 0;
        while *at < period && !Tag(batch[*at][0]).has(LEAVE) {
            let enter = *at;
            let cell = self.cells.at(parent, Tag(batch[enter][0]).key(), &self.shapes);
            *at += 1;
            let nested = self.fold_columns(batch, period, at, self.cells.list[cell].path);
            let leave = *at;
            *at += 1;

            let (turns, stats) = (batch.chunks_exact(period), &mut self.cells.list[cell].stats);
            let values = &mut self.scratch.ticks[..turns.len()];
            let ticks = turns.map(|turn| ticks_between(turn[enter][1], turn[leave][1]));
            let total = add_column(&mut stats.time, ticks, values);
            stats.time.own -= nested.min(total);
            stats.calls += values.len() as u64;
            stats.measured += values.len() as u64;
            all += total;
        }
        all
    }
}
