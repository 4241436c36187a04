//! The values that `flops = ..` and `bytes = ..` take.

/// A primitive integer or float, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "`flops` and `bytes` take an integer or a float, not `{Self}`",
    label = "not a number"
)]
pub trait Number: Copy {
    /// The nearest `f64`.
    fn to_f64(self) -> f64;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $number {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

#[diagnostic::do_not_recommend]
impl<N: Number> Number for &N {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        (*self).to_f64()
    }
}

/// Converts a declared amount here, so that no cast, and no lint about one, is in the user's crate.
#[inline(always)]
pub fn number<N: Number>(value: N) -> f64 {
    value.to_f64()
}
