//! The small maps of a row.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Index;
use std::sync::Arc;

/// A few values, sorted by name.
///
/// A `BTreeMap` takes room for eleven entries at once, which would be most of the memory of a
/// large profile. This takes room for those that it holds, and a clone shares them until one side
/// changes: a category with one call path has the very metrics of its node.
#[derive(Clone, PartialEq)]
pub struct ByName<T>(Vec<Entry<T>>);

type Entry<T> = Arc<(String, T)>;

impl<T: Clone> ByName<T> {
    /// An empty map.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    fn find(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|entry| entry.0.as_str().cmp(name))
    }

    /// The value of this name.
    pub fn get(&self, name: &str) -> Option<&T> {
        self.find(name).ok().map(|at| &self.0[at].1)
    }

    /// The value of this name, to change.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut T> {
        self.find(name).ok().map(|at| &mut Arc::make_mut(&mut self.0[at]).1)
    }

    /// Whether this name has a value.
    pub fn contains_key(&self, name: &str) -> bool {
        self.find(name).is_ok()
    }

    /// Sets a value, and returns the one that it replaces.
    pub fn insert(&mut self, name: String, value: T) -> Option<T> {
        match self.find(&name) {
            Ok(at) => Some(std::mem::replace(&mut Arc::make_mut(&mut self.0[at]).1, value)),
            Err(at) => {
                self.0.reserve_exact(1);
                self.0.insert(at, Arc::new((name, value)));
                None
            }
        }
    }

    /// Takes a value out.
    pub fn remove(&mut self, name: &str) -> Option<T> {
        self.find(name).ok().map(|at| Arc::unwrap_or_clone(self.0.remove(at)).1)
    }

    /// Keeps the entries that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&String, &T) -> bool) {
        self.0.retain(|entry| keep(&entry.0, &entry.1));
    }

    /// Shares, rather than holds again, each entry that `other` has too.
    pub(crate) fn share_with(&mut self, other: &Self)
    where
        T: PartialEq,
    {
        for (ours, theirs) in
            self.0.iter_mut().zip(&other.0).filter(|(ours, theirs)| **ours == **theirs)
        {
            *ours = Arc::clone(theirs);
        }
    }

    /// The values that `accept` takes, to change. The others stay shared.
    pub(crate) fn some_mut(
        &mut self,
        accept: impl Fn(&str, &T) -> bool,
    ) -> impl Iterator<Item = &mut T> {
        let chosen = self.0.iter_mut().filter(move |entry| accept(&entry.0, &entry.1));
        chosen.map(|entry| &mut Arc::make_mut(entry).1)
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entries, in order of name.
    pub fn iter(&self) -> Iter<'_, T> {
        self.0.iter().map(|entry| (&entry.0, &entry.1))
    }

    /// The entries, to change.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&String, &mut T)> {
        self.0.iter_mut().map(Arc::make_mut).map(|(name, value)| (&*name, value))
    }

    /// The names, in order.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|entry| &entry.0)
    }

    /// The values, in order of name.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|entry| &entry.1)
    }
}

type Iter<'a, T> =
    std::iter::Map<std::slice::Iter<'a, Entry<T>>, fn(&'a Entry<T>) -> (&'a String, &'a T)>;

impl<T: Clone> Default for ByName<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Clone + fmt::Debug> fmt::Debug for ByName<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl<T: Clone> Index<&str> for ByName<T> {
    type Output = T;

    fn index(&self, name: &str) -> &T {
        self.get(name).unwrap_or_else(|| panic!("no entry is named {name:?}"))
    }
}

impl<T> From<BTreeMap<String, T>> for ByName<T> {
    fn from(map: BTreeMap<String, T>) -> Self {
        let mut entries = Vec::with_capacity(map.len());
        entries.extend(map.into_iter().map(Arc::new));
        Self(entries)
    }
}

impl<T: Clone, const N: usize> From<[(String, T); N]> for ByName<T> {
    fn from(entries: [(String, T); N]) -> Self {
        Self::from_iter(entries)
    }
}

impl<T: Clone> FromIterator<(String, T)> for ByName<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(entries: I) -> Self {
        let mut map = Self::new();
        entries.into_iter().for_each(|(name, value)| _ = map.insert(name, value));
        map
    }
}

impl<T: Clone> IntoIterator for ByName<T> {
    type Item = (String, T);
    type IntoIter = std::iter::Map<std::vec::IntoIter<Entry<T>>, fn(Entry<T>) -> (String, T)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(Arc::unwrap_or_clone)
    }
}

impl<'a, T: Clone> IntoIterator for &'a ByName<T> {
    type Item = (&'a String, &'a T);
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
