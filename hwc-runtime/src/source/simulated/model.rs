//! Valgrind's cache and branch models, and how an executable asks for them.

use std::fmt;

use super::tally;
use crate::event::Event;

/// A part of Valgrind that slows it several times over, and must be chosen before it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// Two levels of cache.
    Cache,
    /// A branch predictor.
    Branch,
}

/// Bytes that are in an executable only if one of its scopes needs a [`Model`].
pub type Mark = Option<&'static [u8; 27]>;

impl Model {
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
pub const fn marks(mut events: &[Event]) -> [Mark; 2] {
    let mut marks = [None; 2];
    while let [event, rest @ ..] = events {
        if let Ok(tally) = tally(*event)
            && let Some(model) = tally.model()
        {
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

/// A modelled cache. It is the same on every machine, so that profiles can be compared; Valgrind's
/// own guess at the last level is wrong in guests.
#[derive(Clone, Copy, Debug)]
pub struct Cache {
    /// Its size.
    pub bytes: u32,
    /// Its associativity.
    pub ways: u32,
    /// The size of a line.
    pub line: u32,
}

impl Cache {
    /// Each of the instruction and data caches.
    pub const FIRST_LEVEL: Cache = Cache { bytes: 32 << 10, ways: 8, line: 64 };
    /// The shared cache behind them.
    pub const LAST_LEVEL: Cache = Cache { bytes: 8 << 20, ways: 16, line: 64 };
}

impl fmt::Display for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} KiB, {}-way, {}-byte lines", self.bytes >> 10, self.ways, self.line)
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
    }
}
