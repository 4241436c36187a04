//! A thread's cache of the names that scopes were given at run time.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::descriptor::CategoryId;
use crate::heap::{Heap, Text};

/// Each name's category, which is `None` if the filter leaves it out.
#[derive(Default)]
pub struct Names(HashTable<(Text, Option<CategoryId>), Heap>);

impl Names {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get(&self, name: &str) -> Option<Option<CategoryId>> {
        let known = self.0.find(FxBuildHasher.hash_one(name), |entry| entry.0.as_str() == name);
        known.map(|entry| entry.1)
    }

    pub fn insert(&mut self, name: &str, category: Option<CategoryId>) {
        // The catalog limits the names that it keeps, but not those that are filtered out.
        if self.0.len() >= 2 * super::catalog::MAX_CATEGORIES {
            self.0.clear();
        }
        let hash = |name: &str| FxBuildHasher.hash_one(name);
        self.0.insert_unique(hash(name), (name.into(), category), |entry| hash(entry.0.as_str()));
    }
}
