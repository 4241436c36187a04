//! Linking hwc leaves type inference as it was. Compiling this file is the test.
//!
//! The compiler infers a type from a trait's only fitting impl, so one more impl for a type of
//! std's, in any crate that hwc links, breaks code that never names hwc. Only crates that are named
//! get loaded, so this file must name no other.
#![allow(clippy::all)]

use std::borrow::{Borrow, Cow};

macro_rules! comparisons {
    ($($ty:ty),*) => {$(
        assert_eq!(Vec::<$ty>::new(), vec![]);
        assert_eq!(Vec::<$ty>::new(), []);
        assert!(<$ty>::default() == Default::default());
        assert!(<$ty>::default() <= Default::default());
    )*};
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        assert!(<$ty>::MIN < true.into());
        assert_eq!(7 as $ty, "7".parse().unwrap());
        assert_eq!(2 as $ty, [1 as $ty, 1].iter().sum());
        assert_eq!(3 as $ty, 3_i64.try_into().unwrap());
    )*};
}

#[test]
#[hwc::count_events]
fn types_are_inferred_from_std_s_only_impl() {
    comparisons!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
    comparisons!(bool, char, (), Option<u8>, Box<str>, std::time::Duration);
    integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

    let (text, bytes) = (String::from("a"), vec![1_u8]);
    assert_eq!((text.clone() + &text).len(), 2);
    assert_eq!(Cow::from(&*text).as_ref().len(), 1);
    assert_eq!(Box::<[u8]>::from(&*bytes).as_ref().len(), 1);
    assert_eq!(bytes[..].as_ref().len(), 1);
    assert_eq!(text[..].borrow().len(), 1);
    hwc::reset();
}
