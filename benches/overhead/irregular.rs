//! The cost of a scope in programs that are not loops, beside the same programs with no scopes.

use std::hint::black_box;
use std::pin::{Pin, pin};
use std::task::{Context, Waker};

use hwc::hwc_scope;

use crate::case::Target::AtMost;
use crate::case::{Case, Outcome};
use crate::scopes::{checked, recorded_calls};
use crate::shapes::{bare, documents, many_leaves, no_scope, random_bytes, shapes};
use crate::timing::{body, time_program};

pub const CASES: &[Case] = &[
    Case::new("no-order", AtMost(1.35), || on_bytes(bare::no_order, timed::no_order)),
    Case::new("recursion", AtMost(1.35), || recursion(timed::fibonacci)),
    Case::new("parser", AtMost(1.35), || parser(timed::parse)),
    Case::new("200-sites", AtMost(1.35), many_sites),
    Case::new("flops-no-order", AtMost(1.5), || on_bytes(bare::no_order, declaring::no_order)),
    Case::new("flops-parser", AtMost(1.5), || parser(declaring::parse)),
    Case::new("counter-no-order", AtMost(1.5), counters),
    Case::new("async-poll-no-order", AtMost(1.5), polls),
    Case::new("run-time-name-parser", AtMost(2.0), || parser(named::parse)),
    Case::new("sample-100-no-order", AtMost(0.35), || on_bytes(bare::no_order, sampled::no_order)),
    Case::new("sample-100-parser", AtMost(0.35), || parser(sampled::parse)),
];

macro_rules! timed {
    ($name:expr) => {
        hwc_scope!($name, WALL_TIME);
    };
}
macro_rules! declaring {
    ($name:expr) => {
        hwc_scope!($name, WALL_TIME, flops = black_box(1000_u32));
    };
}
macro_rules! named {
    ($name:expr) => {
        hwc_scope!(black_box($name), WALL_TIME);
    };
}
macro_rules! sampled {
    ($name:expr) => {
        hwc_scope!($name, WALL_TIME, sample = 100);
    };
}
shapes!(timed, timed);
shapes!(declaring, declaring);
shapes!(named, named);
shapes!(sampled, sampled);

fn on_bytes(mut bare: impl FnMut(&[u8]) -> u32, mut scoped: impl FnMut(&[u8]) -> u32) -> Outcome {
    let (mut ours, mut theirs) = (random_bytes(), random_bytes());
    Ok(checked(1, time_program(|| bare(theirs()), || scoped(ours()))))
}

fn recursion(fibonacci: fn(u32) -> u32) -> Outcome {
    Ok(checked(1, time_program(|| bare::fibonacci(black_box(14)), || fibonacci(black_box(14)))))
}

fn parser(parse: fn(&[u8]) -> u32) -> Outcome {
    let (mut ours, mut theirs) = (documents(), documents());
    Ok(checked(1, time_program(|| bare::parse(theirs()), || parse(ours()))))
}

fn many_sites() -> Outcome {
    fn call(leaves: &[[fn(); 10]; 20], bytes: &[u8]) -> u32 {
        bytes.iter().for_each(|&byte| leaves.as_flattened()[usize::from(byte) * 200 / 256]());
        bytes.len() as u32
    }
    let (bare, scoped) = (many_leaves!(no_scope), many_leaves!(timed));
    on_bytes(|bytes| call(&bare, bytes), |bytes| call(&scoped, bytes))
}

fn counters() -> Outcome {
    let mut counters = ["a", "b", "c", "d"].map(hwc::Counter::new);
    let bare = |bytes: &[u8]| bytes.iter().map(|_| body()).count() as u32;
    on_bytes(bare, |bytes| {
        for &byte in bytes {
            let counter = &mut counters[usize::from(byte) % 4];
            counter.start();
            body();
            counter.stop();
        }
        bytes.len() as u32
    })
}

fn polls() -> Outcome {
    type Tasks<'a> = [Pin<&'a mut dyn Future<Output = ()>>; 4];
    #[inline(never)]
    fn poll(tasks: &mut Tasks<'_>, bytes: &[u8]) -> u32 {
        let mut context = Context::from_waker(Waker::noop());
        for &byte in bytes {
            assert!(tasks[usize::from(byte) % 4].as_mut().poll(&mut context).is_pending());
        }
        bytes.len() as u32
    }
    let waits = std::future::pending::<()>;
    let task = |name| hwc_scope!(name, WALL_TIME, async move { waits().await });
    let (a, b, c, d) = (pin!(task("a")), pin!(task("b")), pin!(task("c")), pin!(task("d")));
    let mut scoped: Tasks<'_> = [a, b, c, d];
    let (a, b, c, d) = (pin!(waits()), pin!(waits()), pin!(waits()), pin!(waits()));
    let mut bare: Tasks<'_> = [a, b, c, d];
    let (mut ours, mut theirs) = (random_bytes(), random_bytes());
    let timed = time_program(|| poll(&mut bare, theirs()), || poll(&mut scoped, ours()));
    let polls: u64 = hwc::snapshot().categories.iter().map(|row| row.polls).sum();
    assert_eq!((recorded_calls(), polls), (4, timed.calls));
    Ok(timed.per_scope(1))
}
