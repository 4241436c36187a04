//! The system calls behind the counters, as a trait so that tests can stand in for the kernel.

use super::known_flops::{self, Flops};
use super::mapping::Mapping;
use crate::event::Term;
use crate::heap::List;
use crate::source::Unavailable;

/// A perf event's file descriptor.
pub type Fd = i32;

/// The kernel's id of a thread.
pub type ThreadId = i32;

/// The most members of a group. No PMU has more registers.
pub const MAX_MEMBERS: usize = 40;

/// What one perf event counts.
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

/// An event's place in its group. A leader opens disabled, since a member that joins a running
/// group can miss counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Leader,
    /// The leader of a group that is not multiplexed: it runs all the time, or not at all.
    PinnedLeader,
    MemberOf(Fd),
}

/// Whose work an event counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    CallingThread,
    /// This thread, and by perf's `inherit` all threads that descend from it from now on.
    ThreadAndItsChildren(ThreadId),
}

/// The process's limits on descriptors: `ulimit -Sn` and `ulimit -Hn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub soft: usize,
    pub hard: usize,
}

/// A group's state, laid out as `read` gives it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GroupRead {
    pub members: u64,
    /// Nanoseconds that the thread has run with the group enabled.
    pub enabled: u64,
    /// The part of that for which the group was on the PMU.
    pub running: u64,
    pub counts: [u64; MAX_MEMBERS],
}

impl GroupRead {
    pub const ZERO: GroupRead =
        GroupRead { members: 0, enabled: 0, running: 0, counts: [0; MAX_MEMBERS] };
}

pub trait Kernel: Sync {
    /// Opens an event. Its descriptor is at least `lowest` if that can be had, even above the soft
    /// limit.
    fn open(&self, code: Code, role: Role, of: Target, lowest: Fd) -> Result<Fd, Unavailable>;
    fn close(&self, event: Fd);
    /// Enables or disables a group.
    fn switch(&self, leader: Fd, on: bool);
    /// Reads a whole group, and says whether it could.
    fn read(&self, leader: Fd, state: &mut GroupRead) -> bool;
    fn map(&self, event: Fd) -> Option<Mapping>;
    fn limits(&self) -> Limits;
    /// The calling thread.
    fn thread(&self) -> ThreadId;
    /// Every thread of the process.
    fn threads(&self) -> Option<List<ThreadId>>;

    /// Does a known amount of arithmetic. It is here so that a fake PMU can count it.
    fn run_known_flops(&self) -> Flops {
        known_flops::run()
    }
}
