//! Finds loops: a stretch of whole calls that comes again and again in the log.

use super::Ledger;
use super::columns::BATCH;
use super::flow::TOO_MUCH;
use super::stats::FLOPS;
use super::turns::{Places, Turns};
use crate::heap::List;
use crate::record::tag::{
    COUNTED, EXTRA, EXTRA_WORD, LEAVE, PLAIN_WORDS, RESUMED, SKIPPED, Serial, Tag, Tail,
};
use crate::source::layout::NOT_COUNTED;

/// The most calls in a stretch.
const LONGEST: usize = 64;
/// The fewest turns that are worth setting columns up for, if `plain` could sum them, and if not.
const FEWEST_TURNS: [usize; 2] = [6, 3];
/// After a survey has found no loop, the next waits for this many times as many words.
const RESPITE: usize = 4;
/// The parent of a call that is inside no other of its stretch.
pub const OUTERMOST: usize = usize::MAX;

/// One call of a stretch.
#[derive(Clone, Copy)]
pub struct Call {
    /// Its two records' tags in the first turn.
    pub enter: Tag,
    pub leave: Tag,
    /// Where those records are in every turn.
    pub start: usize,
    pub end: usize,
    /// As in the first turn.
    pub tail: Tail,
    /// Whether its turns are all polls of one async call, which can be summed at once.
    pub is_of_one_call: bool,
    pub parent: usize,
    pub cell: usize,
}

impl Call {
    /// Whether it has nothing inside it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_leaf(&self) -> bool {
        self.end == self.start + self.enter.words()
    }

    /// Where in a turn it declares flops, and bytes, if its cell `declares` them or it is by hand.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn declarations(&self, declares: [bool; 2]) -> [Option<usize>; 2] {
        let mut places = [0, 1].map(|kind| {
            (declares[kind] && self.enter.has(EXTRA)).then_some(self.start + EXTRA_WORD + kind)
        });
        if matches!(self.tail, Tail::Meter { flops, .. } if flops != 0.0) {
            places[FLOPS] = Some(self.end + EXTRA_WORD + 1);
        }
        places
    }

    /// Whether what it means follows from its own records and those within it.
    fn is_simple(&self) -> bool {
        match self.tail {
            Tail::Whole => !self.enter.has(RESUMED),
            Tail::Meter { .. } => !self.enter.has(RESUMED | EXTRA),
            Tail::Poll { .. } => {
                self.enter.has(RESUMED) && !self.enter.has(EXTRA) && self.is_leaf()
            }
        }
    }

    /// The first turns, as far as this call is as simple in them as in the very first.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn alike<'a>(&self, turns: Turns<'a>) -> Turns<'a> {
        let Self { enter, leave, start, end, .. } = *self;
        let mut turns = turns.take_while([start, end], |at, [first, second]| {
            (first == enter.0) & (second == leave.later(at).0)
        });
        if enter.has(COUNTED) {
            turns =
                turns.take_while(self.readings(NOT_COUNTED), |_, [before, after]| before == after);
        }
        let extras = |record: usize| [record + EXTRA_WORD, record + EXTRA_WORD + 1];
        // Floats from 0 up are in the order of their bits, and all others come after them.
        let too_much = TOO_MUCH.to_bits();
        if enter.has(EXTRA) {
            turns =
                turns.take_while(extras(start), |_, [flops, bytes]| flops.max(bytes) < too_much);
        }
        match self.tail {
            Tail::Whole => turns,
            Tail::Meter { meter, flops } => {
                let (least, span) = if flops == 0.0 { (0, 1) } else { (1, too_much - 1) };
                turns.take_while(extras(end), |_, [id, flops]| {
                    (id == meter) & (flops.wrapping_sub(least) < span)
                })
            }
            Tail::Poll { call, .. } => {
                let same = if self.is_of_one_call { u64::MAX } else { 0 };
                turns.take_while(extras(end), |_, [id, polls]| (id ^ call) & same | polls == 0)
            }
        }
    }

    /// Where a turn has this word of its two readings.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn readings(&self, word: usize) -> Places {
        [self.start + self.enter.head() + word, self.end + self.leave.head() + word]
    }
}

/// Lists the whole calls that `words` begins with, up to where the first comes again, and gives
/// their length. If it does not come again, the error is the length of those that were whole.
fn survey(words: &[u64], position: u64, calls: &mut List<Call>) -> Result<usize, usize> {
    let (mut at, mut whole, mut parent) = (0, 0, OUTERMOST);
    calls.clear();
    while let Some(record @ &[tag, _, ..]) = words.get(at..) {
        let tag = Tag(tag);
        if tag.has(LEAVE) {
            let is_its_end =
                |call: &&mut Call| tag.serial() == Serial::at(position + call.start as u64);
            let Some(call) = calls.get_mut(parent).filter(is_its_end) else { break };
            (call.leave, call.end, call.tail) = (tag, at, Tail::decode(tag, record));
            parent = call.parent;
        } else if at == whole && at > 0 && tag.0 == words[0] {
            return Ok(at);
        } else if calls.len() < LONGEST {
            let (leave, tail) = (Tag::default(), Tail::Whole);
            calls.push(Call {
                enter: tag,
                leave,
                start: at,
                end: at,
                tail,
                is_of_one_call: false,
                parent,
                cell: 0,
            });
            parent = calls.len() - 1;
        } else {
            break;
        }
        at += tag.words().max(PLAIN_WORDS);
        whole = if parent == OUTERMOST { at } else { whole };
    }
    Err(whole)
}

impl Ledger {
    /// Folds the loop that `words` begins with, if it does, and returns how many words that was.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn fold_loop(&mut self, words: &[u64], position: u64) -> usize {
        let tag_at = |at: usize| Tag(words.get(at).copied().unwrap_or(LEAVE));
        let (enter, is_due) = (tag_at(0), position >= self.flow.top().surveyed);
        let second = tag_at(enter.words());
        let is_worth_a_look = match tag_at(enter.words() + second.words()) {
            third if second.has(LEAVE) => third == enter || (is_due && !third.has(LEAVE)),
            _ => is_due,
        };
        if is_worth_a_look { self.try_loop(words, position) } else { 0 }
    }

    #[inline(never)]
    fn try_loop(&mut self, words: &[u64], position: u64) -> usize {
        let found = survey(words, position, &mut self.scratch.calls);
        let folded = found.map_or(0, |period| self.fold_if_simple(words, period));
        if let (0, Ok(length) | Err(length), Some(top)) =
            (folded, found, self.flow.stack.last_mut())
        {
            top.surveyed = position + words.len().min(RESPITE * length) as u64;
        }
        folded
    }

    fn fold_if_simple(&mut self, words: &[u64], period: usize) -> usize {
        let calls = &self.scratch.calls;
        let is_plain = period == 2 * PLAIN_WORDS * calls.len() && !calls[0].enter.has(SKIPPED);
        let fewest = FEWEST_TURNS[usize::from(!is_plain || calls.len() == 1)];
        let mut turns = Turns::new(words, period);
        // The first call's column may be alike to the end of the log, though the others are not.
        let recurs =
            |call: &Call| turns.column(call.start).take(fewest).all(|tag| tag == call.enter.0);
        if turns.count() < fewest || !calls.iter().all(recurs) || !self.find_cells() {
            return 0;
        } else if period == 2 * PLAIN_WORDS {
            return self.fold_shortest(words);
        }
        for call in &mut self.scratch.calls {
            if matches!(call.tail, Tail::Poll { .. }) {
                // Counts are known only for all turns together.
                let mut ids = turns.column(call.end + EXTRA_WORD);
                call.is_of_one_call = call.enter.has(COUNTED) || ids.next() == ids.next();
            }
            turns = call.alike(turns);
        }
        for turns in turns.batches(BATCH) {
            self.fold_batch(turns);
        }
        turns.words().len()
    }

    /// Gives each call of the stretch its cell, and says whether none of them needs a frame.
    fn find_cells(&mut self) -> bool {
        let (calls, cells) = (&mut self.scratch.calls, &self.cells);
        let has_skips = calls.iter().any(|call| call.enter.has(SKIPPED));
        for index in 0..calls.len() {
            let call = calls[index];
            let around = calls.get(call.parent).map(|parent| cells.list[parent.cell].path);
            let place = (around.unwrap_or(self.flow.top().path), call.enter.key());
            let Some(&found) = cells.edges.get(&place) else { return false };
            let is_skipped_too = |other: &Call| other.enter == call.enter.skipped();
            if !call.is_simple()
                || !self.flow.needs_no_frame(&cells.list[found as usize], call.enter)
                || (has_skips && !call.enter.has(SKIPPED) && calls.iter().any(is_skipped_too))
            {
                return false;
            }
            calls[index].cell = found as usize;
        }
        true
    }
}
