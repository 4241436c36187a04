//! Hardware counters through Linux's perf_event.
//!
//! Each thread has one *schedule* enabled: the perf groups that count what its open scopes need.
//! That is a single group wherever the counters fit, so that they count together and one `read`
//! gets them all. A scope that needs other counters makes the thread switch to another schedule,
//! and the counts carry on from where the old one stopped.
//!
//! | File | Job |
//! |---|---|
//! | `pmu`, `known_flops` | Finds by trial what the machine can count |
//! | `plan` | Divides counters into groups |
//! | `thread`, `process` | The groups of one thread, and those that count all threads |
//! | `direct`, `binding` | Turn the groups into a reading: the quick way, and the general one |
//! | `group`, `descriptors`, `mapping`, `page` | A group, and its descriptors and pages |
//! | `kernel`, `linux`, `registers` | The system calls and the instructions |
//! | `fork` | What keeps a fork from a signal handler harmless |

mod binding;
mod descriptors;
mod direct;
mod encoding;
mod fork;
mod group;
mod kernel;
mod known_flops;
mod mapping;
mod page;
mod plan;
mod pmu;
mod process;
mod registers;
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
pub(super) use encoding::{Encoding, Encodings};
pub(super) use kernel::GroupRead;
pub(super) use linux::{Linux, blank_pages, forked_while_busy};
pub use page::{Edge, SlowReads};
pub(super) use pmu::{Pmu, SharedPmu};
pub(super) use process::ProcessBinding;
pub(super) use thread::ThreadPmu;
