//! Events that need a system call or the allocator. Each floor is the bare calls that it needs.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;

use hwc::count_events;
use hwc::events::CPU_TIME;
use hwc_runtime::source::thread_cpu_time;

use crate::case::Target::AtMost;
use crate::case::{Case, Outcome, Target};
use crate::scopes::checked;
use crate::timing::{body, time, time_against};

pub const CASES: &[Case] = &[
    Case::new("cpu-time", AtMost(1.1), || Ok(checked(1, time_against(two_cpu_clocks, cpu_time)))),
    #[cfg(target_os = "linux")]
    Case::new("faults-and-switches", AtMost(1.1), usage::run),
    Case::new("event-set", AtMost(1.1), event_set),
    Case::new("ipc", Target::None, ipc),
    Case::new("allocator", Target::None, allocator),
];

#[inline(never)]
fn two_cpu_clocks() {
    black_box([thread_cpu_time(), thread_cpu_time()]);
}

#[count_events(CPU_TIME)]
#[inline(never)]
fn cpu_time() {
    body();
}

#[cfg(target_os = "linux")]
mod usage {
    use super::*;

    pub fn run() -> Outcome {
        Ok(checked(1, time_against(two_bare_calls, faults_and_switches)))
    }

    #[inline(never)]
    fn two_bare_calls() {
        let mut usage = std::mem::MaybeUninit::uninit();
        for _ in 0..2 {
            // SAFETY: the pointer is to room for one `rusage`.
            unsafe { libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr()) };
        }
    }

    #[count_events(PAGE_FAULTS, CONTEXT_SWITCHES)]
    #[inline(never)]
    fn faults_and_switches() {
        body();
    }
}

fn event_set() -> Outcome {
    let mut set = hwc::EventSet::new((CPU_TIME,)).map_err(|error| error.to_string())?;
    let timed = time_against(two_cpu_clocks, || {
        set.start().expect("a stopped set starts");
        set.stop().expect("a running set stops");
    });
    Ok(timed.per_scope(1))
}

fn ipc() -> Outcome {
    hwc::ipc().map_err(|error| error.to_string())?;
    Ok(time(|| _ = black_box(hwc::ipc())).per_scope(1))
}

fn allocator() -> Outcome {
    #[inline(never)]
    fn allocate_and_free(allocator: &impl GlobalAlloc) {
        let layout = Layout::new::<[u64; 8]>();
        // SAFETY: the layout is not empty.
        let block = black_box(unsafe { allocator.alloc(layout) });
        assert!(!block.is_null());
        // SAFETY: the block came from this allocator, with this layout.
        unsafe { allocator.dealloc(block, layout) };
    }
    let counting = hwc::CountingAllocator::system();
    Ok(time_against(|| allocate_and_free(&System), || allocate_and_free(&counting)).per_scope(1))
}
