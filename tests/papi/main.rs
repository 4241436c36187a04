//! Known counts through libpapi, from its software-defined events, which need no PMU.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

#[path = "../support/mod.rs"]
mod support;

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use hwc::profile::Status;
use hwc::{Counter, Event, count_events, hwc_scope};
use support::{isolated, isolated_with};

const DELTA: c_int = 0x00;
const INSTANT: c_int = 0x10;
const LONG_LONG: c_int = 0;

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
    fn papi_sde_register_counter_cb(
        library: *mut c_void,
        name: *const c_char,
        mode: c_int,
        kind: c_int,
        read: extern "C" fn(*mut c_void) -> i64,
        argument: *mut c_void,
    ) -> c_int;
}

const STEPS: &str = "sde:::TEST::steps";
const TRIPLE: &str = "sde:::TEST::triple";
/// libpapi counts this one from 0 at each start of its set.
const SHARED: &str = "sde:::TEST::shared";

static ALL_STEPS: AtomicI64 = AtomicI64::new(1000);

thread_local! {
    static OWN_STEPS: Cell<i64> = const { Cell::new(500) };
}

fn step(count: i64) {
    OWN_STEPS.set(OWN_STEPS.get() + count);
    ALL_STEPS.fetch_add(count, Relaxed);
}

fn define_events() {
    extern "C" fn own_steps(factor: *mut c_void) -> i64 {
        OWN_STEPS.get() * factor.addr() as i64
    }
    // SAFETY: the names are C strings, and the counter and the function last for ever.
    unsafe {
        let library = papi_sde_init(c"TEST".as_ptr());
        for (name, factor) in [(c"steps", 1), (c"triple", 3)] {
            let (name, factor) = (name.as_ptr(), std::ptr::without_provenance_mut(factor));
            papi_sde_register_counter_cb(library, name, INSTANT, LONG_LONG, own_steps, factor);
        }
        papi_sde_register_counter(
            library,
            c"shared".as_ptr(),
            DELTA,
            LONG_LONG,
            ALL_STEPS.as_ptr(),
        );
    }
}

/// An event's total and self value.
#[track_caller]
fn counts(category: &str, event: &str) -> [f64; 2] {
    let profile = hwc::snapshot();
    let metric = profile.category(category).and_then(|row| row.metrics.get(event)).expect(event);
    assert_eq!(metric.status, Status::Measured, "{metric:?}");
    [metric.total, metric.own].map(|amount| amount.unwrap().as_f64())
}

fn reason(category: &str, event: &str) -> String {
    let profile = hwc::snapshot();
    let metric = profile.category(category).and_then(|row| row.metrics.get(event)).expect(event);
    metric.reason.as_deref().unwrap_or_default().into()
}

#[count_events(name = "outer", "sde:::TEST::steps")]
fn outer(size: i64) {
    step(size);
    for _ in 0..10 {
        hwc_scope!("inner", "sde:::TEST::steps", "sde:::TEST::triple", { step(7) });
    }
    step(size);
}

#[test]
fn nested_scopes_on_several_threads_read_exact_counts() {
    isolated(|| {
        define_events();
        // Twice, so that thread ids are used again.
        for _ in 0..2 {
            let threads = [1, 2, 3, 4]
                .map(|n| std::thread::spawn(move || (0..100).for_each(|_| outer(n * 1000))));
            threads.into_iter().for_each(|thread| thread.join().unwrap());
        }
        assert_eq!(counts("outer", STEPS), [4_056_000.0, 4_000_000.0]);
        assert_eq!(counts("inner", STEPS), [56_000.0; 2]);
        assert_eq!(counts("inner", TRIPLE), [168_000.0; 2]);
        assert_eq!(hwc::snapshot().methods[STEPS], "libpapi");
    });
}

#[test]
fn a_count_carries_on_when_its_set_is_made_anew() {
    isolated_with(&[("HWC_BACKEND", "papi")], || {
        define_events();
        hwc_scope!("around", "sde:::TEST::shared", CPU_TIME, {
            step(42);
            outer(100);
            step(1);
        });
        assert_eq!(counts("around", SHARED), [313.0; 2]);
    });
}

#[test]
fn a_counter_and_hwc_events_can_name_libpapis_events() {
    isolated_with(&[("HWC_EVENTS", TRIPLE)], || {
        define_events();
        let mut counter = Counter::with_events("by hand", &[Event::Named(STEPS)]);
        counter.start();
        hwc_scope!("plain", { step(5) });
        counter.stop();
        assert_eq!(counter.get(Event::Named(STEPS)), Some(5));
        assert_eq!(counts("plain", TRIPLE), [15.0; 2]);
    });
}

#[test]
fn a_forked_child_counts_on_its_own() {
    isolated(|| {
        define_events();
        outer(1000);
        // SAFETY: the child uses only hwc, libpapi and the allocator, and the status is writable.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                outer(10);
                let counts = std::panic::catch_unwind(|| counts("outer", STEPS));
                libc::_exit((counts.ok() != Some([90.0, 20.0])).into());
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 0);
        }
        outer(1000);
        assert_eq!(counts("outer", STEPS), [4140.0, 4000.0]);
    });
}

#[test]
fn a_preset_that_libpapi_lacks_gets_its_words() {
    isolated_with(&[("HWC_BACKEND", "papi")], || {
        // No CPU that Linux runs on has the first.
        hwc_scope!("scope", PAPI_FNV_INS, "no such name", {});
        assert!(reason("scope", "PAPI_FNV_INS").starts_with("libpapi: "));
        assert!(reason("scope", "no such name").contains("no event is named"));
    });
}

#[test]
fn the_perf_backend_leaves_libpapi_out() {
    isolated_with(&[("HWC_BACKEND", "perf")], || {
        define_events();
        outer(1);
        assert!(reason("outer", STEPS).contains("no event is named"));
    });
}

#[test]
fn a_new_thread_can_be_the_first_to_name_an_event() {
    isolated(|| {
        define_events();
        outer(1);
        let late = || hwc_scope!("late", "sde:::TEST::shared", { step(9) });
        std::thread::spawn(late).join().unwrap();
        assert_eq!(counts("late", SHARED), [9.0; 2]);
    });
}
