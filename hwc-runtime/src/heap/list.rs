//! A vector on the private heap.

use std::ops::{Deref, DerefMut};

use super::Heap;

type Inner<T> = allocator_api2::vec::Vec<T, Heap>;

/// A vector on the private heap; make one with [`list`].
///
/// The library forces all its methods inline. Unoptimised, each use of one that can allocate adds
/// a kilobyte or two to its caller's frame, so those get frames of their own here.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct List<T>(Inner<T>);

/// An empty list.
pub const fn list<T>() -> List<T> {
    List(Inner::new_in(Heap))
}

/// A list of these items.
pub fn collect<T>(items: impl IntoIterator<Item = T>) -> List<T> {
    let mut all = list();
    all.extend(items);
    all
}

impl<T> List<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push(&mut self, item: T) {
        self.0.push(item);
    }

    #[inline]
    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) {
        let items = items.into_iter();
        self.reserve(items.size_hint().0);
        for item in items {
            self.push(item);
        }
    }

    #[inline]
    pub fn reserve(&mut self, more: usize) {
        self.0.reserve(more);
    }

    #[inline]
    pub fn resize(&mut self, length: usize, item: T)
    where
        T: Clone,
    {
        self.0.resize(length, item);
    }

    #[inline]
    pub fn insert(&mut self, index: usize, item: T) {
        // Many nodes have one call, and room for four items would be most of their memory.
        if self.0.capacity() == 0 {
            self.0.reserve_exact(1);
        }
        self.0.insert(index, item);
    }

    pub fn into_inner(self) -> Inner<T> {
        self.0
    }

    pub fn leak(self) -> &'static [T] {
        self.0.leak()
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        list()
    }
}

impl<T: Clone> Clone for List<T> {
    fn clone(&self) -> Self {
        collect(self.iter().cloned())
    }
}

impl<T> Deref for List<T> {
    type Target = Inner<T>;

    #[inline(always)]
    fn deref(&self) -> &Inner<T> {
        &self.0
    }
}

impl<T> DerefMut for List<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Inner<T> {
        &mut self.0
    }
}

impl<'a, T> IntoIterator for &'a List<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut List<T> {
    type Item = &'a mut T;
    type IntoIter = std::slice::IterMut<'a, T>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
