//! The sums of all threads.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;

use super::by_thread::ByThread;
use super::current::Identity;
use crate::heap::{self, Boxed, Heap, List, Map};
use crate::source::{CounterSet, Unavailable};
use crate::tree::descriptor::{CategoryId, Path, Place, RowKey};
use crate::tree::harvest::{Harvest, Limits};
use crate::tree::nodes::MAX_NODES;
use crate::tree::sums::Sums;

pub struct Totals {
    pub rows: Rows,
    /// In lent totals: what each row was before open calls were added to it, if it existed.
    originals: Option<Map<RowKey, Option<Boxed<Sums>>>>,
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
            rows: Rows(HashTable::new_in(Heap)),
            originals: None,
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
            if let Some(originals) = &mut self.originals {
                originals
                    .entry(sums.row)
                    .or_insert_with(|| self.rows.get(&sums.row).cloned().map(heap::boxed));
            }
            self.rows.add(sums);
        }
    }

    /// Totals for a snapshot, to which open calls can be added. A copy of the rows would double the
    /// recorder's memory, so they are moved, and must be [given back](Self::give_back).
    pub fn lend(&mut self) -> Self {
        Self {
            rows: std::mem::take(&mut self.rows),
            originals: Some(heap::map()),
            paths: self.paths.clone(),
            by_thread: self.by_thread.clone(),
            refusals: self.refusals.clone(),
            ..*self
        }
    }

    pub fn give_back(&mut self, lent: &mut Self) {
        for (row, original) in lent.originals.take().into_iter().flatten() {
            if let Entry::Occupied(changed) = lent.rows.entry(&row) {
                changed.remove();
            }
            original.into_iter().for_each(|sums| lent.rows.add(sums));
        }
        // Threads may have finished meanwhile.
        let newer = std::mem::replace(&mut self.rows, std::mem::take(&mut lent.rows));
        newer.0.into_iter().for_each(|sums| self.rows.add(sums));
    }
}

/// Sums by the key that is in them, which is too large to keep twice.
#[derive(Default)]
pub struct Rows(HashTable<Boxed<Sums>, Heap>);

impl Rows {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn values(&self) -> impl Iterator<Item = &Sums> {
        self.0.iter().map(|sums| &**sums)
    }

    pub fn get(&self, row: &RowKey) -> Option<&Sums> {
        self.0.find(FxBuildHasher.hash_one(row), |sums| sums.row == *row).map(|sums| &**sums)
    }

    fn entry(&mut self, row: &RowKey) -> Entry<'_, Boxed<Sums>, Heap> {
        let hash = |row: &RowKey| FxBuildHasher.hash_one(row);
        self.0.entry(hash(row), |sums| sums.row == *row, |sums| hash(&sums.row))
    }

    fn add(&mut self, sums: Boxed<Sums>) {
        match self.entry(&sums.row) {
            Entry::Occupied(mut known) => known.get_mut().merge(&sums),
            Entry::Vacant(place) => _ = place.insert(sums),
        }
    }
}
