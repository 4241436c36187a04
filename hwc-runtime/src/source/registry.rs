//! Which source counts each event, decided once per process.

use super::lane::{Lane, LaneSet, MAX_LANES};
use super::meter::Slots;
use super::{Unavailable, meter};
use crate::event::Event;
use crate::heap::{self, List, Map};
use crate::lock::{Guard, Lock};

static REGISTRY: Lock<Registry> = Lock::new(Registry { lanes: heap::list(), events: heap::map() });

/// Where a lane's count comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// A slot of one of [`meter::ALL`].
    Meter { source: usize, slot: usize },
}

pub(super) struct Registry {
    lanes: List<Origin>,
    events: Map<Event, Result<LaneSet, Unavailable>>,
}

impl Registry {
    fn lane(&mut self, origin: Origin, repeatable: bool) -> Result<Lane, Unavailable> {
        if let Some(index) = self.lanes.iter().position(|known| *known == origin) {
            return Ok(Lane::from_index(index));
        }
        if self.lanes.len() == MAX_LANES {
            return Err(Unavailable::TooManyEvents);
        }
        let lane = Lane::from_index(self.lanes.len());
        lane.set_repeatable(repeatable);
        self.lanes.push(origin);
        Ok(lane)
    }
}

/// The lanes whose sum is `event`, or why it cannot be counted. `WALL_TIME` needs none.
pub fn resolve(event: Event) -> Result<LaneSet, Unavailable> {
    if let Some(known) = REGISTRY.lock().events.get(&event) {
        return *known;
    }
    let found = find(event);
    *REGISTRY.lock().events.entry(event).or_insert(found)
}

fn find(event: Event) -> Result<LaneSet, Unavailable> {
    for (source, meter) in meter::ALL.iter().enumerate() {
        if let Some(slots) = meter.slots(event).transpose()? {
            let slots = (0..Slots::BITS as usize).filter(|slot| slots >> slot & 1 == 1);
            let mut registry = REGISTRY.lock();
            return slots
                .map(|slot| {
                    registry.lane(Origin::Meter { source, slot }, meter.is_repeatable(slot))
                })
                .collect();
        }
    }
    if event == Event::WallTime {
        return Ok(LaneSet::EMPTY);
    }
    Err(Unavailable::NotLinux)
}

pub(super) fn origin(lane: Lane) -> Option<Origin> {
    REGISTRY.lock().lanes.get(lane.index()).copied()
}

pub(super) fn freeze() -> Guard<'static, Registry> {
    REGISTRY.lock()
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

/// How `event` is counted; the method is empty if it is not. For reports: this allocates.
pub fn describe(event: Event) -> Description {
    let Ok(lanes) = resolve(event) else { return Description::default() };
    match lanes.iter().next().and_then(origin) {
        None => Description::exact("clock"),
        Some(Origin::Meter { source, .. }) => meter::ALL[source].describe(event),
    }
}
