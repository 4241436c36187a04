//! `flops` and `bytes`.

use std::cell::Cell;

use hwc::{count_events, hwc_scope};

use crate::observe::{ENABLED, assert_total};

macro_rules! assert_declares {
    ($($flops:expr => $expected:expr,)*) => {$(
        hwc_scope!(stringify!($flops), WALL_TIME, flops = $flops, {});
        assert_total(stringify!($flops), "DECLARED_FLOPS", $expected);
    )*};
}

#[test]
fn literals_may_be_wider_than_i32() {
    let (large, shift) = (std::hint::black_box(true), 33_u8);
    assert_declares! {
        5_000_000_000 => 5e9,
        2 * 5_000_000_000 => 1e10,
        100_000 * (100_000 + 0x10) => 10_001_600_000.0,
        1 << 40 => 1_099_511_627_776.0,
        1 << shift => 8_589_934_592.0,
        if large { 6_000_000_000 } else { 1 } => 6e9,
        match shift { 0 => 0, 1 => 1, _ => 7_000_000_000 } => 7e9,
    }
}

#[test]
fn any_integer_or_float_and_references_to_them_will_do() {
    let (length, small, wide, single) = (3_usize, 4_i8, 5_u128, 2.0_f32);
    let borrowed = &length;
    assert_declares! {
        2 * length => 6.0,
        5_000_000_000 * wide => 25e9,
        small => 4.0,
        single * 1.5 => 3.0,
        2.5e9 => 2.5e9,
        borrowed => 3.0,
        &borrowed => 3.0,
        2 * borrowed => 6.0,
        [1, 2].iter().map(|n| n * 2).sum::<u16>() => 6.0,
    }
}

#[test]
fn a_variable_s_type_is_still_inferred_from_its_later_use() {
    let mut sum = 0_usize;
    for index in 0..3 {
        hwc_scope!("inferred", flops = 2 * index);
        sum += index;
    }
    assert_eq!(sum, 3);
    assert_total("inferred", "DECLARED_FLOPS", 6.0);
}

#[test]
fn arguments_are_evaluated_once_on_entry_and_only_if_enabled() {
    fn next(count: &Cell<u8>) -> u8 {
        count.replace(count.get() + 1) + 1
    }
    #[count_events(name = format!("evaluated {}", next(count)), flops = next(count), bytes = next(count))]
    fn run(count: &Cell<u8>) -> u8 {
        count.get()
    }
    let count = Cell::new(0);
    assert_eq!([run(&count), count.get()], [if ENABLED { 3 } else { 0 }; 2]);
    assert_total("evaluated 1", "DECLARED_FLOPS", 2.0);
    assert_total("evaluated 1", "DECLARED_BYTES", 3.0);
}

#[test]
fn an_argument_may_leave_the_function() {
    #[count_events(name = "parsed", bytes = size.parse::<u8>().ok()?)]
    fn read(size: &str) -> Option<()> {
        Some(())
    }
    assert_eq!([read("7").is_some(), read("x").is_some()], [true, !ENABLED]);
    assert_total("parsed", "DECLARED_BYTES", 7.0);
}

#[test]
fn an_argument_s_temporaries_are_gone_when_the_body_runs() {
    #[count_events(name = "temporary", flops = values.borrow().len())]
    fn grow(values: &std::cell::RefCell<Vec<u8>>) {
        hwc_scope!("temporary again", flops = values.borrow().len(), {
            values.borrow_mut().push(0);
        });
    }
    grow(&vec![1, 2].into());
    assert_total("temporary", "DECLARED_FLOPS", 2.0);
}
