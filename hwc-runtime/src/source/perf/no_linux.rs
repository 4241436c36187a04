//! Stands in for `linux.rs` where there is no perf_event.

use super::kernel::{Code, Fd, Kernel, Reading, Role};
use super::page::Page;
use crate::source::Unavailable;

/// A kernel that opens nothing, and so is asked for nothing else.
pub struct Linux;

impl Kernel for Linux {
    fn open(&self, _: Code, _: Role) -> Result<Fd, Unavailable> {
        Err(Unavailable::NotLinux)
    }

    fn close(&self, _: Fd) {}

    fn switch(&self, _: Fd, _: bool) {}

    fn read(&self, _: Fd, _: &mut Reading) -> bool {
        false
    }

    fn map(&self, _: Fd) -> Option<Page> {
        None
    }

    fn unmap(&self, _: Page) {}

    fn descriptor_limit(&self) -> usize {
        usize::MAX
    }

    fn thread(&self) -> i64 {
        0
    }
}
