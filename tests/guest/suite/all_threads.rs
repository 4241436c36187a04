//! `all_threads`, on threads that know nothing of hwc.

use std::sync::mpsc;
use std::thread;

use hwc::hwc_scope;

use crate::guest::*;

/// For starting, waking and joining threads, and for hwc's own reads.
const SLACK: u64 = 50_000;

#[test]
fn threads_from_before_and_during_the_scope_are_counted() {
    both_ways(|| {
        // As in a BLAS library's pool, the thread is there before any scope.
        let ((job, jobs), (done, finished)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || jobs.iter().try_for_each(|length| done.send(work(length))));
        let on_pool = |length| job.send(length).map(|()| finished.recv().unwrap()).unwrap();
        for _ in 0..3 {
            on_pool(9_000_000);
            hwc_scope!("all", PAPI_TOT_CYC, PAPI_TOT_INS, CPU_TIME, all_threads, {
                work(1_000_000);
                on_pool(20_000_000);
                let grandchild = || thread::spawn(|| work(4_000_000)).join().unwrap();
                thread::spawn(move || (work(5_000_000), grandchild())).join().unwrap();
            });
        }
        let profile = Json::now();
        for key in ["min", "max"] {
            assert_near(profile.measured("all", INSTRUCTIONS, key), 30_000_000, SLACK);
            assert_near(profile.measured("all", CYCLES, key), 60_000_000, 2 * SLACK);
            // The kernel's work counts here too.
            assert_near(profile.measured("all", "CPU_TIME", key), 60_000_000, 3_000_000);
        }
    });
}

#[test]
fn a_scope_of_one_thread_inside_it_stays_exact_and_a_child_process_stays_out() {
    both_ways(|| {
        hwc_scope!("all", PAPI_TOT_INS, all_threads, {
            let inner = || hwc_scope!("inner", PAPI_TOT_INS, { work(50_000_000) });
            thread::spawn(inner).join().unwrap();
            // SAFETY: the child only computes and exits, and the null status is allowed.
            unsafe {
                match libc::fork() {
                    0 => {
                        work(50_000_000);
                        libc::_exit(0)
                    }
                    child => libc::waitpid(child, std::ptr::null_mut(), 0),
                }
            };
        });
        let profile = Json::now();
        assert_near(profile.measured("inner", INSTRUCTIONS, "total"), 50_000_000, 10);
        // The worker's first use of hwc is not taken out of a count of all threads.
        assert_near(profile.measured("all", INSTRUCTIONS, "total"), 50_000_000, 1_000_000);
    });
}
