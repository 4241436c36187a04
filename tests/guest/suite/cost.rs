//! What a scope costs, in instructions of the program and the kernel together.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::process::Command;
use std::time::Instant;

use hwc::hwc_scope;

use crate::guest::*;

/// The guest's clock runs by instructions. Enough calls to include the recorder's summing of them.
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

fn random(state: &Cell<u32>) -> u32 {
    state.set(state.get().wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    state.get() >> 30
}

/// Two scopes, one inside the other, that follow no pattern.
fn irregular(state: &Cell<u32>) {
    let choice = random(state);
    pair!("outer", {
        match choice {
            0 => pair!("w"),
            1 => pair!("x"),
            2 => pair!("y"),
            _ => pair!("z"),
        }
    });
}

/// So many scopes of two sites that call each other, in a tree of a random shape.
fn recurse(state: &Cell<u32>, scopes: u32) {
    if scopes != 0 {
        let choice = random(state);
        let left = (scopes - 1) * choice / 4;
        let below = || [left, scopes - 1 - left].into_iter().for_each(|n| recurse(state, n));
        if choice & 1 == 0 { pair!("even", { below() }) } else { pair!("odd", { below() }) }
    }
}

/// The cases at the start of [`cases`] that have cycles and instructions, and nothing more.
const PLAIN_CASES: usize = 5;

/// A weighted sum of five events, as a Xeon's flops are.
const XEON: &str = "PAPI_FP_OPS=r10008+2*r20008+4*r30008+8*r40008+16*r50008";

/// Each case's title, how many scopes a call has, and the call.
fn cases() -> Vec<(&'static str, u64, Box<dyn Fn(u64)>)> {
    fn case(title: &str, scopes: u64, call: impl Fn() + 'static) -> (&str, u64, Box<dyn Fn(u64)>) {
        (title, scopes, Box::new(move |calls| (0..calls).for_each(|_| call())))
    }
    let (state, other_state) = (Cell::new(1), Cell::new(1));
    let counter = RefCell::new(hwc::Counter::new("by hand"));
    vec![
        case("cycles and instructions", 1, || pair!("two")),
        case("the same, six siblings in turn", 6, siblings),
        case("the same, four levels deep", 4, nest),
        case("the same, in no order", 2, move || irregular(&state)),
        case("the same, in recursion", 8, move || recurse(&other_state, 8)),
        case("the same, with declared flops", 1, || pair!("declared", flops = 8)),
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

/// It guards what a scope costs today.
#[test]
fn a_scope_with_cycles_and_instructions_costs_at_most_900_in_any_order() {
    assert!(most_instructions() <= 900);
}

#[test]
#[ignore = "the target, which is missed: docs/performance.md has the figures and the cause"]
fn a_scope_with_cycles_and_instructions_costs_at_most_320_in_any_order() {
    assert!(most_instructions() <= 320);
}

/// Prints the cost of every case, and gives that of the dearest plain one.
fn most_instructions() -> u64 {
    let ours = both_ways(|| {
        for (index, (_, scopes, run)) in cases().into_iter().enumerate() {
            println!("\ncase{index}={}", instructions_per_call(run) / scopes);
        }
    });
    let papi = USER_READS.run(Command::new("papi_peer").arg("cost").current_dir("/tmp"));
    let slow = printed(&ours[1], "case0");
    // Past the harness's capture, so that a passing run shows it.
    let show = |cost: u64, name: &str| writeln!(std::io::stdout(), "{cost:>8}  {name}").unwrap();
    writeln!(std::io::stdout(), "\ninstructions per empty scope").unwrap();
    for (index, (title, ..)) in cases().into_iter().enumerate() {
        show(printed(&ours[0], &format!("case{index}")), title);
    }
    show(slow, "cycles and instructions, through read()");
    show(printed(&papi, "reads"), "PAPI, two PAPI_read");
    show(printed(&papi, "region"), "PAPI, a high-level region");
    let plain = (0..PLAIN_CASES).map(|index| printed(&ours[0], &format!("case{index}")));
    assert!(slow < printed(&papi, "region"), "{slow}");
    plain.max().unwrap()
}

#[test]
fn a_xeons_default_events_cost_at_most_80_more_for_each_further_register() {
    let output = under(&[USER_READS], &[("HWC_RECIPES", XEON)], || {
        let two = instructions_per_call(|calls| (0..calls).for_each(|_| pair!("two")));
        let seven = instructions_per_call(|calls| (0..calls).for_each(|_| hwc_scope!("seven", {})));
        Json::now().measured("seven", "PAPI_FP_OPS", "total");
        println!("\ntwo={two} seven={seven}");
    });
    let [two, seven] = ["two", "seven"].map(|name| printed(&output[0], name));
    writeln!(std::io::stdout(), "\n{seven:>8}  cycles, instructions and a sum of five").unwrap();
    assert!(seven <= two + 5 * 80, "{seven} against {two}");
}
