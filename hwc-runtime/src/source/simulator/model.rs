//! The simulator's cache and branch models, and how an executable asks for them.

use std::fmt;

use super::tally::{are_alike, tally};
use crate::event::Event;

/// A part of the simulator that slows it, and so runs only if some event needs it. It should start
/// with the program, since its misses depend on all that ran before a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// Three levels of cache.
    Cache,
    /// A branch predictor.
    Branch,
}

/// Bytes that are in an executable only if one of its scopes needs a [`Model`].
pub type Marks = [Option<&'static [u8; 27]>; 2];

impl Model {
    /// Every model.
    pub const ALL: [Model; 2] = [Model::Cache, Model::Branch];

    /// Its place in a set of models.
    pub const fn bit(self) -> u64 {
        1 << self as u64
    }

    /// The model that an event, or a group such as `@cache`, needs.
    #[inline]
    pub const fn of(event: Event) -> Option<Model> {
        if let Event::Named(name) = event {
            let name = name.trim_ascii();
            if are_alike(name, "@cache") || are_alike(name, "@memory") {
                return Some(Model::Cache);
            } else if are_alike(name, "@branch") {
                return Some(Model::Branch);
            }
        }
        match tally(event) {
            Ok(tally) => tally.model(),
            Err(_) => None,
        }
    }

    /// What the command looks for in an executable. Inlining keeps it out of this crate's code.
    #[inline]
    pub const fn mark(self) -> &'static [u8; 27] {
        match self {
            Model::Cache => b"\x01hwc asks for cache model\x02\x03",
            Model::Branch => b"\x01hwc asks for branch model\x02",
        }
    }
}

/// The marks of the models that `events` need, for a scope's static to point to. Call it at
/// compile time only: a call at run time puts every mark in the executable.
#[inline]
pub const fn marks(mut events: &[Event]) -> Marks {
    let mut marks = [None; 2];
    while let [event, rest @ ..] = events {
        if let Some(model) = Model::of(*event) {
            marks[model as usize] = Some(model.mark());
        }
        events = rest;
    }
    marks
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Model::Cache => "cache",
            Model::Branch => "branch",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Preset;

    #[test]
    fn only_events_that_need_a_model_leave_its_mark() {
        let (cache, branch) = (Some(Model::Cache.mark()), Some(Model::Branch.mark()));
        assert_eq!(marks(&[Event::WallTime, Event::Preset(Preset::PAPI_FP_OPS)]), [None, None]);
        assert_eq!(marks(&[Event::Named("r01c7"), Event::Named(" papi_l1_dcm ")]), [cache, None]);
        let both = [Event::Named("Branch-Misses"), Event::Named("cache-misses")];
        assert_eq!(marks(&both), [cache, branch]);
        assert_eq!(marks(&[Event::Named("@flops"), Event::Named("@Memory")]), [cache, None]);
    }
}
