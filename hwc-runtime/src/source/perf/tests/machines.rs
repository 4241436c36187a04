//! What a first user sees on each of the described machines.

use super::descriptions::*;
use super::model::Work;
use super::*;
use crate::event::{Group, NoRecipe};
use crate::profile::Formula;

const MS: u64 = MILLISECOND;
const FLOPS: Event = Event::DEFAULT[2];

/// Cycles, instructions and flops in so many nanoseconds.
pub fn usual(nanoseconds: u64) -> [u64; 3] {
    let (work, flops) = (Work::USUAL, Work::USUAL.flops());
    [work.cycles, work.instructions, flops.single + flops.double].map(|rate| rate * nanoseconds)
}

pub fn rig(mut description: Description) -> Rig {
    description.machine.has_pages &= trap::set();
    Rig::new(description.cpu(), description.machine)
}

/// A machine, whether its defaults have flops, and how many system calls a scope of them makes
/// with and without reads from user space.
type Case = (&'static str, fn() -> Description, bool, [usize; 2]);

pub const MACHINES: [Case; 13] = [
    ("Broadwell", broadwell, false, [0, 2]),
    ("Skylake-SP", skylake_sp, false, [0, 2]),
    ("Skylake-SP, SMT off", skylake_sp_without_smt, true, [0, 2]),
    ("Sapphire Rapids", sapphire_rapids, true, [0, 2]),
    ("Alder Lake", alder_lake, true, [0, 4]),
    ("Alder Lake, no E-cores", alder_lake_without_e_cores, true, [0, 2]),
    ("Arrow Lake", arrow_lake, true, [0, 4]),
    ("Zen 2", zen_2, true, [0, 2]),
    ("Zen 4", zen_4, true, [0, 2]),
    ("Graviton 2", graviton_2, false, [2, 2]),
    ("Grace", grace, true, [0, 2]),
    ("big.LITTLE", big_little, false, [4, 4]),
    ("filtered guest", filtered_guest, false, [2, 2]),
];

#[test]
fn the_default_events_are_exact_and_cost_the_expected_system_calls() {
    for (name, describe, has_flops, calls) in MACHINES {
        let mut rig = rig(describe());
        let expected = &exact(usual(1000))[..2 + usize::from(has_flops)];
        assert_eq!(rig.scope("", 1000), expected, "{name}");
        assert!(!rig.counters.is_multiplexed(), "{name}");
        let reads = calls[usize::from(!trap::set())];
        assert_eq!(
            rig.calls(|rig| assert_eq!(rig.scope("", 1000), expected)),
            (reads, 0),
            "{name}"
        );
    }
}

#[test]
fn cycles_and_flops_by_name_are_right_or_refused() {
    for (name, describe, has_flops, _) in MACHINES {
        let mut rig = rig(describe());
        let [cycles, _, flops] = usual(60 * MS);
        if ["Graviton 2", "big.LITTLE", "filtered guest"].contains(&name) {
            let cause = rig.resolve("PAPI_FP_OPS").unwrap_err();
            assert!(matches!(
                cause,
                Unavailable::NoRecipe(NoRecipe::Absent(_)) | Unavailable::MissesKnownFlops
            ));
            assert!(cause.remedy().contains("hwc simulate"), "{name}");
            continue;
        }
        let values = rig.scope("PAPI_TOT_CYC PAPI_FP_OPS", 60 * MS);
        assert_eq!([values[0].count, values[1].count], [cycles, flops], "{name}");
        assert_eq!(values[1].share == 1.0, has_flops, "{name}");
    }
}

#[test]
fn a_pool_of_512_threads_counts_on_all_of_them_and_takes_no_descriptor_of_the_programs() {
    for (name, describe, has_flops, _) in MACHINES {
        let mut rig = rig(describe());
        let pool = (0..512).map(|_| {
            let earlier = rig.new_thread();
            assert_eq!(rig.scope("", 7), exact(usual(7))[..2 + usize::from(has_flops)], "{name}");
            earlier
        });
        let pool: Vec<_> = pool.collect();
        assert!(rig.kernel.machine().descriptors().all(|descriptor| descriptor >= 1024), "{name}");
        // The fake is slow to close so many.
        std::mem::forget(pool);
    }
}

#[test]
fn flops_that_would_multiplex_the_defaults_are_left_out_with_a_list_that_fits() {
    let no_watchdog = |it: &mut Machine| it.taken = 0;
    for (machine, fitting, is_held) in [
        (broadwell(), "PAPI_TOT_CYC,PAPI_TOT_INS,PAPI_DP_OPS", true),
        (skylake_sp(), "PAPI_TOT_INS,PAPI_DP_OPS", false),
        (skylake_sp().with(no_watchdog), "PAPI_TOT_CYC,PAPI_TOT_INS,PAPI_DP_OPS", false),
    ] {
        let mut rig = rig(machine);
        let remedy = rig.sources.resolve(FLOPS, Use::Default).unwrap_err().remedy();
        assert!(remedy.contains(&format!("HWC_EVENTS={fitting} ")), "{remedy}");
        assert_eq!(remedy.contains("nmi_watchdog=0"), is_held, "{remedy}");
        let values = rig.scope(fitting, 10);
        assert!(values.iter().all(|value| value.share == 1.0));
        assert_eq!(values.last().unwrap().count, 10 * Work::USUAL.flops().double);
    }
    assert_eq!(rig(broadwell().with(no_watchdog)).scope("", 10), exact(usual(10)));
}

#[test]
fn cycles_and_instructions_stay_exact_beside_multiplexed_flops_where_they_have_registers() {
    let all = "PAPI_TOT_CYC PAPI_TOT_INS PAPI_FP_OPS";
    let shares = |machine, nanoseconds| {
        let values = rig(machine).scope(all, nanoseconds);
        assert_eq!(values[1].count, usual(nanoseconds)[1]);
        values.iter().map(|value| value.share).collect::<Vec<_>>()
    };
    assert_eq!(shares(skylake_sp().with(|it| it.taken = 0), 20 * MS), [1.0, 1.0, 0.5]);
    assert_eq!(shares(skylake_sp().with(|it| it.taken = 0), 100)[..2], [1.0, 1.0]);
    // The watchdog has the register for cycles.
    assert_eq!(shares(skylake_sp(), 20 * MS), [0.5, 1.0, 0.5]);
}

#[test]
fn a_thread_that_visits_each_kind_of_core_is_counted_on_all() {
    for (machine, flops_share) in [(alder_lake(), 0.5), (arrow_lake(), 1.0), (big_little(), 0.0)] {
        let mut rig = rig(machine);
        let scope = rig.begin("");
        let cores = rig.kernel.machine().cores.clone();
        for core in cores {
            rig.kernel.machine().move_to(core.pmu);
            rig.run(MS);
        }
        let values = rig.end(scope);
        assert_eq!(values[..2], exact(usual(2 * MS))[..2]);
        assert_eq!(values.get(2).map_or(0.0, |flops| flops.share), flops_share);
    }
}

#[test]
fn rdpmc_never_names_a_register_that_an_efficient_core_lacks() {
    let efficient = alder_lake().machine.cores[1];
    for machine in [alder_lake(), alder_lake_without_e_cores()] {
        let mut rig = rig(machine);
        // Beside the watchdog, these take all eight of the performance core's general registers.
        let names = "PAPI_TOT_CYC PAPI_TOT_INS PAPI_FP_OPS PAPI_FP_INS PAPI_VEC_DP PAPI_VEC_SP";
        rig.scope(names, 1);
        trap::take_named();
        assert_eq!(rig.scope(names, 10)[..3], exact(usual(10)));
        let named = trap::take_named();
        assert!(named.iter().all(|&register| efficient.has(register)), "{named:x?}");
        assert_eq!(named.is_empty(), !trap::set());
    }
}

#[test]
fn cycles_are_read_nearest_to_the_scope() {
    for machine in [sapphire_rapids(), alder_lake()] {
        let mut rig = rig(machine.with(|it| it.taken = 0));
        // The order in which a program names its events makes no difference.
        rig.scope("PAPI_FP_OPS PAPI_TOT_INS PAPI_TOT_CYC", 1);
        let (cycles, is_trapped) = (trap::set().then_some(model::FIXED + 1), trap::set());
        trap::take_named();
        let scope = rig.begin("");
        assert_eq!(trap::take_named().last().copied(), cycles);
        rig.end(scope);
        let at_end = trap::take_named();
        assert_eq!((at_end.first().copied(), at_end.len() > 2), (cycles, is_trapped));
        assert!(rig.sources.is_calibrated(CounterId::CYCLES));
    }
}

#[test]
fn a_filter_that_spares_some_flop_events_is_found_out() {
    let mut rig = rig(sapphire_rapids().with(|it| it.is_filtered = |code| code.config == 0x03c7));
    assert_eq!(rig.resolve("PAPI_FP_OPS"), Err(Unavailable::MissesKnownFlops));
    assert_eq!(rig.scope("PAPI_DP_OPS", 1), exact([Work::USUAL.flops().double]));
    assert_eq!(rig.calls(|rig| _ = rig.resolve("PAPI_FP_OPS")), (0, 0), "it is tried once");
}

/// A group's columns over a long scope.
fn columns(rig: &mut Rig, group: &Group) -> Vec<Option<f64>> {
    let names: Vec<_> =
        group.events.iter().map(|it| it.name()).filter(|it| rig.resolve(it).is_ok()).collect();
    let values = if names.is_empty() { Vec::new() } else { rig.scope(&names.join(" "), 60 * MS) };
    let numbers: Vec<_> = values.iter().map(|value| value.count as f64).collect();
    let value = |&(_, formula): &(&str, &str)| {
        let number =
            |text: String, (index, name): (usize, &&str)| text.replace(name, &format!("${index}"));
        let formula: Formula =
            names.iter().enumerate().fold(formula.to_owned(), number).parse().unwrap();
        Some((formula.eval(&numbers).ok()? * 10.0).round() / 10.0)
    };
    group.columns.iter().map(value).collect()
}

#[test]
fn top_down_gives_the_known_shares_or_none() {
    let [.., on_x86, on_arm] = Group::ALL;
    let shares = [40.0, 10.0, 20.0, 30.0].map(Some);
    for machine in
        [skylake_sp_without_smt(), sapphire_rapids(), alder_lake_without_e_cores(), zen_4()]
    {
        assert_eq!(columns(&mut rig(machine), on_x86), shares);
    }
    assert_eq!(columns(&mut rig(grace()), on_arm), shares);
    // The filter leaves shares that come to 70%.
    let filtered = zen_4().with(|it| it.is_filtered = |code| code.config == 0x1_0000_1ea0);
    for machine in [skylake_sp(), zen_2(), filtered_guest(), filtered] {
        assert_eq!(columns(&mut rig(machine), on_x86), [None; 4]);
    }
}

#[test]
fn the_flops_group_gives_what_the_core_has_without_multiplexing() {
    let group = Group::named("@flops").unwrap();
    // Of 93 flops in 30 instructions, 3 are scalar and none is fused.
    for (machine, expected) in [
        (sapphire_rapids(), [Some(96.8), None, Some(3.1)]),
        (zen_4(), [None, Some(0.0), Some(3.1)]),
        (grace(), [None, None, Some(3.1)]),
    ] {
        let mut rig = rig(machine);
        assert_eq!(columns(&mut rig, group), expected);
        assert!(!rig.counters.is_multiplexed());
    }
}
