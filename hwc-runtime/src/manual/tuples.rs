//! Tuples of events, and what the compiler can check about them.

use crate::event::{Event, TypedEvent};

/// The most events in a set.
pub const MOST_EVENTS: usize = 12;

/// One event, or a tuple of up to twelve.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a set of events",
    label = "an event set needs at least one event, and at most twelve",
    note = "write `(PAPI_TOT_INS, PAPI_TOT_CYC)`, with the names from `hwc::events`"
)]
pub trait Events {
    /// The events, in order.
    const ALL: &'static [Event];
}

/// A set that has the event `E`. `Place` is inferred.
#[diagnostic::on_unimplemented(
    message = "`{E}` is not in this event set",
    label = "not in the set"
)]
pub trait Contains<E, Place>: Events {
    /// Where.
    const INDEX: usize;
}

/// A set that has an event at index `I`.
#[diagnostic::on_unimplemented(
    message = "this event set has no event at index {I}",
    label = "past the last event"
)]
pub trait At<const I: usize>: Events {}

/// An index as a type.
#[derive(Debug)]
pub struct Place<const I: usize>;

#[diagnostic::do_not_recommend]
impl<E: TypedEvent> Events for E {
    const ALL: &'static [Event] = &[E::EVENT];
}

#[diagnostic::do_not_recommend]
impl<E: TypedEvent> Contains<E, Place<0>> for E {
    const INDEX: usize = 0;
}

#[diagnostic::do_not_recommend]
impl<E: TypedEvent> At<0> for E {}

macro_rules! tuples {
    ([$($member:ident $index:literal)*]) => {};
    ([$($member:ident $index:literal)*] $next:ident $next_index:literal $($rest:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($member: TypedEvent,)* $next: TypedEvent> Events for ($($member,)* $next,) {
            const ALL: &'static [Event] = &[$($member::EVENT,)* $next::EVENT];
        }
        tuples!(@each ($($member)* $next) $($member $index)* $next $next_index);
        tuples!([$($member $index)* $next $next_index] $($rest)*);
    };
    (@each $all:tt $($member:ident $index:literal)*) => { $(tuples!(@one $all $member $index);)* };
    (@one ($($all:ident)*) $member:ident $index:literal) => {
        #[diagnostic::do_not_recommend]
        impl<$($all: TypedEvent),*> Contains<$member, Place<$index>> for ($($all,)*) {
            const INDEX: usize = $index;
        }
        #[diagnostic::do_not_recommend]
        impl<$($all: TypedEvent),*> At<$index> for ($($all,)*) {}
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 J 8 K 9 L 10 M 11);
