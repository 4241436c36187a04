//! One place in the program where a scope begins.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::catalog::{self, Role};
use super::future::Task;
use super::guard::{Guard, SampledGuard};
use super::pause::own_work;
use super::tag::{COUNTED, EXTRA, Key, LEAVE, NAMED, SAMPLED, Tag};
use super::{settings, thread};
use crate::event::Event;
use crate::heap;
use crate::profile::OTHER;
use crate::source::{self, own_code};

/// The state of a site that has not run.
const NEW: Tag = Tag(0);
/// The state of a site that records nothing. No entry has this flag.
const DISABLED: Tag = Tag(LEAVE);

/// How a site is named.
#[derive(Clone, Copy, Debug)]
pub enum SiteName {
    /// By this text.
    Literal(&'static str),
    /// After the function around the item whose type name this gives.
    Function(fn() -> &'static str),
    /// On each entry.
    RunTime,
}

/// What the macros put in a `static` for each scope.
#[derive(Debug)]
pub struct Site {
    /// The record that enters it, once it has run. With a run-time name, that of [`OTHER`].
    state: AtomicU64,
    name: SiteName,
    events: &'static [Event],
    period: u32,
    declares: [bool; 2],
    location: &'static str,
    all_threads: bool,
    /// `hwc simulate` looks for these in the executable.
    _marks: source::Marks,
}

impl Site {
    /// A site that counts `events`, or else the default ones, in about one call of `sample`.
    #[inline]
    pub const fn new(
        name: SiteName,
        events: &'static [Event],
        sample: u32,
        flops: bool,
        bytes: bool,
        location: &'static str,
    ) -> Self {
        let (state, _marks) = (AtomicU64::new(NEW.0), source::marks(events));
        let declares = [flops, bytes];
        Self { state, name, events, period: sample, declares, location, all_threads: false, _marks }
    }

    /// Makes the scope count every thread of the process while it is open.
    pub const fn all_threads(mut self) -> Self {
        self.all_threads = true;
        self
    }

    /// A site for calibration, which enters `tag` the way that the program's sites do.
    pub(super) fn probe(tag: Tag) -> Self {
        let (state, name) = (AtomicU64::new(tag.0), SiteName::RunTime);
        Self {
            state,
            name,
            events: &[],
            period: 1,
            declares: [false; 2],
            location: "",
            all_threads: false,
            _marks: [None; 2],
        }
    }

    /// Begins a scope that has a fixed name and declares nothing.
    #[inline(always)]
    pub fn enter(&self) -> Guard {
        match Tag(self.state.load(Acquire)) {
            DISABLED => Guard::IDLE,
            state => self.enter_enabled(state),
        }
    }

    /// The same, for a site with `sample`. A skipped call makes no call into hwc.
    #[inline(always)]
    pub fn enter_sampled(&self) -> SampledGuard {
        let state = Tag(self.state.load(Acquire));
        SampledGuard(match Self::skip(state, SAMPLED) {
            Some(guard) => guard,
            None => self.enter(),
        })
    }

    /// Begins a skipped call, if the state has this flag and one is due.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn skip(state: Tag, flag: u64) -> Option<Guard> {
        if !state.has(flag) {
            return None;
        }
        let leave = thread::with(
            #[inline(always)]
            |local| local.enter_skipped(state),
        );
        Some(Guard::timed(leave??))
    }

    /// Begins a scope. What the site does not declare is 0.
    #[inline(always)]
    pub fn enter_with(&self, name: Option<&str>, flops: f64, bytes: f64) -> Guard {
        match (Tag(self.state.load(Acquire)), name) {
            (DISABLED, _) => Guard::IDLE,
            (state, None) => self.enter_any(state, flops, bytes),
            (state, Some(name)) => self.enter_named(state, name, flops, bytes),
        }
    }

    /// Prepares to measure a future, poll by poll.
    #[inline]
    pub fn task(&self, name: Option<&str>, flops: f64, bytes: f64) -> Task {
        let state = Tag(self.state.load(Acquire));
        Task::new(if state == DISABLED { None } else { self.decide(state, name) }, [flops, bytes])
    }

    own_code! {
    fn enter_enabled(&self, state: Tag) -> Guard {
        if state.is_just(0) {
            Guard::begin_inline(state.without(COUNTED | SAMPLED))
        } else if state.is_just(COUNTED) {
            Guard::begin_inline(state.with(COUNTED))
        } else {
            self.enter_any(state, 0.0, 0.0)
        }
    }

    fn enter_any(&self, state: Tag, flops: f64, bytes: f64) -> Guard {
        self.decide(state, None).map_or(Guard::IDLE, |tag| Guard::begin(tag, [flops, bytes]))
    }

    fn enter_named(&self, state: Tag, name: &str, flops: f64, bytes: f64) -> Guard {
        if state == NEW || state.has(COUNTED) {
            return self.enter_named_counted(state, name, flops, bytes);
        }
        self.decide(state, Some(name)).map_or(Guard::IDLE, |tag| Guard::begin(tag, [flops, bytes]))
    }
    }

    /// With the look-up in a frame of its own, none is left to unwind after the counters are read.
    #[inline(never)]
    fn enter_named_counted(&self, state: Tag, name: &str, flops: f64, bytes: f64) -> Guard {
        self.decide_named(state, name).map_or(Guard::IDLE, |tag| Guard::begin(tag, [flops, bytes]))
    }

    #[inline(never)]
    fn decide_named(&self, state: Tag, name: &str) -> Option<Tag> {
        self.decide(state, Some(name))
    }

    /// The record that enters this call, if it is recorded.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn decide(&self, state: Tag, name: Option<&str>) -> Option<Tag> {
        let mut tag = if state == NEW { self.first_use()? } else { state };
        if let Some(name) = name {
            let known = thread::with(|local| local.own.names.get(tag, name)).flatten();
            tag = known.or_else(|| self.first_use_of_name(tag, name))?;
        }
        if tag.has(SAMPLED) { self.sample(tag) } else { Some(tag) }
    }

    #[inline(never)]
    fn sample(&self, tag: Tag) -> Option<Tag> {
        let point = tag.key().point();
        let decision = thread::with(|local| {
            let sampler = &mut local.own.sampler;
            if let Some(skips) = sampler.skips_due(point) {
                *skips -= 1;
                Some(None)
            } else {
                sampler.restart(point, self.period).map(Some)
            }
        });
        match decision.flatten() {
            Some(None) => return Some(tag.skipped()),
            Some(Some(())) => {}
            None => prepare(|local| {
                local.own.sampler.countdown(point);
                local.own.sampler.restart(point, self.period);
            })?,
        }
        Some(tag.without(SAMPLED))
    }

    #[cold]
    fn first_use(&self) -> Option<Tag> {
        let state = match settings::is_recording() {
            Some(false) => DISABLED,
            _ => prepare(|_| self.resolve())?,
        };
        self.state.store(state.0, Release);
        (state != DISABLED).then_some(state)
    }

    fn resolve(&self) -> Tag {
        let mut buffer = heap::Text::default();
        let name = match self.name {
            SiteName::Literal(name) => name,
            SiteName::Function(type_name) => {
                _ = crate::name::function_name(type_name(), &mut buffer);
                buffer.as_str()
            }
            SiteName::RunTime => OTHER,
        };
        let options = settings::options(Role::Scope, self.events, self.declares);
        let (point, _) = catalog::lock().point(name, self.location, options);
        let mut tag = Tag::enter(Key::new(point, options.set));
        if self.declares != [false; 2] {
            tag = tag.with(EXTRA).longer(2);
        }
        if matches!(self.name, SiteName::RunTime) {
            tag = tag.with(NAMED);
        }
        with_sampling(tag, self.period > 1)
    }

    #[cold]
    fn first_use_of_name(&self, state: Tag, name: &str) -> Option<Tag> {
        prepare(|local| {
            let mut catalog = catalog::lock();
            let options = catalog.points.values[state.key().point().index()].options;
            let (point, kept) = catalog.point(name, self.location, options);
            let tag = state.with_key(Key::new(point, options.set));
            if let Some(kept) = kept {
                local.own.names.insert(state, kept, tag);
            }
            tag
        })
    }
}

/// The state of a site that enters `tag`.
pub(super) fn with_sampling(tag: Tag, is_sampled: bool) -> Tag {
    if is_sampled && !source::measures_every_call() { tag.with(SAMPLED) } else { tag }
}

/// Does first-use work for a scope, or else counts the scope as an interruption.
#[cold]
pub(super) fn prepare<R>(work: impl FnOnce(&mut super::recorder::Local<'_>) -> R) -> Option<R> {
    let result = thread::start().then(|| own_work(|| thread::with_locks(work))).flatten();
    if result.is_none() {
        drop(Guard::interrupted());
    }
    result
}
