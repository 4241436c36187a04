//! Declared work that a scope only inherits, and so may have for only part of its time.

use std::sync::Arc;

use super::row::DECLARED;
use super::tree::Node;
use crate::profile::{Amount, Status, WALL_TIME};

const UNDECLARED: &str = "over a tenth of its time is in work that declares none";

/// Marks inherited flops and bytes that cover less than nine tenths of a scope. A simulation has no
/// time, and goes by instructions.
pub fn mark_partial(root: &mut Node, has_time: bool) {
    covered(root, if has_time { WALL_TIME } else { "PAPI_TOT_INS" }, &UNDECLARED.into());
}

/// The busy time of a node on all threads, and its parts that declare flops, and bytes.
fn covered(node: &mut Node, basis: &str, reason: &Arc<str>) -> (f64, [f64; 2]) {
    // The thread of a scope with workers mostly waits for them, or is one of them.
    let own = node.workers.filter(|_| basis == WALL_TIME);
    let mut all = own.or(node.row.own(basis).map(Amount::as_f64)).unwrap_or(0.0);
    let mut declared = [0.0; 2];
    for child in &mut node.children {
        let (time, parts) = covered(child, basis, reason);
        all += time;
        declared = [declared[0] + parts[0], declared[1] + parts[1]];
    }
    for (kind, name) in DECLARED.into_iter().enumerate() {
        if node.declares[kind] {
            declared[kind] = all;
        } else if declared[kind] < 0.9 * all
            && let Some(metric) = node.row.metrics.get_mut(name)
        {
            (metric.status, metric.reason) = (Status::Partial, Some(reason.clone()));
            metric.coverage = Some(declared[kind] / all);
        }
    }
    (all, declared)
}
