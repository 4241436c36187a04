//! What the code that the macros write calls when it measures, besides its site.

mod hand_over;

use std::hint::black_box;
use std::marker::PhantomData;

pub use hand_over::{HandOver, Ticket, hand_over};

/// Makes the optimiser compute a body's value before its scope ends, where it would otherwise
/// sink pure arithmetic to the value's first use.
///
/// The second argument is where an expansion allows `unreachable_code`, for a block that diverges.
#[inline(always)]
pub fn computed<T>(value: T, (): ()) -> T {
    // A larger value is built in memory, and pinning it would only cost a copy.
    if const { matches!(size_of::<T>(), 1..=512) } {
        black_box(&value);
    }
    value
}

/// Ties an async block's output to the return type of the function around it, so that `?` and
/// coercions in the block work as they did in the function, without the type being named.
pub struct Output<T>(PhantomData<fn() -> T>);

impl<T> Output<T> {
    /// The type is inferred from what is done with [`Output::none`].
    pub const INFERRED: Self = Self(PhantomData);

    /// Never a value: returning what it would hold only tells the compiler its type.
    #[inline(always)]
    pub fn none(self) -> Option<T> {
        None
    }
}

impl<T> Clone for Output<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Output<T> {}

/// Passes `value` to `store`, and gives a null pointer of its type for the caller to coerce.
#[inline(always)]
pub fn keep<T>(value: T, store: impl FnOnce(T)) -> *const T {
    store(value);
    std::ptr::null()
}

/// Takes the inner functions that other macros made out of the path of an item in `function`.
///
/// What is left is the function's path and one more segment, as for an item directly inside it.
pub fn path_in(path: &'static str, module: &str, function: &str) -> &'static str {
    let start = if path.starts_with(module) { module.len() } else { 0 };
    let is_segment = |&at: &usize| {
        let (before, after) = (&path[..at], &path[at + function.len()..]);
        at >= start && before.ends_with("::") && after.starts_with("::")
    };
    let Some(at) = path.rmatch_indices(function).map(|(at, _)| at).find(is_segment) else {
        return path;
    };
    let next = at + function.len() + "::".len();
    path[next..].find("::").map_or(path, |length| &path[..next + length])
}

#[test]
fn only_what_follows_the_function_is_taken_out_of_a_path() {
    for (path, module, expected) in [
        ("app::sum::Here", "app", "app::sum::Here"),
        ("app::sum::sum_avx::{{closure}}::Here", "app", "app::sum::sum_avx"),
        ("app::sum::sum::sum_avx::Here", "app::sum", "app::sum::sum::sum_avx"),
        ("<app::S as app::T>::sum::inner::Here", "app", "<app::S as app::T>::sum::inner"),
        ("app::sum::sum_u8::Here", "app::sum", "app::sum::sum_u8::Here"),
        ("app::checksum::sum_u8::Here", "app", "app::checksum::sum_u8::Here"),
    ] {
        assert_eq!(path_in(path, module, "sum"), expected);
    }
}
