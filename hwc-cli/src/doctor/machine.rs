//! The facts that bear on counting, and the obstacles. Nothing here names the host or the user.

use std::io::{self, Write};
use std::time::Instant;

use hwc::{SystemInfo, hwc_scope};
use hwc_runtime::event::{Cpu, Event, Preset};
use hwc_runtime::report::{harmless, units};
use hwc_runtime::source::{self, SlowReads, Unavailable};

use crate::columns::aligned;
use crate::events::{availability, with_remedy};

pub fn write(out: &mut dyn Write, cpu: &Cpu, settings: &[(String, String)]) -> io::Result<()> {
    let facts = hardware(cpu).into_iter().chain(counting());
    let settings = settings.iter().map(|(name, value)| (name.as_str(), value.clone()));
    let row =
        |(label, value): (&str, String)| vec![harmless(label).into(), harmless(&value).into()];
    writeln!(out, "{}", aligned(0, facts.map(row).chain(settings.map(row))))?;

    let obstacles = obstacles(cpu);
    writeln!(out, "\nObstacles{}", if obstacles.is_empty() { ": none" } else { "" })?;
    obstacles.iter().try_for_each(|obstacle| writeln!(out, "  - {obstacle}"))
}

fn hardware(cpu: &Cpu) -> Vec<(&'static str, String)> {
    use std::env::consts::{ARCH, OS};
    let system = SystemInfo::detect();
    let bytes = |count: u64| units::bytes(count as f64);
    let release = kernel_setting("osrelease").unwrap_or_default();
    let mut facts = vec![
        ("hwc", format!("{} on {ARCH} {OS} {release}", env!("CARGO_PKG_VERSION")).trim().into()),
        ("CPU", system.cpu_name),
    ];
    facts.extend(system.cores.map(|cores| ("Logical CPUs", cores.to_string())));
    facts.extend(cpu.kinds().iter().map(|core| match (core.design(), core.general_counters()) {
        (Some(name), Some(count)) => (
            "Core",
            format!("{name} ({}), designed with at least {count} general counters", core.id),
        ),
        _ => ("Core", format!("{core}, for which hwc has only the kernel's portable events")),
    }));
    facts.extend(cpu.vector_bits.map(|bits| ("SVE", format!("{bits}-bit vectors"))));
    let caches =
        system.caches.iter().map(|cache| format!("{} {}", cache.name(), bytes(cache.size)));
    facts.extend(caches.reduce(|all, cache| all + ", " + &cache).map(|all| ("Caches", all)));
    let [total, free, page] =
        [system.total_memory, system.free_memory, system.page_size].map(bytes);
    facts.push(("Memory", format!("{total} ({free} free), {page} pages")));
    facts.extend(system.memory_limit.map(|limit| ("Memory limit", bytes(limit))));
    facts
}

fn counting() -> Vec<(&'static str, String)> {
    let mut facts = vec![("Clock", hwc_runtime::record::clock_name().to_owned())];
    let names = ["perf_event_paranoid", "perf_user_access", "nmi_watchdog"];
    let settings =
        names.iter().filter_map(|name| Some(format!("{name}={}", kernel_setting(name)?)));
    facts.extend(settings.reduce(|all, one| all + " " + &one).map(|all| ("Kernel settings", all)));

    let reads = match source::user_space_reads() {
        Ok(()) => "yes, read in user space",
        Err(SlowReads::NoCounters(_)) => "no",
        Err(_) => "yes, read with a system call",
    };
    facts.push(("Counters", reads.into()));
    let counted = Preset::ALL.iter().filter(|&&p| source::resolve(Event::Preset(p)).is_ok());
    let share = format!("{} of {}; `hwc events` lists them", counted.count(), Preset::ALL.len());
    facts.push(("Presets", share));
    facts.extend(Event::DEFAULT.map(|event| (event.name(), default_availability(event).0.into())));

    // Under the simulator, the cost would be Valgrind's, and take minutes to find.
    if source::simulator::active() {
        return facts;
    }
    let time_only = cost_of(|| hwc_scope!("time only", WALL_TIME, {}));
    let default = cost_of(|| hwc_scope!("default events", {}));
    let build = if cfg!(debug_assertions) { ", in this unoptimised build" } else { "" };
    facts.push(("A scope costs", format!("{time_only}; with the default events {default}{build}")));
    facts
}

/// The time of one call, in the best of a few rounds, each long enough to include the recorder's sums.
fn cost_of(scope: impl Fn()) -> String {
    const CALLS: u32 = 4_000;
    let round = |_| {
        let start = Instant::now();
        (0..CALLS).for_each(|_| scope());
        start.elapsed()
    };
    let best = (0..4).map(round).min().unwrap_or_default();
    units::time(best.as_nanos() as f64 / f64::from(CALLS))
}

fn obstacles(cpu: &Cpu) -> Vec<String> {
    let mut causes: Vec<(Vec<&str>, String)> = Vec::new();
    for event in Event::DEFAULT {
        let (_, Some(note)) = default_availability(event) else { continue };
        match causes.iter_mut().find(|(_, known)| *known == note) {
            Some((names, _)) => names.push(event.name()),
            None => causes.push((vec![event.name()], note)),
        }
    }
    let mut obstacles: Vec<_> =
        causes.iter().map(|(names, note)| format!("{}: {note}", names.join(", "))).collect();
    match source::user_space_reads() {
        Ok(()) | Err(SlowReads::NoCounters(_)) => {}
        Err(cause) => obstacles.push(with_remedy(format!("slow reads: {cause}"), &cause.remedy())),
    }
    obstacles.extend(cpu.custom.complaints());
    obstacles
}

/// Like [`availability`], for a scope that names no event.
fn default_availability(event: Event) -> (&'static str, Option<String>) {
    match source::resolve_default(event) {
        Err(cause @ Unavailable::NoRoomByDefault { .. }) => {
            ("only if named", Some(with_remedy(cause, &cause.remedy())))
        }
        _ => availability(event),
    }
}

fn kernel_setting(name: &str) -> Option<String> {
    Some(std::fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().to_owned())
}
