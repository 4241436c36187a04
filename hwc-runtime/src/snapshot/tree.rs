//! Puts the rows of all call paths together.

use super::events::Events;
use super::{Names, row, workers};
use crate::heap::{self, List, Map};
use crate::profile::{Amount, ByName, OTHER, Profile, Row, WALL_TIME};
use crate::sort::OrderBy;
use crate::threads::totals::Totals;
use crate::tree::descriptor::{CategoryId, Descriptor, Path, Place, Role};
use crate::tree::parallel::Balance;
use crate::tree::series::Series;
use crate::tree::sums::{Concurrent, Sums};

/// A node's row, and what else the passes over the tree need to know of it.
#[derive(Default)]
pub struct Node {
    pub row: Row,
    pub children: List<Node>,
    pub category: CategoryId,
    path: Path,
    parent: Path,
    pub declares: [bool; 2],
    pub all_threads: bool,
    pub is_recursive: bool,
    /// If it has workers: the nanoseconds that its own spent outside any scope.
    pub workers: Option<f64>,
    balance: Balance,
    pub concurrent: Concurrent,
    pub series: Series,
    /// How many calls each one in the series stands for.
    series_weight: [f64; 2],
    /// The nanoseconds that were taken out of its calls, and out of the scopes around them.
    pub overhead: [f64; 2],
}

impl Node {
    pub fn total(&self, metric: &str) -> Option<f64> {
        self.row.total(metric).map(Amount::as_f64)
    }

    fn add(&mut self, sums: &Sums, row: Row, tick: f64) {
        match self.row.metrics.is_empty() {
            true => self.row = row,
            false => self.row.absorb(row),
        }
        self.declares = [0, 1].map(|kind| self.declares[kind] || row::declares(sums)[kind]);
        self.all_threads |= sums.options.all_threads;
        self.is_recursive |= sums.recursive != [0; 2];
        self.series.merge(&sums.series);
        self.series_weight[0] += (sums.measured + sums.skipped) as f64;
        self.series_weight[1] += sums.measured as f64;
        self.overhead = [0, 1].map(|kind| self.overhead[kind] + sums.overhead[kind] * tick);
        if let Some(more) = &sums.more {
            self.balance.merge(more.balance);
            self.concurrent.others += more.concurrent.others;
            self.concurrent.while_waiting += more.concurrent.while_waiting;
        }
    }

    /// Fills in what depends on all of the node's rows.
    fn complete(&mut self, names: &Names, events: &Events, has_series: bool) {
        self.row.name = names.get(self.category).to_owned();
        let Balance { wall, busy, busiest, mean } = self.balance;
        if events.no_time.is_none() && wall > 0.0 && mean > 0.0 {
            (self.row.imbalance, self.row.parallelism) = (Some(busiest / mean), Some(busy / wall));
        } else if self.all_threads {
            let times = self.total("CPU_TIME").zip(self.total(WALL_TIME));
            self.row.parallelism = times.filter(|it| it.1 > 0.0).map(|(cpu, wall)| cpu / wall);
        }
        if has_series && events.no_time.is_none() && self.row.muted == 0 {
            let weight = self.series_weight[0] / self.series_weight[1].max(1.0);
            self.row.series =
                self.series.to_profile(events.elapsed, events.tick, weight).map(Box::new);
        }
    }
}

/// The root of the tree, which has no row.
pub fn build(totals: &Totals, names: &Names, events: &mut Events) -> Node {
    let mut rows: Vec<&Sums> = totals.rows.values().collect();
    rows.retain(|sums| sums.row.descriptor.category() != CategoryId::NONE);
    rows.order_by_key(|sums| (sums.row.descriptor, sums.row.place.path));
    for sums in &rows {
        sums.options.events.iter().for_each(|&event| _ = events.learn(event, sums.options));
    }
    let workers = workers::totals(totals, events);
    // A parent from before a reset is credited with its workers, though it has no calls.
    let absent = workers.iter().filter(|(row, _)| totals.rows.get(row).is_none());
    let absent: Vec<_> =
        absent.map(|(&row, it)| Sums::new(Default::default(), 0, row, it.options)).collect();
    rows.extend(&absent);

    // An async call can end on another path than it began on, so only the sum is exact.
    let open = |sums: &Sums| sums.more.as_ref().map_or(0, |more| more.open);
    let mut still_open: Map<Descriptor, i64> = heap::map();
    let mut categories: Map<CategoryId, (u64, f64)> = heap::map();
    // Each category's polls beyond one a call. A span with none is an ordinary scope.
    let mut resumptions: Map<CategoryId, i64> = heap::map();
    for sums in &rows {
        if let Some(more) = sums.more.as_ref().filter(|_| sums.options.is_span) {
            *resumptions.entry(sums.row.descriptor.category()).or_default() +=
                more.polls as i64 - sums.calls() as i64;
        }
        *still_open.entry(sums.row.descriptor).or_default() += open(sums);
        let (calls, time) = categories.entry(sums.row.descriptor.category()).or_default();
        (*calls, *time) = (*calls + sums.measured, *time + sums.time.total as f64 * events.tick);
    }

    // A list this large goes back to the system when it is freed, if it is on the private heap.
    let (mut nodes, mut indexes): (List<Node>, Map<Path, usize>) = (heap::list(), heap::map());
    nodes.reserve(rows.len());
    let mut previous = ByName::new();
    for sums in rows {
        let left = still_open.entry(sums.row.descriptor).or_default();
        let open = open(sums).min(*left).max(0);
        *left -= open;
        let workers = workers.get(&sums.row);
        let index = *indexes.entry(sums.row.place.path).or_insert_with(|| {
            let (category, place) = (sums.row.descriptor.category(), sums.row.place);
            nodes.push(Node {
                category,
                path: place.path,
                parent: place.parent,
                ..Node::default()
            });
            nodes.len() - 1
        });
        let node = &mut nodes[index];
        // Such sums only keep the place of a scope that has moved, for its children.
        if sums.calls() == 0 && sums.more.is_none() && sums.time.total == 0 && workers.is_none() {
            continue;
        }
        let is_resumed = || resumptions.get(&node.category).is_some_and(|&polls| polls > 0);
        let is_async = sums.options.role == Role::Async && (!sums.options.is_span || is_resumed());
        let mut row = row::of(sums, workers, open as u64, is_async, events);
        row.metrics.share_with(&previous);
        previous = row.metrics.clone();
        node.add(sums, row, events.tick);
        if let Some(workers) = workers {
            *node.workers.get_or_insert(0.0) += workers.own_ticks * events.tick;
        }
    }

    let mut children: Map<Path, Vec<usize>> = heap::map();
    for (index, node) in nodes.iter_mut().enumerate() {
        let is_placed = node.parent == Place::ROOT.path || indexes.contains_key(&node.parent);
        let parent = if is_placed { node.parent } else { Place::OVERFLOW.path };
        children.entry(parent).or_default().push(index);
        let (calls, time) = categories[&node.category];
        let matters = !events.is_large || time * 1000.0 >= events.elapsed as f64;
        node.complete(names, events, calls > 1 && matters);
    }
    let mut root = Node {
        children: take_children(Place::ROOT.path, &mut nodes, &mut children),
        ..Node::default()
    };
    add_overflow(&mut root, take_children(Place::OVERFLOW.path, &mut nodes, &mut children));
    root
}

fn take_children(
    parent: Path,
    nodes: &mut [Node],
    children: &mut Map<Path, Vec<usize>>,
) -> List<Node> {
    let (own, mut taken) = (children.remove(&parent).unwrap_or_default(), heap::list());
    taken.reserve_exact(own.len());
    for index in own {
        let mut node = std::mem::take(&mut nodes[index]);
        node.children = take_children(node.path, nodes, children);
        if !node.children.is_empty() || !node.row.metrics.is_empty() {
            taken.push(node);
        }
    }
    taken
}

/// Puts the calls that the tree had no room for under one row, with one child for each category.
fn add_overflow(root: &mut Node, mut homeless: List<Node>) {
    let (mut flat, mut places): (Vec<Node>, Map<CategoryId, usize>) = (Vec::new(), heap::map());
    homeless.reverse();
    while let Some(mut node) = homeless.pop() {
        homeless.append(&mut node.children);
        match places.get(&node.category) {
            Some(&at) => flat[at].row.absorb(node.row),
            None => {
                places.insert(node.category, flat.len());
                flat.push(node);
            }
        }
    }
    if flat.is_empty() {
        return;
    }
    let known = root.children.iter().position(|node| node.category == CategoryId::OTHER);
    let mut other = known.map_or_else(Node::default, |at| root.children.remove(at));
    (other.category, other.row.name) = (CategoryId::OTHER, OTHER.to_owned());
    for node in flat {
        let known = other.children.iter().take(known.map_or(0, |_| usize::MAX));
        match known.into_iter().position(|child| child.category == node.category) {
            _ if node.category == CategoryId::OTHER => other.row.absorb(node.row),
            Some(at) => other.children[at].row.absorb(node.row),
            None => other.children.push(node),
        }
    }
    root.children.push(other);
}

pub fn into_profile(root: Node) -> Profile {
    fn into_row(node: Node) -> Row {
        let mut row = node.row;
        // A call's self time is within its total, but a recursion that spans threads sums it over them.
        let spans_threads = node.is_recursive && node.workers.is_some();
        if let Some(time) = row.metrics.get_mut(WALL_TIME).filter(|_| spans_threads) {
            time.own = time.own.zip(time.total).map(|(own, total)| own.min(total));
        }
        // The node and its category then share the metric, where marking both would copy it.
        row.mark_if_large_overhead();
        row.children = node.children.into_inner().into_iter().map(into_row).collect();
        row
    }
    let mut profile = Profile::from_tree(into_row(root).children);
    profile.categories.retain(|row| row.name != OTHER || !row.metrics.is_empty());
    profile
}
