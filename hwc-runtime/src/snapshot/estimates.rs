//! Makes estimates agree with the scopes around them and within them.
//!
//! A skipped call is not taken out of its parent's self value as it happens, and nor is a child of
//! a scope that counts all threads. Those self values are worked out here, from the totals.

use super::row::DECLARED;
use super::tree::Node;
use crate::profile::{Amount, LATENCY, Status, WALL_TIME};

/// `available` is the nanoseconds that all threads together can have spent.
pub fn reconcile(root: &mut Node, available: f64) {
    if has_estimates(root) {
        fit_children(root, WALL_TIME, available);
        root.children.iter_mut().for_each(reconcile_node);
    }
}

fn has_estimates(node: &Node) -> bool {
    let is_sampled = node.row.metrics.values().any(|metric| metric.status == Status::Sampled);
    node.all_threads || is_sampled || node.children.iter().any(has_estimates)
}

fn reconcile_node(node: &mut Node) {
    let has_self = |name: &&String| !DECLARED.contains(&name.as_str()) && *name != LATENCY;
    let names: Vec<String> = node.row.metrics.keys().filter(has_self).cloned().collect();
    names.iter().for_each(|name| _ = reconcile_metric(node, name));
    node.children.iter_mut().for_each(reconcile_node);
}

fn reconcile_metric(node: &mut Node, name: &str) -> Option<()> {
    let mut total = node.total(name)?;
    let is_sampled = is_estimate(node, name);
    // The times of workers add up to more than their parent's.
    if name == WALL_TIME && node.workers.is_some() {
        return None;
    }
    if is_sampled {
        total = total.max(children(node, name)[0]);
    }
    let mut has_other_threads = false;
    each_nearest(node, name, &mut |child| has_other_threads |= child.all_threads);
    let [exact, estimated] = fit_children(node, name, total);
    let is_partial = has_other_threads && !node.all_threads && name != WALL_TIME;
    let is_derived = is_sampled || estimated.is_some() || node.all_threads && name != WALL_TIME;

    let metric = node.row.metrics.get_mut(name).filter(|_| is_derived || is_partial)?;
    metric.total = Some(Amount::from(total.round() as u64));
    metric.own = Some(Amount::from(
        (total - exact.unwrap_or(0.0) - estimated.unwrap_or(0.0)).round() as u64,
    ));
    if estimated.is_some() && metric.status < Status::Sampled {
        metric.own_status = Some(Status::Sampled);
    }
    if is_partial && exact.unwrap_or(0.0) > 1.1 * total {
        metric.status = Status::Partial;
        metric.reason = Some("a scope within it counts all threads, and it does not".into());
    }
    Some(())
}

/// Shows `visit` the nearest scopes within `node` that have the metric.
fn each_nearest(node: &mut Node, name: &str, visit: &mut dyn FnMut(&mut Node)) {
    for child in &mut node.children {
        match child.total(name) {
            Some(_) => visit(child),
            None => each_nearest(child, name, visit),
        }
    }
}

fn is_estimate(node: &Node, name: &str) -> bool {
    node.row.metric(name).is_some_and(|metric| metric.status == Status::Sampled)
}

/// The sum of the exact totals of those scopes, and of the estimated ones.
fn children(node: &mut Node, name: &str) -> [f64; 2] {
    let mut sums = [0.0; 2];
    each_nearest(node, name, &mut |child| {
        sums[usize::from(is_estimate(child, name))] += child.total(name).unwrap_or(0.0);
    });
    sums
}

/// Scales their estimates down until all fit within `total`, and gives the two sums, where there
/// are such scopes.
fn fit_children(node: &mut Node, name: &str, total: f64) -> [Option<f64>; 2] {
    let [exact, estimated] = children(node, name);
    let scale = ((total - exact).max(0.0) / estimated).min(1.0);
    let mut sums = [None; 2];
    each_nearest(node, name, &mut |child| {
        let (is_estimate, mut total) = (is_estimate(child, name), child.total(name).unwrap_or(0.0));
        if let Some(metric) = child.row.metrics.get_mut(name).filter(|_| is_estimate && scale < 1.0)
        {
            total = (total * scale).floor();
            metric.total = Some(Amount::from(total as u64));
        }
        *sums[usize::from(is_estimate)].get_or_insert(0.0) += total;
    });
    sums
}
