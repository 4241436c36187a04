//! A set of events that are in its type.

use std::fmt;
use std::marker::PhantomData;

use super::Error;
use super::interval::Interval;
use super::tuples::{At, Contains, Events, MOST_EVENTS};
use crate::event::Event;
use crate::source::{self, own_code};

/// The counts of a set of events.
pub struct Counts<T: Events> {
    values: [u64; MOST_EVENTS],
    events: PhantomData<fn() -> T>,
}

/// Runs `work`, and gives its value with the exact counts of `events` on this thread.
///
/// Other threads, such as tests that run beside this one, are not counted. It fails, with the
/// cause and the remedy, if an event cannot be counted all the way; `work` does not run if that is
/// known beforehand. It makes no row in the report.
///
/// ```
/// # mod hwc { pub use hwc_runtime::{event::names as events, record::*, source::CountingAllocator}; }
/// use hwc::events::ALLOCATIONS;
///
/// #[global_allocator]
/// static ALLOCATOR: hwc::CountingAllocator = hwc::CountingAllocator::system();
///
/// # fn main() -> Result<(), hwc::Error> {
/// # if cfg!(feature = "enabled") {
/// let (sum, counts) = hwc::measure(ALLOCATIONS, || (1..=100).sum::<u32>())?;
/// assert_eq!((sum, counts.get(ALLOCATIONS)), (5050, 0));
/// # }
/// # Ok(())
/// # }
/// ```
#[inline]
pub fn measure<T: Events, R>(events: T, work: impl FnOnce() -> R) -> Result<(R, Counts<T>), Error> {
    let mut set = EventSet::new(events)?;
    set.start()?;
    // The optimiser must not move the work to before the start, or to after the stop.
    let value = std::hint::black_box(std::hint::black_box(work)());
    set.stop()?;
    Ok((value, set.counts))
}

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
    interval: Interval,
    /// As of the last stop.
    counts: Counts<T>,
}

impl<T: Events> EventSet<T> {
    own_code! {
        /// A stopped set, unless an event cannot be counted or they do not all fit the counters.
        pub fn new(_events: T) -> Result<Self, Error> {
            // `hwc simulate` looks for these in the executable.
            std::hint::black_box(const { source::marks(T::ALL) });
            Ok(Self { interval: Interval::new(T::ALL, true)?, counts: Counts::ZERO })
        }

        fn keep_counts(&mut self) -> Result<(), Error> {
            let (counts, short) = self.read().ok_or(Error::Reentered)?;
            self.counts = counts;
            short.map_or(Ok(()), |event| Err(Error::Interrupted(event)))
        }

        /// Sets the counts to zero. A running set goes on from there.
        pub fn reset(&mut self) -> Result<(), Error> {
            let was_running = self.interval.stop();
            self.counts = Counts::ZERO;
            if was_running { self.interval.start() } else { Ok(()) }
        }

        /// The counts: so far, if the set is running.
        pub fn counts(&self) -> Counts<T> {
            let so_far = self.interval.is_running().then(|| self.read()).flatten();
            so_far.map_or(self.counts, |(counts, _)| counts)
        }
    }

    /// Starts counting from zero.
    #[inline(always)]
    pub fn start(&mut self) -> Result<(), Error> {
        self.interval.start()
    }

    /// Stops counting. The counts stay until the next start or reset.
    #[inline(always)]
    pub fn stop(&mut self) -> Result<(), Error> {
        if self.interval.stop() { self.keep_counts() } else { Err(Error::NotRunning) }
    }

    /// The count of one of the set's events: so far, if the set is running.
    pub fn get<E, Place>(&self, event: E) -> u64
    where
        T: Contains<E, Place>,
    {
        self.counts().get(event)
    }

    /// The count of the event at index `I`.
    pub fn at<const I: usize>(&self) -> u64
    where
        T: At<I>,
    {
        self.counts().at::<I>()
    }

    /// The events, in order.
    pub fn events(&self) -> &'static [Event] {
        T::ALL
    }

    /// The counts, and the first event that did not count all the time.
    fn read(&self) -> Option<(Counts<T>, Option<Event>)> {
        self.interval.read(|read| {
            let (mut counts, mut short) = (Counts::ZERO, None);
            for (value, &event) in counts.values.iter_mut().zip(T::ALL) {
                match read.as_ref().and_then(|read| read.count(event)) {
                    Some(count) => *value = count,
                    None => short = short.or(Some(event)),
                }
            }
            (counts, short)
        })
    }
}

impl<T: Events> Counts<T> {
    const ZERO: Self = Self { values: [0; MOST_EVENTS], events: PhantomData };

    /// The count of one of the events.
    pub fn get<E, Place>(&self, _event: E) -> u64
    where
        T: Contains<E, Place>,
    {
        self.values[T::INDEX]
    }

    /// The count of the event at index `I`.
    pub fn at<const I: usize>(&self) -> u64
    where
        T: At<I>,
    {
        self.values[I]
    }
}

impl<T: Events> Clone for Counts<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Events> Copy for Counts<T> {}

/// `PAPI_TOT_INS=120 PAPI_TOT_CYC=95`
impl<T: Events> fmt::Display for Counts<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (event, count)) in T::ALL.iter().zip(self.values).enumerate() {
            write!(f, "{}{event}={count}", if index == 0 { "" } else { " " })?;
        }
        Ok(())
    }
}

impl<T: Events> fmt::Debug for Counts<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T: Events> fmt::Display for EventSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.counts().fmt(f)
    }
}
