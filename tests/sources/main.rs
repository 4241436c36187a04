//! Known counts from the operating system and the allocator, and what is said of the rest.
#![cfg(feature = "enabled")]
#![allow(unsafe_code)]

#[path = "../support/mod.rs"]
mod support;

#[cfg(target_os = "linux")]
mod perf;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use hwc::profile::Status;
use hwc::{CountingAllocator, hwc_scope};
use support::{isolated, isolated_with};

/// The system's allocator, which can be told to refuse.
struct Refusing(AtomicBool);

// SAFETY: it passes requests on, or fails them.
unsafe impl GlobalAlloc for Refusing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract.
        if self.0.load(Relaxed) { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps this method's contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator<Refusing> =
    CountingAllocator::new(Refusing(AtomicBool::new(false)));

/// An event's total and self value.
fn counts(category: &str, event: &str) -> [f64; 2] {
    let profile = hwc::snapshot();
    let row = profile.category(category).expect(category);
    [row.total(event), row.own(event)].map(|amount| amount.expect(event).as_f64())
}

fn reason(category: &str, event: &str) -> String {
    let profile = hwc::snapshot();
    let metric = profile.category(category).and_then(|row| row.metrics.get(event)).expect(event);
    assert_eq!((metric.status, metric.total), (Status::Unavailable, None));
    metric.reason.as_deref().unwrap_or_default().into()
}

#[test]
fn each_kind_of_allocation_counts_once_with_its_size() {
    isolated(|| {
        hwc_scope!("outer", ALLOCATIONS, ALLOCATED_BYTES, {
            let mut bytes = black_box(Vec::<u8>::with_capacity(100));
            bytes.reserve_exact(1000);
            black_box(bytes);
            hwc_scope!("inner", ALLOCATIONS, ALLOCATED_BYTES, { black_box(vec![0_u8; 50]) });
        });
        assert_eq!(counts("outer", "ALLOCATIONS"), [3.0, 2.0]);
        assert_eq!(counts("outer", "ALLOCATED_BYTES"), [1150.0, 1100.0]);
    });
}

#[test]
fn failed_allocations_other_threads_and_hwc_itself_do_not_count() {
    isolated(|| {
        let (go, done) = (AtomicBool::new(false), AtomicBool::new(false));
        std::thread::scope(|threads| {
            threads.spawn(|| {
                while !go.load(Relaxed) {
                    std::thread::yield_now();
                }
                black_box(vec![1_u8; 1000]);
                done.store(true, Relaxed);
            });
            hwc_scope!("quiet", ALLOCATIONS, {
                go.store(true, Relaxed);
                while !done.load(Relaxed) {
                    std::thread::yield_now();
                }
                (0..10_000).for_each(|_| hwc_scope!("child", CPU_TIME, {}));
                black_box(hwc::snapshot());
                hwc::report();
            });
        });
        hwc_scope!("refused", ALLOCATIONS, {
            ALLOCATOR.inner().0.store(true, Relaxed);
            let outcome = black_box(Vec::<u8>::new()).try_reserve(100);
            ALLOCATOR.inner().0.store(false, Relaxed);
            assert!(outcome.is_err());
        });
        assert_eq!(counts("quiet", "ALLOCATIONS"), [0.0; 2]);
        assert_eq!(counts("refused", "ALLOCATIONS"), [0.0; 2]);
    });
}

#[test]
fn cpu_time_leaves_out_sleep() {
    isolated(|| {
        hwc_scope!("asleep", CPU_TIME, { std::thread::sleep(Duration::from_millis(200)) });
        assert!(counts("asleep", "CPU_TIME")[0] < 50e6);
        hwc_scope!("busy", CPU_TIME, { black_box((0..20_000_000_u64).map(black_box).max()) });
        assert!(counts("busy", "CPU_TIME")[0] > 0.0 || cfg!(windows));
    });
}

/// Causes one page fault for each of so many new pages.
#[cfg(target_os = "linux")]
fn touch_pages(pages: usize) {
    // SAFETY: the mapping is new, and written within its length.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (access, kind) = (libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let start = libc::mmap(std::ptr::null_mut(), pages * page, access, kind, -1, 0);
        libc::madvise(start, pages * page, libc::MADV_NOHUGEPAGE);
        (0..pages).for_each(|i| start.cast::<u8>().add(i * page).write_volatile(1));
        libc::munmap(start, pages * page);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn page_faults_and_context_switches_are_the_threads_own() {
    isolated(|| {
        for _ in 0..2 {
            // The first round brings the code in, which faults too.
            hwc::reset();
            hwc_scope!("touch", PAGE_FAULTS, { touch_pages(200) });
        }
        let faults = counts("touch", "PAGE_FAULTS")[0];
        assert!((200.0..=205.0).contains(&faults), "{faults}");

        hwc_scope!("naps", CONTEXT_SWITCHES, {
            (0..20).for_each(|_| std::thread::sleep(Duration::from_millis(2)));
        });
        assert!(counts("naps", "CONTEXT_SWITCHES")[0] >= 15.0);
    });
}

#[cfg(any(target_os = "macos", windows))]
#[test]
fn what_the_system_does_not_count_per_thread_is_unavailable() {
    isolated(|| {
        hwc_scope!("scope", PAGE_FAULTS, PAPI_TOT_CYC, {});
        assert!(reason("scope", "PAGE_FAULTS").contains("per thread"));
        assert!(reason("scope", "PAPI_TOT_CYC").contains("Linux only"));
    });
}

#[test]
fn a_wrong_backend_is_named_and_stops_only_hardware_events() {
    isolated_with(&[("HWC_BACKEND", " pref ")], || {
        hwc_scope!("scope", PAPI_TOT_CYC, ALLOCATIONS, {});
        assert!(reason("scope", "PAPI_TOT_CYC").contains("HWC_BACKEND is \"pref\""));
        assert_eq!(counts("scope", "ALLOCATIONS"), [0.0; 2]);
    });
}

#[cfg(not(feature = "papi"))]
#[test]
fn asking_for_libpapi_without_the_feature_says_so() {
    isolated_with(&[("HWC_BACKEND", "PAPI")], || {
        hwc_scope!("scope", PAPI_TOT_CYC, {});
        assert!(reason("scope", "PAPI_TOT_CYC").contains("no libpapi"));
    });
}
