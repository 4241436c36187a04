use hwc::hwc_scope;

use crate::support::{in_child, isolated, run_forked};
use crate::*;

#[test]
fn a_child_starts_from_nothing_and_leaves_the_parent_alone() {
    isolated(|| {
        let work =
            |allocations| hwc_scope!("work", ALLOCATIONS, CPU_TIME, { allocate(allocations) });
        std::thread::spawn(move || work(1)).join().unwrap();
        let mut counter =
            Some(hwc::Counter::with_events("open at the fork", &[hwc::Event::Allocations]));
        counter.as_mut().unwrap().start();
        work(10);
        run_forked(|| {
            work(100);
            drop(counter.take());
            work(100);
            let profile = hwc::snapshot();
            assert_eq!(
                (counts(node(&profile, &["work"])), profile.walk().count()),
                ([2, 200, 200], 1)
            );
        });
        work(1000);
        assert_eq!(counts(category(&hwc::snapshot(), "work")), [3, 1011, 1011]);
    });
}

#[test]
fn a_child_writes_a_file_of_its_own_unless_it_recorded_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let output = in_child(
        |command| _ = command.env("HWC_OUTPUT", folder.path().join("run.json")),
        || {
            hwc_scope!("parent", {});
            run_forked(|| hwc_scope!("child", {}));
            run_forked(|| ());
        },
    );
    assert!(output.status.success());
    let read =
        |file: std::fs::DirEntry| Profile::from_json(&std::fs::read(file.path()).unwrap()).unwrap();
    let profiles = folder.path().read_dir().unwrap().map(Result::unwrap).map(read);
    let mut names: Vec<Vec<_>> = profiles
        .map(|profile| profile.categories.into_iter().map(|row| row.name).collect())
        .collect();
    names.sort();
    assert_eq!(names, [["child"], ["parent"]]);
}
