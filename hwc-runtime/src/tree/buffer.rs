//! The calls that have ended and are not yet in the sums.

use super::arena::Id;
use super::descriptor::Work;
use super::flags::Flags;
use super::nodes::Node;
use super::stack::Stack;
use crate::heap::{self, Boxed};

const CAPACITY: usize = 256;
/// How many calls may end between the buffer's filling and its drain, in signal handlers.
const SPARE_CALLS: usize = 8;
const FULL_COUNTS: usize = 768;

/// A time or count over one call, with hwc's overhead taken out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Used {
    pub total: i64,
    /// Without nested scopes that measured the same thing.
    pub own: i64,
}

/// One call, or one poll of an async call. Times are in clock ticks.
#[derive(Clone, Copy, Default)]
pub struct FinishedCall {
    pub node: Id<Node>,
    pub flags: Flags,
    pub start: u64,
    pub end: u64,
    pub time: Used,
}

/// What only some calls have. Each field is stale unless the call's flags say otherwise.
#[derive(Clone, Copy, Default)]
pub struct Details {
    /// What it declared, or else what it inherited.
    pub work: Work,
    /// What it declared beyond what it inherited.
    pub own_work: Work,
    /// How many calls a sampled one stands for.
    pub weight: u32,
    /// The nanoseconds for which the kernel had its counters enabled.
    pub enabled: u64,
    /// Of a resumed call: when its first poll began, and the ticks of its earlier polls.
    pub first_start: u64,
    pub earlier_ticks: i64,
}

/// One counter over one call.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub used: Used,
    /// With [`GAPS`](super::flags::GAPS): how much of the enabled time it was not counting.
    /// `None` if that is unknown, and the count with it.
    pub missed: Option<u64>,
    /// Of a resumed call: the count of its earlier polls, unless one of them had a gap.
    pub earlier: Option<i64>,
}

pub struct Buffer {
    len: usize,
    calls: Boxed<[FinishedCall; CAPACITY]>,
    details: Boxed<[Details; CAPACITY]>,
    /// The counts of the calls that have some, one after another.
    pub counts: Stack<Count>,
}

impl Default for Buffer {
    fn default() -> Self {
        Self { len: 0, calls: heap::array(), details: heap::array(), counts: Stack::default() }
    }
}

impl Buffer {
    /// Makes room for calls of this many counters.
    pub fn allow(&mut self, counters: usize) {
        self.counts.reserve(FULL_COUNTS + SPARE_CALLS * counters);
    }

    /// The details of the call that is pushed next.
    #[inline(always)]
    pub fn next_details(&mut self) -> &mut Details {
        &mut self.details[self.len % CAPACITY]
    }

    #[inline(always)]
    pub fn push(&mut self) -> &mut FinishedCall {
        self.len += 1;
        &mut self.calls[(self.len - 1) % CAPACITY]
    }

    #[inline(always)]
    pub fn is_full_of_calls(&self) -> bool {
        self.len >= CAPACITY - SPARE_CALLS
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.is_full_of_calls() || self.counts.len() >= FULL_COUNTS
    }

    #[inline(always)]
    pub fn calls(&self) -> impl Iterator<Item = (&FinishedCall, &Details)> {
        self.calls[..self.len.min(CAPACITY)].iter().zip(self.details.iter())
    }

    pub fn clear(&mut self) {
        self.len = 0;
        self.counts.clear();
    }
}
