//! The real kernel.
#![allow(unsafe_code)]

use std::mem::offset_of;
use std::ptr::{self, NonNull};

use perf_event_open_sys::{bindings, ioctls, perf_event_open};

use super::fork;
use super::kernel::{Code, Fd, GroupRead, Kernel, Limits, Role, Target, ThreadId};
use super::mapping::Mapping;
use super::page::Head;
use crate::event::perf_type;
use crate::event::sysfs::{Files, Host};
use crate::heap::{self, List};
use crate::source::Unavailable;

const _: () = {
    type Theirs = bindings::perf_event_mmap_page;
    assert!(offset_of!(Head, lock) == offset_of!(Theirs, lock));
    assert!(offset_of!(Head, time_running) == offset_of!(Theirs, time_running));
    assert!(offset_of!(Head, pmc_width) == offset_of!(Theirs, pmc_width));
    assert!(offset_of!(Head, time_offset) == offset_of!(Theirs, time_offset));
};

/// The bit of `config1` that asks Arm's PMU driver for reads from user space.
const ARM_USER_READS: u64 = 1 << 1;

pub struct Linux;

impl Kernel for Linux {
    fn open(&self, code: Code, role: Role, of: Target, lowest: Fd) -> Result<Fd, Unavailable> {
        let event = match open(code, role, of) {
            Ok(event) => Ok(move_up(event, lowest)),
            // The program has used all of its own descriptors, but there may be room above them.
            Err(libc::EMFILE) => with_hard_limit(|| open(code, role, of)),
            Err(errno) => Err(errno),
        };
        event.map_err(|errno| cause(errno, code, role, paranoid_level))
    }

    fn close(&self, event: Fd) {
        // SAFETY: the caller owns the descriptor, and forgets it.
        unsafe { libc::close(event) };
    }

    fn switch(&self, leader: Fd, on: bool) {
        // SAFETY: neither request touches memory.
        unsafe { if on { ioctls::ENABLE(leader, 0) } else { ioctls::DISABLE(leader, 0) } };
    }

    fn read(&self, leader: Fd, state: &mut GroupRead) -> bool {
        let errno = errno::errno();
        // libc's `read` runs more instructions once a second thread exists, which would undo the
        // calibration of a scope's cost.
        // SAFETY: the kernel writes integers, within the length given.
        let length = unsafe {
            libc::syscall(libc::SYS_read, leader, ptr::from_mut(state), size_of::<GroupRead>())
        };
        if length < 0 {
            errno::set_errno(errno);
        }
        length > 0 && !fork::is_cut_off()
    }

    fn map(&self, event: Fd) -> Option<Mapping> {
        let head = map_page(ptr::null_mut(), libc::MAP_SHARED, event)?;
        // SAFETY: the page was just mapped, and nothing else unmaps it.
        Some(unsafe { Mapping::new(head, unmap_page) })
    }

    fn limits(&self) -> Limits {
        let limit = swap_limit(None).unwrap_or(libc::rlimit { rlim_cur: 1024, rlim_max: 1024 });
        let size = |limit: libc::rlim_t| limit.try_into().unwrap_or(usize::MAX);
        Limits { soft: size(limit.rlim_cur), hard: size(limit.rlim_max) }
    }

    fn thread(&self) -> ThreadId {
        // SAFETY: the call takes no argument.
        unsafe { libc::syscall(libc::SYS_gettid) as ThreadId }
    }

    fn threads(&self) -> Option<List<ThreadId>> {
        let mut threads = heap::list();
        let is_whole = Host.list("/proc/self/task", &mut |name| threads.extend(name.parse().ok()));
        // A /proc that was mounted for another PID namespace has other numbers.
        (is_whole && threads.contains(&self.thread())).then_some(threads)
    }
}

/// Calls `perf_event_open`, and gives the descriptor or `errno`.
fn open(code: Code, role: Role, of: Target) -> Result<Fd, i32> {
    let mut attr = bindings::perf_event_attr {
        type_: code.perf_type,
        size: size_of::<bindings::perf_event_attr>() as u32,
        config: code.config,
        read_format: u64::from(
            bindings::PERF_FORMAT_GROUP
                | bindings::PERF_FORMAT_TOTAL_TIME_ENABLED
                | bindings::PERF_FORMAT_TOTAL_TIME_RUNNING,
        ),
        ..Default::default()
    };
    let leader = if let Role::MemberOf(leader) = role { Some(leader) } else { None };
    attr.set_disabled(leader.is_none().into());
    attr.set_pinned((role == Role::PinnedLeader).into());
    attr.set_exclude_kernel((!code.needs_kernel).into());
    attr.set_exclude_hv(1);
    // Apple's PMU driver accepts nothing without it.
    attr.set_exclude_guest(1);
    let call = |attr: &mut bindings::perf_event_attr, thread| {
        let flags = bindings::PERF_FLAG_FD_CLOEXEC.into();
        // SAFETY: `attr` is initialised, and as long as it says.
        match unsafe { perf_event_open(attr, thread, -1, leader.unwrap_or(-1), flags) } {
            ..0 => Err(errno::errno().0),
            event => Ok(event),
        }
    };
    let Target::ThreadAndItsChildren(thread) = of else {
        if cfg!(target_arch = "aarch64") && code.perf_type != perf_type::SOFTWARE {
            attr.__bindgen_anon_3.config1 = ARM_USER_READS;
        }
        return call(&mut attr, 0);
    };
    attr.set_inherit(1);
    attr.set_inherit_thread(1);
    match call(&mut attr, thread) {
        // Before Linux 5.13, child processes cannot be kept from inheriting the event too.
        Err(libc::EINVAL) => {
            attr.set_inherit_thread(0);
            call(&mut attr, thread)
        }
        outcome => outcome,
    }
}

/// Renumbers a descriptor to at least `lowest`, if that can be done.
fn move_up(event: Fd, lowest: Fd) -> Fd {
    // SAFETY: the descriptor is open, and the request touches no memory.
    let copy = || unsafe { libc::fcntl(event, libc::F_DUPFD_CLOEXEC, lowest) };
    let moved = Some(copy()).filter(|&moved| moved >= 0).unwrap_or_else(|| with_hard_limit(copy));
    if moved < 0 {
        return event;
    }
    Linux.close(event);
    moved
}

/// Runs `work` with the soft limit on descriptors raised to the hard one. A descriptor stays valid
/// when the limit falls below it again, so the program and its children keep the limit they had.
fn with_hard_limit<T>(work: impl FnOnce() -> T) -> T {
    let raised = swap_limit(None).map(|old| libc::rlimit { rlim_cur: old.rlim_max, ..old });
    let before = raised.and_then(|raised| swap_limit(Some(raised)));
    let outcome = work();
    if let (Some(raised), Some(before)) = (raised, before)
        && let Some(found) = swap_limit(Some(before))
        && found.rlim_cur != raised.rlim_cur
    {
        // Another thread has set a limit of its own meanwhile.
        swap_limit(Some(found));
    }
    outcome
}

/// Sets the limits on descriptors, if new ones are given, and gives the old ones.
fn swap_limit(new: Option<libc::rlimit>) -> Option<libc::rlimit> {
    let mut old = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    let new = new.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: one pointer is null or valid for reading, and the other is valid for writing.
    (unsafe { libc::prlimit(0, libc::RLIMIT_NOFILE, new, &raw mut old) } == 0).then_some(old)
}

/// Maps one page for reading, at `hint` if that address is free.
fn map_page(hint: *mut Head, flags: libc::c_int, file: Fd) -> Option<NonNull<Head>> {
    // SAFETY: without MAP_FIXED a new mapping overlaps nothing. Its length is rounded up to a page.
    let start =
        unsafe { libc::mmap(hint.cast(), size_of::<Head>(), libc::PROT_READ, flags, file, 0) };
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
}

/// # Safety
/// The page must have come from [`map_page`], and must not be read again.
unsafe fn unmap_page(head: NonNull<Head>) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(head.as_ptr().cast(), size_of::<Head>()) };
}

/// In a forked child, puts zeros where this thread's pages were, and says whether it had any. The
/// kernel does not copy an event's page into a child, and a page of zeros names no register.
///
/// Any fork may come from a signal handler whose thread was just about to read its counters.
pub fn blank_pages() -> bool {
    for address in Mapping::addresses() {
        let blank = map_page(address.as_ptr(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1);
        if let Some(elsewhere) = blank.filter(|&blank| blank != address) {
            // SAFETY: the page was just mapped, and nothing knows of it.
            unsafe { unmap_page(elsewhere) };
        }
    }
    Mapping::addresses().next().is_some()
}

/// In the child of a fork that interrupted hwc: lets a read that was under way run to its end and
/// fail. It takes no lock, since the interrupted code or a thread that is gone may hold any.
pub fn forked_while_busy() {
    fork::cut_off();
    let errno = errno::errno();
    if !blank_pages() {
        return;
    }
    // The read may have loaded a register's index already. Using it would trap, unless this process
    // too has an event that is mapped and running.
    let cycles = Code { perf_type: perf_type::HARDWARE, config: 0, needs_kernel: false };
    if let Ok(event) = open(cycles, Role::PinnedLeader, Target::CallingThread) {
        map_page(ptr::null_mut(), libc::MAP_SHARED, event);
        Linux.switch(event, true);
        // The mapping keeps the event alive.
        Linux.close(event);
    }
    errno::set_errno(errno);
}

/// Blocks the calling thread's signals while it lives, and then restores `errno` too.
pub struct BlockedSignals {
    /// The kernel's own form of the mask, which unlike libc's takes little stack.
    before: u64,
    errno: errno::Errno,
}

impl BlockedSignals {
    pub fn new() -> BlockedSignals {
        // A thread that raises one of these while it is blocked is killed.
        let faults = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS];
        let all = faults.iter().fold(u64::MAX, |all, signal| all & !(1 << (signal - 1)));
        BlockedSignals { errno: errno::errno(), before: change_mask(libc::SIG_BLOCK, all) }
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        change_mask(libc::SIG_SETMASK, self.before);
        errno::set_errno(self.errno);
    }
}

fn change_mask(how: libc::c_int, mask: u64) -> u64 {
    let mut before = 0_u64;
    // Miri has no signals.
    if cfg!(miri) {
        return before;
    }
    // SAFETY: both pointers are valid for the length given.
    unsafe {
        libc::syscall(
            libc::SYS_rt_sigprocmask,
            how,
            &raw const mask,
            &raw mut before,
            size_of::<u64>(),
        )
    };
    before
}

/// `None` on a kernel without perf_event.
fn paranoid_level() -> Option<i32> {
    let mut text = [0; 16];
    let length = Host.read("/proc/sys/kernel/perf_event_paranoid", &mut text)?;
    str::from_utf8(&text[..length]).ok()?.trim().parse().ok()
}

/// What it means that `perf_event_open` gave `errno`.
fn cause(errno: i32, code: Code, role: Role, paranoid: impl Fn() -> Option<i32>) -> Unavailable {
    let needed = if code.needs_kernel { 1 } else { 2 };
    match errno {
        libc::EACCES => match paranoid() {
            Some(level) if level > needed => Unavailable::Paranoid { level, needed },
            _ => Unavailable::Filtered,
        },
        libc::ENOSYS if paranoid().is_none() => Unavailable::NoPerfEvents,
        libc::EPERM | libc::ENOSYS => Unavailable::Filtered,
        libc::EINVAL | libc::ENOSPC if matches!(role, Role::MemberOf(_)) => Unavailable::DoNotFit,
        libc::ENOENT | libc::ENODEV | libc::ENXIO | libc::EOPNOTSUPP | libc::EINVAL => {
            Unavailable::NotOffered
        }
        libc::EMFILE | libc::ENFILE => Unavailable::NoDescriptors,
        libc::ESRCH => Unavailable::ThreadsKeepChanging,
        libc::EBUSY => Unavailable::NeverRuns,
        _ => Unavailable::Kernel(errno),
    }
}

#[test]
fn each_errno_gets_its_cause() {
    use Unavailable::*;
    let cause = |errno, needs_kernel, role, paranoid| {
        cause(errno, Code { perf_type: 0, config: 0, needs_kernel }, role, || paranoid)
    };
    let leader = |errno, paranoid| cause(errno, false, Role::Leader, paranoid);
    assert_eq!(leader(libc::EACCES, Some(4)), Paranoid { level: 4, needed: 2 });
    assert_eq!(cause(libc::EACCES, true, Role::Leader, Some(2)), Paranoid { level: 2, needed: 1 });
    assert_eq!(leader(libc::EACCES, Some(2)), Filtered);
    assert_eq!(leader(libc::EPERM, Some(3)), Filtered);
    assert_eq!(leader(libc::ENOSYS, Some(2)), Filtered);
    assert_eq!(leader(libc::ENOSYS, None), NoPerfEvents);
    assert_eq!(leader(libc::EINVAL, Some(2)), NotOffered);
    assert_eq!(cause(libc::EINVAL, false, Role::MemberOf(3), Some(2)), DoNotFit);
    assert_eq!(leader(libc::EMFILE, Some(2)), NoDescriptors);
    assert_eq!(leader(libc::ENOMEM, Some(2)), Kernel(libc::ENOMEM));
}
