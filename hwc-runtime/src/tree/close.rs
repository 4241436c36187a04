//! The end of a call. Every call is closed here, whichever way it ends.

use super::buffer::{Count, Used};
use super::descriptor::{FLOPS, Work};
use super::event_sets::missed;
use super::flags::*;
use super::open::Token;
use super::recorder::{Recorder, Region};
use crate::heap::{self, Boxed, List};
use crate::process::{clock, reentry};
use crate::source::{layout, own_code};

/// What the earlier polls of an async call, or the earlier calls of a `Counter`, have used.
#[derive(Debug, Default)]
pub struct PartialSums {
    pub ticks: i64,
    /// Declared or inherited.
    pub flops: f64,
    /// In the order of the counters. `None` for one that had a gap.
    pub counts: Option<Boxed<List<Option<i64>>>>,
    /// What the next poll must be entered with.
    pub flags: Flags,
    first_start: u64,
    weight: u32,
    epoch: u32,
}

/// How one part of a longer measurement ends.
pub struct Ending<'a> {
    pub flags: Flags,
    /// With [`DECLARES_FLOPS`], a declaration that came during the call.
    pub flops: f64,
    pub sums: &'a mut PartialSums,
}

impl PartialSums {
    /// The counts, with room for `len`. `None` if a signal handler must not allocate that now.
    fn counts(&mut self, len: usize) -> Option<&mut [Option<i64>]> {
        if self.counts.is_none() {
            let _locking = reentry::Locking::begin()?;
            self.allocate_counts(len);
        }
        let counts = self.counts.as_deref_mut()?;
        // A future can move to a thread that was refused some of the counters.
        if counts.len() != len {
            counts.fill(None);
        }
        Some(counts)
    }

    /// This and [`copy`](Self::copy) are for hwc's own work, which must free the counts itself.
    pub fn allocate_counts(&mut self, len: usize) {
        let zeros = || heap::boxed(heap::collect(std::iter::repeat_n(Some(0), len)));
        self.counts.get_or_insert_with(zeros);
    }

    pub fn copy(&self) -> Self {
        Self { counts: self.counts.clone(), ..*self }
    }

    own_code! {
        #[cold]
        fn free_counts(&mut self) {
            match reentry::Locking::begin() {
                Some(_locking) => self.counts = None,
                None => std::mem::forget(self.counts.take()),
            }
        }
    }
}

impl Drop for PartialSums {
    #[inline]
    fn drop(&mut self) {
        if self.counts.is_some() {
            self.free_counts();
        }
    }
}

/// What became of a request to leave a scope.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Done,
    /// It has ended, and there is work to do in a pause.
    PauseDue,
    /// Nothing has changed: it is not the innermost scope, or it needs more than `LEAF` allows.
    Refused,
}

impl Recorder {
    /// Leaves the innermost scope. `LEAF` is as for [`enter`](Self::enter).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exit<const LEAF: bool>(&mut self, token: Token, ending: Option<Ending<'_>>) -> Exit {
        let Some(frame) = self.open.frames.top().filter(|frame| frame.token == token) else {
            return Exit::Refused;
        };
        let (flags, class) = (frame.flags, frame.class);
        if LEAF {
            if has(flags, CALLS_OUT | SAMPLED) {
                return Exit::Refused;
            }
            self.restore_parent();
            let end = if has(flags, SKIPPED) { 0 } else { clock::cpu_counter() };
            self.close(flags & !(CALLS_OUT | SAMPLED), end, ending);
            return if self.buffer.is_full_of_calls() { Exit::PauseDue } else { Exit::Done };
        }
        let sets = &mut self.event_sets;
        let end = match self.classes.get(class as usize).filter(|_| has(flags, COUNTED)) {
            Some(class) => sets.counters.end(class.event_set, &mut sets.reading, clock::now),
            None if has(flags, SKIPPED) => 0,
            None => clock::now(),
        };
        self.leave(flags, end, ending);
        if self.buffer.is_full() || has(flags, OBSERVED) { Exit::PauseDue } else { Exit::Done }
    }

    /// Leaves the innermost scope if it was skipped and has nothing to record.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exit_skipped(&mut self, token: Token) -> Option<()> {
        let frame = self.open.frames.top()?;
        (frame.token == token && !has(frame.flags, DETAILED | CALLS_OUT)).then_some(())?;
        let cost = &self.classes.get(frame.class as usize)?.costs[1];
        self.open.exclude(cost);
        self.restore_parent();
        self.open.frames.pop().map(drop)
    }

    /// Closes the innermost scope, given its last readings, and makes its parent the innermost.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn leave(&mut self, flags: Flags, end: u64, ending: Option<Ending<'_>>) {
        let (token, node) =
            self.open.frames.top().map_or((Token(0), 0), |top| (top.token, top.node));
        let region = if has(flags, WORKER) { self.end_region() } else { None };
        self.restore_parent();
        let ticks = self.close(flags, end, ending).unwrap_or(0);
        if let Some(region) = region {
            let own = ticks - (self.workers.ticks - region.ticks);
            self.workers.ticks += own;
            self.workers.shares.add(region.call, own.max(0) as u64);
        }
        if has(flags, OBSERVED) {
            let observation = self.observations.iter_mut().rfind(|known| known.token == token);
            observation.into_iter().for_each(|observation| observation.ended = Some((node, ticks)));
        }
        self.attribute_code();
    }

    /// Makes later scopes siblings of the innermost one, and no longer recursive because of it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn restore_parent(&mut self) -> Option<()> {
        let frame = self.open.frames.top()?;
        self.open.path = frame.parent;
        *self.nodes.outermost.get_mut(frame.category as usize)? = frame.outermost;
        Some(())
    }

    /// Undoes [`begin_region`](Self::begin_region).
    pub(super) fn end_region(&mut self) -> Option<Region> {
        let region = *self.workers.regions.pop()?;
        self.level -= 1;
        for &(category, outermost) in self.workers.hidden.pop_many(region.hidden)?.iter().rev() {
            *self.nodes.outermost.get_mut(category as usize)? = outermost;
        }
        Some(region)
    }

    /// Pops the innermost frame, appends its call to the buffer and gives its ticks. If it counts,
    /// its last reading must be in `event_sets.reading`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn close(
        &mut self,
        mut flags: Flags,
        end: u64,
        mut ending: Option<Ending<'_>>,
    ) -> Option<i64> {
        let frame = self.open.frames.pop()?;
        let (node, class, start, time) = (frame.node, frame.class, frame.start, frame.time());
        if let Some(ending) = &ending {
            flags |= ending.flags;
            if flags & (ASYNC | RESUMED) == ASYNC | RESUMED
                && ending.sums.epoch != self.epoch.number
            {
                // A reset has forgotten the call, which therefore counts anew.
                flags = flags & !RESUMED | CUT;
            }
        }
        if has(flags, SAMPLED) {
            let earlier = ending.as_ref().filter(|_| has(flags, RESUMED));
            self.buffer.next_details().weight = earlier.map_or(frame.weight, |it| it.sums.weight);
        }
        if has(flags, DECLARES | INHERITS) {
            let mut declared = if has(frame.flags, DECLARES) { frame.declared } else { [0.0; 2] };
            if let Some(ending) = ending.as_ref().filter(|it| has(it.flags, DECLARES_FLOPS)) {
                declared[FLOPS] = ending.flops;
            }
            let inherited = has(flags, INHERITS).then_some(frame.inherited);
            flags |= self.close_work(flags, declared, inherited, ending.as_mut());
        }

        let class = self.classes.get(class as usize)?;
        let mut used = Used::default();
        if has(flags, SKIPPED) {
            self.open.exclude(&class.costs[1]);
        } else {
            let raw = end.wrapping_sub(start).cast_signed().wrapping_sub(class.inner_ticks);
            used = self.open.time.attribute(time, raw);
            if has(flags, WORKER) {
                // The scopes that were set aside keep their wall time.
                self.open.time.attributed -= used.own;
            }
            if has(flags, COUNTED) {
                flags |= self.close_counts(node, flags, ending.as_mut()).unwrap_or(UNCOUNTED);
                let class = self.nodes.list.get(node as usize)?.class;
                self.open.exclude(&self.classes.get(class as usize)?.costs[0]);
            } else {
                self.open.exclude(&class.costs[0]);
            }
        }
        if let Some(Ending { sums, .. }) = ending {
            let details = self.buffer.next_details();
            if !has(flags, RESUMED) {
                (sums.first_start, sums.weight) = (start, details.weight);
            }
            details.first_start = sums.first_start;
            details.earlier_ticks = if has(flags, ASYNC) { sums.ticks } else { 0 };
            sums.ticks = sums.ticks.wrapping_add(used.total);
            (sums.flags, sums.epoch) = (RESUMED | flags & (SKIPPED | CUT), self.epoch.number);
        }
        let call = self.buffer.push();
        (call.node, call.flags, call.start, call.end, call.time) = (node, flags, start, end, used);
        Some(used.total)
    }

    /// A declaration replaces those within the call. Either way the parent inherits the result.
    /// Gives the flags that this adds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn close_work(
        &mut self,
        flags: Flags,
        mut work: Work,
        inherited: Option<Work>,
        ending: Option<&mut Ending<'_>>,
    ) -> Flags {
        // Adding zero makes a negative zero positive. Then the bits sort as the numbers do.
        let is_amount = |amount: f64| (amount + 0.0).to_bits() < f64::INFINITY.to_bits();
        let is_valid = is_amount(work[0]) && is_amount(work[1]);
        // A declaration is for a whole call, so it waits for the last poll, and a reset voids it.
        if !is_valid || has(flags, SUSPENDED | CUT) {
            work = [0.0; 2];
        }
        let details = self.buffer.next_details();
        let mut passed = work;
        details.own_work = work;
        if let Some(inherited) = inherited {
            details.own_work = [0, 1].map(|kind| (work[kind] - inherited[kind]).max(0.0));
            let declares = [DECLARES_FLOPS, DECLARES_BYTES].map(|flag| has(flags, flag));
            work = [0, 1].map(|kind| if declares[kind] { work[kind] } else { inherited[kind] });
            passed = if is_valid && !has(flags, CUT | OPEN) { work } else { inherited };
        } else if has(flags, OPEN) {
            passed = [0.0; 2];
        }
        details.work = work;

        if let Some(ending) = ending {
            ending.sums.flops += passed[FLOPS];
        }
        if let Some(parent) = self.open.frames.top().filter(|_| !has(flags, WORKER | DETACHED)) {
            if !has(parent.flags, INHERITS) {
                (parent.flags, parent.inherited) = (parent.flags | INHERITS, [0.0; 2]);
            }
            parent.inherited = [parent.inherited[0] + passed[0], parent.inherited[1] + passed[1]];
        }
        if is_valid { 0 } else { INVALID }
    }

    /// Appends the counts of a call, and gives the flags that they add. `None` if it has no counts.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn close_counts(
        &mut self,
        node: u32,
        flags: Flags,
        ending: Option<&mut Ending<'_>>,
    ) -> Option<Flags> {
        let class = self.classes.get(self.nodes.list.get(node as usize)?.class as usize)?;
        let len = class.counters.len();
        let start = self.open.readings.pop_many(layout::words(len))?;
        let marks = self.open.marks.pop_many(len)?;
        let end = self.event_sets.reading.get(..start.len()).filter(|_| !has(flags, UNCOUNTED))?;
        let counts = self.buffer.counts.push_many(len)?;
        let growth = |word: usize| end[word].wrapping_sub(start[word]);
        let has_gaps = growth(layout::NOT_COUNTED) != 0;

        let raw = layout::counts(end).zip(layout::counts(start));
        for ((count, &(counter, inner)), (mark, (end, start))) in
            counts.iter_mut().zip(&class.counters).zip(marks.iter().zip(raw))
        {
            let raw = end.wrapping_sub(start).cast_signed().wrapping_sub(inner);
            count.used = self.open.counts[counter.index()].sums.attribute(mark.sums, raw);
        }
        if has_gaps || has(flags, WORKER) {
            for (index, (count, mark)) in counts.iter_mut().zip(marks).enumerate() {
                let running = &mut self.open.counts[class.counters[index].0.index()];
                count.missed = missed(start, end, index);
                if count.missed.is_none() {
                    running.sums.attributed = running.sums.attributed.wrapping_sub(count.used.own);
                    count.used = Used::default();
                } else if has(flags, WORKER) {
                    // The counts go to the worker's ancestors, and so leave the scopes set aside.
                    running.sums.attributed = mark.sums.attributed;
                    if !has(flags, DETACHED) {
                        running.sums.excluded =
                            running.sums.excluded.wrapping_add(count.used.total);
                        running.for_others = running.for_others.wrapping_add(count.used.total);
                    }
                }
            }
        }
        if let Some(ending) = ending.filter(|_| has(flags, BY_HAND | RESUMED | SUSPENDED)) {
            // A `Counter` shows all that its own thread did, for whichever scope.
            let for_others = class.counters.iter().zip(marks).map(|(&(counter, _), mark)| {
                let now = self.open.counts[counter.index()].for_others;
                if has(flags, BY_HAND) { now.wrapping_sub(mark.for_others) } else { 0 }
            });
            carry_counts(ending.sums, counts, for_others, has_gaps);
        }
        self.buffer.next_details().enabled = growth(layout::ENABLED).cast_signed().max(0) as u64;
        Some(if has_gaps { GAPS } else { 0 })
    }
}

/// Gives `counts` those of the earlier parts, and adds this part's to `sums`.
fn carry_counts(
    sums: &mut PartialSums,
    counts: &mut [Count],
    extra: impl Iterator<Item = i64>,
    has_gaps: bool,
) {
    counts.iter_mut().for_each(|count| count.earlier = None);
    let sums = sums.counts(counts.len()).into_iter().flatten();
    for ((count, sum), extra) in counts.iter_mut().zip(sums).zip(extra) {
        count.earlier = *sum;
        let is_whole = !has_gaps || count.missed == Some(0);
        *sum = sum.filter(|_| is_whole).map(|sum| sum + count.used.total + extra);
    }
}
