//! A thread's nodes, and the table that finds one from its parent and its scope.

use super::arena::{Arena, Id};
use super::descriptor::{CategoryId, Descriptor, Options, Path, Place, RowKey, Work};
use super::flags::{Flags, SAMPLED, has};
use super::overhead::Class;
use crate::heap::{self, List, Map};

/// The most nodes of the call tree.
pub const MAX_NODES: usize = 131_072;

/// How many times the usual work makes a sampled call heavy, and how many such calls in a row make
/// their work the usual.
const HEAVY: f64 = 8.0;
const HEAVY_CALLS_TO_BE_USUAL: u32 = 16;

/// A scope on one call path.
#[derive(Clone, Copy)]
pub struct Node {
    pub descriptor: Descriptor,
    pub place: Place,
    pub flags: Flags,
    pub category: Id<Outermost>,
    pub class: Id<Class>,
    /// The index of its sums, unless a snapshot has taken those.
    pub sums: u32,
    pub sampler: Sampler,
    pub options: &'static Options,
}

impl Node {
    /// The row that its calls are added to.
    pub fn row(&self, classes: &Arena<Class>) -> RowKey {
        let counters = classes[self.class].granted;
        RowKey { place: self.place, descriptor: self.descriptor, counters }
    }
}

/// Picks the calls of a sampled node that are measured. It depends on that node's calls alone, so
/// every run picks the same ones.
#[derive(Clone, Copy, Default)]
pub struct Sampler {
    /// How many calls to skip before the next measured one.
    pub skips: u64,
    /// The outermost and the recursive calls that have been skipped, and are not yet in the sums.
    pub skipped: [u64; 2],
    /// How many calls the next measured one stands for. The first stands for none but itself.
    weight: u32,
    random: u32,
    /// The declared work of the last call that stood for others.
    usual_work: f32,
    /// How many calls in a row have been [heavy](Self::is_heavy).
    heavy_calls: u32,
}

impl Sampler {
    /// Counts a skipped call, unless this is a later poll of one. Recursive calls are always
    /// skipped, since only outermost calls make the estimate.
    #[inline(always)]
    pub fn skip(&mut self, is_recursive: bool, is_resumed: bool) {
        if !is_resumed {
            self.skips -= u64::from(!is_recursive);
            self.skipped[usize::from(is_recursive)] += 1;
            self.heavy_calls = 0;
        }
    }

    /// Skips every call from now on.
    pub fn mute(&mut self) {
        self.skips = u64::MAX;
    }

    pub fn is_muted(&self) -> bool {
        self.skips > u32::MAX.into()
    }

    /// Whether a call declares so much more work than usual that no other can stand for it. Such a
    /// call is always measured, and stands for itself alone.
    #[inline(always)]
    pub fn is_heavy(&self, [flops, bytes]: Work) -> bool {
        flops + bytes > HEAVY * f64::from(self.usual_work) && self.weight != 0 && !self.is_muted()
    }

    /// Gives the weight of a measured call, and chooses the next. The steps double until they
    /// reach `period`, so that a short run has an estimate too. Then they vary from half of it to
    /// one and a half, so that they do not lock on to a pattern.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn measure(&mut self, period: u32, work: Work) -> u32 {
        let is_heavy = self.is_heavy(work);
        self.heavy_calls = if is_heavy { self.heavy_calls + 1 } else { 0 };
        if self.heavy_calls.is_multiple_of(HEAVY_CALLS_TO_BE_USUAL) {
            self.usual_work = (work[0] + work[1]) as f32;
        }
        if is_heavy {
            return 0;
        }
        // A linear congruential generator, whose high bits are the good ones.
        self.random = self.random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let spread = u64::from(period / 2);
        let step = u64::from(period) - spread + ((u64::from(self.random) * (2 * spread + 1)) >> 32);
        let doubled = (2 * u64::from(self.weight)).max(1);
        let step = if doubled < spread { doubled } else { step.min(u32::MAX.into()) } as u32;
        self.skips = u64::from(step - 1);
        std::mem::replace(&mut self.weight, step)
    }
}

/// The node of a category's outermost open call, if it has one.
pub type Outermost = Option<Id<Node>>;

/// The way from a parent to one of its children.
#[derive(Clone, Copy, Default)]
struct Edge {
    /// The parent's path and the child's descriptor. Paths are hashes, so this is as unique as
    /// they are. 0 marks an empty slot.
    key: u64,
    node: Id<Node>,
}

/// A table with open addressing, at most a quarter full, so that one probe nearly always finds an
/// edge. It takes half the instructions of a general hash table's look-up.
#[derive(Default)]
pub struct Edges {
    slots: List<Edge>,
    /// One less than the number of slots, which is a power of two.
    mask: usize,
    len: usize,
}

impl Edges {
    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize & self.mask
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn find(&self, parent: Path, child: Descriptor) -> Option<Id<Node>> {
        let key = parent ^ child.0;
        let mut index = self.home(key);
        loop {
            match self.slots.get(index)? {
                edge if edge.key == key => return Some(edge.node),
                Edge { key: 0, .. } => return None,
                _ => index = (index + 1) & self.mask,
            }
        }
    }

    fn insert(&mut self, edge: Edge) {
        if 4 * (self.len + 1) > self.slots.len() {
            let old = std::mem::take(self).slots;
            self.slots.resize((2 * old.len()).max(64), Edge::default());
            self.mask = self.slots.len() - 1;
            old.iter().filter(|edge| edge.key != 0).for_each(|&edge| self.insert(edge));
        }
        let mut index = self.home(edge.key);
        while self.slots[index].key != 0 {
            index = (index + 1) & self.mask;
        }
        (self.slots[index], self.len) = (edge, self.len + 1);
    }
}

#[derive(Default)]
pub struct Nodes {
    pub edges: Edges,
    pub list: Arena<Node>,
    pub outermost: Arena<Outermost>,
    categories: Map<CategoryId, Id<Outermost>>,
    /// By the number of a worker's node: a node at the place of each of its ancestors.
    pub ancestors: Map<usize, List<Id<Node>>>,
    pub most_ancestors: usize,
    /// The nodes that skip calls.
    pub sampled: List<Id<Node>>,
    /// Whether some call has found no room in the tree, and whether one was too deep for it.
    pub is_full: bool,
    pub is_too_deep: bool,
}

impl Nodes {
    /// A child's node, which past the limit is a child of [`Place::OVERFLOW`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn child(&self, parent: Path, child: Descriptor) -> Option<Id<Node>> {
        self.edges.find(parent, child).or_else(|| self.overflow(child))
    }

    #[cold]
    fn overflow(&self, child: Descriptor) -> Option<Id<Node>> {
        self.edges.find(Place::OVERFLOW.path, child).filter(|_| self.is_full)
    }

    pub fn category(&mut self, category: CategoryId) -> Id<Outermost> {
        *self.categories.entry(category).or_insert_with(|| self.outermost.push(None))
    }

    /// Adds a node that is entered from `parent`.
    pub fn add(&mut self, parent: Path, node: Node) -> Id<Node> {
        let id = self.list.push(node);
        self.sampled.extend(has(node.flags, SAMPLED).then_some(id));
        self.edges.insert(Edge { key: parent ^ node.descriptor.0, node: id });
        id
    }

    /// Gives each of a worker's ancestors a node that no scope has. In the worker's regions these
    /// are the outermost calls, so that scopes of their categories are recursive.
    pub fn add_ancestors(&mut self, worker: Id<Node>, rows: impl Iterator<Item = RowKey>) {
        let mut ancestors = heap::list();
        for RowKey { place, descriptor, .. } in rows {
            let category = self.category(descriptor.category());
            let descriptor = Descriptor::NONE.with_category(descriptor.category());
            let node = Node { descriptor, place, category, ..self.list[worker] };
            let known = self.edges.find(place.path, descriptor);
            ancestors.push(known.unwrap_or_else(|| self.add(place.path, node)));
        }
        self.most_ancestors = self.most_ancestors.max(ancestors.len());
        self.ancestors.insert(self.list.number(worker), ancestors);
    }
}
