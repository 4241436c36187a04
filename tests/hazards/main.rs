//! Scopes where almost nothing is allowed: in a locking allocator, and in signal handlers.
#![cfg(all(unix, feature = "enabled"))]
#![allow(unsafe_code)]

#[path = "../support/mod.rs"]
mod support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use hwc::hwc_scope;
use hwc::profile::Profile;
use support::{in_child, isolated};

/// Has a scope inside its lock, so that hwc would wait for ever if it allocated there.
struct Locking;

static MEASURING: AtomicBool = AtomicBool::new(false);
static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);

#[global_allocator]
static ALLOCATOR: Locking = Locking;

// SAFETY: the system allocator does the work.
unsafe impl GlobalAlloc for Locking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        static LOCKED: AtomicBool = AtomicBool::new(false);
        if MEASURING.load(SeqCst) {
            while LOCKED.swap(true, SeqCst) {
                std::thread::yield_now();
            }
            ALLOCATIONS.fetch_add(1, SeqCst);
            hwc_scope!("alloc", { hwc_scope!("inside", PAGE_FAULTS, "cache-misses", {}) });
            LOCKED.store(false, SeqCst);
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

fn calls(profile: &Profile, name: &str) -> u64 {
    profile.category(name).map_or(0, |row| row.calls)
}

fn skipped(profile: &Profile) -> u64 {
    let count = |note: &String| note.split_once(" scopes were skipped")?.0.parse().ok();
    profile.notes.iter().find_map(count).unwrap_or(0)
}

/// Ends the process if the test hangs.
fn limit_time() {
    // SAFETY: it takes no pointer.
    unsafe { libc::alarm(60) };
}

fn handle(signal: i32, handler: extern "C" fn(i32)) {
    // SAFETY: the handlers here touch only atomics and hwc.
    unsafe { libc::signal(signal, handler as libc::sighandler_t) };
}

/// Signals this thread as fast as another can, until `work` returns.
fn under_signals(work: impl FnOnce()) {
    // SAFETY: it takes nothing.
    let (target, done) = (unsafe { libc::pthread_self() } as usize, AtomicBool::new(false));
    let ready = std::sync::Barrier::new(2);
    std::thread::scope(|threads| {
        threads.spawn(|| {
            ready.wait();
            while !done.load(SeqCst) {
                // SAFETY: the target outlives this thread.
                unsafe { libc::pthread_kill(target as libc::pthread_t, libc::SIGUSR1) };
                std::thread::sleep(std::time::Duration::from_micros(20));
            }
        });
        // No signal may come while starting the thread is still in `malloc`.
        ready.wait();
        work();
        done.store(true, SeqCst);
    });
}

#[test]
fn scopes_inside_a_locked_allocator_are_counted_or_said_to_be_skipped() {
    isolated(|| {
        limit_time();
        let churn = || (0..5000).for_each(|_| drop(black_box(Box::new(0))));
        MEASURING.store(true, SeqCst);
        std::thread::scope(|threads| {
            threads.spawn(churn);
            threads.spawn(|| (0..5).for_each(|_| drop(hwc::snapshot())));
            churn();
        });
        MEASURING.store(false, SeqCst);
        let profile = hwc::snapshot();
        assert!(calls(&profile, "alloc") >= 10_000 && skipped(&profile) > 0, "{profile}");
        let all = calls(&profile, "alloc") + calls(&profile, "inside") + skipped(&profile);
        assert_eq!(all, 2 * ALLOCATIONS.load(SeqCst));
    });
}

#[test]
fn scopes_in_signal_handlers_are_counted_or_said_to_be_skipped() {
    static SIGNALS: AtomicU64 = AtomicU64::new(0);
    extern "C" fn on_signal(_: i32) {
        let name = ["even signal", "odd signal"][SIGNALS.fetch_add(1, SeqCst) as usize % 2];
        hwc_scope!(name, CPU_TIME);
    }
    isolated(|| {
        limit_time();
        handle(libc::SIGUSR1, on_signal);
        let mut rounds = 0;
        under_signals(|| {
            // Every signal during hwc's first use is skipped, and that can last for all 2000.
            let mut enough = u64::MAX;
            while SIGNALS.load(SeqCst) < enough {
                hwc_scope!("outer", CPU_TIME);
                hwc_scope!("inner", WALL_TIME, { drop(black_box(vec![0_u8; 4000])) });
                rounds += 1;
                enough = enough.min(SIGNALS.load(SeqCst) + 2000);
            }
        });
        handle(libc::SIGUSR1, {
            extern "C" fn ignore(_: i32) {}
            ignore
        });
        let profile = hwc::snapshot();
        assert_eq!(profile.node(&["outer", "inner"]).unwrap().calls, rounds);
        assert!(profile.categories.iter().all(|row| row.open == 0), "{profile}");
        let handled = calls(&profile, "even signal") + calls(&profile, "odd signal");
        assert!(handled > 0);
        assert_eq!(handled + skipped(&profile), SIGNALS.load(SeqCst));
    });
}

#[test]
fn exiting_from_a_signal_handler_neither_hangs_nor_changes_the_status() {
    extern "C" fn on_signal(_: i32) {
        std::process::exit(7);
    }
    for _ in 0..10 {
        let output = in_child(
            |_| (),
            || {
                limit_time();
                hwc::report_at_exit();
                handle(libc::SIGUSR1, on_signal);
                hwc_scope!("busy", WALL_TIME, {});
                under_signals(|| {
                    loop {
                        hwc_scope!("busy", WALL_TIME);
                    }
                });
            },
        );
        let text = support::stderr(&output);
        assert_eq!(output.status.code(), Some(7));
        assert!(text.contains("\nbusy") || text.contains("no profile can be made"), "{text}");
    }
}

#[test]
fn recording_needs_little_stack() {
    isolated(|| {
        let nested = || {
            // The program's own frames have some of it.
            let taken = [0_u8; 2048];
            std::hint::black_box(&taken);
            (0..3000)
                .for_each(|_| hwc_scope!("outer", { hwc_scope!("inner", CPU_TIME, flops = 1, {}) }))
        };
        std::thread::Builder::new().stack_size(16 << 10).spawn(nested).unwrap().join().unwrap();
        assert_eq!(calls(&hwc::snapshot(), "inner"), 3000);
    });
}

#[test]
fn errno_is_kept_through_first_use_and_full_logs() {
    isolated(|| {
        for _ in 0..3000 {
            // SAFETY: -1 is no descriptor.
            hwc_scope!("fails", PAPI_TOT_CYC, PAGE_FAULTS, { unsafe { libc::close(-1) } });
            hwc_scope!("after", PAPI_TOT_INS, "r01c7", {});
            assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(libc::EBADF));
        }
    });
}

#[test]
fn a_scope_in_a_later_key_destructor_is_counted() {
    unsafe extern "C" fn late(_: *mut libc::c_void) {
        hwc_scope!("late");
    }
    isolated(|| {
        hwc_scope!("early", {});
        let mut key = 0;
        // SAFETY: `key` is there to be written.
        unsafe { libc::pthread_key_create(&mut key, Some(late)) };
        let thread = std::thread::spawn(move || {
            hwc_scope!("early");
            // SAFETY: the key exists, and its destructor does not use the value.
            unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
        });
        thread.join().unwrap();
        assert_eq!(["early", "late"].map(|name| calls(&hwc::snapshot(), name)), [2, 1]);
    });
}

#[test]
fn unloading_a_library_leaves_no_handler_dangling() {
    use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
    let folder = std::env::current_exe().unwrap().with_file_name("../examples");
    let plugin = folder.join(format!("{DLL_PREFIX}test_plugin{DLL_SUFFIX}"));
    if !plugin.exists() {
        return support::skip("`cargo build --example test_plugin`");
    }
    let path = std::ffi::CString::new(plugin.into_os_string().into_encoded_bytes()).unwrap();
    // SAFETY: the library is ours, and has `work` with this signature.
    let load_and_unload = move || unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        let work: Option<extern "C" fn()> =
            std::mem::transmute(libc::dlsym(library, c"work".as_ptr()));
        work.unwrap()();
        libc::dlclose(library);
    };
    let output = isolated(|| std::thread::spawn(load_and_unload).join().unwrap());
    assert!(support::stderr(&output).contains("in the plugin"));
}
