//! What a scope costs, in instructions of the program and the kernel together.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::process::Command;
use std::time::Instant;

use hwc::hwc_scope;

use crate::guest::*;

/// The guest's clock runs by instructions. Enough calls to include the emptying of the log.
fn instructions_per_call(run: impl Fn(u64)) -> u64 {
    const CALLS: u64 = 5000;
    const NANOSECONDS_PER_INSTRUCTION: u64 = 2;
    run(CALLS / 2);
    let start = Instant::now();
    run(CALLS);
    start.elapsed().as_nanos() as u64 / NANOSECONDS_PER_INSTRUCTION / CALLS
}

macro_rules! pair {
    ($name:literal $(, $setting:ident = $value:expr)?) => { pair!($name $(, $setting = $value)?, {}) };
    ($name:literal $(, $setting:ident = $value:expr)?, $body:block) => {
        hwc_scope!($name, PAPI_TOT_CYC, PAPI_TOT_INS $(, $setting = $value)?, $body)
    };
}

fn siblings() {
    [pair!("a"), pair!("b"), pair!("c"), pair!("d"), pair!("e"), pair!("f")];
}

fn nest() {
    pair!("1", { pair!("2", { pair!("3", { pair!("4") }) }) });
}

/// Two scopes, one inside the other, that follow no pattern.
fn irregular(state: &Cell<u32>) {
    state.set(state.get().wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    pair!("outer", {
        match state.get() >> 30 {
            0 => pair!("w"),
            1 => pair!("x"),
            2 => pair!("y"),
            _ => pair!("z"),
        }
    });
}

/// Each case's title, how many scopes a call has, and the call.
fn cases() -> Vec<(&'static str, u64, Box<dyn Fn(u64)>)> {
    fn case(title: &str, scopes: u64, call: impl Fn() + 'static) -> (&str, u64, Box<dyn Fn(u64)>) {
        (title, scopes, Box::new(move |calls| (0..calls).for_each(|_| call())))
    }
    let (state, counter) = (Cell::new(1), RefCell::new(hwc::Counter::new("by hand")));
    vec![
        case("cycles and instructions", 1, || pair!("two")),
        case("the same, with declared flops", 1, || pair!("declared", flops = 8)),
        case("the same, six siblings in turn", 6, siblings),
        case("the same, four levels deep", 4, nest),
        case("the same, in no order", 2, move || irregular(&state)),
        case("the same, by Counter", 1, move || {
            let mut counter = counter.borrow_mut();
            counter.start();
            counter.stop();
        }),
        case("one counter", 1, || hwc_scope!("one", PAPI_TOT_INS, {})),
        case("three counters", 1, || hwc_scope!("three", "cycles", "instructions", "r21", {})),
        case("WALL_TIME alone", 1, || hwc_scope!("time", WALL_TIME, {})),
    ]
}

#[test]
fn a_scope_with_cycles_and_instructions_costs_at_most_320() {
    let ours = both_ways(|| {
        for (index, (_, scopes, run)) in cases().into_iter().enumerate() {
            println!("\ncase{index}={}", instructions_per_call(run) / scopes);
        }
    });
    let papi = USER_READS.run(Command::new("papi_peer").arg("cost").current_dir("/tmp"));
    let (fast, slow) = (printed(&ours[0], "case0"), printed(&ours[1], "case0"));
    // Past the harness's capture, so that a passing run shows it.
    let show = |cost: u64, name: &str| writeln!(std::io::stdout(), "{cost:>8}  {name}").unwrap();
    writeln!(std::io::stdout(), "\ninstructions per empty scope").unwrap();
    for (index, (title, ..)) in cases().into_iter().enumerate() {
        show(printed(&ours[0], &format!("case{index}")), title);
    }
    show(slow, "cycles and instructions, through read()");
    show(printed(&papi, "reads"), "PAPI, two PAPI_read");
    show(printed(&papi, "region"), "PAPI, a high-level region");
    assert!(fast <= 320, "{fast}");
    assert!(slow < printed(&papi, "region"), "{slow}");
}
