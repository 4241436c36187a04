//! Whatever is summed without frames must come out as it does with them. A ledger that is given
//! one record at a time can use nothing else.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::stats::Sums;
use super::tally::Tally;
use super::{Calibration, Extra, Ledger};
use crate::record::catalog::{self, Options, Role, SetId};
use crate::record::log::Consumer;
use crate::record::model_test::ALONE;
use crate::record::tag::{COUNTED, EXTRA, Key, POLL, RESUMED, SKIPPED, Serial, Tag, Tail};
use crate::source::{CounterId, CounterSet};

const LANES: usize = 3;

/// A call, with the calls inside it.
#[derive(Clone, Debug)]
struct Call {
    name: u8,
    /// A bit for each lane that it counts. The last lane is its flops.
    lanes: usize,
    kind: Kind,
    inside: Vec<Call>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Plain,
    Declares([bool; 2]),
    Skipped,
    /// A counter's interval, with flops or none.
    Interval(bool),
    /// So many polls of one async call, and a last one.
    Polls(u64),
}

fn call() -> impl Strategy<Value = Call> {
    let kind = prop_oneof![
        6 => Just(Kind::Plain),
        3 => (any::<bool>(), any::<bool>()).prop_map(|(a, b)| Kind::Declares([a || !b, b])),
        1 => Just(Kind::Skipped),
        2 => any::<bool>().prop_map(Kind::Interval),
        1 => (1..30_u64).prop_map(Kind::Polls),
    ];
    let lanes = prop_oneof![Just(0), 0..1_usize << LANES];
    let leaf = (0..16_u8, lanes, kind)
        .prop_map(|(name, lanes, kind)| Call { name, lanes, kind, inside: Vec::new() })
        .boxed();
    leaf.clone().prop_recursive(3, 8, 3, move |inner| {
        (leaf.clone(), prop::collection::vec(inner, 1..3))
            .prop_map(|(call, inside)| Call { inside, ..call })
    })
}

fn lane_set(bits: usize) -> CounterSet {
    (0..LANES).filter(|lane| bits >> lane & 1 == 1).map(CounterId::from_index).collect()
}

/// Writes the log that a thread would.
#[derive(Default)]
struct Script {
    words: Vec<u64>,
    random: u64,
    ticks: u64,
    counts: [u64; LANES],
    lost: u64,
    calls: u64,
}

impl Script {
    fn below(&mut self, limit: u64) -> u64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.random >> 33) % limit
    }

    fn record(&mut self, tag: Tag, lanes: usize, extra: [u64; 2]) {
        self.ticks += self.below(9);
        self.counts = self.counts.map(|count| count + 20 + self.below(40));
        self.lost += u64::from(self.below(400) == 0) << 40;
        let mut record = vec![0, if tag.has(SKIPPED) { 0 } else { self.ticks }];
        record.extend(extra.iter().filter(|_| tag.has(EXTRA)));
        if tag.has(COUNTED) {
            record.extend([self.lost, self.ticks]);
            let lanes = lane_set(lanes).iter();
            record.extend(lanes.flat_map(|lane| [self.counts[lane.index()], self.lost]));
        }
        record[0] = tag.longer(record.len() - 2).0;
        self.words.extend(record);
    }

    fn scope(&mut self, call: &Call, enter: Tag, work: [f64; 2], tail: Tail) {
        let leave = Tag::leave(Serial::at(1 + self.words.len() as u64));
        self.record(enter, call.lanes, work.map(f64::to_bits));
        if !matches!(call.kind, Kind::Polls(_)) {
            call.inside.iter().for_each(|inner| self.run(inner));
        }
        let (flags, extra) = tail.encode();
        self.record(leave.with(flags | enter.flags() & (COUNTED | SKIPPED)), call.lanes, extra);
    }

    fn run(&mut self, call: &Call) {
        let role = if matches!(call.kind, Kind::Interval(_)) { Role::Counter } else { Role::Scope };
        let declares = if let Kind::Declares(declares) = call.kind { declares } else { [false; 2] };
        let flops_lane = Some(CounterId::from_index(LANES - 1));
        let key = {
            let mut catalog = catalog::lock();
            let set = catalog.set(lane_set(call.lanes));
            let options = Options { role, set, declares, flops_lane, events: &[] };
            Key::new(catalog.point(&format!("batch {}", call.name), "", options).0, set)
        };
        let enter = Tag::enter(key);
        match call.kind {
            Kind::Plain => self.scope(call, enter, [0.0; 2], Tail::Whole),
            Kind::Declares(declares) => {
                let amount = if self.below(300) == 0 { f64::NAN } else { self.below(50) as f64 };
                let work = declares.map(|declares| if declares { amount } else { 0.0 });
                self.scope(call, enter.with(EXTRA), work, Tail::Whole);
            }
            Kind::Skipped => {
                let enter = if self.below(20) == 0 { enter } else { enter.skipped() };
                self.scope(call, enter, [0.0; 2], Tail::Whole);
            }
            Kind::Interval(has_flops) => {
                let flops = if has_flops { 1.0 + self.below(50) as f64 } else { 0.0 };
                let meter = 1 + u64::from(call.name) * 8 + call.lanes as u64;
                self.scope(call, enter, [0.0; 2], Tail::Meter { meter, flops });
            }
            Kind::Polls(middle) => {
                self.calls += 1;
                for poll in 0..=middle {
                    let enter = enter.with(if poll == 0 { POLL } else { POLL | RESUMED });
                    let polls = if poll == middle { middle + 1 } else { 0 };
                    self.scope(call, enter, [0.0; 2], Tail::Poll { call: self.calls, polls });
                }
            }
        }
    }
}

fn calibrated_ledger() -> Ledger {
    let mut ledger = Ledger::new();
    for bits in 0..1 << LANES {
        let set = catalog::lock().set(lane_set(bits));
        if set != SetId::NONE {
            ledger.add_set(set, lane_set(bits));
        }
        for lane in [0, 2].map(CounterId::from_index) {
            ledger.calibrate(Calibration::Scope(set), lane, 3 + bits as i64);
            ledger.calibrate(Calibration::Bias(set), lane, 5);
            ledger.calibrate(Calibration::PollBias(set), lane, 2);
        }
    }
    for (extra, cost) in [(Extra::Skipped, 1), (Extra::Declared, 2), (Extra::Poll, 4)] {
        ledger.calibrate(Calibration::Extra(extra), CounterId::from_index(0), cost);
    }
    ledger
}

/// The ends, and how many values there are.
fn shape(tally: &Tally) -> (Option<(f64, f64)>, u64) {
    (tally.range(), tally.samples(false).map(|(_, count)| count).sum())
}

fn outcome(mut ledger: Ledger) -> BTreeMap<String, String> {
    let mut outcome = BTreeMap::new();
    let sums = |sums: &Sums| (sums.total, sums.own, shape(&sums.tally));
    ledger.visit(|row, _, stats| {
        let more = stats.more.as_deref().cloned().unwrap_or_default();
        let lanes = Vec::from_iter(stats.lanes.iter().map(|it| (sums(&it.sums), it.missed_ticks)));
        let calls = [stats.calls, stats.measured, stats.skipped_lately, more.estimated];
        let work = (more.work, more.own_work, more.added_flops, shape(&more.rates));
        let all = format!("{:?}", (calls, sums(&stats.time), lanes, work));
        *outcome.entry(format!("{row:?}")).or_insert_with(String::new) += &all;
    });
    for (id, sum) in &ledger.meters {
        outcome.insert(format!("meter {id}"), format!("{:?}", (sum.ticks, sum.work, &sum.counts)));
    }
    outcome
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn loops_sum_as_their_calls_do_one_by_one(
        around in call(),
        loops in prop::collection::vec((prop::collection::vec(call(), 1..4), 1..40_usize), 1..4),
    ) {
        let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
        let inside = loops.iter().flat_map(|(stretch, turns)| stretch.iter().cycle().take(stretch.len() * turns));
        let mut script = Script::default();
        script.run(&Call { name: 16, kind: Kind::Plain, inside: inside.cloned().collect(), ..around });

        let (mut at_once, mut one_by_one) = (calibrated_ledger(), calibrated_ledger());
        at_once.consume(&script.words, 1);
        let mut at = 0;
        while let Some(&tag) = script.words.get(at) {
            one_by_one.consume(&script.words[at..at + Tag(tag).words()], 1 + at as u64);
            at += Tag(tag).words();
        }
        prop_assert_eq!(outcome(at_once), outcome(one_by_one));
    }
}
