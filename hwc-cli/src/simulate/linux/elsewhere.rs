//! Finds the scopes whose work ran on threads that no scope counted.
//!
//! The evidence is that the scope started, woke or waited for a thread, and that meanwhile threads
//! in no scope did much beside its own counts. Work that merely runs at the same time, as another
//! test does, is not the scope's.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use hwc_runtime::listing::listed;
use hwc_runtime::profile::{COUNTED_FLOPS, Profile, Row, Status};
use hwc_runtime::report::units;

use super::server::Seen;
use super::tool::protocol::Fact;

const REASON: &str = "some of its work ran on threads that are in no scope";

#[derive(Clone, Copy, Default)]
struct Work {
    instructions: f64,
    flops: f64,
}

impl Work {
    fn add(&mut self, other: Work, share: f64) {
        self.instructions += share * other.instructions;
        self.flops += share * other.flops;
    }

    /// The floors pass over what a thread does to start, to look for work and to end.
    fn is_much_beside(self, row: &Row) -> bool {
        let counted = |metric| row.total(metric).map_or(0.0, |total| total.as_f64());
        self.flops > (counted(COUNTED_FLOPS) / 20.0).max(1e3)
            || self.instructions > (counted("PAPI_TOT_INS") / 4.0).max(1e7)
    }
}

#[derive(Default)]
struct Scope {
    /// While it was the innermost scope of some thread.
    elsewhere: Work,
    synchronises: bool,
    has_all_threads: bool,
    calls: u64,
}

/// Makes the counts of such scopes `partial`, and of those around them.
pub fn mark(profile: &mut Profile, seen: &Seen) {
    let scopes = scopes(profile, seen);
    let mut missed = HashMap::new();
    for root in &mut profile.tree {
        mark_node(root, &scopes, &mut missed);
    }
    let mut short = BTreeSet::new();
    for row in &mut profile.categories {
        if missed.get(&row.name).is_some_and(|work| work.is_much_beside(row)) {
            make_partial(row);
            short.insert(row.name.clone());
        }
    }
    if !short.is_empty() {
        let most = |of: fn(&Work) -> f64| units::count(missed.values().map(of).fold(0.0, f64::max));
        profile.notes.push(format!(
            "Counts are short for {}: threads in no scope did {} flops and {} instructions \
             meanwhile. Add `all_threads` to the scope, or have your own workers call \
             parent.enter().",
            listed(&short),
            most(|work| work.flops),
            most(|work| work.instructions),
        ));
    }
}

fn scopes<'a>(profile: &Profile, seen: &'a Seen) -> HashMap<&'a str, Scope> {
    let mut scopes = HashMap::<_, Scope>::new();
    for report in &seen.reports {
        for (record, fact) in report.records.iter().filter_map(|it| Some((it, it.fact()?))) {
            let Some(name) = report.names.get(&record.scope) else { continue };
            let scope = scopes.entry(name.as_str()).or_default();
            match fact {
                Fact::InstructionsElsewhere => scope.elsewhere.instructions += record.amount as f64,
                Fact::FlopsElsewhere => scope.elsewhere.flops += record.amount as f64,
                Fact::Synchronises => scope.synchronises = true,
                Fact::AllThreads => scope.has_all_threads = true,
            }
        }
    }
    for (_, node) in profile.walk() {
        if let Some(scope) = scopes.get_mut(node.name.as_str()) {
            scope.calls += node.calls.max(1);
        }
    }
    scopes
}

/// Gives the work that `node` missed, and adds that to its category's in `missed`.
fn mark_node(
    node: &mut Row,
    scopes: &HashMap<&str, Scope>,
    missed: &mut HashMap<String, Work>,
) -> Work {
    let mut work = Work::default();
    for child in &mut node.children {
        work.add(mark_node(child, scopes, missed), 1.0);
    }
    match scopes.get(node.name.as_str()) {
        Some(scope) if scope.has_all_threads => return Work::default(),
        Some(scope) if scope.synchronises => {
            work.add(scope.elsewhere, node.calls.max(1) as f64 / scope.calls as f64);
        }
        _ => {}
    }
    if work.is_much_beside(node) {
        make_partial(node);
    }
    missed.entry(node.name.clone()).or_default().add(work, 1.0);
    work
}

fn make_partial(row: &mut Row) {
    let reason: Arc<str> = REASON.into();
    for (_, metric) in row.metrics.iter_mut().filter(|(_, it)| it.status == Status::Simulated) {
        (metric.status, metric.reason) = (Status::Partial, Some(reason.clone()));
    }
}
