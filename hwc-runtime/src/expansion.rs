//! What the code that the macros write calls, besides its site.

use std::hint::black_box;
use std::marker::PhantomData;

use crate::event::{Event, TypedEvent};

/// The event that a bare name stands for.
pub const fn event<E: TypedEvent>(_: E) -> Event {
    E::EVENT
}

/// Checks the `N` of `sample = N` while the user's crate is compiled.
pub const fn sample(period: u32) -> u32 {
    assert!(period > 0, "`sample` must be at least 1");
    period
}

/// A value that can name a scope.
#[diagnostic::on_unimplemented(
    message = "a scope's name must be a string, not `{Self}`",
    label = "not a string",
    note = "`format!` makes one"
)]
pub trait ScopeName {
    /// The name.
    fn scope_name(&self) -> &str;
}

#[diagnostic::do_not_recommend]
impl<S: AsRef<str> + ?Sized> ScopeName for S {
    #[inline(always)]
    fn scope_name(&self) -> &str {
        self.as_ref()
    }
}

/// Borrows a name made at run time.
#[inline(always)]
pub fn name<S: ScopeName + ?Sized>(name: &S) -> &str {
    name.scope_name()
}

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

/// Stands where a scope's guard would without the `enabled` feature. Like the guard it is not
/// `Send`, so that switching the feature on cannot break a build.
pub struct IdleGuard(PhantomData<*const ()>);

impl IdleGuard {
    /// A guard that does nothing.
    pub const NEW: Self = Self(PhantomData);
}

// A value with no destructor would not be held across an `.await`.
impl Drop for IdleGuard {
    #[inline(always)]
    fn drop(&mut self) {}
}
