//! A set of events that are in its type.

use std::fmt;
use std::marker::PhantomData;

use super::Error;
use super::meter::{Meter, Reading};
use super::tuples::{At, Contains, Events, MOST_EVENTS};
use crate::event::Event;
use crate::source::simulator;

/// Exact counts of events on this thread, between a start and a stop. It has no row in the report.
///
/// ```
/// # mod hwc { pub use hwc_runtime::{event::names as events, record::*}; }
/// use hwc::events::{PAGE_FAULTS, WALL_TIME};
///
/// # if cfg!(target_os = "linux") {
/// let mut set = hwc::EventSet::new((WALL_TIME, PAGE_FAULTS))?;
/// set.start()?;
/// let touched = vec![1_u8; 1 << 20];
/// set.stop()?;
/// assert_eq!(set.get(PAGE_FAULTS), set.at::<1>());
/// println!("{set}"); // WALL_TIME=412007 PAGE_FAULTS=257
/// # }
/// # Ok::<(), hwc::Error>(())
/// ```
#[derive(Debug)]
pub struct EventSet<T: Events> {
    meter: Meter,
    /// As of the last stop.
    counts: [u64; MOST_EVENTS],
    events: PhantomData<T>,
}

impl<T: Events> EventSet<T> {
    /// A stopped set, unless an event cannot be counted or they do not all fit the counters.
    pub fn new(_events: T) -> Result<Self, Error> {
        // `hwc simulate` looks for these in the executable.
        std::hint::black_box(const { simulator::marks(T::ALL) });
        let meter = Meter::of_events(T::ALL)?;
        meter.fits()?;
        Ok(Self { meter, counts: [0; MOST_EVENTS], events: PhantomData })
    }

    /// Starts counting from zero.
    #[inline(always)]
    pub fn start(&mut self) -> Result<(), Error> {
        if self.meter.is_running() {
            return Err(Error::AlreadyRunning);
        }
        self.meter.start();
        if self.meter.is_running() { Ok(()) } else { Err(Error::Reentered) }
    }

    /// Stops counting. The counts stay until the next start or reset.
    #[inline(always)]
    pub fn stop(&mut self) -> Result<(), Error> {
        if !self.meter.is_running() {
            return Err(Error::NotRunning);
        }
        self.meter.stop(0.0);
        self.keep_counts()
    }

    #[inline(never)]
    fn keep_counts(&mut self) -> Result<(), Error> {
        let (counts, short) =
            self.meter.take(|reading| counts(T::ALL, reading)).ok_or(Error::Reentered)?;
        self.counts = counts;
        short.map_or(Ok(()), |event| Err(Error::Interrupted(event)))
    }

    /// Sets the counts to zero. A running set goes on from there.
    #[inline(always)]
    pub fn reset(&mut self) -> Result<(), Error> {
        let was_running = self.meter.is_running();
        self.meter.stop(0.0);
        self.meter.take(|_| ());
        self.counts = [0; MOST_EVENTS];
        if was_running { self.start() } else { Ok(()) }
    }

    /// The count of one of the set's events: so far, if the set is running.
    pub fn get<E, Place>(&self, _event: E) -> u64
    where
        T: Contains<E, Place>,
    {
        self.current()[T::INDEX]
    }

    /// The count of the event at index `I`.
    pub fn at<const I: usize>(&self) -> u64
    where
        T: At<I>,
    {
        self.current()[I]
    }

    /// The events, in order.
    pub fn events(&self) -> &'static [Event] {
        T::ALL
    }

    fn current(&self) -> [u64; MOST_EVENTS] {
        let live =
            self.meter.is_running().then(|| self.meter.read(|reading| counts(T::ALL, reading).0));
        live.flatten().unwrap_or(self.counts)
    }
}

/// The counts, and the first event whose count is short.
fn counts(events: &[Event], reading: &Reading) -> ([u64; MOST_EVENTS], Option<Event>) {
    let (mut counts, mut short) = ([0; MOST_EVENTS], None);
    for (slot, &event) in counts.iter_mut().zip(events) {
        let (count, is_whole) = reading.count(event).unwrap_or((0, false));
        *slot = count;
        short = short.or((!is_whole).then_some(event));
    }
    (counts, short)
}

/// `PAPI_TOT_INS=120 PAPI_TOT_CYC=95`
impl<T: Events> fmt::Display for EventSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (event, count)) in T::ALL.iter().zip(self.current()).enumerate() {
            write!(f, "{}{event}={count}", if index == 0 { "" } else { " " })?;
        }
        Ok(())
    }
}
