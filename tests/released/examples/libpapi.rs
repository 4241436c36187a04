//! Counts an event that only libpapi knows: `cargo run --features papi --example libpapi`.
//!
//! The solver publishes its iterations as a software-defined event, as some HPC libraries do, so
//! this works with no PMU. Any name from `papi_native_avail` goes in the same place.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use hwc::count_events;

static ITERATIONS: AtomicI64 = AtomicI64::new(0);

#[link(name = "sde")]
unsafe extern "C" {
    fn papi_sde_init(library: *const c_char) -> *mut c_void;
    fn papi_sde_register_counter(
        library: *mut c_void,
        name: *const c_char,
        mode: c_int,
        kind: c_int,
        counter: *mut i64,
    ) -> c_int;
}

fn publish_iterations() {
    const INSTANT: c_int = 0x10;
    const LONG_LONG: c_int = 0;
    // SAFETY: the names are C strings, and the counter lasts for ever.
    unsafe {
        let (library, name) = (papi_sde_init(c"NEWTON".as_ptr()), c"steps".as_ptr());
        papi_sde_register_counter(library, name, INSTANT, LONG_LONG, ITERATIONS.as_ptr());
    }
}

#[count_events("sde:::NEWTON::steps")]
fn square_root(square: f64) -> f64 {
    let mut root = square;
    while (root * root - square).abs() > 1e-9 * square {
        root = (root + square / root) / 2.0;
        ITERATIONS.fetch_add(1, Relaxed);
    }
    root
}

fn main() {
    publish_iterations();
    let sum: f64 = (1..=10_000).map(|square| square_root(f64::from(square))).sum();
    println!("sum of roots {sum:.1}, in {} steps", ITERATIONS.load(Relaxed));
    hwc::report();
}
