//! The types of a profile. Times are in nanoseconds.

use std::collections::BTreeMap;

use crate::system::SystemInfo;

/// The metric that every scope records.
pub const WALL_TIME: &str = "WALL_TIME";
/// The flops that a scope declared, or else the sum of what its children declared.
pub const DECLARED_FLOPS: &str = "DECLARED_FLOPS";
/// The bytes that a scope declared, or else the sum of what its children declared.
pub const DECLARED_BYTES: &str = "DECLARED_BYTES";
/// The row that takes the calls past a limit.
pub const OTHER: &str = "(other)";
/// The deepest that a tree can be.
pub const MAX_DEPTH: usize = 200;

/// Everything that one process, or one merged job, recorded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// The machine.
    pub system: SystemInfo,
    /// The process.
    pub run: Run,
    /// How each counted metric was obtained, such as `perf r03c7 + 2*r04c7`. Two profiles are
    /// comparable in a metric only where this is equal.
    pub methods: BTreeMap<String, String>,
    /// The user's derived columns, as name and formula.
    pub formulas: Vec<(String, String)>,
    /// One row per name.
    pub categories: Vec<Row>,
    /// One row per call path. A name occurs at most once on a path.
    pub tree: Vec<Row>,
    /// What a reader must know about the numbers.
    pub notes: Vec<String>,
}

/// The process that a profile came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// The file name of the executable.
    pub program: String,
    /// What all processes of one run share, and no other run has.
    pub job: String,
    /// The host's name.
    pub host: String,
    /// The process id.
    pub pid: u32,
    /// The rank that a launcher gave it.
    pub rank: Option<u32>,
    /// How many ranks the launcher started.
    pub ranks: Option<u32>,
    /// When recording began, in seconds since 1970.
    pub started: u64,
    /// The time from the first scope, or the last reset, to the profile.
    pub elapsed: u64,
}

/// A category, or a node of the call tree.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// The category's name.
    pub name: String,
    /// Where it is annotated, as `file:line`.
    pub location: Option<String>,
    /// Every entry, open and recursive ones too.
    pub calls: u64,
    /// The calls that had not ended.
    pub open: u64,
    /// What was counted, by name.
    pub metrics: BTreeMap<String, Metric>,
    /// The calls, split by which metrics they have, so that a ratio can use only those that have
    /// both its terms. Empty where all calls have all metrics.
    pub cohorts: Vec<Cohort>,
    /// The rate of floating-point operations.
    pub mflops: Option<Rate>,
    /// Built-in and user formulas that have a value here.
    pub derived: BTreeMap<String, f64>,
    /// An estimate of how much of the wall time is hwc's own clock and counter reads.
    pub overhead: u64,
    /// Wall time over the threads that ran it.
    pub threads: Option<Spread>,
    /// The rows beneath a tree node.
    pub children: Vec<Row>,
}

/// How a value was obtained, from the strongest to the weakest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Counted from start to end.
    #[default]
    Measured,
    /// Counted by `hwc simulate`.
    Simulated,
    /// Stated by the program.
    Declared,
    /// Counted by an event that is known to be inexact.
    Approximate,
    /// Counted for part of the time, and scaled up.
    Scaled,
    /// Counted in some calls, and scaled up.
    Sampled,
    /// Counted in only some calls, threads or core types, and not scaled.
    Partial,
    /// Not counted.
    Unavailable,
}

/// A total: exact while it is a whole number that fits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    /// A count.
    Whole(u64),
    /// A declared fraction, or a sum past 64 bits.
    Real(f64),
}

/// One metric of one row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metric {
    /// How it was obtained.
    pub status: Status,
    /// Why it is approximate, partial or unavailable.
    pub reason: Option<String>,
    /// The share, from 0 to 1, that was counted, where that is not all.
    pub coverage: Option<f64>,
    /// The sum over outermost calls, nested scopes included.
    pub total: Option<Amount>,
    /// The sum over all calls, without nested scopes that counted the same metric.
    pub own: Option<Amount>,
    /// The values of single calls.
    pub histogram: Option<Histogram>,
}

/// Calls that have the same metrics.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cohort {
    /// How many.
    pub calls: u64,
    /// Their totals.
    pub totals: BTreeMap<String, Amount>,
    /// Whether their `DECLARED_FLOPS` are their own declaration, and not their children's.
    pub declares_flops: bool,
}

/// MFLOP/s.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rate {
    /// The weakest status of its terms.
    pub status: Status,
    /// Total flops over total wall time.
    pub mean: Option<f64>,
    /// The rates of single calls.
    pub histogram: Option<Histogram>,
}

/// A distribution of values per call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    /// The exact minimum.
    pub min: f64,
    /// The exact maximum.
    pub max: f64,
    /// Values, each with how many calls were within 1% of it.
    pub buckets: Vec<(f64, u64)>,
}

/// How wall time is spread over threads or ranks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spread {
    /// How many took part.
    pub count: u64,
    /// The least that one of them spent.
    pub min: u64,
    /// The most.
    pub max: u64,
    /// The sum.
    pub total: u64,
}
