//! Stand-ins that do nothing, for builds without the runtime. They need neither `std` nor a heap.

mod allocator;
mod counter;
mod event;

pub use allocator::CountingAllocator;
pub use counter::Counter;
pub use event::{Event, TypedEvent, events};

pub use crate::expansion::IdleGuard as Guard;

/// Prints nothing, since nothing is recorded.
#[inline(always)]
pub fn report() {}

/// Prints nothing, since nothing is recorded.
#[inline(always)]
pub fn report_at_exit() {}

/// Does nothing, since nothing is recorded.
#[inline(always)]
pub fn reset() {}

/// The scopes that were open where [`current`] was called: none.
#[derive(Clone, Copy, Debug)]
pub struct Parent(());

/// A parent for work on other threads, which records nothing.
#[inline(always)]
pub fn current() -> Parent {
    Parent(())
}

impl Parent {
    /// A guard that does nothing.
    #[inline(always)]
    pub fn enter(self) -> Guard {
        Guard::NEW
    }
}

pub(crate) mod private {
    pub use hwc_macros::{idle_count_events as count_events, idle_scope as scope};

    /// A primitive integer or float, or a reference to one.
    #[diagnostic::on_unimplemented(
        message = "`flops` and `bytes` take an integer or a float, not `{Self}`",
        label = "not a number"
    )]
    pub trait Number: Copy {}

    macro_rules! numbers {
        ($($number:ty)*) => {$(
            #[diagnostic::do_not_recommend]
            impl Number for $number {}
        )*};
    }

    numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

    #[diagnostic::do_not_recommend]
    impl<N: Number> Number for &N {}

    /// Checks the type of a declared amount.
    #[inline(always)]
    pub fn number<N: Number>(_: N) {}
}
