//! Work that other threads do for a scope.

use super::catalog::{self, SetId};
use super::guard::Guard;
use super::site::prepare;
use super::tag::{Key, Tag};
use super::{settings, thread};
use crate::source::CounterSet;

/// The scopes that were open where [`current`] was called, for other threads to work for.
#[derive(Clone, Copy, Debug)]
pub struct Parent(Option<Region>);

#[derive(Clone, Copy, Debug)]
struct Region {
    key: Key,
    lanes: CounterSet,
}

/// The scopes that are open on this thread, as the parent of work on others.
///
/// ```
/// # use hwc_runtime::record as hwc;
/// let parent = hwc::current();
/// std::thread::scope(|threads| {
///     threads.spawn(|| {
///         let _work = parent.enter();
///         // Events and flops from here on count for the parent too.
///     });
/// });
/// ```
pub fn current() -> Parent {
    if settings::is_recording() != Some(true) {
        return Parent(None);
    }
    Parent(prepare(|local| {
        let point = local.log.drain().consumer.region();
        let catalog = catalog::lock();
        let set = catalog.points.values[point.index()].options.set;
        Region { key: Key::new(point, set), lanes: catalog.lanes(set) }
    }))
}

impl Parent {
    /// Works for the parent until the guard is dropped.
    ///
    /// The parent's scopes gain this thread's events and declared flops, but not its wall time.
    /// Scopes entered meanwhile are the parent's children, and those that this thread had open
    /// are set aside.
    pub fn enter(self) -> Guard {
        let Some(Region { key, lanes }) = self.0 else { return Guard::IDLE };
        // The scopes that are set aside lose what is counted meanwhile, so their lanes are read too.
        let known = thread::with(|local| {
            let all = lanes | local.own.counters.in_use();
            if all == lanes {
                Ok(key.set())
            } else {
                local.own.readers.unions.get(&all).copied().ok_or(all)
            }
        });
        let set = known.unwrap_or(Ok(key.set())).map_or_else(add_union, Some);
        set.map_or(Guard::IDLE, |set| {
            Guard::begin(Tag::enter(Key::new(key.point(), set)), [0.0; 2])
        })
    }
}

#[cold]
fn add_union(lanes: CounterSet) -> Option<SetId> {
    prepare(|local| *local.own.readers.unions.entry(lanes).or_insert(catalog::lock().set(lanes)))
}
