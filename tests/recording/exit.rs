use std::process::Stdio;

use hwc::hwc_scope;

use crate::support::{child_command, in_child, isolated, stderr};
use crate::*;

fn exit_in_a_scope() {
    hwc_scope!("main", ALLOCATIONS);
    allocate(3);
    std::thread::spawn(|| {
        loop {
            hwc_scope!("background", WALL_TIME);
        }
    });
    std::process::exit(7);
}

#[test]
fn the_table_is_printed_once_at_exit() {
    let output = isolated(|| {
        hwc::report_at_exit();
        hwc::report_at_exit();
        hwc_scope!("only scope");
        std::process::exit(0);
    });
    assert_eq!(stderr(&output).matches("hwc · ").count(), 1);
    assert!(stderr(&output).contains("only scope"));
}

#[test]
fn the_file_is_written_on_exit_with_scopes_open_and_threads_running() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("{pid}.json");
    let output = in_child(|command| _ = command.env("HWC_OUTPUT", path), exit_in_a_scope);
    assert_eq!((output.status.code(), stderr(&output).as_str()), (Some(7), ""));
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let profile = Profile::from_json(&std::fs::read(file).unwrap()).unwrap();
    assert_eq!((category(&profile, "main").calls, category(&profile, "main").open), (1, 1));
    assert!(total(category(&profile, "main"), COUNT) >= 3);
}

#[test]
fn a_path_that_cannot_be_written_does_not_lose_the_run() {
    let not_a_folder = std::env::current_exe().unwrap().join("profile.json");
    let output = in_child(|command| _ = command.env("HWC_OUTPUT", not_a_folder), exit_in_a_scope);
    let text = stderr(&output);
    assert_eq!(output.status.code(), Some(7));
    assert!(text.contains("cannot write the profile") && text.contains("\nmain"), "{text}");
}

#[test]
fn a_closed_or_full_standard_error_harms_nothing() {
    let mut command = child_command(|| {
        hwc::report_at_exit();
        hwc_scope!("scope", { hwc::report() });
        std::process::exit(7);
    });
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    let full = std::fs::File::options().write(true).open("/dev/full").ok().map(Stdio::from);
    for stream in [Stdio::from(closed)].into_iter().chain(full) {
        assert_eq!(command.stdout(Stdio::null()).stderr(stream).status().unwrap().code(), Some(7));
    }
}
