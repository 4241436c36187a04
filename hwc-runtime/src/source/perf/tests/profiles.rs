//! The whole library on each of the described machines, from scopes to the profile. Each machine
//! gets a process of its own.

use std::process::Command;
use std::sync::{Barrier, Mutex};

use super::machines::{MACHINES, rig, usual};
use super::*;
use crate::profile::{Profile, Status};
use crate::record::{Site, SiteName, snapshot};
use crate::source::registry::FAKE_SOURCES;

const THREADS: usize = 256;
const NAMES: [&str; 3] = ["PAPI_TOT_CYC", "PAPI_TOT_INS", "PAPI_FP_OPS"];

/// The README's `#[count_events(PAPI_TOT_CYC, PAPI_FP_OPS)]`.
static NAMED: Site = site("named", &[Event::DEFAULT[0], Event::DEFAULT[2]]);
static DEFAULT: Site = site("default", &[]);
static POOL: Site = site("pool", &[]);

const fn site(name: &'static str, events: &'static [Event]) -> Site {
    Site::new(SiteName::Literal(name), events, 1, false, false, "")
}

/// An event's status and total, if it has a total.
fn value(profile: &Profile, category: &str, event: usize) -> Option<(Status, u64)> {
    let metric = profile.category(category).unwrap().metrics.get(NAMES[event])?;
    Some((metric.status, metric.total?.as_f64().round() as u64))
}

fn check(machine: usize) {
    let (name, describe, has_flops, _) = MACHINES[machine];
    let rig = rig(describe());
    FAKE_SOURCES.get_or_init(|| rig.sources);
    let kernel = rig.kernel;
    let call = |site: &Site, nanoseconds| {
        let _scope = site.enter();
        kernel.machine().run(nanoseconds);
    };
    // The first call tries the PMU, and nothing that a scope does needs more stack.
    std::thread::scope(|threads| {
        let small = std::thread::Builder::new().stack_size(40 << 10);
        let calls = || (0..10).for_each(|_| call(&DEFAULT, 100));
        small.spawn_scoped(threads, calls).unwrap().join().unwrap();
    });
    // The fake runs one thread at a time. They all stay alive, as a pool's do.
    let (one_at_a_time, all) = (Mutex::new(()), Barrier::new(THREADS));
    std::thread::scope(|threads| {
        let thread = || {
            let running = one_at_a_time.lock();
            let id = kernel.machine().spawn();
            kernel.machine().switch_to(id);
            call(&POOL, 100);
            drop(running);
            all.wait();
        };
        let pool: Vec<_> = (0..THREADS).map(|_| threads.spawn(thread)).collect();
        // Unlike the end of the scope, a join waits until the thread has closed its counters.
        pool.into_iter().for_each(|thread| thread.join().unwrap());
    });
    kernel.machine().switch_to(1);

    let profile = snapshot();
    // Neoverse counts mispredicted paths, and Intel leaves open how its E-cores count an FMA.
    let flops_status = if ["Grace", "Arrow Lake"].contains(&name) {
        Status::Approximate
    } else {
        Status::Measured
    };
    for (category, calls) in [("default", 10), ("pool", THREADS as u64)] {
        let [cycles, instructions, flops] = usual(100 * calls);
        assert_eq!(value(&profile, category, 0), Some((Status::Measured, cycles)));
        assert_eq!(value(&profile, category, 1), Some((Status::Measured, instructions)));
        assert_eq!(value(&profile, category, 2), has_flops.then_some((flops_status, flops)));
    }
    let remedy = match name {
        "Broadwell" | "Skylake-SP" => Some("PAPI_DP_OPS (PAPI_SP_OPS for single precision)"),
        "filtered guest" => Some("hwc simulate"),
        _ => None,
    };
    let note = profile.notes.iter().find(|note| note.contains("PAPI_FP_OPS"));
    assert_eq!(
        note.map(|note| remedy.is_some_and(|it| note.contains(it))),
        remedy.map(|_| true),
        "{note:?}"
    );

    call(&NAMED, 60 * MILLISECOND);
    let ([cycles, _, flops], profile) = (usual(60 * MILLISECOND), snapshot());
    let expected = match name {
        "Broadwell" | "Skylake-SP" => {
            [Some((Status::Scaled, cycles)), Some((Status::Scaled, flops))]
        }
        _ => [Some((Status::Measured, cycles)), has_flops.then_some((flops_status, flops))],
    };
    assert_eq!([0, 2].map(|event| value(&profile, "named", event)), expected);
}

#[test]
fn the_readmes_example_and_a_pool_of_256_threads_get_the_right_counts_and_statuses() {
    if let Ok(machine) = std::env::var("TEST_MACHINE") {
        return check(machine.parse().unwrap());
    }
    let test = std::thread::current().name().unwrap().to_owned();
    for (machine, (name, ..)) in MACHINES.iter().enumerate() {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command.args(["--exact", &test]).env("TEST_MACHINE", machine.to_string());
        let output = output.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("1 passed"), "{name}: {text}");
    }
}
