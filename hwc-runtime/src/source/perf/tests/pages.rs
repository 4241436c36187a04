//! The x86 `rdpmc` path, on a page that the test writes.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::trap::{IMAGINARY, PREEMPTION, set_register};
use super::*;
use crate::source::SlowReads;
use crate::source::perf::page::{CAN_READ_REGISTER, CAN_TELL_TIME, Head, Page};
use crate::source::perf::registers;

fn page(change: impl FnOnce(&mut Head)) -> Page {
    let capabilities = CAN_READ_REGISTER | CAN_TELL_TIME;
    let mut head = Head { index: IMAGINARY + 1, pmc_width: 48, capabilities, ..Head::default() };
    change(&mut head);
    // SAFETY: the head is never freed.
    unsafe { Page::new(NonNull::from(Box::leak(Box::new(head)))) }
}

#[test]
fn the_register_is_sign_extended_from_its_width() {
    assert!(trap::set());
    set_register(IMAGINARY, 100_u64.wrapping_neg());
    assert_eq!(page(|head| head.offset = 1000).count(), Some(900));
    set_register(IMAGINARY, 1 << 39);
    assert_eq!(page(|_| {}).count(), Some(1 << 39));
    assert_eq!(page(|head| (head.pmc_width, head.offset) = (40, 1 << 40)).count(), Some(1 << 39));
}

#[test]
fn a_read_starts_again_when_the_counter_moves_under_it() {
    assert!(trap::set());
    let page = page(|head| head.offset = 1000);
    set_register(IMAGINARY, 1);
    set_register(IMAGINARY + 2, 7);
    let rewrite = move |index| {
        PREEMPTION.set(Some(Box::new(move || {
            // SAFETY: the head is live, and the read that this interrupts holds no reference.
            let head = unsafe { page.head().as_mut() };
            (head.lock, head.index, head.offset) = (head.lock + 2, index, 5000);
        })));
    };
    rewrite(IMAGINARY + 3);
    assert_eq!(page.count(), Some(5007));
    rewrite(0);
    assert_eq!(page.count(), None);
}

#[test]
fn index_0_reads_no_register() {
    let page = page(|head| (head.index, head.offset, head.time_running) = (0, 42, 7));
    assert_eq!((page.count(), page.resting()), (None, Some((42, 7))));
}

#[test]
fn a_stale_page_gives_the_present_time() {
    assert!(trap::set());
    let nanoseconds = || (u128::from(registers::timestamp()) * 3 / 8) as u64;
    let written = nanoseconds() - 5_000_000;
    let page = page(|head| {
        (head.time_mult, head.time_shift) = (3 << 28, 31);
        (head.time_enabled, head.time_running) = (900, 600);
        head.time_offset = written.wrapping_neg();
    });
    let (_, times) =
        page.timed(page.timebase().unwrap(), Edge::End, |count, _| Some(count)).unwrap();
    assert_eq!(times.lost, 300);
    assert!((5_000_900..=nanoseconds() - written + 900).contains(&times.enabled));
}

#[test]
fn a_page_that_lacks_something_is_not_used() {
    let with = |capabilities| {
        page(|head| (head.capabilities, head.pmc_width) = (capabilities, 32)).timebase().err()
    };
    assert_eq!(with(CAN_TELL_TIME), Some(SlowReads::Forbidden));
    assert_eq!(with(CAN_READ_REGISTER), Some(SlowReads::NoClock));
}

#[test]
fn a_scope_may_begin_directly_and_end_the_other_way() {
    assert!(trap::set());
    let mut machine = Machine::with_counters(4);
    machine.has_pages = true;
    let mut rig = Rig::new(plain_cpu("A=2*r1+r6"), machine);
    let scope = rig.begin("cycles A");
    assert!(rig.counters.handle::<DIRECT>(scope.id).is_some());
    rig.scope("r2 r3 r4 r5", 10 * MILLISECOND);
    assert!(rig.counters.handle::<DIRECT>(scope.id).is_none(), "its counters are taking turns");
    assert_eq!(rig.end(scope), [10, 110].map(|n| Value { count: n * MILLISECOND, share: 0.5 }));
    assert!(rig.counters.in_use().is_empty());
}
