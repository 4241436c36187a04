//! Descriptors and fork.

use std::fs::File;
use std::sync::Barrier;

use hwc::hwc_scope;

use crate::guest::*;

fn open_counters() -> usize {
    let links =
        std::fs::read_dir("/proc/self/fd").unwrap().map(|fd| fd.unwrap().path().read_link());
    links.flatten().filter(|link| link.to_string_lossy().contains("perf_event")).count()
}

fn counter_pages() -> usize {
    std::fs::read_to_string("/proc/self/maps").unwrap().matches("perf_event").count()
}

#[test]
fn a_thousand_threads_leave_the_program_its_descriptors() {
    const THREADS: usize = 1000;
    under(&[USER_READS], &[], || {
        let limit = libc::rlimit { rlim_cur: 1024, rlim_max: 1024 };
        // SAFETY: the pointer is valid.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
        static ALL: Barrier = Barrier::new(THREADS + 1);
        let thread = || {
            hwc_scope!("thread", PAPI_TOT_CYC, PAPI_TOT_INS, { work(10_000) });
            ALL.wait();
            ALL.wait();
        };
        let small = || std::thread::Builder::new().stack_size(128 << 10);
        let threads: Vec<_> = (0..THREADS).map(|_| small().spawn(thread).unwrap()).collect();
        ALL.wait();
        let counters = open_counters();
        assert!((200..=256).contains(&counters), "{counters}");
        drop((0..750).map(|_| File::open("/dev/null").unwrap()).collect::<Vec<_>>());
        ALL.wait();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!((open_counters(), counter_pages()), (0, 0));

        hwc_scope!("later", PAPI_TOT_INS, { work(10_000) });
        let (profile, counted) = (Json::now(), counters as u64 / 2);
        assert_near(profile.measured("later", INSTRUCTIONS, "total"), 10_000, 10);
        let metric = profile.metric("thread", INSTRUCTIONS);
        assert_eq!(profile.category("thread")["calls"], THREADS);
        assert_eq!(metric["status"], "partial", "{metric}");
        assert_near(number(&metric["total"]), counted * 10_000, counted * 10);
        assert!(profile.notes().contains("ulimit -n"), "{}", profile.notes());
    });
}

#[test]
fn a_forked_child_counts_on_its_own_and_leaves_the_parent_alone() {
    both_ways(|| {
        let child = hwc_scope!("across", {
            work(1_000_000);
            // SAFETY: the child uses only hwc and the allocator, both of which prepare for a fork.
            let child = unsafe { libc::fork() };
            if child != 0 {
                let mut status = -1;
                // SAFETY: the pointer is valid.
                unsafe { libc::waitpid(child, &mut status, 0) };
                assert_eq!(status, 0);
                work(2_000_000);
            }
            child
        });
        if child == 0 {
            let checks = std::panic::catch_unwind(|| {
                assert_eq!(open_counters(), 0);
                hwc_scope!("child", { work(70_000_000) });
                let profile = Json::now();
                assert_near(profile.measured("child", INSTRUCTIONS, "total"), 70_000_000, 10);
                assert_eq!(profile.0["categories"].as_array().unwrap().len(), 1);
            });
            // SAFETY: the call has no requirements.
            unsafe { libc::_exit(checks.is_err().into()) }
        }
        // libc's side of the fork counts too.
        assert_near(Json::now().measured("across", INSTRUCTIONS, "total"), 3_000_000, 5000);
    });
}
