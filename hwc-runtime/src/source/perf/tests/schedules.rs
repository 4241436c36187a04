//! Which counters run, and what scopes read as that changes.

use proptest::prelude::*;

use super::*;
use crate::source::perf::kernel::Limits;

const MS: u64 = MILLISECOND;

fn four_counters(recipes: &'static str, test: impl Fn(&mut Rig)) {
    both_ways(plain_cpu(recipes), || Machine::with_counters(4), test);
}

#[test]
fn a_scope_takes_one_read_at_each_end_or_none() {
    four_counters("", |rig| {
        rig.scope("cycles instructions", 1);
        for names in ["cycles instructions r2", "cycles instructions", "r2"] {
            rig.scope(names, 1);
            let reads = if rig.kernel.machine().has_pages { 0 } else { 2 };
            assert_eq!(rig.calls(|rig| _ = rig.scope(names, 10)), (reads, 0), "{names}");
        }
        assert_eq!(rig.scope("cycles instructions", 10), exact([10, 20]));
    });
}

#[test]
fn weights_apply_and_equal_terms_share_a_counter() {
    four_counters("A=2*r1+3*r2; B=r3-r1; C=8*r2+r4", |rig| {
        assert_eq!(rig.scope("A B C", 10), exact([130, 20, 290]));
        assert_eq!(rig.kernel.machine().load(), 4);
    });
}

#[test]
fn other_sources_are_read_beside_the_counters() {
    four_counters("", |rig| {
        if rig.resolve("CPU_TIME").is_ok() {
            let values = rig.scope("r1 CPU_TIME cycles task-clock", 10);
            assert_eq!([values[0], values[2], values[3]], exact([20, 10, 20]));
            assert_eq!(values[1].share, 1.0);
        }
    });
}

#[test]
fn disjoint_scopes_that_each_fit_stay_exact_and_so_does_their_parent() {
    four_counters("", |rig| {
        let parent = rig.begin("cycles instructions");
        for _ in 0..3 {
            assert_eq!(rig.scope("r2 r3", 5 * MS), exact([15 * MS, 20 * MS]));
            assert_eq!(rig.scope("cycles r4 r5", 5 * MS), exact([5 * MS, 25 * MS, 30 * MS]));
        }
        let opened = rig.kernel.machine().most_open;
        assert_eq!(rig.calls(|rig| _ = rig.scope("r2 r3", 0)).1, 2, "one off and one on");
        assert_eq!(rig.kernel.machine().most_open, opened);
        assert_eq!(rig.end(parent), exact([30 * MS, 60 * MS]));
    });
}

#[test]
fn a_group_that_opens_but_would_never_run_is_split() {
    let watched = || {
        let mut machine = Machine::with_counters(4);
        machine.taken = 1;
        machine
    };
    both_ways(plain_cpu(""), watched, |rig| {
        let (id, _) = rig.reader("r1 r2 r3 r4");
        assert_eq!(rig.counters.fits(id), Err(Unavailable::DoNotFit));
        let halves = [2, 3, 4, 5].map(|rate| Value { count: rate * 100 * MS, share: 0.5 });
        assert_eq!(rig.scope("r1 r2 r3 r4", 100 * MS), halves);
    });
}

#[test]
fn a_recipe_too_large_for_one_group_is_multiplexed() {
    four_counters("FLOPS=r1+2*r2+4*r3+8*r4+16*r5", |rig| {
        assert_eq!(rig.resolve("FLOPS").map(CounterSet::len), Ok(2));
        assert_eq!(rig.scope("FLOPS", 10 * MS), [Value { count: 1600 * MS, share: 0.5 }]);
    });
}

#[test]
fn multiplexing_that_begins_late_lowers_the_outer_share_by_its_own_length() {
    four_counters("", |rig| {
        let outer = rig.begin("r0 r1");
        rig.run(80 * MS);
        rig.scope("r2 r3 r4 r5", 20 * MS);
        assert_eq!(rig.scope("r0 r1", 100 * MS), exact([100 * MS, 200 * MS]));
        assert_eq!(rig.end(outer), [200, 400].map(|n| Value { count: n * MS, share: 0.95 }));
    });
}

#[test]
fn a_multiplexed_scope_in_a_loop_keeps_its_counters() {
    four_counters("", |rig| {
        let outer = rig.begin("cycles");
        rig.scope("r2 r3 r4 r5", 1);
        assert_eq!(rig.calls(|rig| (0..9).for_each(|_| _ = rig.scope("r2 r3 r4 r5", 1))).1, 0);
        rig.end(outer);
    });
}

#[test]
fn a_call_that_was_never_on_the_pmu_is_unknown() {
    four_counters("", |rig| {
        let shares: Vec<_> = rig.scope("r1 r2 r3 r4 r5", 10).iter().map(|v| v.share).collect();
        assert_eq!(shares, [1.0, 1.0, 1.0, 1.0, 0.0]);
    });
}

#[test]
fn trials_and_new_sets_leave_a_full_pmu_exact() {
    four_counters("", |rig| {
        let outer = rig.begin("r1 r2 r3 r4");
        rig.run(MS);
        let (id, _) = rig.reader("r5 r6");
        assert_eq!(rig.counters.fits(id), Err(Unavailable::DoNotFit));
        assert_eq!(
            rig.calls(|rig| assert_eq!(rig.scope("r2 r4", MS), exact([3 * MS, 5 * MS]))).1,
            0
        );
        assert_eq!(rig.end(outer), exact([4 * MS, 6 * MS, 8 * MS, 10 * MS]));
        assert_eq!(rig.counters.fits(id), Ok(()));
    });
}

#[test]
fn switching_between_open_schedules_takes_no_process_wide_lock() {
    four_counters("", |rig| {
        let sets =
            ["r1 r2 r3", "r4 r5 r6"].map(|names| (rig.scope(names, 1), rig.reader(names).0).1);
        sets.iter().for_each(|&id| assert_eq!(rig.counters.fits(id), Ok(())));
        let mut reading = rig.blank_reading(sets[0]);
        let _held = rig.sources.pmu.freeze();
        for id in sets.into_iter().cycle().take(6) {
            assert_eq!(rig.counters.begin(id, &mut reading, || 0), None);
            assert_eq!(rig.counters.fits(id), Ok(()));
            rig.counters.activate(id);
            assert!(rig.counters.begin(id, &mut reading, || 0).is_some());
            rig.counters.end(id, &mut reading, || 0);
        }
    });
}

#[test]
fn an_id_that_was_skipped_is_not_ready() {
    four_counters("", |rig| {
        rig.counters.add(EventSetId(2), CounterSet::EMPTY);
        assert_eq!([1, 2, 3].map(|id| rig.counters.is_ready(EventSetId(id))), [false, true, false]);
    });
}

const SETS: [&str; 9] =
    ["r1", "r1 r2", "r2 r3", "r4 r5", "r1 r6", "r3 r6 r7", "r7 r8", "r1 r4 r8 r9", "r9"];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Scopes begin and end in any order, under a budget that forces schedules to close.
    #[test]
    fn a_scope_is_exact_unless_the_open_events_overflow(
        steps in prop::collection::vec((any::<bool>(), 0..SETS.len(), 0..3_u64), 1..40),
    ) {
        let machine = || {
            let mut machine = Machine::with_counters(4);
            machine.limits = Limits { soft: 80, hard: 80 };
            machine
        };
        both_ways(plain_cpu(""), machine, |rig| {
            // Each with its names, its length so far, and whether it has met an overflow.
            let mut open: Vec<(Scope, &str, u64, bool)> = Vec::new();
            for &(begins, choice, milliseconds) in &steps {
                if begins && open.len() < 4 {
                    open.push((rig.begin(SETS[choice]), SETS[choice], 0, false));
                    let overflows = rig.counters.in_use().len() > 4;
                    open.iter_mut().for_each(|scope| scope.3 |= overflows);
                } else if !open.is_empty() {
                    let (scope, names, length, overflowed) = open.remove(choice % open.len());
                    for (value, name) in rig.end(scope).into_iter().zip(names.split(' ')) {
                        let count = length * model::rate(name[1..].parse().unwrap());
                        assert!(value.share == 1.0 || overflowed, "{name}: {value:?}");
                        assert!(value.count == count || value.share == 0.0, "{name}: {value:?}");
                    }
                }
                rig.run(milliseconds * MS);
                open.iter_mut().for_each(|scope| scope.2 += milliseconds * MS);
            }
            assert!(rig.kernel.machine().most_open <= 20);
        });
    }
}
