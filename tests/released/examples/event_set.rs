//! Event sets whose events are in their type, as in papipp.

use std::hint::black_box;

use hwc::events::{CPU_TIME, PAGE_FAULTS, PAPI_TOT_CYC, PAPI_TOT_INS};
use hwc::{EventSet, Events};

fn count(events: impl Events) -> Result<(), hwc::Error> {
    let mut set = EventSet::new(events)?;
    set.start()?;
    black_box(black_box(vec![1_u64; 1_000_000]).iter().sum::<u64>());
    set.stop()?;
    println!("{set}");
    Ok(())
}

fn main() {
    // The second set needs no hardware counters.
    for result in [count((PAPI_TOT_INS, PAPI_TOT_CYC)), count((CPU_TIME, PAGE_FAULTS))] {
        if let Err(error) = result {
            eprintln!("{error}");
        }
    }
}
