//! A thread's nodes, and the table that finds one from its parent and its scope.

use super::descriptor::{CategoryId, Descriptor, Options, Path, Place};
use super::flags::{Flags, SAMPLED, has};
use crate::heap::{self, List, Map};

/// The most nodes of the call tree.
pub const MAX_NODES: usize = 131_072;

/// A scope on one call path.
#[derive(Clone, Copy)]
pub struct Node {
    pub descriptor: Descriptor,
    pub place: Place,
    pub flags: Flags,
    /// The index of its [`Class`](super::overhead::Class).
    pub class: u32,
    /// The index of its sums, unless a snapshot has taken those.
    pub sums: u32,
    pub sampler: Sampler,
    pub options: &'static Options,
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
}

impl Sampler {
    /// Counts a skipped call, unless this is a later poll of one. Recursive calls are always
    /// skipped, since only outermost calls make the estimate.
    #[inline(always)]
    pub fn skip(&mut self, is_recursive: bool, is_resumed: bool) {
        if !is_resumed {
            self.skips -= u64::from(!is_recursive);
            self.skipped[usize::from(is_recursive)] += 1;
        }
    }

    /// Skips every call from now on.
    pub fn mute(&mut self) {
        self.skips = u64::MAX;
    }

    pub fn is_muted(&self) -> bool {
        self.skips > u32::MAX.into()
    }

    /// Gives the weight of a measured call, and chooses the next. The steps double until they
    /// reach `period`, so that a short run has an estimate too. Then they vary from half of it to
    /// one and a half, so that they do not lock on to a pattern.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn measure(&mut self, period: u32) -> u32 {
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

/// A category's outermost open call. It is one word, since a load of two separate stores stalls.
#[derive(Clone, Copy, Default)]
pub struct Outermost(u64);

impl Outermost {
    /// `level` is the thread's when the call begins, and never 0. Each `Parent::enter` begins a new
    /// level, which sets the calls of earlier ones aside.
    #[inline(always)]
    pub fn new(level: u32, node: u32) -> Self {
        Self(u64::from(level) << 32 | u64::from(node))
    }

    /// The call's node, if there is one at this level.
    #[inline(always)]
    pub fn at(self, level: u32) -> Option<u32> {
        (self.0 >> 32 == level.into()).then_some(self.0 as u32)
    }
}

/// The way from a parent to one of its children.
#[derive(Clone, Copy, Default)]
pub struct Edge {
    /// The parent's path and the child's descriptor. Paths are hashes, so this is as unique as
    /// they are. 0 marks an empty slot.
    key: u64,
    pub node: u32,
    /// The index of the child's [`Outermost`].
    pub category: u32,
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
    /// The slot that has `key`, or else the empty one where it belongs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn probe(&self, key: u64) -> Option<(usize, Edge)> {
        let mut index = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize;
        loop {
            index &= self.mask;
            let edge = *self.slots.get(index)?;
            if edge.key == key || edge.key == 0 {
                return Some((index, edge));
            }
            index += 1;
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn find(&self, parent: Path, child: Descriptor) -> Option<Edge> {
        let key = parent ^ child.0;
        self.probe(key).map(|(_, edge)| edge).filter(|edge| edge.key == key)
    }

    fn insert(&mut self, edge: Edge) {
        if 4 * (self.len + 1) > self.slots.len() {
            let old = std::mem::take(self).slots;
            self.slots.resize((2 * old.len()).max(64), Edge::default());
            self.mask = self.slots.len() - 1;
            old.iter().filter(|edge| edge.key != 0).for_each(|&edge| self.insert(edge));
        }
        if let Some((index, _)) = self.probe(edge.key) {
            self.slots[index] = edge;
            self.len += 1;
        }
    }
}

#[derive(Default)]
pub struct Nodes {
    pub edges: Edges,
    pub list: List<Node>,
    pub outermost: List<Outermost>,
    /// Each category's index in `outermost`.
    categories: Map<CategoryId, u32>,
    /// For a worker's node: each ancestor's index in `outermost`, and a node at its place.
    pub ancestors: Map<u32, List<(u32, u32)>>,
    /// The nodes that skip calls.
    pub sampled: List<u32>,
    /// Whether some call has found no room in the tree, and whether one was too deep for it.
    pub is_full: bool,
    pub is_too_deep: bool,
}

impl Nodes {
    /// The edge to a child, which past the limit is a child of [`Place::OVERFLOW`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn child(&self, parent: Path, child: Descriptor) -> Option<Edge> {
        let overflow = || self.edges.find(Place::OVERFLOW.path, child).filter(|_| self.is_full);
        self.edges.find(parent, child).or_else(overflow)
    }

    pub fn category(&mut self, category: CategoryId) -> u32 {
        *self.categories.entry(category).or_insert_with(|| {
            self.outermost.push(Outermost::default());
            self.outermost.len() as u32 - 1
        })
    }

    /// Adds a node that is entered from `parent`.
    pub fn add(&mut self, parent: Path, node: Node) -> Edge {
        let edge = Edge {
            key: parent ^ node.descriptor.0,
            node: self.list.len() as u32,
            category: self.category(node.descriptor.category()),
        };
        self.list.push(node);
        self.sampled.extend(has(node.flags, SAMPLED).then_some(edge.node));
        self.edges.insert(edge);
        edge
    }

    /// Makes the categories of a worker's ancestors recursive in its scopes, by giving each a node
    /// that no scope has.
    pub fn add_ancestors(
        &mut self,
        worker: u32,
        places: impl Iterator<Item = (CategoryId, Place)>,
    ) {
        let mut ancestors = heap::list();
        for (category, place) in places {
            let descriptor = Descriptor::NONE.with_category(category);
            let anchor = Node { descriptor, place, ..self.list[worker as usize] };
            let known = self.edges.find(place.path, descriptor);
            let edge = known.unwrap_or_else(|| self.add(place.path, anchor));
            ancestors.push((edge.category, edge.node));
        }
        self.ancestors.insert(worker, ancestors);
    }
}
