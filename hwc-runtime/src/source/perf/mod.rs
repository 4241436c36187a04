//! Hardware counters through Linux's perf_event.
//!
//! Each thread has one *lineup* of counters switched on: a single group wherever they fit, so that
//! they count together and one `read` gets them all. A scope that needs more gets the thread a new
//! lineup, and the counts carry on from where the old one stopped.

mod binding;
mod descriptors;
mod direct;
mod group;
mod kernel;
mod page;
mod pmu;
mod registers;
mod spec;
mod thread;

#[cfg_attr(
    not(all(
        target_os = "linux",
        any(
            target_arch = "aarch64",
            target_arch = "loongarch64",
            target_arch = "powerpc64",
            target_arch = "riscv64",
            target_arch = "s390x",
            target_arch = "x86",
            target_arch = "x86_64"
        )
    )),
    path = "no_linux.rs"
)]
mod linux;

#[cfg(test)]
mod tests;

pub(super) use binding::Binding;
pub(super) use direct::Direct;
pub(super) use kernel::Reading;
pub(super) use linux::Linux;
pub use page::{Edge, SlowReads};
pub(super) use pmu::Pmu;
pub(super) use spec::Spec;
pub(super) use thread::ThreadPmu;
