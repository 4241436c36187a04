//! The cost of one scope, through each interface.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use hwc::{count_events, hwc_scope};

use crate::case::Target::{AtMost, Within};
use crate::case::{Case, Figure, Outcome, Target};
use crate::timing::{Timed, body, time};

pub const CASES: &[Case] = &[
    Case::new("attribute", AtMost(1.2), || scopes(1, attribute)),
    Case::new("macro", AtMost(1.2), || scopes(1, statement)),
    Case::new("macro-block", AtMost(1.2), || scopes(1, block)),
    Case::new("two-threads", Within(1.05, "attribute"), two_threads),
    Case::new("default-events", Within(1.05, "attribute"), default_events_without_pmu),
    Case::new("cycles-instructions", Target::None, || {
        counting("PAPI_TOT_INS", cycles_instructions)
    }),
    Case::new("cycles-libpapi", Target::None, || counting("PAPI_TOT_INS", cycles_instructions))
        .with(&[("HWC_BACKEND", "papi")]),
    Case::new("twelve-siblings", AtMost(1.35), || scopes(12, siblings)),
    Case::new("eight-deep", AtMost(1.35), || scopes(8, level_1)),
    Case::new("flops-in-a-nest", Target::None, || scopes(3, nest_with_flops)),
    Case::new("declared-flops", AtMost(1.5), || scopes(1, || declared_flops(black_box(1000)))),
    Case::new("counter", AtMost(1.5), counter),
    Case::new("async-poll", AtMost(1.5), async_poll),
    Case::new("async-call", Target::None, || scopes(1, async_call)),
    Case::new("run-time-name", AtMost(2.0), || scopes(1, || named(black_box("level 3")))),
    Case::new("run-time-names-in-turn", AtMost(2.0), names_in_turn),
    Case::new("sample-100", AtMost(0.2), || scopes(1, sampled)),
    Case::new("disabled", AtMost(0.06), disabled).with(&[("HWC_DISABLE", "1")]),
];

/// Times a call that runs `count` scopes.
pub fn scopes(count: u32, call: impl FnMut()) -> Outcome {
    Ok(checked(count, time(call)))
}

/// The figure, provided that the profile has every call: a scope that did nothing would be quick.
pub fn checked(count: u32, timed: Timed) -> Figure {
    let expected = timed.calls * u64::from(count);
    let figure = timed.per_scope(count);
    assert_eq!(recorded_calls(), expected);
    figure
}

pub fn recorded_calls() -> u64 {
    hwc::snapshot().categories.iter().map(|row| row.calls).sum()
}

/// Why the scopes so far did not count `event`, if they did not.
pub fn uncounted(event: &str) -> Option<String> {
    let metric = hwc::snapshot().categories.first()?.metrics.get(event)?.clone();
    metric.total.is_none().then(|| metric.reason.unwrap_or_default().to_string())
}

fn counting(event: &str, call: impl FnMut()) -> Outcome {
    let figure = scopes(1, call)?;
    uncounted(event).map_or(Ok(figure), Err)
}

fn default_events_without_pmu() -> Outcome {
    let figure = scopes(1, default_events)?;
    uncounted("PAPI_TOT_INS").map(|_| figure).ok_or_else(|| "this machine has a PMU".into())
}

#[count_events(WALL_TIME)]
#[inline(never)]
pub fn attribute() {
    body();
}

#[inline(never)]
fn statement() {
    hwc_scope!("statement", WALL_TIME);
    body();
}

#[inline(never)]
fn block() {
    hwc_scope!("block", WALL_TIME, { body() });
}

#[count_events]
#[inline(never)]
fn default_events() {
    body();
}

#[count_events(PAPI_TOT_CYC, PAPI_TOT_INS)]
#[inline(never)]
fn cycles_instructions() {
    body();
}

#[count_events(WALL_TIME, flops = 2 * length)]
#[inline(never)]
fn declared_flops(length: usize) {
    body();
}

#[count_events(WALL_TIME, sample = 100)]
#[inline(never)]
fn sampled() {
    body();
}

#[inline(never)]
pub fn named(name: &str) {
    hwc_scope!(name, WALL_TIME);
    body();
}

macro_rules! siblings {
    ($($name:ident)*) => {
        $(#[count_events(WALL_TIME)] #[inline(never)] fn $name() { body(); })*
        fn siblings() { $($name();)* }
    };
}
siblings!(a b c d e f g h i j k l);

macro_rules! levels {
    ($($name:ident calls $next:ident,)*) => {
        $(#[count_events(WALL_TIME)] #[inline(never)] fn $name() { $next(); })*
    };
}
levels! {
    level_1 calls level_2, level_2 calls level_3, level_3 calls level_4, level_4 calls level_5,
    level_5 calls level_6, level_6 calls level_7, level_7 calls level_8, level_8 calls body,
}

#[count_events(WALL_TIME)]
#[inline(never)]
fn nest_with_flops() {
    declared_flops(black_box(1000));
    hwc_scope!("second stage", WALL_TIME, flops = black_box(7), { body() });
}

/// Both threads time the floor too, so that two hyperthreads of one core are judged fairly.
fn two_threads() -> Outcome {
    let other = std::thread::spawn(|| time(attribute));
    let own = time(attribute);
    let calls = own.calls + other.join().expect("the other thread ends").calls;
    let Figure::PerCall { wall, floor, process_cpu } = own.per_scope(1) else { unreachable!() };
    assert_eq!(recorded_calls(), calls);
    Ok(Figure::PerCall { wall, floor, process_cpu: process_cpu / 2.0 })
}

fn counter() -> Outcome {
    #[inline(never)]
    fn start_and_stop(counter: &mut hwc::Counter) {
        counter.start();
        body();
        counter.stop();
    }
    let mut counter = hwc::Counter::new("by hand");
    scopes(1, || start_and_stop(&mut counter))
}

#[inline(never)]
fn poll(future: std::pin::Pin<&mut impl Future<Output = ()>>) -> Poll<()> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

fn async_poll() -> Outcome {
    #[count_events(WALL_TIME)]
    async fn never_ready() {
        std::future::pending::<()>().await;
    }
    let figure = {
        let mut future = pin!(never_ready());
        time(|| assert!(poll(future.as_mut()).is_pending())).per_scope(1)
    };
    assert_eq!(recorded_calls(), 1);
    Ok(figure)
}

/// A whole call that is ready at its first poll.
fn async_call() {
    #[count_events(WALL_TIME)]
    async fn ready() {
        body();
    }
    assert!(poll(pin!(ready())).is_ready());
}

fn names_in_turn() -> Outcome {
    let names: Vec<String> = (0..8).map(|level| format!("level {level}")).collect();
    scopes(8, || names.iter().for_each(|name| named(name)))
}

fn disabled() -> Outcome {
    let figure = time(attribute).per_scope(1);
    assert_eq!(recorded_calls(), 0);
    Ok(figure)
}
