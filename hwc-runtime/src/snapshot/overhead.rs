//! How much of each row was hwc's own cost, and how to be rid of it.

use std::collections::HashMap;

use super::tree::Node;
use crate::process::settings;
use crate::profile::{Amount, Profile, Row, WALL_TIME};
use crate::sort::OrderBy;

/// From this share of the run on, the report suggests a filter.
const DOMINANT: f64 = 0.25;
/// Less overhead than this many nanoseconds is not worth a word.
const NEGLIGIBLE: u64 = 1_000_000;
/// A scope is worth leaving out if a call of it is shorter than this many times its cost.
const SHORT: f64 = 20.0;
/// The share of a row's overhead that may have been taken out wrongly.
const UNCERTAIN: f64 = 0.1;
/// A call that waits for a CPU takes longer than this many nanoseconds.
const PREEMPTED: f64 = 100e3;

/// Sets each row's overhead, and gives the nanoseconds that each category's calls have cost, and
/// those that were taken out here. The program has waited `waiting` times as long for a CPU as it
/// has had one.
pub fn assign(root: &mut Node, waiting: f64) -> (HashMap<String, f64>, f64) {
    fn within(node: &mut Node, waiting: f64, costs: &mut HashMap<String, f64>) -> [f64; 2] {
        let children = node.children.iter_mut().map(|child| within(child, waiting, costs));
        let below = children.fold([0.0; 2], |sum, child| [sum[0] + child[0], sum[1] + child[1]]);
        // Workers pay their costs side by side.
        let [below, waited_below] =
            below.map(|it| it / node.row.parallelism.unwrap_or(1.0).max(1.0));
        let waited =
            if node.children.is_empty() { waited(node, waiting).unwrap_or(0.0) } else { 0.0 };
        if let Some(time) =
            node.row.metrics.get_mut(WALL_TIME).filter(|_| waited + waited_below > 0.0)
        {
            let less = |time: Amount, by: f64| Amount::from((time.as_f64() - by) as u64);
            time.total = time.total.map(|total| less(total, waited + waited_below));
            time.own = time.own.map(|own| less(own, waited));
        }
        node.row.overhead = (node.overhead[0] + below + waited + waited_below) as u64;
        if node.overhead[1] > 0.0 && node.row.calls > 100 {
            *costs.entry(node.row.name.clone()).or_default() += node.overhead[1] + waited;
        }
        [node.overhead[1] + below, waited + waited_below]
    }
    let mut costs = HashMap::new();
    let [_, waited] = within(root, waiting, &mut costs);
    (costs, waited)
}

/// How long a row of very short calls waited for a CPU within hwc's own code. On a busy machine
/// that can be most of its time, and would make an accessor a hot spot. It is the time of the calls
/// that look preempted, as far as the waiting of the whole program explains it.
fn waited(node: &Node, waiting: f64) -> Option<f64> {
    let calls = node.row.metric(WALL_TIME)?.histogram.as_ref().filter(|_| waiting > 0.1)?;
    let sum = |is_long| calls.buckets().filter(move |it| (it.0 > PREEMPTED) == is_long);
    let [usual, long] =
        [false, true].map(|is_long| sum(is_long).map(|(it, n)| it * n as f64).sum::<f64>());
    let cost = node.overhead[0];
    // Which calls are preempted is chance, so there can be twice as many as expected.
    (usual < 2.0 * cost).then(|| (long * cost / (cost + usual)).min(2.0 * waiting * cost))
}

/// How long the main thread has waited for a CPU, over how long it has had one, where Linux says.
pub fn waiting() -> Option<f64> {
    let statistics = std::fs::read_to_string("/proc/self/schedstat").ok()?;
    let mut nanoseconds = statistics.split_whitespace().map(str::parse::<f64>);
    let (running, waiting) = (nanoseconds.next()?.ok()?, nanoseconds.next()?.ok()?);
    (running > 0.0).then(|| waiting / running)
}

/// The `HWC_FILTER` line that leaves the dearest short scopes out, until the rest cost under a
/// twentieth of the program's own time.
pub fn note(profile: &Profile, costs: &HashMap<String, f64>) -> Option<String> {
    let share = profile.overhead_share().filter(|&share| share >= DOMINANT)?;
    let overhead = profile.run.overhead.filter(|&overhead| overhead >= NEGLIGIBLE)? as f64;
    let mut left: f64 = costs.values().sum();
    let mut short: Vec<(u64, &str)> = Vec::new();
    for row in &profile.categories {
        let cost = costs.get(&row.name).filter(|&&cost| is_short(row, cost));
        short.extend(cost.map(|&cost| (cost as u64, row.name.as_str())));
    }
    short.order_by(Ord::cmp);

    let goal = overhead * (1.0 / share - 1.0) / 20.0;
    let mut rules: Vec<String> = Vec::new();
    while let Some((cost, name)) = short.pop().filter(|_| left > goal) {
        left -= cost as f64;
        rules.push(format!("-{}", glob(name)));
    }
    // Reports and snapshots are hwc's own work too, and no filter helps with those.
    if costs.values().sum::<f64>() - left < (overhead / 2.0).min(2.0 * goal) {
        return None;
    }
    let given = settings::load().filter.0.replace('\'', "?");
    let line = given.split_terminator('\0').chain(rules.iter().map(String::as_str));
    Some(format!(
        "hwc's own cost was {:.0}% of the run. It has been taken out, but it still disturbs the \
         times of the scopes around it. To leave the shortest scopes out, run with:\nHWC_FILTER='{}'",
        100.0 * share,
        line.collect::<Vec<_>>().join(","),
    ))
}

/// Whether a row is short beside what its own calls have cost. One with hundreds of scopes in each
/// call can read as nothing once they are taken out, and still be the program's hot spot.
fn is_short(row: &Row, cost: f64) -> bool {
    usual_time(row).is_some_and(|time| time + UNCERTAIN * (row.overhead as f64) < SHORT * cost)
}

/// A row's time without its very slowest calls. One that waits for a CPU can outlast all the rest.
fn usual_time(row: &Row) -> Option<f64> {
    let time = row.metric(WALL_TIME)?;
    let share = time.histogram.as_ref().map_or(1.0, |calls| {
        let sum = |most: f64| calls.buckets().map(|(it, n)| it.min(most) * n as f64).sum::<f64>();
        sum(calls.quantile(0.9999)) / sum(f64::INFINITY).max(1.0)
    });
    Some(time.total?.as_f64() * share)
}

/// A glob for a name, with `?` for each character that the filter or a shell would act on.
fn glob(name: &str) -> String {
    let count = |wanted: &[char]| name.matches(wanted).count();
    let is_balanced = count(&['<', '(', '[']) == count(&['>', ')', ']']);
    let last = name.chars().count().saturating_sub(1);
    let is_special = |(at, character): (usize, char)| match character {
        ',' | '\'' | '*' | '!' => true,
        '<' | '(' | '[' => !is_balanced,
        ' ' => at == 0 || at == last,
        _ => character.is_control() || character.is_whitespace(),
    };
    name.chars().enumerate().map(|it| if is_special(it) { '?' } else { it.1 }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::{Histogram, Metric, Status};

    #[test]
    fn a_loop_around_many_short_scopes_is_not_suggested_for_the_filter() {
        // 250,000 calls that cost 20 ns each and read 260 ns, with so many scopes within each.
        let is_short_with = |scopes: u64| {
            let mut row = Row { overhead: 250_000 * 20 * scopes, ..Row::default() };
            let time = Metric::new(Status::Measured, 65_000_000_u64, 0_u64);
            row.metrics.insert(WALL_TIME.to_owned(), time);
            is_short(&row, 250_000.0 * 20.0)
        };
        assert!(is_short_with(0) && is_short_with(30));
        assert!(!is_short_with(700));
    }

    /// A parent of 10 million calls that read 2 ns beyond hwc's 8, and of 50 that took 4 ms.
    fn time_and_overhead(waiting: f64) -> [[u64; 2]; 2] {
        let node = |total: u64, own: u64, histogram| {
            let mut node = Node::default();
            let time = Metric { histogram, ..Metric::new(Status::Measured, total, own) };
            node.row.metrics.insert(WALL_TIME.to_owned(), time);
            node
        };
        let calls = Histogram::new(2_u64, 4_000_000_u64, [(2.0, 10_000_000), (4e6, 50)]);
        let (mut parent, mut leaf) =
            (node(500_000_000, 280_000_000, None), node(220_000_000, 220_000_000, Some(calls)));
        leaf.overhead = [80e6, 200e6];
        parent.children.push(leaf);
        assign(&mut parent, waiting);
        let millis = |it: &Node| {
            [it.total(WALL_TIME).unwrap(), it.row.overhead as f64]
                .map(|ns| (ns / 1e6).round() as u64)
        };
        [millis(&parent), millis(&parent.children[0])]
    }

    #[test]
    fn waiting_for_a_cpu_within_hwc_is_overhead_and_other_long_calls_are_not() {
        assert_eq!(time_and_overhead(0.0), [[500, 200], [220, 80]]);
        // Four fifths of the calls' time was hwc's, and so is that much of the 200 ms of waiting.
        assert_eq!(time_and_overhead(2.0), [[340, 360], [60, 240]]);
        // So little waiting explains only 32 ms.
        assert_eq!(time_and_overhead(0.2), [[468, 232], [188, 112]]);
    }
}
