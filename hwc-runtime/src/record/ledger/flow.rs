//! What is open on a thread, and the running accounts that open scopes measure against.

use super::cells::{Cell, Slot};
use super::costs::Shape;
use super::stats::{Used, Work, add_work};
use crate::heap::{self, List, Map};
use crate::record::catalog::{PathId, PointId};
use crate::record::tag::{COUNTED, NAMED, POLL, SKIPPED, Serial, Tag};
use crate::source::{CounterId, layout};

// A frame's flags are those of its record and these. A frame with none needs only its time.

/// Its category was open already.
pub const RECURSIVE: u32 = 1 << 8;
/// Nested scopes declared work.
pub const INHERITS: u32 = 1 << 9;
/// It has no row of its own.
pub const SPECIAL: u32 = 1 << 10;
/// It is off the stack, and takes nothing from the self values of others.
pub const DETACHED: u32 = 1 << 11;
/// A reset or a bad declaration keeps it from being a whole call.
pub const CUT: u32 = 1 << 12;
/// Its counters could not be read at a reset.
pub const UNCOUNTED: u32 = 1 << 13;
/// It declared something negative or not a number.
pub const INVALID: u32 = 1 << 14;

/// The running account of the clock or of one lane.
#[derive(Clone, Copy, Default)]
pub struct Account {
    /// What is nobody's here: hwc's own work, and what was lent.
    pub excluded: i64,
    /// What was counted on this thread for parents.
    pub lent: i64,
    /// The self values of all closed scopes. What a scope has not had claimed from under it by
    /// the time it closes is its own.
    pub claimed: i64,
}

/// An account as a scope found it.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub start: i64,
    /// `start`, less what had been claimed.
    pub unclaimed: i64,
}

impl Account {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn mark(&self, reading: u64) -> Mark {
        let start = (reading as i64).wrapping_sub(self.excluded);
        Mark { start, unclaimed: start.wrapping_sub(self.claimed) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn since(&self, mark: Mark, reading: u64, detached: bool) -> Used {
        let now = self.mark(reading);
        let unclaimed = if detached { now.start } else { now.unclaimed };
        Used {
            total: now.start.wrapping_sub(mark.start),
            own: unclaimed.wrapping_sub(mark.unclaimed),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn claim(&mut self, amount: i64) {
        self.claimed = self.claimed.wrapping_add(amount);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exclude(&mut self, amount: i64) {
        self.excluded = self.excluded.wrapping_add(amount);
    }
}

/// An open scope.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub serial: Serial,
    pub cell: u32,
    pub flags: u32,
    /// Under which nested scopes go.
    pub path: PathId,
    /// Its entry in [`Flow::starts`], if it counts lanes.
    pub start: u32,
    pub time: Mark,
    pub declared: Work,
    pub inherited: Work,
    /// What `current()` gives while it is innermost, once that is known.
    pub region: Option<PointId>,
    /// The position up to which the calls right inside it are known to be no loop.
    pub surveyed: u64,
}

impl Frame {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has(&self, flags: impl Into<u64>) -> bool {
        u64::from(self.flags) & flags.into() != 0
    }

    /// Takes the program's word for its work, if that is a number from 0 up.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn declare(&mut self, work: Work) {
        if is_valid(work) {
            self.declared = work;
        } else {
            self.flags |= CUT | INVALID;
        }
    }
}

/// Far from the largest float, so that no sum or rate of less becomes infinite.
pub const TOO_MUCH: f64 = 1e100;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn is_valid(work: Work) -> bool {
    work.iter().all(|amount| (0.0..TOO_MUCH).contains(amount))
}

/// The counters as a scope found them.
#[derive(Clone)]
pub struct Start {
    pub words: List<u64>,
    pub marks: List<LaneMark>,
}

#[derive(Clone, Copy)]
pub struct LaneMark {
    pub lane: usize,
    pub mark: Mark,
    pub lent: i64,
}

/// Which frame has a category open.
#[derive(Clone, Copy, Default)]
struct Opener {
    /// Its index in the stack; the root's 0 stands for none.
    frame: u32,
    parent: PathId,
}

/// The scopes that are open on a thread.
#[derive(Clone)]
pub struct Flow {
    /// The root, then each scope within the last.
    pub stack: List<Frame>,
    /// Meters, and scopes that have outlived the one around them.
    pub detached: Map<Serial, Frame>,
    pub starts: List<Start>,
    spare_starts: List<u32>,
    pub time: Account,
    pub lanes: List<Account>,
    /// By slot.
    openers: List<Opener>,
    /// Frames below this index are set aside, since the thread is working for a parent.
    base: u32,
    /// For each open region: the base before it, and how much of `shadowed` was in use.
    regions: List<(u32, usize)>,
    /// Set-aside openers of categories that have been opened again.
    shadowed: List<(Slot, Opener)>,
}

impl Flow {
    pub fn new() -> Self {
        let root = Frame { flags: SPECIAL, region: Some(PointId::ROOT_REGION), ..Frame::default() };
        Self {
            stack: heap::collect([root]),
            detached: heap::map(),
            starts: heap::list(),
            spare_starts: heap::list(),
            time: Account::default(),
            lanes: heap::list(),
            // What has no category counts as always open at the root, so that it needs one cell.
            openers: heap::collect([Opener { frame: u32::MAX, parent: PathId::ROOT }]),
            base: 1,
            regions: heap::list(),
            shadowed: heap::list(),
        }
    }

    pub fn add_lane(&mut self, lane: CounterId) {
        if self.lanes.len() <= lane.index() {
            self.lanes.resize(lane.index() + 1, Account::default());
        }
    }

    #[inline]
    pub fn add_slot(&mut self, slot: Slot) {
        if self.openers.len() <= slot as usize {
            self.openers.resize(slot as usize + 1, Opener::default());
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn top(&self) -> &Frame {
        &self.stack[self.stack.len() - 1]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_open(&self, slot: Slot) -> bool {
        self.openers[slot as usize].frame >= self.base
    }

    /// Whether a call of `cell` that begins now could be summed with no frame: it is not recursive,
    /// and does not stand in for skipped calls before it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn needs_no_frame(&self, cell: &Cell, enter: Tag) -> bool {
        let stands_in = cell.stats.skipped_lately != 0 && !enter.has(SKIPPED);
        !self.is_open(cell.slot) && cell.is_child && !stands_in
    }

    /// Where a call of this category goes: a recursive one joins the outermost.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn parent_for(&self, slot: Slot) -> PathId {
        if self.is_open(slot) { self.openers[slot as usize].parent } else { self.top().path }
    }

    /// Whether any open scope counts lanes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_counting(&self) -> bool {
        self.starts.len() > self.spare_starts.len()
    }

    /// The flags that make no difference now: they only say what a scope costs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn free_flags(&self) -> u64 {
        if self.is_counting() { 0 } else { NAMED | POLL }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn frame(&self, serial: Serial, cell: usize, tag: Tag, ticks: u64) -> Frame {
        let (cell, flags, time) = (cell as u32, tag.flags() as u32, self.time.mark(ticks));
        Frame { serial, cell, flags, time, ..Frame::default() }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn push_scope(&mut self, mut frame: Frame, cell: &Cell) {
        frame.path = cell.path;
        if self.is_open(cell.slot) {
            frame.flags |= RECURSIVE;
        } else {
            self.set_opener(cell.slot, cell.parent);
        }
        self.stack.push(frame);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn pop_scope(&mut self, cell: &Cell) -> Frame {
        let frame = self.stack.pop().unwrap_or_default();
        if !frame.has(RECURSIVE | SPECIAL) {
            self.openers[cell.slot as usize].frame = 0;
        }
        frame
    }

    /// Says that the frame about to be pushed opens this category.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn set_opener(&mut self, slot: Slot, parent: PathId) {
        let opener = Opener { frame: self.stack.len() as u32, parent };
        let set_aside = std::mem::replace(&mut self.openers[slot as usize], opener);
        if set_aside.frame != 0 {
            self.shadow(slot, set_aside);
        }
    }

    #[cold]
    fn shadow(&mut self, slot: Slot, opener: Opener) {
        self.shadowed.push((slot, opener));
    }

    /// Sets the thread's own scopes aside, and takes a parent's for open.
    pub fn push_region(
        &mut self,
        frame: Frame,
        path: PathId,
        ancestors: impl Iterator<Item = (Slot, PathId)>,
    ) {
        self.regions.push((self.base, self.shadowed.len()));
        self.base = self.stack.len() as u32;
        for (slot, parent) in ancestors {
            self.add_slot(slot);
            self.set_opener(slot, parent);
        }
        self.stack.push(Frame { path, flags: frame.flags | SPECIAL, ..frame });
    }

    pub fn pop_region(&mut self, ancestors: impl Iterator<Item = Slot>) -> Frame {
        ancestors.for_each(|slot| self.openers[slot as usize].frame = 0);
        let (base, shadowed) = self.regions.pop().unwrap_or((1, 0));
        self.base = base;
        for (slot, opener) in self.shadowed.drain(shadowed..).rev() {
            self.openers[slot as usize] = opener;
        }
        self.stack.pop().unwrap_or_default()
    }

    /// Passes a closed scope's work to the scope around it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn inherit(&mut self, work: Work) {
        if let Some(frame) = self.stack.last_mut() {
            add_work(&mut frame.inherited, work);
            frame.flags |= INHERITS;
        }
    }

    /// Keeps a reading of the counters, and returns its index in `starts`.
    pub fn keep_start(&mut self, shape: &Shape, words: &[u64]) -> u32 {
        let index = self.spare_starts.pop().unwrap_or_else(|| {
            self.starts.push(Start { words: heap::list(), marks: heap::list() });
            self.starts.len() as u32 - 1
        });
        self.restart(index, shape, words);
        index
    }

    pub fn restart(&mut self, index: u32, shape: &Shape, words: &[u64]) {
        let start = &mut self.starts[index as usize];
        start.words.resize(words.len(), 0);
        start.words.copy_from_slice(words);
        start.marks.clear();
        for (column, count) in shape.columns.iter().zip(layout::counts(words)) {
            let account = self.lanes[column.lane];
            let mark = account.mark(count);
            start.marks.push(LaneMark { lane: column.lane, mark, lent: account.lent });
        }
    }

    pub fn release_start(&mut self, index: u32) {
        self.spare_starts.push(index);
    }

    /// Keeps what is claimed from now on out of a frame's self values.
    pub fn freeze(&mut self, frame: &mut Frame) {
        self.shift(frame, 1);
    }

    /// Ends a [`Flow::freeze`].
    pub fn thaw(&mut self, frame: &mut Frame) {
        self.shift(frame, -1);
    }

    fn shift(&mut self, frame: &mut Frame, sign: i64) {
        let shift = |mark: &mut Mark, account: &Account| {
            mark.unclaimed = mark.unclaimed.wrapping_add(account.claimed.wrapping_mul(sign));
        };
        shift(&mut frame.time, &self.time);
        if frame.has(COUNTED) {
            for lane in &mut self.starts[frame.start as usize].marks {
                shift(&mut lane.mark, &self.lanes[lane.lane]);
            }
        }
    }

    /// Keeps a frozen frame off the stack until its own end comes.
    pub fn detach(&mut self, frame: Frame) {
        self.detached.insert(frame.serial, Frame { flags: frame.flags | DETACHED, ..frame });
    }
}
