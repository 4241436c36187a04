//! Passes an `async fn`'s arguments to the async block that its body has moved into.
//!
//! A future keeps room for what it captures for as long as it lives, besides the room for the
//! variables that it moves those values to. A block that captured the arguments would add one more
//! copy of them to every future, and futures passed as arguments would grow threefold at each level
//! of calls. So the block captures a ticket, and redeems it for the arguments as its first step.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::pin::Pin;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

/// How many ticket numbers a thread reserves at a time.
const NUMBERS: u64 = 1 << 16;
/// The number of no ticket.
const NO_OFFER: (u64, *mut ()) = (0, ptr::null_mut());

thread_local! {
    /// The ticket that can be redeemed on this thread now, and the `Option` that it is good for.
    static OFFER: Cell<(u64, *mut ())> = const { Cell::new(NO_OFFER) };
    static NEXT_NUMBER: Cell<u64> = const { Cell::new(0) };
}

/// Stands for a value of type `A` during the first poll of the future that it was given to.
#[derive(Debug)]
pub struct Ticket<A> {
    number: u64,
    /// Invariant, so that the value cannot come out with other lifetimes than it went in with.
    value: PhantomData<fn(A) -> A>,
}

impl<A> Ticket<A> {
    /// The value. It panics unless it is called in that first poll.
    #[inline]
    pub fn redeem(self) -> A {
        let (number, slot) = OFFER.replace(NO_OFFER);
        assert!(number == self.number, "arguments are handed over in the first poll");
        // SAFETY: no two tickets have one number, so this is the slot that `HandOver::poll` offered
        // with this ticket: an `Option<A>`, which it leaves alone until it withdraws the offer.
        unsafe { &mut *slot.cast::<Option<A>>() }.take().expect("a ticket is redeemed once")
    }
}

#[inline]
fn new_number() -> u64 {
    static RESERVED: AtomicU64 = AtomicU64::new(NUMBERS);
    let number = match NEXT_NUMBER.get() {
        next if next % NUMBERS == 0 => RESERVED.fetch_add(NUMBERS, Ordering::Relaxed),
        next => next,
    };
    NEXT_NUMBER.set(number + 1);
    number
}

/// Withdraws the offer when the first poll ends, by a panic too.
struct Offer;

impl Drop for Offer {
    #[inline]
    fn drop(&mut self) {
        OFFER.set(NO_OFFER);
    }
}

pin_project! {
    /// Holds the arguments until its first poll, and from then on, in the same room, the future.
    #[project = Projected]
    #[allow(missing_docs)]
    pub enum HandOver<A, M, F> {
        Waiting { start: Option<(A, M)> },
        Running { #[pin] future: F },
    }
}

/// The future that `make` gives, which can redeem its ticket for `arguments` in its first poll.
#[inline(always)]
pub fn hand_over<A, M: FnOnce(Ticket<A>) -> F, F>(arguments: A, make: M) -> HandOver<A, M, F> {
    HandOver::Waiting { start: Some((arguments, make)) }
}

impl<A, M: FnOnce(Ticket<A>) -> F, F: Future> Future for HandOver<A, M, F> {
    type Output = F::Output;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // In this order, the offer is withdrawn before the slot goes away.
        let mut slot;
        let _offer;
        if let Projected::Waiting { start } = self.as_mut().project()
            && let Some((arguments, make)) = start.take()
        {
            let number = new_number();
            self.set(HandOver::Running { future: make(Ticket { number, value: PhantomData }) });
            (slot, _offer) = (Some(arguments), Offer);
            OFFER.set((number, (&raw mut slot).cast()));
        }
        match self.project() {
            Projected::Running { future } => future.poll(context),
            Projected::Waiting { .. } => panic!("a future was polled after it had panicked"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::Waker;

    use super::*;

    fn first_poll<F: Future>(future: F) -> F::Output {
        match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => output,
            Poll::Pending => panic!("pending"),
        }
    }

    #[test]
    fn each_ticket_gives_its_own_value_past_a_thread_s_first_numbers() {
        for n in 0..=NUMBERS {
            assert_eq!(first_poll(hand_over(n, |ticket| async { ticket.redeem() })), n);
        }
    }

    #[test]
    #[should_panic = "handed over in the first poll"]
    fn a_ticket_that_is_kept_cannot_take_another_s_value() {
        let kept = first_poll(hand_over(String::new(), |ticket| async { ticket }));
        first_poll(hand_over(1_u8, |_| async { kept.redeem() }));
    }
}
