//! The end of a call. Every call is closed here, whichever way it ends.

use super::buffer::{Buffer, Count, Used};
use super::descriptor::{FLOPS, Work};
use super::event_sets::missed;
use super::flags::*;
use super::open::{Frame, RunningCount, RunningSums};
use super::overhead::Class;
use super::partial::Ending;
use crate::source::layout;

/// A frame that has been popped, and all that closing it touches.
pub struct Closing<'a> {
    pub frame: &'a Frame,
    /// The frames around it.
    pub outer: &'a mut [Frame],
    pub class: &'a Class,
    pub running: &'a mut RunningSums,
    pub buffer: &'a mut Buffer,
    /// Its last reading, if it counts.
    pub reading: &'a [u64],
    pub epoch: u32,
}

impl Closing<'_> {
    /// Appends the call to the buffer, and gives its ticks.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn close(mut self, mut flags: Flags, end: u64, mut ending: Option<Ending<'_>>) -> i64 {
        let frame = self.frame;
        if let Some(ending) = &ending {
            flags |= ending.flags;
            if flags & (ASYNC | RESUMED) == ASYNC | RESUMED && ending.sums.epoch != self.epoch {
                // A reset has forgotten the call, which therefore counts anew.
                flags = flags & !RESUMED | CUT;
            }
        }
        if has(flags, SAMPLED) {
            let earlier = ending.as_ref().filter(|_| has(flags, RESUMED));
            self.buffer.next_details().weight = earlier.map_or(frame.weight, |it| it.sums.weight);
        }
        if has(flags, DECLARES | INHERITS) {
            flags |= self.close_work(flags, ending.as_mut());
        }

        let mut time = Used::default();
        if has(flags, SKIPPED) {
            self.running.exclude(&self.class.costs[1]);
        } else {
            let raw = end.wrapping_sub(frame.start).cast_signed() - self.class.inner_ticks;
            time = self.running.time.attribute(frame.time(), raw);
            if has(flags, WORKER) {
                // The scopes that were set aside keep their wall time.
                self.running.time.attributed -= time.own;
            }
            if has(flags, COUNTED) {
                flags |= self.close_counts(flags, ending.as_mut()).map_or(UNCOUNTED, |()| 0);
            }
            self.running.exclude(&self.class.costs[0]);
        }

        if let Some(Ending { sums, .. }) = ending {
            let details = self.buffer.next_details();
            if !has(flags, RESUMED) {
                sums.first_start = frame.start;
                sums.weight = if has(flags, SAMPLED) { frame.weight } else { 0 };
            }
            if has(flags, UNCOUNTED) {
                sums.lose_counts();
            }
            details.first_start = sums.first_start;
            details.earlier_ticks = if has(flags, ASYNC) { sums.ticks } else { 0 };
            sums.ticks = sums.ticks.wrapping_add(time.total);
            (sums.flags, sums.epoch) = (RESUMED | flags & (SKIPPED | CUT), self.epoch);
        }
        let call = self.buffer.push();
        (call.node, call.flags, call.time) = (frame.node, flags, time);
        (call.start, call.end) = (frame.start, end);
        time.total
    }

    /// A declaration replaces those within the call. Either way the parent inherits the result.
    /// Gives the flags that this adds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn close_work(&mut self, flags: Flags, ending: Option<&mut Ending<'_>>) -> Flags {
        let mut work: Work =
            if has(self.frame.flags, DECLARES) { self.frame.declared } else { [0.0; 2] };
        if let Some(ending) = ending.as_ref().filter(|it| has(it.flags, DECLARES_FLOPS)) {
            work[FLOPS] = ending.flops;
        }
        // Adding zero makes a negative zero positive. Then the bits sort as the numbers do.
        let is_valid =
            (work[0] + 0.0).to_bits().max((work[1] + 0.0).to_bits()) < f64::INFINITY.to_bits();
        // A declaration is for a whole call, so it waits for the last poll, and a reset voids it.
        if !is_valid || has(flags, SUSPENDED | CUT) {
            work = [0.0; 2];
        }
        let details = self.buffer.next_details();
        let mut passed = if has(flags, OPEN) { [0.0; 2] } else { work };
        details.own_work = work;
        if has(flags, INHERITS) {
            let inherited = self.frame.inherited;
            let beyond = [work[0] - inherited[0], work[1] - inherited[1]];
            details.own_work = beyond.map(|amount| if amount > 0.0 { amount } else { 0.0 });
            work[0] = if has(flags, DECLARES_FLOPS) { work[0] } else { inherited[0] };
            work[1] = if has(flags, DECLARES_BYTES) { work[1] } else { inherited[1] };
            passed = if is_valid && !has(flags, CUT | OPEN) { work } else { inherited };
        }
        details.work = work;

        if let Some(ending) = ending {
            ending.sums.flops += passed[FLOPS];
        }
        if let Some(parent) = self.outer.last_mut().filter(|_| !has(flags, WORKER | DETACHED)) {
            if has(parent.flags, INHERITS) {
                passed = [parent.inherited[0] + passed[0], parent.inherited[1] + passed[1]];
            }
            (parent.flags, parent.inherited) = (parent.flags | INHERITS, passed);
        }
        if is_valid { 0 } else { INVALID }
    }

    /// Appends the counts of a call, if it has any.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn close_counts(&mut self, flags: Flags, ending: Option<&mut Ending<'_>>) -> Option<()> {
        let RunningSums { counts: running, readings, marks, .. } = &mut *self.running;
        let (counters, len) = (&self.class.counters[..], self.class.counters.len());
        let (start, marks) = (readings.pop_many(layout::words(len))?, marks.pop_many(len)?);
        let end = self.reading.get(..start.len()).filter(|_| !has(flags, UNCOUNTED))?;
        let enabled = end.get(layout::ENABLED)?.wrapping_sub(*start.get(layout::ENABLED)?);
        self.buffer.next_details().enabled = enabled.cast_signed().max(0) as u64;

        let (running, counts) = (&mut **running, self.buffer.counts.push_many(len)?);
        let (ends, starts) = (layout::pairs(end).get(..len)?, layout::pairs(start).get(..len)?);
        for at in 0..len {
            let raw = ends[at][0]
                .wrapping_sub(starts[at][0])
                .cast_signed()
                .wrapping_sub(counters[at].inner);
            counts[at].used = running[counters[at].id.index()].sums.attribute(marks[at].sums, raw);
        }
        if has(flags, GAPS | WORKER) {
            for (at, count) in counts.iter_mut().enumerate() {
                count.missed = missed(start, end, at);
                // While a counter was off the PMU, it did not count hwc's own share either.
                let share = count.missed.unwrap_or(0) as f64 / enabled.max(1) as f64;
                let unseen = (counters[at].inner as f64 * share.min(1.0)) as i64;
                let running = &mut running[counters[at].id.index()];
                count.used.total = count.used.total.wrapping_add(unseen);
                count.used.own = count.used.own.wrapping_add(unseen);
                running.sums.attributed = running.sums.attributed.wrapping_add(unseen);
                take_back(count, running, marks[at], flags);
            }
        }
        if let Some(ending) = ending.filter(|_| has(flags, BY_HAND | RESUMED | SUSPENDED)) {
            // A `Counter` shows all that its own thread did, for whichever scope.
            let for_others = |at: usize| match has(flags, BY_HAND) {
                true => running[counters[at].id.index()].for_others - marks[at].for_others,
                false => 0,
            };
            ending.sums.carry(counts, for_others, has(flags, GAPS));
        }
        Some(())
    }
}

/// Undoes the attribution of a count that means nothing, or that belongs to another thread's scopes.
#[cold]
fn take_back(count: &mut Count, running: &mut RunningCount, mark: RunningCount, flags: Flags) {
    if count.missed.is_none() {
        running.sums.attributed = running.sums.attributed.wrapping_sub(count.used.own);
        count.used = Used::default();
    } else if has(flags, WORKER) {
        running.sums.attributed = mark.sums.attributed;
        if !has(flags, DETACHED) {
            running.sums.excluded = running.sums.excluded.wrapping_add(count.used.total);
            running.for_others = running.for_others.wrapping_add(count.used.total);
        }
    }
}
