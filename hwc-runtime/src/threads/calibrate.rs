//! Finds what scopes cost, in time and in the counters where hwc's share is taken out.
//!
//! Empty scopes run through the real code, on a recorder of their own, within an interval.

use super::current::{self, OwnWork, Scratch};
use crate::heap::{self, List};
use crate::process::settings;
use crate::source::{CounterId, CounterSet};
use crate::tree::catalog;
use crate::tree::descriptor::{CategoryId, Descriptor, Options, Probe, Role};
use crate::tree::flags::{Flags, OBSERVE_NEXT, SAMPLED};
use crate::tree::interval::{IntervalId, Measurement};
use crate::tree::overhead::{Class, Cost};
use crate::tree::recorder::Recorder;

/// The least of these is taken, since any may be interrupted.
const TRIALS: usize = 3;

/// The least ticks and counts that some trial has read.
#[derive(Default)]
struct Least {
    ticks: Option<i64>,
    counts: heap::Map<CounterId, i64>,
}

impl Least {
    fn add(&mut self, ticks: i64, counts: impl Iterator<Item = (CounterId, i64)>) {
        self.ticks = Some(self.ticks.map_or(ticks, |least| least.min(ticks)));
        for (counter, count) in counts.filter(|(counter, _)| counter.is_calibrated()) {
            self.counts.entry(counter).and_modify(|it| *it = count.min(*it)).or_insert(count);
        }
    }

    fn add_interval(&mut self, read: &Measurement<'_>) {
        let counts = read.counters.iter().zip(read.counts);
        self.add(read.ticks, counts.filter_map(|(counter, count)| Some((counter, (*count)?))));
    }

    /// What each of `calls` adds to `base`.
    fn each(&self, base: &Self, calls: u32) -> Cost {
        let each =
            |with: i64, base: i64| ((with - base).max(0) + i64::from(calls / 2)) / i64::from(calls);
        let counts = self.counts.iter().map(|(&counter, &count)| {
            (counter, each(count, base.counts.get(&counter).copied().unwrap_or(0)))
        });
        let ticks = each(self.ticks.unwrap_or(0), base.ticks.unwrap_or(0));
        Cost { ticks, counts: heap::collect(counts) }
    }
}

/// Calibrates the classes whose cost is unknown in some counter that the thread uses. `entering`
/// is the class that is about to be used. With none, all are calibrated again, since the CPU's
/// speed changes, and with it their time.
pub fn calibrate(own: &mut OwnWork, entering: Option<usize>) -> Option<()> {
    let (due, meter) = plan(&mut *own.recorder()?, entering)?;
    let epoch = own.recorder()?.epoch();
    let mut scratch = own.scratch(|| Recorder::new(epoch, 0, None));
    {
        let [mut real, mut probing] = scratch.recorders()?;
        probing.event_sets.borrow_from(&mut real.event_sets);
        probing.probe_flags = Some(0);
    }
    measure_all(&mut scratch, &due, meter, entering);
    let [mut real, mut probing] = scratch.recorders()?;
    std::mem::swap(&mut real.event_sets.counters, &mut probing.event_sets.counters);
    Some(())
}

/// The classes to calibrate, and the interval to do it in.
fn plan(recorder: &mut Recorder, entering: Option<usize>) -> Option<(List<usize>, Descriptor)> {
    settings::loaded().filter(|settings| settings.has_time && recorder.probe_flags.is_none())?;
    entering.and_then(|class| take_known_ticks(recorder, class));
    let sets = &mut recorder.event_sets;
    let (all, is_multiplexed) = (sets.calibrated, sets.counters.is_multiplexed());
    let due = recorder.classes.iter().enumerate().filter_map(|(index, class)| {
        let is_known = class.calibrated == Some(all) && (is_multiplexed || !class.was_multiplexed);
        (entering.is_none() || !is_known).then_some(index)
    });
    let due = Some(heap::collect(due)).filter(|due| !due.is_empty())?;

    // Calibration must not multiplex the counters of open scopes.
    let own = entering.map_or(CounterSet::EMPTY, |class| recorder.classes.at(class).granted);
    let at_hand = all & (sets.counters.in_use() | own);
    let mut fits = |counters| {
        let (id, _) = sets.add(counters);
        sets.counters.fits(id).is_ok()
    };
    let counters = if at_hand == all || entering.is_none() || !fits(all) { at_hand } else { all };
    if !counters.is_empty() {
        sets.add(counters);
    }
    let options = Options { counters, ..Options::new(Role::Interval, Probe(|_, _| ())) };
    Some((due, catalog::lock().descriptor(CategoryId::NONE, &options)))
}

/// Gives a new class the costs that another thread has found, if they are only in time. Measuring
/// them again would take longer than starting a thread does.
fn take_known_ticks(recorder: &mut Recorder, class: usize) -> Option<()> {
    let class = recorder.classes.at_mut(class);
    (class.calibrated.is_none() && recorder.event_sets.calibrated.is_empty()).then_some(())?;
    let catalog = catalog::lock();
    let [inner, measured, skipped] = *catalog.class_ticks.get(&Class::key(class.options))?;
    (class.inner_ticks, class.costs[0].ticks, class.costs[1].ticks) = (inner, measured, skipped);
    (class.calibrated, recorder.pause_cost.ticks) = (Some(CounterSet::EMPTY), catalog.pause_ticks);
    Some(())
}

fn measure_all(
    scratch: &mut Scratch<'_>,
    due: &[usize],
    meter: Descriptor,
    entering: Option<usize>,
) -> Option<()> {
    let meter = scratch.recorder()?.add_interval(meter)?;
    let pauses = |_, calls| (0..calls).for_each(|_| _ = current::own_work(|_| ()));
    let (cost, _) = measure(scratch, meter, Probe(pauses), Descriptor::NONE, 2)?;
    scratch.recorders()?.iter_mut().for_each(|it| it.pause_cost.update(cost.clone()));
    for &index in due {
        let [real, mut probing] = scratch.recorders()?;
        let class = real.classes.at(index);
        let fits =
            class.granted.is_empty() || probing.event_sets.counters.fits(class.event_set).is_ok();
        drop((real, probing));
        if fits || entering == Some(index) {
            measure_class(scratch, index, meter);
        }
    }
    Some(())
}

fn measure_class(scratch: &mut Scratch<'_>, index: usize, meter: IntervalId) -> Option<()> {
    let (descriptor, options) = {
        let [real, _] = scratch.recorders()?;
        let class = real.classes.at(index);
        (class.descriptor, class.options)
    };
    // Some clocks move in steps of 10 to 40 ns, so a quick scope is run often enough to span many.
    let calls = if options.counters.is_empty() { 16 } else { 2 };
    let measure_as = |scratch: &mut Scratch<'_>, flags: Flags| {
        scratch.recorder()?.begin_probes(flags);
        measure(scratch, meter, options.probe, descriptor, calls)
    };
    let (cost, mut inner) = measure_as(scratch, 0)?;
    if options.role == Role::Interval {
        let mut least = Least::default();
        for _ in 0..TRIALS {
            scratch.run(|| options.probe.0(descriptor, 1));
            let mut recorder = scratch.recorder()?;
            let interval = recorder.newest_interval()?;
            least.add_interval(&recorder.interval(interval)?);
        }
        inner = least.each(&Least::default(), 1);
    }
    let mut observing = Cost::default();
    if options.role == Role::Scope && !cost.counts.is_empty() {
        scratch.recorder()?.begin_probes(OBSERVE_NEXT);
        let observed = measure(scratch, meter, options.probe, descriptor, 1)?.0;
        let extra = |&(counter, count): &(CounterId, i64)| {
            Some((counter, (count - cost.counts.iter().find(|it| it.0 == counter)?.1).max(0)))
        };
        observing.counts.extend(observed.counts.iter().filter_map(extra));
    }
    let may_skip = options.period > 1 || settings::loaded()?.mute_below.is_some();
    let skipped = if may_skip { measure_as(scratch, SAMPLED)?.0 } else { Cost::default() };

    let [mut real, probing] = scratch.recorders()?;
    let all = real.event_sets.calibrated;
    let class = real.classes.at_mut(index);
    class.inner_ticks = inner.ticks.min(cost.ticks);
    for counter in class.counters.iter_mut() {
        let read = inner.counts.iter().find(|it| it.0 == counter.id);
        counter.inner = read.map_or(counter.inner, |it| it.1);
    }
    class.costs[0].update(cost);
    class.costs[1].update(skipped);
    class.observing.update(observing);
    (class.calibrated, class.was_multiplexed) =
        (Some(all), probing.event_sets.counters.is_multiplexed());
    let (ticks, mut catalog) = (class.ticks(), catalog::lock());
    catalog.class_ticks.insert(Class::key(options), ticks);
    catalog.pause_ticks = real.pause_cost.ticks;
    Some(())
}

/// What one empty scope adds to those around it, and what it reads itself.
fn measure(
    scratch: &mut Scratch<'_>,
    meter: IntervalId,
    Probe(probe): Probe,
    descriptor: Descriptor,
    calls: u32,
) -> Option<(Cost, Cost)> {
    scratch.run(|| probe(descriptor, 1));
    scratch.recorder()?.charge_nothing(meter.class);
    let mut inner = Least::default();
    let base = around(scratch, meter, &|| probe(descriptor, 0), None)?;
    let with = around(scratch, meter, &|| probe(descriptor, calls), Some(&mut inner))?;
    Some((with.each(&base, calls), inner.each(&Least::default(), calls)))
}

/// What an interval reads around `probes`. What their own scopes read goes to `inner`.
fn around(
    scratch: &mut Scratch<'_>,
    interval: IntervalId,
    probes: &dyn Fn(),
    mut inner: Option<&mut Least>,
) -> Option<Least> {
    let mut least = Least::default();
    for _ in 0..TRIALS {
        let mut recorder = scratch.recorder()?;
        recorder.take_probes();
        _ = recorder.activate(interval.class);
        drop(recorder);
        scratch.run(|| {
            current::start_interval(interval);
            probes();
            current::stop_interval(interval);
        });
        let mut recorder = scratch.recorder()?;
        least.add_interval(&recorder.interval(interval)?);
        if let Some(inner) = &mut inner {
            let (ticks, counts) = recorder.take_probes();
            inner.add(ticks, counts.iter().copied());
        }
    }
    Some(least)
}
