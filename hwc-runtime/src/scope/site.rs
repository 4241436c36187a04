//! One place in the program where a scope begins.

use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::future::{self, Task};
use super::guard::{self, Guard};
use super::options;
use crate::event::Event;
use crate::process::settings;
use crate::source::{self, own_code};
use crate::threads::current;
use crate::tree::catalog::{self, Keep};
use crate::tree::descriptor::{CategoryId, Descriptor, Options, Probe, Role};
use crate::{heap, session};

/// The state of a site that has not run.
const NEW: Descriptor = Descriptor::NONE;
/// The state of a site that records nothing. No descriptor has its options.
const DISABLED: Descriptor = Descriptor(1);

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
    /// Its descriptor, once it has run. With a run-time name, that lacks the category.
    state: AtomicU64,
    name: SiteName,
    events: &'static [Event],
    period: u32,
    declares: [bool; 2],
    all_threads: bool,
    is_span: bool,
    location: &'static str,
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
        let (period, declares, all_threads, is_span) = (sample, [flops, bytes], false, false);
        Self { state, name, events, period, declares, all_threads, is_span, location, _marks }
    }

    /// Makes the scope count every thread of the process while it is open.
    pub const fn all_threads(mut self) -> Self {
        self.all_threads = true;
        self
    }

    /// The site of a span of tracing's. Its tasks are async only if they are entered again.
    #[cfg(feature = "tracing")]
    pub(crate) fn of_span(name: &'static str, location: &'static str) -> Self {
        Self { is_span: true, ..Self::new(SiteName::Literal(name), &[], 1, false, false, location) }
    }

    /// Begins a scope that has a fixed name and declares nothing.
    #[inline(always)]
    pub fn enter(&self) -> Guard {
        match self.state() {
            DISABLED => Guard::IDLE,
            state => self.enter_plain(state),
        }
    }

    /// Begins a scope. What the site does not declare is 0.
    #[inline(always)]
    pub fn enter_with(&self, name: Option<&str>, flops: f64, bytes: f64) -> Guard {
        match (self.state(), name) {
            (DISABLED, _) => Guard::IDLE,
            (state, None) => self.enter_declaring(state, flops, bytes),
            (state, Some(name)) => self.enter_named(state, name, flops, bytes),
        }
    }

    /// Prepares to measure a future, poll by poll.
    #[inline]
    pub fn task(&self, name: Option<&str>, flops: f64, bytes: f64) -> Task {
        let descriptor = match (self.state(), name) {
            (DISABLED, _) => None,
            (NEW, _) | (_, Some(_)) => self.task_descriptor(name),
            (state, None) => Some(state),
        };
        Task::new(descriptor, [flops, bytes])
    }

    #[inline(always)]
    fn state(&self) -> Descriptor {
        Descriptor(self.state.load(Acquire))
    }

    own_code! {
        fn enter_plain(&self, state: Descriptor) -> Guard {
            match state {
                _ if state.is_light() => guard::begin_plain(state),
                NEW => self.enter_first(None, 0.0, 0.0),
                _ => guard::begin_any(state, 0, 0.0, 0.0),
            }
        }

        fn enter_declaring(&self, state: Descriptor, flops: f64, bytes: f64) -> Guard {
            match state {
                NEW => self.enter_first(None, flops, bytes),
                _ => guard::begin(state, 0, flops, bytes),
            }
        }

        fn enter_named(&self, state: Descriptor, name: &str, flops: f64, bytes: f64) -> Guard {
            if state == NEW {
                return self.enter_first(Some(name), flops, bytes);
            }
            named(state, name).map_or(Guard::IDLE, |scope| guard::begin(scope, 0, flops, bytes))
        }

        #[cold]
        fn enter_first(&self, name: Option<&str>, flops: f64, bytes: f64) -> Guard {
            let descriptor = self.descriptor(Role::Scope, name);
            descriptor.map_or(Guard::IDLE, |scope| guard::begin_any(scope, 0, flops, bytes))
        }

        fn task_descriptor(&self, name: Option<&str>) -> Option<Descriptor> {
            self.descriptor(Role::Async, name)
        }
    }

    /// The descriptor of this call, if it is recorded.
    fn descriptor(&self, role: Role, name: Option<&str>) -> Option<Descriptor> {
        if self.state() == NEW {
            let state = match session::is_recording() {
                Some(false) => Some(DISABLED),
                _ => session::process_work(|_| self.resolve(role)),
            };
            self.state.store(or_interrupted(state)?.0, Release);
        }
        let state = Some(self.state()).filter(|&state| state != DISABLED)?;
        name.map_or(Some(state), |name| named(state, name))
    }

    #[cold]
    fn resolve(&self, role: Role) -> Descriptor {
        let mut buffer = heap::Text::default();
        let name = match self.name {
            SiteName::Literal(name) => Some(name),
            SiteName::Function(type_name) => {
                _ = crate::name::function_name(type_name(), &mut buffer);
                Some(buffer.as_str())
            }
            SiteName::RunTime => None,
        };
        if name.is_some_and(|name| !settings::load().filter.keeps(name)) {
            return DISABLED;
        }
        let probe = match (role, name, self.declares) {
            (Role::Async, ..) => future::probe,
            (_, None, _) => probe_named,
            (_, _, [false, false]) => probe_plain,
            _ => probe_declaring,
        };
        let options = Options {
            all_threads: self.all_threads,
            is_span: self.is_span,
            declares: self.declares,
            period: if source::measures_every_call() { 1 } else { self.period },
            location: self.location,
            ..Options::new(role, Probe(probe))
        };
        let options = options::with_events(options, self.events);
        let mut catalog = catalog::lock();
        let category = name.map_or(CategoryId::OTHER, |name| catalog.category(name, Keep::Always));
        catalog.descriptor(category, &options)
    }

    fn probe(descriptor: Descriptor) -> Self {
        let site = Self::new(SiteName::RunTime, &[], 1, false, false, "");
        site.state.store(descriptor.0, Release);
        site
    }
}

/// Counts the scope as skipped if hwc could not do its own work for it.
fn or_interrupted<T>(result: Option<T>) -> Option<T> {
    result.or_else(|| {
        drop(Guard::interrupted());
        None
    })
}

/// A site's descriptor with the category of `name`, unless the filter leaves that out.
#[cfg_attr(not(debug_assertions), inline(always))]
fn named(site: Descriptor, name: &str) -> Option<Descriptor> {
    let known = current::try_with(|recorder| recorder.names.get(name)).flatten();
    let category = known.or_else(|| first_use_of_name(site, name))??;
    Some(site.with_category(category))
}

#[cold]
fn first_use_of_name(site: Descriptor, name: &str) -> Option<Option<CategoryId>> {
    if let Some(Some(known)) = current::with(|recorder| recorder.names.get(name)) {
        return Some(known);
    }
    or_interrupted(session::thread_work(|own| {
        let mut recorder = own.recorder()?;
        let category = match site.category() {
            CategoryId::NONE => Some(CategoryId::NONE),
            _ if !settings::load().filter.keeps(name) => None,
            _ => Some(catalog::lock().category(name, Keep::WhileUsed)),
        };
        // A name past a limit is asked for each time, since there may be no end to them.
        if category != Some(CategoryId::OTHER) {
            recorder.names.insert(name, category);
        }
        Some(category)
    }))
}

fn probe_plain(descriptor: Descriptor, calls: u32) {
    let site = Site::probe(descriptor);
    (0..calls).for_each(|_| drop(site.enter()));
}

fn probe_declaring(descriptor: Descriptor, calls: u32) {
    let site = Site::probe(descriptor);
    (0..calls).for_each(|_| drop(site.enter_with(None, 0.0, 0.0)));
}

fn probe_named(descriptor: Descriptor, calls: u32) {
    // A name of a usual length.
    let (site, name) = (Site::probe(descriptor), black_box("calibration"));
    (0..calls).for_each(|_| drop(site.enter_with(Some(name), 0.0, 0.0)));
}
