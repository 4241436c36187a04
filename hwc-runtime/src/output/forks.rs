//! Counting the forked children that recorded something and have not saved it all.
//!
//! A child that leaves by `_exit`, as the workers of Python's `multiprocessing` do, cannot say so
//! itself. It is counted in a page that it shares with its parent.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

/// The process that mapped the page, and the count in it.
static UNSAVED: OnceLock<Option<(u32, &AtomicU32)>> = OnceLock::new();
/// Whether this process is among them.
static IS_COUNTED: AtomicBool = AtomicBool::new(false);

/// Maps the page, which children then inherit.
pub fn watch() {
    UNSAVED.get_or_init(|| Some((std::process::id(), shared_counter()?)));
}

#[cfg(unix)]
fn shared_counter() -> Option<&'static AtomicU32> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
    // SAFETY: a new anonymous mapping is aligned and zeroed, and this one is never unmapped.
    unsafe {
        let page = libc::mmap(std::ptr::null_mut(), size_of::<u32>(), access, kind, -1, 0);
        (page != libc::MAP_FAILED).then(|| AtomicU32::from_ptr(page.cast()))
    }
}

#[cfg(not(unix))]
fn shared_counter() -> Option<&'static AtomicU32> {
    None
}

pub fn forked() {
    IS_COUNTED.store(false, SeqCst);
}

/// Counts this process, if it is a child.
pub fn process_records() {
    if let Some(Some((parent, unsaved))) = UNSAVED.get()
        && *parent != std::process::id()
        && !IS_COUNTED.swap(true, SeqCst)
    {
        unsaved.fetch_add(1, SeqCst);
    }
}

/// Whether this is a child that has recorded, and not yet saved.
pub fn is_counted() -> bool {
    IS_COUNTED.load(SeqCst)
}

pub fn child_saved() {
    if let Some(Some((_, unsaved))) = UNSAVED.get()
        && IS_COUNTED.swap(false, SeqCst)
    {
        unsaved.fetch_sub(1, SeqCst);
    }
}

/// How many there are, if any. Only the process that they all descend from is told.
pub fn unsaved_children() -> Option<u32> {
    let (parent, unsaved) = (*UNSAVED.get()?)?;
    Some(unsaved.load(SeqCst)).filter(|&unsaved| unsaved > 0 && parent == std::process::id())
}
