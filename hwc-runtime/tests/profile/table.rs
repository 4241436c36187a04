//! Run with `UPDATE_EXPECT=1` to rewrite the snapshots, and read the difference.

use expect_test::expect_file;
use hwc_runtime::profile::{
    Bound, COUNTED_FLOPS, DECLARED_BYTES, DECLARED_FLOPS, LATENCY, MAX_DEPTH, Metric, Profile,
    Roofline, Row, Spread, Status, ThreadRow, WALL_TIME,
};
use hwc_runtime::report::{ShortNames, Sort, Table, View, thread_rows, units};
use proptest::prelude::*;
use unicode_width::UnicodeWidthStr;

use crate::build::*;
use crate::merge::{merged, rank};
use crate::seeded;

fn snapshot(name: &str, text: impl ToString) {
    let text = text.to_string();
    expect_file![format!("snapshots/{name}.txt")].assert_eq(&text);
}

fn fits(text: &str, width: usize) -> bool {
    text.lines().all(|line| line.width() <= width && !line.ends_with(' '))
}

/// 2,000 values that bunch around `middle`.
fn around(middle: u64) -> Vec<u64> {
    (0..2000).map(|n| middle * (880 + n % 40 * 3 + n / 40 * 5 / 2) / 1000).collect()
}

fn counted(row: Row, cycles: u64, instructions: u64, flops: u64) -> Row {
    let millions = [(CYC, cycles), (INS, instructions), (COUNTED_FLOPS, flops)];
    millions.into_iter().fold(row, |row, (name, count)| row.counting(name, count * 1_000_000))
}

fn solver() -> Row {
    let fft = counted(scope("FFT", &around(955_000)), 6850, 17_810, 9180).rates(&around(4800));
    let exchange = counted(scope("app::mesh::exchange", &around(221_000)), 1590, 1701, 650);
    counted(scope("app::solve", &[2_400_000_000]), 8610, 19_889, 9830).over([exchange, fft])
}

#[test]
fn default_events() {
    snapshot("default_events", profile([solver()]));
}

#[test]
fn counted_flops_stand_beside_declared_ones() {
    let mut solver = solver();
    let fft = solver.children.pop().unwrap().with(DECLARED_FLOPS, Status::Declared, 10_240_000_000);
    solver.children.push(fft);
    snapshot("declared", profile([solver]));
}

#[test]
fn without_a_pmu_empty_columns_go_and_commands_stay_whole() {
    let row =
        [CYC, INS, COUNTED_FLOPS].into_iter().fold(scope("FFT", &around(9000)), |row, name| {
            row.set(name, Metric::unavailable("not permitted"))
        });
    let mut profile = profile([row.with(DECLARED_FLOPS, Status::Declared, 90_000_000)]);
    profile.notes = vec![
        "PAPI_TOT_CYC, PAPI_TOT_INS and PAPI_FP_OPS are unavailable here. To allow them, run \
         `sudo sysctl kernel.perf_event_paranoid=2`, and then run the program again."
            .into(),
        "A stray ` does no harm, nor does \x1b[2J or a command on a line:\n  hwc doctor".into(),
    ];
    profile.notes.push(format!("To leave them out:\nHWC_FILTER='{}'", "-<A as B>::c,".repeat(9)));
    snapshot("no_pmu", profile);
}

#[test]
fn every_status_and_flag_is_marked_and_explained() {
    let cycles = |name, status, coverage, reason: Option<&str>| {
        let metric =
            Metric { coverage, reason: reason.map(Into::into), ..Metric::new(status, 900, 900) };
        scope(name, &[1000]).set(CYC, metric).counting(INS, 1800)
    };
    let estimated =
        Metric { own_status: Some(Status::Sampled), ..Metric::new(Status::Measured, 9000, 9000) };
    let main = Row { open: 1, ..scope("main", &[9000]).set(WALL_TIME, estimated) }.over([
        cycles("measured", Status::Measured, None, None),
        cycles("scaled", Status::Scaled, Some(0.998), None),
        cycles("approximate", Status::Approximate, None, Some("it counts replays too")),
        cycles("partial", Status::Partial, Some(0.4), Some("the small cores lack it")),
        scope("sampled", &[500]).with(WALL_TIME, Status::Sampled, 500),
        Row { overhead: 11, ..scope("tiny", &[100]) },
        Row { overhead: 10, ..scope("just large enough", &[100]) },
    ]);
    snapshot("statuses", profile([main]));
}

#[test]
fn further_events_and_formulas_go_to_further_panels() {
    let mut solver = solver().counting("CPU_TIME", 2_390_000_000).counting("PAGE_FAULTS", 1234);
    let exchange = solver.children.remove(0).counting("cache-misses", 1_200_000);
    let exchange = exchange.counting("cache-references", 48_000_000);
    solver.children.push(exchange.with(DECLARED_BYTES, Status::Declared, 3 << 30));
    let formulas = "CPI=PAPI_TOT_CYC/PAPI_TOT_INS; % of time=100*$0/@0";
    let profile = with_formulas(profile([solver]), formulas);
    snapshot("panels", Table::new(&profile).width(Some(100)));
    assert_eq!(profile.to_string().matches("Scope").count(), 1, "with no width, no panels");
}

#[test]
fn a_simulated_run_is_built_around_instructions() {
    let simulated = |name, calls: &[u64], flops| {
        let mut row = scope(name, calls);
        let instructions = row.metrics.insert(WALL_TIME.into(), Metric::unavailable("simulated"));
        let instructions = Metric { status: Status::Simulated, ..instructions.unwrap() };
        row.set(INS, instructions).with(COUNTED_FLOPS, Status::Simulated, flops)
    };
    let inner = simulated("product", &around(9000), 16_730_854);
    snapshot("simulated", profile([simulated("main", &[20_000_000], 16_730_854).over([inner])]));
}

#[test]
fn spread_over_ranks_and_threads() {
    let mut ranks = [0, 1, 2].map(rank);
    snapshot("ranks", merged(ranks.clone()));
    ranks[0].categories[1].threads = Some(Spread { count: 4, min: 100, max: 400, total: 1000 });
    snapshot("threads", &ranks[0]);
    snapshot("spread", merged(ranks));
}

#[test]
fn the_rates_over_ranks_have_a_pair_of_columns_for_each_kind_of_flops() {
    let declaring = |n: u64| {
        scope(&format!("d{n}"), &[977 * n]).with(DECLARED_FLOPS, Status::Declared, 131 + n)
    };
    let table =
        |rows: Vec<Row>| merged([0, 1].map(|at| as_rank(profile(rows.clone()), at, 2))).to_string();
    let mut rows = Vec::from_iter((1..30).map(declaring));
    assert_eq!(table(rows.clone()).matches("Job ").count(), 1);
    rows.push(scope("counted", &[10]).counting(COUNTED_FLOPS, 5));
    assert_eq!(table(rows).matches("Job ").count(), 2);
}

#[test]
fn any_name_stays_text_and_in_line() {
    let long = "a very long name ".repeat(20);
    let names = [
        "計算する",
        "e\u{301}tape 🚀",
        "\x1b[31mred\n\u{202e}",
        long.trim(),
        "a::Mesh::new",
        "b::Mesh::new",
    ];
    let children = names.map(|name| scope(name, &[10]));
    snapshot("names", profile([scope("main", &[100]).over(children)]));
}

fn paths() -> Profile {
    let stage =
        |name, time, fft| scope(name, &[time]).over([scope("fft", &[fft]), scope("io", &[5, 5])]);
    profile([scope("main", &[1000]).over([stage("forward", 300, 280), stage("back", 600, 100)])])
}

#[test]
fn views_orders_filters_and_the_cap() {
    let profile = paths();
    let table = || Table::new(&profile);
    let tables = [
        table(),
        table().view(View::Flat).sort(Sort::SelfTime),
        table().filter("FF").sort(Sort::Name),
        table().filter("nothing"),
        table().max_rows(4),
    ];
    snapshot("options", tables.map(|table| table.to_string()).join("\n"));
}

#[test]
fn any_column_sorts() {
    let profile = with_formulas(paths(), "Slack=1/$0");
    let order = |sort: &str| {
        let rows = Table::new(&profile).view(View::Flat).sort(sort.parse().unwrap()).rows();
        rows.iter().map(|(_, row)| &*row.name).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(order("slack"), "io forward fft back main");
    assert_eq!(order(" Calls"), "io fft back forward main");
    assert!(!Sort::Column("typo".into()).applies_to(&profile));
}

#[test]
fn a_deep_tree_keeps_its_indentation_and_fits() {
    snapshot("deep", profile([chain(28)]));
    let text = Table::new(&profile([chain(MAX_DEPTH)])).width(Some(80)).to_string();
    assert!(fits(&text, 80) && text.contains("+192       └ leaf"), "{text}");
}

#[test]
fn numbers_in_names_sort_by_their_value() {
    let names = ["Lead", "level 1", "level 2", "level 10", "level 010b", "n = 9", "n = 1024"];
    let profile = profile(names.iter().rev().map(|name| scope(name, &[1])));
    let rows = Table::new(&profile).sort(Sort::Name).rows();
    assert_eq!(Vec::from_iter(rows.iter().map(|(_, row)| &*row.name)), names);
}

#[test]
fn a_program_with_no_arithmetic_has_no_columns_for_it() {
    let text = profile([scope("parse", &[100]).counting(COUNTED_FLOPS, 0)]).to_string();
    assert!(!text.contains("FP ops") && !text.contains("MFLOP/s"), "{text}");
}

/// A step in `exchange`, a straggler in `smooth`, a handler that waits, and two tiny scopes.
fn service() -> Profile {
    const MS: u64 = 1_000_000;
    let over_run =
        |row, time: fn(u64) -> u64| Row { series: series(1 << 26, (0..36).map(time)), ..row };
    let exchange =
        over_run(scope("exchange", &around(221_000)), |at| if at < 27 { 100 } else { 600 });
    let fft = over_run(scope("FFT", &around(455_000)), |at| 1000 + at % 3 * 20);
    let smooth =
        Row { imbalance: Some(1.6), parallelism: Some(2.5), ..scope("smooth", &[400 * MS]) };
    let rows = over_run(scope("rows", &[200 * MS, 200 * MS, 200 * MS, 400 * MS]), |at| at / 30);
    let latency = scope("", &around(22 * MS)).metrics[WALL_TIME].clone();
    let handler = Row {
        polls: 6000,
        cancelled: 3,
        longest_poll: Some(190_000),
        ..scope("handler", &around(213_000))
    };
    let accessor = Row { overhead: 20_000, ..scope("accessor", &[2; 1000]) };
    let muted = Row { calls: 5_000_000, muted: 4_999_000, ..accessor.clone() };
    let muted = Row { name: "muted".into(), ..muted.set(WALL_TIME, Metric::unavailable("muted")) };
    let children =
        [exchange, fft, smooth.over([rows]), handler.set(LATENCY, latency), accessor, muted];
    let mut profile = profile([scope("main", &[2380 * MS]).over(children)]);
    (profile.run.program, profile.run.started) = ("cg".into(), 1_700_000_000);
    profile.run.overhead = Some(3 * MS);
    profile.finish();
    let rows = profile.categories.iter_mut().find(|row| row.name == "rows").unwrap();
    rows.threads = Some(Spread { count: 4, min: 200 * MS, max: 400 * MS, total: 1000 * MS });
    let short_lived = ThreadRow { threads: 2, calls: 2, ..thread("pool", 400 * MS) };
    rows.by_thread = vec![thread("worker-1", 200 * MS), thread("worker-2", 400 * MS), short_lived];
    profile
}

#[test]
fn when_and_on_which_thread() {
    let profile = service();
    let threads = thread_rows(&profile);
    let tables = [
        Table::new(&profile),
        Table::new(&profile).width(Some(80)),
        Table::new(&profile).by_thread(&threads).filter("rows"),
    ];
    snapshot("service", tables.map(|table| table.to_string()).join("\n"));
}

#[test]
fn columns_can_be_chosen() {
    let mut profile = profile([solver().counting("PAPI_L1_DCM", 7)]);
    profile.background = vec!["PAPI_L1_DCM".into()];
    assert!(!profile.to_string().contains("PAPI_L1_DCM"));
    let names = ["ipc", "% Run", "TIME", "max", "papi_l1_dcm", "cycles", "MFLOP/s"];
    snapshot("columns", Table::new(&profile).columns(&names).unwrap());
    let unknown = Table::new(&profile).columns(&["time", "polls"]).unwrap_err();
    assert_eq!(
        (&*unknown.name, &unknown.known[..3]),
        ("polls", &["calls", "time", "share"].map(String::from)[..])
    );
}

#[test]
fn the_roofline_verdicts() {
    let mut profile = profile([solver()]);
    let fft = profile.categories.iter_mut().find(|row| row.name == "FFT").unwrap();
    let verdict = "memory-bound, 85% of DRAM".into();
    let (mflops, intensity) = (Some(4809.0), Some(0.25));
    fft.roofline = Some(Box::new(Roofline { verdict, mflops, intensity, ..Roofline::default() }));
    let bare = Roofline { bound: Bound::L2, share: 0.4, ..Roofline::default() };
    let bare = Roofline { bytes_per_second: [("L2".to_owned(), 31e9)].into(), ..bare };
    profile.categories[0].roofline = Some(Box::new(bare));
    snapshot("roofline", &profile);
    assert!(fits(&Table::new(&profile).width(Some(64)).to_string(), 64));
}

#[test]
fn colour_adds_nothing_but_escapes() {
    let profile = profile([solver()]);
    let coloured = Table::new(&profile).color(true).to_string();
    let after_escape = |part| str::split_once(part, 'm').map_or("", |(_, text)| text);
    assert_eq!(coloured.split('\x1b').map(after_escape).collect::<String>(), profile.to_string());
}

#[test]
fn names_are_shortened_only_where_unambiguous() {
    let pairs = [
        ("app::solver::Solver::step", "Solver::step"),
        ("app::io::read", "io::read"),
        ("read", "read"),
        ("app::a::Mesh::new", "a::Mesh::new"),
        ("app::b::Mesh::new", "b::Mesh::new"),
        ("<app::Grid as core::fmt::Debug>::fmt", "<Grid as Debug>::fmt"),
        ("<app::Grid as core::fmt::Display>::fmt", "<Grid as Display>::fmt"),
        ("<app::Grid as app::Step>::run", "Grid::run"),
        ("app::main::{{closure}}", "main::{{closure}}"),
        ("GET /a::b", "GET /a::b"),
    ];
    let names = ShortNames::new(pairs.map(|pair| pair.0));
    for (name, short) in pairs {
        assert_eq!(names.get(name), short);
    }
}

#[test]
fn units_round_into_the_next_and_never_to_zero() {
    assert_eq!(
        [999.4, 999.5, 999_499.0, 999_500.0, 7.2e12].map(units::time),
        ["999 ns", "1.00 µs", "999 µs", "1.00 ms", "7,200 s"]
    );
    assert_eq!(
        [0.0, 0.5, 99_999.0, 1e5, u64::MAX as f64].map(units::count),
        ["0", "0.500", "99,999", "100 k", "18.4 E"]
    );
    assert_eq!(
        [1e-7, -2.314, 9.996, 4095.6].map(units::number),
        ["1.00e-7", "-2.31", "10.0", "4,096"]
    );
    assert_eq!([0.0, 0.001, 0.996].map(units::coverage), ["0%", "<1%", "99%"]);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_names_and_numbers_fit(
        rows in prop::collection::btree_map("(?s).{0,150}[^\\s]", (0..1_u64 << 60, 0..60_u32), 1..6),
        width in 64..200_usize,
        event in "(?s).{0,80}[^\\s]",
    ) {
        let row = |(name, &(large, shift)): (&String, &(u64, u32))| {
            let row = scope(name, &[1, 2, large >> shift]).rates(&[0, shift.into(), large]);
            row.counting(CYC, large >> shift).with(INS, Status::Scaled, large).counting(COUNTED_FLOPS, large).counting(&event, 1)
        };
        let profile = profile([scope("main", &[1]).over(rows.iter().map(row))]);
        let text = Table::new(&profile).width(Some(width)).to_string();
        prop_assert!(fits(&text, width) && !text.contains(|c: char| c.is_control() && c != '\n'), "{text}");
    }
}
