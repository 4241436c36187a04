//! `hwc peak`, and the verdicts of `hwc report --roofline` on profiles of known numbers.

use std::fs;

use hwc_runtime::profile::{
    Bound, DECLARED_BYTES, DECLARED_FLOPS, Machine, Profile, Roofline, Row, Series, Spread, Status,
    WALL_TIME,
};
use hwc_runtime::system::{Cache, CacheKind};

use crate::desk::*;

/// One thread reaches 100 GFLOP/s and 400, 200, 100 and 20 GB/s. Eight reach eight times that,
/// but only 50 GB/s from DRAM.
const MACHINE: &str = r#"{"threads": 8,
  "one_thread": {"mflops": {"f64": 1e5, "f32": 2e5, "f64_scalar": 1e4},
                 "bytes_per_second": {"L1": 4e11, "L2": 2e11, "L3": 1e11, "DRAM": 2e10}},
  "all_threads": {"mflops": {"f64": 8e5, "f32": 16e5, "f64_scalar": 8e4},
                  "bytes_per_second": {"L1": 32e11, "L2": 16e11, "L3": 8e11, "DRAM": 5e10}}}"#;

/// A scope of one second, with these totals in units of 10⁹.
fn second(totals: &[(&str, u64)]) -> Row {
    let totals = totals.iter().chain(&[(WALL_TIME, 1)]).map(|&(name, it)| (name, it * SECOND));
    scope("kernel", &Vec::from_iter(totals), vec![])
}

/// The same, with double-precision flops and the bytes of each level.
fn counted(flops: u64, [l1, l2, l3, dram]: [u64; 4], more: &[(&str, u64)]) -> Row {
    let bytes = [("L1_BYTES", l1), ("L2_BYTES", l2), ("L3_BYTES", l3), ("DRAM_BYTES", dram)];
    second(&[&[(FLOPS, flops), ("PAPI_SP_OPS", 0)], &bytes[..], more].concat())
}

fn desk_with(mut profile: Profile) -> Desk {
    let cache = |(level, size)| Cache { level, kind: CacheKind::Unified, size };
    profile.system.caches = [(1, 32 << 10), (2, 1 << 20), (3, 32 << 20)].map(cache).into();
    let desk = Desk::new();
    desk.save("p.json", &profile);
    fs::write(desk.path("machine.json"), MACHINE).unwrap();
    desk
}

fn placed(profile: Profile) -> Profile {
    let json = desk_with(profile).out("report p.json --roofline machine.json -f json");
    Profile::from_json(json.as_bytes()).unwrap()
}

fn place(row: Row) -> Roofline {
    let mut profile = profile(vec![row.clone()]);
    profile.categories[0].threads = row.threads;
    profile.categories[0].series = row.series;
    profile.categories[0].parallelism = row.parallelism;
    let profile = placed(profile);
    assert_eq!(profile.categories[0].roofline, profile.tree[0].roofline);
    *profile.tree[0].roofline.clone().expect("a roofline")
}

#[test]
fn the_lowest_roof_bounds_a_scope() {
    for (flops, bytes, bound, verdict, intensity) in [
        (90, [100, 10, 1, 1], Bound::Compute, "compute-bound, 90% of peak", 0.9),
        (30, [300, 0, 0, 0], Bound::L1, "memory-bound, 75% of L1", 0.1),
        (10, [120, 160, 0, 0], Bound::L2, "memory-bound, 80% of L2", 0.0625),
        (4, [48, 64, 64, 0], Bound::L3, "memory-bound, 64% of L3", 0.0625),
        (1, [12, 16, 16, 16], Bound::Dram, "memory-bound, 80% of DRAM", 0.0625),
    ] {
        let found = place(counted(flops, bytes, &[]));
        assert_eq!((found.bound, found.verdict.as_str()), (bound, verdict));
        assert!((found.intensity.unwrap() - intensity).abs() < 1e-12, "{found:?}");
        assert_eq!(found.bytes["L1"], bytes[0] as f64 * 1e9);
        assert_eq!((found.mflops, found.peak_mflops), (Some(flops as f64 * 1e3), Some(1e5)));
    }
}

#[test]
fn a_slow_scope_gets_the_evidence() {
    let verdict = |flops, bytes, [instructions, fp, packed, vector_flops]: [u64; 4]| {
        let more = [
            (INS, instructions),
            ("PAPI_FP_INS", fp),
            ("PAPI_VEC_INS", packed),
            ("VECTOR_FLOPS", vector_flops),
            ("PAPI_FMA_INS", 0),
        ];
        place(counted(flops, bytes, &more)).verdict
    };
    let evidence = |flops, bytes, instructions| {
        let verdict = verdict(flops, bytes, instructions);
        verdict.strip_prefix("far below every roof: ").expect(&verdict).to_owned()
    };
    assert_eq!(evidence(1, [8, 0, 0, 0], [2, 1, 0, 0]), "scalar, 0% vectorised");
    assert_eq!(
        evidence(9, [8, 0, 0, 0], [12, 9, 0, 0]),
        "scalar, 0% vectorised, 90% of scalar peak"
    );
    assert_eq!(evidence(16, [8, 0, 0, 0], [12, 8, 8, 16]), "100% vectorised, 2 wide, no FMA");
    assert_eq!(
        evidence(0, [1, 8, 0, 0], [4, 0, 0, 0]),
        "L1 misses move 8× the bytes used; no flops"
    );
    assert_eq!(
        verdict(1, [6; 4], [2, 1, 0, 0]),
        "far below every roof, 30% of DRAM: scalar, 0% vectorised"
    );
    let asleep = place(counted(1, [1; 4], &[("CPU_TIME", 0)]));
    assert_eq!(asleep.verdict, "far below every roof: 100% off the CPU");
    assert_eq!(verdict(2, [4; 4], [2, 1, 1, 2]), "far below every roof, 20% of DRAM");
    assert_eq!(
        verdict(2, [16, 128, 0, 0], [4, 2, 0, 0]),
        "memory-bound, 64% of L2: L1 misses move 8× the bytes used"
    );
}

#[test]
fn the_compute_roof_follows_the_mix_of_precisions() {
    let peak = |single| place(counted(60, [1; 4], &[("PAPI_SP_OPS", single)])).peak_mflops.unwrap();
    // 40 G singles take 0.2 s, and so do 20 G doubles.
    assert_eq!([0, 40, 60].map(|single| peak(single).round()), [1e5, 1.5e5, 2e5]);
    let declared = |flops| place(second(&[(DECLARED_FLOPS, flops)])).verdict;
    assert_eq!(declared(80), "compute-bound, 80% of peak");
    assert_eq!(declared(180), "compute-bound, 90% of peak");
    assert_eq!(declared(5), "5% of peak, bytes unknown");
}

#[test]
fn threads_get_their_own_roofs_up_to_those_of_the_whole_machine() {
    let with_workers =
        |parallelism, row| place(Row { parallelism: Some(parallelism), ..row }).verdict;
    assert_eq!(
        with_workers(3.9, counted(200, [1; 4], &[])),
        "compute-bound, 50% of peak on 4 threads"
    );
    assert_eq!(with_workers(1.02, counted(50, [1; 4], &[])), "compute-bound, 50% of peak");
    assert_eq!(
        with_workers(2.0, counted(1, [30; 4], &[])),
        "memory-bound, 75% of DRAM on 2 threads"
    );
    assert_eq!(
        with_workers(64.0, counted(1, [45; 4], &[])),
        "memory-bound, 90% of DRAM on 8 threads"
    );

    // Four threads spend a quarter of a second each, side by side.
    let each = SECOND / 4;
    let threads = Some(Spread { count: 4, min: each, max: each, total: SECOND });
    let found = place(Row { threads, ..counted(1, [10; 4], &[]) });
    assert_eq!(found.verdict, "memory-bound, 80% of DRAM on 4 threads");
    assert_eq!((found.mflops, found.bytes_per_second["DRAM"]), (Some(4e3), 4e10));
}

#[test]
fn a_scope_has_the_threads_of_the_workers_inside_it() {
    let parallel = Row { parallelism: Some(7.0), ..counted(400, [1; 4], &[]) };
    let totals = [(WALL_TIME, 2 * SECOND), (FLOPS, 400 * SECOND)];
    let profile = placed(profile(vec![scope("outer", &totals, vec![parallel])]));
    for row in [&profile.tree[0], profile.category("outer").unwrap()] {
        let verdict = &row.roofline.as_ref().unwrap().verdict;
        assert_eq!(verdict, "compute-bound, 50% of peak on 4 threads");
    }
}

#[test]
fn threads_that_ran_in_turn_do_not_add_up() {
    // Each of `count` threads makes one call. `ends` has the steps of 2²⁵ ns in which they end.
    let at_once = |count: u64, ends: &[usize]| {
        let (each, calls) = (SECOND / count, count / ends.len() as u64);
        let step = |at| if ends.contains(&at) { (calls, calls * each) } else { (0, 0) };
        let series = Some(Box::new(Series::new(1 << 25, (0..32).map(step))));
        let threads = Some(Spread { count, min: each, max: each, total: SECOND });
        place(Row { calls: count, threads, series, ..counted(1, [1; 4], &[]) }).threads
    };
    assert_eq!([at_once(4, &[7]), at_once(4, &[7, 15]), at_once(4, &[7, 15, 23, 31])], [4, 2, 1]);
    let steps = Vec::from_iter(0..30);
    assert_eq!([at_once(3000, &steps[..10]), at_once(3000, &steps)], [3, 1]);
}

#[test]
fn ranks_share_the_roofs_of_their_host() {
    for (hosts, verdict) in [(1, "80% of DRAM on 4 threads"), (4, "50% of DRAM")] {
        let desk = desk_with(Profile::default());
        for rank in 0..4 {
            let mut profile = profile(vec![counted(1, [10; 4], &[])]);
            (profile.run.rank, profile.run.host) = (Some(rank), format!("node{}", rank % hosts));
            desk.save(&format!("job/{rank}.json"), &profile);
        }
        let json = desk.out("report job --roofline machine.json -f json");
        let found = Profile::from_json(json.as_bytes()).unwrap().categories.remove(0).roofline;
        assert_eq!(found.unwrap().verdict, format!("memory-bound, {verdict}"));
    }
}

#[test]
fn declared_bytes_are_put_at_the_level_that_holds_a_call() {
    let declaring = |gigabytes, calls| Row { calls, ..second(&[(DECLARED_BYTES, gigabytes)]) };
    for (calls, bound) in
        [(1_000_000, Bound::L1), (100_000, Bound::L2), (1000, Bound::L3), (10, Bound::Dram)]
    {
        let found = place(declaring(16, calls));
        assert_eq!((found.bound, found.status, found.mflops), (bound, Status::Declared, None));
        assert_eq!(found.bytes_per_second[bound.name()], 16e9);
    }
    assert_eq!(place(declaring(160, 10)).verdict, "memory-bound, 80% of L2");

    let totals = [(WALL_TIME, SECOND), (DECLARED_BYTES, 16 * SECOND)];
    let profile = placed(profile(vec![scope("loop", &totals, vec![declaring(16, 1_000_000)])]));
    assert_eq!(profile.tree[0].roofline.as_ref().unwrap().bound, Bound::L1);
    assert!(profile.notes.concat().contains("is inferred"), "{:?}", profile.notes);
}

#[test]
fn what_cannot_be_relied_on_is_marked_or_gets_no_verdict() {
    let above = placed(profile(vec![counted(1, [30; 4], &[])]));
    let found = above.tree[0].roofline.as_ref().unwrap();
    assert_eq!((found.share, found.status), (1.5, Status::Approximate));
    assert!(found.verdict.starts_with("above its roof, 150% of DRAM"), "{found:?}");
    assert!(above.notes.concat().contains("kernel is not to be relied on"), "{:?}", above.notes);

    let mut sampled = counted(50, [1; 4], &[]);
    sampled.metrics.get_mut(FLOPS).unwrap().status = Status::Sampled;
    assert_eq!(place(sampled).status, Status::Sampled);

    for (row, note) in [
        (Row { overhead: 2 * SECOND, calls: SECOND, ..counted(50, [1; 4], &[]) }, "long enough"),
        (second(&[]), "has flops or bytes"),
        (scope("kernel", &[(FLOPS, 100)], vec![]), "no times"),
    ] {
        let profile = placed(profile(vec![row]));
        assert_eq!(profile.tree[0].roofline, None);
        assert!(profile.notes.concat().contains(note), "{:?}", profile.notes);
    }
}

#[test]
fn roofs_from_a_busy_or_another_machine_get_a_note_that_new_roofs_replace() {
    let mut profile = profile(vec![counted(50, [1; 4], &[])]);
    profile.system.cpu_name = "This".into();
    let desk = desk_with(profile);
    let other = MACHINE.replacen('{', r#"{"busy": true, "cpu_name": "That", "#, 1);
    fs::write(desk.path("other.json"), other).unwrap();
    let notes = desk.run("report p.json --roofline other.json -o q.json").err;
    assert!(notes.contains("was busy") && notes.contains("those of That"), "{notes}");
    assert_eq!(desk.run("report q.json --roofline machine.json -o r.json").err, "");
}

#[test]
fn a_machine_file_is_read_as_editors_save_it_or_refused() {
    let desk = desk_with(profile(vec![counted(50, [1; 4], &[])]));
    fs::write(desk.path("saved"), format!("\u{feff}{}\r\n", MACHINE.replace('\n', "\r\n")))
        .unwrap();
    assert!(desk.out("report p.json --roofline saved -f json").contains("50% of peak"));
    desk.refuses("report p.json --roofline absent", &["absent"]);
    desk.refuses("report p.json --roofline p.json", &["p.json", "hwc peak -o"]);
    desk.refuses("report p.json --roofline machine.json -f folded", &["--roofline applies"]);
    let [zero, comma] = ["0", "1e5,"].map(|value| MACHINE.replace("1e5", value));
    for (text, cause) in
        [("", "empty"), ("{}", "one_thread"), (&zero, "no roofs"), (&comma, "line 2")]
    {
        fs::write(desk.path("bad"), text).unwrap();
        desk.refuses("report p.json --roofline bad", &["bad", cause]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_that_cannot_be_simulated_is_refused_before_the_roofs_are_measured() {
    // The one line names the program, or else the missing Valgrind.
    Desk::new().refuses("roofline -- ./absent", &[]);
}

/// How high the roofs are depends on the machine's load, so the benchmark `roofline` checks that.
#[test]
#[cfg(any(target_arch = "aarch64", target_arch = "x86_64"))]
fn peak_measures_every_roof_and_writes_a_file_that_report_takes() {
    let desk = desk_with(profile(vec![counted(1, [1; 4], &[])]));
    let table = desk.out("peak --seconds 0 -o here.json");
    let machine = Machine::from_json(desk.read("here.json").as_bytes()).unwrap();
    assert_eq!(machine.threads as usize, std::thread::available_parallelism().unwrap().get());
    let caches = hwc_runtime::system::SystemInfo::detect().caches;
    let levels = caches.iter().filter(|it| it.level <= 3).map(|it| format!("L{}", it.level));
    let levels = Vec::from_iter(levels.chain(["L1".into(), "DRAM".into()]));
    for roofs in [&machine.one_thread, &machine.all_threads] {
        assert!(roofs.mflops.keys().eq(["f32", "f32_scalar", "f64", "f64_scalar"]), "{roofs:?}");
        assert!(roofs.mflops.values().all(|&roof| roof > 0.0), "{roofs:?}");
        assert!(levels.iter().all(|it| roofs.bytes_per_second[it] > 0.0 && table.contains(it)));
    }
    assert!(desk.out("report p.json --roofline here.json -f json").contains("\"bound\""));
    assert_eq!(desk.run("peak --seconds=-1").code, 2);
}
