//! What is said of events that cannot be counted, and the descriptor budget.

use super::*;
use crate::event::NoRecipe;

fn rig(change: impl FnOnce(&mut Machine)) -> Rig {
    let mut machine = Machine::with_counters(4);
    change(&mut machine);
    Rig::new(plain_cpu("BROKEN=r1+"), machine)
}

#[test]
fn what_stops_all_counting_is_the_cause_for_every_hardware_event() {
    let paranoid = Unavailable::Paranoid { level: 3, needed: 2 };
    let rigs = [
        (rig(|machine| machine.refusal = Some(Unavailable::NotOffered)), Unavailable::NoPmu),
        (rig(|machine| machine.refusal = Some(paranoid)), paranoid),
        (rig(|machine| machine.refusal = Some(Unavailable::Filtered)), Unavailable::Filtered),
        (rig(|machine| machine.taken = 4), Unavailable::NeverRuns),
        (rig(|machine| machine.is_filtered = |_| true), Unavailable::EmptyPmu),
    ];
    for (rig, cause) in rigs {
        for name in ["PAPI_TOT_INS", "PAPI_FP_OPS", "cache-misses", "r01c7"] {
            assert_eq!(rig.resolve(name), Err(cause), "{name}");
        }
        assert_eq!(rig.resolve("cylces"), Err(Unavailable::UnknownName("cylces")));
        assert_eq!(rig.kernel.machine().descriptors().len(), 0);
    }
}

#[test]
fn one_missing_event_leaves_the_others() {
    let mut rig = rig(|machine| machine.unknown_config = Some(0x77));
    assert_eq!(rig.resolve("r77"), Err(Unavailable::NotOffered));
    assert!(matches!(rig.resolve("BROKEN"), Err(Unavailable::NoRecipe(NoRecipe::Custom(_)))));
    if !cfg!(feature = "papi") {
        assert_eq!(rig.resolve("PAPI_FP_OPS"), Err(Unavailable::NoRecipe(NoRecipe::UnknownCpu)));
    }
    assert_eq!(rig.scope("PAPI_TOT_INS", 5), exact([10]));
}

#[test]
fn remedies_are_exact() {
    let remedy = |name| Unavailable::UnknownName(name).remedy();
    assert!(remedy("PAPI_TOT_CYCLES").contains("did you mean PAPI_TOT_CYC?"));
    assert!(remedy("fp_ops").contains("did you mean PAPI_FP_OPS?"));
    assert!(remedy("cache_mises").contains("did you mean cache-misses?"));
    assert!(remedy("topdown").contains("did you mean @topdown?"));
    assert!(remedy("@flop").contains("@flops, @memory, @cache, @branch, @topdown"));
    assert!(!remedy("banana").contains("did you mean"));
    assert!(Unavailable::NoPmu.remedy().contains("`hwc simulate -- PROGRAM`"));
    assert!(Unavailable::Filtered.remedy().contains("`--cap-add PERFMON`"));
    let paranoid = Unavailable::Paranoid { level: 4, needed: 2 };
    assert!(paranoid.remedy().contains("`sudo sysctl kernel.perf_event_paranoid=2`"));
}

#[test]
fn a_shortage_of_descriptors_is_not_remembered() {
    let mut rig = rig(|machine| machine.refusal = Some(Unavailable::NoDescriptors));
    assert_eq!(rig.resolve("cycles"), Err(Unavailable::NoDescriptors));
    rig.kernel.machine().refusal = None;
    assert_eq!(rig.scope("cycles", 5), exact([5]));
}

#[test]
fn a_set_that_cannot_open_says_why_and_spares_the_open_scopes() {
    let mut rig = rig(|_| {});
    rig.scope("r1 r2 r3", 1);
    drop(rig.new_thread());
    rig.scope("r1 r2", 1);
    let outer = rig.begin("r1");
    rig.run(10);
    rig.kernel.machine().refusal = Some(Unavailable::NoDescriptors);
    let (id, _) = rig.reader("r2 r3");
    rig.run(10);
    assert_eq!(rig.counters.refusal(id), Some(Unavailable::NoDescriptors));
    assert_eq!(rig.counters.counters(id), CounterSet::EMPTY);
    let [value] = rig.end(outer)[..] else { panic!() };
    assert!(value.share == 0.0 || [value] == exact([40]), "{value:?}");
}

#[test]
fn a_failed_read_at_either_end_is_unknown() {
    let mut rig = rig(|_| {});
    rig.scope("cycles", 1000);
    for (at_start, at_end) in [(true, false), (false, true), (true, true)] {
        rig.kernel.machine().reads_fail = at_start;
        let scope = rig.begin("cycles");
        rig.run(10);
        rig.kernel.machine().reads_fail = at_end;
        assert_eq!(rig.end(scope)[0].share, 0.0);
    }
}

#[test]
fn with_no_room_above_the_limit_threads_share_its_top_quarter() {
    let rig = rig(|machine| machine.limits.hard = 1024);
    let pair = ["cycles", "instructions"].map(|name| rig.resolve(name).unwrap());
    let thread = || {
        let id = rig.kernel.machine().spawn();
        rig.kernel.machine().switch_to(id);
        let mut counters = ThreadCounters::of(rig.sources, true);
        let id = EventSetId(0);
        counters.add(id, pair.into_iter().collect());
        (counters.counters(id).len(), counters.refusal(id), counters)
    };
    let mut threads: Vec<_> = (0..130).map(|_| thread()).collect();
    assert_eq!(threads.iter().filter(|thread| (thread.0, thread.1) == (2, None)).count(), 120);
    assert_eq!((threads[129].0, threads[129].1), (0, Some(Unavailable::DescriptorBudget)));
    assert!(rig.resolve("r5").is_ok(), "there is still room for a trial");
    assert!(rig.kernel.machine().most_open <= 256);
    assert!(rig.kernel.machine().descriptors().all(|descriptor| descriptor >= 768));
    threads.swap_remove(0);
    assert_eq!(thread().0, 2);
}

#[test]
fn a_forked_child_only_closes_what_it_inherits() {
    let mut rig = rig(|_| {});
    let _open = rig.begin("cycles");
    std::mem::forget(rig.new_thread());
    assert_eq!(rig.calls(|rig| rig.sources.pmu.lock().unwrap().forked()), (0, 0));
    assert_eq!(rig.kernel.machine().descriptors().len(), 0);
    assert_eq!(rig.scope("cycles", 5), exact([5]));
}

#[test]
fn a_set_that_failed_to_start_tries_again_in_its_next_scope() {
    let mut rig = rig(|_| {});
    let outer = rig.begin("r1 r2 r3");
    let (id, _) = rig.reader("r4 r5");
    rig.end(outer);
    rig.kernel.machine().refusal = Some(Unavailable::NoDescriptors);
    assert_eq!(rig.scope("r4 r5", 10)[0].share, 0.0);
    assert_eq!(rig.counters.refusal(id), Some(Unavailable::NoDescriptors));
    rig.kernel.machine().refusal = None;
    assert_eq!(rig.scope("r4 r5", 10), exact([50, 60]));
    assert_eq!(rig.counters.refusal(id), None);
}
