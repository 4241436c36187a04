//! `hwc diff` and its gate.

use hwc_runtime::profile::{DECLARED_FLOPS, Metric, Profile, Row, Status, WALL_TIME};

use crate::desk::*;

fn diff(base: &Profile, new: &Profile, options: &str) -> Ran {
    let desk = Desk::new();
    desk.save("base.json", base);
    desk.save("new.json", new);
    desk.run(&format!("diff base.json new.json {options}"))
}

/// Checks the exit code of `--fail-over limits`, and that the output says `why`.
#[track_caller]
fn gate(base: &Profile, new: &Profile, limits: &str, code: i32, why: &str) {
    let ran = diff(base, new, &format!("--fail-over {limits}"));
    assert!(ran.code == code && ran.out.contains(why), "{}\n{}{}", ran.code, ran.out, ran.err);
    assert_eq!(ran.err.contains(why), code != 0, "{}", ran.err);
}

/// `fft` with 1,000 instructions and flops.
fn taking(time: u64) -> Profile {
    profile(vec![scope(
        "fft",
        &[(WALL_TIME, time), (CYC, time), (INS, 1000), (FLOPS, 1000)],
        vec![],
    )])
}

fn changed(mut profile: Profile, metric: &str, change: impl Fn(&mut Metric)) -> Profile {
    profile.for_each_row(|row| change(row.metrics.get_mut(metric).unwrap()));
    profile.finish();
    profile
}

fn leaf(name: &str, time: u64) -> Row {
    timed(name, time, vec![])
}

fn before_and_after() -> [Profile; 2] {
    let main = |time, children| profile(vec![timed("main", time, children)]);
    [
        main(9000, vec![leaf("app::fft", 2000), leaf("old", 300), leaf("same", 10)]),
        main(9090, vec![leaf("app::fft", 3000), leaf("new", 200), leaf("same", 10)]),
    ]
}

#[test]
fn the_table_has_each_category_before_and_after() {
    let [base, new] = before_and_after();
    let ran = diff(&base, &new, "");
    let expected = [
        "WALL_TIME Before After Change",
        "fft 2.00 µs 3.00 µs +50.0%",
        "old 300 ns - removed",
        "new - 200 ns added",
        "main 9.00 µs 9.09 µs +1.00%",
        "same 10 ns 10 ns 0%",
        "",
        "Unchanged: calls",
        "Added: new",
        "Removed: old",
    ];
    assert_eq!((ran.code, &squeezed(&ran.out)[5..]), (0, &expected.map(String::from)[..]));
}

#[test]
fn markdown_shows_the_failures_first_and_counts_the_rest() {
    let [base, new] = before_and_after();
    let ran = diff(&base, &new, "--format Markdown --fail-over time=0.5% --top 2");
    let table = "\n| `WALL_TIME` | Before | After | Change |  |\n|:--|--:|--:|--:|:--|\n\
                 | `fft` | 2.00 µs | 3.00 µs | +50.0% | **over the limit** |\n\
                 | `main` | 9.00 µs | 9.09 µs | +1.00% | **over the limit** |\n\
                 | … 3 more (--top) |";
    assert!(ran.code == 1 && ran.out.contains(table), "{}", ran.out);
}

#[test]
fn in_markdown_every_name_is_text_in_one_cell() {
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    let page = diff(&awkward(), &awkward(), "-f md").out;
    let (mut cells, mut cell) = (Vec::new(), String::new());
    for event in Parser::new_ext(&page, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(Tag::TableCell) => cell.clear(),
            Event::Text(text) | Event::Code(text) => cell += &text,
            Event::End(TagEnd::TableCell) => cells.push(cell.clone()),
            Event::InlineHtml(html) | Event::Html(html) => {
                assert!(["<code>", "</code>"].contains(&&*html), "{html}")
            }
            _ => {}
        }
    }
    for name in AWKWARD.map(hwc_runtime::report::harmless) {
        assert!(cells.chunks(5).any(|row| row[0] == name && row[3] == "0%"), "{name}\n{page}");
    }
}

#[test]
fn a_cost_fails_only_when_it_rises_past_the_limit() {
    let base = taking(1000);
    gate(&base, &taking(1100), "WALL_TIME=10%", 0, "PASS");
    gate(&base, &taking(1101), "wall_time=10%", 1, "fft (+10.1%)");
    gate(&base, &taking(1), "WALL_TIME=0%", 0, "PASS");
    gate(&base, &taking(1101), "PAPI_TOT_INS=0% --fail-over calls=0%", 0, "PASS");
    gate(
        &base,
        &taking(1101),
        "PAPI_TOT_INS=0% --fail-over PAPI_TOT_CYC=5%",
        1,
        "FAIL PAPI_TOT_CYC",
    );
    gate(&taking(0), &taking(0), "WALL_TIME=0%", 0, "PASS");
    gate(&taking(0), &taking(1), "WALL_TIME=900%", 1, "from 0");
    gate(&taking(1 << 40), &taking((1 << 40) + 1), "WALL_TIME=0%", 1, "+<0.001%");
}

#[test]
fn a_rate_fails_when_it_falls_and_a_miss_ratio_when_it_rises() {
    for rate in ["mflops", "MFLOP/s", "IPC"] {
        gate(&taking(1000), &taking(2000), &format!("{rate}=49%"), 1, "-50.0%");
        gate(&taking(1000), &taking(2000), &format!("{rate}=50%"), 0, "PASS");
        gate(&taking(2000), &taking(1000), &format!("{rate}=0%"), 0, "PASS");
    }
    let missing = |misses| {
        let totals = [(WALL_TIME, 1), ("PAPI_L2_TCM", misses), ("PAPI_L2_TCA", 100)];
        profile(vec![scope("fft", &totals, vec![])])
    };
    let desk = Desk::new();
    desk.save("few", &missing(10));
    desk.save("many", &missing(20));
    let code = |files| {
        desk.command(files)
            .args(["--fail-over", "L2 miss ratio=5%"])
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!([code("diff few many"), code("diff many few")], [Some(1), Some(0)]);
}

#[test]
fn a_users_formula_fails_either_way_unless_told_which() {
    let (fast, slow) = (taking(1000), taking(2000));
    let cpi = |limit: &str| format!("CPI={limit} --metric CPI=PAPI_TOT_CYC/PAPI_TOT_INS");
    gate(&fast, &slow, &cpi("5%"), 1, "±5%");
    gate(&slow, &fast, &cpi("5%"), 1, "±5%");
    gate(&fast, &slow, &cpi("5%:up"), 1, "+100%");
    gate(&slow, &fast, &cpi("5%:up"), 0, "PASS");
    gate(&slow, &fast, "IPC=5% --metric IPC=PAPI_TOT_CYC/PAPI_TOT_INS", 1, "±5%");
}

#[test]
fn what_a_side_lacks_cannot_be_told() {
    let whole = taking(1000);
    let uncounted = changed(taking(1000), INS, |metric| *metric = Metric::unavailable("no PMU"));
    gate(&whole, &uncounted, "PAPI_TOT_INS=5%", 2, "the new profile lacks it: no PMU");
    gate(&uncounted, &whole, "IPC=5%", 2, "the base lacks it");
    gate(&uncounted, &uncounted, "PAPI_TOT_INS=5%", 2, "each side lacks it");
    gate(&whole, &whole, "PAPI_TOT_INZ=5%", 2, "no category has it");
    gate(&whole, &whole, "WALL_TIME=5% --filter none", 2, "no category has it");
    gate(&profile(vec![]), &profile(vec![]), "WALL_TIME=5%", 2, "no category has it");
    let slower = changed(taking(9000), INS, |metric| *metric = Metric::unavailable("no PMU"));
    gate(&whole, &slower, "PAPI_TOT_INS=5% --fail-over time=5%", 2, "FAIL WALL_TIME");
    assert_eq!(diff(&whole, &uncounted, "").code, 0);

    let beside = |other| profile(vec![whole.tree[0].clone(), other]);
    let clock_only = beside(leaf("io", 5));
    gate(&clock_only, &clock_only, "PAPI_TOT_INS=5%", 0, "1 category");
    let counted = beside(scope("io", &[(WALL_TIME, 5), (INS, 5)], vec![]));
    gate(&counted, &clock_only, "PAPI_TOT_INS=5%", 2, "in io");
}

#[test]
fn what_was_counted_in_different_ways_cannot_be_told() {
    let measured = taking(1000);
    for status in [Status::Simulated, Status::Scaled, Status::Approximate] {
        let other = changed(taking(1000), INS, |metric| metric.status = status);
        gate(&measured, &other, "PAPI_TOT_INS=5%", 2, &format!("measured before, {status} after"));
        gate(&other, &measured, "IPC=5%", 2, "different ways");
        gate(&other, &other, "PAPI_TOT_INS=5%", 0, "PASS");
    }

    let mut other = taking(1000);
    other.methods.insert(FLOPS.into(), "another recipe".into());
    for limit in
        ["PAPI_FP_OPS=5%", "mflops=5%", "B=5% -m A=mflops -m B=2*A", "C=5% -m C=@PAPI_FP_OPS"]
    {
        gate(&measured, &other, limit, 2, "another recipe");
    }
    gate(&measured, &other, "IPC=5%", 0, "PASS");

    let declared =
        profile(vec![scope("fft", &[(WALL_TIME, 1000), (DECLARED_FLOPS, 1000)], vec![])]);
    gate(&measured, &declared, "mflops=5%", 2, "measured before, declared after");

    let [one, two] = ["calls", "10"].map(|formula| {
        let mut profile = taking(1000);
        profile.formulas.push(("N".into(), formula.into()));
        profile.finish();
        profile
    });
    gate(&one, &two, "N=5%", 2, "formula differs");
}

#[test]
fn an_added_or_removed_category_passes_only_inside_one_that_is_judged() {
    let [base, new] = before_and_after();
    gate(&base, &new, "time=50%", 0, "Added: new");
    gate(&base, &new, "calls=50%", 2, "one side only");

    let roots = |other, time| profile(vec![leaf("fft", time), leaf(other, 5000)]);
    let (base, renamed) = (roots("old", 100), roots("new", 100));
    gate(&base, &renamed, "time=5%", 2, "new and old: on one side only");
    gate(&base, &profile(vec![leaf("fft", 100)]), "time=5%", 2, "old: on one side only");
    gate(&base, &renamed, "time=5% --allow-unmatched", 0, "Removed: old");
    gate(&base, &renamed, "time=5% --filter fft", 0, "PASS");
    gate(&base, &roots("new", 200), "time=5%", 1, "fft (+100%)");
    gate(
        &base,
        &profile(vec![leaf("other", 1)]),
        "time=5% --allow-unmatched",
        2,
        "no category has it",
    );
}

/// `main` around `hot`, with these instructions, of which those of the scopes in `inexact` have
/// `status`.
fn nested([main, hot]: [u64; 2], status: Status, inexact: &[&str]) -> Profile {
    let counted =
        |name, count, children| scope(name, &[(WALL_TIME, count), (INS, count)], children);
    let mut profile = profile(vec![counted("main", main, vec![counted("hot", hot, vec![])])]);
    profile.for_each_row(|row| {
        if inexact.contains(&row.name.as_str()) {
            row.metrics.iter_mut().for_each(|(_, metric)| metric.status = status);
        }
    });
    profile
}

#[test]
fn an_inexact_value_is_never_judged_and_passes_only_inside_an_exact_one() {
    for (status, metric, why) in [
        (Status::Sampled, INS, "it is sampled"),
        (Status::Partial, INS, "it is partial"),
        (Status::Approximate, WALL_TIME, "most of its time was hwc's own"),
    ] {
        let limit = &format!("{metric}=1%");
        let inner = |counts| nested(counts, status, &["hot"]);
        let base = inner([1000, 500]);
        gate(&base, &inner([1000, 900]), limit, 0, "1 category, whose totals include hot");
        gate(&base, &inner([1000, 900]), limit, 0, "not judged");
        gate(&base, &inner([6000, 500]), limit, 1, "over the limit in main (+500%)");
        gate(&base, &base, &format!("{limit} --filter hot"), 2, &format!("in hot, {why}"));
        gate(&nested([1000, 500], status, &[]), &base, limit, 0, "PASS");
        gate(&base, &base, "calls=0%", 0, "2 categories");

        let both = |counts| nested(counts, status, &["main", "hot"]);
        gate(&both([1000, 500]), &both([1000, 500]), limit, 2, why);
        gate(&both([1000, 500]), &both([9000, 500]), limit, 2, why);
        gate(&base, &both([1000, 500]), limit, 2, why);

        // An exact scope inside says nothing of the rest, but its own regression is certain.
        let outer = |counts| nested(counts, status, &["main"]);
        gate(&outer([1000, 500]), &outer([1000, 500]), limit, 2, &format!("in main, {why}"));
        gate(&outer([1000, 500]), &outer([1000, 600]), limit, 1, "hot (+20.0%)");

        let also_a_root = profile(vec![base.tree[0].clone(), base.tree[0].children[0].clone()]);
        gate(&also_a_root, &also_a_root, limit, 2, &format!("in hot, {why}"));
    }
    let sampled = changed(taking(1000), CYC, |metric| metric.status = Status::Sampled);
    gate(&sampled, &sampled, "IPC=5%", 2, "it is sampled");
    let short = changed(taking(1000), WALL_TIME, |metric| metric.status = Status::Approximate);
    gate(&short, &short, "mflops=5%", 2, "hwc's own cost");
    gate(&short, &short, "IPC=5%", 0, "PASS");
}

#[test]
fn a_gated_diff_gives_the_verdict_first_and_other_measures_on_request() {
    let limits = "--fail-over PAPI_TOT_INS=1%,time=5%";
    let out = diff(&taking(1000), &taking(2000), limits).out;
    let verdicts = [
        "FAIL WALL_TIME +5%: over the limit in fft (+100%)",
        "PASS PAPI_TOT_INS +1%: within the limit in 1 category",
    ];
    assert_eq!(squeezed(&out)[2..4], verdicts);
    assert_eq!(out.matches("Before").count(), 2, "{out}");
    assert!(
        out.contains("Also changed (--all shows them): MFLOP/s, PAPI_TOT_CYC and IPC"),
        "{out}"
    );
    let all = diff(&taking(1000), &taking(2000), &format!("{limits} --all")).out;
    assert_eq!(all.matches("Before").count(), 5, "{all}");
}

#[test]
fn a_renamed_scope_is_judged_against_its_old_self() {
    let roots = |name, time| {
        profile(vec![leaf("app::a::run", 100), leaf("app::b::run", 100), leaf(name, time)])
    };
    let (base, same, slower) =
        (roots("app::old", 500), roots("app::new", 500), roots("app::new", 600));
    gate(&base, &same, "time=5%", 2, "--rename OLD=NEW");
    for rename in ["app::old=app::new", "old=new"] {
        let options = format!("time=5% --rename {rename}");
        gate(&base, &same, &options, 0, "Renamed: app::old → app::new");
        gate(&base, &slower, &options, 1, "new (+20.0%)");
        gate(&same, &same, &options, 0, "3 categories");
    }
    gate(&roots("n=1", 500), &roots("size=1", 600), "time=5% --rename n=1=size=1", 1, "+20.0%");
    let swapped = |a, b| profile(vec![leaf("a", a), leaf("b", b)]);
    gate(&swapped(1, 9), &swapped(9, 1), "time=0% --rename a=b --rename b=a", 0, "PASS");

    let desk = Desk::new();
    desk.save("base", &base);
    desk.save("new", &same);
    for (rename, why) in [
        ("old", "write OLD=NEW"),
        ("odl=new", "the base has no scope \"odl\""),
        ("old=nwe", "the new profile has no scope \"nwe\""),
        ("run=new", "could be \"app::a::run\" and \"app::b::run\""),
        ("old=a::run", "two scopes named \"app::a::run\""),
        ("old=new --rename old=a::run", "two new names"),
    ] {
        desk.refuses(&format!("diff base new --rename {rename}"), &[why]);
    }
}

#[test]
fn a_job_is_judged_by_its_slowest_rank_and_only_when_whole() {
    let desk = Desk::with_job();
    for (at, seconds) in (0..).zip([1, 1, 7, 1]) {
        desk.save(&format!("uneven/{at}.json"), &rank(at, seconds));
    }
    let code = |arguments: &str| desk.run(&format!("diff {arguments}")).code;
    assert_eq!(code("job uneven --fail-over time=0%"), 0);
    assert_eq!(code("job uneven --fail-over mflops=10%"), 1);
    assert_eq!(code("job/p.1.json uneven/1.json --fail-over time=0%"), 0);
    std::fs::remove_file(desk.path("uneven/2.json")).unwrap();
    let ran = desk.run("diff job uneven --fail-over time=0%");
    assert!(
        ran.code == 2 && ran.out.contains("Missing ranks: 2") && !ran.out.contains("PASS"),
        "{ran:?}"
    );
}
