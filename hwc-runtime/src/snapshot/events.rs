//! How each event of a profile was counted, or why it was not.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use crate::event::Event;
use crate::profile::{Metric, WALL_TIME};
use crate::source::{self, CounterId, CounterSet, Description, Unavailable};
use crate::threads::totals::Totals;
use crate::tree::descriptor::Options;

/// An event as one kind of scope counts it.
pub struct Known {
    pub event: Event,
    pub all_threads: bool,
    pub is_default: bool,
    pub counters: Result<CounterSet, Unavailable>,
    pub description: Description,
}

impl Known {
    /// Whether nobody needs to be told that it is missing, since nobody asked for it.
    pub fn is_missing_quietly(&self) -> bool {
        self.is_default && self.counters.is_err_and(|cause| !cause.is_worth_a_note_by_default())
    }
}

pub struct Events {
    /// In the order in which they were met.
    pub known: Vec<Known>,
    /// Counters that some thread could not have, and why.
    pub refusals: Vec<(CounterSet, Unavailable)>,
    /// The nanoseconds of a clock tick, and of the run.
    pub tick: f64,
    pub elapsed: u64,
    /// Why there is no wall time, in a simulation.
    pub no_time: Option<Unavailable>,
    /// A large profile has remedies only in its notes, series only for rows that matter, and no
    /// entries for default events that the machine lacks. They would otherwise be most of the file.
    pub is_large: bool,
    /// Thousands of rows share each.
    reasons: HashMap<String, Arc<str>>,
}

impl Events {
    pub fn new(totals: &Totals, tick: f64, elapsed: Duration) -> Self {
        Self {
            known: Vec::new(),
            refusals: totals.refusals.to_vec(),
            tick,
            elapsed: elapsed.as_nanos() as u64,
            no_time: source::resolve(Event::WallTime).err(),
            is_large: totals.rows.len() > 4096,
            reasons: HashMap::new(),
        }
    }

    /// The index in `known` of one of a scope's events.
    pub fn learn(&mut self, event: Event, options: &Options) -> usize {
        let (all_threads, is_default) = (options.all_threads, options.has_default_events);
        let key = (event, all_threads, is_default);
        let known =
            self.known.iter().position(|it| (it.event, it.all_threads, it.is_default) == key);
        known.unwrap_or_else(|| {
            let describe =
                if all_threads { source::describe_all_threads } else { source::describe };
            let (counters, description) = (options.resolve(event), describe(event));
            self.known.push(Known { event, all_threads, is_default, counters, description });
            self.known.len() - 1
        })
    }

    /// False for a counter that some kind of core lacks: its gaps say nothing of what it missed.
    pub fn may_scale(&self, counter: CounterId) -> bool {
        let has = |known: &&Known| known.counters.is_ok_and(|counters| counters.contains(counter));
        self.known.iter().filter(has).all(|known| known.description.partial.is_none())
    }

    pub fn methods(&self) -> BTreeMap<String, String> {
        let mut methods = BTreeMap::new();
        for known in self.known.iter().filter(|known| known.counters.is_ok()) {
            if !known.all_threads || !methods.contains_key(known.event.name()) {
                methods.insert(known.event.name().to_owned(), known.description.method.clone());
            }
        }
        methods.extend(self.no_time.is_none().then(|| (WALL_TIME.to_owned(), "clock".to_owned())));
        methods
    }

    /// The events that are missing and that nobody asked for.
    pub fn background(&self) -> Vec<String> {
        let mut names = Vec::new();
        for Known { event, .. } in &self.known {
            let mut alike = self.known.iter().filter(|known| known.event == *event);
            if alike.all(Known::is_missing_quietly)
                && !names.iter().any(|name| name == event.name())
            {
                names.push(event.name().to_owned());
            }
        }
        names
    }

    pub fn reason(&mut self, text: &str) -> Arc<str> {
        let known = self.reasons.get(text).cloned();
        known.unwrap_or_else(|| self.reasons.entry(text.to_owned()).or_insert(text.into()).clone())
    }

    pub fn refused(&mut self, cause: Unavailable) -> Metric {
        let reason =
            self.reasons.entry(format!("{cause:?}")).or_insert_with(|| match self.is_large {
                true => cause.to_string().into(),
                false => format!("{cause}: {}", cause.remedy()).into(),
            });
        Metric::unavailable(reason.clone())
    }
}
