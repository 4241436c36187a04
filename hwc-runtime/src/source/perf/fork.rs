//! A signal handler may fork while it has interrupted hwc, and the child may then return into the
//! interrupted code. That code must not touch the parent's counters, whose descriptors the child
//! shares and whose pages it lacks.
//!
//! So whatever opens, maps, enables or closes does it with signals blocked, and refuses in such a
//! child. That leaves the reads, for which the child gets blank pages.

use std::sync::atomic::{AtomicBool, Ordering};

use super::linux::BlockedSignals;
use crate::source::Unavailable;

static IS_CUT_OFF: AtomicBool = AtomicBool::new(false);

/// Notes that this process is such a child.
#[allow(dead_code, reason = "only Linux has counters to be cut off from")]
pub fn cut_off() {
    IS_CUT_OFF.store(true, Ordering::Relaxed);
}

pub fn is_cut_off() -> bool {
    IS_CUT_OFF.load(Ordering::Relaxed)
}

/// While it lives, no signal handler runs on this thread, and the counters are this process's own.
pub struct Uninterrupted {
    _signals: BlockedSignals,
}

impl Uninterrupted {
    pub fn new() -> Result<Uninterrupted, Unavailable> {
        let guard = Uninterrupted { _signals: BlockedSignals::new() };
        if is_cut_off() { Err(Unavailable::ForkedInHandler) } else { Ok(guard) }
    }
}
