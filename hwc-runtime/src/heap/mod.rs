//! The recorder's private heap.
//!
//! A scope may run inside the program's allocator, or in a signal handler that interrupted it, so
//! nothing on the recording path may call the global allocator. Only code that holds a
//! [`Locking`](crate::process::reentry::Locking) uses this heap, which keeps a signal handler from
//! entering it twice. Threads take arenas in turn, so that they seldom share a lock.
//!
//! `--cfg hwc_memcheck` puts `malloc` in its place, whose blocks Valgrind can tell apart.
#![allow(unsafe_code)]

mod list;

use std::alloc::{Layout, System};
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use allocator_api2::alloc::{AllocError, Allocator};
use dlmalloc::Dlmalloc;

pub use self::list::{List, collect, list};
use crate::lock::Lock;

/// A box on the private heap; make one with [`boxed`].
pub type Boxed<T> = allocator_api2::boxed::Box<T, Heap>;
/// A hash map on the private heap; make one with `default` or [`map`].
pub type Map<K, V> = hashbrown::HashMap<K, V, rustc_hash::FxBuildHasher, Heap>;

const ARENA_COUNT: usize = 64;
static ARENAS: [Lock<Dlmalloc>; ARENA_COUNT] = [const { Lock::new(Dlmalloc::new()) }; ARENA_COUNT];

/// The index of the calling thread's arena.
fn own_arena() -> u8 {
    static NEXT: AtomicU8 = AtomicU8::new(0);
    thread_local!(static OWN: Cell<Option<u8>> = const { Cell::new(None) });
    let own = OWN.get().unwrap_or_else(|| NEXT.fetch_add(1, Relaxed) % ARENA_COUNT as u8);
    OWN.set(Some(own));
    own
}

/// The allocator behind [`List`], [`Boxed`] and [`Map`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Heap;

/// Whether a block gets pages of its own. dlmalloc would keep those of a large table that has
/// been outgrown, and those of each report's copy of the totals.
#[cfg(unix)]
fn is_mapped(layout: Layout) -> bool {
    !cfg!(hwc_memcheck) && layout.size() >= 1 << 20 && layout.align() <= 4096
}

// SAFETY: blocks come from the arenas, which all copies of `Heap` share, or are mappings of their
// own. They stay valid until freed.
unsafe impl Allocator for Heap {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        if cfg!(hwc_memcheck) {
            return System.allocate(layout);
        }
        #[cfg(unix)]
        if is_mapped(layout) {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let kind = libc::MAP_PRIVATE | libc::MAP_ANON;
            // SAFETY: a new anonymous mapping touches no memory that is in use.
            let block =
                unsafe { libc::mmap(std::ptr::null_mut(), layout.size(), access, kind, -1, 0) };
            let block = NonNull::new(block.cast()).filter(|_| block != libc::MAP_FAILED);
            return Ok(NonNull::slice_from_raw_parts(block.ok_or(AllocError)?, layout.size()));
        }
        // One more byte, after the block, says which arena it must go back to.
        let (arena, size) = (own_arena(), layout.size());
        // SAFETY: a `Layout` has a valid size and alignment.
        let block = unsafe { ARENAS[usize::from(arena)].lock().malloc(size + 1, layout.align()) };
        let block = NonNull::new(block).ok_or(AllocError)?;
        // SAFETY: the block has that byte.
        unsafe { block.add(size).write(arena) };
        Ok(NonNull::slice_from_raw_parts(block, size))
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        #[cfg(unix)]
        if is_mapped(layout) {
            // SAFETY: for this layout, `allocate` made `block` a mapping of this size.
            unsafe { libc::munmap(block.as_ptr().cast(), layout.size()) };
            return;
        }
        if cfg!(hwc_memcheck) {
            // SAFETY: as below.
            return unsafe { System.deallocate(block, layout) };
        }
        // SAFETY: the caller got `block` from `allocate` with this layout.
        unsafe {
            let arena = &ARENAS[usize::from(block.add(layout.size()).read())];
            arena.lock().free(block.as_ptr(), layout.size() + 1, layout.align());
        }
    }
}

/// An empty map.
pub const fn map<K, V>() -> Map<K, V> {
    Map::with_hasher_in(rustc_hash::FxBuildHasher, Heap)
}

/// Moves a value to the private heap.
pub fn boxed<T>(value: T) -> Boxed<T> {
    Boxed::new_in(value, Heap)
}

/// An array of default values, made with no copy on the stack.
pub fn array<T: Default, const N: usize>() -> Boxed<[T; N]> {
    let items = collect((0..N).map(|_| T::default())).into_inner().into_boxed_slice();
    // SAFETY: the slice has `N` items, so it is laid out as the array is.
    unsafe { Boxed::from_raw_in(Boxed::into_raw(items).cast(), Heap) }
}

/// Keeps a value for as long as the process lives.
pub fn leak<T>(value: T) -> &'static T {
    Boxed::leak(boxed(value))
}

/// A copy that lives as long as the process.
pub fn leak_slice<T: Copy>(items: &[T]) -> &'static [T] {
    collect(items.iter().copied()).leak()
}

/// A copy that lives as long as the process.
pub fn leak_str(text: &str) -> &'static str {
    // SAFETY: the bytes are a copy of a `str`.
    unsafe { std::str::from_utf8_unchecked(leak_slice(text.as_bytes())) }
}

/// A string on the private heap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text(List<u8>);

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(collect(text.bytes()))
    }
}

impl Text {
    /// The text.
    pub fn as_str(&self) -> &str {
        // SAFETY: only whole `str`s are ever added.
        unsafe { std::str::from_utf8_unchecked(&self.0) }
    }
}

impl std::fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }
}

/// Holds the locks of all arenas.
#[cfg(unix)]
pub type Frozen = [crate::lock::Guard<'static, Dlmalloc>; ARENA_COUNT];

/// Keeps every other thread out of the heap, so that a fork copies it in a sound state.
#[cfg(unix)]
pub fn freeze() -> Frozen {
    ARENAS.each_ref().map(Lock::lock)
}

/// Whether no thread is in the heap.
#[cfg(windows)]
pub fn is_free() -> bool {
    ARENAS.iter().all(|arena| arena.try_lock().is_some())
}
