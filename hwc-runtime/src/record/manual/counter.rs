//! A category that is started and stopped by hand.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::meter::{Meter, Reading};
use crate::event::Event;
use crate::number::Number;
use crate::record::ledger::stats::FLOPS;
use crate::record::site::prepare;
use crate::record::{registry, settings};
use crate::report::{harmless, units};
use crate::source::allocator;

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
    meter: Option<Meter>,
    calls: u64,
    /// What the running interval has declared.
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
        let (name, location) = (name.as_ref(), Location::caller());
        let meter = match settings::is_recording() {
            Some(false) => None,
            _ => Meter::of_category(name, location, events),
        };
        Self {
            name: allocator::paused(|| name.to_owned()),
            meter,
            calls: 0,
            flops: 0.0,
            declares: false,
        }
    }

    /// Begins a call.
    #[inline]
    pub fn start(&mut self) {
        match &mut self.meter {
            Some(meter) if meter.is_running() => note_misuse(meter, 0),
            Some(meter) => {
                self.calls += 1;
                meter.start();
            }
            None => {}
        }
    }

    /// Ends the call.
    #[inline]
    pub fn stop(&mut self) {
        match &mut self.meter {
            Some(meter) if meter.is_running() => meter.stop(std::mem::take(&mut self.flops)),
            Some(meter) => note_misuse(meter, 1),
            None => {}
        }
    }

    /// Declares flops: of the running call, or else of the calls so far.
    #[inline]
    pub fn add_flops(&mut self, flops: impl Number) {
        self.declares = true;
        match &self.meter {
            Some(meter) if meter.is_running() => self.flops += flops.to_f64(),
            Some(meter) => meter.add_flops(flops.to_f64()),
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
        self.meter.as_ref()?.read(|reading| reading.whole_count(event))?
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
        let totals = |reading: &Reading| {
            let declared = reading.0.work[FLOPS] + self.flops;
            let counted = reading.whole_count(settings::FLOPS).filter(|_| !self.declares);
            Totals {
                time: reading.time(),
                cycles: reading.whole_count(settings::CYCLES),
                flops: counted.map(|flops| flops as f64).or((declared > 0.0).then_some(declared)),
                declared: counted.is_none(),
            }
        };
        self.meter.as_ref().and_then(|meter| meter.read(totals)).unwrap_or_default()
    }
}

impl Totals {
    fn mflops(&self) -> Option<f64> {
        Some(self.flops? / self.time.filter(|time| !time.is_zero())?.as_secs_f64() / 1e6)
    }
}

#[cold]
fn note_misuse(meter: &Meter, kind: usize) {
    prepare(|_| registry::lock().misuses.entry(meter.point()).or_default()[kind] += 1);
}

impl Drop for Counter {
    fn drop(&mut self) {
        if let Some(meter) = &mut self.meter {
            meter.stop(self.flops);
        }
    }
}

/// `FFT: 3 calls, 1.20 ms, 4.10 M cycles, 3.00 M flops, 2,500 MFLOP/s`
impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let totals = self.totals();
        write!(f, "{}: ", harmless(&self.name))?;
        if self.meter.is_none() {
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
