//! Pure work stays between the clock reads. These can fail only in an optimised build.

use std::hint::black_box;
use std::time::Instant;

use hwc::{count_events, hwc_scope};

use crate::observe::{ENABLED, category};

macro_rules! twice {
    ($($code:tt)*) => { $($code)* $($code)* };
}

/// A chain of 512 divisions with no loop, which the optimiser is free to sink to its use.
macro_rules! divisions {
    ($seed:expr) => {{
        let mut x: f64 = $seed;
        twice! { twice! { twice! { twice! { twice! { twice! { twice! { twice! { twice! {
            x = 3.0 / (x + 1.5);
        }}}}}}}}}
        x
    }};
}

#[inline(never)]
fn iterated(mut x: f64) -> f64 {
    for _ in 0..2000 {
        x = 3.0 / (x + 1.5);
    }
    x
}

/// Asserts that the scope has most of the time of `call`. It compares the quickest calls, which
/// the machine's load does not slow.
#[track_caller]
fn assert_holds_the_work(name: &str, call: fn(f64, bool) -> f64) {
    let times = (0..500).map(|_| {
        let start = Instant::now();
        black_box(call(black_box(1.0), black_box(true)));
        start.elapsed()
    });
    let outside = times.min().unwrap().as_secs_f64() * 1e9;
    let inside = category(name)["metrics"]["WALL_TIME"]["min"].as_f64();
    assert_eq!(
        inside.is_some_and(|inside| inside >= outside / 4.0),
        ENABLED,
        "{inside:?} of {outside}"
    );
}

#[test]
fn a_block_s_value_is_computed_in_its_scope() {
    assert_holds_the_work("pure block", |seed, wanted| {
        let value = hwc_scope!("pure block", WALL_TIME, { divisions!(seed) });
        if wanted { black_box(value) } else { 0.0 }
    });
}

#[test]
fn a_function_s_loop_runs_in_its_scope() {
    #[count_events(WALL_TIME, name = "pure loop")]
    fn pure(seed: f64) -> f64 {
        iterated(seed)
    }
    assert_holds_the_work("pure loop", |seed, wanted| {
        let value = pure(seed);
        if wanted { black_box(value) } else { 0.0 }
    });
}

#[test]
fn a_function_s_value_is_computed_in_its_scope() {
    #[count_events(WALL_TIME, name = "pure function")]
    fn pure(seed: f64) -> f64 {
        divisions!(seed)
    }
    assert_holds_the_work("pure function", |seed, wanted| {
        let value = pure(seed);
        if wanted { black_box(value) } else { 0.0 }
    });
}
