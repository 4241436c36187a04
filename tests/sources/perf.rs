//! This machine's own kernel, through perf's software events, which need no PMU.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::{Barrier, mpsc};
use std::thread;

use hwc::hwc_scope;
use hwc::profile::Status;

use crate::support::{isolated, skip};
use crate::{counts, touch_pages};

fn with_perf(test: fn()) {
    match hwc_runtime::source::resolve(hwc::Event::Named("page-faults")) {
        Ok(_) => drop(isolated(test)),
        Err(cause) => skip(&format!("perf_event: {cause}")),
    }
}

fn set_soft_limit(soft: libc::rlim_t) -> libc::rlimit {
    let mut old = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointers are valid.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut old), 0);
        assert_eq!(
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: soft, ..old }),
            0
        );
    }
    old
}

#[test]
fn counters_take_none_of_the_programs_descriptors_and_leave_its_limit() {
    const THREADS: usize = 100;
    with_perf(|| {
        let free = || {
            let files: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
            files.iter().map(AsRawFd::as_raw_fd).collect::<Vec<_>>()
        };
        set_soft_limit(32);
        let (without_hwc, all) = (free(), Barrier::new(THREADS + 1));
        let with_hwc = thread::scope(|threads| {
            for _ in 0..THREADS {
                threads.spawn(|| {
                    hwc_scope!("thread", "page-faults", "task-clock", {});
                    all.wait();
                    all.wait();
                });
            }
            all.wait();
            (free(), all.wait()).0
        });
        assert_eq!((with_hwc, set_soft_limit(32).rlim_cur), (without_hwc, 32));
        let status = hwc::snapshot().category("thread").unwrap().metrics["page-faults"].status;
        assert_eq!(status, Status::Measured);
    });
}

#[test]
fn all_threads_counts_a_pools_page_faults_while_threads_come_and_go() {
    with_perf(|| {
        let ((job, jobs), (done, finished)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || jobs.iter().map(touch_pages).try_for_each(|()| done.send(())));
        let scope = |pages| {
            hwc_scope!("all", "page-faults", PAGE_FAULTS, all_threads, {
                job.send(pages).unwrap();
                finished.recv().unwrap();
                thread::spawn(move || touch_pages(pages)).join().unwrap();
            });
        };
        scope(1);
        hwc::reset();
        for _ in 0..20 {
            let churn =
                thread::spawn(|| (0..20).for_each(|_| thread::spawn(|| ()).join().unwrap()));
            scope(500);
            churn.join().unwrap();
        }
        for event in ["page-faults", "PAGE_FAULTS"] {
            // Each of the short-lived threads adds a few.
            let [faults, _] = counts("all", event);
            assert!((20_000.0..30_000.0).contains(&faults), "{event}: {faults}");
        }
    });
}
