//! Choosing a recipe happens on a scope's first use, which may be inside the allocator.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use hwc_runtime::event::{Cpu, CustomRecipes, Event, recipe};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn detection_and_recipes_do_not_allocate() {
    let mut cpus: Vec<_> = crate::every_design().collect();
    let before = ALLOCATIONS.get();
    assert!(before > 0);
    cpus[0] = Cpu::detect();
    cpus[1].custom = CustomRecipes::new("PAPI_FP_OPS=2*r08-cache-misses;PAPI_DP_OPS=+;x");
    for cpu in &cpus {
        for event in Event::all() {
            _ = std::hint::black_box(recipe(Event::parse(event.name()), cpu, cpu.kinds()[0]));
        }
    }
    assert_eq!(ALLOCATIONS.get(), before);
}
