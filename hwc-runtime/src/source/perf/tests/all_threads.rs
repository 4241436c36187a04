//! Counters of every thread of the process.

use super::descriptions::{E_CORE, alder_lake};
use super::*;

const MS: u64 = MILLISECOND;

fn rig() -> Rig {
    Rig::new(plain_cpu(""), Machine::with_counters(4))
}

/// Has each of these threads run, and then the first thread go on.
fn run_on(rig: &Rig, threads: &[i32], nanoseconds: u64) {
    let mut machine = rig.kernel.machine();
    for &thread in threads {
        machine.switch_to(thread);
        machine.run(nanoseconds);
    }
    machine.switch_to(1);
}

#[test]
fn threads_from_before_and_during_the_scope_count_once_each() {
    let mut rig = rig();
    let early = rig.kernel.machine().spawn();
    rig.kernel.machine().racing_starts = 3;
    let scope = rig.begin("all:cycles all:instructions");
    let late = rig.kernel.machine().spawn();
    run_on(&rig, &(1..=late).collect::<Vec<_>>(), 10);
    assert_eq!((late, rig.end(scope)), (6, exact([60, 120]).into()));

    run_on(&rig, &[early, late], 1000);
    let scope = rig.begin("all:cycles");
    run_on(&rig, &[early, late], 10);
    assert_eq!(rig.end(scope), exact([20]));
}

#[test]
fn they_hold_the_pmu_only_while_some_scope_needs_them() {
    let mut rig = rig();
    let outer = rig.begin("all:r1 all:r2 all:r3");
    assert_eq!(rig.scope("all:r1", 10), exact([20]));
    assert_eq!(rig.kernel.machine().load(), 3);
    rig.end(outer);
    assert_eq!(rig.scope("r4 r5 r6 r7", 10 * MS), exact([5, 6, 7, 8].map(|rate| rate * 10 * MS)));

    let _left_open = rig.begin("all:r1");
    drop(rig.new_thread());
    assert_eq!(rig.kernel.machine().load(), 0);
}

#[test]
fn competing_with_a_threads_own_counters_shows_as_multiplexing() {
    let mut rig = rig();
    let outer = rig.begin("r1 r2 r3");
    assert_eq!(rig.scope("all:r4 all:r5", 10 * MS)[0], Value { count: 50 * MS, share: 0.5 });
    assert_eq!(rig.end(outer)[0], Value { count: 20 * MS, share: 0.5 });
    // One reading cannot have the enabled times of both kinds.
    let mixed = rig.scope("r1 r2 r3 all:r4 all:r5", 10 * MS);
    assert_eq!((mixed[0].share, mixed[3].share), (0.5, 0.0));
}

#[test]
fn on_a_hybrid_the_kinds_add_up() {
    let mut rig =
        Rig::new(alder_lake().cpu(), alder_lake().with(|it| it.has_pages = false).machine);
    let worker = rig.kernel.machine().spawn();
    let scope = rig.begin("all:PAPI_TOT_INS all:PAPI_FP_OPS");
    rig.run(MS);
    rig.kernel.machine().move_to(E_CORE);
    run_on(&rig, &[worker], MS);
    let values = rig.end(scope);
    assert_eq!((values[0], values[1].share), (Value { count: 60 * MS, share: 1.0 }, 0.5));
}

#[test]
fn threads_that_never_stop_starting_are_a_refusal() {
    let mut rig = rig();
    rig.kernel.machine().racing_starts = 1000;
    let (id, _) = rig.reader("all:cycles");
    assert_eq!(rig.counters.refusal(id), Some(Unavailable::ThreadsKeepChanging));
    assert_eq!(rig.kernel.machine().descriptors().len(), 0);
}
