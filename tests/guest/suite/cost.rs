//! What a scope costs, in instructions of the program and the kernel together.

use std::io::Write;
use std::process::Command;
use std::time::Instant;

use hwc::hwc_scope;

use crate::guest::*;

/// The guest's clock runs by instructions. Enough calls to include the emptying of the log.
fn instructions_per_call(call: impl Fn()) -> u64 {
    const CALLS: u64 = 5000;
    const NANOSECONDS_PER_INSTRUCTION: u64 = 2;
    (0..CALLS / 2).for_each(|_| call());
    let start = Instant::now();
    (0..CALLS).for_each(|_| call());
    start.elapsed().as_nanos() as u64 / NANOSECONDS_PER_INSTRUCTION / CALLS
}

#[test]
fn a_scope_with_cycles_and_instructions_costs_at_most_320() {
    let ours = both_ways(|| {
        let two = instructions_per_call(|| hwc_scope!("two", PAPI_TOT_CYC, PAPI_TOT_INS, {}));
        let one = instructions_per_call(|| hwc_scope!("one", PAPI_TOT_INS, {}));
        let three = instructions_per_call(|| hwc_scope!("3", "cycles", "instructions", "r21", {}));
        let time = instructions_per_call(|| hwc_scope!("time", WALL_TIME, {}));
        println!("\ntwo={two} one={one} three={three} time={time}");
    });
    let papi = USER_READS.run(Command::new("papi_peer").arg("cost").current_dir("/tmp"));
    let (fast, slow) = (printed(&ours[0], "two"), printed(&ours[1], "two"));
    let rows = [
        ("hwc, cycles and instructions", fast),
        ("hwc, the same through read()", slow),
        ("PAPI, two PAPI_read", printed(&papi, "reads")),
        ("PAPI, a high-level region", printed(&papi, "region")),
        ("hwc, one counter", printed(&ours[0], "one")),
        ("hwc, three counters", printed(&ours[0], "three")),
        ("hwc, WALL_TIME alone", printed(&ours[0], "time")),
    ];
    // Past the harness's capture, so that a passing run shows it.
    writeln!(std::io::stdout(), "\ninstructions per empty scope").unwrap();
    rows.iter().for_each(|(name, cost)| writeln!(std::io::stdout(), "{cost:>8}  {name}").unwrap());
    assert!(fast <= 320, "{fast}");
    assert!(slow < printed(&papi, "region"), "{slow}");
}
