//! A thread's sums, one cell for each point under each parent.

use super::costs::Shape;
use super::flow::Flow;
use super::stats::{FLOPS, Stats, Work};
use crate::heap::{self, List, Map};
use crate::record::catalog::{
    self, CategoryId, MAX_PATHS, Path, PathId, Point, PointId, Role, RowId, SetId,
};
use crate::record::tag::{Key, Tag};
use crate::source::CounterSet;

/// Numbers the categories that one thread has met. Slot 0 is for what has no category.
pub type Slot = u32;

/// The calls of one point from one parent.
#[derive(Default)]
pub struct Cell {
    pub key: Key,
    /// Whether it has a row of its own, right under its parent's.
    pub is_child: bool,
    /// The record that enters it with nothing but the clock, if it is such a child.
    pub plain: Tag,
    /// The path that it is entered from; under recursion, that the outermost call was.
    pub parent: PathId,
    pub path: PathId,
    pub slot: Slot,
    /// The cell that was entered after this one last time.
    next: u32,
    /// The plain cells that were entered first within it, and next beside it, last time.
    pub first_child: u32,
    pub next_sibling: u32,
    /// The record with which it was last found fit for summing without a frame, and from where
    /// in the log that summing began.
    pub admitted: (Tag, u64),
    /// Whether it is a scope or a counter, with a row of its own.
    pub is_ordinary: bool,
    pub declares: [bool; 2],
    /// Which of its lanes is `PAPI_FP_OPS`.
    pub flops_column: Option<u8>,
    pub stats: Stats,
    pub role: Role,
    pub category: CategoryId,
    pub lanes: CounterSet,
}

/// The flops that the rate of one call is taken from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RateOf {
    /// The site's own.
    Declaration,
    /// The count in this lane of the cell's.
    Column(usize),
    /// Those given by hand or declared within it, if there are any.
    AnyWork,
}

impl Cell {
    pub fn row(&self) -> RowId {
        RowId { path: self.path, point: self.key.point(), lanes: self.lanes }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn rate_of(&self) -> RateOf {
        let by_hand = || self.stats.more.as_ref().is_some_and(|more| more.added_flops);
        match self.flops_column {
            _ if self.declares[FLOPS] => RateOf::Declaration,
            Some(column) if !by_hand() => RateOf::Column(column.into()),
            _ => RateOf::AnyWork,
        }
    }

    /// Enters a whole call in the histograms. A count is `None` if it has gaps.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn tally(&mut self, ticks: i64, counts: impl Iterator<Item = Option<i64>>, work: Work) {
        self.stats.time.tally.add(ticks as f64);
        let rate_of = self.rate_of();
        let mut flops = match rate_of {
            RateOf::Declaration => Some(work[FLOPS]),
            RateOf::Column(_) => None,
            RateOf::AnyWork => Some(work[FLOPS]).filter(|&flops| flops > 0.0),
        };
        for (column, (lane, count)) in self.stats.lanes.iter_mut().zip(counts).enumerate() {
            let Some(count) = count.map(|count| count.max(0) as f64) else { continue };
            lane.sums.tally.add(count);
            if rate_of == RateOf::Column(column) {
                flops = Some(count);
            }
        }
        if let Some(flops) = flops.filter(|_| ticks > 0) {
            self.stats.more().rates.add(flops / ticks as f64);
        }
    }
}

/// All of a thread's cells.
pub struct Cells {
    /// The first stands for the root.
    pub list: List<Cell>,
    last: usize,
    pub edges: Map<(PathId, Key), u32>,
    point_slots: Map<PointId, Slot>,
    category_slots: Map<CategoryId, Slot>,
}

impl Cells {
    pub fn new() -> Self {
        Self {
            list: heap::collect([Cell::default()]),
            last: 0,
            edges: heap::map(),
            point_slots: heap::map(),
            category_slots: heap::map(),
        }
    }

    /// The cell for entering `key` now. Programs repeat themselves, so it is usually the one that
    /// followed last time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn locate(&mut self, key: Key, flow: &mut Flow, shapes: &[Shape]) -> usize {
        let guess = self.list[self.last].next as usize;
        let cell = &self.list[guess];
        self.last = if cell.key == key && cell.parent == flow.parent_for(cell.slot) {
            guess
        } else {
            self.look_up(key, flow, shapes)
        };
        self.last
    }

    #[inline(never)]
    fn look_up(&mut self, key: Key, flow: &mut Flow, shapes: &[Shape]) -> usize {
        let here = flow.top().path;
        let known = self.edges.get(&(here, key)).map(|&cell| cell as usize);
        let known = known.filter(|&cell| flow.parent_for(self.list[cell].slot) == here);
        let cell = known.unwrap_or_else(|| {
            let slot = self.point_slots.get(&key.point()).copied().unwrap_or_else(|| {
                let category = catalog::lock().points.values[key.point().index()].category;
                let slot = self.slot(category);
                *self.point_slots.entry(key.point()).or_insert(slot)
            });
            flow.add_slot(slot);
            self.at(flow.parent_for(slot), key, shapes)
        });
        flow.add_slot(self.list[cell].slot);
        self.list[self.last].next = cell as u32;
        cell
    }

    /// The cell of `key` under `parent`.
    pub fn at(&mut self, parent: PathId, key: Key, shapes: &[Shape]) -> usize {
        match self.edges.get(&(parent, key)) {
            Some(&cell) => cell as usize,
            None => self.add(parent, key, shapes),
        }
    }

    #[cold]
    fn add(&mut self, mut parent: PathId, key: Key, shapes: &[Shape]) -> usize {
        let mut catalog = catalog::lock();
        let Point { category, options } = catalog.points.values[key.point().index()];
        let is_ordinary = category != CategoryId::NONE;
        let path = match is_ordinary {
            false => PathId::ROOT,
            true if self.list.len() < 2 * MAX_PATHS => catalog.child(parent, category),
            true => PathId::OTHER,
        };
        let Path { category, parent: above } = catalog.paths.values[path.index()];
        let is_child = is_ordinary && above == parent && path != PathId::OTHER;
        let is_plain = is_child && key.set() == SetId::NONE;
        if path == PathId::OTHER {
            // Past the limit, one cell serves every parent.
            catalog.overflows.paths |= self.list.len() >= 2 * MAX_PATHS;
            parent = PathId::OTHER;
            if let Some(&cell) = self.edges.get(&(parent, key)) {
                return cell as usize;
            }
        }
        drop(catalog);

        let lanes = shapes.get(key.set().index()).map_or(CounterSet::EMPTY, |shape| shape.lanes);
        let flops_column = lanes.iter().position(|lane| Some(lane) == options.flops_lane);
        let (index, slot) = (self.list.len(), self.slot(category));
        self.edges.insert((parent, key), index as u32);
        self.list.push(Cell {
            key,
            is_child,
            plain: if is_plain { Tag::enter(key) } else { Tag::default() },
            parent,
            path,
            slot,
            next: index as u32,
            is_ordinary,
            declares: options.declares,
            flops_column: flops_column.map(|column| column as u8),
            role: options.role,
            category,
            lanes,
            ..Cell::default()
        });
        index
    }

    pub fn slot(&mut self, category: CategoryId) -> Slot {
        if category == CategoryId::NONE {
            return 0;
        }
        let next = self.category_slots.len() as Slot + 1;
        *self.category_slots.entry(category).or_insert(next)
    }
}
