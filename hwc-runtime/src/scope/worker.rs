//! Work that other threads do for a scope.

use super::guard::{self, Guard};
use crate::session;
use crate::source::own_code;
use crate::threads::current;
use crate::tree::descriptor::{Descriptor, Probe};
use crate::tree::parallel::ParallelCall;

/// The scopes that were open where [`current`] was called, for other threads to work for.
#[derive(Clone, Copy, Debug)]
pub struct Parent {
    /// [`Descriptor::NONE`] if nothing is recorded.
    descriptor: Descriptor,
    call: Option<ParallelCall>,
}

own_code! {
    /// The scopes that are open on this thread, as the parent of work on others.
    ///
    /// ```
    /// # use hwc_runtime::record as hwc;
    /// let parent = hwc::current();
    /// std::thread::scope(|threads| {
    ///     threads.spawn(|| {
    ///         let _work = parent.enter();
    ///         // Events and flops from here on count for the parent too.
    ///     });
    /// });
    /// ```
    pub fn current() -> Parent {
        let found = (session::is_recording() == Some(true))
            .then(|| session::thread_work(|own| Some(own.recorder()?.current(Probe(probe)))));
        let (descriptor, call) = found.flatten().unwrap_or_default();
        Parent { descriptor, call }
    }
}

impl Parent {
    own_code! {
        /// Works for the parent until the guard is dropped.
        ///
        /// The parent's scopes gain this thread's events and declared flops, but not its wall time.
        /// Scopes entered meanwhile are the parent's children, and those that this thread had open
        /// are set aside.
        pub fn enter(self) -> Guard {
            if self.descriptor == Descriptor::NONE {
                return Guard::IDLE;
            }
            let known = current::with(|recorder| recorder.work_for(self.descriptor, self.call));
            let descriptor = known.flatten().or_else(|| self.first_use());
            descriptor.map_or_else(Guard::interrupted, |it| guard::begin_any(it, 0, 0.0, 0.0))
        }
    }

    #[cold]
    fn first_use(self) -> Option<Descriptor> {
        session::thread_work(|own| {
            let mut recorder = own.recorder()?;
            recorder
                .work_for(self.descriptor, self.call)
                .or_else(|| recorder.widen(self.descriptor))
        })
    }
}

fn probe(descriptor: Descriptor, calls: u32) {
    (0..calls).for_each(|_| drop(Parent { descriptor, call: None }.enter()));
}
