//! The real kernel.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::Read;
use std::mem::offset_of;
use std::ptr::{self, NonNull};

use perf_event_open_sys::{bindings, ioctls, perf_event_open};

use super::kernel::{Code, Fd, Kernel, Reading, Role};
use super::page::{Head, Page};
use crate::event::perf_type;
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
    fn open(&self, code: Code, role: Role) -> Result<Fd, Unavailable> {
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
        if cfg!(target_arch = "aarch64") && code.perf_type != perf_type::SOFTWARE {
            attr.__bindgen_anon_3.config1 = ARM_USER_READS;
        }
        let flags = bindings::PERF_FLAG_FD_CLOEXEC.into();
        // SAFETY: `attr` is initialised, and as long as it says.
        match unsafe { perf_event_open(&raw mut attr, 0, -1, leader.unwrap_or(-1), flags) } {
            ..0 => Err(cause(errno::errno().0, code, role, paranoid_level)),
            counter => Ok(counter),
        }
    }

    fn close(&self, counter: Fd) {
        // SAFETY: the caller owns the descriptor, and forgets it.
        unsafe { libc::close(counter) };
    }

    fn switch(&self, leader: Fd, on: bool) {
        // SAFETY: neither request touches memory.
        unsafe { if on { ioctls::ENABLE(leader, 0) } else { ioctls::DISABLE(leader, 0) } };
    }

    fn read(&self, leader: Fd, reading: &mut Reading) -> bool {
        let errno = errno::errno();
        // libc's `read` runs more instructions once a second thread exists, which would undo the
        // calibration of a scope's cost.
        // SAFETY: the kernel writes integers, within the length given.
        let length = unsafe {
            libc::syscall(libc::SYS_read, leader, ptr::from_mut(reading), size_of::<Reading>())
        };
        if length < 0 {
            errno::set_errno(errno);
        }
        length > 0
    }

    fn map(&self, counter: Fd) -> Option<Page> {
        // SAFETY: a new mapping overlaps nothing. Its length is rounded up to one page.
        let start = unsafe {
            let length = size_of::<Head>();
            libc::mmap(ptr::null_mut(), length, libc::PROT_READ, libc::MAP_SHARED, counter, 0)
        };
        let head = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)?;
        // SAFETY: it stays mapped until its group closes, which unbinds every reader first.
        Some(unsafe { Page::new(head) })
    }

    fn unmap(&self, page: Page) {
        // SAFETY: the page came from `map`, and no copy of it is read again.
        unsafe { libc::munmap(page.head().as_ptr().cast(), size_of::<Head>()) };
    }

    fn descriptor_limit(&self) -> usize {
        let mut limit = libc::rlimit { rlim_cur: 1024, rlim_max: 1024 };
        // SAFETY: the pointer is valid for writing.
        unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit) };
        limit.rlim_cur.try_into().unwrap_or(usize::MAX)
    }

    #[allow(clippy::useless_conversion, reason = "a C long is narrower on 32-bit targets")]
    fn thread(&self) -> i64 {
        // SAFETY: the call takes no argument.
        unsafe { libc::syscall(libc::SYS_gettid) }.into()
    }
}

/// `None` on a kernel without perf_event.
fn paranoid_level() -> Option<i32> {
    let mut text = [0; 16];
    let length = File::open("/proc/sys/kernel/perf_event_paranoid").ok()?.read(&mut text).ok()?;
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
