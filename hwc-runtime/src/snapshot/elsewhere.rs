//! Scopes whose work ran on threads that they do not count.
//!
//! For a long call the recorder knows how much CPU time the other threads used meanwhile. That may
//! have been their own business, so it takes one more sign to say that it was the scope's work.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::row::DECLARED;
use super::tree::Node;
use crate::listing::listed;
use crate::profile::{LATENCY, Status, WALL_TIME};
use crate::threads::registry::CpuUse;
use crate::tree::descriptor::CategoryId;

const ELSEWHERE: &str = "its work ran on other threads, which it does not count";
pub const REMEDY: &str = "Have the workers call parent.enter() on a hwc::current(), or give the \
    scope `all_threads`.";

/// Less of the other threads' time than this is within the error of the kernel's accounting.
const LEAST_NS: f64 = 20e6;
/// How many of the longest outermost scopes are compared with.
const MOST_ROOTS: usize = 64;

/// A scope that ran outside any other.
struct Root {
    category: CategoryId,
    calls: u64,
    time: f64,
    /// Whether its thread was mostly off the CPU while others ran.
    is_waiting: bool,
    span: RangeInclusive<u64>,
}

struct Evidence {
    roots: Vec<Root>,
    /// The CPU time of the process, and of its threads that never had a scope.
    cpu: f64,
    unseen: f64,
    reason: Arc<str>,
    marked: Vec<String>,
}

/// Marks such scopes' counts and inherited work, and gives the note that names them.
pub fn mark_partial(root: &mut Node, cpu: CpuUse) -> Option<String> {
    let as_root = |node: &Node| {
        Some(Root {
            category: node.category,
            calls: node.row.calls,
            time: node.total(WALL_TIME)?,
            is_waiting: node.concurrent.while_waiting > 0,
            span: node.series.span()?,
        })
    };
    let roots = root.children.iter().filter_map(as_root).filter(|root| root.time >= LEAST_NS / 4.0);
    let roots = roots.take(MOST_ROOTS).collect();
    let [cpu, unseen] = [cpu.all, cpu.unseen].map(|time| time.as_nanos() as f64);
    let mut evidence =
        Evidence { roots, cpu, unseen, reason: ELSEWHERE.into(), marked: Vec::new() };
    for node in &mut root.children {
        mark(node, node.category, &mut evidence);
    }
    let names: Vec<&str> = evidence.marked.iter().map(String::as_str).collect();
    (!names.is_empty()).then(|| {
        format!(
            "Work for {} ran on other threads, so counts and rates there are partial. {REMEDY}",
            listed(&names)
        )
    })
}

/// Says whether this node or one within it accounts for other threads.
fn mark(node: &mut Node, own_root: CategoryId, evidence: &mut Evidence) -> bool {
    let mut accounts = node.workers.is_some() || node.all_threads;
    for child in &mut node.children {
        accounts |= mark(child, own_root, evidence);
    }
    let Some((share, is_doubled)) = share_here(node, own_root, evidence).filter(|_| !accounts)
    else {
        return accounts;
    };
    // A scope's own declaration covers all threads, unless they have made it again.
    let is_own =
        |name: &str| (0..2).any(|at| name == DECLARED[at] && node.declares[at] && !is_doubled);
    let is_affected = |name: &str| ![WALL_TIME, LATENCY].contains(&name) && !is_own(name);
    let mut has_marked = false;
    for metric in
        node.row.metrics.some_mut(|name, metric| is_affected(name) && metric.is_available())
    {
        (metric.status, metric.reason) = (Status::Partial, Some(evidence.reason.clone()));
        (metric.coverage, metric.histogram, has_marked) = (share, None, true);
    }
    if has_marked && !evidence.marked.contains(&node.row.name) {
        evidence.marked.push(node.row.name.clone());
    }
    false
}

/// If a node's work ran elsewhere: the part that did not, and whether other threads have the same
/// work as calls of their own.
fn share_here(
    node: &Node,
    own_root: CategoryId,
    evidence: &Evidence,
) -> Option<(Option<f64>, bool)> {
    let (others, waiting) = (node.concurrent.others as f64, node.concurrent.while_waiting as f64);
    // On a busy machine the wall time is far more than the CPU time that the work takes.
    let is_much = |time: &f64| others >= LEAST_NS.max(time.min(evidence.cpu) / 5.0);
    let time = node.total(WALL_TIME).filter(is_much)?;
    let share = Some(if waiting > others / 2.0 { 0.0 } else { time / (time + others) });
    if evidence.unseen >= others / 2.0 {
        return Some((share, false));
    }
    // A series has the ends of calls, so the first may have begun one call earlier.
    let ends = node.series.span()?;
    let longest = node.row.metric(WALL_TIME)?.summary().max.map_or(0, |max| max.as_u64());
    let is_within = |root: &&Root| {
        let slack = (root.span.end() - root.span.start()) / 32;
        root.span.start() + longest + slack >= *ends.start()
            && *root.span.end() <= ends.end() + slack
    };
    let others_roots =
        evidence.roots.iter().filter(|root| root.category != own_root).filter(is_within);
    let mut suspects = others_roots.filter(|root| root.time >= others / 4.0);
    // Threads that compete for a CPU all seem to wait. Pieces of a scope's work outnumber its calls.
    let waits_for =
        |root: &Root| waiting >= LEAST_NS && (!root.is_waiting || root.calls > 2 * node.row.calls);
    // Either the scope was waiting for them, or they ran what it also runs itself.
    if suspects.any(|root| waits_for(root) || has_within(node, root.category)) {
        return Some((share, false));
    }
    (node.category == own_root && node.is_recursive && waiting >= LEAST_NS).then_some((None, true))
}

fn has_within(node: &Node, category: CategoryId) -> bool {
    node.children.iter().any(|child| child.category == category || has_within(child, category))
}
