//! Every shape of plain function compiles and behaves as it did.

use std::cell::RefCell;
use std::num::ParseIntError;
use std::panic::{Location, catch_unwind};
use std::pin::Pin;

use hwc::count_events;

use crate::observe::{Drops, ENABLED, Noisy, assert_calls, category};

#[test]
fn a_mutable_borrow_is_returned() {
    #[count_events(name = "pick")]
    #[expect(clippy::needless_lifetimes, clippy::ptr_arg)]
    fn pick<'a>(v: &'a mut Vec<u8>) -> &'a mut u8 {
        &mut v[1]
    }
    let mut v = vec![1, 2];
    *pick(&mut v) = 7;
    assert_eq!(v, [1, 7]);
    assert_calls("pick", 1);
}

#[test]
fn an_opaque_type_is_returned() {
    #[count_events(name = "evens")]
    fn evens(below: u32) -> impl Iterator<Item = u32> {
        (0..below).step_by(2)
    }
    assert_eq!(evens(7).sum::<u32>(), 12);
    assert_calls("evens", 1);
}

#[test]
fn a_function_that_never_returns_panics_through_its_scope() {
    #[count_events(name = "give up")]
    fn give_up() -> ! {
        std::panic::resume_unwind(Box::new(5_u8))
    }
    assert_eq!(catch_unwind(give_up).err().unwrap().downcast_ref(), Some(&5_u8));
    assert_calls("give up", 1);
}

#[test]
fn arguments_keep_their_patterns_and_mut() {
    #[count_events(name = "patterns", flops = a + b)]
    fn add((a, b): (u8, u8), &[c, ..]: &[u8; 9], mut sum: u8, _: ()) -> u8 {
        sum += a + b + c;
        sum
    }
    assert_eq!(add((1, 2), &[3; 9], 4, ()), 10);
    assert_calls("patterns", 1);
}

#[test]
fn self_may_be_pinned() {
    struct Cell(u8);
    impl Cell {
        #[count_events(name = "pinned", flops = self.0)]
        fn bump(mut self: Pin<&mut Self>) {
            self.0 += 1;
        }
    }
    let mut cell = Cell(1);
    Pin::new(&mut cell).bump();
    assert_eq!(cell.0, 2);
    assert_calls("pinned", 1);
}

#[test]
fn inner_attributes_and_leading_items_stay_first() {
    #[count_events(name = "inner attribute", flops = TWO)]
    fn two() -> u8 {
        //! Inner documentation.
        #![allow(unused_variables)]
        use std::convert::{identity, identity as same};
        const TWO: u8 = if 1 < 2 { 2 } else { 0 };
        struct Unit;
        impl Unit {
            const fn get() -> u8 {
                TWO
            }
        }
        let spare = 1;
        same(identity(Unit::get()))
    }
    assert_eq!(two(), 2);
    assert_calls("inner attribute", 1);
}

#[test]
fn the_caller_is_still_tracked() {
    #[count_events(name = "tracked")]
    #[track_caller]
    fn caller_line() -> u32 {
        Location::caller().line()
    }
    assert_eq!(caller_line(), line!());
    assert_calls("tracked", 1);
}

#[test]
fn the_profile_has_the_function_s_line() {
    const LINE: u32 = line!() + 2;
    #[count_events(name = "located")]
    fn located() {}
    located();
    let expected = ENABLED.then(|| format!("{}:{LINE}", file!()));
    assert_eq!(category("located")["location"].as_str(), expected.as_deref());
}

#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[allow(unsafe_code)]
fn target_features_still_apply() {
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "sse2"))]
    #[cfg_attr(target_arch = "aarch64", target_feature(enable = "neon"))]
    fn needs_feature() -> u8 {
        4
    }
    #[count_events(name = "vector")]
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "sse2"))]
    #[cfg_attr(target_arch = "aarch64", target_feature(enable = "neon"))]
    fn has_feature() -> u8 {
        // Safe only from a function that has the feature.
        needs_feature()
    }
    // SAFETY: every CPU of the architecture has the feature.
    assert_eq!(unsafe { has_feature() }, 4);
    assert_calls("vector", 1);
}

#[test]
#[allow(unsafe_code)]
fn an_unsafe_c_function_keeps_its_type() {
    #[count_events(name = "from C")]
    unsafe extern "C" fn read(from: *const u8) -> u8 {
        // SAFETY: the caller's promise.
        unsafe { *from }
    }
    let pointer: unsafe extern "C" fn(*const u8) -> u8 = read;
    let nine = 9;
    // SAFETY: it points to a live byte.
    assert_eq!(unsafe { pointer(&raw const nine) }, 9);
    assert_calls("from C", 1);
}

#[count_events(name = "above test")]
#[test]
fn it_goes_above_test() {
    assert_eq!(category("above test")["open"].as_u64(), ENABLED.then_some(1));
}

#[test]
#[count_events(name = "below test")]
fn it_goes_below_test() {
    assert_eq!(category("below test")["open"].as_u64(), ENABLED.then_some(1));
}

#[test]
fn early_return_and_question_mark_end_the_scope() {
    #[count_events(name = "exits")]
    fn parse(text: &str) -> Result<u8, ParseIntError> {
        if text.is_empty() {
            return Ok(0);
        }
        Ok(text.parse::<u8>()? + 1)
    }
    assert_eq!([parse("").ok(), parse("x").ok(), parse("1").ok()], [Some(0), None, Some(2)]);
    assert_calls("exits", 3);
}

#[test]
fn a_tail_temporary_may_borrow_an_argument() {
    #[count_events(name = "tail")]
    #[expect(clippy::needless_pass_by_value)]
    fn length(cell: RefCell<String>) -> usize {
        cell.borrow().len()
    }
    assert_eq!(length(RefCell::new("abc".into())), 3);
    assert_calls("tail", 1);
}

#[test]
fn the_tail_coerces_to_the_return_type_or_diverges() {
    #[count_events]
    mod tails {
        type Step = fn(u8) -> u8;
        type Slice<'a> = &'a [u8];
        pub fn step(up: bool) -> Step {
            if up { |x| x + 1 } else { |x| x - 1 }
        }
        pub fn slice(array: &[u8; 2]) -> Slice<'_> {
            array
        }
        pub fn first_square_above(limit: u8) -> u8 {
            let mut root = 0;
            loop {
                root += 1;
                if root * root > limit {
                    return root * root;
                }
            }
        }
    }
    assert_eq!(tails::step(false)(tails::first_square_above(tails::slice(&[5, 0])[0])), 8);
}

#[test]
fn everything_drops_in_the_same_order() {
    macro_rules! order {
        ($(#[$attribute:meta])*) => {{
            $(#[$attribute])*
            #[allow(clippy::needless_pass_by_value)]
            fn run(first: Noisy, _: Noisy, (_left, _): (Noisy, Noisy), _last: Noisy) -> usize {
                let _local = first.another("local");
                first.another("temporary").size()
            }
            Drops::during(|d| {
                run(d.value("first"), d.value("_"), (d.value("left"), d.value("right")), d.value("last"));
            })
        }};
    }
    assert_eq!(order!(#[count_events(name = "drops")]), order!());
    assert_eq!(order!().len(), 7);
    assert_calls("drops", 1);
}

#[test]
fn it_works_on_fragments_of_macro_rules() {
    macro_rules! from_parts {
        ($visibility:vis $name:ident($argument:ident: $ty:ty) $body:block, $label:literal, $flops:expr) => {
            #[count_events(name = $label, flops = 2 * $flops)]
            $visibility fn $name($argument: $ty) -> $ty $body
        };
    }
    macro_rules! whole {
        ($item:item) => {
            #[count_events(name = "whole item")]
            $item
        };
    }
    from_parts!(pub(crate) double(n: u8) { n * 2 }, "from parts", n + 1);
    whole! { #[inline] fn three() -> u8 { 3 } }
    assert_eq!(double(three()), 6);
    crate::observe::assert_total("from parts", "DECLARED_FLOPS", 8.0);
    assert_calls("whole item", 1);
}

#[test]
fn recursion_and_generics_share_one_category() {
    #[count_events(name = "generic")]
    fn depth<T: Default, const N: usize>(levels: usize) -> usize {
        let _value = T::default();
        if levels == 0 { N } else { 1 + depth::<T, N>(levels - 1) }
    }
    assert_eq!(depth::<u8, 1>(2) + depth::<String, 2>(0), 5);
    assert_calls("generic", 4);
}

#[test]
fn events_and_sampling_reach_the_profile() {
    const PERIOD: u32 = 10;
    #[count_events(ALLOCATIONS, hwc::events::PAPI_BR_INS, "r01c7", name = "events")]
    fn events() {}
    #[count_events(WALL_TIME, name = "sampled", sample = PERIOD)]
    fn sampled() {}

    events();
    (0..100).for_each(|_| sampled());
    for event in ["WALL_TIME", "ALLOCATIONS", "PAPI_BR_INS", "r01c7"] {
        assert_eq!(category("events")["metrics"][event].is_object(), ENABLED, "{event}");
    }
    assert_calls("sampled", 100);
    assert_eq!(category("sampled")["metrics"]["WALL_TIME"]["status"] == "sampled", ENABLED);
}
