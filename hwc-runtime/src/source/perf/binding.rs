//! The general way to read an event set's perf counters: from any number of groups, each through
//! its pages where it can be, and with a system call otherwise.

use std::ops::Range;

use super::direct::Direct;
use super::encoding;
use super::group::{self, Group};
use super::kernel::{Fd, GroupRead, Kernel};
use super::page::{Edge, Page, Timebase};
use super::registers;
use crate::event::Term;
use crate::heap::{self, List};
use crate::source::layout::{ENABLED, count_word, not_counted_word};

/// Where one event set's counters are in the thread's live schedule.
///
/// It is emptied and filled again at each change of schedule, which reuses its memory.
pub struct Binding {
    /// `None` while it is unbound.
    kernel: Option<&'static dyn Kernel>,
    /// How long the earlier schedules were enabled.
    enabled: u64,
    groups: List<BoundGroup>,
    terms: List<BoundTerm>,
    counters: List<BoundCounter>,
}

struct BoundGroup {
    leader: Fd,
    /// Set if the terms have pages.
    timebase: Option<Timebase>,
    /// The group counts on only one of a hybrid chip's kinds of core.
    is_per_kind: bool,
    /// Its enabled and running times when this schedule was last enabled.
    earlier: (u64, u64),
    /// Its part of the binding's terms, which are in the order of their counters.
    terms: Range<usize>,
}

struct BoundTerm {
    member: usize,
    page: Option<Page>,
    weight: u64,
    /// Its counter's place in a reading.
    place: usize,
    /// It is its counter's first term in this group.
    is_first: bool,
}

struct BoundCounter {
    place: usize,
    /// What to add to the groups' count and time not counted, to carry on from earlier schedules.
    base: [u64; 2],
    /// Set for a counter with a group on each kind of core.
    filter: Option<JitterFilter>,
}

/// Steadies the time not counted of a counter that has a group on each kind of core.
///
/// That time is the enabled time less the sum of the running times. The groups are neither enabled
/// nor read at the same instant, so it jitters, which must not pass for multiplexing.
#[derive(Clone, Copy, Default)]
pub(super) struct JitterFilter {
    enabled: u64,
    raw: u64,
    steady: u64,
}

impl JitterFilter {
    /// In nanoseconds: well over a few system calls, and well under a multiplexing interval.
    const JITTER: i64 = 50_000;

    /// Takes in the latest times, summed over so many threads, and gives the steadied one.
    pub fn update(&mut self, enabled: u64, raw: u64, threads: i64) -> u64 {
        let step = raw.wrapping_sub(self.raw).cast_signed();
        let elapsed = enabled.wrapping_sub(self.enabled).cast_signed();
        if step > Self::JITTER * threads || step > 0 && step >= elapsed {
            self.steady = self.steady.wrapping_add_signed(step);
        }
        (self.enabled, self.raw) = (enabled, raw);
        self.steady
    }
}

/// A group's enabled and running times. The page of a group that is off the PMU has no current
/// enabled time.
type GroupTimes = (Option<u64>, u64);

impl BoundGroup {
    /// Fills in the terms' counts from their pages.
    #[inline(always)]
    fn read_pages(
        &self,
        terms: &[BoundTerm],
        edge: Edge,
        state: &mut GroupRead,
    ) -> Option<GroupTimes> {
        let (first, others) = terms.split_first()?;
        let (page, timebase) = (first.page.as_ref()?.view(), self.timebase?);
        let mut read_others = |_| {
            for term in others {
                *state.counts.get_mut(term.member)? = term.page.as_ref()?.view().count()?;
            }
            Some(())
        };
        if let Some(timed) = page.retrying(|| page.timed(timebase, edge, &mut read_others)) {
            *state.counts.get_mut(first.member)? = timed.count;
            return Some((Some(timed.enabled), timed.enabled.wrapping_sub(timed.not_counted)));
        }
        // On a hybrid chip, the groups of the other kinds of core are always off the PMU.
        let mut running = self.is_per_kind.then_some(0)?;
        for term in terms {
            (*state.counts.get_mut(term.member)?, running) =
                term.page.as_ref()?.view().stopped()?;
        }
        Some((None, running))
    }
}

impl Binding {
    pub fn new() -> Binding {
        let (groups, terms, counters) = (heap::list(), heap::list(), heap::list());
        Binding { kernel: None, enabled: 0, groups, terms, counters }
    }

    pub fn is_bound(&self) -> bool {
        self.kernel.is_some()
    }

    /// Lets go of the groups and their pages.
    pub fn unbind(&mut self) {
        self.kernel = None;
        self.groups.clear();
        self.terms.clear();
    }

    pub(super) fn start(&mut self, kernel: &'static dyn Kernel, enabled: u64) {
        self.unbind();
        (self.kernel, self.enabled) = (Some(kernel), enabled);
    }

    /// Sets the base of the `index`-th counter, which is the same counter in every schedule.
    pub(super) fn set_counter(
        &mut self,
        index: usize,
        place: usize,
        base: [u64; 2],
        is_per_kind: bool,
    ) {
        let filter = is_per_kind.then(JitterFilter::default);
        match self.counters.get_mut(index) {
            Some(known) => known.base = base,
            None => self.counters.push(BoundCounter { place, base, filter }),
        }
    }

    /// Adds a group, given the place and the terms of each counter that is to be read from it.
    pub(super) fn add_group(
        &mut self,
        group: &Group,
        earlier: &GroupRead,
        is_per_kind: bool,
        counters: impl Iterator<Item = (usize, &'static [Term])>,
    ) {
        let start = self.terms.len();
        for (place, terms) in counters {
            for (index, term) in terms.iter().enumerate() {
                let Some(member) = group::member(group.codes(), term) else { continue };
                let (page, weight) = (group.page(member).cloned(), encoding::weight(term));
                self.terms.push(BoundTerm { member, page, weight, place, is_first: index == 0 });
            }
        }
        if start < self.terms.len() {
            self.groups.push(BoundGroup {
                leader: group.leader(),
                timebase: group.timebase(),
                is_per_kind,
                earlier: (earlier.enabled, earlier.running),
                terms: start..self.terms.len(),
            });
        }
    }

    /// Sets the counters' words and the enabled time in `out`, or fails.
    pub fn read(&mut self, edge: Edge, scratch: &mut GroupRead, out: &mut [u64]) -> Option<()> {
        registers::fence();
        let enabled = match self.sum_groups(Some(edge), scratch, out)? {
            Some(enabled) => enabled,
            // The thread is on a kind of core that none of the groups counts on.
            None => self.sum_groups(None, scratch, out)??,
        };
        let all_enabled = enabled.wrapping_add(self.enabled);
        *out.get_mut(ENABLED)? = all_enabled;
        for counter in &mut self.counters {
            if let Some(filter) = &mut counter.filter {
                let word = out.get_mut(not_counted_word(counter.place))?;
                *word = filter.update(all_enabled, word.wrapping_add(enabled), 1);
            }
        }
        Some(())
    }

    /// Adds up the groups, through their pages if an edge is given. It gives this schedule's
    /// enabled time if one of them knew it.
    fn sum_groups(
        &self,
        edge: Option<Edge>,
        state: &mut GroupRead,
        out: &mut [u64],
    ) -> Option<Option<u64>> {
        let kernel = self.kernel?;
        for counter in &self.counters {
            *out.get_mut(count_word(counter.place))? = counter.base[0];
            *out.get_mut(not_counted_word(counter.place))? = counter.base[1];
        }
        // The first group has the cycles. It is read nearest to the scope, and gives the time.
        let is_reversed = edge == Some(Edge::Start);
        let mut known_enabled = None;
        for step in 0..self.groups.len() {
            let group = &self.groups[if is_reversed { self.groups.len() - 1 - step } else { step }];
            let terms = self.terms.get(group.terms.clone())?;
            let from_pages = edge.and_then(|edge| group.read_pages(terms, edge, state));
            let (enabled, running) = from_pages.or_else(|| {
                kernel.read(group.leader, state).then_some((Some(state.enabled), state.running))
            })?;
            let enabled = enabled.map(|enabled| enabled.wrapping_sub(group.earlier.0));
            known_enabled =
                if is_reversed { enabled.or(known_enabled) } else { known_enabled.or(enabled) };
            // On a hybrid chip a counter's enabled time is added once, after all of its groups.
            let own_enabled = enabled.filter(|_| !group.is_per_kind).unwrap_or(0);
            let not_counted = own_enabled.wrapping_sub(running.wrapping_sub(group.earlier.1));
            for term in terms {
                let count = state.counts.get(term.member)?.wrapping_mul(term.weight);
                let [sum, missed] = out.get_mut(count_word(term.place)..)?.first_chunk_mut()?;
                *sum = sum.wrapping_add(count);
                *missed = missed.wrapping_add(if term.is_first { not_counted } else { 0 });
            }
        }
        Some(known_enabled)
    }

    /// Sets `direct` up to read the same, if all the counters are in one mapped group.
    pub fn shorten(&self, direct: &mut Direct) {
        let [group @ BoundGroup { is_per_kind: false, timebase: Some(timebase), .. }] =
            &self.groups[..]
        else {
            return;
        };
        direct.start(*timebase, self.enabled.wrapping_sub(group.earlier.0));
        let earlier = group.earlier.0.wrapping_sub(group.earlier.1);
        for term in &self.terms {
            let (Some(page), Some(counter)) = (term.page.clone(), self.counters.get(term.place))
            else {
                return direct.clear();
            };
            let [count, not_counted] = counter.base;
            match term.is_first {
                true => direct.add_counter(
                    page,
                    term.weight,
                    [count, not_counted.wrapping_sub(earlier)],
                ),
                false => direct.add_term(page, term.weight, term.place),
            }
        }
    }
}
