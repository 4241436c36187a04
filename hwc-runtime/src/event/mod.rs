//! What can be counted, and how each CPU counts it.
//!
//! An [`Event`] is a name. A [`Recipe`] is the weighted sum of kernel events that gives it on one
//! kind of core. Only what makes a message allocates.

mod cpu;
mod custom;
pub(crate) mod detect;
mod group;
mod perf_names;
mod preset;
mod recipe;
mod sum;
pub(crate) mod sysfs;
mod tables;

use std::fmt;

pub use cpu::{CoreClass, CoreKind, Cpu, CpuId};
pub use custom::CustomRecipes;
pub use group::Group;
pub use preset::{Preset, names};
pub use recipe::{NoRecipe, Origin, Recipe, Term, perf_type, recipe};
pub use sum::RecipeFault;

/// Something that a scope can count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// `WALL_TIME`.
    WallTime,
    /// `CPU_TIME`.
    CpuTime,
    /// `PAGE_FAULTS`.
    PageFaults,
    /// `CONTEXT_SWITCHES`.
    ContextSwitches,
    /// `ALLOCATIONS`.
    Allocations,
    /// `ALLOCATED_BYTES`.
    AllocatedBytes,
    /// One of PAPI's presets.
    Preset(Preset),
    /// One of perf's names, an event of a [`Group`], a raw code, a name from `HWC_RECIPES`, or one of libpapi's.
    Named(&'static str),
}

impl Event {
    /// What a scope counts if neither it nor `HWC_EVENTS` names an event.
    pub const DEFAULT: [Event; 3] = [
        Event::Preset(Preset::PAPI_TOT_CYC),
        Event::Preset(Preset::PAPI_TOT_INS),
        Event::Preset(Preset::PAPI_FP_OPS),
    ];

    /// The event that `text` names, without regard to surrounding space or, for the names that
    /// hwc knows, letter case.
    pub fn parse(text: &'static str) -> Event {
        let text = text.trim();
        Event::known(text).unwrap_or(Event::Named(text))
    }

    /// The events in a list such as `HWC_EVENTS`, which commas, semicolons or spaces divide. The
    /// name of a [`Group`] stands for its events.
    pub fn parse_list(text: &'static str) -> impl Iterator<Item = Event> {
        let names = text.split(|c: char| c == ',' || c == ';' || c.is_whitespace());
        names.filter(|name| !name.is_empty()).flat_map(|name| {
            let group = Group::named(name).map(|group| group.events);
            group.into_iter().flatten().copied().chain(group.is_none().then(|| Event::parse(name)))
        })
    }

    /// The event of this name among [`Event::all`], in any letter case.
    pub fn known(name: &str) -> Option<Event> {
        Event::all().find(|event| event.name().eq_ignore_ascii_case(name))
    }

    /// Every event that hwc knows by name: its own, PAPI's presets, the groups', then perf's.
    pub fn all() -> impl Iterator<Item = Event> {
        let builtin = preset::BUILTIN.iter().map(|&(event, _)| event);
        let perf = perf_names::ALL.iter().map(|known| Event::Named(known.name));
        let of_groups = group::EVENTS.iter().map(|&(name, _)| Event::Named(name));
        builtin.chain(Preset::ALL.iter().copied().map(Event::Preset)).chain(of_groups).chain(perf)
    }

    /// The name that reports show.
    pub const fn name(self) -> &'static str {
        match self {
            Event::WallTime => names::WALL_TIME.name(),
            Event::CpuTime => names::CPU_TIME.name(),
            Event::PageFaults => names::PAGE_FAULTS.name(),
            Event::ContextSwitches => names::CONTEXT_SWITCHES.name(),
            Event::Allocations => names::ALLOCATIONS.name(),
            Event::AllocatedBytes => names::ALLOCATED_BYTES.name(),
            Event::Preset(preset) => preset.name(),
            Event::Named(name) => name,
        }
    }

    /// The code that PAPI gives the event, if it is a preset.
    pub const fn code(self) -> Option<u32> {
        match self {
            Event::Preset(preset) => Some(preset.code()),
            _ => None,
        }
    }

    /// What the event counts, in one sentence, if hwc knows it by name.
    pub fn meaning(self) -> Option<&'static str> {
        match self {
            Event::Preset(preset) => Some(preset.meaning()),
            Event::Named(name) => {
                let of_group = group::EVENTS.iter().find(|known| known.0 == name);
                of_group.map(|known| known.1).or(perf_names::find(name).map(|known| known.meaning))
            }
            _ => preset::BUILTIN.iter().find(|(event, _)| *event == self).map(|entry| entry.1),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An event that is a type of its own, so that a set of them can be checked at compile time.
pub trait TypedEvent: Copy {
    /// The event that the type stands for.
    const EVENT: Event;
}

impl<E: TypedEvent> From<E> for Event {
    fn from(_: E) -> Event {
        E::EVENT
    }
}
