//! Turns what the threads have summed into a profile.

mod gains;
mod metrics;
mod notes;
mod tree;

use self::metrics::Events;
use super::catalog::{self, CategoryId, Overflows, Path, Point, SetId};
use super::clock;
use super::registry::{self, Collected};
use crate::heap::{List, Map};
use crate::output;
use crate::profile::{Definition, Profile};
use crate::source::simulator;
use crate::system::SystemInfo;

pub const INTERRUPTED: &str = "no profile can be made here: the call interrupted hwc's own \
    bookkeeping, from a signal handler or an allocator";

/// A copy of the catalog, so that no lock is held while the program's allocator is called.
struct Tables {
    names: List<&'static str>,
    locations: List<&'static str>,
    points: List<Point>,
    paths: List<Path>,
    read_costs: Map<SetId, f64>,
    overflows: Overflows,
}

impl Tables {
    fn copy() -> Self {
        let catalog = catalog::lock();
        Self {
            names: catalog.names.values.clone(),
            locations: catalog.locations.clone(),
            points: catalog.points.values.clone(),
            paths: catalog.paths.values.clone(),
            read_costs: catalog.read_costs.clone(),
            overflows: catalog.overflows,
        }
    }

    fn name(&self, category: CategoryId) -> &'static str {
        self.names[category.index()]
    }
}

/// The profile of the process so far. The thread must be marked as locking.
pub fn take() -> Profile {
    let collected = registry::lock().collect();
    let tables = Tables::copy();
    let mut events = Events::new(&collected.totals, clock::nanoseconds_per_tick());
    let mut profile = tree::profile(&collected.totals, &tables, &mut events);
    profile.system = SystemInfo::detect();
    profile.run = output::run(collected.began, collected.elapsed);
    if simulator::active() {
        profile.run.elapsed = 0;
    }
    profile.methods = events.methods();
    crate::source::complete(&mut profile, &tables.names);
    profile.notes = notes::all(&profile, &collected, &tables, &events);
    define_columns(&mut profile, &collected);
    profile.finish();
    profile
}

fn define_columns(profile: &mut Profile, collected: &Collected) {
    let derived = collected
        .formulas
        .iter()
        .map(|(name, formula)| Definition::new(name.as_str(), formula.as_str()));
    let listed = std::env::var_os("HWC_METRICS").unwrap_or_default();
    for column in derived.chain(Definition::parse_list(&listed.to_string_lossy())) {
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
