//! Shared ownership of a perf event's mapped page, like an `Arc`: the page is unmapped when the
//! last handle to it is dropped, so that none can read it afterwards.
//!
//! `Arc` itself would use the program's allocator, and could not list the pages for a forked child.
#![allow(unsafe_code)]

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::fork;
use super::page::Head;
use crate::heap::{self, Boxed};

/// A handle that keeps a page mapped.
#[repr(C)]
pub struct Mapping {
    head: NonNull<Head>,
    entry: &'static Entry,
    unmap: unsafe fn(NonNull<Head>),
}

// SAFETY: the count of handles is atomic, and any thread may unmap a page.
unsafe impl Send for Mapping {}

/// A node of the list of pages. Nodes are reused and never freed, so the list needs no lock.
struct Entry {
    head: AtomicPtr<Head>,
    /// Which thread mapped it.
    thread: AtomicUsize,
    /// 0 while the node is free.
    handles: AtomicUsize,
    next: AtomicPtr<Entry>,
}

static ENTRIES: AtomicPtr<Entry> = AtomicPtr::new(ptr::null_mut());
/// At least the number of free nodes, which saves searching a list that has none.
static FREE: AtomicUsize = AtomicUsize::new(0);

fn entries() -> impl Iterator<Item = &'static Entry> {
    // SAFETY: a link is null, or points to a leaked node.
    let follow = |link: &AtomicPtr<Entry>| unsafe { link.load(Acquire).as_ref() };
    std::iter::successors(follow(&ENTRIES), move |entry| follow(&entry.next))
}

/// A number for the calling thread, which unlike its id is the same in a forked child.
fn this_thread() -> usize {
    thread_local!(static PLACE: u8 = const { 0 });
    PLACE.with(|place| ptr::from_ref(place).addr())
}

/// A node with one handle.
fn take_entry() -> &'static Entry {
    let take = |entry: &&Entry| entry.handles.compare_exchange(0, 1, Acquire, Relaxed).is_ok();
    if FREE.load(Relaxed) != 0
        && let Some(entry) = entries().filter(|entry| entry.handles.load(Relaxed) == 0).find(take)
    {
        FREE.fetch_sub(1, Relaxed);
        return entry;
    }
    let (head, thread, next) = Default::default();
    let entry =
        &*Boxed::leak(heap::boxed(Entry { head, thread, handles: AtomicUsize::new(1), next }));
    let mut first = ENTRIES.load(Acquire);
    loop {
        entry.next.store(first, Relaxed);
        match ENTRIES.compare_exchange(first, ptr::from_ref(entry).cast_mut(), AcqRel, Acquire) {
            Ok(_) => return entry,
            Err(newer) => first = newer,
        }
    }
}

#[allow(dead_code, reason = "only Linux and the tests map pages")]
impl Mapping {
    /// # Safety
    /// `head` must stay readable until `unmap` is called on it, which must then be sound.
    pub unsafe fn new(head: NonNull<Head>, unmap: unsafe fn(NonNull<Head>)) -> Mapping {
        let entry = take_entry();
        entry.head.store(head.as_ptr(), Relaxed);
        entry.thread.store(this_thread(), Relaxed);
        Mapping { head, entry, unmap }
    }

    /// The page, which is readable for as long as `self` lives.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn head(&self) -> NonNull<Head> {
        self.head
    }

    /// The address of each page that the calling thread has mapped. It takes no lock.
    pub fn addresses() -> impl Iterator<Item = NonNull<Head>> {
        let in_use = entries().filter(|entry| entry.handles.load(Relaxed) != 0);
        let own = in_use.filter(|entry| entry.thread.load(Relaxed) == this_thread());
        own.filter_map(|entry| NonNull::new(entry.head.load(Relaxed)))
    }
}

impl Clone for Mapping {
    fn clone(&self) -> Mapping {
        self.entry.handles.fetch_add(1, Relaxed);
        Mapping { ..*self }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let release = |handles: usize| handles.checked_sub(1).filter(|&left| left != 0);
        let mut handles = self.entry.handles.load(Acquire);
        while let Some(left) = release(handles) {
            match self.entry.handles.compare_exchange(handles, left, AcqRel, Acquire) {
                Ok(_) => return,
                Err(now) => handles = now,
            }
        }
        // In such a child, something else may have the address by now.
        if !fork::is_cut_off() {
            // SAFETY: this is the last handle, and `new` was promised that this call is sound.
            unsafe { (self.unmap)(self.head) };
        }
        FREE.fetch_add(1, Relaxed);
        self.entry.handles.store(0, Release);
    }
}
