//! Async scopes, measured poll by poll on whichever thread polls.

use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::guard::Guard;
use super::ledger::stats::Work;
use super::recorder::new_call_range;
use super::tag::{POLL, RESUMED, SKIPPED, Tag, Tail};
use super::thread;
use crate::expansion::computed;

/// One call of an async scope.
#[derive(Debug)]
pub struct Task {
    /// The record that enters its next poll, or `None` if it is not recorded or has ended.
    tag: Option<Tag>,
    work: Work,
    /// Its id, and how many polls have been recorded under it.
    call: u64,
    polls: u64,
}

impl Task {
    #[inline(always)]
    pub(super) fn new(tag: Option<Tag>, work: Work) -> Self {
        Self { tag: tag.map(|tag| tag.with(POLL)), work, call: 0, polls: 0 }
    }

    /// Makes `future` this call.
    #[inline(always)]
    pub fn measure<F: Future>(self, future: F) -> Measured<F> {
        Measured { future: Some(future), task: self }
    }

    /// Begins the call with work that comes before its future exists.
    #[inline]
    pub fn first_poll(mut self) -> FirstPoll {
        let guard = self.begin();
        FirstPoll { task: self, guard }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_poll(&mut self) -> OnePoll<'_> {
        OnePoll { guard: self.begin(), task: self, is_last: true }
    }

    /// All that can be is done before the scope begins, so that little is measured with the poll.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin(&mut self) -> Guard {
        let Some(tag) = self.tag else { return Guard::IDLE };
        if self.call == 0 && !tag.has(SKIPPED) {
            self.call = thread::with(|local| local.own.new_call()).unwrap_or_else(new_call_range);
        }
        self.polls += 1;
        Guard::begin(tag, self.work)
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
        self.end(false);
        std::mem::replace(&mut self.task, Task::new(None, [0.0; 2]))
    }

    fn end(&mut self, is_last: bool) {
        let guard = std::mem::replace(&mut self.guard, Guard::IDLE);
        drop(OnePoll { task: &mut self.task, guard, is_last });
    }
}

impl Drop for FirstPoll {
    fn drop(&mut self) {
        self.end(true);
    }
}

/// Ends a poll when it is dropped, by a panic too.
struct OnePoll<'a> {
    task: &'a mut Task,
    guard: Guard,
    is_last: bool,
}

impl Drop for OnePoll<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        let (task, is_recorded) = (&mut *self.task, self.guard.serial().is_some());
        // A call of one poll is an ordinary scope, and a skipped one has nothing to add up.
        if task.call == 0 || (self.is_last && task.polls == 1) {
            drop(std::mem::replace(&mut self.guard, Guard::IDLE));
        } else {
            let polls = if self.is_last { task.polls } else { 0 };
            self.guard.end_with(Tail::Poll { call: task.call, polls });
        }
        match task.tag {
            _ if self.is_last => task.tag = None,
            Some(tag) if is_recorded => (task.tag, task.work) = (Some(tag.with(RESUMED)), [0.0; 2]),
            _ => task.polls = task.polls.saturating_sub(1),
        }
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
        /// Cancelling a call that has begun is its last poll.
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if this.task.tag.is_some_and(|tag| tag.has(RESUMED)) {
                let _poll = this.task.begin_poll();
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
        let mut poll = this.task.begin_poll();
        let result = computed(future.poll(context), ());
        poll.is_last = result.is_ready();
        result
    }
}
