//! `HWC_TRACE`.

use std::time::{Duration, SystemTime};

use crate::*;

fn traced(body: impl FnOnce()) -> Program {
    let mut program = Program::new("p.json", body);
    program.command.env("HWC_TRACE", "t.json");
    program
}

fn events<'a>(timeline: &'a Value, phase: &str, name: &str) -> Vec<&'a Value> {
    let all = timeline["traceEvents"].as_array().unwrap();
    all.iter().filter(|event| event["ph"] == phase && event["name"] == name).collect()
}

fn nanoseconds(microseconds: &Value) -> u64 {
    (microseconds.as_f64().unwrap() * 1e3).round() as u64
}

/// A complete event's start and end.
fn span(event: &Value) -> (u64, u64) {
    (nanoseconds(&event["ts"]), nanoseconds(&event["ts"]) + nanoseconds(&event["dur"]))
}

#[test]
fn every_call_is_there_with_its_thread_and_its_work() {
    const AWKWARD: &str = "a \"b\"\\\n\u{1}é";
    let mut program = traced(|| {
        let work = || {
            for step in 0..3000_u64 {
                hwc_scope!("step", WALL_TIME, flops = step, bytes = 8);
                hwc_scope!(AWKWARD, WALL_TIME, {});
            }
        };
        let start = |name: &str| std::thread::Builder::new().name(name.into()).spawn(work).unwrap();
        [start("left"), start("right")].into_iter().for_each(|thread| thread.join().unwrap());
        hwc_scope!("nap", CONTEXT_SWITCHES, { std::thread::sleep(Duration::from_millis(50)) });
    });
    program.run("");
    let (timeline, profile) = (read(&program.path("t.json")), load(&program.path("p.json")));
    for thread in ["left", "right"] {
        let names = events(&timeline, "M", "thread_name");
        let id = &names.iter().find(|it| it["args"]["name"] == thread).unwrap()["tid"];
        let of_thread = |name| {
            let mut found = events(&timeline, "X", name);
            found.retain(|event| &event["tid"] == id);
            found
        };
        let (steps, inner) = (of_thread("step"), of_thread(AWKWARD));
        assert_eq!((steps.len(), inner.len()), (3000, 3000));
        let mut last_end = 0;
        for (at, (step, inner)) in steps.into_iter().zip(inner).enumerate() {
            assert_eq!(
                step["args"],
                serde_json::json!({"DECLARED_FLOPS": at, "DECLARED_BYTES": 8})
            );
            let ((start, end), (inner_start, inner_end)) = (span(step), span(inner));
            assert!([last_end, start, inner_start, inner_end, end].is_sorted(), "{step} {inner}");
            last_end = end;
        }
    }
    let (nap, row) = (events(&timeline, "X", "nap")[0], profile.category("nap").unwrap());
    let time = row.time().unwrap().as_nanos() as f64 + row.overhead as f64;
    assert!((nanoseconds(&nap["dur"]) as f64 / time - 1.0).abs() < 0.01, "{nap} {time}");
    let switches = row.total("CONTEXT_SWITCHES").map(|total| total.as_u64());
    assert_eq!(nap["args"]["CONTEXT_SWITCHES"].as_u64(), switches);
}

#[test]
fn an_async_call_shows_its_polls() {
    let mut program = traced(|| {
        #[hwc::count_events(WALL_TIME, name = "request")]
        async fn request() {
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
        }
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(async { tokio::join!(request(), request()) });
        let mut cancelled = Box::pin(request());
        _ = cancelled.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    });
    program.run("");
    let timeline = read(&program.path("t.json"));
    let mut found = Vec::new();
    for begin in events(&timeline, "b", "request") {
        let of_call = |phase| {
            let mut found = events(&timeline, phase, "request");
            found.retain(|event| event["args"]["call"] == begin["args"]["call"]);
            found
        };
        let life = nanoseconds(&begin["ts"])..=nanoseconds(&of_call("e")[0]["ts"]);
        let polls = of_call("X");
        assert!(life.contains(&span(polls[0]).0) && life.contains(&span(polls[0]).1));
        found.push((begin["args"]["cancelled"] == true, polls.len()));
    }
    found.sort();
    assert_eq!(found[..2], [(false, 3), (false, 3)]);
    assert_eq!((found.len(), found[2].0), (3, true));
}

fn many_calls() {
    (0..20_000).for_each(|_| hwc_scope!("call", WALL_TIME, {}));
}

#[test]
fn past_its_limit_it_stops_and_says_so_and_the_profile_is_whole() {
    let mut program = traced(many_calls);
    program.command.env("HWC_TRACE_LIMIT", "300 kB");
    let told = support::stderr(&program.run(""));
    assert!(told.contains("t.json") && told.contains("HWC_TRACE_LIMIT"), "{told}");
    let size = program.path("t.json").metadata().unwrap().len();
    assert!((299_000..=300_000).contains(&size), "{size}");
    let timeline = read(&program.path("t.json"));
    let last = timeline["traceEvents"].as_array().unwrap().last().unwrap();
    assert!(last["name"].as_str().unwrap().contains("stops here"), "{last}");
    assert_eq!(calls(&load(&program.path("p.json")), "call"), (20_000, 0));
}

#[test]
fn ranks_share_the_system_clock_and_a_rerun_replaces_their_files() {
    let mut program = traced(|| {
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos();
        record();
        std::thread::sleep(Duration::from_millis(20));
        let before = now();
        hwc_scope!("marker", WALL_TIME, {});
        eprintln!("{before} {}", now());
    });
    for rank in [0, 1, 0, 1] {
        program.command.env("PMI_RANK", rank.to_string());
        let told = support::stderr(&program.run("rank"));
        let clock = Vec::from_iter(told.split_whitespace().map(|it| it.parse::<u64>().unwrap()));
        let timeline = read(&program.path(&format!("t.{rank}.json")));
        let zero = timeline["otherData"]["zeroUnixSeconds"].as_u64().unwrap();
        let marker = events(&timeline, "X", "marker")[0];
        let time = zero * 1_000_000_000 + span(marker).0;
        assert!((clock[0] - 200_000..clock[1] + 200_000).contains(&time), "{time} {clock:?}");
        assert_eq!((zero % 1_000_000, marker["pid"].as_u64()), (0, Some(rank + 1)));
    }
    assert!(program.profiles().into_keys().eq(["p.0.json", "p.1.json", "t.0.json", "t.1.json"]));
}

#[test]
fn a_path_that_cannot_be_written_costs_only_the_timeline() {
    let mut program = traced(many_calls);
    fs::write(program.path("file"), "").unwrap();
    program.command.env("HWC_TRACE", "file/t.json");
    let told = support::stderr(&program.run(""));
    assert!(told.contains("cannot write the timeline") && told.contains("t.json"), "{told}");
    assert_eq!(calls(&load(&program.path("p.json")), "call"), (20_000, 0));
}

#[test]
fn one_path_for_both_files_loses_neither() {
    let mut program = traced(many_calls);
    program.command.env("HWC_TRACE", "p.json");
    program.run("");
    let files = program.profiles();
    let has = |key| files.values().filter(|file| file.get(key).is_some()).count();
    assert_eq!([has("traceEvents"), has("categories")], [1, 1]);
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;
    use crate::signals::{Running, eventually, wait_to_be_stopped};

    fn serve() {
        hwc_scope!("serve", WALL_TIME);
        many_calls();
        wait_to_be_stopped();
    }

    #[test]
    fn a_stopped_run_has_every_call_and_its_open_scopes() {
        let mut program = traced(serve);
        Running::start(program.command.env_remove("HWC_OUTPUT")).stop(libc::SIGTERM);
        let timeline = read(&program.path("t.json"));
        let (calls, serve) = (events(&timeline, "X", "call"), events(&timeline, "X", "serve")[0]);
        assert_eq!((calls.len(), &serve["args"]["open"]), (20_000, &true.into()));
        assert!(span(serve).0 <= span(calls[0]).0 && span(calls[19_999]).1 <= span(serve).1);
    }

    #[test]
    fn a_killed_run_leaves_a_file_that_loads() {
        let mut program = traced(serve);
        let running = Running::start(&mut program.command);
        let text = || fs::read_to_string(program.path("t.json")).unwrap_or_default();
        eventually(|| {
            Some(text())
                .is_some_and(|it| it.matches("\"call\"").count() == 20_000 && it.ends_with("]}\n"))
        });
        running.stop(libc::SIGKILL);
        assert_eq!(events(&read(&program.path("t.json")), "X", "call").len(), 20_000);
    }

    #[test]
    fn a_file_size_limit_ends_the_timeline_and_not_the_program() {
        let program = traced(many_calls);
        let told = support::stderr(&program.script("bash", r#"ulimit -f 1000; TEST_ROLE= "$@""#));
        assert!(told.contains("stops early"), "{told}");
        let calls = events(&read(&program.path("t.json")), "X", "call").len();
        assert!(calls < 20_000 && program.path("t.json").metadata().unwrap().len() <= 1_024_000);
    }

    #[test]
    fn a_pipe_gets_the_whole_timeline() {
        let program = traced(many_calls);
        program.script("sh", r#"mkfifo t.json; "$@" & cat t.json >copy; wait"#);
        assert_eq!(events(&read(&program.path("copy")), "X", "call").len(), 20_000);
    }

    #[test]
    fn a_forked_child_has_a_file_with_only_its_own_calls() {
        let mut program = traced(|| {
            hwc_scope!("parent", WALL_TIME, {});
            support::run_forked(|| hwc_scope!("child", WALL_TIME, {}));
            support::run_forked(|| ());
        });
        program.command.env_remove("HWC_OUTPUT");
        program.run("");
        let count = |file| ["parent", "child"].map(|name| events(file, "X", name).len());
        let files = program.profiles();
        assert_eq!(Vec::from_iter(files.values().map(count)), [[0, 1], [1, 0]]);
        assert_eq!(count(&files["t.json"]), [1, 0]);
    }

    #[test]
    #[allow(unsafe_code)]
    fn a_descriptor_that_the_program_has_reused_is_left_alone() {
        use std::os::fd::AsRawFd;
        let mut program = traced(|| {
            record();
            let is_timeline = |number: &i32| {
                use std::os::unix::fs::MetadataExt;
                let inode = |path: &str| fs::metadata(path).map(|file| file.ino()).ok();
                inode("t.json")
                    .is_some_and(|it| inode(&format!("/proc/self/fd/{number}")) == Some(it))
            };
            eventually(|| {
                many_calls();
                fs::metadata("t.json").is_ok_and(|file| file.len() > 100_000)
            });
            let (own, number) =
                (fs::File::create("own").unwrap(), (3..64).find(is_timeline).unwrap());
            // SAFETY: this replaces hwc's descriptor, which is what is being tested.
            unsafe { libc::dup2(own.as_raw_fd(), number) };
            many_calls();
        });
        let told = support::stderr(&program.run("daemon"));
        assert_eq!(program.path("own").metadata().unwrap().len(), 0);
        assert!(told.contains("stops early"), "{told}");
    }
}
