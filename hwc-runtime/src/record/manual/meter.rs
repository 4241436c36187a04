//! A sum over intervals of one thread, which its owner can read.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::Error;
use crate::event::Event;
use crate::record::catalog::{self, PointId, Role};
use crate::record::guard::Guard;
use crate::record::ledger::pieces::{PROBE, Sum};
use crate::record::pause::own_work;
use crate::record::site::prepare;
use crate::record::tag::{COUNTED, Key, RESUMED, Tag, Tail};
use crate::record::{clock, settings, thread};
use crate::source::{self, simulator};

#[derive(Debug)]
pub struct Meter {
    tag: Tag,
    id: u64,
    interval: Guard,
}

/// What a meter has summed.
#[derive(Clone, Default)]
pub struct Reading(pub Sum);

impl Meter {
    fn new(key: Key) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(PROBE + 1);
        Self { tag: Tag::enter(key), id: NEXT.fetch_add(1, Relaxed), interval: Guard::IDLE }
    }

    /// A meter that feeds a category.
    pub fn of_category(
        name: &str,
        location: &std::panic::Location<'_>,
        events: &[Event],
    ) -> Option<Self> {
        prepare(|_| {
            let options = settings::options(Role::Counter, events, [false; 2]);
            let mut catalog = catalog::lock();
            let (point, _) = catalog.point(name, "", options);
            catalog.locate(point, location);
            Self::new(Key::new(point, options.set))
        })
    }

    /// A meter that has no row, unless one of the events cannot be counted.
    pub fn of_events(events: &[Event]) -> Result<Self, Error> {
        let meter = prepare(|_| {
            for event in events.iter().map(|&event| settings::canonical(event)) {
                source::resolve(event).map_err(|cause| Error::Unavailable { event, cause })?;
            }
            Ok(Self::new(Key::new(
                PointId::METER,
                settings::options(Role::Meter, events, [false; 2]).set,
            )))
        });
        meter.ok_or(Error::Reentered)?
    }

    /// Whether its events can all count at once, beside those of the open scopes.
    pub fn fits(&self) -> Result<(), Error> {
        if !self.tag.has(COUNTED) {
            return Ok(());
        }
        let fit = prepare(|local| {
            let set = self.tag.key().set();
            local.activate(set);
            local.own.counters.fits(set.reader()).map_err(Error::DoNotFit)
        });
        fit.ok_or(Error::Reentered)?
    }

    pub fn point(&self) -> PointId {
        self.tag.key().point()
    }

    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.interval.serial().is_some()
    }

    /// Begins an interval. None may be running.
    #[inline(always)]
    pub fn start(&mut self) {
        std::mem::forget(std::mem::replace(&mut self.interval, Guard::begin(self.tag, [0.0; 2])));
    }

    /// Ends the interval, if there is one, which declared `flops`.
    #[inline(always)]
    pub fn stop(&mut self, flops: f64) {
        self.interval.end_with(Tail::Meter { meter: self.id, flops });
    }

    /// Adds flops that belong to no interval.
    pub fn add_flops(&self, flops: f64) {
        Guard::begin(self.tag.with(RESUMED), [0.0; 2])
            .end_with(Tail::Meter { meter: self.id, flops });
    }

    /// Shows `look` the sum so far, running interval included.
    pub fn read<R>(&self, look: impl FnOnce(&Reading) -> R) -> Option<R> {
        prepare(|local| {
            let sum = local.log.drain().consumer.meter(self.id, self.interval.serial());
            look(&Reading(sum))
        })
    }

    /// Shows `look` the sum of the finished intervals, and starts that again from zero.
    pub fn take<R>(&mut self, look: impl FnOnce(&Reading) -> R) -> Option<R> {
        own_work(|| {
            thread::with_locks(|local| {
                let sum = local.log.drain().consumer.take_meter(self.id);
                look(&Reading(sum))
            })
        })
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.stop(0.0);
        self.take(|_| ());
    }
}

impl Reading {
    /// The wall time, which means nothing under the simulator.
    pub fn time(&self) -> Option<Duration> {
        let nanoseconds = self.0.ticks as f64 * clock::nanoseconds_per_tick();
        (!simulator::active()).then(|| Duration::from_nanos(nanoseconds.round() as u64))
    }

    /// An event's count, and whether that has no gaps. `None` if it was not among the events.
    pub fn count(&self, event: Event) -> Option<(u64, bool)> {
        if event == Event::WallTime {
            return self.time().map(|time| (time.as_nanos() as u64, true));
        }
        let lanes = source::resolve(settings::canonical(event))
            .ok()
            .filter(|&lanes| self.0.lanes.covers(lanes))?;
        let counts = lanes.iter().filter_map(|lane| self.0.counts.get(self.0.lanes.rank(lane)));
        let (count, gaps) = counts.fold((0, 0.0), |sum, lane| (sum.0 + lane.0, sum.1 + lane.1));
        Some((count.max(0) as u64, gaps == 0.0))
    }

    /// An event's count, if it has no gaps.
    pub fn whole_count(&self, event: Event) -> Option<u64> {
        self.count(event).and_then(|(count, is_whole)| is_whole.then_some(count))
    }
}
