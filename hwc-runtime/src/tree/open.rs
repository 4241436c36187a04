//! The scopes that a thread has open, and the running sums that they are measured against.

use super::arena::Id;
use super::buffer::Used;
use super::descriptor::{Path, Place, Work};
use super::flags::Flags;
use super::nodes::{Node, Outermost};
use super::overhead::{Class, Cost};
use super::stack::Stack;
use crate::heap::{self, Boxed};
use crate::source::layout;

/// The most scopes that a thread measures at once.
pub const MAX_OPEN: usize = 262_144;

/// Names one entry into a scope, among all of its thread's. 0 is no entry. Its lowest bits say
/// which function is likely to end it most quickly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Token(pub u64);

impl Token {
    pub const TIMED: u64 = 0;
    pub const SKIPPED: u64 = 1;
    pub const GENERAL: u64 = 2;
    pub const STEP: u64 = 4;

    #[inline(always)]
    pub fn kind(self) -> u64 {
        self.0 % Self::STEP
    }
}

/// Two running sums of a thread, for the time or for one counter. A frame keeps their values at
/// its start, so their growth says what happened within it however deeply scopes were nested.
#[derive(Clone, Copy, Default)]
pub struct Running {
    /// What belongs to no open scope: hwc's overhead, and work for another thread's scopes.
    pub excluded: i64,
    /// The self values of finished calls. Its growth over a call is the children's share.
    pub attributed: i64,
}

impl Running {
    /// How far the sums have grown since `start`.
    pub fn since(self, start: Self) -> Self {
        let excluded = self.excluded.wrapping_sub(start.excluded);
        Self { excluded, attributed: self.attributed.wrapping_sub(start.attributed) }
    }

    /// What a call has used, if it began at `start` and the clock or counter has grown by `raw`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn used(self, start: Self, raw: i64) -> Used {
        let total = raw.wrapping_sub(self.excluded.wrapping_sub(start.excluded));
        Used { total, own: total.wrapping_sub(self.attributed.wrapping_sub(start.attributed)) }
    }

    /// The same for a call that ends, whose self value is then attributed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn attribute(&mut self, start: Self, raw: i64) -> Used {
        let used = self.used(start, raw);
        self.attributed = start.attributed.wrapping_add(used.total);
        used
    }
}

#[derive(Clone, Copy, Default)]
pub struct RunningCount {
    pub sums: Running,
    /// The part of `excluded` that was work for other threads' scopes.
    pub for_others: i64,
}

/// One open scope.
#[derive(Clone, Copy, Default)]
#[repr(C, align(128))]
pub struct Frame {
    pub token: Token,
    pub node: Id<Node>,
    pub flags: Flags,
    /// What its category had before this call.
    pub outermost: Outermost,
    /// The path that it was entered from.
    pub parent: Path,
    /// The time's running sums at its start. They are apart so that the compiler does not copy them
    /// with one wide load, which would stall on the two stores that the last call has just made.
    excluded: i64,
    pub start: u64,
    attributed: i64,
    /// The rest are stale unless the flags say otherwise.
    pub weight: u32,
    pub declared: Work,
    pub inherited: Work,
}

impl Frame {
    #[inline(always)]
    pub fn time(&self) -> Running {
        Running { excluded: self.excluded, attributed: self.attributed }
    }

    #[inline(always)]
    pub fn set_time(&mut self, time: Running) {
        (self.excluded, self.attributed) = (time.excluded, time.attributed);
    }
}

#[derive(Clone)]
pub struct OpenScopes {
    pub frames: Stack<Frame>,
    /// Under which the next scope goes.
    pub path: Path,
    pub running: RunningSums,
}

#[derive(Clone)]
pub struct RunningSums {
    pub time: Running,
    /// By counter.
    pub counts: Boxed<[RunningCount; u128::BITS as usize]>,
    /// For each frame that counts: its first reading, and `counts` of its counters at that time.
    pub readings: Stack<u64>,
    pub marks: Stack<RunningCount>,
}

impl Default for OpenScopes {
    fn default() -> Self {
        let (readings, marks) = (Stack::default(), Stack::default());
        let running =
            RunningSums { time: Running::default(), counts: heap::array(), readings, marks };
        Self { frames: Stack::default(), path: Place::ROOT.path, running }
    }
}

impl RunningSums {
    /// Makes room for a frame of so many counters. Wherever its marks fit, so does its reading.
    pub fn reserve(&mut self, counters: usize) {
        self.marks.reserve(counters);
        self.readings.reserve(
            (layout::words(1) * self.marks.capacity()).saturating_sub(self.readings.len()),
        );
    }

    /// Whether some counter of the innermost frame that counts was not counting for a while, if
    /// `end` is its last reading.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_gaps(&self, class: &Class, end: &[u64]) -> bool {
        let start = self.readings.len().wrapping_sub(layout::words(class.counters.len()));
        self.readings.items().get(start.wrapping_add(layout::NOT_COUNTED))
            != end.get(layout::NOT_COUNTED)
    }

    /// Takes a cost of hwc's out of every open scope.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exclude(&mut self, cost: &Cost) {
        self.time.excluded = self.time.excluded.wrapping_add(cost.ticks);
        for &(counter, count) in &cost.counts {
            let sums = &mut self.counts[counter.index()].sums;
            sums.excluded = sums.excluded.wrapping_add(count);
        }
    }
}
