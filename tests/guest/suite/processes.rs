//! Descriptors and fork.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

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

fn limit_descriptors(soft: u64, hard: u64) {
    let limit = libc::rlimit { rlim_cur: soft, rlim_max: hard };
    // SAFETY: the pointer is valid.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
}

/// The numbers of all the files that the program can open.
fn free_descriptors() -> Vec<i32> {
    let files: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
    files.iter().map(AsRawFd::as_raw_fd).collect()
}

#[test]
fn a_pool_of_512_threads_counts_and_leaves_the_program_every_descriptor() {
    const THREADS: usize = 512;
    let five_events = [("HWC_RECIPES", "PAPI_FP_OPS=r10008+2*r20008+4*r30008")];
    under(&[USER_READS], &five_events, || {
        limit_descriptors(1024, 4096);
        let without_hwc = free_descriptors();
        static ALL: Barrier = Barrier::new(THREADS + 1);
        let thread = || {
            hwc_scope!("thread", { work(10_000) });
            ALL.wait();
            ALL.wait();
        };
        let small = || std::thread::Builder::new().stack_size(128 << 10);
        let threads: Vec<_> = (0..THREADS).map(|_| small().spawn(thread).unwrap()).collect();
        ALL.wait();
        assert!(open_counters() >= 5 * THREADS);
        assert_eq!(free_descriptors(), without_hwc);

        // A thread can also begin to count while the program has no descriptor left.
        let files: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
        hwc_scope!("thread", { work(10_000) });
        drop(files);
        ALL.wait();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        let (profile, calls) = (Json::now(), THREADS as u64 + 1);
        // Each thread that went uncounted would take more than the tolerance from the total.
        let total = |event| profile.measured("thread", event, "total");
        assert_near(total(INSTRUCTIONS), calls * 10_000, calls * 10);
        assert_near(total("PAPI_FP_OPS"), calls * 70_000, calls * 70);
    });
}

#[test]
fn with_no_room_above_the_limit_a_thousand_threads_take_a_quarter_of_it() {
    const THREADS: usize = 1000;
    under(&[USER_READS], &[], || {
        limit_descriptors(1024, 1024);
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
        assert!(profile.notes().contains("ulimit -Hn"), "{}", profile.notes());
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

/// A timer interrupts a loop of scopes at every point, and each child returns into the loop.
#[test]
fn a_fork_from_a_signal_handler_harms_neither_child_nor_parent() {
    static IS_CHILD: AtomicBool = AtomicBool::new(false);
    static FORKS: AtomicU64 = AtomicU64::new(0);
    static FAILURE: AtomicU64 = AtomicU64::new(0);
    extern "C" fn on_alarm(_: i32) {
        let mut status = 0;
        // SAFETY: both calls may be made in a signal handler, and the pointer is valid.
        match unsafe { libc::fork() } {
            0 => IS_CHILD.store(true, Relaxed),
            // SAFETY: as above.
            child => _ = unsafe { libc::waitpid(child, &mut status, 0) },
        }
        FAILURE.fetch_max(status as u64, Relaxed);
        FORKS.fetch_add(1, Relaxed);
    }
    // The two sets do not fit together, so going from one to the other disables a group.
    fn scopes(switches: bool) {
        hwc_scope!("one", "r10008", "r20008", "r30008", "r40008", {});
        if switches {
            hwc_scope!("other", "r50008", "r60008", "r70008", {});
        }
    }
    under(&[USER_READS], &[], || {
        scopes(true);
        let mut timer = std::ptr::null_mut();
        // SAFETY: the structures are initialised, and the handler is a function.
        unsafe {
            libc::signal(libc::SIGALRM, on_alarm as *const () as usize);
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, libc::SIGALRM);
            event.sigev_notify_thread_id = libc::gettid();
            assert_eq!(libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer), 0);
        }
        for fork in 0..300 {
            let never = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            let it_value = libc::timespec { tv_sec: 0, tv_nsec: 40_000 + 14 * fork as i64 };
            let once = libc::itimerspec { it_interval: never, it_value };
            // SAFETY: the timer exists, and the pointer is valid.
            unsafe { libc::timer_settime(timer, 0, &once, std::ptr::null_mut()) };
            while FORKS.load(Relaxed) == fork {
                scopes(fork % 4 == 0);
            }
            if IS_CHILD.load(Relaxed) {
                scopes(true);
                // SAFETY: the call has no requirements.
                unsafe { libc::_exit(0) }
            }
            hwc_scope!("after", "r10008", { work(1000) });
        }
        assert_eq!(FAILURE.load(Relaxed), 0, "the wait status of a child");
        assert_near(Json::now().measured("after", "r10008", "min"), 1000, 10);
    });
}
