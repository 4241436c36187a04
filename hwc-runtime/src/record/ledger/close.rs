//! The end of a scope: what it used, and whose that is.

use super::Ledger;
use super::flow::{CUT, DETACHED, Frame, INHERITS, INVALID, RECURSIVE, UNCOUNTED, is_valid};
use super::stats::{FLOPS, LaneUse, Used, Work, add_work};
use crate::record::catalog::{Role, SetId};
use crate::record::tag::{COUNTED, EXTRA, LEAVE, POLL, RESUMED, SKIPPED, Tag, Tail};
use crate::source::layout;

/// The readings that a scope ends with.
#[derive(Clone, Copy)]
pub struct End<'a> {
    pub ticks: u64,
    /// The counters, if they could be read.
    pub words: Option<&'a [u64]>,
    /// `None` for a scope that is still open.
    pub tail: Option<Tail>,
}

impl Ledger {
    /// Ends the scope that `record` leaves.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn close(&mut self, tag: Tag, record: &[u64]) {
        let top = self.flow.top();
        let cell = &mut self.cells.list[top.cell as usize];
        if tag == Tag::leave(top.serial)
            && top.flags & !RECURSIVE == 0
            && cell.stats.skipped_lately == 0
        {
            let time = elapsed(self.flow.time.since(top.time, record[1], false));
            self.flow.time.claim(time.own);
            if self.flow.pop_scope(cell).has(RECURSIVE) {
                cell.stats.add_recursive_call(time);
            } else {
                cell.stats.add_timed_call(time);
            }
            self.charge(0, SetId::NONE, 1);
        } else {
            self.close_any(tag, record);
        }
    }

    #[inline(never)]
    fn close_any(&mut self, tag: Tag, record: &[u64]) {
        debug_assert!(tag.has(LEAVE));
        let (words, tail) = (record.get(tag.head()..), Some(Tail::decode(tag, record)));
        let end = End { ticks: record[1], words, tail };
        if self.flow.top().serial == tag.serial() && self.flow.stack.len() > 1 {
            let frame = self.pop();
            self.finish(&frame, end);
        } else {
            self.close_out_of_order(tag.serial(), end);
        }
    }

    /// What a frame has used of the clock up to `end`. What it has used of its lanes is left in
    /// `self.lanes`, which is empty if that is not known.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn measure(&mut self, frame: &Frame, end: End<'_>) -> Used {
        self.lanes.clear();
        if frame.has(SKIPPED) {
            return Used::default();
        }
        if let Some(words) = end.words.filter(|_| frame.has(COUNTED) && !frame.has(UNCOUNTED)) {
            self.measure_lanes(frame, words);
        }
        elapsed(self.flow.time.since(frame.time, end.ticks, frame.has(DETACHED)))
    }

    fn measure_lanes(&mut self, frame: &Frame, words: &[u64]) {
        let cell = &self.cells.list[frame.cell as usize];
        let shape = &self.shapes[cell.key.set().index()];
        let start = &self.flow.starts[frame.start as usize];
        if words.len() != start.words.len() {
            return;
        }
        let is_own_work = matches!(cell.role, Role::OwnWork);
        let is_whole = words.get(layout::NOT_COUNTED) == start.words.get(layout::NOT_COUNTED);
        for (index, (column, lane)) in shape.columns.iter().zip(&start.marks).enumerate() {
            let account = &self.flow.lanes[column.lane];
            let share = if is_whole { 1.0 } else { layout::share(&start.words, words, index) };
            let bias = match column.bias(frame.flags.into()) {
                _ if is_own_work => 0,
                bias if is_whole => bias,
                bias => (bias as f64 * share) as i64,
            };
            let reading = words[layout::count_word(index)].wrapping_sub(bias as u64);
            let used = account.since(lane.mark, reading, frame.has(DETACHED));
            self.lanes.push(LaneUse {
                used: if share > 0.0 { used } else { Used::default() },
                lent: account.lent.wrapping_sub(lane.lent),
                missed: 1.0 - share,
            });
        }
    }

    /// Accounts for a frame that is off the stack.
    #[inline(never)]
    pub(super) fn finish(&mut self, frame: &Frame, end: End<'_>) {
        let time = self.measure(frame, end);
        let cell = &self.cells.list[frame.cell as usize];
        let (role, set) = (cell.role, cell.key.set());
        if !frame.has(DETACHED) {
            self.settle(role, set, time);
        }
        if frame.has(COUNTED) {
            self.flow.release_start(frame.start);
        }
        match role {
            Role::OwnWork if set == SetId::NONE => return self.charge_pause(),
            Role::OwnWork => return,
            Role::Meter => self.add_to_meter(frame, end, time, [0.0; 2]),
            Role::Region(_) => _ = self.add_to_cell(frame, time, frame.inherited),
            Role::Scope | Role::Counter => self.finish_call(frame, end, time),
        }
        self.charge(frame.flags.into(), set, 1);
    }

    /// Tells the scopes around a frame what it used.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn settle(&mut self, role: Role, set: SetId, time: Used) {
        // What is excluded is not claimed as well, so the claims made within it are withdrawn.
        let withdraw = |account: &mut super::flow::Account, used: Used| {
            account.exclude(used.total);
            account.claim(used.own.wrapping_sub(used.total));
        };
        match role {
            Role::OwnWork => withdraw(&mut self.flow.time, time),
            // Wall time passes for the scopes that a region sets aside.
            Role::Region(_) => {}
            _ => self.flow.time.claim(time.own),
        }
        if self.lanes.is_empty() {
            return;
        }
        for (column, lane) in self.shapes[set.index()].columns.iter().zip(&self.lanes) {
            let account = &mut self.flow.lanes[column.lane];
            match role {
                Role::OwnWork => withdraw(account, lane.used),
                Role::Region(_) => {
                    withdraw(account, lane.used);
                    account.lent = account.lent.wrapping_add(lane.used.total);
                }
                _ => account.claim(lane.used.own),
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn finish_call(&mut self, frame: &Frame, end: End<'_>, time: Used) {
        let work = self.settle_work(frame, end, time);
        let outermost = self.add_to_cell(frame, time, work);
        let cell = &mut self.cells.list[frame.cell as usize];
        if let Some(Tail::Poll { call, polls }) = end.tail {
            return self.add_poll(frame, call, polls, time, work);
        }
        if !frame.has(RESUMED) {
            cell.stats.calls += 1;
            if end.tail.is_none() {
                cell.stats.more().open += 1;
            } else if outermost && !frame.has(CUT) {
                let counts =
                    self.lanes.iter().map(|lane| (lane.missed == 0.0).then_some(lane.used.total));
                cell.tally(time.total, counts, work);
            }
        }
        if let Some(Tail::Meter { .. }) = end.tail {
            self.add_to_meter(frame, end, time, work);
        }
    }

    /// The work of a call: its own declaration, or else its children's. It goes to its parent too.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn settle_work(&mut self, frame: &Frame, end: End<'_>, time: Used) -> Work {
        let added = match end.tail {
            Some(Tail::Meter { flops, .. }) => flops,
            _ => 0.0,
        };
        if !frame.has(EXTRA | u64::from(INHERITS)) && added == 0.0 {
            return [0.0; 2];
        }
        let cell = &mut self.cells.list[frame.cell as usize];
        let (mut declares, mut frame) = (cell.declares, *frame);
        let more = cell.stats.more();
        if added != 0.0 {
            frame.declare([added, 0.0]);
            declares[FLOPS] = true;
            more.added_flops |= is_valid([added, 0.0]);
            more.added_flops_late |= frame.has(RESUMED);
        }
        let (declared, inherited) = (frame.declared, frame.inherited);
        let work = [0, 1].map(|kind| if declares[kind] { declared[kind] } else { inherited[kind] });
        let own = [0, 1].map(|kind| (work[kind] - inherited[kind]).max(0.0));
        add_work(&mut more.own_work, own);
        more.invalid_work |= frame.has(INVALID);

        // A declaration is for the whole call, so it makes no rate with a part of the call's time.
        let unfinished = declares != [false; 2] && (end.tail.is_none() || frame.has(CUT));
        if unfinished && !frame.has(RECURSIVE) {
            add_work(&mut more.unfinished_work, work);
            more.unfinished_ticks += time.total;
        }
        if !frame.has(DETACHED) {
            self.flow.inherit(if unfinished { inherited } else { work });
        }
        work
    }

    /// Adds a frame to its cell's sums, and says whether it was measured and outermost.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_to_cell(&mut self, frame: &Frame, time: Used, work: Work) -> bool {
        let cell = &mut self.cells.list[frame.cell as usize];
        let (stats, outermost) = (&mut cell.stats, !frame.has(RECURSIVE));
        if outermost && work != [0.0; 2] {
            add_work(&mut stats.more().work, work);
        }
        match (frame.has(SKIPPED), outermost) {
            (true, true) => stats.skipped_lately += 1,
            (true, false) => stats.more().recursive_skipped += 1,
            (false, true) => stats.measured += 1,
            (false, false) => stats.more().recursive += 1,
        }
        if frame.has(SKIPPED) {
            return false;
        }
        // One poll says little of the whole calls before it, so those go by the mean.
        let stands_for = match stats.skipped_lately {
            1.. if outermost && !frame.has(POLL | u64::from(CUT)) => {
                std::mem::take(&mut stats.skipped_lately)
            }
            _ => 0,
        };
        stats.time.add(time, outermost);
        if stands_for > 0 {
            stats.more().estimated += stands_for;
            stats.more().skipped.add(time, stands_for);
        }
        if frame.has(COUNTED) {
            let lanes = self.shapes[cell.key.set().index()].columns.len();
            if outermost && self.lanes.len() < lanes {
                stats.more().uncounted_ticks += time.total.max(1);
            }
            for (sums, lane) in stats.lanes(lanes).iter_mut().zip(&self.lanes) {
                sums.sums.add(lane.used, outermost);
                sums.skipped.add(lane.used, stands_for);
                if outermost {
                    sums.missed_ticks += lane.missed * time.total as f64;
                }
            }
        }
        outermost
    }
}

/// A clock that steps back gives no time, and not a negative one.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn elapsed(used: Used) -> Used {
    let total = used.total.max(0);
    Used { total, own: used.own.max(0).min(total) }
}
