//! Every perf event that the process has open, and the budget for their descriptors.
//!
//! The descriptors get numbers above the soft limit wherever the hard limit leaves room. The
//! program can then open as many files as it could without hwc, and gets the same numbers for them.

use super::kernel::{Code, Fd, Kernel, Limits, Role, Target, ThreadId};
use crate::heap::{self, Boxed, List, Map};
use crate::lock::Lock;
use crate::source::Unavailable;

/// The descriptors that threads leave free for trials, where the budget is large enough.
const FOR_TRIALS: usize = 16;

/// The leaders of the groups that one thread has enabled. Only that thread takes the lock.
pub type EnabledGroups = Lock<List<Fd>>;

/// How much a thread needs the descriptors that it asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It cannot count without them.
    Essential,
    /// They would keep a disabled schedule open for later.
    Spare,
}

/// The descriptors that hwc may use: so many, numbered from `lowest`.
struct Budget {
    lowest: usize,
    count: usize,
}

impl Budget {
    fn under(Limits { soft, hard }: Limits) -> Budget {
        // The kernel's table reaches to the highest descriptor, and each fork copies it. So a
        // program with a huge limit, which it will not use up, gets hwc's descriptors within it.
        const HIGHEST_ABOVE: usize = 1 << 16;
        const HIGHEST_WITHIN: usize = 1 << 12;
        let (above, quarter) = (hard.saturating_sub(soft), soft / 4);
        if above >= quarter && soft <= HIGHEST_ABOVE {
            Budget { lowest: soft, count: above }
        } else {
            Budget { lowest: (soft - quarter).min(HIGHEST_WITHIN), count: quarter }
        }
    }
}

pub struct Descriptors {
    pub kernel: &'static dyn Kernel,
    open: Map<Fd, ()>,
    reserved: usize,
    threads: Map<ThreadId, &'static EnabledGroups>,
    /// The lists of threads that have ended, for new threads to use.
    unused: List<&'static EnabledGroups>,
}

impl Descriptors {
    pub const fn new(kernel: &'static dyn Kernel) -> Self {
        Descriptors {
            kernel,
            open: heap::map(),
            reserved: 0,
            threads: heap::map(),
            unused: heap::list(),
        }
    }

    /// Sets `count` descriptors aside, if the budget allows.
    pub fn reserve(&mut self, count: usize, need: Need) -> bool {
        let budget = Budget::under(self.kernel.limits()).count;
        let ceiling = match need {
            Need::Essential => budget - FOR_TRIALS.min(budget / 4),
            Need::Spare => budget / 8,
        };
        let granted = self.reserved + count <= ceiling;
        self.reserved += if granted { count } else { 0 };
        granted
    }

    pub fn give_back(&mut self, count: usize) {
        self.reserved = self.reserved.saturating_sub(count);
    }

    pub fn open(&mut self, code: Code, role: Role, of: Target) -> Result<Fd, Unavailable> {
        let budget = Budget::under(self.kernel.limits());
        if self.open.len() >= budget.count {
            return Err(Unavailable::DescriptorBudget);
        }
        let event = self.kernel.open(code, role, of, budget.lowest as Fd)?;
        self.open.insert(event, ());
        Ok(event)
    }

    pub fn close(&mut self, event: Fd) {
        if self.open.remove(&event).is_some() {
            self.kernel.close(event);
        }
    }

    /// An empty list, in which the calling thread is to keep its enabled groups.
    pub fn add_thread(&mut self) -> &'static EnabledGroups {
        let new = || &*Boxed::leak(heap::boxed(Lock::new(heap::list())));
        let enabled = self.unused.pop().unwrap_or_else(new);
        self.threads.insert(self.kernel.thread(), enabled);
        enabled
    }

    /// Takes a list back. Any thread may call it.
    pub fn remove_thread(&mut self, thread: ThreadId, enabled: &'static EnabledGroups) {
        // A new thread may have the same id by now.
        if self.threads.get(&thread).is_some_and(|&known| std::ptr::eq(known, enabled)) {
            self.threads.remove(&thread);
        }
        enabled.lock().clear();
        self.unused.push(enabled);
    }

    /// Runs `trial` with the calling thread's groups disabled. Their clocks stop too, so the scopes
    /// around the trial do not take it for multiplexing.
    pub fn with_free_pmu<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> T {
        let enabled = self.threads.get(&self.kernel.thread()).map(|&enabled| enabled.lock());
        let kernel = self.kernel;
        let switch = |on| {
            enabled.iter().flat_map(|all| all.iter()).for_each(|&leader| kernel.switch(leader, on))
        };
        switch(false);
        let outcome = trial(self);
        switch(true);
        outcome
    }

    /// Closes a forked child's copies. They still count the parent's threads, so disabling one
    /// would stop the parent's count, and their pages are not mapped here.
    pub fn disown(&mut self) {
        self.open.drain().for_each(|(event, ())| self.kernel.close(event));
        self.threads.clear();
        self.reserved = 0;
    }
}
