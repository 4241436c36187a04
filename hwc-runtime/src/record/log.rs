//! The hand-off between a recording thread and whoever folds its records into totals.
//!
//! The thread appends without a lock and publishes the new length. Anyone who holds the lock may
//! consume what is published. Only the thread itself, holding the lock, empties the log. So the
//! words below the length are never written, and those above it are never read by another thread.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[cfg(hwc_loom)]
use self::model::{AtomicU64, AtomicUsize, Guard, Lock, Shadow};
#[cfg(not(hwc_loom))]
use {
    crate::lock::{Guard, Lock},
    std::sync::atomic::{AtomicU64, AtomicUsize},
};

use crate::heap::{Boxed, Heap};

/// The most words that can be appended without looking at the slack, of which there is as much.
const SHORT: usize = 4;

/// Folds records into totals.
pub trait Consumer {
    /// Takes whole records, the first of which is at `position` since the thread began.
    fn consume(&mut self, records: &[u64], position: u64);
}

/// One thread's records, and the consumer that they go to.
pub struct Log<C> {
    length: AtomicUsize,
    /// The position of the first word.
    base: AtomicU64,
    /// The length from which the log counts as full.
    capacity: AtomicUsize,
    /// The same for [`Writer::append_quickly`], or 0 if that must fail.
    quick_capacity: AtomicUsize,
    /// How many words are known to be initialised: none or all.
    zeroed: AtomicUsize,
    words: Boxed<[MaybeUninit<UnsafeCell<u64>>]>,
    reader: Lock<Reader<C>>,
    #[cfg(hwc_loom)]
    shadow: Shadow,
}

// SAFETY: the protocol at the top of this file keeps reads and writes of `words` apart.
unsafe impl<C: Send> Sync for Log<C> {}

/// A consumer, and how far it has come.
pub struct Reader<C> {
    consumed: usize,
    /// Boxed, since unoptimised code keeps many copies of a new log on the stack.
    pub consumer: Boxed<C>,
}

impl<C: Consumer> Log<C> {
    /// A log that is full at `capacity` words and has room for `slack` more.
    pub fn new(consumer: Boxed<C>, base: u64, capacity: usize, slack: usize) -> Self {
        let slack = slack.max(SHORT);
        Self {
            length: AtomicUsize::new(0),
            base: AtomicU64::new(base),
            capacity: AtomicUsize::new(capacity),
            quick_capacity: AtomicUsize::new(0),
            zeroed: AtomicUsize::new(0),
            // Uninitialised, so that a thread pays only for the pages that it uses.
            words: Boxed::new_uninit_slice_in(capacity + slack, Heap),
            reader: Lock::new(Reader { consumed: 0, consumer }),
            #[cfg(hwc_loom)]
            shadow: Shadow::new(capacity + slack),
        }
    }

    /// The right to append.
    ///
    /// # Safety
    /// At most one writer of a log may be in use at a time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn writer(&self) -> Writer<'_, C> {
        Writer { log: self, length: self.length.load(Relaxed) }
    }

    /// The consumer, having consumed all that is published.
    pub fn catch_up(&self) -> Guard<'_, Reader<C>> {
        self.feed(self.reader.lock())
    }

    /// The same, unless another thread holds the consumer.
    pub fn try_catch_up(&self) -> Option<Guard<'_, Reader<C>>> {
        self.reader.try_lock().map(|reader| self.feed(reader))
    }

    fn feed<'a>(&self, mut reader: Guard<'a, Reader<C>>) -> Guard<'a, Reader<C>> {
        let (from, to) = (reader.consumed, self.length.load(Acquire));
        let words = &self.words[from..to];
        #[cfg(hwc_loom)]
        self.shadow.read(from..to);
        // SAFETY: published words are initialised, and stay unwritten while the lock is held.
        let records = unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) };
        reader.consumed = to;
        reader.consumer.consume(records, self.base.load(Relaxed) + from as u64);
        reader
    }
}

/// The appending end of a log.
pub struct Writer<'a, C> {
    log: &'a Log<C>,
    length: usize,
}

impl<'a, C: Consumer> Writer<'a, C> {
    /// The position of the next record.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn position(&self) -> u64 {
        self.log.base.load(Relaxed) + self.length as u64
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_full(&self) -> bool {
        self.length >= self.log.capacity.load(Relaxed)
    }

    /// Counts the log as full only when `slack` words are left, and allows or forbids quick appends.
    pub fn set_limits(&mut self, slack: usize, is_quick: bool) {
        let capacity = self.log.words.len().saturating_sub(slack.max(SHORT));
        self.log.capacity.store(capacity, Relaxed);
        self.log.quick_capacity.store(if is_quick { capacity } else { 0 }, Relaxed);
    }

    /// How many more words fit, slack included.
    fn room(&self) -> usize {
        self.log.words.len() - self.length
    }

    /// Appends a record, unless there is no room.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn append<const N: usize>(&mut self, record: [u64; N]) {
        if self.length + N <= self.log.words.len() {
            // SAFETY: the words are in bounds and unpublished, so only this writer reaches them.
            unsafe { self.unpublished(N).cast::<[u64; N]>().write(record) };
            self.publish(N);
        }
    }

    /// Appends a short record, unless the log is full.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn append_unless_full<const N: usize>(&mut self, record: [u64; N]) -> Option<()> {
        self.append_below(self.log.capacity.load(Relaxed), || record)
    }

    /// The same, unless quick appends are forbidden: one check then does for the caller's too.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn append_quickly<const N: usize>(
        &mut self,
        record: impl FnOnce() -> [u64; N],
    ) -> Option<()> {
        self.append_below(self.log.quick_capacity.load(Relaxed), record)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn append_below<const N: usize>(
        &mut self,
        capacity: usize,
        record: impl FnOnce() -> [u64; N],
    ) -> Option<()> {
        const { assert!(N <= SHORT) };
        if self.length >= capacity {
            return None;
        }
        let record = record();
        // SAFETY: as in `append`; there are `SHORT` words past either capacity.
        unsafe { self.unpublished(N).cast::<[u64; N]>().write(record) };
        self.publish(N);
        Some(())
    }

    /// Appends a record of `words` words that `fill` writes in place, unless that fails or there
    /// is no room. There is none until [`Writer::allow_filling`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn append_with(
        &mut self,
        words: usize,
        fill: impl FnOnce(&mut [u64]) -> Option<()>,
    ) -> Option<()> {
        if self.length + words > self.log.zeroed.load(Relaxed) {
            return None;
        }
        // SAFETY: as in `append`, and the words are initialised.
        fill(unsafe { std::slice::from_raw_parts_mut(self.unpublished(words), words) })?;
        self.publish(words);
        Some(())
    }

    /// Initialises the words that have never been written, so that they can be lent out.
    pub fn allow_filling(&mut self) {
        if self.log.zeroed.load(Relaxed) == 0 {
            // SAFETY: as in `append`. The words before these have been written.
            unsafe { self.unpublished(self.room()).write_bytes(0, self.room()) };
            self.log.zeroed.store(self.log.words.len(), Relaxed);
        }
    }

    /// The next `words` words, which the caller has found room for.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[cfg_attr(not(hwc_loom), expect(unused_variables))]
    fn unpublished(&self, words: usize) -> *mut u64 {
        #[cfg(hwc_loom)]
        self.log.shadow.write(self.length..self.length + words);
        UnsafeCell::raw_get(self.log.words.as_ptr().wrapping_add(self.length).cast())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn publish(&mut self, words: usize) {
        self.length += words;
        self.log.length.store(self.length, Release);
    }

    /// Empties the log into the consumer.
    pub fn drain(&mut self) -> Guard<'a, Reader<C>> {
        let mut reader = self.log.catch_up();
        self.log.base.store(self.position(), Relaxed);
        self.log.length.store(0, Relaxed);
        (self.length, reader.consumed) = (0, 0);
        reader
    }
}

#[cfg(hwc_loom)]
#[path = "log_model.rs"]
mod model;
