use std::future::{Future, poll_fn};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use hwc::{count_events, hwc_scope};

use crate::support::isolated;
use crate::*;

fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

async fn pause() {
    let mut paused = false;
    poll_fn(|_| if std::mem::replace(&mut paused, true) { Poll::Ready(()) } else { Poll::Pending })
        .await;
}

/// Allocates `each` times in each of three polls.
#[count_events(ALLOCATIONS, name = name, flops = 6)]
async fn task(name: &str, each: u64) {
    allocate(each);
    pause().await;
    hwc_scope!("step", ALLOCATIONS, { allocate(each) });
    pause().await;
    allocate(each);
}

#[test]
fn interleaved_tasks_are_one_call_each_with_their_own_counts_and_no_waiting() {
    isolated(|| {
        let (mut small, mut large) = (pin!(task("small", 1)), pin!(task("large", 100)));
        let start = Instant::now();
        while !(poll(small.as_mut()) & poll(large.as_mut())) {
            allocate(1000);
            std::thread::sleep(Duration::from_millis(10));
        }
        let (busy, profile) = (start.elapsed() - Duration::from_millis(20), hwc::snapshot());
        let (small, large) = (category(&profile, "small"), category(&profile, "large"));
        assert_eq!((counts(small), per_call(small)), ([1, 3, 2], [3, 3, 1]));
        assert_eq!((counts(large), total(large, FLOPS)), ([1, 300, 200], 6));
        assert_eq!(counts(node(&profile, &["large", "step"])), [1, 100, 100]);
        assert!(large.time().unwrap() < busy);
        assert_eq!(large.metrics[TIME].summary().max, large.total(TIME));
    });
}

#[test]
fn a_task_that_moves_between_threads_is_one_call() {
    isolated(|| {
        let mut task = Box::pin(task("moves", 5));
        // The first poll stays in this thread's log until after the last.
        assert!(!poll(task.as_mut()));
        for _ in 0..2 {
            std::thread::scope(|threads| _ = threads.spawn(|| poll(task.as_mut())));
        }
        let profile = hwc::snapshot();
        let row = category(&profile, "moves");
        assert_eq!((counts(row), per_call(row), row.open), ([1, 15, 10], [15, 15, 1], 0));
    });
}

#[test]
fn a_waiting_task_is_open_and_a_cancelled_one_is_a_call() {
    struct Cleanup;
    impl Drop for Cleanup {
        fn drop(&mut self) {
            allocate(7);
        }
    }
    isolated(|| {
        drop(task("never polled", 1));
        let mut waiting = Box::pin(hwc_scope!("waits", ALLOCATIONS, flops = 1, async {
            let _cleanup = Cleanup;
            allocate(2);
            pause().await;
        }));
        poll(waiting.as_mut());
        let profile = hwc::snapshot();
        let row = category(&profile, "waits");
        assert_eq!((counts(row), row.open, row.rate()), ([1, 2, 2], 1, None));

        drop(waiting);
        let profile = hwc::snapshot();
        let row = category(&profile, "waits");
        assert_eq!((counts(row), per_call(row), row.open), ([1, 9, 9], [9, 9, 1], 0));
        assert_eq!(profile.categories.len(), 1);
    });
}

#[test]
fn a_task_that_panics_is_one_call() {
    isolated(|| {
        let mut task = Box::pin(hwc_scope!("fails", async {
            pause().await;
            panic!("on purpose");
        }));
        poll(task.as_mut());
        assert!(
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| poll(task.as_mut()))).is_err()
        );
        drop(task);
        let profile = hwc::snapshot();
        assert_eq!((category(&profile, "fails").calls, category(&profile, "fails").open), (1, 0));
    });
}

#[test]
fn async_recursion_totals_only_the_outermost_call() {
    #[count_events(ALLOCATIONS, name = "deep")]
    async fn deep(depth: u32) {
        pause().await;
        if depth > 0 {
            Box::pin(deep(depth - 1)).await;
        }
    }
    isolated(|| {
        let mut task = pin!(deep(4));
        while !poll(task.as_mut()) {}
        let profile = hwc::snapshot();
        let row = category(&profile, "deep");
        assert_eq!((counts(row), per_call(row), profile.walk().count()), ([5, 4, 4], [4, 4, 1], 1));
    });
}

async fn holds_a_guard(name: &str) {
    hwc_scope!(name, ALLOCATIONS);
    pause().await;
}

#[test]
fn guards_held_over_an_await_cover_their_thread_and_corrupt_nothing() {
    isolated(|| {
        let (mut first, mut second) = (pin!(holds_a_guard("first")), pin!(holds_a_guard("second")));
        for (mut task, allocations) in [(first.as_mut(), 1), (second.as_mut(), 10)] {
            poll(task.as_mut());
            allocate(allocations);
        }
        assert!(poll(first));
        allocate(100);
        assert!(poll(second));
        hwc_scope!("later", {});
        let profile = hwc::snapshot();
        let totals = ["first", "second"].map(|name| total(node(&profile, &[name]), COUNT));
        assert_eq!((totals, node(&profile, &["later"]).calls), ([11, 110], 1));
    });
}

#[test]
fn a_forgotten_guard_is_no_parent_once_the_scope_around_it_ends() {
    isolated(|| {
        hwc_scope!("root", {
            hwc_scope!("around", {
                let mut task = Box::pin(holds_a_guard("forgotten"));
                poll(task.as_mut());
                std::mem::forget(task);
            });
            hwc_scope!("later", {});
        });
        let profile = hwc::snapshot();
        assert_eq!(
            (node(&profile, &["root", "later"]).calls, category(&profile, "forgotten").open),
            (1, 1)
        );
    });
}

#[test]
fn tasks_on_a_work_stealing_runtime_keep_their_own_counts() {
    #[count_events(ALLOCATIONS, name = "request")]
    async fn request() {
        for _ in 0..10 {
            allocate(3);
            poll_fn(|context| {
                context.waker().wake_by_ref();
                Poll::Ready(())
            })
            .await;
            pause().await;
        }
    }
    isolated(|| {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(4).build().unwrap();
        let tasks: Vec<_> = (0..2000).map(|_| runtime.spawn(request())).collect();
        tasks.into_iter().for_each(|task| runtime.block_on(task).unwrap());
        let profile = hwc::snapshot();
        let row = category(&profile, "request");
        assert_eq!(
            (counts(row), per_call(row), row.open),
            ([2000, 60_000, 60_000], [30, 30, 2000], 0)
        );
    });
}

#[test]
fn latency_is_what_a_client_waits_and_leaves_cancelled_calls_out() {
    #[count_events(WALL_TIME, name = "handler")]
    async fn handler() {
        pause().await;
        nap(5);
        pause().await;
    }
    isolated_timing(|| {
        let mut cancelled = Box::pin(handler());
        poll(cancelled.as_mut());
        let mut waited = Duration::ZERO;
        for _ in 0..5 {
            let (mut request, start) = (pin!(handler()), Instant::now());
            while !poll(request.as_mut()) {
                nap(20);
            }
            waited += start.elapsed();
        }
        drop(cancelled);
        let profile = hwc::snapshot();
        let row = category(&profile, "handler");
        assert_eq!((row.calls, row.polls, row.cancelled, row.open), (6, 16, 1, 0));
        assert_eq!(row.metrics["LATENCY"].histogram.as_ref().unwrap().count(), 5);
        assert_close(total(row, "LATENCY") as f64, waited.as_nanos() as f64, 0.02);
        assert!(row.time().unwrap() < waited - Duration::from_millis(199));
        assert!((4_900_000..total(row, TIME) / 2).contains(&row.longest_poll.unwrap()));
    });
}
