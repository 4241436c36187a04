//! A stack whose room is made beforehand, so that a push never allocates.

use crate::heap::{self, List};

#[derive(Clone)]
pub struct Stack<T> {
    slots: List<T>,
    len: usize,
}

impl<T> Default for Stack<T> {
    fn default() -> Self {
        Self { slots: heap::list(), len: 0 }
    }
}

impl<T: Clone + Default> Stack<T> {
    /// Makes room for this many more items.
    pub fn reserve(&mut self, more: usize) {
        if !self.has_room(more) {
            self.slots.resize((self.len + more).next_power_of_two().max(8), T::default());
        }
    }

    /// Pushes copies of `items`, making room for them.
    pub fn extend(&mut self, items: &[T]) {
        self.reserve(items.len());
        self.push_many(items.len()).into_iter().for_each(|slots| slots.clone_from_slice(items));
    }
}

impl<T> Stack<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The most items that there is room for.
    pub fn capacity(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    pub fn has_room(&self, more: usize) -> bool {
        self.len + more <= self.slots.len()
    }

    /// Takes the next slot, which holds stale data, unless there is no room.
    #[inline(always)]
    pub fn push(&mut self) -> Option<&mut T> {
        let slot = self.slots.get_mut(self.len)?;
        self.len += 1;
        Some(slot)
    }

    #[inline(always)]
    pub fn push_many(&mut self, count: usize) -> Option<&mut [T]> {
        let slots = self.slots.get_mut(self.len..self.len + count)?;
        self.len += count;
        Some(slots)
    }

    #[inline(always)]
    pub fn top(&mut self) -> Option<&mut T> {
        self.slots.get_mut(self.len.wrapping_sub(1))
    }

    /// Removes the top item if `accept` does, and gives it with the items beneath it.
    #[inline(always)]
    pub fn pop_if(&mut self, accept: impl FnOnce(&T) -> bool) -> Option<(&T, &mut [T])> {
        let (beneath, [top, ..]) = self.slots.split_at_mut_checked(self.len.wrapping_sub(1))?
        else {
            return None;
        };
        accept(top).then(|| self.len -= 1)?;
        Some((top, beneath))
    }

    #[inline(always)]
    pub fn pop_many(&mut self, count: usize) -> Option<&[T]> {
        let top = self.slots.get(self.len.wrapping_sub(count)..self.len)?;
        self.len -= count;
        Some(top)
    }

    #[inline(always)]
    pub fn items(&self) -> &[T] {
        self.slots.get(..self.len).unwrap_or_default()
    }

    pub fn items_mut(&mut self) -> &mut [T] {
        self.slots.get_mut(..self.len).unwrap_or_default()
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }
}
