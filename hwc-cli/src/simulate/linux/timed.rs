//! Joins the times of a native run to the counts of a simulated one.

use std::collections::{BTreeMap, BTreeSet};

use hwc_runtime::listing::listed;
use hwc_runtime::profile::{
    COUNTED_FLOPS, DECLARED_FLOPS, Histogram, Metric, Profile, Rate, Row, Status, ThreadRow,
    WALL_TIME,
};
use hwc_runtime::source::simulator::Refusal;

use super::events::is_native;

const DIFFERENT: &str = "the simulated and the timed run did different work here";

pub fn join(profile: &mut Profile, native: &Profile) {
    let changed = changed_categories(profile, native);
    let timed = by_name(&native.categories);
    for row in &mut profile.categories {
        let twin = timed.get(row.name.as_str()).filter(|_| !changed.contains(&row.name));
        join_row(row, twin.copied());
    }
    join_nodes(&mut profile.tree, &native.tree);

    let distorted = Refusal::Distorted.to_string();
    profile.notes.retain(|note| !note.contains(&distorted));
    profile.notes.push("Counts are simulated. Times are from a second, native run.".into());
    let of_times = native.notes.iter().filter(|note| !profile.notes.contains(note));
    profile.notes.extend(of_times.cloned().collect::<Vec<_>>());
    if !changed.is_empty() {
        profile.notes.push(format!(
            "No time or rate for {}: calls, nested calls or declared flops differ between the \
             two runs. Make the work independent of time, randomness and earlier runs.",
            listed(&changed)
        ));
    }
    let methods = native.methods.iter().filter(|(name, _)| is_native(name));
    profile.methods.extend(methods.map(|(name, method)| (name.clone(), method.clone())));
    // A series is laid out along the native run.
    profile.run.clone_from(&native.run);
    profile.processes.clone_from(&native.processes);
}

fn by_name(rows: &[Row]) -> BTreeMap<&str, &Row> {
    rows.iter().map(|row| (row.name.as_str(), row)).collect()
}

/// Whether two rows did the same work, as far as they show it themselves.
fn agree(simulated: &Row, native: &Row) -> bool {
    let declared = |row: &Row| row.value(DECLARED_FLOPS).filter(|it| it.status == Status::Declared);
    let flops = declared(simulated).zip(declared(native));
    (simulated.calls, simulated.open) == (native.calls, native.open)
        && flops.is_none_or(|(ours, theirs)| are_close(ours.number, theirs.number))
}

/// Sums of the same fractions differ with their order.
fn are_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs()
}

/// The categories that differ between the runs, and those that enclose one.
fn changed_categories(simulated: &Profile, native: &Profile) -> BTreeSet<String> {
    let (ours, theirs) = (by_name(&simulated.categories), by_name(&native.categories));
    let same = |name: &str| ours.get(name).zip(theirs.get(name)).is_some_and(|(a, b)| agree(a, b));
    let mut changed: BTreeSet<&str> =
        ours.keys().chain(theirs.keys()).copied().filter(|name| !same(name)).collect();

    // Calls may also have moved from one parent to another.
    let mut surplus = BTreeMap::<_, i128>::new();
    for (profile, sign) in [(simulated, 1), (native, -1)] {
        for (_, parent) in profile.walk() {
            for child in &parent.children {
                let edge = (parent.name.as_str(), child.name.as_str());
                *surplus.entry(edge).or_default() += sign * i128::from(child.calls);
            }
        }
    }
    changed.extend(surplus.iter().filter(|(_, calls)| **calls != 0).map(|(edge, _)| edge.0));

    let mut enclosing = BTreeSet::new();
    for profile in [simulated, native] {
        let mut path = Vec::new();
        for (depth, row) in profile.walk() {
            path.truncate(depth);
            if changed.contains(row.name.as_str()) {
                enclosing.extend(&path);
            }
            path.push(row.name.as_str());
        }
    }
    changed.union(&enclosing).map(|&name| name.to_owned()).collect()
}

/// Returns whether the two lists of nodes agree all the way down.
fn join_nodes(nodes: &mut [Row], native: &[Row]) -> bool {
    let timed = by_name(native);
    let mut all_agree = nodes.len() == native.len();
    for node in nodes {
        let twin = timed.get(node.name.as_str()).copied();
        let below = join_nodes(&mut node.children, twin.map_or(&[], |twin| &twin.children));
        let twin = twin.filter(|twin| below && agree(node, twin));
        all_agree &= twin.is_some();
        join_row(node, twin);
    }
    all_agree
}

fn join_row(row: &mut Row, native: Option<&Row>) {
    let Some(native) = native else {
        for (_, metric) in row.metrics.iter_mut().filter(|(name, _)| is_native(name)) {
            *metric = Metric::unavailable(DIFFERENT);
        }
        return;
    };
    for (name, metric) in native.metrics.iter().filter(|(name, _)| is_native(name)) {
        row.metrics.insert(name.clone(), metric.clone());
        // Among several cohorts, a metric that none has covers them all.
        if let ([cohort], Some(total)) = (&mut row.cohorts[..], metric.total) {
            cohort.totals.insert(name.clone(), total);
        }
    }
    (row.overhead, row.longest_poll) = (native.overhead, native.longest_poll);
    (row.imbalance, row.parallelism) = (native.imbalance, native.parallelism);
    row.series.clone_from(&native.series);
    row.by_thread = join_threads(&row.by_thread, &native.by_thread);
    row.threads.clone_from(&native.threads);
    row.ranks.clone_from(&native.ranks);
    if let Some(ranks) = &mut row.ranks {
        ranks.flop_time = ranks.time.max;
    }
    row.mflops = Some(Rate { histogram: rates_per_call(row, native), ..Rate::default() });
}

/// Threads keep their counts only if each made the same calls in both runs. A pool that steals work
/// shares it out differently under Valgrind, and the native run's way is the real one.
fn join_threads(simulated: &[ThreadRow], native: &[ThreadRow]) -> Vec<ThreadRow> {
    let ours: BTreeMap<_, _> = simulated.iter().map(|it| ((&it.name, it.calls), it)).collect();
    let twins: Option<Vec<_>> = native.iter().map(|it| ours.get(&(&it.name, it.calls))).collect();
    let mut joined = native.to_vec();
    for (thread, twin) in joined.iter_mut().zip(twins.unwrap_or_default()) {
        for (name, metric) in twin.metrics.iter().filter(|(name, _)| !is_native(name)) {
            thread.metrics.insert(name.clone(), metric.clone());
        }
    }
    joined
}

/// The calls of two runs cannot be paired, so this is known only if the native run knew each
/// call's flops, or if all calls have the same.
fn rates_per_call(row: &Row, native: &Row) -> Option<Histogram> {
    let flops = row.flops()?;
    if native.flops().is_some_and(|theirs| are_close(flops.number, theirs.number)) {
        return native.mflops.as_ref()?.histogram.clone();
    }
    let counted = row.metric(COUNTED_FLOPS).filter(|metric| metric.status == flops.status)?;
    let each = counted.histogram.as_ref().filter(|each| each.min() == each.max())?.min().as_f64();
    let times = row.metric(WALL_TIME)?.histogram.as_ref()?;
    let rate = |nanoseconds: f64| 1e3 * each / nanoseconds.max(1.0);
    let rates = times.buckets().map(|(time, calls)| (rate(time), calls));
    Some(Histogram::new(rate(times.max().as_f64()), rate(times.min().as_f64()), rates))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every row has 1,000 flops or 500 ns a call.
    fn row(timed: bool, name: &str, calls: u64, children: Vec<Row>) -> Row {
        let metric = |status, each: u64| Metric {
            histogram: Some(Histogram::new(each, each, [(each as f64, calls)])),
            ..Metric::new(status, each * calls, each * calls)
        };
        let metrics = match timed {
            true => vec![(WALL_TIME, metric(Status::Measured, 500))],
            false => vec![
                (WALL_TIME, Metric::unavailable("simulated")),
                (COUNTED_FLOPS, metric(Status::Simulated, 1000)),
            ],
        };
        let metrics = metrics.into_iter().map(|(name, metric)| (name.into(), metric)).collect();
        Row { name: name.into(), calls, metrics, children, ..Row::default() }
    }

    fn joined(tree: impl Fn(bool) -> Vec<Row>) -> Profile {
        let mut profile = Profile::from_tree(tree(false));
        join(&mut profile, &Profile::from_tree(tree(true)));
        profile.finish();
        profile
    }

    fn with_rate(profile: &Profile) -> Vec<&str> {
        let rows = profile.categories.iter().filter(|row| row.rate().is_some());
        rows.map(|row| row.name.as_str()).collect()
    }

    #[test]
    fn simulated_flops_over_native_time_are_a_simulated_rate() {
        let profile = joined(|timed| vec![row(timed, "a", 4, vec![])]);
        for row in [&profile.categories[0], &profile.tree[0]] {
            let rate = row.mflops.as_ref().unwrap();
            assert_eq!((rate.mean, rate.status), (Some(2000.0), Status::Simulated));
            assert_eq!(rate.histogram.as_ref().unwrap().quantile(0.5), 2000.0);
        }
    }

    #[test]
    fn different_calls_take_the_rate_from_a_scope_and_all_around_it() {
        let profile = joined(|timed| {
            let varying = row(timed, "varying", if timed { 9 } else { 2 }, vec![]);
            let steps =
                vec![row(timed, "middle", 1, vec![varying]), row(timed, "fixed", 3, vec![])];
            vec![row(timed, "outer", 1, steps)]
        });
        assert_eq!(with_rate(&profile), ["fixed"]);
        let nodes = profile.walk().filter(|(_, node)| node.rate().is_some());
        assert_eq!(nodes.map(|(_, node)| &node.name).collect::<Vec<_>>(), ["fixed"]);
        assert!(profile.notes.iter().any(|note| note.contains("middle, outer and varying")));
    }

    #[test]
    fn calls_that_moved_between_parents_keep_their_own_rate_only() {
        let profile = joined(|timed| {
            let job = |calls| row(timed, "job", calls, vec![]);
            let inside = if timed { 1 } else { 3 };
            vec![row(timed, "pool", 1, vec![job(inside)]), job(4 - inside)]
        });
        assert_eq!(with_rate(&profile), ["job"]);
    }
}
