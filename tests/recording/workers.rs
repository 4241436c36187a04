use hwc::{count_events, hwc_scope};
use rayon::prelude::*;

use crate::support::isolated;
use crate::*;

/// Runs `work` on another thread. What starting that allocates is in no scope.
fn elsewhere<T: Send + 'static>(work: fn(T)) -> impl FnOnce(T) {
    let slot = std::sync::Arc::new((std::sync::Mutex::new(None), std::sync::Barrier::new(2)));
    // Some systems allocate a lock when it is first used.
    drop(slot.0.lock());
    let theirs = slot.clone();
    std::thread::spawn(move || {
        (0..2).for_each(|_| _ = theirs.1.wait());
        work(theirs.0.lock().unwrap().take().unwrap());
        theirs.1.wait();
    });
    slot.1.wait();
    move |input| {
        *slot.0.lock().unwrap() = Some(input);
        (0..2).for_each(|_| _ = slot.1.wait());
    }
}

fn job(parent: hwc::Parent) {
    let _work = parent.enter();
    allocate(10);
    hwc_scope!("job", ALLOCATIONS, flops = 50, { allocate(100) });
}

#[test]
fn a_parent_gains_events_and_flops_once_whoever_does_the_work() {
    isolated(|| {
        let worker = elsewhere(job);
        hwc_scope!("main", ALLOCATIONS, {
            hwc_scope!("region", ALLOCATIONS);
            allocate(1);
            worker(hwc::current());
            job(hwc::current());
        });
        let profile = hwc::snapshot();
        let [main, region, job] =
            [1, 2, 3].map(|depth| node(&profile, &["main", "region", "job"][..depth]));
        assert_eq!([main, region, job].map(counts), [[1, 221, 0], [1, 221, 21], [2, 200, 200]]);
        assert_eq!([main, region, job].map(|row| total(row, FLOPS)), [100; 3]);
        assert_close(region.rate().unwrap().number, 100.0 / total(region, TIME) as f64 * 1e3, 1e-9);
        assert_eq!(
            region.mflops.as_ref().unwrap().histogram,
            None,
            "it would leave the worker out"
        );
        assert_eq!(region.metrics[COUNT].histogram, None);
        assert_eq!(category(&profile, "job").threads.as_ref().unwrap().count, 2);
    });
}

#[test]
fn a_declaration_covers_the_workers() {
    isolated(|| {
        let worker = elsewhere(job);
        hwc_scope!("main", WALL_TIME, {
            hwc_scope!("region", WALL_TIME, flops = 7, { worker(hwc::current()) })
        });
        let profile = hwc::snapshot();
        assert_eq!(["main", "region"].map(|name| total(category(&profile, name), FLOPS)), [7, 7]);
        assert!(category(&profile, "region").mflops.as_ref().unwrap().histogram.is_some());
    });
}

#[test]
fn a_stolen_job_is_neither_a_child_nor_a_recursion_nor_counted_twice() {
    isolated(|| {
        let worker = elsewhere(|parent: hwc::Parent| {
            let _work = parent.enter();
            hwc_scope!("job", ALLOCATIONS, ALLOCATED_BYTES, flops = 50);
            allocate(1000);
            job(parent);
        });
        hwc_scope!("region", ALLOCATIONS, { worker(hwc::current()) });
        let profile = hwc::snapshot();
        let (region, job) = (node(&profile, &["region"]), node(&profile, &["region", "job"]));
        assert_eq!((counts(region), total(region, FLOPS)), ([1, 1110, 10], 100));
        assert_eq!(
            (counts(job), per_call(job), job.children.len()),
            ([2, 1100, 1100], [100, 1000, 2], 0)
        );
        assert_eq!(total(job, "ALLOCATED_BYTES"), 1000);
    });
}

#[test]
fn nested_parallel_regions_add_up() {
    isolated(|| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        pool.install(|| {
            hwc_scope!("all", WALL_TIME);
            let all = hwc::current();
            (0..32).into_par_iter().for_each(|_| {
                let _work = all.enter();
                hwc_scope!("block", WALL_TIME);
                let block = hwc::current();
                (0..64).into_par_iter().for_each(|_| {
                    let _work = block.enter();
                    hwc_scope!("row", ALLOCATIONS, flops = 3);
                    allocate(2);
                    spin(Duration::from_micros(20));
                });
            });
        });
        let profile = hwc::snapshot();
        let rows = [1, 2, 3].map(|depth| node(&profile, &["all", "block", "row"][..depth]));
        assert_eq!(
            rows.map(|row| (row.calls, total(row, FLOPS))),
            [(1, 6144), (32, 6144), (2048, 6144)]
        );
        assert_eq!((counts(rows[2]), profile.walk().count()), ([2048, 4096, 4096], 3));
        assert_eq!(rows[1].metrics[TIME].histogram.as_ref().unwrap().count(), 32);
    });
}

#[test]
fn parallel_recursion_is_recursion() {
    #[count_events(WALL_TIME, name = "split")]
    fn split(depth: u32) {
        if depth == 0 {
            return hwc_scope!("leaf", WALL_TIME, flops = 1, {});
        }
        let parent = hwc::current();
        let half = || {
            let _work = parent.enter();
            split(depth - 1);
        };
        rayon::join(half, half);
    }
    isolated(|| {
        split(8);
        let profile = hwc::snapshot();
        let split = category(&profile, "split");
        assert_eq!((split.calls, total(split, FLOPS), profile.walk().count()), (511, 256, 2));
        assert_eq!(split.metrics[TIME].summary().max, split.total(TIME));
    });
}

#[test]
fn ending_work_early_leaves_later_scopes_where_they_belong() {
    isolated(|| {
        let parent = hwc_scope!("parent", { hwc::current() });
        hwc_scope!("own", {
            let (first, second) = (parent.enter(), parent.enter());
            drop(first);
            drop(second);
            hwc_scope!("later", {});
        });
        assert_eq!(node(&hwc::snapshot(), &["own", "later"]).calls, 1);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn threads_that_hwc_never_saw_are_noted() {
    fn burn() {
        while hwc_runtime::source::thread_cpu_time().unwrap() < Duration::from_millis(150) {}
    }
    isolated(|| {
        hwc_scope!("seen", {
            std::thread::spawn(|| hwc_scope!("burn", { burn() })).join().unwrap()
        });
        assert!(!hwc::snapshot().notes.concat().contains("never saw"));
        hwc_scope!("blas", { std::thread::spawn(burn).join().unwrap() });
        assert_note(&hwc::snapshot(), "never saw");
    });
}
