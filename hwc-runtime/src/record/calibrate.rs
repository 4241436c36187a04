//! Finds what scopes cost in lanes where the same code always counts the same.
//!
//! Each trial runs the real thing under a meter. The ledger takes out what it knows already, so
//! what the meter reads is what is left to learn.

use std::future::{Future, ready};
use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Waker};

use super::catalog::{self, PointId, SetId};
use super::ledger::pieces::PROBE;
use super::ledger::{Calibration, Extra};
use super::pause::own_work;
use super::sampler::Countdown;
use super::site::{Site, with_sampling};
use super::tag::{EXTRA, Key, NAMED, Tag};
use super::thread;
use crate::heap::{self, Map};
use crate::source::{CounterId, CounterSet};

/// The least of these is taken: the first may prepare something, and any may be interrupted.
const TRIALS: usize = 3;
/// A run-time name of a usual length.
const NAME: &str = "calibration";

/// The least count in each lane that counted. Like all on the private heap, it may be changed or
/// dropped only with the thread marked.
type Counts = Map<CounterId, i64>;

/// Learns what scopes of `set` cost, if anything would count that, and says whether it did.
/// The thread must be paused.
pub fn calibrate(set: SetId) -> bool {
    let plan = thread::with_locks(|local| {
        let lanes = local.uncalibrated(set)?;
        let own = &mut *local.own;
        let reader = own.readers.get_mut(set)?;
        reader.calibrated |= lanes;
        let meter = if reader.lanes.covers(lanes) { set } else { catalog::lock().set(lanes) };
        let is_first = !own.readers.calibrated.covers(lanes);
        own.readers.calibrated |= lanes;
        own.names.insert(probe(SetId::NONE).with(NAMED), NAME, probe(SetId::NONE).with(NAMED));
        Some((lanes, meter, is_first))
    });
    let Some((lanes, meter, is_first)) = plan.flatten() else { return false };

    let site = Site::probe(probe(set));
    learn(Calibration::Bias(set), lanes, least(0, || drop(site.enter())), None);
    learn(Calibration::PollBias(set), lanes, least(0, || poll_once(&site)), None);

    let meter = Site::probe(probe(meter));
    let nothing = around(&meter, 0, || ());
    let cost = |figure, counts: Counts| learn(figure, lanes, counts, Some(&nothing));
    cost(Calibration::Scope(set), around(&meter, 0, || drop(site.enter())));
    if is_first {
        learn_basic_costs(&meter, cost);
    }
    thread::locking(|_| drop(nothing));
    true
}

/// The costs that do not depend on which lanes a scope counts.
fn learn_basic_costs(meter: &Site, cost: impl Fn(Calibration, Counts)) {
    let plain = probe(SetId::NONE);
    let site = Site::probe(plain);
    cost(Calibration::Scope(SetId::NONE), around(meter, 0, || drop(site.enter())));
    cost(Calibration::Extra(Extra::Poll), around(meter, 0, || poll_once(&site)));
    cost(Calibration::Extra(Extra::Pause), around(meter, 0, || own_work(|| ())));

    let site = Site::probe(plain.with(EXTRA).longer(2));
    cost(
        Calibration::Extra(Extra::Declared),
        around(meter, 0, || drop(site.enter_with(None, 0.0, 0.0))),
    );
    let site = Site::probe(plain.with(NAMED));
    let named = || drop(site.enter_with(Some(black_box(NAME)), 0.0, 0.0));
    cost(Calibration::Extra(Extra::Named), around(meter, 0, named));
    let site = Site::probe(with_sampling(
        plain.with_key(Key::new(PointId::SKIPPED_METER, SetId::NONE)),
        true,
    ));
    let skipped = around(meter, 1, || drop(site.enter_sampled()));
    cost(Calibration::Extra(Extra::Skipped), skipped);
}

#[inline(always)]
fn poll_once(site: &Site) {
    let task = site.task(None, 0.0, 0.0).measure(ready(()));
    _ = black_box(pin!(task).poll(&mut Context::from_waker(Waker::noop())));
}

fn probe(set: SetId) -> Tag {
    with_sampling(Tag::enter(Key::new(PointId::METER, set)), false)
}

#[inline(always)]
fn around(meter: &Site, skips: u64, body: impl Fn()) -> Counts {
    least(skips, || {
        let _meter = meter.enter();
        body();
    })
}

/// What the last probe to end in `trial` reads, with the sampled probe due to skip `skips` calls.
#[inline(always)]
fn least(skips: u64, trial: impl Fn()) -> Counts {
    let mut least: Counts = heap::map();
    for _ in 0..TRIALS {
        thread::with_locks(|local| {
            *local.own.sampler.countdown(PointId::METER) = Countdown::default();
            local.own.sampler.countdown(PointId::SKIPPED_METER).skips = skips;
        });
        trial();
        thread::with_locks(|local| {
            let sum = local.log.drain().consumer.take_meter(PROBE);
            for (lane, &(count, gap)) in sum.lanes.iter().zip(&sum.counts) {
                if gap == 0.0 {
                    least.entry(lane).and_modify(|best| *best = count.min(*best)).or_insert(count);
                }
            }
        });
    }
    least
}

fn learn(figure: Calibration, lanes: CounterSet, with: Counts, without: Option<&Counts>) {
    thread::with_locks(|local| {
        let ledger = &mut local.log.drain().consumer;
        for (lane, count) in with.into_iter().filter(|&(lane, _)| lanes.contains(lane)) {
            if let Some(base) = without.map_or(Some(&0), |without| without.get(&lane)) {
                ledger.calibrate(figure, lane, count - base);
            }
        }
    });
}
