//! The types of a profile. Times are in nanoseconds.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::{Amount, ByName, Histogram, Machine, Roofline, Series, Summary};
use crate::system::SystemInfo;

/// The metric that every scope records.
pub const WALL_TIME: &str = "WALL_TIME";
/// An async call from its first poll to its end. Cancelled calls are not in it.
pub const LATENCY: &str = "LATENCY";
/// The flops that a scope declared, or else the sum of what its children declared.
pub const DECLARED_FLOPS: &str = "DECLARED_FLOPS";
/// The bytes that a scope declared, or else the sum of what its children declared.
pub const DECLARED_BYTES: &str = "DECLARED_BYTES";
/// The counted flops that MFLOP/s uses where a scope declares none.
pub const COUNTED_FLOPS: &str = "PAPI_FP_OPS";
/// The row that takes the calls past a limit.
pub const OTHER: &str = "(other)";
/// The deepest that a tree can be.
pub const MAX_DEPTH: usize = 200;

/// Everything that one process, or one merged job, recorded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// The machine.
    pub system: SystemInfo,
    /// The machine's peak rates, where a roofline was made.
    pub machine: Option<Machine>,
    /// The process.
    pub run: Run,
    /// The processes that a merged profile was made from, in order of rank. Empty for one process.
    pub processes: Vec<Process>,
    /// How each counted metric was obtained, such as `perf r03c7 + 2*r04c7`. Two profiles are
    /// comparable in a metric only where this is equal.
    pub methods: BTreeMap<String, String>,
    /// The user's derived columns, as name and formula.
    pub formulas: Vec<(String, String)>,
    /// Metrics that were counted though nothing asked for them. The table leaves them out.
    pub background: Vec<String>,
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
    /// What all processes of one run share, and no other run has. Empty if that is unknown.
    pub job: String,
    /// When the process ran, in a form that tells a rerun from a process of the same run.
    pub lifetime: String,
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
    /// The nanoseconds past `started`, by which the series of several ranks are lined up.
    pub started_nanos: u32,
    /// The time from the first scope, or the last reset, to the profile.
    pub elapsed: u64,
    /// The time that hwc itself took, summed over threads. It has been taken out of every row.
    /// `None` where nothing was taken out.
    pub overhead: Option<u64>,
}

/// One of the processes of a merged profile.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    /// Which one.
    pub id: ProcessId,
    /// Its host's name.
    pub host: String,
    /// Its [`Run::elapsed`].
    pub elapsed: u64,
    /// The wall time of its outermost scopes.
    pub time: u64,
}

/// Names a process: by its rank where it has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProcessId {
    /// The rank that a launcher gave it.
    pub rank: Option<u32>,
    /// The process id.
    pub pid: u32,
}

impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rank {
            Some(rank) => write!(f, "rank {rank}"),
            None => write!(f, "process {}", self.pid),
        }
    }
}

/// A category, or a node of the call tree.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// The category's name.
    pub name: String,
    /// Where it is annotated, as `file:line`.
    pub location: Option<String>,
    /// The further places that use this name, in order. See [`Row::locations`].
    pub other_locations: Vec<String>,
    /// Every entry, open and recursive ones too.
    pub calls: u64,
    /// The calls that had not ended.
    pub open: u64,
    /// The calls that `HWC_MUTE_BELOW` counted but did not measure. They are among `calls`.
    pub muted: u64,
    /// How often its futures were polled. 0 for a scope that is not async.
    pub polls: u64,
    /// The wall time of the longest poll.
    pub longest_poll: Option<u64>,
    /// The async calls that were dropped before their end. They are among `calls`.
    pub cancelled: u64,
    /// What was counted, by name.
    pub metrics: ByName<Metric>,
    /// The calls, split by which metrics they have, so that a ratio can use only those that have
    /// both its terms. Empty where all calls have all metrics.
    pub cohorts: Vec<Cohort>,
    /// The rate of floating-point operations.
    pub mflops: Option<Rate>,
    /// Built-in and user formulas that have a value here.
    pub derived: ByName<f64>,
    /// The status of those derived values that are weaker than measured.
    pub derived_status: ByName<Status>,
    /// hwc's own cost in this row and beneath it. Where [`Run::overhead`] is set, it has been
    /// taken out of the wall time.
    pub overhead: u64,
    /// Wall time over the threads that ran it.
    pub threads: Option<Spread>,
    /// A category's calls and metrics on each thread. No two have the same name.
    pub by_thread: Vec<ThreadRow>,
    /// For a scope with workers: the busiest thread's time over the mean thread's, taken call by
    /// call and weighted by time.
    pub imbalance: Option<f64>,
    /// For a scope with workers: the threads' busy time over the scope's wall time.
    pub parallelism: Option<f64>,
    /// Its calls and time over the course of the run.
    pub series: Option<Box<Series>>,
    /// What limits its speed, where a roofline was made.
    pub roofline: Option<Box<Roofline>>,
    /// A category's self counts by source line, from `hwc simulate --lines`, hottest first.
    pub lines: Vec<Line>,
    /// In a merged profile, how it went over the processes that ran it.
    pub ranks: Option<Box<Ranks>>,
    /// The rows beneath a tree node.
    pub children: Vec<Row>,
}

/// What one thread spent in a category.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ThreadRow {
    /// The thread's name.
    pub name: String,
    /// How many threads it stands for: more than 1 where short-lived threads, or the threads of
    /// several ranks, were added up by name.
    pub threads: u64,
    /// Its calls.
    pub calls: u64,
    /// Its totals.
    pub metrics: ByName<Metric>,
}

/// The self counts of one source line, or of a whole function that has no debug information.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    /// The function's demangled name.
    pub function: String,
    /// The source file.
    pub file: Option<String>,
    /// The line's number, from 1.
    pub line: Option<u32>,
    /// The counts, by event.
    pub metrics: ByName<Amount>,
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

impl Status {
    /// Every status, from the strongest to the weakest.
    pub const ALL: [Self; 8] = [
        Self::Measured,
        Self::Simulated,
        Self::Declared,
        Self::Approximate,
        Self::Scaled,
        Self::Sampled,
        Self::Partial,
        Self::Unavailable,
    ];

    /// Its name in the profile file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Simulated => "simulated",
            Self::Declared => "declared",
            Self::Approximate => "approximate",
            Self::Scaled => "scaled",
            Self::Sampled => "sampled",
            Self::Partial => "partial",
            Self::Unavailable => "unavailable",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One metric of one row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metric {
    /// How it was obtained.
    pub status: Status,
    /// Why it is approximate, partial or unavailable. Thousands of rows share one.
    pub reason: Option<Arc<str>>,
    /// The share, from 0 to 1, that was counted, where that is not all.
    pub coverage: Option<f64>,
    /// The sum over outermost calls, nested scopes included.
    pub total: Option<Amount>,
    /// The sum over all calls, without nested scopes that counted the same metric.
    pub own: Option<Amount>,
    /// The status of `own` where that is weaker than `status`, as with sampled children.
    pub own_status: Option<Status>,
    /// The values of single calls.
    pub histogram: Option<Histogram>,
    /// What a file said of single calls, where it had no histogram. See [`Metric::summary`].
    pub stated: Option<Box<Summary>>,
}

/// Calls that have the same metrics.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cohort {
    /// How many.
    pub calls: u64,
    /// Their totals.
    pub totals: ByName<Amount>,
    /// Whether their `DECLARED_FLOPS` are their own declaration, and not their children's.
    pub declares_flops: bool,
    /// Whether sampling skipped these calls, so that all totals but the declared are estimates.
    pub skipped: bool,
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
    /// What a file said of single calls, where it had no histogram. See [`Rate::summary`].
    pub stated: Option<Box<Summary>>,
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

/// One row over the processes of a merged profile.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranks {
    /// The row's total wall time in each process that ran it.
    pub time: Spread,
    /// The process that spent the most.
    pub slowest: ProcessId,
    /// The most wall time that one process spent in calls that have flops.
    pub flop_time: u64,
    /// The job's MFLOP/s: all processes' flops over `flop_time`. `None` if a process ran the
    /// category on several threads.
    pub mflops: Option<f64>,
    /// The slowest process's time over the mean, among those that ran the row.
    pub imbalance: Option<f64>,
}

/// A number, and how it was obtained.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    /// The number.
    pub number: f64,
    /// The weakest status of what it was computed from.
    pub status: Status,
}
