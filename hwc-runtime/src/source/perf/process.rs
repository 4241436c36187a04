//! Counters of every thread of the process.
//!
//! perf has no such event. So each thread that exists gets its own groups, opened with `inherit`,
//! and a read of one includes all the threads that its thread has started since. The groups are
//! enabled only while a scope needs them, since they compete with the threads' own for the PMU.

use super::binding::JitterFilter;
use super::descriptors::Need;
use super::encoding::{Encodings, SOFTWARE};
use super::fork::Uninterrupted;
use super::group::{self, Group};
use super::kernel::{Code, Fd, GroupRead, Kernel, Role, Target, ThreadId};
use super::plan::{self, PlannedGroup};
use super::pmu::{Pmu, SharedPmu};
use crate::heap::{self, Boxed, List};
use crate::lock::Lock;
use crate::source::layout::{ENABLED, GAP, count_word, not_counted_word};
use crate::source::{CounterId, CounterSet, Unavailable};

/// How often to open or read again what a thread that started or ended has spoilt.
const TRIES: usize = 50;

/// The groups that count some counters on all threads. They stay open until the process ends.
pub struct ProcessGroups {
    kernel: &'static dyn Kernel,
    encodings: Encodings,
    /// Each group that every thread has, with its members.
    planned: List<(PlannedGroup, List<Code>)>,
    /// For each thread in turn, the leader of each planned group.
    leaders: List<Fd>,
    is_multiplexed: bool,
    is_hybrid: bool,
    /// How many scopes need the groups, on any thread.
    users: Lock<usize>,
}

impl Pmu {
    fn process_groups(&mut self, wanted: Encodings) -> Result<&'static ProcessGroups, Unavailable> {
        let counters = wanted.counters();
        let serves = |known: &&&ProcessGroups| match known.is_multiplexed {
            true => known.encodings.counters() == counters,
            false => known.encodings.counters().covers(counters),
        };
        if let Some(&known) = self.process.iter().find(serves) {
            return Ok(known);
        }
        // An inherited group that is pinned would fail for good on any thread with no room for it.
        let planned = self.plan(&wanted, counters, false);
        let is_multiplexed = plan::is_multiplexed(&planned);
        let planned =
            heap::collect(planned.iter().map(|&it| (it, wanted.codes(it.unit, it.counters))));
        let groups = ProcessGroups {
            kernel: self.table.kernel,
            leaders: self.open_on_all_threads(&planned)?,
            encodings: wanted,
            planned,
            is_multiplexed,
            is_hybrid: self.is_hybrid(),
            users: Lock::new(0),
        };
        let groups = &*Boxed::leak(heap::boxed(groups));
        self.process.push(groups);
        Ok(groups)
    }

    /// A thread that starts while this runs may or may not have inherited its parent's groups, so
    /// it would be counted twice or not at all. The only remedy is to start again.
    fn open_on_all_threads(
        &mut self,
        planned: &[(PlannedGroup, List<Code>)],
    ) -> Result<List<Fd>, Unavailable> {
        let kernel = self.table.kernel;
        let each: usize = planned.iter().map(|(_, codes)| codes.len()).sum();
        let list = || kernel.threads().ok_or(Unavailable::NoThreadList);
        for _ in 0..TRIES {
            let threads = list()?;
            if !self.table.reserve(each * threads.len(), Need::Essential) {
                return Err(Unavailable::DescriptorBudget);
            }
            let mut groups = heap::list();
            let opened = threads.iter().try_for_each(|&it| self.open_on(it, planned, &mut groups));
            let is_whole = opened.and_then(|()| Ok(list()?.iter().all(|it| threads.contains(it))));
            if is_whole == Ok(true) {
                return Ok(heap::collect(groups.iter().map(Group::leader)));
            }
            groups.drain(..).for_each(|group| group.close(&mut self.table));
            self.table.give_back(each * threads.len());
            is_whole?;
        }
        Err(Unavailable::ThreadsKeepChanging)
    }

    /// Adds all of one thread's groups, or none if it has ended.
    fn open_on(
        &mut self,
        thread: ThreadId,
        planned: &[(PlannedGroup, List<Code>)],
        groups: &mut List<Group>,
    ) -> Result<(), Unavailable> {
        let (start, of) = (groups.len(), Target::ThreadAndItsChildren(thread));
        for (_, codes) in planned {
            match Group::open(&mut self.table, codes, Role::Leader, of) {
                Ok(group) => groups.push(group),
                Err(Unavailable::ThreadsKeepChanging) => {
                    groups.drain(start..).for_each(|group| group.close(&mut self.table));
                    break;
                }
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }
}

/// How one event set reads its counters of all threads.
pub struct ProcessBinding {
    groups: &'static ProcessGroups,
    counters: List<Bound>,
}

struct Bound {
    counter: CounterId,
    /// Its place in a reading.
    place: usize,
    enabled: u64,
    filter: JitterFilter,
    /// Its last time not counted, and how often that has changed.
    changes: (u64, u64),
}

impl ProcessBinding {
    /// Opens what is needed to read `wanted` into readings of `all`.
    pub fn new(pmu: &SharedPmu, wanted: Encodings, all: CounterSet) -> Result<Self, Unavailable> {
        let filter = JitterFilter::default();
        let bound = |counter| Bound {
            counter,
            place: all.rank(counter),
            enabled: 0,
            filter,
            changes: (0, 0),
        };
        let counters = heap::collect(wanted.counters().iter().map(bound));
        Ok(ProcessBinding { groups: pmu.lock()?.process_groups(wanted)?, counters })
    }

    /// Notes that a scope needs the groups, or needs them no longer.
    pub fn set_needed(&self, is_needed: bool) {
        let Ok(_uninterrupted) = Uninterrupted::new() else { return };
        let ProcessGroups { kernel, leaders, users, .. } = self.groups;
        let mut users = users.lock();
        let was_needed = *users != 0;
        *users = if is_needed { *users + 1 } else { users.saturating_sub(1) };
        if was_needed != (*users != 0) {
            leaders.iter().for_each(|&leader| kernel.switch(leader, is_needed));
        }
    }

    /// Sets the counters' words in `out`, or fails.
    ///
    /// A reading has one enabled time. Unless `sets_enabled`, that is the calling thread's, which
    /// these counters cannot be scaled by: any time that they miss is then given as a gap.
    pub fn read(
        &mut self,
        sets_enabled: bool,
        state: &mut GroupRead,
        out: &mut [u64],
    ) -> Option<()> {
        let ProcessGroups { kernel, encodings, planned, leaders, is_hybrid, .. } = self.groups;
        for bound in &mut self.counters {
            bound.enabled = 0;
            out.get_mut(count_word(bound.place)..=not_counted_word(bound.place))?.fill(0);
        }
        for thread in leaders.chunks(planned.len()) {
            let mut timed = CounterSet::EMPTY;
            for (&leader, (plan, codes)) in thread.iter().zip(planned.iter()) {
                read_patiently(*kernel, leader, state)?;
                for bound in
                    self.counters.iter_mut().filter(|it| plan.counters.contains(it.counter))
                {
                    let terms = encodings.terms(plan.unit, bound.counter);
                    let [sum, missed] =
                        out.get_mut(count_word(bound.place)..)?.first_chunk_mut()?;
                    *sum = sum.wrapping_add(group::weighted_sum(codes, terms, state));
                    // On a hybrid a counter has a group for each kind of core, all enabled at once.
                    let enabled = if timed.contains(bound.counter) { 0 } else { state.enabled };
                    *missed = missed.wrapping_add(enabled).wrapping_sub(state.running);
                    bound.enabled = bound.enabled.wrapping_add(enabled);
                }
                timed |= plan.counters;
            }
        }
        let threads = (leaders.len() / planned.len()) as i64;
        for bound in &mut self.counters {
            let missed = out.get_mut(not_counted_word(bound.place))?;
            if *is_hybrid && encodings.terms(SOFTWARE, bound.counter).is_empty() {
                *missed = bound.filter.update(bound.enabled, *missed, threads);
            }
            if !sets_enabled {
                bound.changes = (*missed, bound.changes.1 + u64::from(*missed != bound.changes.0));
                *missed = bound.changes.1.wrapping_mul(GAP);
            }
        }
        if sets_enabled {
            *out.get_mut(ENABLED)? = self.counters.first()?.enabled;
        }
        Some(())
    }
}

/// The kernel refuses to read a group while some thread has only a part of it, as one does for a
/// moment when it starts or ends.
fn read_patiently(kernel: &dyn Kernel, leader: Fd, state: &mut GroupRead) -> Option<()> {
    for _ in 0..TRIES {
        if kernel.read(leader, state) {
            return Some(());
        }
        std::thread::sleep(std::time::Duration::from_micros(100));
    }
    None
}
