//! Where `HWC_OUTPUT` puts the profiles of real processes.

use crate::*;

#[test]
fn a_rerun_replaces_the_file_and_names_another_job() {
    let mut program = Program::new("p.json", record);
    let mut jobs = BTreeSet::new();
    for run in 0..10 {
        program.run(&format!("run{run}"));
        assert_eq!(program.files(), [format!("p.json run{run}")]);
        jobs.extend(program.jobs());
    }
    assert_eq!(jobs.len(), 10);
}

#[test]
fn placeholders_expand_and_missing_folders_are_made() {
    let mut program = Program::new("a/{host}/{rank}-{pid}.json", record);
    program.run("alone");
    let only = |folder: &Path| fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    let path = only(&only(&program.path("a")));
    let run = &read(&path)["run"];
    assert_eq!(
        path,
        program.path(&format!("a/{}/0-{}.json", run["host"].as_str().unwrap(), run["pid"]))
    );
}

#[test]
fn ranks_write_a_file_each_and_a_rerun_replaces_them() {
    for (pattern, expected) in [
        ("p.json", ["p.0.json new0", "p.1.json new1"]),
        ("r{rank}.json", ["r0.json new0", "r1.json new1"]),
        ("./", ["hwc.0.json new0", "hwc.1.json new1"]),
    ] {
        let mut program = Program::new(pattern, record);
        program.run_ranks("old", 2);
        program.run_ranks("new", 2);
        assert_eq!(program.files(), expected);
        let ranks = program
            .profiles()
            .into_values()
            .map(|it| format!("{}/{}", it["run"]["rank"], it["run"]["ranks"]));
        assert!(ranks.eq(["0/2", "1/2"]));
    }
}

#[test]
fn ranks_on_one_host_stay_apart() {
    let mut program = Program::new("{host}.json", record);
    program.run_ranks("rank", 3);
    assert_eq!(program.files().len(), 3);
}

#[test]
fn a_path_that_cannot_be_written_costs_neither_the_program_nor_the_numbers() {
    let mut program = Program::new("file/p.json", record);
    fs::write(program.path("file"), "kept").unwrap();
    let told = support::stderr(&program.run("my_scope"));
    assert!(told.contains("cannot write the profile") && told.contains("p.json"), "{told}");
    assert!(told.contains("my_scope"), "{told}");
    assert_eq!(fs::read_to_string(program.path("file")).unwrap(), "kept");
}

#[test]
fn a_child_that_ends_first_leaves_the_path_to_its_parent() {
    let mut program = Program::new("p.json", || {
        record();
        if role() == "parent" {
            succeed(&mut again("child"));
        }
    });
    program.run("parent");
    assert_eq!(program.files(), ["p.PID.json child", "p.json parent"]);
}

#[test]
fn a_path_is_read_as_people_type_it() {
    for (pattern, expected) in [
        (" p.json \r", "p.3.json"),
        ("r{RANK}.json", "r3.json"),
        ("r{ rank }.json", "r3.json"),
        ("~/p.json", "home/p.3.json"),
        ("home", "home/hwc.3.json"),
    ] {
        let mut program = Program::new(pattern, record);
        let home = program.path("home");
        fs::create_dir(&home).unwrap();
        program.command.env("HOME", &home).env("USERPROFILE", &home).env("PMI_RANK", "3");
        program.run("typed");
        assert_eq!(scope(&read(&program.path(expected))), "typed", "{pattern:?}");
    }
}

#[test]
fn a_name_that_promises_another_format_does_not_get_json() {
    let mut program = Program::new("p.html", record);
    let told = support::stderr(&program.run("page"));
    assert_eq!(program.files(), ["p.html.json page"]);
    assert!(told.contains("p.html.json") && told.contains("hwc report"), "{told}");
}

#[test]
fn a_batch_script_is_not_rank_0_of_many() {
    let mut program = Program::new("p.json", record);
    program.command.envs([("SLURM_JOB_ID", "7"), ("SLURM_PROCID", "0"), ("SLURM_NTASKS", "8")]);
    program.run("script");
    let run = load(&program.path("p.json")).run;
    assert_eq!((run.rank, run.ranks), (None, None));
}

#[test]
fn the_tasks_of_an_array_keep_their_files_and_are_one_job() {
    let mut program = Program::new("p.json", record);
    program.command.envs([("SLURM_ARRAY_JOB_ID", "70"), ("SLURM_PROCID", "0")]);
    for task in ["1", "2", "3"] {
        program.command.env("SLURM_ARRAY_TASK_ID", task).env("SLURM_JOB_ID", format!("7{task}"));
        program.run(task);
    }
    assert_eq!(program.files(), ["p.task1.json 1", "p.task2.json 2", "p.task3.json 3"]);
    assert_eq!(Vec::from_iter(program.jobs()), [r#""70""#]);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_script_that_runs_the_program_again_is_rerunning_it() {
        let program = Program::new("p.json", record);
        program.script("sh", r#"for n in 1 2 3; do TEST_ROLE=run$n "$@"; done"#);
        assert_eq!(program.files(), ["p.json run3"]);
        // As shells do with a last command, which makes it older than the first.
        program.script("sh", r#"TEST_ROLE=first "$@"; export TEST_ROLE=last; exec "$@""#);
        assert_eq!(program.files(), ["p.json last"]);
    }

    #[test]
    fn a_later_chdir_does_not_move_the_file() {
        let mut program = Program::new("p.json", || {
            let elsewhere = tempdir().unwrap();
            record();
            std::env::set_current_dir(&elsewhere).unwrap();
        });
        program.run("moved");
        assert_eq!(program.files(), ["p.json moved"]);
    }

    #[test]
    fn a_link_is_followed_and_permissions_are_kept() {
        let mut program = Program::new("link.json", record);
        symlink("far/real.json", program.path("link.json")).unwrap();
        let real = program.path("far/real.json");
        program.run("dangling");
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        program.run("present");
        assert!(program.path("link.json").is_symlink());
        assert_eq!(scope(&read(&real)), "present");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn standard_output_is_written_in_place_even_when_it_is_a_file() {
        let program = Program::new("/dev/stdout", record);
        program
            .script("sh", r#"{ echo before; PMI_RANK=1 TEST_ROLE=piped "$@"; echo after; } >log"#);
        let log = fs::read_to_string(program.path("log")).unwrap();
        assert!(log.starts_with("before\n") && log.ends_with("}\nafter\n"), "{log}");
        let json = &log[log.find('{').unwrap()..=log.rfind('}').unwrap()];
        assert_eq!(scope(&serde_json::from_str(json).unwrap()), "piped");
    }

    #[test]
    fn a_named_pipe_stays_one() {
        let program = Program::new("pipe", record);
        program.script("sh", r#"mkfifo pipe; TEST_ROLE=piped "$@" & cat pipe >copy; wait"#);
        assert_eq!(scope(&read(&program.path("copy"))), "piped");
        assert!(program.path("pipe").metadata().unwrap().file_type().is_fifo());
    }

    #[test]
    fn a_file_size_limit_kills_nothing_and_leaves_the_old_file() {
        let mut program = Program::new("p.json", record);
        program.run("old");
        let script = format!(r#"ulimit -f 1; TEST_ROLE={} "$@""#, "new".repeat(300));
        let told = support::stderr(&program.script("sh", &script));
        assert!(told.contains("cannot write the profile"), "{told}");
        assert_eq!(program.files(), ["p.json old"]);
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io::Read;
    use std::process::Stdio;

    use super::*;

    /// Returns once the process that holds the other end of standard input has gone.
    fn outlive_parent() {
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    }

    #[test]
    fn children_are_kept_though_their_parent_had_not_yet_recorded() {
        let mut program = Program::new("p.json", || {
            if role().starts_with("parent") {
                succeed(&mut again("a"));
                succeed(&mut again("b"));
            }
            record();
        });
        program.run("parent");
        assert_eq!(program.files(), ["p.PID.json a", "p.PID.json b", "p.json parent"]);
        assert_eq!(program.jobs().len(), 1);

        program.run("parent again");
        assert_eq!(scope(&read(&program.path("p.json"))), "parent again");
        assert_eq!(program.jobs().len(), 2);
    }

    #[test]
    fn a_child_that_begins_after_its_parent_ended_keeps_the_parents_file() {
        let mut program = Program::new("p.json", || {
            match role().as_str() {
                "parent" => std::mem::forget(again("orphan").stdin(Stdio::piped()).spawn()),
                _ => outlive_parent(),
            }
            record();
        });
        program.run("parent");
        assert_eq!(program.files(), ["p.PID.json orphan", "p.json parent"]);
        assert_eq!(program.jobs().len(), 1);
    }

    #[test]
    fn a_script_that_outlives_the_parent_is_still_of_its_run() {
        let mut program = Program::new("p.json", || {
            if role() == "parent" {
                let mut script = Command::new("sh");
                script
                    .args(["-c", r#"cat; TEST_ROLE=late "$@"; true"#, "sh"])
                    .args(std::env::args_os());
                std::mem::forget(script.stdin(Stdio::piped()).spawn());
            }
            record();
        });
        program.run("parent");
        assert_eq!(program.files(), ["p.PID.json late", "p.json parent"]);
    }

    #[test]
    fn the_children_of_a_rank_keep_its_number() {
        let mut program = Program::new("p.json", || {
            if role().starts_with("rank") {
                succeed(&mut again("child"));
            }
            record();
        });
        program.run_ranks("rank", 2);
        let expected =
            ["p.0.PID.json child", "p.0.json rank0", "p.1.PID.json child", "p.1.json rank1"];
        assert_eq!(program.files(), expected);
    }

    #[test]
    fn children_that_end_at_once_over_an_old_file_are_all_kept() {
        let mut program = Program::new("p.json", || {
            record();
            match role().as_str() {
                "parent" => {
                    let (gate, opener) = std::io::pipe().unwrap();
                    let start =
                        |_| again("child").stdin(gate.try_clone().unwrap()).spawn().unwrap();
                    let children: Vec<_> = (0..16).map(start).collect();
                    drop(opener);
                    children.into_iter().for_each(|mut child| _ = child.wait());
                }
                _ => outlive_parent(),
            }
        });
        program.run("old");
        program.run("parent");
        assert_eq!(program.files(), [&["p.PID.json child"; 16][..], &["p.json parent"]].concat());
    }

    #[test]
    #[allow(unsafe_code)]
    fn a_forked_child_has_its_own_file_whichever_ends_first() {
        for order in ["waits", "leaves"] {
            let mut program = Program::new("p.json", || {
                record();
                let (mut gate, opener) = std::io::pipe().unwrap();
                // SAFETY: the harness's other thread is only waiting for this one.
                if unsafe { libc::fork() } == 0 {
                    drop(opener);
                    gate.read_to_end(&mut Vec::new()).unwrap();
                    hwc_scope!("zygote", WALL_TIME);
                } else if role() == "waits" {
                    drop(opener);
                    // SAFETY: no status is asked for.
                    unsafe { libc::wait(std::ptr::null_mut()) };
                } else {
                    std::mem::forget(opener);
                }
            });
            program.run(order);
            assert_eq!(program.files(), ["p.PID.json zygote".into(), format!("p.json {order}")]);
            assert_eq!(program.jobs().len(), 1);
        }
    }

    #[test]
    fn of_programs_that_overlap_the_first_to_start_has_the_plain_name() {
        let mut program = Program::new("p.json", || {
            record();
            outlive_parent();
        });
        let mut first = program.command.env(ROLE, "first").stdin(Stdio::piped()).spawn().unwrap();
        let is_locked = || {
            let locks = fs::read_to_string("/proc/locks").unwrap();
            locks
                .lines()
                .any(|it| it.contains(" READ ") && it.contains(&format!(" {} ", first.id())))
        };
        signals::eventually(is_locked);
        program.command.stdin(Stdio::null());
        program.run("second");
        program.run("third");
        assert!(first.wait().unwrap().success());
        assert_eq!(program.files(), ["p.PID.json second", "p.PID.json third", "p.json first"]);
    }

    #[test]
    fn every_run_that_xargs_starts_is_kept() {
        let program = Program::new("p.json", record);
        program.script("sh", r#"seq 8 | TEST_ROLE=input xargs -P2 -I@ "$@""#);
        assert_eq!(program.files(), [&["p.PID.json input"; 7][..], &["p.json input"]].concat());
    }

    #[test]
    #[allow(unsafe_code)]
    fn a_program_can_set_the_path_and_its_rank_after_its_first_scope() {
        let mut program = Program::new("early.json", || {
            record();
            // SAFETY: the harness's other thread is only waiting, and hwc's read a copy.
            unsafe {
                std::env::set_var("HWC_OUTPUT", "late.json");
                std::env::set_var("PMI_RANK", "2");
            }
        });
        program.run("set");
        assert_eq!(program.files(), ["late.2.json set"]);
    }

    #[test]
    fn ranks_that_a_program_launches_are_named_as_ranks() {
        let mut program = Program::new("p.json", || {
            record();
            if role() == "driver" {
                succeed(again("rank").env("PMI_RANK", "1"));
            }
        });
        program.run("driver");
        assert_eq!(program.files(), ["p.1.json rank", "p.json driver"]);
    }

    #[test]
    fn mpichs_proxy_names_the_job() {
        let program = Program::new("p.json", record);
        let proxy = r#"printf hydra_pmi_proxy >/proc/$$/comm; shift 2; "$@"; true"#;
        let script =
            format!(r#"PMI_RANK=1 TEST_ROLE=a sh -c '{proxy}' - --control-port head:44 "$@""#);
        program.script("sh", &script);
        assert_eq!(read(&program.path("p.1.json"))["run"]["job"], "head:44");
    }

    #[test]
    fn the_test_binaries_of_one_run_are_all_kept() {
        for runner in ["cargo", "cargo-nextest"] {
            let program = Program::new("p.json", record);
            let script = |tests: &str| {
                format!(
                    r#"printf {runner} >/proc/$$/comm; for t in {tests}; do TEST_ROLE=$t "$@"; done; true"#
                )
            };
            program.script("sh", &script("old"));
            program.script("sh", &script("a b c"));
            assert_eq!(program.files(), ["p.PID.json b", "p.PID.json c", "p.json a"]);
            assert_eq!(program.jobs().len(), 1);
        }
    }
}
