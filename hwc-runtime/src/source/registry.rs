//! Which source counts each event, decided once per process.

use super::backend::Backend;
use super::counter_id::{CounterId, CounterSet, MAX_COUNTERS};
use super::meter;
use super::perf::{Linux, Pmu, Spec};
use super::{Threads, Unavailable, papi};
use crate::event::{Event, names};
use crate::heap::{self, List, Map};
use crate::lock::{Guard, Lock};

/// This process's sources. Tests make others, over a fake kernel.
pub(super) static SOURCES: Sources = Sources::new(Pmu::new(&Linux, None));

/// Where a lane's count comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// A slot of one of [`meter::ALL`].
    Meter {
        source: usize,
        slot: usize,
    },
    Perf(Spec),
    Papi {
        slot: usize,
        is_repeatable: bool,
    },
}

impl Origin {
    pub fn is_repeatable(&self) -> bool {
        match *self {
            Origin::Meter { source, slot } => meter::ALL[source].is_repeatable(slot),
            Origin::Papi { is_repeatable, .. } => is_repeatable,
            Origin::Perf(spec) => spec.is_repeatable(),
        }
    }
}

struct Registry {
    lanes: List<Origin>,
    events: Map<(Event, Threads), Result<CounterSet, Unavailable>>,
}

/// The state that all threads share. No code takes one of its locks while holding the other, but
/// for [`freeze`](Self::freeze).
pub(super) struct Sources {
    registry: Lock<Registry>,
    pub pmu: Lock<Pmu>,
}

impl Sources {
    pub const fn new(pmu: Pmu) -> Sources {
        let registry = Registry { lanes: heap::list(), events: heap::map() };
        Sources { registry: Lock::new(registry), pmu: Lock::new(pmu) }
    }

    pub fn resolve(&self, event: Event, threads: Threads) -> Result<CounterSet, Unavailable> {
        if let Some(known) = self.registry.lock().events.get(&(event, threads)) {
            return *known;
        }
        match self.find(event, threads) {
            Err(cause) if cause.is_passing() => Err(cause),
            found => *self.registry.lock().events.entry((event, threads)).or_insert(found),
        }
    }

    fn find(&self, event: Event, threads: Threads) -> Result<CounterSet, Unavailable> {
        for (source, meter) in
            meter::ALL.iter().enumerate().filter(|(_, it)| it.threads() == threads)
        {
            if let Some(slot) = meter.slot(event).transpose()? {
                return self.lane(Origin::Meter { source, slot }).map(CounterSet::from);
            }
        }
        if event == Event::WallTime {
            return Ok(CounterSet::EMPTY);
        }
        if threads == Threads::All {
            return Err(Unavailable::OneThreadOnly);
        }
        match Backend::from_env()? {
            Backend::Perf => self.perf(event),
            Backend::Papi => self.papi(event),
            Backend::Auto => self.perf(event).or_else(|cause| {
                if !cause.is_missing_recipe() {
                    return Err(cause);
                }
                // libpapi's cause is the better one only for a name that is its own.
                self.papi(event).map_err(|theirs| match (cause, theirs) {
                    (Unavailable::UnknownName(_), Unavailable::Papi(_)) => theirs,
                    _ => cause,
                })
            }),
        }
    }

    fn papi(&self, event: Event) -> Result<CounterSet, Unavailable> {
        let is_repeatable = event == names::PAPI_TOT_INS.into();
        self.lane(Origin::Papi { slot: papi::slot(event)?, is_repeatable }).map(CounterSet::from)
    }

    fn perf(&self, event: Event) -> Result<CounterSet, Unavailable> {
        let specs = self.pmu.lock().lanes(event)?;
        let lanes = specs.iter().map(|&spec| self.lane(Origin::Perf(spec)));
        let lanes = lanes.collect::<Result<CounterSet, _>>()?;
        // A set cannot hold the same part of a recipe twice.
        if lanes.len() == specs.len() { Ok(lanes) } else { Err(Unavailable::DoNotFit) }
    }

    /// Events that are counted in the same way share a lane.
    fn lane(&self, origin: Origin) -> Result<CounterId, Unavailable> {
        let lanes = &mut self.registry.lock().lanes;
        let index = lanes.iter().position(|known| *known == origin).unwrap_or(lanes.len());
        if index == MAX_COUNTERS {
            return Err(Unavailable::TooManyEvents);
        }
        if index == lanes.len() {
            lanes.push(origin);
        }
        Ok(CounterId::from_index(index))
    }

    pub fn origin(&self, lane: CounterId) -> Option<Origin> {
        self.registry.lock().lanes.get(lane.index()).copied()
    }

    pub fn describe(&self, event: Event, threads: Threads) -> Description {
        let Ok(lanes) = self.resolve(event, threads) else { return Description::default() };
        match lanes.iter().last().and_then(|lane| self.origin(lane)) {
            None => Description::exact("clock"),
            Some(Origin::Meter { source, .. }) => meter::ALL[source].describe(event),
            Some(Origin::Papi { .. }) => Description::exact("libpapi"),
            Some(Origin::Perf(spec)) => {
                let describe = self.pmu.lock().describer(event, spec);
                describe()
            }
        }
    }

    pub fn freeze(&'static self) -> Frozen {
        Frozen { _locks: (papi::freeze(), self.registry.lock(), self.pmu.lock()) }
    }
}

/// Holds the sources' process-wide locks.
pub struct Frozen {
    _locks: (papi::Frozen, Guard<'static, Registry>, Guard<'static, Pmu>),
}

/// How an event is counted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    /// The source, and its recipe if it has one. Counts taken by different methods do not compare.
    pub method: String,
    /// Why the count is known to differ from what the event's name promises.
    pub inexact: Option<&'static str>,
    /// Why some kind of core does not count it. The time spent there must not be scaled for.
    pub partial: Option<&'static str>,
    /// Whether `hwc simulate` counts it.
    pub simulated: bool,
}

impl Description {
    pub(super) fn exact(method: impl Into<String>) -> Description {
        Description { method: method.into(), ..Description::default() }
    }
}
