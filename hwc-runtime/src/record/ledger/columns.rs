//! Sums a loop a column at a time, a column being one value of one call in all the turns.
//!
//! The running accounts see each call of the stretch as one call, as long as all its turns together.

use super::cells::{Cell, RateOf};
use super::close::elapsed;
use super::stats::{FLOPS, LaneUse, Stats, Used, Work, add_work};
use super::stretch::{Call, OUTERMOST};
use super::turns::Turns;
use super::{Ledger, Scratch};
use crate::record::tag::{COUNTED, EXTRA, EXTRA_WORD, PLAIN_WORDS, SKIPPED, Tail};
use crate::source::layout::count_word;

/// The most turns that are summed at once: a log's worth, but under the simulator.
pub const BATCH: usize = 512;

/// How things stood when a call that has others inside it began.
#[derive(Clone, Copy)]
pub struct Before {
    claimed: i64,
    /// Its entry in the flow's `starts`, if it counts lanes.
    start: Option<u32>,
    /// How many declarations of each kind were uncovered.
    uncovered: [usize; 2],
}

impl Scratch {
    fn uncovered_lengths(&self) -> [usize; 2] {
        self.uncovered.each_ref().map(|places| places.len())
    }
}

impl Ledger {
    /// One call with nothing but its time, again and again, is the commonest loop. With its places
    /// known to the compiler, it takes vector instructions.
    #[inline(never)]
    pub(super) fn fold_shortest(&mut self, words: &[u64]) -> usize {
        let (call, period) = (self.scratch.calls[0], 2 * PLAIN_WORDS);
        let (enter, leave) = (call.enter.shortest(), call.leave.shortest());
        let call = Call { enter, leave, start: 0, end: PLAIN_WORDS, tail: Tail::Whole, ..call };
        let turns = call.alike(Turns::new(words, period));
        for turns in turns.batches(BATCH) {
            self.add_call(&call, turns, None);
        }
        turns.words().len()
    }

    /// Adds each call once those inside it are added.
    pub(super) fn fold_batch(&mut self, turns: Turns<'_>) {
        for index in 0..self.scratch.calls.len() {
            let mut call = self.scratch.calls[index];
            if !call.is_leaf() {
                let before = self.before(&call, turns);
                self.scratch.around.push(before);
                continue;
            }
            let next = self.scratch.calls.get(index + 1).map(|next| next.parent);
            let mut before = None;
            loop {
                self.add_call(&call, turns, before);
                match self.scratch.calls.get(call.parent) {
                    Some(&parent) if next != Some(call.parent) => call = parent,
                    _ => break,
                }
                before = self.scratch.around.pop();
            }
        }
        self.scratch.uncovered.iter_mut().for_each(|places| places.clear());
    }

    fn before(&mut self, call: &Call, turns: Turns<'_>) -> Before {
        let shape = &self.shapes[call.enter.key().set().index()];
        let reading =
            &turns.words()[call.start + call.enter.head()..call.start + call.enter.words()];
        Before {
            claimed: self.flow.time.claimed,
            start: call.enter.has(COUNTED).then(|| self.flow.keep_start(shape, reading)),
            uncovered: self.scratch.uncovered_lengths(),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_call(&mut self, call: &Call, turns: Turns<'_>, before: Option<Before>) {
        let (count, is_skipped) = (turns.count(), call.enter.has(SKIPPED));
        let is_poll = matches!(call.tail, Tail::Poll { .. });
        let stats = &mut self.cells.list[call.cell].stats;
        stats.calls += if is_poll { 0 } else { count as u64 };
        *(if is_skipped { &mut stats.skipped_lately } else { &mut stats.measured }) += count as u64;

        if self.scratch.ticks.len() < count {
            self.scratch.ticks.resize(count, 0.0);
            self.scratch.values.resize(count, 0.0);
        }
        let mut time = Used::default();
        if !is_skipped {
            let ticks = &mut self.scratch.ticks[..count];
            let total = turns.growth([call.start + 1, call.end + 1], 0, 0, ticks);
            let nested = before.map_or(0, |it| self.flow.time.claimed.wrapping_sub(it.claimed));
            time = elapsed(Used { total, own: total.wrapping_sub(nested) });
            self.flow.time.claim(time.own);
            stats.time.add(time, true);
            if !is_poll {
                stats.time.tally.add_all(ticks);
            }
        }

        let is_plain =
            before.is_none() && call.enter.words() + call.leave.words() == 2 * PLAIN_WORDS;
        if !is_plain {
            let has_work = call.enter.has(EXTRA)
                || call.tail != Tail::Whole
                || before
                    .is_some_and(|before| before.uncovered != self.scratch.uncovered_lengths());
            let from = before.map(|before| before.uncovered);
            let work = if has_work { self.add_work(call, turns, from) } else { [0.0; 2] };
            self.lanes.clear();
            if call.enter.has(COUNTED) {
                self.add_counts(call, turns, before.and_then(|before| before.start));
            }
            match call.tail {
                Tail::Whole => {}
                Tail::Meter { meter, .. } => self.add_interval(meter, call.cell, time, work),
                Tail::Poll { call: id, .. } if call.is_of_one_call => {
                    self.add_pieces(id, call.cell, count as u64, time.total, work);
                }
                Tail::Poll { .. } => self.add_each_poll(call, turns),
            }
        }
        self.charge(call.enter.flags(), call.enter.key().set(), count);
    }

    /// Adds a call's own declarations, or else those within it, and their rates.
    #[inline(never)]
    fn add_work(&mut self, call: &Call, turns: Turns<'_>, from: Option<[usize; 2]>) -> Work {
        let cell = &mut self.cells.list[call.cell];
        let Scratch { ticks, values, uncovered, .. } = &mut self.scratch;
        let (values, places) = (&mut values[..turns.count()], call.declarations(cell.declares));
        let mut work = [0.0; 2];
        for (kind, uncovered) in uncovered.iter_mut().enumerate() {
            let from = from.map_or(uncovered.len(), |from| from[kind]);
            if places[kind].is_none() && from == uncovered.len() {
                continue;
            }
            let within = |turn: &[u64]| -> f64 {
                uncovered[from..].iter().map(|&at| f64::from_bits(turn[at])).sum()
            };
            let Some(at) = places[kind] else {
                values.iter_mut().zip(turns.rows()).for_each(|(value, turn)| *value = within(turn));
                work[kind] = sum(values);
                add_work_rates(cell, call, kind, values, ticks);
                continue;
            };
            turns.fill([at; 2], values, |[bits, _]| f64::from_bits(bits));
            work[kind] = sum(values);
            let own = |(value, turn): (&f64, _)| (value - within(turn)).max(0.0);
            let more = cell.stats.more();
            more.own_work[kind] += match from == uncovered.len() {
                true => work[kind],
                false => values.iter().zip(turns.rows()).map(own).sum(),
            };
            more.added_flops |= call.tail != Tail::Whole && kind == FLOPS;
            uncovered.truncate(from);
            uncovered.push(at);
            add_work_rates(cell, call, kind, values, ticks);
        }
        if work != [0.0; 2] {
            add_work(&mut cell.stats.more().work, work);
            if call.parent == OUTERMOST {
                self.flow.inherit(work);
            }
        }
        work
    }

    /// Adds what a call counted, and leaves it in `self.lanes`.
    #[inline(never)]
    fn add_counts(&mut self, call: &Call, turns: Turns<'_>, start: Option<u32>) {
        let cell = &mut self.cells.list[call.cell];
        let Scratch { ticks, values, .. } = &mut self.scratch;
        let values = &mut values[..turns.count()];
        let columns = &self.shapes[call.enter.key().set().index()].columns;
        let is_poll = matches!(call.tail, Tail::Poll { .. });
        for (index, column) in columns.iter().enumerate() {
            let places = call.readings(count_word(index));
            // With a reading that has not moved, these are what the calls inside took away.
            let account = &mut self.flow.lanes[column.lane];
            let lost = start.map_or(Used::default(), |start| {
                let mark = self.flow.starts[start as usize].marks[index].mark;
                account.since(mark, turns.words()[places[0]], false)
            });
            let each = lost.total / values.len() as i64 - column.bias(call.enter.flags());
            let total = turns.growth(places, each, i64::MIN, values);
            let used = Used { total, own: total.wrapping_add(lost.own.wrapping_sub(lost.total)) };
            account.claim(used.own);
            self.lanes.push(LaneUse { used, ..LaneUse::default() });

            let sums = &mut cell.stats.lanes(columns.len())[index].sums;
            sums.add(used, true);
            if !is_poll {
                sums.tally.add_all(values);
                if cell.rate_of() == RateOf::Column(index) {
                    add_rates(&mut cell.stats, values, ticks, |_| true);
                }
            }
        }
        start.into_iter().for_each(|start| self.flow.release_start(start));
    }

    #[inline(never)]
    fn add_each_poll(&mut self, call: &Call, turns: Turns<'_>) {
        for (index, id) in turns.column(call.end + EXTRA_WORD).enumerate() {
            self.add_pieces(id, call.cell, 1, self.scratch.ticks[index] as i64, [0.0; 2]);
        }
    }
}

/// Eight at a time, so that one addition need not wait for the last.
fn sum(values: &[f64]) -> f64 {
    let (eights, rest) = values.as_chunks::<8>();
    let sums =
        eights.iter().fold([0.0; 8], |sums, eight| std::array::from_fn(|i| sums[i] + eight[i]));
    sums.iter().chain(rest).sum()
}

fn add_work_rates(cell: &mut Cell, call: &Call, kind: usize, work: &mut [f64], ticks: &[f64]) {
    match cell.rate_of() {
        _ if kind != FLOPS || call.enter.has(SKIPPED) => {}
        RateOf::Declaration => add_rates(&mut cell.stats, work, ticks, |_| true),
        RateOf::AnyWork => add_rates(&mut cell.stats, work, ticks, |rate| rate > 0.0),
        RateOf::Column(_) => {}
    }
}

/// Turns `flops` into rates, and adds those of the calls that took any time and that `has_rate`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn add_rates(stats: &mut Stats, flops: &mut [f64], ticks: &[f64], has_rate: impl Fn(f64) -> bool) {
    flops.iter_mut().zip(ticks).for_each(|(flops, ticks)| *flops /= ticks);
    let is_good = |rate: f64| (rate < f64::INFINITY) & has_rate(rate);
    let rates = &mut stats.more().rates;
    if flops.iter().fold(true, |all, &rate| all & is_good(rate)) {
        rates.add_all(flops);
    } else {
        flops.iter().filter(|&&rate| is_good(rate)).for_each(|&rate| rates.add(rate));
    }
}
