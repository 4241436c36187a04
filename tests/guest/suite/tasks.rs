//! Work that is not one stretch of one thread.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use hwc::{count_events, hwc_scope};

use crate::guest::*;

const POLLS: u64 = 10;
/// A poll also runs the futures' state machines.
const PER_POLL: u64 = 40;

async fn in_steps(step: u64) {
    let mut left = POLLS;
    poll_fn(|_| {
        work(step);
        left -= 1;
        if left == 0 { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

#[count_events(name = "small", PAPI_TOT_CYC, PAPI_TOT_INS)]
async fn small() {
    in_steps(10_000).await;
}

fn is_pending(task: std::pin::Pin<&mut impl Future>) -> bool {
    task.poll(&mut Context::from_waker(Waker::noop())).is_pending()
}

#[test]
fn interleaved_tasks_each_get_their_own_count() {
    both_ways(|| {
        let mut small = pin!(small());
        let mut large = pin!(hwc_scope!("large", async { in_steps(300_000).await }));
        while is_pending(small.as_mut()) & is_pending(large.as_mut()) {
            work(77_700);
        }
        let profile = Json::now();
        for (name, step) in [("small", 10_000), ("large", 300_000)] {
            assert_eq!(profile.category(name)["calls"], 1);
            assert_near(
                profile.measured(name, INSTRUCTIONS, "total"),
                POLLS * step,
                POLLS * PER_POLL,
            );
        }
    });
}

#[test]
fn a_task_that_moves_between_threads_is_one_call() {
    both_ways(|| {
        let mut task = pin!(small());
        while std::thread::scope(|scope| scope.spawn(|| is_pending(task.as_mut())).join().unwrap())
        {
        }
        let profile = Json::now();
        assert_eq!(profile.category("small")["calls"], 1);
        assert_near(
            profile.measured("small", INSTRUCTIONS, "max"),
            POLLS * 10_000,
            POLLS * PER_POLL,
        );
    });
}

#[test]
fn a_parent_gains_its_workers_counts_once() {
    both_ways(|| {
        let (send, receive) = std::sync::mpsc::channel::<hwc::Parent>();
        let done = std::sync::Barrier::new(2);
        std::thread::scope(|scope| {
            let done = &done;
            scope.spawn(move || {
                let parent = receive.recv().unwrap();
                for _ in 0..4 {
                    work(50_000_000);
                    let _work = parent.enter();
                    work(2_000_000);
                    hwc_scope!("inner", { work(1_000_000) });
                }
                done.wait();
            });
            hwc_scope!("parent");
            let parent = hwc::current();
            send.send(parent).unwrap();
            done.wait();
            let _own_share = parent.enter();
            work(5_000_000);
        });
        let profile = Json::now();
        // The parent's own sending and waiting count too.
        assert_near(profile.measured("parent", INSTRUCTIONS, "total"), 17_000_000, 3000);
        assert_near(profile.measured("parent", INSTRUCTIONS, "self"), 13_000_000, 3000);
        assert_near(profile.measured("inner", INSTRUCTIONS, "total"), 4_000_000, 4 * 10);
    });
}
