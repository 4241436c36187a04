//! Which files `hwc report` adds up. Most are written by real processes.

use std::fs;
use std::process::Command;

use hwc::hwc_scope;
use hwc_runtime::profile::{Profile, WALL_TIME};

use crate::desk::{Desk, rank};
use crate::support;

fn merged(desk: &Desk, arguments: &str) -> Profile {
    Profile::from_json(desk.out(&format!("report {arguments} -f json")).as_bytes()).unwrap()
}

fn calls(profile: &Profile) -> u64 {
    profile.category("work").unwrap().calls
}

fn speaks_of(profile: &Profile, part: &str) -> bool {
    profile.notes.iter().any(|note| note.contains(part))
}

fn work() {
    hwc_scope!("work", WALL_TIME, flops = 1000);
    std::thread::sleep(std::time::Duration::from_millis(1));
}

/// Runs a script in which `"$@"` is `program`, in a process group of its own, as at a terminal.
fn script(desk: &Desk, program: &Command, script: &str) {
    let mut command = Command::new("sh");
    command.args(["-ec", script, "sh"]).arg(program.get_program()).args(program.get_args());
    command.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let output = command.current_dir(desk.path("")).output().unwrap();
    assert!(output.status.success(), "{}", support::stderr(&output));
}

#[test]
fn the_ranks_that_an_earlier_job_left_are_refused() {
    let desk = Desk::with_job();
    for at in 0..2 {
        let mut rerun = rank(at, 10);
        (rerun.run.job, rerun.run.started, rerun.run.ranks) = ("another".into(), 5, Some(2));
        desk.save(&format!("job/p.{at}.json"), &rerun);
    }
    let parts = ["2 different jobs", "p.0.json and 1 more", "p.2.json", "--latest", "--all"];
    desk.refuses("report job", &parts);
    desk.refuses("diff job job", &parts);
    let fft =
        |arguments| merged(&desk, arguments).category("fft").unwrap().time().unwrap().as_secs();
    assert_eq!([fft("job --latest"), fft("job --all")], [20, 27]);
}

#[test]
fn unnamed_jobs_of_different_sizes_are_different_jobs() {
    let (desk, program) = (Desk::new(), support::child_command(work));
    let launch = r#"export HWC_OUTPUT=out/p.json PMI_SIZE=$n; for r in $(seq 0 $((n - 1))); do PMI_RANK=$r "$@"; done"#;
    script(&desk, &program, &format!("for n in 3 2; do {launch}; done"));
    desk.refuses("report out", &["2 different jobs"]);
    assert_eq!(calls(&merged(&desk, "out --latest")), 2);
}

#[test]
fn a_batch_with_no_launcher_is_one_job() {
    let (desk, program) = (Desk::new(), support::child_command(work));
    let batch = r#"seq 8 | HWC_OUTPUT='out/{pid}.json' xargs -P3 -I@ "$@""#;
    script(&desk, &program, batch);
    for arguments in ["out", "out --latest"] {
        let profile = merged(&desk, arguments);
        assert_eq!((calls(&profile), speaks_of(&profile, "jobs")), (8, false), "{arguments}");
    }
    script(&desk, &program, &batch.replace("seq 8", "seq 3"));
    assert_eq!([calls(&merged(&desk, "out")), calls(&merged(&desk, "out --latest"))], [11, 3]);
}

#[test]
fn the_children_that_an_earlier_run_left_are_refused() {
    let program = support::child_command(|| {
        work();
        for _ in 0..std::env::var("CHILDREN").map_or(0, |count| count.parse().unwrap()) {
            let mut child = Command::new(std::env::current_exe().unwrap());
            child.args(std::env::args_os().skip(1)).env_remove("CHILDREN").output().unwrap();
        }
    });
    let desk = Desk::new();
    script(&desk, &program, r#"CHILDREN=3 HWC_OUTPUT=out/p.json "$@""#);
    assert_eq!(calls(&merged(&desk, "out")), 4);
    script(&desk, &program, r#"CHILDREN=1 HWC_OUTPUT=out/p.json "$@""#);
    desk.refuses("report out", &["2 different jobs"]);
    assert_eq!([calls(&merged(&desk, "out --latest")), calls(&merged(&desk, "out --all"))], [2, 5]);
}

#[test]
fn snapshots_of_one_process_are_not_ranks() {
    let program = support::child_command(|| {
        let way = std::env::var("WAY").unwrap();
        fs::create_dir(&way).unwrap();
        let mut earlier = Profile::default();
        for window in 0..4 {
            (0..5).for_each(|_| work());
            let now = hwc::snapshot();
            let saved = if way == "since" { now.since(&earlier) } else { now.clone() };
            fs::write(format!("{way}/{window}.json"), saved.to_json()).unwrap();
            (way == "reset").then(hwc::reset);
            earlier = now;
        }
    });
    let desk = Desk::new();
    script(&desk, &program, r#"for way in reset since growing; do WAY=$way "$@"; done"#);
    for way in ["reset", "since", "growing"] {
        let whole = merged(&desk, way);
        let parts = if way == "growing" { 3..4 } else { 0..4 };
        let parts = Vec::from_iter(parts.map(|at| merged(&desk, &format!("{way}/{at}.json"))));
        let time = |profile: &Profile| {
            profile.category("work").unwrap().total(WALL_TIME).unwrap().as_u64()
        };
        assert_eq!((calls(&whole), time(&whole)), (20, parts.iter().map(time).sum()), "{way}");
        assert_eq!(whole.run.elapsed, parts.iter().map(|it| it.run.elapsed).sum::<u64>(), "{way}");
        let row = whole.category("work").unwrap();
        assert!(whole.processes.is_empty() && row.ranks.is_none() && !row.is_threaded(), "{way}");
        let rate = row.rate().unwrap().number;
        assert!((rate * time(&whole) as f64 / 20e6 - 1.0).abs() < 1e-6, "{way}: {rate}");
        assert_eq!(speaks_of(&whole, "left out: 3"), way == "growing");
    }
}

#[test]
fn two_copies_of_hwc_in_a_process_are_one_process() {
    let desk = Desk::new();
    for (name, began) in [("p.json", 5), ("p.100.json", 6)] {
        let mut copy = rank(0, 2);
        copy.run.set_origin(7_000_000_001);
        (copy.run.ranks, copy.run.elapsed) = (Some(1), 9_000_000_000);
        copy.run.lifetime = format!("run {began} 16000000001 boot 1 100 2 200");
        desk.save(&format!("out/{name}"), &copy);
    }
    let whole = merged(&desk, "out");
    assert_eq!(whole.category("fft").unwrap().time().unwrap().as_secs(), 4);
    assert_eq!((whole.run.elapsed, whole.run.rank), (9_000_000_000, Some(0)));
    assert!(whole.processes.is_empty() && whole.notes.is_empty(), "{:?}", whole.notes);
}

#[test]
fn a_timeline_in_the_folder_is_passed_over_and_named_if_asked_for() {
    let (desk, program) = (Desk::new(), support::child_command(work));
    script(&desk, &program, r#"HWC_OUTPUT=out/ HWC_TRACE=out/ "$@""#);
    assert_eq!(calls(&merged(&desk, "out")), 1);
    desk.refuses("report out/trace.json", &["trace.json", "timeline", "Perfetto"]);
}
