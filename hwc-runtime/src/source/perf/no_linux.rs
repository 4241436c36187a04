//! Stands in for `linux.rs` where there is no perf_event.

use super::kernel::{Code, Fd, GroupRead, Kernel, Limits, Role, Target, ThreadId};
use super::mapping::Mapping;
use crate::heap::List;
use crate::source::Unavailable;

/// A kernel that opens nothing, and so is asked for nothing else.
pub struct Linux;

impl Kernel for Linux {
    fn open(&self, _: Code, _: Role, _: Target, _: Fd) -> Result<Fd, Unavailable> {
        Err(Unavailable::NotLinux)
    }

    fn close(&self, _: Fd) {}

    fn switch(&self, _: Fd, _: bool) {}

    fn read(&self, _: Fd, _: &mut GroupRead) -> bool {
        false
    }

    fn map(&self, _: Fd) -> Option<Mapping> {
        None
    }

    fn limits(&self) -> Limits {
        Limits { soft: usize::MAX, hard: usize::MAX }
    }

    fn thread(&self) -> ThreadId {
        0
    }

    fn threads(&self) -> Option<List<ThreadId>> {
        None
    }
}

pub fn blank_pages() -> bool {
    false
}

pub fn forked_while_busy() {}

pub struct BlockedSignals;

impl BlockedSignals {
    pub fn new() -> BlockedSignals {
        BlockedSignals
    }
}
