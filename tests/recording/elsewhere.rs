//! Work on threads that a scope does not count: it is marked, or `all_threads` counts it.

use std::sync::Barrier;
use std::thread;

use hwc::{count_events, hwc_scope};

use crate::support::isolated;
use crate::*;

const MARK: &str = "ran on other threads";

fn pool() -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap()
}

#[count_events(name = "leaf", CPU_TIME, flops = 100)]
fn leaf() {
    burn(10);
}

/// Both threads of the pool make ten calls, with no `enter()`.
fn region(pool: &rayon::ThreadPool) {
    hwc_scope!("region", CPU_TIME);
    pool.broadcast(|_| (0..10).for_each(|_| leaf()));
}

#[test]
fn a_region_whose_thread_does_part_of_the_work_is_partial() {
    isolated(|| {
        let pool = pool();
        pool.install(|| region(&pool));
        let profile = hwc::snapshot();
        let [region, leaf] = ["region", "leaf"].map(|name| category(&profile, name));
        assert_eq!([FLOPS, "CPU_TIME"].map(|it| status(region, it)), [Status::Partial; 2]);
        assert_eq!(region.rate().unwrap().status, Status::Partial);
        assert_eq!((total(leaf, FLOPS), status(leaf, "CPU_TIME")), (2000, Status::Measured));
        [MARK, "parent.enter()", "all_threads"].iter().for_each(|it| assert_note(&profile, it));
    });
}

#[test]
fn a_region_whose_thread_only_waits_is_partial() {
    isolated(|| {
        region(&pool());
        let profile = hwc::snapshot();
        let region = category(&profile, "region");
        assert_eq!(
            [TIME, "CPU_TIME"].map(|metric| status(region, metric)),
            [Status::Measured, Status::Partial]
        );
        assert_note(&profile, MARK);
    });
}

/// Each leaf is one flop.
#[count_events(name = "split", WALL_TIME, flops = leaves)]
fn split(leaves: u32, enters: bool) {
    if leaves == 1 {
        return burn(10);
    }
    let parent = enters.then(hwc::current);
    let half = || {
        let _work = parent.map(hwc::Parent::enter);
        split(leaves / 2, enters);
    };
    rayon::join(half, half);
}

#[test]
fn a_recursive_join_with_no_enter_is_partial() {
    isolated(|| {
        split(16, false);
        let profile = hwc::snapshot();
        assert_eq!(status(category(&profile, "split"), FLOPS), Status::Partial, "{profile}");
        assert_note(&profile, MARK);
    });
}

#[test]
fn a_recursive_join_with_enter_has_its_flops_once_and_no_more_self_time_than_total() {
    isolated(|| {
        split(16, true);
        let profile = hwc::snapshot();
        let row = category(&profile, "split");
        assert_eq!((row.calls, total(row, FLOPS), status(row, FLOPS)), (31, 16, Status::Declared));
        assert!(own(row, TIME) <= total(row, TIME) && total(row, TIME) <= profile.run.elapsed);
        assert!(own(row, TIME) > total(row, TIME) / 2);
    });
}

#[test]
fn independent_threads_are_not_marked_though_they_wait_for_a_cpu() {
    isolated(|| {
        let cpus = thread::available_parallelism().unwrap().get();
        let names = ["server", "server", "indexer", "compactor"].repeat(2 * cpus);
        let start = Barrier::new(names.len());
        let work = |name: &str| {
            start.wait();
            hwc_scope!(name, CPU_TIME);
            (0..3).for_each(|_| leaf());
        };
        thread::scope(|threads| {
            for name in names {
                threads.spawn(move || work(name));
            }
        });
        let profile = hwc::snapshot();
        assert!(profile.walk().all(|(_, row)| status(row, "CPU_TIME") == Status::Measured));
        assert!(!profile.notes.concat().contains(MARK), "{profile}");
    });
}

#[test]
fn all_threads_counts_threads_with_no_scope_and_those_that_start_meanwhile() {
    isolated(|| {
        let pool = pool();
        pool.broadcast(|_| burn(50));
        hwc_scope!("blas", CPU_TIME, all_threads, {
            pool.broadcast(|_| burn(50));
            thread::spawn(|| burn(50)).join().unwrap();
            hwc_scope!("own", CPU_TIME, { burn(50) });
        });
        let profile = hwc::snapshot();
        let blas = category(&profile, "blas");
        assert_eq!(status(blas, "CPU_TIME"), Status::Measured);
        assert_close(total(blas, "CPU_TIME") as f64, 200e6, 0.15);
        assert_close(own(blas, "CPU_TIME") as f64, 150e6, 0.2);
        let busy = total(blas, "CPU_TIME") as f64 / total(blas, TIME) as f64;
        assert_close(blas.parallelism.unwrap(), busy, 0.01);
        assert!(!profile.notes.concat().contains("threads"), "{profile}");
    });
}
