//! A category that is started and stopped by hand.

use std::fmt::{self, Write};
use std::panic::Location;
use std::time::Duration;

use crate::event::Event;
use crate::number::Number;
use crate::process::settings;
use crate::report::{harmless, units};
use crate::scope::guard::{self, Guard};
use crate::scope::options;
use crate::source::own_code;
use crate::threads::current::{OwnWork, own_work};
use crate::threads::registry;
use crate::tree::catalog::{self, Keep};
use crate::tree::descriptor::{Descriptor, Options, Probe, Role};
use crate::tree::flags::{DECLARES_FLOPS, EMPTY, RESUMED};
use crate::tree::interval::Measurement;
use crate::tree::partial::PartialSums;
use crate::{heap, session};

/// A category that is started and stopped by hand, any number of times.
///
/// Each start is one call in the report. Counters may overlap without nesting. A second start, or
/// a stop with no start, is ignored and noted in the report. Dropping a counter stops it.
///
/// Its own totals, which it prints, are those of its thread. Workers count in the report.
///
/// ```
/// # use hwc_runtime::record as hwc;
/// let mut fft = hwc::Counter::new("FFT");
/// fft.start();
/// fft.add_flops(1e6);
/// fft.stop();
/// println!("{fft}");
/// ```
#[derive(Debug)]
pub struct Counter {
    name: String,
    /// `None` if nothing is recorded.
    descriptor: Option<Descriptor>,
    /// Of the running call.
    guard: Guard,
    is_running: bool,
    /// Of the finished calls.
    sums: PartialSums,
    calls: u64,
    /// What the running call has declared.
    flops: f64,
    declares: bool,
}

/// What a counter shows.
#[derive(Default)]
struct Totals {
    time: Option<Duration>,
    cycles: Option<u64>,
    flops: Option<f64>,
    /// Whether the flops were declared and not counted.
    declared: bool,
}

impl Counter {
    /// A stopped counter of the default events.
    #[track_caller]
    pub fn new(name: impl AsRef<str>) -> Self {
        Self::with_events(name, &[])
    }

    /// A stopped counter of these events.
    #[track_caller]
    pub fn with_events(name: impl AsRef<str>, events: &[Event]) -> Self {
        Self::at(name.as_ref(), Location::caller(), events)
    }

    own_code! {
        fn at(name: &str, location: &Location<'_>, events: &[Event]) -> Self {
            let descriptor = |_: &mut OwnWork| {
                let mut place = heap::Text::default();
                _ = write!(place, "{}:{}", location.file(), location.line());
                let location = catalog::lock().location(place.as_str());
                let options = Options { location, ..Options::new(Role::ByHand, Probe(probe)) };
                let options = options::with_events(options, events);
                let mut catalog = catalog::lock();
                let category = catalog.category(name, Keep::Held);
                catalog.descriptor(category, &options)
            };
            let is_kept = session::is_recording() == Some(true) && settings::load().filter.keeps(name);
            let descriptor = is_kept.then(|| session::process_work(descriptor)).flatten();
            Self::stopped(crate::source::allocator::paused(|| name.to_owned()), descriptor)
        }

        #[cold]
        fn note_misuse(&self, kind: usize) {
            let Some(descriptor) = self.descriptor else { return };
            own_work(|_| registry::lock().misuses.entry(descriptor.category()).or_default()[kind] += 1);
        }

        /// Shows `look` the sums so far, running call included, and the flops among them.
        fn read<R>(&self, look: impl FnOnce(&Measurement<'_>, f64) -> R) -> Option<R> {
            let descriptor = self.descriptor?;
            session::thread_work(|own| {
                let (mut recorder, mut sums) = (own.recorder()?, self.sums.copy());
                let class = recorder.class(descriptor)?;
                let counters = recorder.classes.at(class).granted;
                sums.allocate_counts(counters.len());
                self.guard.token().and_then(|token| recorder.add_so_far(token, &mut sums));
                let counts = sums.counts.take()?;
                Some(look(&Measurement { ticks: sums.ticks, counters, counts: &counts }, sums.flops))
            })
        }
    }

    fn stopped(name: String, descriptor: Option<Descriptor>) -> Self {
        let (guard, sums) = (Guard::IDLE, PartialSums::default());
        Self {
            name,
            descriptor,
            guard,
            is_running: false,
            sums,
            calls: 0,
            flops: 0.0,
            declares: false,
        }
    }

    /// Begins a call.
    #[inline]
    pub fn start(&mut self) {
        let Some(descriptor) = self.descriptor else { return };
        if std::mem::replace(&mut self.is_running, true) {
            return self.note_misuse(0);
        }
        self.calls += 1;
        // The guard that this replaces is idle.
        std::mem::forget(std::mem::replace(&mut self.guard, guard::begin(descriptor, 0, 0.0, 0.0)));
    }

    /// Ends the call.
    #[inline]
    pub fn stop(&mut self) {
        if !std::mem::take(&mut self.is_running) {
            return self.note_misuse(1);
        }
        let flops = std::mem::take(&mut self.flops);
        self.guard.end_part(if flops == 0.0 { 0 } else { DECLARES_FLOPS }, flops, &mut self.sums);
    }

    /// Declares flops: of the running call, or else of the calls so far.
    #[inline]
    pub fn add_flops(&mut self, flops: impl Number) {
        self.declares = true;
        match self.descriptor {
            _ if self.is_running => self.flops += flops.to_f64(),
            Some(descriptor) => guard::begin(descriptor, RESUMED, 0.0, 0.0).end_part(
                DECLARES_FLOPS | EMPTY,
                flops.to_f64(),
                &mut self.sums,
            ),
            None => {}
        }
    }

    /// How often it has been started.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// How long it has run, if that was measured.
    pub fn time(&self) -> Option<Duration> {
        self.totals().time
    }

    /// What it has counted of an event, if that is one of its own and was counted all the time.
    pub fn get(&self, event: impl Into<Event>) -> Option<u64> {
        let event = event.into();
        self.read(|read, _| read.count(event))?
    }

    /// The flops that it was given, else those counted, else those that scopes in it declared.
    pub fn flops(&self) -> Option<f64> {
        self.totals().flops
    }

    /// Its flops over its wall time.
    pub fn mflops(&self) -> Option<f64> {
        self.totals().mflops()
    }

    fn totals(&self) -> Totals {
        let totals = |read: &Measurement<'_>, declared: f64| {
            let declared = declared + self.flops;
            let counted = read.count(options::FLOPS).filter(|_| !self.declares);
            Totals {
                time: read.time(),
                cycles: read.count(options::CYCLES),
                flops: counted.map(|flops| flops as f64).or((declared > 0.0).then_some(declared)),
                declared: counted.is_none(),
            }
        };
        self.read(totals).unwrap_or_default()
    }
}

impl Totals {
    fn mflops(&self) -> Option<f64> {
        Some(self.flops? / self.time.filter(|time| !time.is_zero())?.as_secs_f64() / 1e6)
    }
}

fn probe(descriptor: Descriptor, calls: u32) {
    let mut counter = Counter::stopped(String::new(), Some(descriptor));
    for _ in 0..calls {
        counter.start();
        counter.stop();
    }
    counter.descriptor = None;
}

impl Drop for Counter {
    own_code! {
        fn drop(&mut self) {
            if self.is_running {
                self.stop();
            }
            if let Some(descriptor) = self.descriptor {
                own_work(|_| catalog::lock().release(descriptor.category()));
            }
        }
    }
}

/// `FFT: 3 calls, 1.20 ms, 4.10 M cycles, 3.00 M flops, 2,500 MFLOP/s`
impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let totals = self.totals();
        write!(f, "{}: ", harmless(&self.name))?;
        if self.descriptor.is_none() {
            return f.write_str("not recorded");
        }
        write!(f, "{} {}", self.calls, if self.calls == 1 { "call" } else { "calls" })?;
        if let Some(time) = totals.time {
            write!(f, ", {}", units::time(time.as_nanos() as f64))?;
        }
        match totals.cycles {
            Some(cycles) => write!(f, ", {} cycles", units::count(cycles as f64))?,
            None => f.write_str(", cycles unavailable")?,
        }
        match totals.flops {
            Some(flops) if totals.declared => {
                write!(f, ", {} flops declared", units::count(flops))?
            }
            Some(flops) => write!(f, ", {} flops", units::count(flops))?,
            None => f.write_str(", flops unavailable")?,
        }
        totals.mflops().map_or(Ok(()), |rate| write!(f, ", {} MFLOP/s", units::number(rate)))
    }
}
