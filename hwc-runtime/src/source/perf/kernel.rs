//! The system calls behind the counters, as a trait so that tests can stand in for the kernel.

use super::page::Page;
use crate::event::Term;
use crate::source::Unavailable;

/// A counter's file descriptor.
pub type Fd = i32;

/// The most counters in a group. No PMU has more.
pub const MAX_MEMBERS: usize = 40;

/// What one counter counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Code {
    pub perf_type: u32,
    pub config: u64,
    pub needs_kernel: bool,
}

impl From<&Term> for Code {
    fn from(term: &Term) -> Code {
        Code { perf_type: term.perf_type, config: term.config, needs_kernel: term.needs_kernel }
    }
}

/// A counter's place in its group. A leader opens switched off, since a member that joins a
/// running group can miss counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Leader,
    /// A leader that takes no turns: it runs at once, or never could.
    PinnedLeader,
    MemberOf(Fd),
}

/// A group's state, laid out as `read` gives it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Reading {
    pub members: u64,
    /// Nanoseconds that the thread has run with the group switched on.
    pub enabled: u64,
    /// The part of that for which the group was on the PMU.
    pub running: u64,
    pub counts: [u64; MAX_MEMBERS],
}

impl Reading {
    pub const ZERO: Reading =
        Reading { members: 0, enabled: 0, running: 0, counts: [0; MAX_MEMBERS] };
}

pub trait Kernel: Sync {
    /// Opens a counter of the calling thread.
    fn open(&self, code: Code, role: Role) -> Result<Fd, Unavailable>;
    fn close(&self, counter: Fd);
    /// Switches a group on or off.
    fn switch(&self, leader: Fd, on: bool);
    /// Reads a whole group, and says whether it could.
    fn read(&self, leader: Fd, reading: &mut Reading) -> bool;
    fn map(&self, counter: Fd) -> Option<Page>;
    fn unmap(&self, page: Page);
    /// How many descriptors the process may have.
    fn descriptor_limit(&self) -> usize;
    /// The calling thread's id.
    fn thread(&self) -> i64;
}
