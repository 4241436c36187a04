//! The x86 `rdpmc` path, on a page that the test writes.
#![allow(unsafe_code)]

use std::sync::Arc;

use super::fake::FakePage;
use super::trap::{IMAGINARY, PREEMPTION, set_register};
use super::*;
use crate::source::SlowReads;
use crate::source::perf::page::{CAN_READ_REGISTER, CAN_TELL_TIME, Edge, Head, Page};
use crate::source::perf::registers::{self, Readable};

fn memory(change: impl FnOnce(&mut Head)) -> Arc<FakePage> {
    let capabilities = CAN_READ_REGISTER | CAN_TELL_TIME;
    let mut head = Head { index: IMAGINARY + 1, pmc_width: 48, capabilities, ..Head::default() };
    change(&mut head);
    Arc::new(FakePage(head.into()))
}

fn page(change: impl FnOnce(&mut Head)) -> Page {
    Page::new(memory(change).map(), Readable::on(None))
}

#[test]
fn a_page_stays_mapped_until_its_last_handle_is_gone() {
    let memory = memory(|head| (head.index, head.offset) = (0, 42));
    let first = Page::new(memory.map(), Readable::on(None));
    let second = first.clone();
    drop(first);
    assert_eq!((Arc::strong_count(&memory), second.view().stopped()), (2, Some((42, 0))));
    drop(second);
    assert_eq!(Arc::strong_count(&memory), 1);
}

#[test]
fn intels_metrics_register_is_not_taken_for_a_count() {
    assert_eq!(page(|head| head.index = (1 << 29) + 1).view().count(), None);
}

#[test]
fn the_register_is_sign_extended_from_its_width() {
    assert!(trap::set());
    set_register(IMAGINARY, 100_u64.wrapping_neg());
    assert_eq!(page(|head| head.offset = 1000).view().count(), Some(900));
    set_register(IMAGINARY, 1 << 39);
    assert_eq!(page(|_| {}).view().count(), Some(1 << 39));
    assert_eq!(
        page(|head| (head.pmc_width, head.offset) = (40, 1 << 40)).view().count(),
        Some(1 << 39)
    );
}

#[test]
fn a_read_starts_again_when_the_counter_moves_under_it() {
    assert!(trap::set());
    let memory = memory(|head| head.offset = 1000);
    let page = Page::new(memory.map(), Readable::on(None));
    set_register(IMAGINARY, 1);
    set_register(IMAGINARY + 2, 7);
    let rewrite = |index| {
        let memory = memory.clone();
        PREEMPTION.set(Some(Box::new(move || {
            // SAFETY: the head is live, and the read that this interrupts holds no reference.
            let head = unsafe { &mut *memory.0.get() };
            (head.lock, head.index, head.offset) = (head.lock + 2, index, 5000);
        })));
    };
    rewrite(IMAGINARY + 3);
    assert_eq!(page.view().count(), Some(5007));
    rewrite(0);
    assert_eq!(page.view().count(), None);
}

#[test]
fn index_0_reads_no_register() {
    let page = page(|head| (head.index, head.offset, head.time_running) = (0, 42, 7));
    assert_eq!((page.view().count(), page.view().stopped()), (None, Some((42, 7))));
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
    let times =
        page.view().timed(page.view().timebase().unwrap(), Edge::End, |_| Some(())).unwrap();
    assert_eq!(times.not_counted, 300);
    assert!((5_000_900..=nanoseconds() - written + 900).contains(&times.enabled));
}

#[test]
fn a_page_that_lacks_something_is_not_used() {
    let with = |capabilities| {
        page(|head| (head.capabilities, head.pmc_width) = (capabilities, 32))
            .view()
            .timebase()
            .err()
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
    let scope = rig.begin("r0 A");
    assert!(scope.is_direct);
    rig.scope("r2 r3 r4 r5", 10 * MILLISECOND);
    assert!(rig.counters.is_multiplexed());
    assert_eq!(rig.end(scope), [10, 110].map(|n| Value { count: n * MILLISECOND, share: 0.5 }));
    assert!(rig.counters.in_use().is_empty());
}

#[test]
fn a_weighted_sum_of_five_events_is_read_the_quick_way() {
    assert!(trap::set());
    let xeon = descriptions::sapphire_rapids();
    assert!(Rig::new(xeon.cpu(), xeon.machine).begin("").is_direct);
}
