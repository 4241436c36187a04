//! What annotating every function of a real crate costs, and whether the report is still right.
//! `run` builds this. Each measurement is a process of its own, which this one starts.

mod perf;
mod small_scopes;
mod workload;

use std::process::{Command, ExitCode};

use hwc::profile::{Profile, Row, WALL_TIME};

const ROUNDS: usize = 7;
/// A function of fewer nanoseconds a call than this is taken for an accessor.
const ACCESSOR_NS: f64 = 10.0;

struct Run {
    nanoseconds: f64,
    profile: Profile,
}

fn run(build: &str, environment: &[(&str, &str)]) -> Run {
    let mut command = Command::new(std::env::current_exe().expect("the program has a path"));
    let output = command.arg(build).envs(environment.iter().copied()).output().expect("it starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).expect("it prints text");
    let (time, json) = text.split_once('\n').expect("it prints a time and a profile");
    Run {
        nanoseconds: time.parse().expect("a time"),
        profile: Profile::from_json(json.as_bytes()).expect("a profile"),
    }
}

fn suggested_filter(profile: &Profile) -> String {
    let line = profile.notes.iter().find_map(|note| note.split_once("HWC_FILTER='"));
    line.expect("the report suggests a filter").1.trim_end_matches('\'').to_owned()
}

fn own_time(row: &Row) -> f64 {
    row.own(WALL_TIME).map_or(0.0, |time| time.as_f64())
}

/// Prints the rows with the most self time, and gives them.
fn hottest<'a>(title: &str, profile: &'a Profile, count: usize) -> Vec<&'a Row> {
    let all: f64 = profile.categories.iter().map(own_time).sum();
    let rows: Vec<_> = profile.hot_spots(WALL_TIME).into_iter().take(count).collect();
    println!("\n{title}");
    for row in &rows {
        let (share, each) = (100.0 * own_time(row) / all, own_time(row) / row.calls as f64);
        println!("{share:5.1}% {each:10.0} ns a call  {}", row.name);
    }
    rows
}

fn verdict(target: &str, holds: bool) -> bool {
    println!("{}: {target}", if holds { "met" } else { "MISSED" });
    holds
}

fn compare() -> bool {
    let filter = suggested_filter(&run("every", &[]).profile);
    let cases: [(&str, &str, &[(&str, &str)]); 5] = [
        ("unannotated", "native", &[]),
        ("every function", "every", &[]),
        ("sample = 100", "sampled", &[]),
        ("HWC_MUTE_BELOW=200ns", "every", &[("HWC_MUTE_BELOW", "200ns")]),
        ("the suggested filter", "every", &[("HWC_FILTER", &filter)]),
    ];
    // Interleaved, and the quickest of each, so that a busy spell spoils no case alone.
    let round = || cases.map(|(_, build, environment)| run(build, environment));
    let mut best = round();
    for _ in 1..ROUNDS {
        for (best, new) in best.iter_mut().zip(round()) {
            if new.nanoseconds < best.nanoseconds {
                *best = new;
            }
        }
    }
    let [native, every, _, muted, filtered] = &best;
    println!("{:22} {:>9} {:>9} {:>12} {:>10}", "", "ms", "x native", "reported, x", "calls");
    for ((title, ..), Run { nanoseconds, profile }) in cases.iter().zip(&best) {
        let reported = profile.category("render").and_then(Row::time).unwrap_or_default();
        println!(
            "{title:22} {:9.1} {:9.2} {:12.2} {:10}",
            nanoseconds / 1e6,
            nanoseconds / native.nanoseconds,
            reported.as_nanos() as f64 / native.nanoseconds,
            profile.categories.iter().map(|row| row.calls).sum::<u64>(),
        );
    }

    let unfiltered = hottest("Hottest, with every function", &every.profile, 5);
    let title = format!("Hottest, with the filter's {} rules", filter.split(',').count());
    let ours = hottest(&title, &filtered.profile, 5);
    let kept: Vec<_> = filtered.profile.categories.iter().map(|row| row.name.as_str()).collect();
    let theirs = perf::hottest(&kept);
    println!("\nHottest by perf record, unannotated, among the functions that the filter keeps");
    for (name, share) in theirs.iter().flatten().take(5) {
        println!("{:5.1}% {name}", 100.0 * share);
    }
    println!("\nA parent of 40 ns scopes, as a multiple of its unannotated time");
    let parents = small_scopes::KINDS.map(|(kind, work)| {
        let ratio = small_scopes::reported_over_real(work);
        println!("{ratio:5.2}  {kind}");
        (ratio - 1.0).abs() <= 0.15
    });
    println!();

    let is_accessor = |row: &&Row| own_time(row) < ACCESSOR_NS * row.calls as f64;
    let agree = theirs.inspect_err(|error| println!("perf record: {error}")).is_ok_and(|theirs| {
        ours[..3].iter().all(|row| theirs.iter().take(3).any(|(name, _)| *name == row.name))
    });
    verdict("muting takes at most 5 times native", muted.nanoseconds <= 5.0 * native.nanoseconds)
        & verdict("no accessor among the five hottest", !unfiltered.iter().any(is_accessor))
        & verdict("the three hottest are perf's", agree)
        & verdict("each parent is within 15%", !parents.contains(&false))
}

fn main() -> ExitCode {
    match std::env::args().nth(1) {
        Some(build) => workload::run(&build),
        None if compare() => {}
        None => return ExitCode::FAILURE,
    }
    ExitCode::SUCCESS
}
