//! From the threads' sums to a profile: ticks become time, and each value gets its status.

mod by_thread;
mod elsewhere;
mod estimates;
mod events;
mod inherited;
mod metrics;
mod notes;
mod overhead;
mod row;
mod tree;
mod workers;

use self::events::Events;
use crate::heap::{self, Map, Text};
use crate::process::{clock, reentry, settings};
use crate::profile::{Definition, OTHER, Profile};
use crate::system::SystemInfo;
use crate::threads::registry::{self, Collected};
use crate::tree::catalog::{self, Overflows};
use crate::tree::descriptor::{Ancestor, CategoryId, Role};
use crate::{output, source};

const INTERRUPTED: &str = "no profile can be made here: the call interrupted hwc's own \
    bookkeeping, from a signal handler or an allocator";

/// A copy of part of the catalog, so that no lock is held while the program's allocator is called.
struct Names(Map<CategoryId, Text>, Overflows);

impl Names {
    fn copy(collected: &Collected) -> Self {
        let mut ids = heap::collect(collected.misuses.keys().copied());
        for sums in collected.totals.rows.values() {
            let workers = if let Role::Worker(scope, _) = sums.options.role { scope } else { None };
            let rows = Ancestor::chain(workers).map(|scope| scope.row).chain([sums.row]);
            ids.extend(rows.map(|row| row.descriptor.category()));
        }
        let mut names = heap::map();
        // A thread that meets a new name needs the catalog, and must not wait long for it.
        for ids in ids.chunks(1024) {
            let catalog = catalog::lock();
            ids.iter()
                .for_each(|&id| _ = names.entry(id).or_insert_with(|| catalog.name(id).into()));
        }
        Self(names, catalog::lock().overflows)
    }

    fn get(&self, category: CategoryId) -> &str {
        self.0.get(&category).map_or(OTHER, Text::as_str)
    }

    /// By category number, for a source that attributes code to categories.
    fn by_number(&self) -> Vec<&str> {
        let last = self.0.keys().map(|id| id.0).max().filter(|_| source::attributes_code());
        (0..last.map_or(0, |last| last + 1)).map(|id| self.get(CategoryId(id))).collect()
    }
}

/// The profile of the process so far. It is for hwc's own work only.
pub fn take() -> Profile {
    let mut collected = registry::collect(reentry::hidden_recorder());
    let names = Names::copy(&collected);
    let has_time = settings::load().has_time;
    let elapsed = if has_time { collected.elapsed } else { Default::default() };
    let mut events = Events::new(&collected.totals, clock::nanoseconds_per_tick(), elapsed);
    let threads =
        collected.totals.by_thread.take_threads((elapsed.as_nanos() as f64 / events.tick) as u64);

    let mut root = tree::build(&collected.totals, &names, &mut events);
    estimates::reconcile(&mut root, elapsed.as_nanos() as f64 * threads.len() as f64);
    inherited::mark_partial(&mut root, has_time);
    let elsewhere = elsewhere::mark_partial(&mut root, collected.cpu);
    let (costs, waited) = overhead::assign(&mut root, overhead::waiting().unwrap_or(0.0));
    let mut profile = tree::into_profile(root);
    by_thread::add(&mut profile, &threads, &names, &events);

    profile.system = SystemInfo::detect();
    profile.run = output::run(collected.began, collected.elapsed);
    profile.run.elapsed = elapsed.as_nanos() as u64;
    profile.run.overhead =
        has_time.then_some((collected.totals.overhead as f64 * events.tick + waited) as u64);
    profile.methods = events.methods();
    profile.background = events.background();
    source::complete(&mut profile, &names.by_number());
    profile.notes = notes::all(&profile, &collected, &names, &events, elsewhere.is_some());
    profile.notes.extend(elsewhere);
    profile.notes.extend(overhead::note(&profile, &costs));
    profile.notes.extend(by_thread::note(&threads));
    define_columns(&mut profile, &collected);
    profile.finish();
    profile
}

fn define_columns(profile: &mut Profile, collected: &Collected) {
    let derived = collected
        .formulas
        .iter()
        .map(|(name, formula)| Definition::new(name.as_str(), formula.as_str()));
    for column in derived.chain(Definition::parse_list(settings::load().metrics)) {
        match column {
            Ok(column) => profile.define(&column),
            Err(error) => profile.notes.push(format!("HWC_METRICS: {error}")),
        }
    }
}

/// What a call gets that cannot safely read the threads.
pub fn interrupted() -> Profile {
    Profile { notes: vec![INTERRUPTED.to_owned()], ..Profile::default() }
}
