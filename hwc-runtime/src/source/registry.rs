//! Which source counts each event, decided once per process.

use std::sync::OnceLock;

use super::backend::Backend;
use super::counter_id::{CounterId, CounterSet, MAX_COUNTERS};
use super::perf::{Encoding, Encodings, Linux, Pmu, SharedPmu};
use super::{Threads, Unavailable, meter, papi};
use crate::event::{Event, Preset};
use crate::heap::{self, Boxed, Map};
use crate::lock::{Guard, Lock};

/// This process's sources.
#[inline]
pub(super) fn sources() -> &'static Sources {
    static SOURCES: Sources = Sources::new(SharedPmu::new(&Linux, None));
    #[cfg(test)]
    if let Some(fake) = FAKE_SOURCES.get() {
        return fake;
    }
    &SOURCES
}

/// Lets a test in a process of its own run the whole library over a fake kernel.
#[cfg(test)]
pub(super) static FAKE_SOURCES: OnceLock<&'static Sources> = OnceLock::new();

/// Where a counter's count comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// A slot of one of [`meter::ALL`].
    Meter {
        source: usize,
        slot: usize,
    },
    Perf(Encoding, Threads),
    Papi {
        slot: usize,
        is_calibrated: bool,
    },
}

/// What an event is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Use {
    /// A scope names it, and counts these threads.
    Named(Threads),
    /// It is one of [`Event::DEFAULT`], and nothing names it.
    Default,
}

type Resolved = Map<(Event, Use), Result<CounterSet, Unavailable>>;

/// The state that all threads share. No code takes one of its locks while holding the other, but
/// for [`freeze`](Self::freeze).
pub(super) struct Sources {
    resolved: Lock<Resolved>,
    /// By counter. They are set under the lock of `resolved`, and read with none.
    origins: [OnceLock<&'static Origin>; MAX_COUNTERS],
    pub pmu: SharedPmu,
}

impl Sources {
    pub const fn new(pmu: SharedPmu) -> Sources {
        let origins = [const { OnceLock::new() }; MAX_COUNTERS];
        Sources { resolved: Lock::new(heap::map()), origins, pmu }
    }

    pub fn resolve(&self, event: Event, purpose: Use) -> Result<CounterSet, Unavailable> {
        if let Some(known) = self.resolved.lock().get(&(event, purpose)) {
            return *known;
        }
        let found = match purpose {
            Use::Named(threads) => self.find(event, threads),
            Use::Default => self.find_default(event),
        };
        match found {
            Err(cause) if cause.is_passing() => Err(cause),
            found => *self.resolved.lock().entry((event, purpose)).or_insert(found),
        }
    }

    fn find(&self, event: Event, threads: Threads) -> Result<CounterSet, Unavailable> {
        let meters = meter::ALL.iter().enumerate().filter(|(_, meter)| meter.threads() == threads);
        for (source, meter) in meters {
            if let Some(slot) = meter.slot(event).transpose()? {
                return self.counter(Origin::Meter { source, slot }, None).map(CounterSet::from);
            }
        }
        match (event, Backend::from_env(), threads) {
            (Event::WallTime, ..) => Ok(CounterSet::EMPTY),
            (Event::Allocations | Event::AllocatedBytes, ..) => Err(Unavailable::OneThreadOnly),
            (_, Err(cause), _) => Err(cause),
            (_, Ok(Backend::Papi), Threads::All) => Err(Unavailable::OneThreadOnly),
            (_, Ok(Backend::Papi), _) => self.papi(event),
            (_, Ok(Backend::Perf), _) | (.., Threads::All) => self.perf(event, threads),
            (_, Ok(Backend::Auto), _) => self.perf(event, threads).or_else(|cause| {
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

    /// A default event is counted only if it fits beside the defaults before it. Multiplexing would
    /// cost every scope system calls, and leave short scopes with no count.
    fn find_default(&self, event: Event) -> Result<CounterSet, Unavailable> {
        let counters = self.resolve(event, Use::Named(Threads::Calling))?;
        let earlier = Event::DEFAULT.into_iter().take_while(|&other| other != event);
        let earlier: CounterSet = earlier.flat_map(|it| self.resolve(it, Use::Default)).collect();
        match self.fits(earlier | counters) {
            Err(cause) if cause.is_passing() => Err(cause),
            Err(cause) => Err(Unavailable::NoRoomByDefault {
                instead: self.flops_that_fit(),
                is_register_held: cause == Unavailable::NeverRuns,
            }),
            Ok(()) => Ok(counters),
        }
    }

    /// The best value for `HWC_EVENTS` that counts flops here with no multiplexing, or "".
    fn flops_that_fit(&self) -> &'static str {
        const LISTS: [&str; 5] = [
            "PAPI_TOT_CYC,PAPI_TOT_INS,PAPI_DP_OPS",
            "PAPI_TOT_INS,PAPI_FP_OPS",
            "PAPI_TOT_INS,PAPI_DP_OPS",
            "PAPI_FP_OPS",
            "PAPI_DP_OPS",
        ];
        let resolve = |event| self.resolve(event, Use::Named(Threads::Calling));
        let fits = |list: &&'static str| {
            let counters = Event::parse_list(list).map(resolve).collect::<Result<_, _>>();
            counters.and_then(|counters| self.fits(counters)).is_ok()
        };
        LISTS.into_iter().find(fits).unwrap_or("")
    }

    fn fits(&self, counters: CounterSet) -> Result<(), Unavailable> {
        let encodings = self.encodings(counters);
        match encodings.counters() {
            CounterSet::EMPTY => Ok(()),
            perf => self.pmu.lock()?.fits(&encodings, perf),
        }
    }

    fn papi(&self, event: Event) -> Result<CounterSet, Unavailable> {
        let origin =
            Origin::Papi { slot: papi::slot(event)?, is_calibrated: fixed_id(event).is_some() };
        self.counter(origin, None).map(CounterSet::from)
    }

    fn perf(&self, event: Event, threads: Threads) -> Result<CounterSet, Unavailable> {
        let parts = self.pmu.lock()?.encode(event)?;
        let id = fixed_id(event).filter(|_| parts.len() == 1 && threads == Threads::Calling);
        let counters = parts.iter().map(|&part| self.counter(Origin::Perf(part, threads), id));
        let counters = counters.collect::<Result<CounterSet, _>>()?;
        // A set cannot hold the same part of a recipe twice.
        if counters.len() == parts.len() { Ok(counters) } else { Err(Unavailable::DoNotFit) }
    }

    /// The counter with this origin, which gets the `fixed` id if that is free. Events that are
    /// counted in the same way share a counter.
    fn counter(&self, origin: Origin, fixed: Option<CounterId>) -> Result<CounterId, Unavailable> {
        let _only_writer = self.resolved.lock();
        let ids = (0..MAX_COUNTERS).map(CounterId::from_index);
        let is_free = |&id: &CounterId| self.origin(id).is_none();
        let id = fixed
            .filter(is_free)
            .or_else(|| ids.clone().find(|&id| self.origin(id) == Some(&origin)))
            .or_else(|| ids.skip(CounterId::FIXED).find(is_free))
            .ok_or(Unavailable::TooManyEvents)?;
        self.origins[id.index()].get_or_init(|| Boxed::leak(heap::boxed(origin)));
        Ok(id)
    }

    pub fn origin(&self, counter: CounterId) -> Option<&'static Origin> {
        self.origins[counter.index()].get().copied()
    }

    /// The encodings of those of `counters` that perf keeps.
    pub fn encodings(&self, counters: CounterSet) -> Encodings {
        let mut encodings = Encodings::new();
        for counter in counters.iter() {
            if let Some(&Origin::Perf(encoding, _)) = self.origin(counter) {
                encodings.insert(counter, encoding);
            }
        }
        encodings
    }

    /// See [`CounterId::is_calibrated`].
    pub fn is_calibrated(&self, counter: CounterId) -> bool {
        self.origin(counter).is_some_and(|origin| match *origin {
            Origin::Meter { source, slot } => meter::ALL[source].is_repeatable(slot),
            Origin::Papi { is_calibrated, .. } => is_calibrated,
            Origin::Perf(_, Threads::All) => false,
            Origin::Perf(encoding, _) => counter == CounterId::CYCLES || encoding.is_repeatable(),
        })
    }

    pub fn describe(&self, event: Event, threads: Threads) -> Description {
        let counters = self.resolve(event, Use::Named(threads));
        let Ok(counters) = counters else { return Description::default() };
        match counters.iter().last().and_then(|counter| self.origin(counter)) {
            None => Description::exact("clock"),
            Some(&Origin::Meter { source, .. }) => meter::ALL[source].describe(event),
            Some(Origin::Papi { .. }) => Description::exact("libpapi"),
            Some(&Origin::Perf(encoding, _)) => {
                let describe = self.pmu.lock().map(|mut pmu| pmu.describer(event, encoding));
                describe.map(|describe| describe()).unwrap_or_default()
            }
        }
    }

    pub fn freeze(&'static self) -> Frozen {
        Frozen { _locks: (papi::freeze(), self.resolved.lock(), self.pmu.freeze()) }
    }
}

/// The id that is kept for `event`, if it is cycles or instructions under any of their names.
fn fixed_id(event: Event) -> Option<CounterId> {
    match event {
        Event::Preset(Preset::PAPI_TOT_CYC) | Event::Named("cycles" | "cpu-cycles") => {
            Some(CounterId::CYCLES)
        }
        Event::Preset(Preset::PAPI_TOT_INS) | Event::Named("instructions") => {
            Some(CounterId::INSTRUCTIONS)
        }
        _ => None,
    }
}

/// Holds the sources' process-wide locks.
pub struct Frozen {
    _locks: (papi::Frozen, Guard<'static, Resolved>, Guard<'static, Pmu>),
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
