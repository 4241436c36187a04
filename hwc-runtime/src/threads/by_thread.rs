//! Each category's sums on each thread, in bounded memory.

use super::current::Identity;
use crate::heap::{self, Boxed, List, Map, Text};
use crate::profile::{OTHER, Spread};
use crate::sort::OrderBy;
use crate::source::CounterId;
use crate::tree::descriptor::{Ancestor, CategoryId, Role};
use crate::tree::sums::Sums;

/// How many finished threads are kept apart, and under how many names the rest are added up.
const MOST_KEPT: usize = 256;

/// One category on one thread, or on all the threads of a name. Times are in ticks.
#[derive(Clone, Default)]
pub struct ThreadSums {
    pub calls: u64,
    /// The outermost calls that were measured, and that were skipped.
    measured: u64,
    skipped: u64,
    ticks: i64,
    /// The time that it worked for the category's calls on other threads.
    pub worker_ticks: i64,
    counts: List<(CounterId, i64)>,
    /// Of threads that have been added up.
    spread: Option<Boxed<Spread>>,
}

impl ThreadSums {
    fn weight(&self) -> f64 {
        (self.measured + self.skipped).max(1) as f64 / self.measured.max(1) as f64
    }

    pub fn ticks(&self) -> f64 {
        self.ticks.max(0) as f64 * self.weight()
    }

    pub fn count(&self, counter: CounterId) -> Option<f64> {
        let known = self.counts.iter().find(|known| known.0 == counter);
        known.map(|known| known.1.max(0) as f64 * self.weight())
    }

    /// How the time is spread over the threads that made calls.
    pub fn spread(&self) -> Spread {
        let own = if self.calls > 0 { Spread::of(self.ticks() as u64) } else { Spread::default() };
        self.spread.as_deref().cloned().unwrap_or(own)
    }

    fn add_count(&mut self, counter: CounterId, count: i64) {
        match self.counts.iter_mut().find(|known| known.0 == counter) {
            Some(known) => known.1 = known.1.wrapping_add(count),
            None => self.counts.push((counter, count)),
        }
    }

    fn fold(&mut self, other: &Self) {
        self.spread.get_or_insert_with(|| heap::boxed(Spread::default())).absorb(&other.spread());
        self.calls += other.calls;
        self.measured += other.measured;
        self.skipped += other.skipped;
        self.ticks += other.ticks;
        self.worker_ticks += other.worker_ticks;
        other.counts.iter().for_each(|&(counter, count)| self.add_count(counter, count));
    }
}

#[derive(Clone)]
pub struct ThreadTotals {
    pub identity: Identity,
    /// How many threads it stands for.
    pub threads: u64,
    /// How many ticks it recorded for, once it has finished.
    lifetime: Option<u64>,
    pub categories: Map<CategoryId, Boxed<ThreadSums>>,
}

#[derive(Clone)]
pub struct ByThread {
    /// By the thread's number.
    apart: Map<u64, ThreadTotals>,
    finished: usize,
    folded: List<ThreadTotals>,
}

impl ThreadTotals {
    fn new(identity: Identity, threads: u64) -> Self {
        Self { identity, threads, lifetime: None, categories: heap::map() }
    }

    fn category(&mut self, category: CategoryId) -> &mut ThreadSums {
        self.categories.entry(category).or_insert_with(|| heap::boxed(ThreadSums::default()))
    }

    pub fn add(&mut self, sums: &Sums) {
        let counts = || {
            let counters = sums.more.iter().flat_map(|more| &more.counters);
            sums.row.counters.iter().zip(counters.map(|counter| counter.amounts.total))
        };
        if let Role::Worker(innermost, _) = sums.options.role {
            for scope in Ancestor::chain(innermost) {
                let ours = self.category(scope.row.descriptor.category());
                ours.worker_ticks += sums.time.total;
                let credited =
                    counts().filter(|&(counter, _)| scope.row.counters.contains(counter));
                credited.for_each(|(counter, count)| ours.add_count(counter, count));
            }
            return;
        }
        if sums.calls() == 0 && sums.time.total == 0 {
            return;
        }
        let ours = self.category(sums.row.descriptor.category());
        ours.calls += sums.calls();
        ours.measured += sums.measured;
        ours.skipped += sums.skipped;
        ours.ticks += sums.time.total;
        counts().for_each(|(counter, count)| ours.add_count(counter, count));
    }
}

impl ByThread {
    pub const fn new() -> Self {
        Self { apart: heap::map(), finished: 0, folded: heap::list() }
    }

    pub fn thread(&mut self, identity: &Identity) -> &mut ThreadTotals {
        self.apart.entry(identity.number).or_insert_with(|| ThreadTotals::new(identity.clone(), 1))
    }

    /// Notes that a thread has finished at the tick `now`.
    pub fn finish(&mut self, number: u64, now: u64) {
        if self.finished >= MOST_KEPT {
            return self.fold(number);
        }
        if let Some(thread) = self.apart.get_mut(&number) {
            thread.lifetime = Some(now.saturating_sub(thread.identity.began));
            self.finished += 1;
        }
    }

    fn fold(&mut self, number: u64) {
        let Some(mut thread) = self.apart.remove(&number) else { return };
        let place =
            |all: &[ThreadTotals], name: &Text| all.iter().position(|it| it.identity.name == *name);
        if place(&self.folded, &thread.identity.name).is_none() && self.folded.len() >= MOST_KEPT {
            thread.identity.name = OTHER.into();
        }
        let at = place(&self.folded, &thread.identity.name).unwrap_or_else(|| {
            self.folded.push(ThreadTotals::new(thread.identity.clone(), 0));
            self.folded.len() - 1
        });
        let all = &mut self.folded[at];
        all.threads += 1;
        all.identity.number = all.identity.number.min(number);
        for (&category, sums) in &thread.categories {
            all.category(category).fold(sums);
        }
    }

    /// Adds up by name the threads that lived for under a tenth of a run of `ticks`, and gives all
    /// threads in the order of their first scopes.
    pub fn take_threads(&mut self, ticks: u64) -> Vec<ThreadTotals> {
        let is_short =
            |thread: &&ThreadTotals| thread.lifetime.is_some_and(|life| life < ticks / 10);
        let short =
            heap::collect(self.apart.values().filter(is_short).map(|it| it.identity.number));
        short.iter().for_each(|&number| self.fold(number));
        let Self { apart, folded, .. } = std::mem::replace(self, Self::new());
        let mut all: Vec<_> = apart.into_values().chain(folded.into_inner()).collect();
        all.retain(|thread| !thread.categories.is_empty());
        all.order_by_key(|thread| thread.identity.number);
        all
    }
}
