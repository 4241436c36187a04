//! Which files `hwc report` reads, and what it makes of them.

use std::fs::{self, File};
use std::process::Stdio;

use hwc_runtime::profile::{Line, Profile, ThreadRow, WALL_TIME};

use crate::desk::*;

fn merged(desk: &Desk, arguments: &str) -> Profile {
    Profile::from_json(desk.out(&format!("report --format json {arguments}")).as_bytes()).unwrap()
}

fn fft_seconds(profile: &Profile) -> u64 {
    profile.category("fft").unwrap().time().unwrap().as_secs()
}

#[test]
fn a_job_has_exact_totals_and_names_its_slowest_rank() {
    let desk = Desk::with_job();
    let job = merged(&desk, "job");
    let fft = job.category("fft").unwrap();
    assert_eq!((fft.calls, fft.total(INS)), (40, Some((60 * SECOND).into())));
    let ranks = fft.ranks.as_ref().unwrap();
    assert_eq!((ranks.time.min, ranks.time.mean(), ranks.time.max), (SECOND, 2.5e9, 4 * SECOND));
    assert_eq!((fft.rate().unwrap().number, ranks.mflops), (1500.0, Some(3750.0)));
    let p90 = fft.metrics[WALL_TIME].summary().p90.unwrap().as_f64();
    assert!((p90 / 4e8 - 1.0).abs() < 0.01, "{p90}");
    assert!(job.notes.is_empty(), "{:?}", job.notes);
    let table = desk.out("report job");
    assert!(
        squeezed(&table).contains(&"fft 4 1.00 s 2.50 s 4.00 s rank 2 1.60 1,500 3,750".into()),
        "{table}"
    );
}

#[test]
fn files_a_folder_and_an_earlier_merge_give_the_same() {
    let desk = Desk::with_job();
    for other in ["job/README", "job/.hwc-draft", "job/._p.0.json"] {
        fs::write(desk.path(other), "not a profile").unwrap();
    }
    let job = merged(&desk, "job");
    assert_eq!(merged(&desk, "job/p.0.json job/p.1.json job/p.2.json job/p.3.json"), job);
    desk.out("report job/p.0.json job/p.1.json -o half.json");
    assert_eq!(merged(&desk, "half.json job/p.2.json job/p.3.json"), job);
}

#[test]
fn standard_input_is_read() {
    let desk = Desk::with_job();
    let input = File::open(desk.path("job/p.2.json")).unwrap();
    let output = desk.command("report - -f json").stdin(input).output().unwrap();
    assert_eq!(fft_seconds(&Profile::from_json(&output.stdout).unwrap()), 4);
}

#[test]
fn a_doubtful_set_of_files_is_told_in_every_format() {
    let desk = Desk::with_job();
    fs::rename(desk.path("job/p.1.json"), desk.path("gone.json")).unwrap();
    fs::copy(desk.path("job/p.3.json"), desk.path("job/copy.json")).unwrap();
    let mut stale = profile(vec![timed("fft", SECOND, vec![])]);
    stale.run.job = "earlier".into();
    desk.save("job/stale.json", &stale);
    for format in ["text", "json", "html", "csv", "folded", "hatchet", "papi"] {
        let Ran { out, err, .. } = desk.run(&format!("report job --all -f {format}"));
        for doubt in ["Missing ranks: 1", "Repeated ranks: 3", "different jobs", "different events"]
        {
            assert!(out.contains(doubt) || err.contains(doubt), "{format}: {doubt}");
        }
    }
    assert!(desk.out("report job/stale.json job/stale.json").contains("is repeated"));
}

#[test]
fn latest_leaves_out_what_an_earlier_job_left() {
    let desk = Desk::with_job();
    for at in 0..2 {
        let mut rerun = rank(at, 10);
        (rerun.run.job, rerun.run.started, rerun.run.ranks) = ("another".into(), 5, Some(2));
        desk.save(&format!("job/p.{at}.json"), &rerun);
    }
    let job = merged(&desk, "job --latest");
    assert_eq!(fft_seconds(&job), 20);
    assert_eq!(job.notes, ["Files of earlier jobs were left out: 2."]);
}

#[test]
fn a_bad_file_gets_one_line_and_the_output_stays_as_it_was() {
    let desk = Desk::with_job();
    let whole = desk.read("job/p.0.json");
    fs::write(desk.path("out.txt"), "kept").unwrap();
    for (content, cause) in [
        ("", "empty"),
        (&whole[..whole.len() / 2], "cut short"),
        (r#"{"name": "a package"}"#, "not an hwc profile"),
        ("BZh91AY", "compressed with bzip2"),
        (r#"{"format": 99}"#, "newer"),
    ] {
        fs::write(desk.path("job/p.1.json"), content).unwrap();
        desk.refuses("report job -o out.txt", &["p.1.json", cause]);
        desk.refuses("diff job/p.0.json job/p.1.json", &["p.1.json", cause]);
    }
    assert_eq!(desk.read("out.txt"), "kept");
    desk.refuses("report absent.json", &["absent.json"]);
    fs::create_dir(desk.path("none")).unwrap();
    desk.refuses("report none", &["none", "no profiles"]);
}

#[cfg(unix)]
#[test]
fn a_huge_file_is_refused_unread() {
    let desk = Desk::new();
    File::create(desk.path("sparse")).unwrap().set_len(3 << 30).unwrap();
    desk.refuses("report sparse", &["sparse", "2 GiB"]);
}

#[test]
fn the_output_is_neither_merged_again_nor_written_over_a_recording() {
    let desk = Desk::with_job();
    for _ in 0..2 {
        desk.out("report job -o job/all.json");
        assert_eq!(fft_seconds(&merged(&desk, "job/all.json")), 10);
    }
    for arguments in ["report job", "report job/p.0.json", "diff job/p.1.json job/p.0.json"] {
        desk.refuses(&format!("{arguments} -o ./job/p.0.json"), &["p.0.json", "overwrite"]);
    }
    desk.refuses("report job -o job", &["cannot write job"]);
}

#[test]
fn rows_are_sorted_filtered_and_cut() {
    let desk = Desk::with_job();
    let names = |options: &str| {
        let lines = squeezed(&desk.out(&format!("report job {options}")));
        let rows = lines.iter().skip(3).take_while(|line| !line.is_empty());
        Vec::from_iter(rows.map(|row| row.split(" 40 ").next().unwrap())).join(", ")
    };
    assert_eq!(names(""), "solve, ├─ fft, └─ wait");
    assert_eq!(names("--flat --sort name"), "fft, solve, wait");
    assert_eq!(names("--flat --sort Self --top 1"), "fft");
    assert_eq!(names("--flat --sort papi_tot_ins"), "solve, fft, wait");
    assert_eq!(names("--filter WAI"), "solve, └─ wait");
    desk.refuses("report job --sort IPS", &["--sort", "IPS", "IPC"]);
    desk.refuses("report job --filter fft -f json", &["--filter", "text and csv"]);
}

#[test]
fn columns_are_chosen_by_name_as_people_type_them() {
    let desk = Desk::with_job();
    let mut command = desk.command("report job --flat --top 1 --columns");
    let table = command.arg("Scope, ipc ,TIME,").output().unwrap().stdout;
    assert_eq!(
        squeezed(str::from_utf8(&table).unwrap())[2..4],
        ["Scope IPC Time", "solve 2.00 18.0 s"]
    );
    desk.refuses("report job --columns time,IPS", &["--columns", "IPS", "IPC"]);
    desk.refuses("report job --columns time -f csv", &["--columns", "text"]);
}

#[test]
fn a_piped_table_is_split_only_if_columns_says_so() {
    let desk = Desk::with_job();
    let panels = |width: &str| {
        let table = desk.command("report job").env("COLUMNS", width).output().unwrap().stdout;
        String::from_utf8(table).unwrap().matches("\nScope").count()
    };
    assert_eq!(["", "0", "wide", "200", " 80 "].map(panels), [1, 1, 1, 1, 2]);
}

#[test]
fn each_thread_gets_a_row_with_its_own_rates() {
    let desk = Desk::with_job();
    desk.refuses("report job --by thread", &["--by thread", "no rows by thread"]);
    let thread = |name: &str, seconds| {
        let row = scope(name, &[(WALL_TIME, seconds * SECOND), (FLOPS, 6 * SECOND)], vec![]);
        ThreadRow { name: row.name, threads: 1, calls: 5, metrics: row.metrics }
    };
    let mut threaded = rank(0, 4);
    let fft = threaded.categories.iter_mut().find(|row| row.name == "fft").unwrap();
    fft.by_thread = vec![thread("fast", 1), thread("slow", 3)];
    desk.save("threads.json", &threaded);
    let table = desk.out("report threads.json --by Thread --filter fft --columns time,mflops");
    assert_eq!(
        squeezed(&table)[3..6],
        ["fft 4.00 s 1,500", "├─ slow 3.00 s 2,000", "└─ fast 1.00 s 6,000"]
    );
    assert!(desk.out("report threads.json --by thread -f csv").contains("\"slow\""));
}

#[test]
fn source_lines_follow_the_table() {
    let desk = Desk::new();
    let mut simulated = rank(0, 1);
    for row in &mut simulated.categories {
        let (function, metrics) = (format!("in_{}", row.name), [(INS.into(), 5.into())].into());
        row.lines = vec![Line { function, file: Some("a.rs".into()), line: Some(7), metrics }];
    }
    desk.save("lines.json", &simulated);
    let text = squeezed(&desk.out("report lines.json --filter FFT")).join("\n");
    assert!(text.contains("a.rs:7 in_fft") && !text.contains("in_solve"), "{text}");
}

#[test]
fn a_metric_is_computed_from_the_merged_totals() {
    let desk = Desk::with_job();
    let job =
        merged(&desk, "job --metric CPI=PAPI_TOT_CYC/PAPI_TOT_INS --metric Each=WALL_TIME/calls");
    let derived = &job.category("fft").unwrap().derived;
    assert_eq!((derived["CPI"], derived["Each"]), (0.5, 2.5e8));
    desk.refuses("report job --metric X=PAPI_TOT_CYK", &["--metric X", "PAPI_TOT_CYK", CYC]);
    assert_eq!(desk.run("report job --metric X=1+").code, 2);
}

#[test]
fn a_closed_pipe_is_no_error_and_hides_no_verdict() {
    let desk = Desk::new();
    let many =
        |time| profile((0..300).map(|n| timed(&format!("scope {n}"), time, vec![])).collect());
    desk.save("a.json", &many(10));
    desk.save("b.json", &many(20));
    let code = |arguments: &str| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        desk.command(arguments).stdout(writer).stderr(Stdio::null()).status().unwrap().code()
    };
    for format in ["text", "json", "html", "csv", "folded", "hatchet", "papi"] {
        assert_eq!(code(&format!("report a.json b.json -f {format}")), Some(0), "{format}");
    }
    assert_eq!(code("diff a.json b.json --fail-over time=5%"), Some(1));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    Desk::with_job().refuses("report job -o /dev/full", &["cannot write /dev/full"]);
}
