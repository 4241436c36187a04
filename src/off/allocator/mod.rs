//! An allocator that counts nothing.
#![allow(unsafe_code)]

use core::alloc::{GlobalAlloc, Layout};
#[cfg(feature = "runtime")]
use std::alloc::System;

#[cfg(not(feature = "runtime"))]
use system::System;

#[cfg(not(feature = "runtime"))]
mod system;

/// A global allocator that leaves the work to another. In this build it counts nothing.
#[derive(Debug, Default)]
pub struct CountingAllocator<A = System>(A);

impl CountingAllocator {
    /// The system's allocator.
    pub const fn system() -> Self {
        Self(System)
    }
}

impl<A> CountingAllocator<A> {
    /// The same as `inner`.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }

    /// The allocator that does the work.
    pub const fn inner(&self) -> &A {
        &self.0
    }
}

// SAFETY: every request goes to the inner allocator unchanged, and its answer comes back unchanged.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract.
        unsafe { self.0.alloc(layout) }
    }

    #[inline(always)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline(always)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract.
        unsafe { self.0.realloc(block, layout, new_size) }
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps this method's contract.
        unsafe { self.0.dealloc(block, layout) }
    }
}
