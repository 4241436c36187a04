//! How much of each row was hwc's own cost, and how to be rid of it.

use std::collections::HashMap;

use super::tree::Node;
use crate::process::settings;
use crate::profile::{Profile, Row, WALL_TIME};
use crate::sort::OrderBy;

/// From this share of the run on, the report suggests a filter.
const DOMINANT: f64 = 0.25;
/// Less overhead than this many nanoseconds is not worth a word.
const NEGLIGIBLE: u64 = 1_000_000;
/// A scope is worth leaving out if a call of it is shorter than this many times its cost.
const SHORT: f64 = 20.0;
/// The share of a row's overhead that may have been taken out wrongly.
const UNCERTAIN: f64 = 0.1;

/// Sets each row's overhead, and gives the nanoseconds that each category's calls have cost.
pub fn assign(root: &mut Node) -> HashMap<String, f64> {
    fn within(node: &mut Node, costs: &mut HashMap<String, f64>) -> f64 {
        let below: f64 = node.children.iter_mut().map(|child| within(child, costs)).sum();
        // Workers pay their costs side by side.
        let below = below / node.row.parallelism.unwrap_or(1.0).max(1.0);
        node.row.overhead = (node.overhead[0] + below) as u64;
        if node.overhead[1] > 0.0 && node.row.calls > 100 {
            *costs.entry(node.row.name.clone()).or_default() += node.overhead[1];
        }
        node.overhead[1] + below
    }
    let mut costs = HashMap::new();
    within(root, &mut costs);
    costs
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
    use crate::profile::{Metric, Status};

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
}
