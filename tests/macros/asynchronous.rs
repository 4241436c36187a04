//! Async functions and blocks.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::error::Error;
use std::fmt::Debug;
use std::future::Future;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use hwc::{count_events, hwc_scope};

use crate::observe::{Drops, ENABLED, Noisy, assert_calls, assert_total, total};

const WORK: Duration = Duration::from_millis(2);

/// Is pending once.
pub async fn pause() {
    let mut paused = false;
    let poll = |_: &mut Context| {
        if std::mem::replace(&mut paused, true) { Poll::Ready(()) } else { Poll::Pending }
    };
    std::future::poll_fn(poll).await;
}

async fn work_in_two_polls() {
    std::thread::sleep(WORK);
    pause().await;
    std::thread::sleep(WORK);
}

fn poll<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

pub fn finish<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = poll(future.as_mut()) {
            return output;
        }
    }
}

/// Asserts that a future made of [`work_in_two_polls`] is one call, which has both polls and not
/// the wait between them.
#[track_caller]
fn assert_polls_measured(name: &str, future: impl Future<Output = ()> + Send) {
    let start = Instant::now();
    let mut future = pin!(future);
    assert!(poll(future.as_mut()).is_pending());
    let waiting = Instant::now();
    std::thread::sleep(10 * WORK);
    let waited = waiting.elapsed();
    assert!(poll(future.as_mut()).is_ready());
    let at_most = start.elapsed().saturating_sub(waited / 2);

    assert_calls(name, 1);
    let time = total(name, "WALL_TIME").map(|time| Duration::from_secs_f64(time / 1e9));
    assert_eq!(time.is_some_and(|time| WORK * 3 / 2 < time && time < at_most), ENABLED, "{time:?}");
}

#[test]
fn the_polls_of_a_function_are_measured() {
    #[count_events(name = "async fn")]
    async fn run() {
        work_in_two_polls().await;
    }
    assert_polls_measured("async fn", run());
}

#[test]
fn the_polls_of_a_block_are_measured() {
    assert_polls_measured(
        "async block",
        hwc_scope!("async block", async { work_in_two_polls().await }),
    );
}

#[test]
fn the_polls_of_a_returned_block_are_measured() {
    #[count_events(name = "returned")]
    #[allow(clippy::manual_async_fn)]
    fn run() -> impl Future<Output = ()> {
        async { work_in_two_polls().await }
    }
    assert_polls_measured("returned", run());
}

type Boxed<T = ()> = Pin<Box<dyn Future<Output = T> + Send>>;

#[test]
fn statements_before_a_returned_block_are_part_of_the_same_call() {
    type BoxFuture = Boxed;
    trait Boxes: Future<Output = ()> + Send + Sized + 'static {
        fn boxed(self) -> Boxed {
            Box::pin(self)
        }
    }
    impl<F: Future<Output = ()> + Send + 'static> Boxes for F {}

    #[count_events(name = "after a statement")]
    fn bare() -> impl Future<Output = ()> {
        let work = work_in_two_polls();
        async move { assert_eq!([work.await].len(), 1) }
    }
    #[count_events(name = "after an if")]
    fn pinned(is_idle: bool) -> Boxed {
        if is_idle {
            return Box::pin(std::future::ready(()));
        }
        Box::pin(async { work_in_two_polls().await })
    }
    #[count_events(name = "before a method")]
    fn boxed() -> BoxFuture {
        async { work_in_two_polls().await }.boxed()
    }
    #[count_events(name = "half in statements", flops = 3)]
    fn half() -> impl Future<Output = ()> {
        std::thread::sleep(WORK);
        async { std::thread::sleep(WORK) }
    }

    assert_polls_measured("after a statement", bare());
    assert_polls_measured("after an if", pinned(false));
    assert_polls_measured("before a method", boxed());
    finish(pinned(true));
    drop(pinned(false));
    assert_calls("after an if", 3);

    finish(half());
    assert_calls("half in statements", 1);
    assert_total("half in statements", "DECLARED_FLOPS", 3.0);
    let time = total("half in statements", "WALL_TIME").unwrap_or(0.0);
    assert_eq!(time > 1.5e9 * WORK.as_secs_f64(), ENABLED, "{time}");
}

#[test]
fn a_returned_closure_takes_its_signature_from_the_return_type() {
    #[count_events]
    mod closures {
        pub struct Holder<T>(pub T);

        pub async fn length() -> impl Fn(&str) -> usize {
            super::pause().await;
            |text| text.trim().len()
        }
        pub async fn rest(skipped: usize) -> impl Send + for<'a> FnMut(&'a str) -> &'a str {
            super::pause().await;
            move |text| &text[skipped..]
        }
        impl<T: Clone> Holder<T> {
            pub async fn pusher(&self) -> impl FnOnce(&mut Vec<T>) -> &T + '_ {
                super::pause().await;
                move |values| {
                    values.push(self.0.clone());
                    &values[0]
                }
            }
        }
        pub async fn local() -> impl Fn(&u8) -> u8 {
            super::pause().await;
            let one = std::rc::Rc::new(1);
            move |n| n + *one
        }
    }
    fn sent<F: Send>(future: F) -> F {
        future
    }
    assert_eq!(finish(closures::length())(" ab "), 2);
    assert_eq!(finish(closures::rest(1))("abc"), "bc");
    assert_eq!(*finish(closures::Holder(7).pusher())(&mut Vec::new()), 7);
    assert_eq!(finish(sent(closures::local()))(&1), 2);
}

#[test]
fn a_future_grows_by_a_constant_whatever_its_arguments() {
    const GROWTH_PER_LEVEL: usize = 96;
    macro_rules! sizes {
        ($(#[$attribute:meta])?) => {{
            $(#[$attribute])?
            async fn leaf(bytes: [u8; 1024]) -> u8 {
                pause().await;
                bytes[0]
            }
            $(#[$attribute])?
            async fn passes(bytes: [u8; 1024], (more, _): ([u8; 512], u8)) -> u8 {
                leaf(bytes).await + more[0]
            }
            $(#[$attribute])?
            async fn awaits<F: Future>(future: F) -> F::Output {
                future.await
            }
            assert_eq!(finish(awaits(awaits(passes([1; 1024], ([2; 512], 0))))), 3);
            [
                size_of_val(&passes([0; 1024], ([0; 512], 0))),
                size_of_val(&awaits(awaits(awaits(std::future::ready([0_u64; 2048]))))),
            ]
        }};
    }
    let (bare, measured) = (sizes!(), sizes!(#[count_events]));
    // Even bare, a future holds two copies of an argument that it awaits: 1 + 2 + 4 levels.
    for (at, levels) in [2, 7].iter().enumerate() {
        assert!(measured[at] <= bare[at] + levels * GROWTH_PER_LEVEL, "{:?}", (measured, bare));
    }
}

#[count_events]
#[async_trait]
trait Service: Sync {
    async fn call(&self, size: usize);

    async fn provided(&self) {
        work_in_two_polls().await;
    }
}

struct Above;
struct Below;
struct Within;

#[count_events]
#[async_trait]
impl Service for Above {
    async fn call(&self, _: usize) {
        work_in_two_polls().await;
    }
}

#[async_trait]
#[count_events]
impl Service for Below {
    async fn call(&self, _: usize) {
        work_in_two_polls().await;
    }
}

#[async_trait]
impl Service for Within {
    #[count_events(name = "within", bytes = size)]
    async fn call(&self, size: usize) {
        assert_eq!(size, 8);
        work_in_two_polls().await;
    }
}

#[test]
fn async_trait_may_come_first_or_second() {
    assert_polls_measured("<macros::asynchronous::Above as Service>::call", Above.call(0));
    assert_polls_measured("<macros::asynchronous::Below as Service>::call", Below.call(0));
    assert_polls_measured("macros::asynchronous::Service::provided", Above.provided());
    assert_polls_measured("within", Within.call(8));
    assert_total("within", "DECLARED_BYTES", 8.0);
}

#[test]
fn tokio_main_may_come_first_or_second() {
    #[count_events(name = "above main")]
    #[tokio::main(flavor = "current_thread")]
    async fn above() -> u8 {
        tokio::spawn(async { 1 }).await.unwrap()
    }
    #[tokio::main(flavor = "current_thread")]
    #[count_events(name = "below main")]
    async fn below() -> u8 {
        tokio::spawn(async { 2 }).await.unwrap()
    }
    assert_eq!(above() + below(), 3);
    assert_calls("above main", 1);
    assert_calls("below main", 1);
}

#[test]
fn arguments_that_are_send_but_not_sync_leave_the_future_send() {
    #[count_events(name = name, flops = cell.get())]
    async fn run(name: String, cell: Cell<u8>) {
        work_in_two_polls().await;
        cell.set(0);
        drop(name);
    }
    assert_polls_measured("not sync", run("not sync".into(), Cell::new(4)));
    assert_total("not sync", "DECLARED_FLOPS", 4.0);
}

#[test]
fn a_block_may_move_what_its_arguments_read() {
    let (name, values) = (String::from("moved"), vec![1, 2]);
    let future = hwc_scope!(name, flops = values.len(), async move { (name, values) });
    assert_eq!(finish(future), ("moved".into(), vec![1, 2]));
    assert_total("moved", "DECLARED_FLOPS", 2.0);
}

#[test]
fn return_types_work_as_they_did() {
    #[count_events]
    mod returns {
        use super::{Debug, Error, Infallible, RefCell, pause};

        pub async fn coerced(text: &str) -> Result<Box<dyn Debug>, Box<dyn Error>> {
            pause().await;
            if text.is_empty() {
                return Ok(Box::new("nothing"));
            }
            Ok(Box::new(text.parse::<u8>()?))
        }
        pub async fn borrowed(values: &mut Vec<u8>) -> &mut [u8] {
            values.push(1);
            pause().await;
            values
        }
        pub async fn opaque<T: Debug>(value: T) -> Option<impl Debug> {
            pause().await;
            Some([value])
        }
        pub async fn temporary(cell: RefCell<String>) -> usize {
            pause().await;
            cell.borrow().len()
        }
        pub async fn never() -> ! {
            loop {
                pause().await;
            }
        }
        pub async fn uninhabited() -> Infallible {
            never().await
        }
    }
    let shown = |text| format!("{:?}", finish(returns::coerced(text)).ok());
    assert_eq!([shown(""), shown("7"), shown("x")], ["Some(\"nothing\")", "Some(7)", "None"]);
    assert_eq!(finish(returns::borrowed(&mut vec![0])), [0, 1]);
    assert_eq!(format!("{:?}", finish(returns::opaque(1))), "Some([1])");
    assert_eq!(finish(returns::temporary(RefCell::new("ab".into()))), 2);
    assert!(poll(pin!(returns::uninhabited())).is_pending());
    assert_calls("macros::asynchronous::return_types_work_as_they_did::returns::never", 1);
}

#[test]
fn arguments_drop_in_the_same_order_whether_it_ends_or_is_cancelled() {
    struct Pair(#[expect(dead_code)] Noisy, Noisy);
    macro_rules! orders {
        ($($name:literal)?) => {{
            struct Receiver(Pair);
            impl Receiver {
                $(#[count_events(name = $name, flops = left.size() + kept.size())])?
                #[allow(clippy::toplevel_ref_arg)]
                async fn run(
                    self,
                    _unused: Noisy,
                    _: Noisy,
                    (left, _): (Noisy, Noisy),
                    ref kept: Noisy,
                    mut last: Noisy,
                    #[cfg(not(test))] absent: Noisy,
                ) -> usize {
                    let _local = left.another("local");
                    pause().await;
                    let moved = self.0.1;
                    last = last.another("replacement");
                    kept.another("temporary").size() + last.size() + moved.size()
                }
            }
            [0, 1, 2].map(|polls| {
                Drops::during(|d| {
                    let receiver = Receiver(Pair(d.value("self.0"), d.value("self.1")));
                    let pair = (d.value("left"), d.value("right"));
                    let [unused, wild, kept, last] = ["unused", "_", "kept", "last"].map(|l| d.value(l));
                    let mut future = pin!(receiver.run(unused, wild, pair, kept, last));
                    for _ in 0..polls {
                        _ = poll(future.as_mut());
                    }
                })
            })
        }};
    }
    assert_eq!(orders!("async drops"), orders!());
    assert_eq!(orders!().map(|order| order.len()), [8, 9, 11]);
    assert_calls("async drops", 2);
    assert_total("async drops", "DECLARED_FLOPS", 16.0);
}
