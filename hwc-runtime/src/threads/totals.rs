//! The sums of all threads.

use super::by_thread::ByThread;
use super::current::Identity;
use crate::heap::{self, Boxed, List, Map};
use crate::source::{CounterSet, Unavailable};
use crate::tree::descriptor::{CategoryId, Path, Place, RowKey};
use crate::tree::harvest::{Harvest, Limits};
use crate::tree::nodes::MAX_NODES;
use crate::tree::sums::Sums;

#[derive(Clone)]
pub struct Totals {
    pub rows: Map<RowKey, Boxed<Sums>>,
    paths: Map<Path, ()>,
    pub by_thread: ByThread,
    /// The ticks that were hwc's own.
    pub overhead: i64,
    /// Counters that some thread could not have, and why.
    pub refusals: List<(CounterSet, Unavailable)>,
    pub limits: Limits,
}

impl Totals {
    pub const fn new() -> Self {
        Self {
            rows: heap::map(),
            paths: heap::map(),
            by_thread: ByThread::new(),
            overhead: 0,
            refusals: heap::list(),
            limits: Limits { nodes: false, depth: false, open_scopes: false },
        }
    }

    /// Adds a thread's finished calls, and gives back its open ones.
    pub fn add_finished(&mut self, thread: &Identity, mut harvest: Harvest) -> List<Boxed<Sums>> {
        harvest.settle();
        self.overhead += harvest.overhead;
        for refusal in &harvest.refusals {
            self.refusals.extend(Some(*refusal).filter(|refusal| !self.refusals.contains(refusal)));
        }
        self.limits.nodes |= harvest.limits.nodes;
        self.limits.depth |= harvest.limits.depth;
        self.limits.open_scopes |= harvest.limits.open_scopes;
        self.add(thread, harvest.finished);
        harvest.open
    }

    pub fn add(&mut self, thread: &Identity, all: List<Boxed<Sums>>) {
        let by_thread = self.by_thread.thread(thread);
        for mut sums in all.into_inner() {
            by_thread.add(&sums);
            let RowKey { place, descriptor, .. } = sums.row;
            if descriptor.category() != CategoryId::NONE && place.parent != Place::OVERFLOW.path {
                if self.paths.len() < MAX_NODES || self.paths.contains_key(&place.path) {
                    self.paths.insert(place.path, ());
                } else {
                    sums.row.place = Place::OVERFLOW.child(descriptor.category());
                    self.limits.nodes = true;
                }
            }
            match self.rows.get_mut(&sums.row) {
                Some(known) => known.merge(&sums),
                None => _ = self.rows.insert(sums.row, sums),
            }
        }
    }
}
