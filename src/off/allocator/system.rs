//! The C library's allocator. Naming `std::alloc::System` would link `std` into every user.

/// The system's allocator. On a target with no C library it is not a `GlobalAlloc`.
#[derive(Clone, Copy, Debug, Default)]
pub struct System;

#[cfg(any(unix, windows, target_os = "wasi"))]
mod c_library {
    use core::alloc::{GlobalAlloc, Layout};
    use core::ffi::c_void;

    unsafe extern "C" {
        safe fn malloc(size: usize) -> *mut c_void;
        safe fn calloc(count: usize, size: usize) -> *mut c_void;
        fn realloc(block: *mut c_void, size: usize) -> *mut c_void;
        fn free(block: *mut c_void);
    }

    #[cfg(windows)]
    unsafe extern "C" {
        fn _aligned_malloc(size: usize, alignment: usize) -> *mut c_void;
        #[link_name = "_aligned_free"]
        fn aligned_free(block: *mut c_void);
    }

    #[cfg(not(windows))]
    unsafe extern "C" {
        fn posix_memalign(block: &mut *mut c_void, alignment: usize, size: usize) -> i32;
        #[link_name = "free"]
        fn aligned_free(block: *mut c_void);
    }

    /// Whether `malloc` aligns such a block. Some allocators align a small one only to its size.
    #[inline]
    fn is_ordinary(size: usize, alignment: usize) -> bool {
        alignment <= size.min(2 * size_of::<usize>())
    }

    #[inline]
    fn aligned_malloc(layout: Layout) -> *mut c_void {
        let (size, alignment) = (layout.size(), layout.align().max(size_of::<usize>()));
        #[cfg(windows)]
        // SAFETY: the alignment is a power of two.
        return unsafe { _aligned_malloc(size, alignment) };
        #[cfg(not(windows))]
        {
            let mut block = core::ptr::null_mut();
            // SAFETY: the alignment is a power of two, and a multiple of a pointer's size.
            let error = unsafe { posix_memalign(&mut block, alignment, size) };
            if error == 0 { block } else { core::ptr::null_mut() }
        }
    }

    // SAFETY: each block has its layout's size and alignment, and that layout decides both which
    // function makes the block and which frees it.
    unsafe impl GlobalAlloc for super::System {
        #[inline]
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            let is_ordinary = is_ordinary(layout.size(), layout.align());
            if is_ordinary { malloc(layout.size()) } else { aligned_malloc(layout) }.cast()
        }

        #[inline]
        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            if is_ordinary(layout.size(), layout.align()) {
                return calloc(1, layout.size()).cast();
            }
            let block = aligned_malloc(layout).cast::<u8>();
            if !block.is_null() {
                // SAFETY: the block has that many bytes.
                unsafe { block.write_bytes(0, layout.size()) };
            }
            block
        }

        #[inline]
        unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
            let kept = layout.size().min(new_size);
            // SAFETY: the caller gives a live block of this allocator's, and a size that makes a
            // valid layout. If the smaller size is ordinary, both are. Both blocks have `kept` bytes.
            unsafe {
                if is_ordinary(kept, layout.align()) {
                    return realloc(block.cast(), new_size).cast();
                }
                let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, kept);
                    self.dealloc(block, layout);
                }
                moved
            }
        }

        #[inline]
        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            let is_ordinary = is_ordinary(layout.size(), layout.align());
            // SAFETY: the caller gives a live block that was made for this layout.
            unsafe { if is_ordinary { free(block.cast()) } else { aligned_free(block.cast()) } }
        }
    }
}
