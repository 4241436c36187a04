//! Which groups one thread has enabled, and the totals that outlast each schedule.
//!
//! Switching between schedules that are open takes no process-wide lock and allocates nothing.

use super::binding::Binding;
use super::descriptors::{EnabledGroups, Need};
use super::encoding::{Encoding, Encodings, SOFTWARE};
use super::fork::Uninterrupted;
use super::group::{self, Group};
use super::kernel::{GroupRead, Role, Target, ThreadId};
use super::plan::{self, PlannedGroup};
use super::pmu::{Pmu, SharedPmu};
use crate::heap::{self, List, Map};
use crate::source::layout::GAP;
use crate::source::{CounterId, CounterSet, Unavailable};

/// How many schedules a thread keeps open while they are disabled.
const MAX_SPARES: usize = 7;

/// The groups that count a set of counters.
struct Schedule {
    counters: CounterSet,
    groups: List<ScheduledGroup>,
    is_multiplexed: bool,
}

struct ScheduledGroup {
    plan: PlannedGroup,
    group: Group,
    /// Its state when it was last disabled.
    last: GroupRead,
}

/// What a counter has gathered in the schedules before the live one.
#[derive(Clone, Copy, Default)]
struct Total {
    count: u64,
    not_counted: u64,
}

/// One thread's perf counters.
pub struct ThreadPmu {
    pmu: &'static SharedPmu,
    /// The counters that the thread has descriptors set aside for.
    encodings: Encodings,
    totals: Map<CounterId, Total>,
    /// How long the schedules before the live one were enabled.
    enabled: u64,
    live: Option<Schedule>,
    /// Open and disabled, the longest unused first.
    spares: List<Schedule>,
    /// Whether each set that was asked about fits the PMU.
    fitting: Map<CounterSet, bool>,
    /// This thread's part of the descriptor budget.
    reserved: usize,
    /// Set once the thread has a counter.
    listed: Option<(ThreadId, &'static EnabledGroups)>,
    is_hybrid: bool,
}

impl ThreadPmu {
    pub fn new(pmu: &'static SharedPmu) -> Self {
        ThreadPmu {
            pmu,
            encodings: Encodings::new(),
            totals: heap::map(),
            enabled: 0,
            live: None,
            spares: heap::list(),
            fitting: heap::map(),
            reserved: 0,
            listed: None,
            is_hybrid: false,
        }
    }

    /// Makes sure that the thread can have all of these counters open, beside its others.
    pub fn admit(&mut self, wanted: &Encodings) -> Result<(), Unavailable> {
        let known = self.admitted();
        if known.covers(wanted.counters()) {
            return Ok(());
        }
        let new = || wanted.iter().filter(|(counter, _)| !known.contains(*counter));
        let size = |(_, encoding): (_, &Encoding)| encoding.descriptors();
        let total = self.encodings.iter().map(size).chain(new().map(size)).sum();
        let mut pmu = self.pmu.lock()?;
        if !self.reserve(&mut pmu, total, Need::Essential) {
            return Err(Unavailable::DescriptorBudget);
        }
        self.listed.get_or_insert_with(|| (self.pmu.kernel.thread(), pmu.table.add_thread()));
        self.is_hybrid = pmu.is_hybrid();
        for (counter, &encoding) in new() {
            self.encodings.insert(counter, encoding);
            self.totals.insert(counter, Total::default());
        }
        Ok(())
    }

    fn reserve(&mut self, pmu: &mut Pmu, total: usize, need: Need) -> bool {
        let more = total.saturating_sub(self.reserved);
        let granted = more == 0 || pmu.table.reserve(more, need);
        self.reserved += if granted { more } else { 0 };
        granted
    }

    /// The counters that have been admitted.
    pub fn admitted(&self) -> CounterSet {
        self.encodings.counters()
    }

    pub fn is_multiplexed(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.is_multiplexed)
    }

    /// Whether the live schedule counts `needed` as well as any could.
    pub fn serves(&self, needed: CounterSet) -> bool {
        self.live.as_ref().is_some_and(|live| live.serves(needed))
    }

    /// Whether `counters` can all count at once.
    pub fn fits(&mut self, counters: CounterSet) -> bool {
        if let Some(&known) = self.fitting.get(&counters) {
            return known;
        }
        let verdict = self.pmu.lock().and_then(|mut pmu| pmu.fits(&self.encodings, counters));
        if !verdict.is_err_and(Unavailable::is_passing) {
            self.fitting.insert(counters, verdict.is_ok());
        }
        verdict.is_ok()
    }

    /// Enables a schedule that serves `needed`, or none. Every [`Binding`] must then be made anew.
    pub fn switch_to(&mut self, needed: CounterSet) -> Result<(), Unavailable> {
        let _uninterrupted = Uninterrupted::new()?;
        let before = self.live.as_ref().map_or(CounterSet::EMPTY, |live| live.counters);
        self.disable();
        let schedule = match self.spares.iter().rposition(|spare| spare.serves(needed)) {
            Some(index) => self.spares.remove(index),
            // Keeping what fits saves switching back for it.
            None if self.fits(before | needed) => self.open(before | needed)?,
            None => self.open(needed)?,
        };
        let leaders = || schedule.groups.iter().map(|it| it.group.leader());
        leaders().for_each(|leader| self.pmu.kernel.switch(leader, true));
        self.listed.inspect(|(_, enabled)| enabled.lock().extend(leaders()));
        self.live = Some(schedule);
        Ok(())
    }

    /// Notes that these counters miss what happens from now until a schedule has them again.
    pub fn note_gap(&mut self, counters: CounterSet) {
        for (_, total) in self.totals.iter_mut().filter(|(counter, _)| counters.contains(**counter))
        {
            total.not_counted = total.not_counted.wrapping_add(GAP);
        }
    }

    /// Makes the live schedule a spare, and adds what it counted to the totals.
    fn disable(&mut self) {
        let Some(mut schedule) = self.live.take() else { return };
        let kernel = self.pmu.kernel;
        schedule.groups.iter().for_each(|it| kernel.switch(it.group.leader(), false));
        self.listed.inspect(|(_, enabled)| enabled.lock().clear());
        let (mut timed, mut longest) = (CounterSet::EMPTY, 0);
        for ScheduledGroup { plan, group, last } in &mut schedule.groups {
            let Some(now) = group.read(kernel) else {
                self.note_gap(plan.counters);
                continue;
            };
            let enabled = now.enabled.wrapping_sub(last.enabled);
            let running = now.running.wrapping_sub(last.running);
            for counter in plan.counters.iter() {
                let Some(total) = self.totals.get_mut(&counter) else { continue };
                let terms = self.encodings.terms(plan.unit, counter);
                let sum = |state| group::weighted_sum(group.codes(), terms, state);
                total.count = total.count.wrapping_add(sum(&now)).wrapping_sub(sum(last));
                // On a hybrid a counter has a group for each kind of core, all enabled at once.
                let enabled = if timed.contains(counter) { 0 } else { enabled };
                total.not_counted = total.not_counted.wrapping_add(enabled).wrapping_sub(running);
            }
            (timed, longest, *last) = (timed | plan.counters, longest.max(enabled), now);
        }
        self.enabled = self.enabled.wrapping_add(longest);
        self.spares.push(schedule);
    }

    fn open(&mut self, counters: CounterSet) -> Result<Schedule, Unavailable> {
        let mut pmu = self.pmu.lock()?;
        let planned = pmu.plan(&self.encodings, counters, true);
        let is_multiplexed = plan::is_multiplexed(&planned);
        let mut schedule = Schedule { counters, groups: heap::list(), is_multiplexed };
        let size = |plan: &PlannedGroup| self.encodings.codes(plan.unit, plan.counters).len();
        self.make_room(&mut pmu, &schedule, planned.iter().map(size).sum());

        for &plan in planned.iter() {
            let codes = self.encodings.codes(plan.unit, plan.counters);
            let role = if plan.is_pinned { Role::PinnedLeader } else { Role::Leader };
            match Group::open(&mut pmu.table, &codes, role, Target::CallingThread) {
                Ok(mut group) => {
                    // A multiplexed group needs a system call while it is off the PMU. Were it
                    // spared that while on, short calls would weigh differently in the scaling.
                    let stays_on = plan.unit != SOFTWARE && (plan.is_pinned || !is_multiplexed);
                    if stays_on && pmu.user_space_reads().is_ok() {
                        // Without pages, the group is read with a system call.
                        _ = pmu.map(&mut group);
                    }
                    schedule.groups.push(ScheduledGroup { plan, group, last: GroupRead::ZERO });
                }
                Err(cause) => {
                    schedule.close(&mut pmu);
                    return Err(cause);
                }
            }
        }
        Ok(schedule)
    }

    /// Closes the spares that `new` replaces, then others until its descriptors are free.
    fn make_room(&mut self, pmu: &mut Pmu, new: &Schedule, descriptors: usize) {
        while let Some(index) =
            self.spares.iter().position(|old| new.serves(old.counters)).or_else(|| {
                let groups = self.spares.iter().flat_map(|spare| &spare.groups);
                let total = descriptors + groups.map(|it| it.group.codes().len()).sum::<usize>();
                let spares = self.spares.len();
                (spares > MAX_SPARES || spares > 0 && !self.reserve(pmu, total, Need::Spare))
                    .then_some(0)
            })
        {
            self.spares.remove(index).close(pmu);
        }
    }

    /// Points `binding` at the live schedule, to read `counters` into readings of `all`. It stays
    /// unbound if the schedule lacks some.
    pub fn bind(&self, binding: &mut Binding, counters: CounterSet, all: CounterSet) {
        let Some(live) = self.live.as_ref().filter(|live| live.counters.covers(counters)) else {
            return;
        };
        binding.start(self.pmu.kernel, self.enabled);
        for (index, counter) in counters.iter().enumerate() {
            let mut total = self.totals.get(&counter).copied().unwrap_or_default();
            for it in live.groups.iter().filter(|it| it.plan.counters.contains(counter)) {
                let terms = self.encodings.terms(it.plan.unit, counter);
                let earlier = group::weighted_sum(it.group.codes(), terms, &it.last);
                total.count = total.count.wrapping_sub(earlier);
            }
            let is_per_kind = self.is_hybrid && self.encodings.terms(SOFTWARE, counter).is_empty();
            let base = [total.count, total.not_counted];
            binding.set_counter(index, all.rank(counter), base, is_per_kind);
        }
        for ScheduledGroup { plan, group, last } in &live.groups {
            let terms = |counter| (all.rank(counter), self.encodings.terms(plan.unit, counter));
            let is_per_kind = self.is_hybrid && plan.unit != SOFTWARE;
            binding.add_group(
                group,
                last,
                is_per_kind,
                (plan.counters & counters).iter().map(terms),
            );
        }
    }
}

impl Drop for ThreadPmu {
    fn drop(&mut self) {
        if let Some((thread, enabled)) = self.listed
            && let Ok(mut pmu) = self.pmu.lock()
        {
            self.spares.drain(..).chain(self.live.take()).for_each(|it| it.close(&mut pmu));
            pmu.table.give_back(self.reserved);
            pmu.table.remove_thread(thread, enabled);
        }
    }
}

impl Schedule {
    /// With multiplexing, each counter that is not needed would take time from those that are.
    fn serves(&self, needed: CounterSet) -> bool {
        if self.is_multiplexed { self.counters == needed } else { self.counters.covers(needed) }
    }

    fn close(self, pmu: &mut Pmu) {
        self.groups.into_inner().into_iter().for_each(|it| it.group.close(&mut pmu.table));
    }
}
