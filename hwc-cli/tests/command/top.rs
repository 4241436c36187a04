//! `hwc top`, in a real terminal.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use hwc_runtime::profile::{Histogram, Profile, WALL_TIME};

use crate::desk::{Desk, SECOND, assert_steers_no_terminal, awkward, profile, squeezed, timed};
use crate::support;

/// A tmux server of the test's own, with one pane, in which `hwc top` runs and then a prompt shows.
struct Terminal<'a>(&'a Desk);

impl<'a> Terminal<'a> {
    fn open(desk: &'a Desk, arguments: &str) -> Option<Self> {
        if Command::new("tmux").arg("-V").output().is_err() {
            support::skip("tmux");
            return None;
        }
        let script = format!(
            r#"a=$(stty -g); "$0" top {arguments}; echo "ended $? $([ "$a" = "$(stty -g)" ] && echo restored)"; read _"#
        );
        let terminal = Self(desk);
        let hwc = env!("CARGO_BIN_EXE_hwc");
        terminal.tmux(&["new-session", "-d", "-x", "100", "-y", "14", "sh", "-c", &script, hwc]);
        Some(terminal)
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path("tmux")).args(arguments);
        let output = tmux.current_dir(self.0.path("")).env("LC_ALL", "C.UTF-8").output().unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn press(&self, keys: &str) {
        self.tmux(&Vec::from_iter(["send-keys"].into_iter().chain(keys.split(' '))));
    }

    /// Waits until the screen has these parts, in this order. Spaces are squeezed.
    #[track_caller]
    fn shows(&self, parts: &[&str]) {
        let began = Instant::now();
        loop {
            let screen = squeezed(&self.tmux(&["capture-pane", "-p"])).join("\n");
            if parts
                .iter()
                .try_fold(&*screen, |rest, part| Some(rest.split_once(part)?.1))
                .is_some()
            {
                return;
            }
            assert!(began.elapsed() < Duration::from_secs(30), "no {parts:?} in\n{screen}");
            std::thread::sleep(Duration::from_millis(30));
        }
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

/// A rank on another host after `seconds`, whose scopes have had so many calls of so many ms.
fn saved(rank: u32, seconds: u64, state: &str, scopes: &[(&str, &[(u64, u64)])]) -> Profile {
    let row = |&(name, calls): &(&str, &[(u64, u64)])| {
        let mut row = timed(name, calls.iter().map(|(n, ms)| n * ms * 1_000_000).sum(), vec![]);
        row.calls = calls.iter().map(|(n, _)| n).sum();
        let bins = Vec::from_iter(calls.iter().map(|&(n, ms)| (ms as f64 * 1e6, n)));
        let histogram = Histogram::new(bins[0].0, bins[bins.len() - 1].0, bins);
        row.metrics.get_mut(WALL_TIME).unwrap().histogram = Some(histogram);
        row
    };
    let mut profile = profile(scopes.iter().map(row).collect());
    let run = &mut profile.run;
    (run.rank, run.pid, run.elapsed) = (Some(rank), 100 + rank, seconds * SECOND);
    run.lifetime = format!("job 1 2 elsewhere 1 {} 2 2 state={state} every=600000", run.pid);
    profile
}

/// Replaces a file in one step, as a program does.
fn rewrite(desk: &Desk, name: &str, profile: &Profile) {
    desk.save("job/.draft", profile);
    std::fs::rename(desk.path("job/.draft"), desk.path(name)).unwrap();
}

#[test]
fn ranks_show_their_last_interval_and_keys_sort_it() {
    let desk = Desk::new();
    let Some(terminal) = Terminal::open(&desk, "job") else { return };
    terminal.shows(&["waiting for job"]);

    let before: [(_, &[_]); 2] = [("fft", &[(1000, 1)]), ("halo", &[(100, 2)])];
    let after: [(_, &[_]); 2] = [("fft", &[(1200, 1)]), ("halo", &[(100, 2), (20, 50)])];
    (0..2).for_each(|at| {
        rewrite(&desk, &format!("job/p.{at}.json"), &saved(at, 10, "running", &before))
    });
    terminal.shows(&[
        "whole run, 10.0 s",
        "running: rank 0 and rank 1",
        "fft 200 20.0%",
        "halo 20",
    ]);

    (0..2).for_each(|at| {
        rewrite(&desk, &format!("job/p.{at}.json"), &saved(at, 12, "running", &after))
    });
    terminal.shows(&[
        "last 2.00 s",
        "Self▼",
        "halo 20",
        "100.0% 100.0% 50.",
        "fft 200 20.0% 20.0% 1.0",
    ]);
    terminal.press("Left Left");
    terminal.shows(&["Calls/s▼", "fft", "halo"]);
    terminal.press("r");
    terminal.shows(&["Calls/s▲", "halo", "fft"]);
    terminal.press("w");
    terminal.shows(&["whole run, 12.0 s", "halo 20", "20.0% 20.0% 2.0"]);
    terminal.press("w");

    rewrite(&desk, "job/p.1.json", &saved(1, 13, "stopped", &after));
    terminal.shows(&["running: rank 0 · GONE (stopped by a signal): rank 1", "halo 10", "fft 100"]);
    terminal.press("q");
    terminal.shows(&["ended 0 restored"]);
}

#[test]
fn a_real_program_is_followed_until_it_is_killed() {
    struct Killed(Child);
    impl Drop for Killed {
        fn drop(&mut self) {
            _ = (self.0.kill(), self.0.wait());
        }
    }
    let mut program = support::child_command(|| {
        loop {
            hwc::hwc_scope!("tick", WALL_TIME);
            std::thread::sleep(Duration::from_millis(5));
        }
    });
    let desk = Desk::new();
    let Some(terminal) = Terminal::open(&desk, "p.json") else { return };
    program.env("HWC_OUTPUT", desk.path("p.json")).env("HWC_OUTPUT_EVERY", "100ms");
    let running = Killed(program.stdout(Stdio::null()).spawn().unwrap());
    terminal.shows(&["· last ", &format!("running: process {}", running.0.id()), "tick"]);
    drop(running);
    terminal.shows(&["GONE (no last save)", "tick"]);
    terminal.press("C-c");
    terminal.shows(&["ended 0 restored"]);
}

#[test]
fn many_rows_scroll_and_a_small_window_keeps_the_sorted_column() {
    let desk = Desk::new();
    let mut many =
        profile((1..=40).map(|n| timed(&format!("scope-{n}-"), n * SECOND, vec![])).collect());
    many.run.elapsed = 1000 * SECOND;
    desk.save("p.json", &many);
    let Some(terminal) = Terminal::open(&desk, "p.json --sort P99") else { return };
    terminal.shows(&["p99▼", "scope-40-", "q quit"]);
    terminal.press("End");
    terminal.shows(&["scope-1-", "q quit"]);
    terminal.tmux(&["resize-window", "-x", "30", "-y", "7"]);
    terminal.press("Home");
    terminal.shows(&["Scope p99▼", "scope-40- 4.00 s"]);
}

#[test]
fn without_a_terminal_it_prints_once_and_names_stay_text() {
    let desk = Desk::new();
    desk.refuses("top p.json", &["p.json", "No such file"]);
    desk.save("p.json", &awkward());
    let text = desk.out("top p.json");
    assert!(text.contains("whole run") && text.contains("parent"), "{text}");
    assert_steers_no_terminal(&text);
}
