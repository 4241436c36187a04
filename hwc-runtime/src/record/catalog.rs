//! The process-wide tables that give names, call paths and lane sets the small ids that threads
//! record under. They only grow, each up to a limit.

use std::fmt::Write;
use std::hash::Hash;

use crate::event::Event;
use crate::heap::{self, List, Map};
use crate::lock::{Guard, Lock};
use crate::profile::{MAX_DEPTH, OTHER};
use crate::source::way::Way;
use crate::source::{self, CounterId, CounterSet, EventSetId};

/// The most categories.
pub const MAX_CATEGORIES: usize = 65_536;
/// The longest name, in bytes.
pub const MAX_NAME: usize = 1024;
/// The most nodes in the call tree.
pub const MAX_PATHS: usize = 131_072;
/// The most pairs of a name and its options, and the most parents of workers.
const MAX_POINTS: usize = 262_144;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            #[inline(always)]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A name.
    CategoryId;
    /// A [`Point`].
    PointId;
    /// A node of the call tree.
    PathId;
}

impl CategoryId {
    /// Stands for no name: the root, and scopes that have no row.
    pub const NONE: Self = Self(0);
    const OTHER: Self = Self(1);
}

impl PathId {
    pub const ROOT: Self = Self(0);
    /// The row that takes the calls past a limit.
    pub const OTHER: Self = Self(1);
}

/// A set of lanes: its number, and above that a bit for the way to read it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SetId(pub u32);

impl SetId {
    /// No lanes: time alone.
    pub const NONE: Self = Self(0);
    const INDEX_BITS: u32 = 20;

    #[inline(always)]
    pub const fn index(self) -> usize {
        self.reader().0 as usize
    }

    /// Every thread's reader of a set has the set's number.
    #[inline(always)]
    pub const fn reader(self) -> EventSetId {
        EventSetId(self.0 & ((1 << Self::INDEX_BITS) - 1))
    }

    /// The indirect way has none.
    #[inline(always)]
    const fn bit_of(way: Way) -> u32 {
        (1 << way >> 1) << Self::INDEX_BITS
    }

    /// Whether this way is the one to try first.
    #[inline(always)]
    pub const fn is_read(self, way: Way) -> bool {
        self.0 & Self::bit_of(way) != 0
    }
}

impl PointId {
    pub const OWN_WORK: Self = Self(1);
    pub const METER: Self = Self(2);
    /// Work for a parent that had no open scope.
    pub const ROOT_REGION: Self = Self(3);
    /// A meter with a countdown of its own.
    pub const SKIPPED_METER: Self = Self(4);
}

/// What kind of thing is entered and left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    /// A function or block.
    #[default]
    Scope,
    /// A category that is started and stopped by hand, and so may outlive the scope around it.
    Counter,
    /// A measurement that has no row.
    Meter,
    /// hwc's own work, which is taken out of everything around it.
    OwnWork,
    /// Work done for the scopes of a parent.
    Region(&'static Context),
}

/// How a point is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub role: Role,
    /// All that it should count, whether or not the machine can.
    pub events: &'static [Event],
    pub set: SetId,
    /// The lane that has the whole of `PAPI_FP_OPS`.
    pub flops_lane: Option<CounterId>,
    /// Whether it declares flops, and bytes.
    pub declares: [bool; 2],
}

/// A category with one way of measuring it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Point {
    pub category: CategoryId,
    pub options: Options,
}

/// The scopes that were open where `current()` was called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context {
    /// Under which the workers' scopes go.
    pub path: PathId,
    /// Outermost first, each category once.
    pub ancestors: &'static [Ancestor],
}

/// An open scope that gains what workers do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ancestor {
    pub row: RowId,
    pub category: CategoryId,
    /// The path that it was entered from.
    pub parent: PathId,
    /// Whether its own declaration, or one nearer the workers, replaces their flops, and bytes.
    pub covered: [bool; 2],
}

/// Calls that are alike in place and in what was counted, on whichever thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RowId {
    pub path: PathId,
    pub point: PointId,
    pub lanes: CounterSet,
}

/// A node of the call tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path {
    pub parent: PathId,
    pub category: CategoryId,
}

/// Which limits have been reached.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overflows {
    pub categories: bool,
    pub name_length: bool,
    pub paths: bool,
    pub depth: bool,
    pub parents: bool,
}

/// Values numbered in the order in which they came.
pub struct Table<T> {
    pub values: List<T>,
    ids: Map<T, u32>,
}

impl<T: Copy + Eq + Hash> Table<T> {
    const fn new() -> Self {
        Self { values: heap::list(), ids: heap::map() }
    }

    fn add(&mut self, value: T) -> u32 {
        *self.ids.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        })
    }

    fn add_below(&mut self, limit: usize, value: T) -> Option<u32> {
        if self.values.len() < limit {
            Some(self.add(value))
        } else {
            self.ids.get(&value).copied()
        }
    }
}

/// All the tables.
pub struct Catalog {
    pub names: Table<&'static str>,
    /// Where each category was first annotated.
    pub locations: List<&'static str>,
    pub points: Table<Point>,
    pub paths: Table<Path>,
    sets: Table<CounterSet>,
    /// The ticks that a reading of each set takes, as a thread last found.
    pub read_costs: Map<SetId, f64>,
    events: Map<&'static [Event], ()>,
    contexts: Map<&'static [Ancestor], Map<PathId, PointId>>,
    pub overflows: Overflows,
}

static CATALOG: Lock<Catalog> = Lock::new(Catalog {
    names: Table::new(),
    locations: heap::list(),
    points: Table::new(),
    paths: Table::new(),
    sets: Table::new(),
    read_costs: heap::map(),
    events: heap::map(),
    contexts: heap::map(),
    overflows: Overflows {
        categories: false,
        name_length: false,
        paths: false,
        depth: false,
        parents: false,
    },
});

/// Locks the catalog.
pub fn lock() -> Guard<'static, Catalog> {
    let mut catalog = CATALOG.lock();
    if catalog.locations.is_empty() {
        catalog.add_constants();
    }
    catalog
}

/// Whether no thread is in the catalog.
#[cfg(windows)]
pub fn is_free() -> bool {
    CATALOG.try_lock().is_some()
}

impl Catalog {
    /// Gives the constant ids their meaning.
    fn add_constants(&mut self) {
        // No text can be the first name, since the empty one is a user's to take.
        self.names.values.push("");
        self.names.add(OTHER);
        self.locations.extend(["", ""]);
        self.paths.add(Path::default());
        self.paths.add(Path { parent: PathId::ROOT, category: CategoryId::OTHER });
        self.sets.add(CounterSet::EMPTY);
        const ROOT: &Context = &Context { path: PathId::ROOT, ancestors: &[] };
        for role in [Role::Scope, Role::OwnWork, Role::Meter, Role::Region(ROOT), Role::Meter] {
            let options = Options { role, ..Options::default() };
            self.points.values.push(Point { category: CategoryId::NONE, options });
        }
    }

    fn category(&mut self, name: &str, location: &'static str) -> CategoryId {
        if let Some(&id) = self.names.ids.get(name) {
            return CategoryId(id);
        }
        let too_many = self.names.values.len() - (CategoryId::OTHER.index() + 1) >= MAX_CATEGORIES;
        if name.len() > MAX_NAME {
            self.overflows.name_length = true;
        } else if too_many {
            self.overflows.categories = true;
        } else {
            self.locations.push(location);
            return CategoryId(self.names.add(heap::leak_str(name)));
        }
        CategoryId::OTHER
    }

    /// The point of a name, and the catalog's copy of the name unless it is past a limit.
    pub fn point(
        &mut self,
        name: &str,
        location: &'static str,
        options: Options,
    ) -> (PointId, Option<&'static str>) {
        let category = self.category(name, location);
        let kept = self.names.values[category.index()];
        match self.points.add_below(MAX_POINTS, Point { category, options }) {
            Some(id) => (PointId(id), (kept == name).then_some(kept)),
            None => {
                self.overflows.categories = true;
                (PointId(self.points.add(Point { category: CategoryId::OTHER, options })), None)
            }
        }
    }

    /// Says where a point's category is, unless that is known.
    pub fn locate(&mut self, point: PointId, location: &std::panic::Location<'_>) {
        let category = self.points.values[point.index()].category;
        if category != CategoryId::OTHER && self.locations[category.index()].is_empty() {
            let mut text = heap::Text::default();
            _ = write!(text, "{}:{}", location.file(), location.line());
            self.locations[category.index()] = heap::leak_str(text.as_str());
        }
    }

    /// The point under which workers of these scopes record.
    pub fn region(&mut self, path: PathId, ancestors: &[Ancestor]) -> PointId {
        if let Some(&point) = self.contexts.get(ancestors).and_then(|paths| paths.get(&path)) {
            return point;
        }
        if self.points.values.len() >= MAX_POINTS {
            self.overflows.parents = true;
            return PointId::ROOT_REGION;
        }
        let ancestors = heap::leak_slice(ancestors);
        let lanes = ancestors.iter().fold(CounterSet::EMPTY, |all, scope| all | scope.row.lanes);
        let role = Role::Region(&heap::leak_slice(&[Context { path, ancestors }])[0]);
        let options = Options { role, set: self.set(lanes), ..Options::default() };
        let point = PointId(self.points.add(Point { category: CategoryId::NONE, options }));
        self.contexts.entry(ancestors).or_default().insert(path, point);
        point
    }

    /// The node for `category` entered from `parent`. No path has a category twice: one that is
    /// on it already leads back to that node.
    pub fn child(&mut self, parent: PathId, category: CategoryId) -> PathId {
        if let Some(&id) = self.paths.ids.get(&Path { parent, category }) {
            return PathId(id);
        }
        let (mut above, mut depth) = (parent, 0);
        while above != PathId::ROOT {
            let path = self.paths.values[above.index()];
            if path.category == category {
                return above;
            }
            (above, depth) = (path.parent, depth + 1);
        }
        let too_deep = depth >= MAX_DEPTH;
        self.overflows.depth |= too_deep;
        let parent = if too_deep { self.paths.values[parent.index()].parent } else { parent };
        let id = self.paths.add_below(MAX_PATHS, Path { parent, category });
        self.overflows.paths |= id.is_none();
        id.map_or(PathId::OTHER, PathId)
    }

    pub fn set(&mut self, lanes: CounterSet) -> SetId {
        SetId(self.sets.add(lanes) | SetId::bit_of(source::way_to_read(lanes)))
    }

    pub fn lanes(&self, set: SetId) -> CounterSet {
        self.sets.values[set.index()]
    }

    /// A lasting copy of a list of events.
    pub fn events(&mut self, events: &[Event]) -> &'static [Event] {
        if let Some((kept, ())) = self.events.get_key_value(events) {
            return kept;
        }
        let kept = heap::leak_slice(events);
        self.events.insert(kept, ());
        kept
    }
}
