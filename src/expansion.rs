//! What the code that the macros write calls to have its arguments checked, measuring or not.

use core::marker::PhantomData;

use crate::{Event, TypedEvent};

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

/// Stands where a scope's guard would without the `enabled` feature. Like the guard it is not
/// `Send`, so that switching the feature on cannot break a build.
#[derive(Debug)]
#[must_use = "the scope ends when this is dropped"]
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
