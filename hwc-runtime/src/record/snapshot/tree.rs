//! Puts the rows of all call paths together.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::metrics::{self, Events, Measure, Sample};
use super::{Tables, gains};
use crate::profile::{
    Amount, ByName, Cohort, DECLARED_BYTES, DECLARED_FLOPS, Metric, Profile, Rate, Row, Spread,
    Status, WALL_TIME,
};
use crate::record::catalog::{CategoryId, Options, PathId, PointId, Role, RowId};
use crate::record::clock;
use crate::record::ledger::stats::{FLOPS, More, Stats};
use crate::record::settings::CYCLES;
use crate::record::totals::Totals;
use crate::source::{CounterSet, simulator};

/// A node, and what it passes on to its parent.
#[derive(Default)]
struct Node {
    row: Option<Box<Row>>,
    children: Vec<Row>,
    /// The estimated self values of skipped calls beneath it, which are still in its own.
    skipped_below: HashMap<&'static str, f64>,
    skipped_here: HashMap<&'static str, f64>,
    /// In ticks: hwc's reads within its own calls, and all that those calls cost their parent.
    inner_cost: f64,
    outer_cost: f64,
    cost_below: f64,
}

/// The tree and the categories.
pub fn profile(totals: &Totals, tables: &Tables, events: &mut Events<'_>) -> Profile {
    let options = |row: &RowId| tables.points[row.point.index()].options;
    let mut ids: Vec<RowId> = totals.rows.keys().copied().collect();
    ids.retain(|row| matches!(options(row).role, Role::Scope | Role::Counter));
    ids.sort_by_key(|row| (row.point, row.path));
    ids.iter().flat_map(|row| options(row).events).for_each(|&event| _ = events.learn(event));
    let gains = gains::of(totals, tables, |lane| events.may_scale(lane));
    // A parent from before a reset gains from its workers, though it has no calls.
    ids.extend(gains.keys().filter(|row| !totals.rows.contains_key(*row)));

    let (stand_ins, blank) = (stand_ins(totals), Stats::default());
    let clock_cost = clock::cost_of(32, || ());
    let mut nodes: BTreeMap<PathId, Node> = BTreeMap::new();
    let mut previous = ByName::new();
    for id in ids {
        let stats = totals.rows.get(&id).unwrap_or(&blank);
        let elsewhere = stand_ins.get(&(id.point, id.lanes)).filter(|stats| stats.measured > 0);
        let sample = Sample { stats, lanes: id.lanes, elsewhere, gain: gains.get(&id) };
        let (node, options) = (nodes.entry(id.path).or_default(), options(&id));
        let mut row = row(options, sample, events, &mut node.skipped_here);
        row.drop_implied_cohort();
        row.metrics.share_with(&previous);
        previous = row.metrics.clone();
        match &mut node.row {
            Some(known) => known.absorb(row),
            None => node.row = Some(Box::new(row)),
        }
        let scopes = (stats.measured + stats.more.as_ref().map_or(0, |more| more.recursive)) as f64;
        let read_cost = tables.read_costs.get(&options.set).copied().unwrap_or(0.0);
        let cycles_see_reads = options.events.contains(&CYCLES);
        node.inner_cost += scopes * (clock_cost + if cycles_see_reads { read_cost } else { 0.0 });
        node.outer_cost += scopes * 2.0 * (clock_cost + read_cost);
    }

    let mut profile =
        Profile::from_tree(assemble(nodes, totals, tables, events.nanoseconds_per_tick));
    if !simulator::active() {
        add_spreads(&mut profile, totals, tables, events.nanoseconds_per_tick);
    }
    profile
}

/// The sums over all paths of each point that has a path on which sampling skipped every call.
fn stand_ins(totals: &Totals) -> HashMap<(PointId, CounterSet), Stats> {
    let unmeasured =
        totals.rows.iter().filter(|(_, stats)| stats.measured == 0 && stats.skipped_lately > 0);
    let wanted: HashSet<_> = unmeasured.map(|(row, _)| (row.point, row.lanes)).collect();
    let mut sums: HashMap<_, Stats> = HashMap::new();
    for (row, stats) in
        totals.rows.iter().filter(|(row, _)| wanted.contains(&(row.point, row.lanes)))
    {
        sums.entry((row.point, row.lanes)).or_default().merge(stats);
    }
    sums
}

fn row(
    options: Options,
    sample: Sample<'_>,
    events: &mut Events<'_>,
    skipped: &mut HashMap<&'static str, f64>,
) -> Row {
    let (stats, plain) = (sample.stats, More::default());
    let more = stats.more.as_deref().unwrap_or(&plain);
    let declares = [options.declares[0] || more.added_flops, options.declares[1]];
    let mut measures = vec![(WALL_TIME, events.time(sample))];
    measures
        .extend(options.events.iter().map(|&event| (event.name(), events.count(event, sample))));
    let mut left_out = HashMap::new();
    for (kind, name) in [DECLARED_FLOPS, DECLARED_BYTES].into_iter().enumerate() {
        let total = more.work[kind] + sample.gain.map_or(0.0, |gain| gain.work[kind]);
        if declares[kind] || total > 0.0 {
            let metric = Metric::new(Status::Declared, total, more.own_work[kind]);
            let unfinished = more.unfinished_ticks as f64 / (stats.time.total as f64).max(1.0);
            left_out.insert(name, more.unfinished_work[kind]);
            measures
                .push((name, Measure { metric, absent: unfinished.min(1.0), skipped_own: 0.0 }));
        }
    }
    for (name, measure) in measures.iter().filter(|(_, measure)| measure.skipped_own > 0.0) {
        *skipped.entry(name).or_default() += measure.skipped_own;
    }

    // A call's own declaration covers its workers. Any other flops of one call would leave them out.
    let rates_hold = (declares[FLOPS] || sample.gain.is_none())
        && !more.added_flops_late
        && !simulator::active();
    let rates = metrics::histogram(&more.rates, 1e3 / events.nanoseconds_per_tick, false)
        .filter(|_| rates_hold);
    Row {
        calls: stats.calls,
        open: more.open,
        cohorts: cohorts(&measures, &left_out, stats.calls, more.open, declares[FLOPS]),
        metrics: measures
            .into_iter()
            .map(|(name, measure)| (name.to_owned(), measure.metric))
            .collect(),
        mflops: rates.map(|histogram| Rate { histogram: Some(histogram), ..Rate::default() }),
        ..Row::default()
    }
}

/// Splits a row into the part of its time that has every metric, and the rest.
fn cohorts(
    measures: &[(&'static str, Measure)],
    left_out: &HashMap<&str, f64>,
    calls: u64,
    open: u64,
    declares_flops: bool,
) -> Vec<Cohort> {
    let totals = measures
        .iter()
        .filter_map(|(name, measure)| Some((*name, measure.metric.total?, measure.absent)));
    let rest = totals.clone().map(|(_, _, absent)| absent).fold(0.0, f64::max);
    if rest == 0.0 {
        let totals = totals.map(|(name, total, _)| (name.to_owned(), total)).collect();
        return vec![Cohort { calls, totals, declares_flops, skipped: false }];
    }
    let whole = totals.clone().map(|(name, total, absent)| {
        let total = total.as_f64() - left_out.get(name).unwrap_or(&0.0);
        (name.to_owned(), Amount::from(total.max(0.0) * (1.0 - rest) / (1.0 - absent)))
    });
    let others = totals.clone().filter(|&(_, _, absent)| absent == 0.0);
    let others: ByName<_> = others
        .map(|(name, total, _)| (name.to_owned(), Amount::from(total.as_f64() * rest)))
        .collect();
    // With no call that has its declaration's whole time, a declaration makes no rate.
    let (whole_calls, whole) = if rest < 1.0 {
        (calls - open.min(calls), whole.collect())
    } else {
        (
            0,
            totals
                .clone()
                .filter(|total| total.2 > 0.0)
                .map(|(name, total, _)| (name.to_owned(), total))
                .collect(),
        )
    };
    vec![
        Cohort { calls: whole_calls, totals: whole, declares_flops, skipped: false },
        Cohort { calls: calls - whole_calls, totals: others, ..Cohort::default() },
    ]
}

/// Hangs each node under its parent. A path's id is greater than its parent's.
fn assemble(
    mut nodes: BTreeMap<PathId, Node>,
    totals: &Totals,
    tables: &Tables,
    tick: f64,
) -> Vec<Row> {
    let threads =
        |category| totals.spreads.get(&category).map_or(1, |spread| spread.count.max(1)) as f64;
    while let Some((id, mut node)) = nodes.pop_last() {
        node.children.reverse();
        if id == PathId::ROOT {
            return node.children;
        }
        let path = tables.paths[id.index()];
        let mut row = *node.row.take().unwrap_or_default();
        row.name = tables.name(path.category).to_owned();
        row.location = Some(tables.locations[path.category.index()])
            .filter(|at| !at.is_empty())
            .map(str::to_owned);
        row.children = node.children;
        node.skipped_below.retain(|name, skipped| !give_up(&mut row, name, *skipped));
        let time = row.total(WALL_TIME).map_or(0.0, Amount::as_f64);
        row.overhead = ((node.inner_cost + node.cost_below) * tick).min(time) as u64;

        let parent = nodes.entry(path.parent).or_default();
        for (name, skipped) in node.skipped_below.into_iter().chain(node.skipped_here) {
            *parent.skipped_below.entry(name).or_default() += skipped;
        }
        // Workers' costs are paid side by side.
        let sharing = threads(path.category) / threads(tables.paths[path.parent.index()].category);
        parent.cost_below += (node.outer_cost + node.cost_below) / sharing.max(1.0);
        parent.children.push(row);
    }
    Vec::new()
}

/// Takes skipped calls out of a row's self value, and says whether it had that metric.
fn give_up(row: &mut Row, name: &str, skipped: f64) -> bool {
    let Some(metric) = row.metrics.get_mut(name).filter(|metric| metric.is_available()) else {
        return false;
    };
    metric.own = metric.own.map(|own| Amount::from((own.as_f64() - skipped).round() as u64));
    metric.own_status = (metric.status < Status::Sampled).then_some(Status::Sampled);
    true
}

fn add_spreads(profile: &mut Profile, totals: &Totals, tables: &Tables, tick: f64) {
    let named = |(&category, spread): (&CategoryId, _)| (tables.name(category), spread);
    let spreads: HashMap<&str, &Spread> = totals.spreads.iter().map(named).collect();
    let time = |ticks: u64| (ticks as f64 * tick).round() as u64;
    for row in &mut profile.categories {
        row.threads = spreads.get(row.name.as_str()).map(|&&Spread { count, min, max, total }| {
            Spread { count, min: time(min), max: time(max), total: time(total) }
        });
    }
}
