//! Which events a scope counts, given those that it names and the environment.

use crate::event::{Event, Preset};
use crate::heap::{self, List};
use crate::process::settings;
use crate::source::{self, CounterSet};
use crate::tree::catalog;
use crate::tree::descriptor::{Options, Role};

pub const CYCLES: Event = Event::Preset(Preset::PAPI_TOT_CYC);
pub const INSTRUCTIONS: Event = Event::Preset(Preset::PAPI_TOT_INS);
pub const FLOPS: Event = Event::Preset(Preset::PAPI_FP_OPS);

/// Completes `options` for a scope that names these events. An interval counts just those. It is
/// for hwc's own work only.
pub fn with_events(mut options: Options, named: &[Event]) -> Options {
    let events = events(&mut options, named);
    for &event in &events {
        let counters = options.resolve(event).unwrap_or(CounterSet::EMPTY);
        options.counters |= counters;
        if event == FLOPS && counters.len() == 1 {
            options.flops_counter = counters.iter().next();
        }
    }
    options.events = catalog::lock().events(&events);
    options
}

/// The named events, and those that the scope gets unasked.
fn events(options: &mut Options, named: &[Event]) -> List<Event> {
    let mut events = heap::list();
    add_new(&mut events, &mut named.iter().copied());
    if options.role != Role::Interval {
        let everywhere = settings::load().events;
        add_new(&mut events, &mut everywhere.iter().copied());
        let background = heap::collect(source::background_events(&events));
        options.has_default_events =
            named.is_empty() && everywhere.is_empty() && background.is_empty();
        let unasked: &[Event] =
            if options.has_default_events { &Event::DEFAULT } else { &background };
        add_new(&mut events, &mut unasked.iter().copied());
        // Only their CPU time says how many of the threads were busy.
        let needs_cpu_time = options.all_threads && settings::load().has_time;
        add_new(&mut events, &mut needs_cpu_time.then_some(Event::CpuTime).into_iter());
    }
    events
}

fn add_new(events: &mut List<Event>, more: &mut dyn Iterator<Item = Event>) {
    for event in more.map(canonical) {
        if event != Event::WallTime && !events.contains(&event) {
            events.push(event);
        }
    }
}

/// An event under the name that reports show, however it was typed.
pub fn canonical(event: Event) -> Event {
    if let Event::Named(name) = event { Event::parse(name) } else { event }
}
