//! The command around the program: streams, signals, scripts, `--timed` and the CI gate.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::task::{Context, Waker};

use hwc::hwc_scope;
use hwc_runtime::profile::Status;

use crate::harness::{HWC, Subject, assert_near, exact, has_note, row, support};
use crate::spin;

fn input() -> String {
    std::io::read_to_string(std::io::stdin()).unwrap()
}

#[test]
fn input_output_and_exit_status_pass_through() {
    let Some(subject) = Subject::new(|| {
        hwc_scope!("work", { spin(1) });
        println!("out {}", input());
        eprintln!("err");
        std::process::exit(7);
    }) else {
        return;
    };
    let mut command = subject.command(&[]);
    // Valgrind's own settings are not hwc's.
    command.env("VALGRIND_OPTS", "--leak-check=full");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"in").unwrap();
    let outcome = subject.outcome(child.wait_with_output().unwrap());
    assert_eq!(outcome.output.status.code(), Some(7), "{}", outcome.said);
    assert!(outcome.output.stdout.ends_with(b"out in\n"));
    assert!(
        outcome.said.contains("\nerr\n") && outcome.said.contains("\nwork "),
        "{}",
        outcome.said
    );
    assert!(has_note(&outcome.profile.unwrap(), "exit status: 7"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_request_to_stop_keeps_the_profile_of_a_program_that_waits_or_allocates() {
    let Some(subject) = Subject::new(|| {
        hwc_scope!("work", { spin(1) });
        println!("waiting");
        while std::env::var_os("BUSY").is_some() {
            std::hint::black_box([(); 100].map(|()| vec![0_u8; 2000]));
        }
        input();
    }) else {
        return;
    };
    for busy in [None, Some(("BUSY", "1"))] {
        let mut command = subject.command(&["--timed"]);
        // On the main thread, which is the one that gets the signal.
        command.arg("--test-threads=1").envs(busy);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let _held_open = child.stdin.take();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("waiting")));
        let pid = rustix::process::Pid::from_child(&child);
        rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
        let outcome = subject.outcome(child.wait_with_output().unwrap());
        assert_eq!(outcome.output.status.code(), Some(128 + libc::SIGTERM), "{}", outcome.said);
        let profile = outcome.profile.expect(&outcome.said);
        assert!(has_note(&profile, "stopped by SIGTERM") && has_note(&profile, "interrupted"));
        assert_eq!(row(&profile, "work").calls, 1);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn the_programs_of_a_script_are_added_up() {
    let Some(subject) = Subject::new(|| {
        spin(1);
        hwc_scope!("work", { spin(100_000) });
    }) else {
        return;
    };
    let script = ["sh", "-c", r#""$@" && cd / && exec "$@""#, "sh"];
    let profile = subject.finish(&mut subject.command(&script)).counted();
    assert_eq!(row(&profile, "work").calls, 2);
    assert_near(exact(row(&profile, "work"), "PAPI_TOT_INS"), 2_000_000, 1000);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn two_runs_agree_and_the_gate_catches_one_percent_more_work() {
    let Some(subject) = Subject::new(|| {
        let steps: u64 = std::env::var("STEPS").unwrap().parse().unwrap();
        hwc_scope!("solve");
        let mut sorted = std::collections::BTreeMap::new();
        for step in 0..steps {
            sorted.insert(step % 16, format!("{}", step % 10));
            hwc_scope!("step", { spin(200) });
        }
    }) else {
        return;
    };
    let [base, same, more] =
        [("base", "2000"), ("same", "2000"), ("more", "2020")].map(|(name, steps)| {
            let profile = subject.finish(subject.command(&[]).env("STEPS", steps)).counted();
            let path = subject.folder.path().join(name);
            std::fs::write(&path, profile.to_json()).unwrap();
            (exact(row(&profile, "solve"), "PAPI_TOT_INS"), path)
        });
    assert_near(same.0, base.0, base.0 / 10_000);
    for (new, code) in [(same.1, 0), (more.1, 1)] {
        let mut diff = Command::new(HWC);
        diff.arg("diff").arg(&base.1).arg(new).args(["--fail-over", "PAPI_TOT_INS=0.5%"]);
        let output = diff.output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{output:?}");
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn timed_gives_both_runs_the_input_and_times_only_what_they_share() {
    let Some(subject) = Subject::new(|| {
        for _ in input().lines() {
            hwc_scope!("line", flops = 1000, { spin(1000) });
        }
        let marker = std::env::temp_dir().join("ran");
        let before = std::fs::remove_file(&marker).is_ok();
        (0..1 + u64::from(before)).for_each(|_| hwc_scope!("varying", flops = 1, { spin(1) }));
        if !before {
            std::fs::write(marker, "").unwrap();
        }
        println!("finished");
    }) else {
        return;
    };
    let (piped, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"1\n2\n3\n").unwrap();
    drop(writer);
    let path = subject.folder.path().join("input");
    std::fs::write(&path, "0\n1\n2\n3\n").unwrap();
    let mut file = std::fs::File::open(path).unwrap();
    file.read_exact(&mut [0; 2]).unwrap();

    for stdin in [Stdio::from(piped), file.into()] {
        let mut command = subject.command(&["--timed", "--"]);
        let outcome = subject.finish(command.stdin(stdin).env("HWC_EVENTS", "cpu_time, "));
        assert!(outcome.said.contains("second time"));
        assert_eq!(String::from_utf8_lossy(&outcome.output.stdout).matches("finished").count(), 1);
        let profile = outcome.counted();
        let line = row(&profile, "line");
        assert_eq!(line.calls, 3);
        assert!(exact(line, "PAPI_TOT_INS") >= 30_000);
        for event in ["WALL_TIME", "CPU_TIME"] {
            assert_eq!(line.metrics[event].status, Status::Measured, "{event}");
        }
        assert_eq!(line.rate().unwrap().number, 3e6 / line.total("WALL_TIME").unwrap().as_f64());
        assert!(row(&profile, "varying").rate().is_none());
        assert!(has_note(&profile, "No time or rate for varying"));
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn misses_are_modelled_only_when_asked_for() {
    let Some(subject) = Subject::new(|| hwc_scope!("work", { spin(1) })) else { return };
    let outcome = subject.run();
    let unwanted = ["PAPI_LD_INS", "PAPI_SP_OPS", "PAPI_TOT_CYC", "Threads that"];
    assert!(!unwanted.iter().any(|text| outcome.said.contains(text)), "{}", outcome.said);
    let plain = outcome.counted();
    assert_eq!(plain.run.elapsed, 0);
    assert!(!has_note(&plain, "Cache misses") && !has_note(&plain, "Branch misses"));
    let mut command = subject.command(&[]);
    let asked = subject.finish(command.env("HWC_EVENTS", "papi_l1_icm, PAPI_TOT_CYC")).counted();
    assert!(has_note(&asked, "8192 KiB") && !has_note(&asked, "Branch misses"));
    assert!(exact(row(&asked, "work"), "PAPI_L1_ICM") > 0);
    assert_eq!(row(&asked, "work").metrics["PAPI_TOT_CYC"].status, Status::Unavailable);
}

#[cfg(target_arch = "x86_64")]
#[test]
#[ignore = "builds the example"]
fn the_fft_example_through_cargo_has_counted_and_declared_flops_and_a_rate() {
    let Some(subject) = Subject::new(|| {}) else { return };
    let mut command = subject.frame();
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    command.args(["--timed", "--", env!("CARGO"), "run", "--release", "--example", "fft"]);
    let outcome = subject.finish(&mut command);
    let table = support::stderr(&outcome.output);
    let header = table.lines().rfind(|line| line.starts_with("Scope")).unwrap();
    assert!(["FP ops", "Decl. flops", "MFLOP/s"].iter().all(|it| header.contains(it)), "{table}");
    let profile = outcome.counted();
    let declaring = profile.categories.iter().filter(|row| row.metric("DECLARED_FLOPS").is_some());
    let ratios: Vec<_> = declaring
        .inspect(|row| assert!(row.rate().unwrap().number > 0.0))
        .map(|row| ["PAPI_FP_OPS", "DECLARED_FLOPS"].map(|it| row.value(it).unwrap().number))
        .map(|[counted, declared]| counted / declared)
        .collect();
    // The customary 5 n log n is that of radix 2, which real transforms come near.
    assert!(!ratios.is_empty() && ratios.iter().all(|it| (0.3..5.0).contains(it)), "{ratios:?}");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn timed_carries_over_all_that_only_a_native_run_knows() {
    let Some(subject) = Subject::new(|| {
        let task = std::pin::pin!(hwc_scope!("task", async { spin(10_000) }));
        assert!(task.poll(&mut Context::from_waker(Waker::noop())).is_ready());
        hwc_scope!("pool");
        let parent = hwc::current();
        for name in ["first", "second"] {
            let work = move || {
                let _work = parent.enter();
                hwc_scope!("job", { spin(100_000) });
            };
            std::thread::Builder::new().name(name.into()).spawn(work).unwrap().join().unwrap();
        }
    }) else {
        return;
    };
    let profile = subject.finish(&mut subject.command(&["--timed", "--"])).counted();
    let (pool, job) = (row(&profile, "pool"), row(&profile, "job"));
    assert!(pool.imbalance.is_some() && pool.parallelism.is_some() && job.series.is_some());
    assert!(profile.run.overhead.is_some() && profile.run.elapsed > 0);
    assert!(row(&profile, "task").metric("LATENCY").is_some());
    assert_eq!(job.by_thread.len(), 2);
    for thread in &job.by_thread {
        assert_eq!(thread.metrics["WALL_TIME"].status, Status::Measured);
        assert_near(thread.metrics["PAPI_TOT_INS"].total.unwrap().as_u64(), 1_000_000, 100);
    }
}
