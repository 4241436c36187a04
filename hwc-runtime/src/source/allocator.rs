//! `ALLOCATIONS` and `ALLOCATED_BYTES`.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};

use super::meter::{Counts, Meter};
use super::{Description, Unavailable};
use crate::event::Event;

static INSTALLED: AtomicBool = AtomicBool::new(false);

thread_local! {
    // Allocations, then bytes. With no destructor, it can be used at any point in a thread's life.
    static COUNTS: Cell<[u64; 2]> = const { Cell::new([0; 2]) };
}

/// A global allocator that counts `ALLOCATIONS` and `ALLOCATED_BYTES`, and leaves the work to
/// another.
///
/// Each allocation and reallocation that succeeds counts once, with its whole new size, for the
/// thread that asked. Freeing takes nothing away. hwc's own allocations are not counted.
///
/// ```
/// # use hwc_runtime::source as hwc;
/// #[global_allocator]
/// static ALLOCATOR: hwc::CountingAllocator = hwc::CountingAllocator::system();
/// # fn main() {}
/// ```
#[derive(Debug, Default)]
pub struct CountingAllocator<A = System>(A);

impl CountingAllocator {
    /// Counts on top of the system's allocator.
    pub const fn system() -> Self {
        Self(System)
    }
}

impl<A> CountingAllocator<A> {
    /// Counts on top of `inner`.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }

    /// The allocator that does the work.
    pub const fn inner(&self) -> &A {
        &self.0
    }
}

#[inline]
fn counted(block: *mut u8, size: usize) -> *mut u8 {
    if cfg!(feature = "enabled") && !block.is_null() {
        let [allocations, bytes] = COUNTS.get();
        if allocations == 0 {
            INSTALLED.store(true, Ordering::Relaxed);
        }
        COUNTS.set([allocations.wrapping_add(1), bytes.wrapping_add(size as u64)]);
    }
    block
}

// SAFETY: every request goes to the inner allocator unchanged, and its answer comes back unchanged.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract.
        counted(unsafe { self.0.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract.
        counted(unsafe { self.0.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract.
        counted(unsafe { self.0.realloc(block, layout, new_size) }, new_size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps this method's contract.
        unsafe { self.0.dealloc(block, layout) }
    }
}

/// Runs `work` without counting what it allocates on this thread.
pub fn paused<R>(work: impl FnOnce() -> R) -> R {
    struct Restore([u64; 2]);
    impl Drop for Restore {
        fn drop(&mut self) {
            COUNTS.set(self.0);
        }
    }
    let _restore = Restore(COUNTS.get());
    work()
}

/// A program that has not allocated yet looks like one without the allocator, so only then does
/// this call the global allocator itself. The caller must hold no lock.
fn is_installed() -> bool {
    if !INSTALLED.load(Ordering::Relaxed) {
        paused(|| drop(black_box(Box::new(0_u8))));
    }
    INSTALLED.load(Ordering::Relaxed)
}

pub(super) struct Allocations;

impl Meter for Allocations {
    fn slot(&self, event: Event) -> Option<Result<usize, Unavailable>> {
        let slot = match event {
            Event::Allocations => 0,
            Event::AllocatedBytes => 1,
            _ => return None,
        };
        Some(if is_installed() { Ok(slot) } else { Err(Unavailable::NoAllocator) })
    }

    fn fetch(&self, counts: &mut Counts) -> Option<u64> {
        [counts[0], counts[1]] = COUNTS.get();
        Some(0)
    }

    fn describe(&self, _event: Event) -> Description {
        Description::exact("CountingAllocator")
    }
}
