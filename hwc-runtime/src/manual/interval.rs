//! Counts between a start and a stop on one thread, with no row in the report.

use std::marker::PhantomData;
use std::time::Duration;

use super::Error;
use crate::event::Event;
use crate::process::{clock, settings};
use crate::scope::options;
use crate::session;
use crate::source::{self, own_code};
use crate::threads::calibrate::calibrate;
use crate::threads::current::{self, OwnWork, own_work};
use crate::tree::catalog;
use crate::tree::descriptor::{CategoryId, Descriptor, Options, Probe, Role};
use crate::tree::interval::{IntervalId, Measurement};

#[derive(Debug)]
pub struct Interval {
    descriptor: Descriptor,
    id: IntervalId,
    is_running: bool,
    thread: PhantomData<*const ()>,
}

impl Interval {
    own_code! {
        /// A stopped interval, unless an event cannot be counted. With `must_fit` they must all fit
        /// the counters at once, beside those of the open scopes.
        pub fn new(events: &[Event], must_fit: bool) -> Result<Self, Error> {
            let make = |own: &mut OwnWork| {
                for event in events.iter().map(|&event| options::canonical(event)) {
                    source::resolve(event).map_err(|cause| Error::Unavailable { event, cause })?;
                }
                let options = options::with_events(Options::new(Role::Interval, Probe(probe)), events);
                let descriptor = catalog::lock().descriptor(CategoryId::NONE, &options);
                let id = own.recorder().and_then(|mut recorder| recorder.add_interval(descriptor));
                let id = id.ok_or(Error::Reentered)?;
                let mut recorder = own.recorder().ok_or(Error::Reentered)?;
                if let Err(cause) = recorder.activate(id.class).or_else(|it| if must_fit { Err(it) } else { Ok(()) }) {
                    recorder.remove_interval(id);
                    return Err(Error::DoNotFit(cause));
                }
                drop(recorder);
                calibrate(own, Some(id.class));
                Ok(Self { descriptor, id, is_running: false, thread: PhantomData })
            };
            session::thread_work(|own| Some(make(own))).unwrap_or(Err(Error::Reentered))
        }

        #[cold]
        fn prepare(&mut self) -> Option<()> {
            session::thread_work(|own| {
                let mut recorder = own.recorder()?;
                if !recorder.has_interval(self.id) {
                    self.id = recorder.add_interval(self.descriptor)?;
                }
                drop(recorder);
                calibrate(own, Some(self.id.class));
                _ = own.recorder()?.activate(self.id.class);
                Some(())
            })
        }

        /// Shows `look` the last interval, or the running one so far. One from before a fork has
        /// nothing to show.
        pub fn read<R>(&self, look: impl FnOnce(Option<Measurement<'_>>) -> R) -> Option<R> {
            session::thread_work(|own| Some(look(own.recorder()?.interval(self.id))))
        }
    }

    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.is_running
    }

    // Every user goes through these two, so that their frames are part of what is calibrated.
    own_code! {
        /// Starts from zero, unless it is running.
        pub fn start(&mut self) -> Result<(), Error> {
            if self.is_running {
                return Err(Error::AlreadyRunning);
            }
            self.is_running = current::start_interval(self.id)
                || self.prepare().is_some() && current::start_interval(self.id);
            if self.is_running { Ok(()) } else { Err(Error::Reentered) }
        }

        /// Says whether it was running.
        pub fn stop(&mut self) -> bool {
            current::stop_interval(self.id);
            std::mem::take(&mut self.is_running)
        }
    }
}

impl Drop for Interval {
    own_code! {
        fn drop(&mut self) {
            self.stop();
            own_work(|own| own.recorder().map(|mut recorder| recorder.remove_interval(self.id)));
        }
    }
}

fn probe(descriptor: Descriptor, calls: u32) {
    let id = own_work(|own| {
        let mut recorder = own.recorder()?;
        recorder.add_interval(descriptor).inspect(|id| _ = recorder.activate(id.class))
    });
    let Some(id) = id.flatten() else { return };
    // Calibration reads the interval afterwards, so it is not removed.
    let interval = Interval { descriptor, id, is_running: false, thread: PhantomData };
    let mut interval = std::mem::ManuallyDrop::new(interval);
    for _ in 0..calls {
        _ = interval.start();
        interval.stop();
    }
}

impl Measurement<'_> {
    /// The wall time, which means nothing in a simulation.
    pub fn time(&self) -> Option<Duration> {
        let nanoseconds = self.ticks as f64 * clock::nanoseconds_per_tick();
        settings::load().has_time.then(|| Duration::from_nanos(nanoseconds.round() as u64))
    }

    /// An event's count, if it was among the events and counted all the time.
    pub fn count(&self, event: Event) -> Option<u64> {
        if event == Event::WallTime {
            return self.time().map(|time| time.as_nanos() as u64);
        }
        let parts = source::resolve(options::canonical(event)).ok();
        let parts = parts.filter(|&parts| self.counters.covers(parts))?;
        let counts = parts.iter().map(|counter| *self.counts.get(self.counters.rank(counter))?);
        counts.sum::<Option<i64>>().map(|count| count.max(0) as u64)
    }
}
