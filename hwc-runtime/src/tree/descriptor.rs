//! What identifies a scope and a place in the call tree, alike on every thread.

use std::hash::{Hash, Hasher};

use crate::event::Event;
use crate::profile::MAX_DEPTH;
use crate::source::{self, CounterId, CounterSet, Unavailable};

/// Declared flops and bytes.
pub type Work = [f64; 2];
/// The place of the flops in [`Work`].
pub const FLOPS: usize = 0;

/// A scope's name, by its number in the catalog. No number is used twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CategoryId(pub u32);

impl CategoryId {
    /// For what has no row: workers, intervals and calibration.
    pub const NONE: Self = Self(0);
    /// For the names past a limit.
    pub const OTHER: Self = Self(1);
}

/// A category and the [`Options`] that it is measured with, in one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Descriptor(pub u64);

impl Descriptor {
    /// Stands for no scope.
    pub const NONE: Self = Self(0);

    /// `options` is their index in the catalog, which is never 0.
    pub fn new(category: CategoryId, options: u32, is_light: bool) -> Self {
        Self(u64::from(category.0) << 32 | u64::from(options) << 1 | u64::from(is_light))
    }

    pub fn category(self) -> CategoryId {
        CategoryId((self.0 >> 32) as u32)
    }

    pub fn options(self) -> u32 {
        self.0 as u32 >> 1
    }

    /// Whether most of its calls may read nothing but the clock.
    #[inline(always)]
    pub fn is_light(self) -> bool {
        self.0 & 1 == 1
    }

    #[inline(always)]
    pub fn with_category(self, category: CategoryId) -> Self {
        Self(u64::from(category.0) << 32 | u64::from(self.0 as u32))
    }
}

/// What kind of thing is entered and left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A function or block.
    Scope,
    /// The polls of a future.
    Async,
    /// A `Counter`.
    ByHand,
    /// A measurement that has no row, such as an `EventSet`.
    Interval,
    /// Work for the scopes that were open at `current()`, whose children go under the place.
    Worker(Option<&'static Ancestor>, Place),
}

/// Runs so many empty scopes of a descriptor through the same code as the program's, so that
/// calibration can measure their cost.
#[derive(Clone, Copy, Debug)]
pub struct Probe(pub fn(Descriptor, u32));

// Two addresses for one function only mean that it is calibrated twice.
impl PartialEq for Probe {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

impl Eq for Probe {}

impl Hash for Probe {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.0 as usize);
    }
}

/// How a scope is measured, and where it is in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub role: Role,
    pub probe: Probe,
    /// All that it should count, whether or not the machine can.
    pub events: &'static [Event],
    /// Whether `events` are the defaults, which nobody named.
    pub has_default_events: bool,
    pub all_threads: bool,
    /// Whether it is a span of tracing's, which is shown as async only if it is entered again.
    pub is_span: bool,
    pub counters: CounterSet,
    /// The counter that has the whole of `PAPI_FP_OPS`.
    pub flops_counter: Option<CounterId>,
    /// Whether it declares flops, and bytes.
    pub declares: [bool; 2],
    /// It measures about one call in this many.
    pub period: u32,
    /// `file:line`, or nothing.
    pub location: &'static str,
}

impl Options {
    /// Every call's time, and nothing else.
    pub const fn new(role: Role, probe: Probe) -> Self {
        Self {
            role,
            probe,
            events: &[],
            has_default_events: false,
            all_threads: false,
            is_span: false,
            counters: CounterSet::EMPTY,
            flops_counter: None,
            declares: [false; 2],
            period: 1,
            location: "",
        }
    }

    /// The counters whose sum is one of its events.
    pub fn resolve(&self, event: Event) -> Result<CounterSet, Unavailable> {
        match (self.all_threads, self.has_default_events) {
            (true, true) => source::resolve_default(event).and(source::resolve_all_threads(event)),
            (true, false) => source::resolve_all_threads(event),
            (false, true) => source::resolve_default(event),
            (false, false) => source::resolve(event),
        }
    }
}

/// A node of the call tree, as a hash of the categories from the root down to it. Threads thus
/// agree on it with no shared table. Among a million paths, the chance of a collision is 3e-8.
pub type Path = u64;

/// Where a node is in the call tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub path: Path,
    pub parent: Path,
    pub depth: u32,
}

impl Place {
    pub const ROOT: Self = Self { path: 0x243f_6a88_85a3_08d3, parent: 0, depth: 0 };
    /// The parent of the calls that the tree has no room for.
    pub const OVERFLOW: Self =
        Self { path: 0x1319_8a2e_0370_7344, parent: Self::ROOT.path, depth: 1 };

    /// The place of a scope that is entered from here. On the last level it is a sibling.
    pub fn child(self, category: CategoryId) -> Self {
        let (parent, depth) = match self.depth as usize {
            MAX_DEPTH.. => (self.parent, self.depth),
            _ => (self.path, self.depth + 1),
        };
        // The finaliser of SplitMix64, which is one to one and mixes every bit.
        let mut path = parent.wrapping_add(u64::from(category.0));
        path = (path ^ path >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        path = (path ^ path >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self { path: path ^ path >> 31, parent, depth }
    }
}

/// Calls that are alike in their place and in what was counted, on whichever thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowKey {
    pub place: Place,
    pub descriptor: Descriptor,
    /// The counters that the thread could have, of those that the options ask for.
    pub counters: CounterSet,
}

/// A scope that was open at `current()`, and so is credited with what workers do. The catalog
/// keeps one copy of each, so two are equal only if they are the same.
#[derive(Debug)]
pub struct Ancestor {
    pub row: RowKey,
    pub options: &'static Options,
    /// Whether a declaration of its own, or of a recursive call within it, stands for the workers'
    /// flops, and bytes.
    pub covers: [bool; 2],
    pub outer: Option<&'static Ancestor>,
}

impl Ancestor {
    /// `innermost` and the scopes around it.
    pub fn chain(innermost: Option<&'static Self>) -> impl Iterator<Item = &'static Self> + Clone {
        std::iter::successors(innermost, |scope| scope.outer)
    }
}

impl PartialEq for Ancestor {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Ancestor {}

impl Hash for Ancestor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}
