//! Calls with nothing inside them, which are most calls. They need no frame, and a run of them
//! from one site is summed a column at a time.

use super::Ledger;
use super::flow::is_valid;
use super::stats::{FLOPS, Sums, Used, add_work};
use super::tally::BATCH;
use crate::record::tag::{COUNTED, EXTRA, RESUMED, SKIPPED, Tag};

impl Ledger {
    /// Folds the leaf call that `records` begins with, and any more of its kind that follow.
    /// Returns how many words that was, or 0 if the call needs a frame after all.
    #[inline(always)]
    pub(super) fn fold_leaves(
        &mut self,
        cell: usize,
        enter: Tag,
        leave: Tag,
        records: &[u64],
    ) -> usize {
        let index = cell;
        let cell = &mut self.cells.list[index];
        if self.flow.is_open(cell.slot) || (cell.stats.skipped_lately != 0 && !enter.has(SKIPPED)) {
            return 0;
        }
        match *records {
            [_, start, _, end, next, ..] if enter.is_just(0) && next != enter.0 => {
                let ticks = ticks_between(start, end);
                cell.stats.add_timed_call(Used { total: ticks, own: ticks });
                self.flow.time.claim(ticks);
                self.charge(0, enter.key().set(), 1);
                4
            }
            _ if enter.has(RESUMED) => 0,
            _ => self.fold_run(index, enter, leave, records),
        }
    }

    #[inline(never)]
    fn fold_run(&mut self, cell: usize, enter: Tag, mut leave: Tag, records: &[u64]) -> usize {
        let (middle, stride) = (enter.words(), enter.words() + leave.words());
        let shape = &self.shapes[enter.key().set().index()];
        let mut calls = 0;
        for call in records.chunks_exact(stride) {
            if call[0] != enter.0 || call[middle] != leave.0 {
                break;
            }
            if enter.has(EXTRA | COUNTED) {
                let (start, end) = (&call[enter.head()..middle], &call[middle + leave.head()..]);
                let bad_work = enter.has(EXTRA) && !is_valid(work_of(call));
                if bad_work || (enter.has(COUNTED) && shape.interruption(start, end).is_some()) {
                    break;
                }
            }
            leave = leave.later(stride);
            calls += 1;
        }

        let run = &records[..calls * stride];
        let stats = &mut self.cells.list[cell].stats;
        stats.calls += calls as u64;
        if enter.has(EXTRA) {
            let mut work = [0.0; 2];
            run.chunks_exact(stride).for_each(|call| add_work(&mut work, work_of(call)));
            add_work(&mut stats.more().work, work);
            add_work(&mut stats.more().own_work, work);
            self.flow.inherit(work);
        }
        if enter.has(SKIPPED) {
            stats.skipped_lately += calls as u64;
        } else {
            stats.measured += calls as u64;
            run.chunks(BATCH * stride)
                .for_each(|batch| self.measure_batch(cell, enter, stride, batch));
        }
        self.charge(enter.flags(), enter.key().set(), calls);
        run.len()
    }

    #[inline(always)]
    fn measure_batch(&mut self, cell: usize, enter: Tag, stride: usize, batch: &[u64]) {
        let cell = &mut self.cells.list[cell];
        let (middle, calls) = (enter.words(), batch.chunks_exact(stride));
        let (mut ticks, mut values) = ([0.0; BATCH], [0.0; BATCH]);
        let (ticks, values) = (&mut ticks[..calls.len()], &mut values[..calls.len()]);

        let elapsed = calls.clone().map(|call| ticks_between(call[1], call[middle + 1]));
        self.flow.time.claim(add_column(&mut cell.stats.time, elapsed, ticks));

        let columns = &self.shapes[enter.key().set().index()].columns;
        for (index, column) in columns.iter().enumerate() {
            let (start, end) = (enter.head() + index, middle + 2 + index);
            let counts =
                calls.clone().map(|call| call[end].wrapping_sub(call[start]) as i64 - column.bias);
            let sums = &mut cell.stats.lanes(columns.len())[index].sums;
            self.flow.lanes[column.lane].claim(add_column(sums, counts, values));
            if cell.flops_column == Some(index as u8) && !cell.declares[FLOPS] {
                add_rates(&mut cell.stats, values, ticks);
            }
        }
        if cell.declares[FLOPS] {
            values.iter_mut().zip(calls).for_each(|(flops, call)| *flops = work_of(call)[FLOPS]);
            add_rates(&mut cell.stats, values, ticks);
        }
    }
}

#[inline(always)]
fn ticks_between(start: u64, end: u64) -> i64 {
    (end.wrapping_sub(start) as i64).max(0)
}

#[inline(always)]
fn work_of(call: &[u64]) -> [f64; 2] {
    [call[2], call[3]].map(f64::from_bits)
}

/// Adds one amount per call, leaves them in `values`, and returns their sum.
#[inline(always)]
fn add_column(sums: &mut Sums, amounts: impl Iterator<Item = i64>, values: &mut [f64]) -> i64 {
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
fn add_rates(stats: &mut super::stats::Stats, flops: &mut [f64], ticks: &[f64]) {
    flops.iter_mut().zip(ticks).for_each(|(flops, ticks)| *flops /= ticks);
    let rates = &mut stats.more().rates;
    if ticks.iter().fold(true, |all, &ticks| all & (ticks > 0.0)) {
        rates.add_all(flops);
    } else {
        flops.iter().filter(|rate| rate.is_finite()).for_each(|&rate| rates.add(rate));
    }
}
