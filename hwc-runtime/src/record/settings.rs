//! What the environment asks for, and so what a scope counts.

use std::sync::OnceLock;

use super::catalog::{self, Options, Role};
use super::{registry, thread};
use crate::env;
use crate::event::{Event, Preset};
use crate::heap::{self, List};
use crate::source::{self, CounterSet, simulator};

pub const CYCLES: Event = Event::Preset(Preset::PAPI_TOT_CYC);
pub const INSTRUCTIONS: Event = Event::Preset(Preset::PAPI_TOT_INS);
pub const FLOPS: Event = Event::Preset(Preset::PAPI_FP_OPS);

static SETTINGS: OnceLock<Settings> = OnceLock::new();

struct Settings {
    /// `HWC_DISABLE`.
    disabled: bool,
    /// `HWC_EVENTS`.
    events: &'static [Event],
}

/// Reads the environment, the first time.
pub fn load() {
    SETTINGS.get_or_init(|| {
        let is_no = |value: &str| {
            ["0", "false", "no", "off"].iter().any(|no| no.eq_ignore_ascii_case(value))
        };
        let names = env::var(c"HWC_EVENTS").unwrap_or_default();
        Settings {
            disabled: env::var(c"HWC_DISABLE").is_some_and(|value| !is_no(value)),
            events: heap::collect(Event::parse_list(names)).leak(),
        }
    });
}

/// Whether scopes are recorded. `None` if this is hwc's first use and interrupts itself.
pub fn is_recording() -> Option<bool> {
    if !cfg!(feature = "enabled") {
        return Some(false);
    }
    if SETTINGS.get().is_none() {
        thread::locking(|_| registry::begin())?;
    }
    SETTINGS.get().map(|settings| !settings.disabled)
}

/// How a scope that names these events is measured. A meter counts just those.
pub fn options(role: Role, named: &[Event], declares: [bool; 2]) -> Options {
    let everywhere =
        SETTINGS.get().filter(|_| role != Role::Meter).map_or(&[][..], |all| all.events);
    let defaults: &[Event] = if named.is_empty() && everywhere.is_empty() && !simulator::active() {
        &Event::DEFAULT
    } else {
        &[]
    };
    let mut events = heap::list();
    add_new(&mut events, &mut named.iter().chain(everywhere).chain(defaults).copied());
    if role != Role::Meter && simulator::active() {
        add_simulated(&mut events);
    }
    let lanes: CounterSet =
        events.iter().filter_map(|&event| source::resolve(event).ok()).collect();
    let flops = events.contains(&FLOPS).then(|| source::resolve(FLOPS).ok()).flatten();
    let flops_lane = flops.filter(|lanes| lanes.len() == 1).and_then(|lanes| lanes.iter().next());
    let mut catalog = catalog::lock();
    Options { role, events: catalog.events(&events), set: catalog.set(lanes), flops_lane, declares }
}

fn add_new(events: &mut List<Event>, more: &mut dyn Iterator<Item = Event>) {
    for event in more.map(canonical) {
        if event != Event::WallTime && !events.contains(&event) {
            events.push(event);
        }
    }
}

fn add_simulated(events: &mut List<Event>) {
    let mut unasked = source::background_events(events);
    add_new(events, &mut unasked);
}

/// An event under the name that reports show, however it was typed.
pub fn canonical(event: Event) -> Event {
    if let Event::Named(name) = event { Event::parse(name) } else { event }
}
