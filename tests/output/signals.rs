//! Runs that are stopped.
#![allow(unsafe_code)]

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use libc::{SIGABRT, SIGHUP, SIGINT, SIGKILL, SIGTERM, SIGXCPU};

use crate::*;

const STOPS: [(i32, &str); 4] =
    [(SIGINT, "SIGINT"), (SIGTERM, "SIGTERM"), (SIGHUP, "SIGHUP"), (SIGXCPU, "SIGXCPU")];

/// Waits for `condition`, far longer than any machine needs.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Tells the test that the program can be signalled now, and waits for that.
pub fn wait_to_be_stopped() -> ! {
    println!("ready");
    loop {
        std::thread::park();
    }
}

/// A program that has said that it is ready. It is killed if the test fails.
pub struct Running(Option<Child>);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        // A background job inherits SIGINT as ignored, and `nohup` does that to SIGHUP.
        let as_from_a_terminal = || {
            // SAFETY: these calls are async-signal-safe, and the limit outlives its call.
            unsafe {
                STOPS.iter().for_each(|&(signal, _)| _ = libc::signal(signal, libc::SIG_DFL));
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            }
            Ok(())
        };
        // SAFETY: as above.
        unsafe { command.pre_exec(as_from_a_terminal) };
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let is_ready = lines.any(|line| line.unwrap().ends_with("ready"));
        assert!(is_ready, "{}", support::stderr(&child.wait_with_output().unwrap()));
        Self(Some(child))
    }

    fn id(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    fn threads(&self) -> Vec<u32> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.id())).unwrap();
        threads.map(|it| it.unwrap().file_name().to_str().unwrap().parse().unwrap()).collect()
    }

    pub fn stop(self, signal: i32) -> Output {
        send(self.id(), signal);
        self.end()
    }

    /// Closes its standard input, and waits.
    pub fn end(mut self) -> Output {
        let child = self.0.as_mut().unwrap();
        drop(child.stdin.take());
        eventually(|| child.try_wait().unwrap().is_some());
        self.0.take().unwrap().wait_with_output().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| _ = (child.kill(), child.wait()));
    }
}

/// Given a thread's id, Linux signals the process, by that thread if it can.
fn send(id: u32, signal: i32) {
    // SAFETY: the call takes no pointer, and the id is of a child that has not been waited for.
    assert_eq!(unsafe { libc::kill(id as i32, signal) }, 0);
}

fn three_steps() {
    (0..3).for_each(|_| hwc_scope!("step", WALL_TIME, {}));
}

fn serve() {
    hwc_scope!("serve", WALL_TIME);
    three_steps();
    wait_to_be_stopped();
}

#[test]
fn a_stop_signal_leaves_the_profile_and_still_kills() {
    for (signal, name) in STOPS {
        let mut program = Program::new("p.json", serve);
        assert_eq!(Running::start(&mut program.command).stop(signal).status.signal(), Some(signal));
        let profile = load(&program.path("p.json"));
        assert_eq!([calls(&profile, "serve"), calls(&profile, "step")], [(1, 1), (3, 0)]);
        assert!(has_note(&profile, name), "{:?}", profile.notes);
        assert_eq!(program.profiles().len(), 1);
    }
}

#[test]
fn a_stop_signal_prints_the_table_that_was_asked_for() {
    let mut program = Program::new("", || {
        hwc::report_at_exit();
        serve();
    });
    let output = Running::start(&mut program.command).stop(SIGINT);
    let told = support::stderr(&output);
    assert_eq!((output.status.signal(), told.matches("hwc · ").count()), (Some(SIGINT), 1));
    assert!(told.contains("serve") && told.contains("SIGINT"), "{told}");
}

#[test]
fn abort_leaves_the_profile() {
    let mut program = Program::new("p.json", || {
        hwc_scope!("doomed", WALL_TIME);
        println!("ready");
        std::process::abort();
    });
    assert_eq!(Running::start(&mut program.command).end().status.signal(), Some(SIGABRT));
    assert_eq!(calls(&load(&program.path("p.json")), "doomed"), (1, 1));
}

#[test]
fn the_process_dies_even_if_saving_hangs() {
    let mut program = Program::new("pipe", serve);
    succeed(Command::new("mkfifo").arg(program.path("pipe")));
    assert_eq!(Running::start(&mut program.command).stop(SIGTERM).status.signal(), Some(SIGTERM));
}

#[test]
fn a_program_that_exits_just_after_the_signal_still_dies_by_it() {
    let mut program = Program::new("p.json", || {
        three_steps();
        println!("ready");
        // SAFETY: the call takes no pointer.
        unsafe { libc::raise(SIGTERM) };
    });
    assert_eq!(Running::start(&mut program.command).end().status.signal(), Some(SIGTERM));
    assert_eq!(calls(&load(&program.path("p.json")), "step"), (3, 0));
}

#[test]
fn a_program_that_asks_for_no_result_gets_no_handler_and_no_thread() {
    let mut program = Program::new("", || {
        let status = || {
            let status = fs::read_to_string("/proc/self/status").unwrap();
            let lines =
                status.lines().filter(|it| it.starts_with("SigCgt") || it.starts_with("Threads"));
            lines.collect::<String>()
        };
        let before = status();
        three_steps();
        assert_eq!(status() == before, role() == "nothing");
    });
    program.run("nothing");
    program.command.env("HWC_OUTPUT", "p.json");
    program.run("a file");
}

/// `install` sets up the program's own handling of SIGINT, and returns what waits for one.
fn own_handling_is_untouched<Wait: FnOnce()>(install: impl FnOnce() -> Wait + Copy) {
    for order in ["before", "after"] {
        let mut program = Program::new("p.json", || {
            let early = (role() == "before").then(install);
            three_steps();
            let wait = early.unwrap_or_else(install);
            println!("ready");
            wait();
            // Long enough for a save that was wrongly begun to end the process.
            std::thread::sleep(Duration::from_millis(200));
            hwc_scope!("shutdown", WALL_TIME, {});
        });
        let output = Running::start(program.command.env(ROLE, order)).stop(SIGINT);
        assert_eq!(output.status.code(), Some(0), "{order}: {output:?}");
        let profile = load(&program.path("p.json"));
        assert_eq!((calls(&profile, "shutdown"), has_note(&profile, "SIGINT")), ((1, 0), false));
    }
}

#[test]
fn tokio_keeps_its_ctrl_c() {
    own_handling_is_untouched(|| {
        use tokio::signal::unix::{SignalKind, signal};
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        // What `ctrl_c()` does at its first poll.
        let mut ctrl_c = runtime.block_on(async { signal(SignalKind::interrupt()) }).unwrap();
        move || runtime.block_on(ctrl_c.recv()).unwrap()
    });
}

#[test]
fn the_ctrlc_crate_keeps_its_handler() {
    own_handling_is_untouched(|| {
        let (sender, receiver) = std::sync::mpsc::channel();
        ctrlc::set_handler(move || sender.send(()).unwrap()).unwrap();
        move || receiver.recv().unwrap()
    });
}

#[test]
fn an_ignored_signal_stays_ignored() {
    own_handling_is_untouched(|| {
        // SAFETY: the call takes no pointer.
        unsafe { libc::signal(SIGINT, libc::SIG_IGN) };
        || _ = std::io::stdin().read_line(&mut String::new())
    });
}

#[test]
fn periodic_saves_outlive_sigkill_and_the_next_run_replaces_them() {
    let mut program =
        Program::new("p.json", || if role() == "killed" { serve() } else { record() });
    let path = program.path("p.json");
    program.command.env("HWC_OUTPUT_EVERY", " 20 MS");
    let running = Running::start(program.command.env(ROLE, "killed"));
    eventually(|| path.exists() && calls(&load(&path), "step") == (3, 0));
    assert_eq!(running.stop(SIGKILL).status.signal(), Some(SIGKILL));
    assert!(has_note(&load(&path), "saved while its process ran"));

    program.run("rerun");
    assert_eq!((scope(&read(&path)), has_note(&load(&path), "saved while")), ("rerun", false));
}

#[test]
fn a_period_that_cannot_be_read_is_named_and_saves_go_on() {
    let mut program = Program::new("p.json", serve);
    let running = Running::start(program.command.env("HWC_OUTPUT_EVERY", "often"));
    eventually(|| program.path("p.json").exists());
    let told = support::stderr(&running.stop(SIGTERM));
    assert!(told.contains(r#"HWC_OUTPUT_EVERY="often""#), "{told}");
}

/// `TEST_RUNS` sets the number of runs.
#[test]
fn runs_signalled_at_random_moments_neither_hang_nor_leave_a_cut_file() {
    let work = |thread: u64| {
        let mut random = fastrand::Rng::with_seed(thread);
        loop {
            hwc_scope!("outer", WALL_TIME);
            hwc_scope!(format!("inner {}", random.u8(..20)), WALL_TIME);
            std::hint::black_box(vec![0_u8; random.usize(..4096)]);
            match random.u16(..20_000) {
                0 => drop(hwc::snapshot()),
                1..4 => std::thread::spawn(three_steps).join().unwrap(),
                _ => {}
            }
        }
    };
    let mut random = fastrand::Rng::with_seed(14);
    for run in 0..std::env::var("TEST_RUNS").map_or(20, |runs| runs.parse().unwrap()) {
        let mut program = Program::new("p.json", || {
            hwc_scope!("main", WALL_TIME);
            (0..3).for_each(|thread| _ = std::thread::spawn(move || work(thread)));
            wait_to_be_stopped();
        });
        program.command.env("HWC_OUTPUT_EVERY", if random.bool() { "1ms" } else { "" });
        let is_traced = random.bool();
        program.command.env("HWC_TRACE", if is_traced { "t.json" } else { "" });
        program.command.env("HWC_TRACE_LIMIT", "2MB");
        let running = Running::start(&mut program.command);
        // The first five live to the end: the harness's two, hwc's two, and a worker.
        let threads = running.threads();
        std::thread::sleep(Duration::from_micros(random.u64(..30_000)));
        let (signal, name) = random.choice(STOPS).unwrap();
        send(threads[if random.bool() { 4 } else { random.usize(..4) }], signal);
        if random.bool() {
            send(running.id(), signal);
        }
        assert_eq!(running.end().status.signal(), Some(signal), "run {run}");

        let profile = load(&program.path("p.json"));
        assert_eq!(
            (calls(&profile, "main"), has_note(&profile, name)),
            ((1, 1), true),
            "run {run}"
        );
        // This parses each file in the folder.
        assert_eq!(program.profiles().len(), 1 + usize::from(is_traced), "run {run}");
    }
}
