//! A thread's cache of the names that scopes were given at run time.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::tag::Tag;
use crate::heap::Heap;

/// Maps a site's tag, which stands for its options, and a name to the tag of that name.
#[derive(Default)]
pub struct Names(HashTable<(Tag, &'static str, Tag), Heap>);

#[cfg_attr(not(debug_assertions), inline(always))]
fn hash(site: Tag, name: &str) -> u64 {
    FxBuildHasher.hash_one((site.0, name))
}

impl Names {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get(&self, site: Tag, name: &str) -> Option<Tag> {
        let known = self.0.find(hash(site, name), |entry| entry.0 == site && entry.1 == name);
        known.map(|entry| entry.2)
    }

    pub fn insert(&mut self, site: Tag, name: &'static str, tag: Tag) {
        if self.get(site, name).is_none() {
            self.0
                .insert_unique(hash(site, name), (site, name, tag), |entry| hash(entry.0, entry.1));
        }
    }
}
