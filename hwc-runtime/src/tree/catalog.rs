//! The process-wide tables of names and options. A thread comes here on its first use of each.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::descriptor::{Ancestor, CategoryId, Descriptor, Options, Role, RowKey};
use super::overhead::ClassKey;
use super::parallel::Slot;
use crate::event::Event;
use crate::heap::{self, Heap, List, Map, Text};
use crate::lock::{Guard, Lock};
use crate::process::settings;
use crate::profile::OTHER;

/// The most names that are made at run time, between two resets.
pub const MAX_CATEGORIES: usize = 65_536;
/// The longest name, in bytes.
pub const MAX_NAME: usize = 1024;
/// The most scopes, each on its call path, that have workers.
const MAX_ANCESTORS: usize = 65_536;

/// Which limits have been reached since the last reset.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overflows {
    pub categories: bool,
    pub name_length: bool,
    pub ancestors: bool,
}

/// How long a name must be kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// It is in the program's source, so there are only so many.
    Always,
    /// Until [`Catalog::release`].
    Held,
    /// Until a reset.
    WhileUsed,
}

struct Category {
    name: Text,
    holders: u64,
    /// How many resets had begun when it was last asked for.
    resets: u64,
}

/// What makes one [`Ancestor`] differ from another.
pub type AncestorKey = (Option<&'static Ancestor>, RowKey, [bool; 2]);

pub struct Catalog {
    categories: Map<CategoryId, Category>,
    by_name: HashTable<CategoryId, Heap>,
    last_category: u32,
    /// How many count towards the limit.
    new_categories: usize,
    resets: u64,
    /// The first has the index 1.
    options: List<&'static Options>,
    option_indexes: Map<&'static Options, u32>,
    events: Map<&'static [Event], ()>,
    locations: Map<&'static str, ()>,
    ancestors: Map<AncestorKey, &'static Ancestor>,
    /// Those that finished threads have left.
    pub spare_slots: List<&'static Slot>,
    /// As a thread last found them: the ticks of a pause, and each class's `ticks()`.
    pub pause_ticks: i64,
    pub class_ticks: Map<ClassKey, [i64; 3]>,
    pub overflows: Overflows,
}

static CATALOG: Lock<Catalog> = Lock::new(Catalog {
    categories: heap::map(),
    by_name: HashTable::new_in(Heap),
    last_category: CategoryId::OTHER.0,
    new_categories: 0,
    resets: 0,
    options: heap::list(),
    option_indexes: heap::map(),
    events: heap::map(),
    locations: heap::map(),
    ancestors: heap::map(),
    spare_slots: heap::list(),
    pause_ticks: 0,
    class_ticks: heap::map(),
    overflows: Overflows { categories: false, name_length: false, ancestors: false },
});

pub fn lock() -> Guard<'static, Catalog> {
    CATALOG.lock()
}

/// Whether no thread is in the catalog.
#[cfg(windows)]
pub fn is_free() -> bool {
    CATALOG.try_lock().is_some()
}

impl Catalog {
    /// A category's name. One that a reset has freed is [`OTHER`].
    pub fn name(&self, id: CategoryId) -> &str {
        self.categories.get(&id).map_or(OTHER, |category| category.name.as_str())
    }

    /// The category of a name, or [`CategoryId::OTHER`] past a limit.
    pub fn category(&mut self, name: &str, keep: Keep) -> CategoryId {
        let hash = FxBuildHasher.hash_one(name);
        let known = self.by_name.find(hash, |&id| self.name(id) == name).copied();
        let id = known.unwrap_or_else(|| self.add_category(name, hash, keep));
        if let Some(category) = self.categories.get_mut(&id) {
            self.new_categories += usize::from(category.resets != self.resets);
            category.resets = self.resets;
            category.holders += u64::from(keep != Keep::WhileUsed);
        }
        id
    }

    fn add_category(&mut self, name: &str, hash: u64, keep: Keep) -> CategoryId {
        let is_full = self.new_categories >= MAX_CATEGORIES && keep != Keep::Always;
        if name.len() > MAX_NAME {
            self.overflows.name_length = true;
        } else if is_full || self.last_category == u32::MAX {
            self.overflows.categories = true;
        } else if name != OTHER {
            self.last_category += 1;
            let (id, categories) = (CategoryId(self.last_category), &mut self.categories);
            categories.insert(id, Category { name: name.into(), holders: 0, resets: u64::MAX });
            let rehash = |id: &CategoryId| FxBuildHasher.hash_one(categories[id].name.as_str());
            self.by_name.insert_unique(hash, id, rehash);
            return id;
        }
        CategoryId::OTHER
    }

    /// Undoes one [`Keep::Held`].
    pub fn release(&mut self, id: CategoryId) {
        if let Some(category) = self.categories.get_mut(&id) {
            category.holders = category.holders.saturating_sub(1);
        }
    }

    /// Starts the count of names again. Threads then forget the names that they have cached.
    pub fn begin_reset(&mut self) {
        (self.resets, self.new_categories) = (self.resets + 1, 0);
        self.overflows = Overflows::default();
    }

    /// Frees the names that are not `open` and have not been used since the reset began. A few are
    /// left alone, since a future that is waiting may still have one.
    pub fn finish_reset(&mut self, open: &Map<CategoryId, ()>) {
        if self.categories.len() > MAX_CATEGORIES / 2 {
            self.categories.retain(|id, category| {
                category.holders > 0 || category.resets == self.resets || open.contains_key(id)
            });
            self.by_name.retain(|id| self.categories.contains_key(id));
        }
    }

    pub fn descriptor(&mut self, category: CategoryId, options: &Options) -> Descriptor {
        let index = self.option_indexes.get(options).copied().unwrap_or_else(|| {
            let kept = heap::leak(*options);
            self.options.push(kept);
            self.option_indexes.insert(kept, self.options.len() as u32);
            self.options.len() as u32
        });
        let is_scope = !matches!(options.role, Role::Worker(..) | Role::Interval);
        let may_skip = options.period > 1 || settings::load().mute_below.is_some();
        Descriptor::new(category, index, is_scope && (options.counters.is_empty() || may_skip))
    }

    pub fn options(&self, descriptor: Descriptor) -> Option<&'static Options> {
        self.options.get((descriptor.options() as usize).wrapping_sub(1)).copied()
    }

    /// The one copy of an ancestor, unless there are too many.
    pub fn ancestor(
        &mut self,
        key @ (outer, row, covers): AncestorKey,
        options: &'static Options,
    ) -> Option<&'static Ancestor> {
        if self.ancestors.len() >= MAX_ANCESTORS && !self.ancestors.contains_key(&key) {
            self.overflows.ancestors = true;
            return None;
        }
        let new = || heap::leak(Ancestor { row, options, covers, outer });
        Some(self.ancestors.entry(key).or_insert_with(new))
    }

    /// A lasting copy of a list of events.
    pub fn events(&mut self, events: &[Event]) -> &'static [Event] {
        let known = self.events.get_key_value(events).map(|(kept, ())| *kept);
        let kept = known.unwrap_or_else(|| heap::leak_slice(events));
        self.events.insert(kept, ());
        kept
    }

    /// A lasting copy of a place in the source.
    pub fn location(&mut self, location: &str) -> &'static str {
        let known = self.locations.get_key_value(location).map(|(kept, ())| *kept);
        let kept = known.unwrap_or_else(|| heap::leak_str(location));
        self.locations.insert(kept, ());
        kept
    }
}
