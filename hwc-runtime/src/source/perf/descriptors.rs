//! Every counter that the process has open, and the budget for them.

use super::kernel::{Code, Fd, Kernel, Role};
use crate::heap::{self, Map};
use crate::source::Unavailable;

/// The descriptors that threads leave free for trials, where the budget is large enough.
const FOR_TRIALS: usize = 16;

/// How much a thread needs the descriptors that it asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It cannot count without them.
    Essential,
    /// They would keep a lineup open for later.
    Spare,
}

pub struct Descriptors {
    pub kernel: &'static dyn Kernel,
    /// For the leader of a group that is switched on, its thread.
    open: Map<Fd, Option<i64>>,
    reserved: usize,
}

impl Descriptors {
    pub const fn new(kernel: &'static dyn Kernel) -> Self {
        Descriptors { kernel, open: heap::map(), reserved: 0 }
    }

    fn budget(&self) -> usize {
        self.kernel.descriptor_limit() / 4
    }

    /// Sets `count` descriptors aside for a thread, if the budget allows.
    pub fn reserve(&mut self, count: usize, need: Need) -> bool {
        let budget = self.budget();
        let ceiling = match need {
            Need::Essential => budget - FOR_TRIALS.min(budget / 4),
            Need::Spare => budget / 4,
        };
        let granted = self.reserved + count <= ceiling;
        self.reserved += if granted { count } else { 0 };
        granted
    }

    pub fn give_back(&mut self, count: usize) {
        self.reserved = self.reserved.saturating_sub(count);
    }

    pub fn open(&mut self, code: Code, role: Role) -> Result<Fd, Unavailable> {
        if self.open.len() >= self.budget() {
            return Err(Unavailable::DescriptorBudget);
        }
        let counter = self.kernel.open(code, role)?;
        self.open.insert(counter, None);
        Ok(counter)
    }

    pub fn close(&mut self, counter: Fd) {
        if self.open.remove(&counter).is_some() {
            self.kernel.close(counter);
        }
    }

    /// Switches one of the calling thread's groups on or off.
    pub fn switch(&mut self, leader: Fd, on: bool) {
        self.open.insert(leader, on.then(|| self.kernel.thread()));
        self.kernel.switch(leader, on);
    }

    /// Runs `trial` with the calling thread's groups switched off. Their clocks stop too, so the
    /// scopes around it lose no time to it.
    pub fn with_pmu_cleared<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> T {
        let thread = Some(self.kernel.thread());
        let own = self.open.iter().filter(|(_, owner)| **owner == thread);
        let own = heap::collect(own.map(|(leader, _)| *leader));
        own.iter().for_each(|&leader| self.kernel.switch(leader, false));
        let outcome = trial(self);
        own.iter().for_each(|&leader| self.kernel.switch(leader, true));
        outcome
    }

    /// Closes a forked child's copies. They still count the parent's threads, so switching one off
    /// would stop the parent's count, and their pages are not mapped here.
    pub fn disown(&mut self) {
        self.open.drain().for_each(|(counter, _)| self.kernel.close(counter));
        self.reserved = 0;
    }
}
