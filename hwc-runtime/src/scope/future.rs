//! Async scopes, measured poll by poll on whichever thread polls.

use std::future::{Future, ready};
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use super::guard::{self, Guard};
use crate::expansion::computed;
use crate::tree::descriptor::{Descriptor, Work};
use crate::tree::flags::{CANCELLED, EMPTY, Flags, RESUMED, SUSPENDED, has};
use crate::tree::partial::PartialSums;

/// One call of an async scope. It carries the sums of its polls from thread to thread.
#[derive(Debug)]
pub struct Task {
    /// [`Descriptor::NONE`] if it is not recorded or has ended.
    descriptor: Descriptor,
    work: Work,
    sums: PartialSums,
}

impl Task {
    #[inline(always)]
    pub(super) fn new(descriptor: Option<Descriptor>, work: Work) -> Self {
        Self {
            descriptor: descriptor.unwrap_or(Descriptor::NONE),
            work,
            sums: PartialSums::default(),
        }
    }

    /// Makes `future` this call.
    #[inline(always)]
    pub fn measure<F: Future>(self, future: F) -> Measured<F> {
        Measured { future: Some(future), task: self }
    }

    /// Begins the call with work that comes before its future exists.
    #[inline]
    pub fn first_poll(self) -> FirstPoll {
        FirstPoll { guard: self.begin_poll(), task: self }
    }

    /// Begins one of the call's polls, which [`suspend`](Self::suspend) ends.
    #[inline(always)]
    pub fn begin_poll(&self) -> Guard {
        match self.descriptor {
            Descriptor::NONE => Guard::IDLE,
            descriptor => guard::begin(descriptor, self.sums.flags, self.work[0], self.work[1]),
        }
    }

    /// Ends a poll, and leaves the call open. Polls on several threads may overlap, and the first
    /// to end then counts the call.
    #[inline(always)]
    pub fn suspend(&mut self, mut poll: Guard) {
        self.end_poll(&mut poll, SUSPENDED | self.sums.flags & RESUMED);
    }

    /// Ends a call that is suspended, with no further poll.
    #[inline]
    pub fn finish(&mut self) {
        if self.is_suspended() {
            self.end_poll(&mut self.begin_poll(), EMPTY);
        }
    }

    #[inline(always)]
    fn is_suspended(&self) -> bool {
        self.descriptor != Descriptor::NONE && has(self.sums.flags, RESUMED)
    }

    #[inline(always)]
    fn end_poll(&mut self, poll: &mut Guard, flags: Flags) {
        poll.end_part(flags, 0.0, &mut self.sums);
        if !has(flags, SUSPENDED) {
            self.descriptor = Descriptor::NONE;
        }
    }
}

/// The statements before the async block that a function returns. Dropping it ends the call.
#[derive(Debug)]
pub struct FirstPoll {
    task: Task,
    guard: Guard,
}

impl FirstPoll {
    /// Ends the poll, and leaves the call to go on in a future.
    #[inline]
    pub fn pause(mut self) -> Task {
        self.task.end_poll(&mut self.guard, SUSPENDED);
        std::mem::replace(&mut self.task, Task::new(None, [0.0; 2]))
    }
}

impl Drop for FirstPoll {
    #[inline]
    fn drop(&mut self) {
        self.task.end_poll(&mut self.guard, 0);
    }
}

/// Ends a poll when it is dropped, by a panic too.
struct OnePoll<'a> {
    guard: Guard,
    task: &'a mut Task,
    flags: Flags,
}

impl Drop for OnePoll<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.task.end_poll(&mut self.guard, self.flags);
    }
}

pin_project! {
    /// A future whose polls are one call of a scope.
    #[derive(Debug)]
    #[must_use = "futures do nothing unless they are awaited"]
    pub struct Measured<F> {
        // `None` only while it is being dropped.
        #[pin]
        future: Option<F>,
        task: Task,
    }

    impl<F> PinnedDrop for Measured<F> {
        /// Dropping a future runs the destructors of its locals, which are part of the call.
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if this.task.is_suspended() {
                let _poll = OnePoll { guard: this.task.begin_poll(), task: this.task, flags: CANCELLED };
                this.future.set(None);
            }
        }
    }
}

impl<F: Future> Future for Measured<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let Some(future) = this.future.as_pin_mut() else { return Poll::Pending };
        let mut poll = OnePoll { guard: this.task.begin_poll(), task: this.task, flags: 0 };
        let result = computed(future.poll(context), ());
        poll.flags = if result.is_ready() { 0 } else { SUSPENDED };
        result
    }
}

pub(super) fn probe(descriptor: Descriptor, calls: u32) {
    for _ in 0..calls {
        let task = Task::new(Some(descriptor), [0.0; 2]).measure(ready(()));
        _ = black_box(pin!(task).poll(&mut Context::from_waker(Waker::noop())));
    }
}
