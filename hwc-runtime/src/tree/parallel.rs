//! How evenly the workers of one call shared its work.
#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use crate::heap::{self, List};

/// How many calls a thread can work for by turns and still be seen as one thread by each.
const REMEMBERED_CALLS: usize = 64;
/// Slots that are used again could link up in a circle, so a walk outwards stops here.
const MOST_NESTING: usize = 16;

/// Where the workers of one call add up their time. A `Parent` has no lifetime, so slots are never
/// freed. They are used again, and a generation tells their calls apart.
#[derive(Debug, Default)]
#[repr(align(64))]
pub struct Slot {
    generation: AtomicU64,
    threads: AtomicU64,
    busy: AtomicU64,
    busiest: AtomicU64,
    /// The call with workers that is around this one.
    outer: AtomicPtr<Slot>,
    outer_generation: AtomicU64,
}

/// One open call that has workers.
#[derive(Clone, Copy, Debug)]
pub struct ParallelCall {
    pub slot: &'static Slot,
    generation: u64,
}

impl ParallelCall {
    /// `slot` must be new, or that of a call that has [finished](Self::finish).
    pub fn begin(slot: &'static Slot, outer: Option<Self>) -> Self {
        [&slot.threads, &slot.busy, &slot.busiest].iter().for_each(|sum| sum.store(0, Relaxed));
        slot.outer_generation.store(outer.map_or(0, |outer| outer.generation), Relaxed);
        let outer = outer.map_or(ptr::null(), |outer| ptr::from_ref(outer.slot));
        slot.outer.store(outer.cast_mut(), Release);
        Self { slot, generation: slot.generation.load(Relaxed) }
    }

    fn is_open(&self) -> bool {
        self.slot.generation.load(Relaxed) == self.generation
    }

    fn outer(&self) -> Option<Self> {
        // SAFETY: the pointer is null or comes from a `&'static Slot`.
        let slot = unsafe { self.slot.outer.load(Acquire).as_ref() }?;
        Some(Self { slot, generation: self.slot.outer_generation.load(Relaxed) })
    }

    /// What the workers have done in the `ticks` that the call has lasted, if there were any.
    pub fn so_far(self, ticks: i64) -> Option<Balance> {
        let [threads, busy, busiest] = [&self.slot.threads, &self.slot.busy, &self.slot.busiest]
            .map(|sum| sum.load(Relaxed) as f64);
        (threads > 0.0).then(|| Balance { wall: ticks as f64, busy, busiest, mean: busy / threads })
    }

    /// Makes workers that come later leave the slot alone.
    pub fn finish(self) {
        self.slot.generation.fetch_add(1, Relaxed);
    }
}

/// How long one thread has worked for each of the latest calls.
#[derive(Default)]
pub struct Shares(List<(usize, u64, u64)>);

impl Shares {
    pub fn allocate(&mut self) {
        self.0.resize(REMEMBERED_CALLS, (0, 0, 0));
    }

    /// Credits `call`, and the calls around it, with `ticks` of this thread's time.
    pub fn add(&mut self, call: Option<ParallelCall>, ticks: u64) {
        let calls = std::iter::successors(call, ParallelCall::outer);
        for ParallelCall { slot, generation } in
            calls.take_while(ParallelCall::is_open).take(MOST_NESTING)
        {
            let address = ptr::from_ref(slot).addr();
            let hash = (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
            let Some(share) = self.0.get_mut(hash as usize % REMEMBERED_CALLS) else { return };
            if (share.0, share.1) != (address, generation) {
                *share = (address, generation, 0);
                slot.threads.fetch_add(1, Relaxed);
            }
            share.2 += ticks;
            slot.busy.fetch_add(ticks, Relaxed);
            slot.busiest.fetch_max(share.2, Relaxed);
        }
    }
}

/// A slot that no call has had.
pub fn new_slot() -> &'static Slot {
    heap::leak(Slot::default())
}

/// Sums over calls that had workers, in ticks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Balance {
    pub wall: f64,
    /// The time of all their workers, of the busiest of each call, and of the mean one.
    pub busy: f64,
    pub busiest: f64,
    pub mean: f64,
}

impl Balance {
    pub fn merge(&mut self, other: Self) {
        self.wall += other.wall;
        self.busy += other.busy;
        self.busiest += other.busiest;
        self.mean += other.mean;
    }
}
