use hwc_runtime::profile::{DECLARED_FLOPS, Merger, Profile, Spread, Status, WALL_TIME};

use crate::build::*;

pub fn merged(profiles: impl IntoIterator<Item = Profile>) -> Profile {
    let mut merger = Merger::new();
    profiles.into_iter().for_each(|profile| merger.add(profile));
    merger.finish()
}

/// Rank 2 takes longest over the same flops.
pub fn rank(rank: u32) -> Profile {
    let time = [1000, 2000, 4000, 1000][rank as usize % 4];
    let work = scope("work", &[time]).with(DECLARED_FLOPS, Status::Declared, 8000);
    as_rank(profile([scope("main", &[5000]).over([work])]), rank, 4)
}

#[test]
fn ranks_add_up_and_the_slowest_is_named() {
    let job = merged([3, 1, 2, 0].map(rank));
    assert_eq!(job.notes, [""; 0]);
    for work in [job.category("work").unwrap(), job.node(&["main", "work"]).unwrap()] {
        assert_eq!((work.calls, work.total(DECLARED_FLOPS)), (4, Some(32_000.into())));
        assert_eq!(work.metrics[WALL_TIME].histogram, Some(histogram(&[1000, 2000, 4000, 1000])));
        let ranks = work.ranks.as_ref().unwrap();
        assert_eq!(ranks.time, Spread { count: 4, min: 1000, max: 4000, total: 8000 });
        assert_eq!(ranks.slowest.rank, Some(2));
        assert_eq!((work.rate().unwrap().number, ranks.mflops), (4000.0, Some(8000.0)));
    }
}

#[test]
fn neither_order_nor_saving_halfway_shows() {
    let whole = merged([0, 1, 2, 3].map(rank));
    assert_eq!(merged([3, 2, 1, 0].map(rank)), whole);
    let reopened =
        |ranks: [u32; 2]| Profile::from_json(merged(ranks.map(rank)).to_json().as_bytes());
    assert_eq!(merged([reopened([0, 3]).unwrap(), reopened([2, 1]).unwrap()]), whole);
    assert_eq!(merged([Profile::from_json(whole.to_json().as_bytes()).unwrap()]), whole);
}

#[test]
fn one_profile_comes_back_as_it_was() {
    let only = profile([scope("a", &[1])]);
    assert_eq!(merged([only.clone()]), only);
}

#[test]
fn missing_and_repeated_ranks_are_noted() {
    assert_eq!(
        merged([rank(1)]).notes,
        ["Missing ranks: 0 and 2-3 (3 of 4). Totals leave them out."]
    );
    let notes = merged([0, 0, 3].map(rank)).notes;
    assert!(notes[0].starts_with("Missing ranks: 1-2 (2 of 4)"), "{notes:?}");
    assert!(notes[1].starts_with("Repeated ranks: 0 (2 files)"), "{notes:?}");
    let huge = merged([0, u32::MAX].map(|n| as_rank(rank(0), n, u32::MAX))).notes;
    assert!(huge[0].starts_with("Missing ranks: 1-4294967294 "), "{huge:?}");
}

#[test]
fn other_jobs_are_noted_but_an_unknown_job_is_not() {
    let with_job = |job: &str| {
        let mut ranks = [0, 1, 2, 3].map(rank);
        ranks[3].run.job = job.into();
        merged(ranks).notes
    };
    assert!(with_job("job-0")[0].contains(r#"2 different jobs"#));
    assert_eq!(with_job(""), [""; 0]);
}

#[test]
fn different_events_and_methods_are_noted_and_ratios_stay_right() {
    let counted = |method: &str| {
        let mut profile = profile([scope("a", &[1]).counting(CYC, 10).counting(INS, 20)]);
        profile.methods.insert(INS.into(), method.into());
        profile
    };
    let job =
        merged([counted("perf"), profile([scope("a", &[1]).counting(CYC, 999)]), counted("papi")]);
    let notes = [
        "The files counted different events: PAPI_TOT_INS in 2 of 3.",
        r#"The files counted PAPI_TOT_INS in different ways: "papi" and "perf"."#,
    ];
    assert_eq!(job.notes, notes);
    let ipc = job.categories[0].value("IPC").unwrap();
    assert_eq!((ipc.number, ipc.status), (2.0, Status::Partial));
}

#[test]
fn notes_do_not_grow_with_the_files() {
    let noted =
        |n| Profile { notes: vec!["shared".into(), format!("own {n}")], ..Profile::default() };
    let notes = merged((0..100).map(noted)).notes;
    assert_eq!((notes.len(), &*notes[0]), (33, "69 more notes are in the single files."));
}
