//! A thread that moves between two kinds of core.

use super::*;
use crate::event::{CoreClass, CoreKind};

const MS: u64 = MILLISECOND;
const BIG: u32 = 4;
const SMALL: u32 = 10;

fn on_alder_lake(first_core: u32, test: impl Fn(&mut Rig)) {
    let id = CpuId::Intel { family: 6, model: 0x97 };
    let kinds = [(CoreClass::Performance, BIG), (CoreClass::Efficient, SMALL)];
    let cpu = Cpu::with_kinds(kinds.map(|(class, pmu)| CoreKind { id, class, pmu: Some(pmu) }));
    let machine = || {
        let core = |pmu| model::Core { design: model::Design::Plain, pmu, general: 6, width: 0 };
        let mut machine = Machine::with_cores(&[BIG, SMALL].map(core));
        machine.move_to(first_core);
        machine
    };
    both_ways(cpu, machine, test);
}

fn visit(rig: &Rig, cores: &[(u32, u64)]) {
    for &(core, nanoseconds) in cores {
        rig.kernel.machine().move_to(core);
        rig.run(nanoseconds);
    }
}

#[test]
fn the_kinds_counts_add_up_unscaled() {
    on_alder_lake(SMALL, |rig| {
        let scope = rig.begin("PAPI_TOT_CYC PAPI_TOT_INS");
        visit(rig, &[(BIG, 3 * MS), (SMALL, 5 * MS)]);
        rig.scope("branch-misses", MS);
        visit(rig, &[(BIG, 7)]);
        assert_eq!(rig.end(scope), exact([9 * MS + 7, 18 * MS + 14]));
        assert_eq!(
            rig.sources.describe(Event::parse("PAPI_TOT_CYC"), Threads::Calling).partial,
            None
        );

        let reads = if rig.kernel.machine().has_pages { 0 } else { 4 };
        assert_eq!(rig.calls(|rig| _ = rig.scope("PAPI_TOT_CYC PAPI_TOT_INS", 1)), (reads, 0));
    });
}

#[test]
fn an_event_that_one_kind_lacks_is_partial() {
    for first_core in [BIG, SMALL] {
        on_alder_lake(first_core, |rig| {
            let scope = rig.begin("PAPI_TOT_INS PAPI_FP_OPS");
            visit(rig, &[(BIG, 3 * MS), (SMALL, MS)]);
            let values = rig.end(scope);
            assert_eq!(values[..1], exact([8 * MS]));
            assert_eq!(values[1].share, 0.75);
            assert!(
                rig.sources
                    .describe(Event::parse("PAPI_FP_OPS"), Threads::Calling)
                    .partial
                    .is_some()
            );

            assert_eq!(rig.scope("PAPI_FP_OPS", 100)[0].share, 0.0, "however short the call");
            visit(rig, &[(BIG, 0)]);
            assert_eq!(rig.scope("PAPI_FP_OPS", 100)[0].share, 1.0);
        });
    }
}

#[test]
fn multiplexing_shows_as_running_times_that_fall_short() {
    on_alder_lake(BIG, |rig| {
        let scope = rig.begin("branches r1 r2 r3 r4 r5 r6");
        visit(rig, &[(BIG, 10 * MS), (SMALL, 10 * MS)]);
        assert_eq!(rig.end(scope)[0], Value { count: 100 * MS, share: 0.75 });
    });
}

#[test]
fn a_group_for_the_other_kind_leaves_room_for_the_watchdog() {
    on_alder_lake(SMALL, |rig| {
        rig.kernel.machine().taken = 1;
        let (fitting, _) = rig.reader("r1 r2 r3 r4 r5");
        let (too_many, _) = rig.reader("r1 r2 r3 r4 r5 r6");
        assert_eq!(rig.counters.fits(fitting), Ok(()));
        assert_eq!(rig.counters.fits(too_many), Err(Unavailable::DoNotFit));
    });
}
