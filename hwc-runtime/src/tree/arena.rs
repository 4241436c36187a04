//! Values that never move, and ids that are their addresses.
//!
//! A scope follows four links at each end. As checked indexes they were a third of its instructions.
//! An arena frees nothing before it is dropped, and whoever drops one drops its ids too. Debug
//! builds check every id against the arena's own list, so the tests hold the recorder to that.
#![allow(unsafe_code)]

use std::ops::{Index, IndexMut};
use std::ptr::NonNull;

use crate::heap::{self, Boxed, Heap, List};

/// One value of one [`Arena`].
pub struct Id<T>(NonNull<Slot<T>>);

#[repr(C)]
struct Slot<T> {
    value: T,
    number: usize,
}

pub struct Arena<T>(List<Id<T>>);

// SAFETY: an id gives access only through its arena, which owns the values as a vector would.
unsafe impl<T: Send> Send for Id<T> {}

impl<T> Arena<T> {
    pub fn push(&mut self, value: T) -> Id<T> {
        let id = Id(NonNull::from(Boxed::leak(heap::boxed(Slot { value, number: self.len() }))));
        self.0.push(id);
        id
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The id of the value that was pushed as this one, from 0.
    pub fn id(&self, number: usize) -> Id<T> {
        self.0[number]
    }

    pub fn number(&self, id: Id<T>) -> usize {
        self.slot(id).number
    }

    pub fn at(&self, number: usize) -> &T {
        &self[self.id(number)]
    }

    pub fn at_mut(&mut self, number: usize) -> &mut T {
        let id = self.id(number);
        &mut self[id]
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|&id| &self[id])
    }

    #[inline(always)]
    fn slot(&self, id: Id<T>) -> &Slot<T> {
        // SAFETY: the id is this arena's, so the slot is alive, and `self` is borrowed with it.
        let slot = unsafe { id.0.as_ref() };
        debug_assert!(self.0.get(slot.number) == Some(&id), "an id of another arena");
        slot
    }
}

impl<T> Index<Id<T>> for Arena<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: Id<T>) -> &T {
        &self.slot(id).value
    }
}

impl<T> IndexMut<Id<T>> for Arena<T> {
    #[inline(always)]
    fn index_mut(&mut self, mut id: Id<T>) -> &mut T {
        self.slot(id);
        // SAFETY: as in `slot`, and `self` is borrowed exclusively.
        unsafe { &mut id.0.as_mut().value }
    }
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self(heap::list())
    }
}

impl<T> Drop for Arena<T> {
    fn drop(&mut self) {
        for id in &self.0 {
            // SAFETY: `push` made it from a box, and it is in the list once.
            drop(unsafe { Boxed::from_raw_in(id.0.as_ptr(), Heap) });
        }
    }
}

/// The id in a stack's spare slots, which are written before they are read.
impl<T> Default for Id<T> {
    fn default() -> Self {
        Self(NonNull::dangling())
    }
}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}
