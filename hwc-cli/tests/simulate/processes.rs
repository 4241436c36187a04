//! The processes of a simulation: none is lost in silence, and none is left behind.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use hwc::hwc_scope;
use hwc_runtime::profile::{Profile, Status};

use crate::harness::{HWC, Subject, exact, has_note, row};
use crate::known::flops;

fn write_script(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    // In another process, so that no fork of this one holds the script open for writing.
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0""#]).arg(path).arg(text);
    assert!(shell.status().unwrap().success());
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_child_with_no_environment_is_counted_and_gets_no_note() {
    let Some(subject) = Subject::new(|| {
        if std::env::var_os("TMPDIR").is_none() {
            // The main thread runs no scope, as in every `cargo test`.
            return hwc_scope!("child", { flops(1000) });
        }
        hwc_scope!("parent");
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(std::env::args_os().skip(1)).env_clear().env("TEST_CHILD_OF", "");
        assert!(child.status().unwrap().success());
    }) else {
        return;
    };
    let profile = subject.run().counted();
    assert_eq!(exact(row(&profile, "child"), "PAPI_FP_OPS"), 1000);
    let is_expected = |note: &&String| note.contains("WALL_TIME");
    assert_eq!(profile.notes.iter().find(|note| !is_expected(note)), None);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn scopes_that_run_outside_valgrind_make_the_totals_partial() {
    let Some(subject) = Subject::new(|| hwc_scope!("work", { flops(10) })) else { return };
    // What cargo starts runs natively, unless cargo hands it to its runner.
    let cargo = subject.folder.path().join("cargo");
    write_script(&cargo, r#"exec "$@""#);
    let cargo = cargo.to_str().unwrap();
    subject.finish(&mut subject.command(&[cargo])).assert_refused(2, "ran outside Valgrind");
    let both = ["sh", "-c", r#""$@" && "$0" "$@""#, cargo];
    let profile = subject.finish(&mut subject.command(&both)).counted();
    assert_eq!(row(&profile, "work").metrics["PAPI_FP_OPS"].status, Status::Partial);
    assert!(has_note(&profile, "ran outside Valgrind"), "{profile}");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_program_that_valgrind_cannot_load_is_named_as_such() {
    let Some(subject) = Subject::new(|| hwc_scope!("work", { flops(10) })) else { return };
    let (source, huge) = (subject.folder.path().join("a.c"), subject.folder.path().join("huge"));
    std::fs::write(&source, "char grid[1600000000]; int main(void) { return grid[7]; }").unwrap();
    assert!(Command::new("cc").arg(source).arg("-o").arg(&huge).status().unwrap().success());
    subject.finish(subject.frame().arg(&huge)).assert_refused(1, "Valgrind could not load");
    let script = ["sh", "-c", r#""$0"; "$@""#, huge.to_str().unwrap()];
    let profile = subject.finish(&mut subject.command(&script)).counted();
    assert_eq!(row(&profile, "work").metrics["PAPI_FP_OPS"].status, Status::Partial);
    assert!(has_note(&profile, "could not load"), "{profile}");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn killing_the_command_ends_every_valgrind() {
    let Some(subject) = Subject::new(|| {
        println!("waiting");
        std::thread::sleep(std::time::Duration::from_secs(60));
        println!("survived");
    }) else {
        return;
    };
    let mut command = subject.command(&["sh", "-c", r#""$@"; true"#, "sh"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    assert!(output.by_ref().lines().any(|line| line.unwrap().ends_with("waiting")));
    child.kill().unwrap();
    child.wait().unwrap();
    // The pipe ends when the last process that holds it does.
    let rest = std::io::read_to_string(output).unwrap();
    assert!(!rest.contains("survived"), "{rest}");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn the_ranks_of_a_job_each_get_a_file() {
    let Some(subject) = Subject::new(|| hwc_scope!("work", { flops(10) })) else { return };
    for (rank, name, expected) in [("0", "p.json", "p.0.json"), ("1", "p{rank}.json", "p1.json")] {
        let mut command = subject.program(HWC);
        command.args(["simulate", "-o", name]).args(subject.words());
        command.envs([("OMPI_COMM_WORLD_RANK", rank), ("OMPI_COMM_WORLD_SIZE", "2")]);
        assert!(command.current_dir(subject.folder.path()).output().unwrap().status.success());
        let file = std::fs::read(subject.folder.path().join(expected)).expect(expected);
        assert_eq!(Profile::from_json(&file).unwrap().run.rank, rank.parse().ok());
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_projects_own_cargo_runner_is_kept() {
    let Some(subject) = Subject::new(|| {
        hwc_scope!(&std::env::var("RUNNER").unwrap(), { flops(10) });
    }) else {
        return;
    };
    // The linker cannot write to a path with a `%`, as the subject's folder has.
    let project = tempfile::tempdir().unwrap();
    let project = project.path();
    write_script(&project.join(".cargo/run"), r#"export RUNNER=$1; shift 2; exec "$@""#);
    for (file, text) in [
        ("Cargo.toml", "[workspace]\n[package]\nname = 'a'\n[[bin]]\nname = 'a'\npath = 'a.rs'"),
        ("a.rs", "fn main() {}"),
        (".cargo/config.toml", "[target.'cfg(unix)']\nrunner = ['.cargo/run', 'from the file']"),
    ] {
        std::fs::write(project.join(file), text).unwrap();
    }
    let mut command = subject.command(&[env!("CARGO"), "run", "--target-dir=target", "--"]);
    let profile = subject.finish(command.current_dir(project)).counted();
    assert_eq!(exact(row(&profile, "from the file"), "PAPI_FP_OPS"), 10);
    command.env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER", ".cargo/run variable");
    assert_eq!(exact(row(&subject.finish(&mut command).counted(), "variable"), "PAPI_FP_OPS"), 10);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_program_left_in_the_background_makes_the_totals_partial() {
    let Some(subject) = Subject::new(|| {
        if std::env::var_os("LATE").is_some() {
            println!("waiting");
            std::thread::sleep(std::time::Duration::from_secs(60));
        }
        hwc_scope!("work", { flops(10) });
    }) else {
        return;
    };
    let script = ["sh", "-c", r#"(LATE=1 "$@" &) | grep -q waiting; "$@""#, "sh"];
    let profile = subject.finish(&mut subject.command(&script)).counted();
    let work = row(&profile, "work");
    assert_eq!((work.calls, work.metrics["PAPI_FP_OPS"].status), (1, Status::Partial));
    assert!(has_note(&profile, "were killed"), "{profile}");
}

#[test]
fn without_valgrinds_headers_it_says_what_to_install() {
    let prefix = tempfile::tempdir().unwrap();
    write_script(&prefix.path().join("bin/valgrind"), "");
    let mut command = Command::new(HWC);
    let output = command.args(["simulate", HWC]).env("PATH", prefix.path().join("bin")).output();
    let said = String::from_utf8(output.unwrap().stderr).unwrap();
    let wanted = ["pub_tool_tooliface.h", "apt install", "dnf install", "conda install"];
    assert!(wanted.iter().all(|words| said.contains(words)), "{said}");
}
