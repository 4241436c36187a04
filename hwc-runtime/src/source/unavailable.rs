//! Why an event is not counted, and what to do about it.

use super::counter_id::{CounterId, MAX_COUNTERS};
use super::meter::Slots;
use super::simulator::Refusal;
use crate::event::{Event, Group, NoRecipe};

/// Why an event is not counted. It prints as the cause; [`remedy`](Self::remedy) gives the way out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unavailable {
    /// The kernel sees no performance monitoring unit.
    #[error("this machine has no hardware counters (no PMU), as is usual in virtual machines")]
    NoPmu,
    /// The kernel sees a PMU whose counters stay at 0.
    #[error("the hardware counters stay at 0, as they do under some hypervisors")]
    EmptyPmu,
    /// The kernel was built without perf_event.
    #[error("this kernel has no perf_event_open")]
    NoPerfEvents,
    /// The system is not Linux.
    #[error("hwc reads hardware counters on Linux only")]
    NotLinux,
    /// `kernel.perf_event_paranoid` is too high.
    #[error("kernel.perf_event_paranoid is {level}, and this needs {needed} or less")]
    Paranoid {
        /// Its value.
        level: i32,
        /// The highest value that allows the event.
        needed: i32,
    },
    /// A seccomp filter or a security module refuses `perf_event_open`.
    #[error("a container's filter or a security policy blocks perf_event_open")]
    Filtered,
    /// hwc has no encoding of the event for this CPU.
    #[error("no such event on this CPU: {0}")]
    NoRecipe(NoRecipe),
    /// The kernel turned the encoding down.
    #[error("no such event on this CPU: the kernel does not offer it")]
    NotOffered,
    /// Nothing knows this name.
    #[error("no event is named {0:?}")]
    UnknownName(&'static str),
    /// The counter opens, and the kernel never puts it on the PMU.
    #[error("the counter opens but never runs, so something else holds the PMU")]
    NeverRuns,
    /// The events need more counters than are free.
    #[error("the events do not fit the hardware counters at once, with those of open scopes")]
    DoNotFit,
    /// It is a default event that nothing named, and the defaults are never multiplexed.
    #[error("it does not fit the hardware counters beside the other default events")]
    NoRoomByDefault {
        /// A value for `HWC_EVENTS` that counts flops and does fit here, or "".
        instead: &'static str,
        /// Whether it would fit if the kernel's watchdog or another user held no counter.
        is_register_held: bool,
    },
    /// The event's recipe did not count a known amount of arithmetic.
    #[error(
        "its counters miss a test's known flops, as they do where a hypervisor filters the PMU's \
         events"
    )]
    MissesKnownFlops,
    /// Counters have used their share of the descriptor limit.
    #[error("the counters have used all the descriptors that the process's limits leave them")]
    DescriptorBudget,
    /// The process or the system has no descriptor left.
    #[error("no file descriptor is left to open a counter with")]
    NoDescriptors,
    /// The kernel failed in another way, with this `errno`.
    #[error("perf_event_open failed: {}", std::io::Error::from_raw_os_error(*.0))]
    Kernel(i32),
    /// The operating system does not keep this count for each thread.
    #[error("this operating system does not count it per thread")]
    NotPerThread,
    /// Its source keeps no count for the whole process.
    #[error("it can be counted for one thread only, and the scope has `all_threads`")]
    OneThreadOnly,
    /// Threads started or ended during each attempt to open counters for all of them.
    #[error("new threads kept starting while counters were opened for all threads")]
    ThreadsKeepChanging,
    /// The process's threads cannot be listed.
    #[error("`all_threads` needs the list of threads in /proc/self/task, which cannot be read")]
    NoThreadList,
    /// The process was forked by a signal handler that had interrupted hwc.
    #[error("this process was forked by a signal handler that had interrupted hwc")]
    ForkedInHandler,
    /// The global allocator is not a `CountingAllocator`.
    #[error("the global allocator is not hwc::CountingAllocator")]
    NoAllocator,
    /// `hwc simulate` cannot count it, for this reason.
    #[error("{0}")]
    Simulator(Refusal),
    /// libpapi refused, in these words.
    #[error("libpapi: {0}")]
    Papi(&'static str),
    /// `HWC_BACKEND` asks for libpapi, which this build lacks.
    #[error("HWC_BACKEND is papi, but this build of hwc has no libpapi")]
    PapiNotBuilt,
    /// `HWC_BACKEND` has this value.
    #[error("HWC_BACKEND is {0:?}, which is no backend")]
    UnknownBackend(&'static str),
    /// The process has named too many events.
    #[error(
        "a process can count at most {} different events, {} through libpapi",
        MAX_COUNTERS - CounterId::FIXED,
        Slots::BITS
    )]
    TooManyEvents,
}

const SIMULATE: &str =
    "run `hwc simulate -- PROGRAM`, which counts instructions and flops with no PMU";

impl Unavailable {
    /// Whether it may be gone a moment later, and so must not be remembered.
    pub(super) fn is_passing(self) -> bool {
        matches!(self, Self::DescriptorBudget | Self::NoDescriptors | Self::Kernel(_))
    }

    /// Whether a report should explain it even for a default event that nothing named, since the
    /// machine has counters and the user would expect this one.
    pub fn is_worth_a_note_by_default(self) -> bool {
        matches!(self, Self::NoRoomByDefault { .. } | Self::MissesKnownFlops)
    }

    /// Whether another library might know an encoding.
    pub(super) fn is_missing_recipe(self) -> bool {
        use NoRecipe::{Absent, UnknownCpu};
        matches!(self, Self::UnknownName(_) | Self::NoRecipe(Absent(_) | UnknownCpu))
    }

    /// What to do about it.
    pub fn remedy(&self) -> String {
        let remedy = self.own_remedy();
        // The kernel checks permission before it looks for a PMU.
        if matches!(self, Self::Paranoid { needed: 2, .. } | Self::Filtered) && lacks_pmu() {
            return format!("{remedy}; but this machine shows no PMU either, so {SIMULATE}");
        }
        remedy
    }

    fn own_remedy(&self) -> String {
        match *self {
            Self::NoPmu | Self::EmptyPmu => {
                format!("{SIMULATE}, or use bare metal or a guest with a virtual PMU")
            }
            Self::NoPerfEvents => format!("{SIMULATE}, or use a kernel with CONFIG_PERF_EVENTS"),
            Self::NotLinux => "declare the work with `flops = ...`, or run on Linux".into(),
            Self::Paranoid { needed, .. } => {
                format!("run `sudo sysctl kernel.perf_event_paranoid={needed}`")
            }
            Self::Filtered => "start the container with `--cap-add PERFMON`, or allow \
                               perf_event_open in its seccomp profile or security policy"
                .into(),
            Self::NoRecipe(NoRecipe::Custom(_)) => "correct HWC_RECIPES".into(),
            Self::NoRecipe(_) | Self::NotOffered => "choose from `hwc events`, give its encoding \
                in HWC_RECIPES, or try `hwc simulate -- PROGRAM`"
                .into(),
            Self::UnknownName(name) if name.starts_with('@') => {
                let names: Vec<_> = Group::here().map(|group| group.name).collect();
                format!("the groups are {}, and only HWC_EVENTS takes them", names.join(", "))
            }
            Self::UnknownName(name) => match nearest_name(name) {
                Some(known) => format!("did you mean {known}? `hwc events` lists the names"),
                None if cfg!(feature = "papi") => {
                    "`hwc events` and `papi_native_avail` list the names".into()
                }
                None => "`hwc events` lists the names; libpapi's need the `papi` feature".into(),
            },
            Self::NeverRuns => "stop other profilers, or free the watchdog's counter with \
                                `sudo sysctl kernel.nmi_watchdog=0`"
                .into(),
            Self::DoNotFit => "count fewer events at once, or name them in a scope, which \
                              multiplexes them"
                .into(),
            Self::NoRoomByDefault { instead, is_register_held } => {
                no_room(instead, is_register_held)
            }
            Self::MissesKnownFlops => format!(
                "{SIMULATE}, or declare the work with `flops = ...`, or use a bare-metal instance"
            ),
            Self::DescriptorBudget | Self::NoDescriptors => {
                "raise the hard limit (`ulimit -Hn`) above the soft one, or count fewer events or \
                 threads"
                    .into()
            }
            Self::ThreadsKeepChanging => {
                "enter the scope once before the program starts its threads".into()
            }
            Self::NoThreadList => "mount /proc in the container".into(),
            Self::ForkedInHandler => "fork outside the signal handler".into(),
            Self::Kernel(_) => "run `hwc doctor`".into(),
            Self::NotPerThread => "run on Linux, FreeBSD or OpenBSD".into(),
            Self::OneThreadOnly => "count it in a scope without `all_threads`".into(),
            Self::NoAllocator => "add `#[global_allocator] static ALLOCATOR: \
                                  hwc::CountingAllocator = hwc::CountingAllocator::system();`"
                .into(),
            Self::Simulator(refusal) => refusal.remedy().into(),
            Self::Papi(_) => "see what `papi_avail` and `papi_component_avail` list".into(),
            Self::PapiNotBuilt => "turn on hwc's `papi` feature, or unset HWC_BACKEND".into(),
            Self::UnknownBackend(_) => "set it to auto, perf or papi".into(),
            Self::TooManyEvents => "name fewer events in one run".into(),
        }
    }
}

fn no_room(instead: &str, is_register_held: bool) -> String {
    let mut remedy = String::new();
    if !instead.is_empty() {
        let single =
            if instead.contains("DP") { " (PAPI_SP_OPS for single precision)" } else { "" };
        remedy += &format!("set HWC_EVENTS={instead}{single}, which fits; or ");
    }
    if is_register_held {
        remedy += "free the watchdog's counter with `sudo sysctl kernel.nmi_watchdog=0`; or ";
    }
    remedy + "name the event, which multiplexes it and suits scopes of many milliseconds"
}

/// Whether the kernel lists its PMUs, and none is a core's.
fn lacks_pmu() -> bool {
    std::fs::read_dir("/sys/bus/event_source/devices").is_ok_and(|pmus| {
        !pmus.flatten().any(|pmu| {
            pmu.file_name().to_string_lossy().starts_with("cpu") || pmu.path().join("cpus").exists()
        })
    })
}

/// The known name that `typed` most likely stands for.
fn nearest_name(typed: &str) -> Option<&'static str> {
    let plain = |name: &str| name.to_ascii_uppercase().replace('-', "_").replace("PAPI_", "");
    let typed = plain(typed);
    let distance = |name| strsim::osa_distance(&typed, &plain(name));
    let names = Event::all().map(Event::name).chain(Group::here().map(|group| group.name));
    let (distance, name) = names.map(|name| (distance(name), name)).min()?;
    (distance <= typed.len().div_ceil(3)).then_some(name)
}
