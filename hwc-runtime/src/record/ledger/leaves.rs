//! Calls with nothing inside them, which are most calls. They need no frame, and a run of them
//! from one site is summed a column at a time.

use super::flow::is_valid;
use super::stats::{FLOPS, Stats, Sums, Used, Work, add_work};
use super::tally::BATCH;
use super::{Ledger, Scratch};
use crate::record::tag::{COUNTED, EXTRA, LEAVE, PLAIN_WORDS, RESUMED, SKIPPED, Serial, Tag, Tail};
use crate::source::PAIR_WORDS;

/// How the two records of each call in a run begin.
#[derive(Clone, Copy)]
struct Run {
    enter: Tag,
    /// Of the first call.
    leave: Tag,
    /// Where a call has the flops that it declares.
    flops_at: Option<usize>,
}

impl Run {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn stride(self) -> usize {
        self.enter.words() + self.leave.words()
    }

    /// The calls that `records` begins with, as far as they are alike and `fit`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn within(self, records: &[u64], fit: impl Fn(&[u64]) -> bool) -> &[u64] {
        let (middle, stride, mut leave) = (self.enter.words(), self.stride(), self.leave);
        let mut rest = records;
        // Four at a time, for fewer branches, and then what is left of the run.
        while let Some((four, after)) = rest.split_at_checked(4 * stride)
            && stride == 2 * PLAIN_WORDS
            && (0..4).all(|index| {
                let call = &four[index * stride..][..stride];
                call[0] == self.enter.0
                    && call[middle] == leave.later(index * stride).0
                    && fit(call)
            })
        {
            (leave, rest) = (leave.later(4 * stride), after);
        }
        while let Some((call, after)) = rest.split_at_checked(stride)
            && call.first() == Some(&self.enter.0)
            && call.get(middle) == Some(&leave.0)
            && fit(call)
        {
            (leave, rest) = (leave.later(stride), after);
        }
        &records[..records.len() - rest.len()]
    }
}

impl Ledger {
    /// Folds the leaf call that `records` begins with, and any more of its kind that follow.
    /// Returns how many words that was: 0 if it is no leaf, or is better summed another way.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn fold_leaves(&mut self, cell: usize, records: &[u64], position: u64) -> usize {
        let enter = Tag(records[0]);
        let leave = Tag(records.get(enter.words()).copied().unwrap_or(0));
        if !leave.has(LEAVE) || leave.serial() != Serial::at(position) {
            return 0;
        }
        let (run, state) = (Run { enter, leave, flops_at: None }, &self.cells.list[cell]);
        let is_alone = records.get(run.stride()) != Some(&enter.0);
        let is_due_to_stand_in = state.stats.skipped_lately != 0 && !enter.has(SKIPPED);
        if self.flow.is_open(state.slot)
            || is_due_to_stand_in
            || (is_alone
                && state.plain == enter.without(self.flow.free_flags())
                && !leave.has(EXTRA))
        {
            return 0;
        }
        if run.stride() == 2 * PLAIN_WORDS {
            self.fold_shortest_run(cell, run, records)
        } else if [enter, leave]
            .iter()
            .all(|&tag| tag == tag.shortest().with(COUNTED).longer(PAIR_WORDS))
        {
            self.fold_pair_run(cell, run, records)
        } else {
            self.fold_any_run(cell, run, records)
        }
    }

    /// With lengths that the compiler knows, it checks no bounds.
    #[inline(never)]
    fn fold_shortest_run(&mut self, cell: usize, run: Run, records: &[u64]) -> usize {
        let (enter, leave) = (run.enter.shortest(), run.leave.shortest());
        self.fold_run(cell, Run { enter, leave, flops_at: None }, records)
    }

    /// The same for two hardware counters.
    #[inline(never)]
    fn fold_pair_run(&mut self, cell: usize, run: Run, records: &[u64]) -> usize {
        let [enter, leave] =
            [run.enter, run.leave].map(|tag| tag.shortest().with(COUNTED).longer(PAIR_WORDS));
        self.fold_run(cell, Run { enter, leave, flops_at: None }, records)
    }

    #[inline(never)]
    fn fold_any_run(&mut self, cell: usize, run: Run, records: &[u64]) -> usize {
        self.fold_run(cell, run, records)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fold_run(&mut self, cell: usize, mut run: Run, records: &[u64]) -> usize {
        let (enter, middle) = (run.enter, run.enter.words());
        let tail = Tail::decode(run.leave, &records[middle..]);
        let calls = match tail {
            Tail::Poll { .. } if enter.has(RESUMED) && !enter.has(EXTRA | COUNTED) => {
                return self.fold_polls(cell, run, records);
            }
            Tail::Meter { meter, flops } if !enter.has(RESUMED | EXTRA | COUNTED) => {
                let declares = flops != 0.0;
                run.flops_at = declares.then_some(middle + 3);
                run.within(records, |call| {
                    let flops = f64::from_bits(call[middle + 3]);
                    call[middle + 2] == meter
                        && (flops != 0.0) == declares
                        && is_valid([flops, 0.0])
                })
            }
            Tail::Whole if !enter.has(RESUMED | EXTRA | COUNTED) => run.within(records, |_| true),
            Tail::Whole if !enter.has(RESUMED) => {
                run.flops_at = self.cells.list[cell].declares[FLOPS].then_some(2);
                let (shape, head) = (&self.shapes[enter.key().set().index()], enter.head());
                let witness = shape.witness().filter(|&word| head + word < middle);
                let is_whole = |call: &[u64]| {
                    witness.is_none_or(|word| call.get(head + word) == call.get(middle + 2 + word))
                };
                run.within(records, |call| {
                    (!enter.has(EXTRA) || is_valid(work_at(call, 2)))
                        && (!enter.has(COUNTED) || is_whole(call))
                })
            }
            _ => return 0,
        };

        let (stride, count) = (run.stride(), calls.len() / run.stride());
        let stats = &mut self.cells.list[cell].stats;
        let mut work = [0.0; 2];
        if enter.has(EXTRA) {
            calls.chunks_exact(stride).for_each(|call| add_work(&mut work, work_at(call, 2)));
        } else if let Some(at) = run.flops_at {
            work[FLOPS] = calls.chunks_exact(stride).map(|call| f64::from_bits(call[at])).sum();
            stats.more().added_flops |= count > 0;
        }
        if work != [0.0; 2] {
            add_work(&mut stats.more().work, work);
            add_work(&mut stats.more().own_work, work);
            self.flow.inherit(work);
        }

        stats.calls += count as u64;
        if enter.has(SKIPPED) {
            stats.skipped_lately += count as u64;
        } else {
            stats.measured += count as u64;
            let mut ticks = 0;
            for batch in calls.chunks(BATCH * stride) {
                ticks += self.measure_batch(cell, run, batch);
            }
            if let Tail::Meter { meter, .. } = tail {
                self.add_timed_intervals(meter, ticks, work);
            }
        }
        self.charge(enter.flags(), enter.key().set(), count);
        calls.len()
    }

    /// Sums and tallies each column of these calls, and returns their ticks.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn measure_batch(&mut self, cell: usize, run: Run, batch: &[u64]) -> i64 {
        let cell = &mut self.cells.list[cell];
        let (middle, calls) = (run.enter.words(), batch.chunks_exact(run.stride()));
        let Scratch { ticks, values, .. } = &mut self.scratch;
        let (ticks, values) = (&mut ticks[..calls.len()], &mut values[..calls.len()]);

        let time = add_column(
            &mut cell.stats.time,
            calls.clone().map(|call| ticks_of(call, middle)),
            ticks,
        );
        self.flow.time.claim(time);

        let columns = &self.shapes[run.enter.key().set().index()].columns;
        for (index, column) in columns.iter().enumerate().filter(|_| run.enter.has(COUNTED)) {
            let (start, end, bias) =
                (run.enter.head() + index, middle + 2 + index, column.bias(run.enter.flags()));
            // Said once here, it saves a check for each call.
            if start >= run.stride() || end >= run.stride() {
                break;
            }
            let counts =
                calls.clone().map(|call| call[end].wrapping_sub(call[start]) as i64 - bias);
            let sums = &mut cell.stats.lanes(columns.len())[index].sums;
            self.flow.lanes[column.lane].claim(add_column(sums, counts, values));
            if cell.flops_column == Some(index as u8) && run.flops_at.is_none() {
                add_rates(&mut cell.stats, values, ticks);
            }
        }
        if let Some(at) = run.flops_at {
            values
                .iter_mut()
                .zip(calls)
                .for_each(|(flops, call)| *flops = f64::from_bits(call[at]));
            add_rates(&mut cell.stats, values, ticks);
        }
        time
    }

    /// Folds polls after which their calls go on.
    fn fold_polls(&mut self, cell: usize, run: Run, records: &[u64]) -> usize {
        const CALL: usize = 4;
        const POLLS_IN_ALL: usize = 5;
        let words = run.within(records, |poll| poll[POLLS_IN_ALL] == 0);
        let (polls, _) = words.as_chunks::<6>();
        let mut time = 0;
        for of_one_call in polls.chunk_by(|a, b| a[CALL] == b[CALL]) {
            let ticks = of_one_call.iter().map(|poll| ticks_of(poll, 2)).sum();
            self.add_middle_polls(of_one_call[0][CALL], of_one_call.len() as u64, ticks);
            time += ticks;
        }
        let stats = &mut self.cells.list[cell].stats;
        stats.measured += polls.len() as u64;
        stats.time.add(Used { total: time, own: time }, true);
        self.flow.time.claim(time);
        self.charge(run.enter.flags(), run.enter.key().set(), polls.len());
        words.len()
    }
}

/// The ticks of a call whose second record is at `middle`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn ticks_of(call: &[u64], middle: usize) -> i64 {
    ticks_between(call[1], call[middle + 1])
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn ticks_between(start: u64, end: u64) -> i64 {
    (end.wrapping_sub(start) as i64).max(0)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn work_at(call: &[u64], at: usize) -> Work {
    [call[at], call[at + 1]].map(f64::from_bits)
}

/// Adds one amount per call, leaves them in `values`, and returns their sum.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn add_column(sums: &mut Sums, amounts: impl Iterator<Item = i64>, values: &mut [f64]) -> i64 {
    let mut sum = 0_i64;
    for (value, amount) in values.iter_mut().zip(amounts) {
        sum = sum.wrapping_add(amount);
        *value = amount.max(0) as f64;
    }
    sums.add(Used { total: sum, own: sum }, true);
    sums.tally.add_all(values);
    sum
}

/// Turns `flops` into rates, and adds those of the calls that took any time.
fn add_rates(stats: &mut Stats, flops: &mut [f64], ticks: &[f64]) {
    flops.iter_mut().zip(ticks).for_each(|(flops, ticks)| *flops /= ticks);
    let rates = &mut stats.more().rates;
    if ticks.iter().fold(true, |all, &ticks| all & (ticks > 0.0)) {
        rates.add_all(flops);
    } else {
        flops.iter().filter(|rate| rate.is_finite()).for_each(|&rate| rates.add(rate));
    }
}
