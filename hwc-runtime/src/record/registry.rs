//! The running threads, and what the finished ones left.
//!
//! Locks are taken in this order: the registry, a thread's ledger, the suspended calls, the
//! catalog, the sources, the heap. None is held while the program's allocator is called.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use super::catalog::PointId;
use super::guard::INTERRUPTIONS;
use super::ledger::Ledger;
use super::ledger::pieces::SUSPENDED;
use super::thread::Handle;
use super::totals::Totals;
use super::{clock, hooks, settings};
use crate::heap::{self, List, Map, Text};
use crate::lock::{self, Guard, Lock};
use crate::{output, source};

/// What the process has recorded, and has been asked to do with it.
pub struct Registry {
    pub threads: List<Handle>,
    finished: Totals,
    /// The CPU time of finished threads.
    finished_cpu: Duration,
    /// When recording began, or was last reset.
    began: Option<Beginning>,
    /// How often each counter was started while running, and stopped while not.
    pub misuses: Map<PointId, [u64; 2]>,
    /// What `derive` was given.
    pub formulas: List<(Text, Text)>,
}

#[derive(Clone, Copy)]
struct Beginning {
    instant: Instant,
    date: SystemTime,
    cpu: CpuUse,
}

/// The CPU time of the process.
#[derive(Clone, Copy, Default)]
pub struct CpuUse {
    pub all: Duration,
    /// Of threads that hwc never saw.
    pub unseen: Duration,
}

/// All that a profile is made from.
pub struct Collected {
    pub totals: Totals,
    pub began: SystemTime,
    pub elapsed: Duration,
    pub cpu: CpuUse,
    pub misuses: Map<PointId, [u64; 2]>,
    pub formulas: List<(Text, Text)>,
    pub interruptions: u64,
}

static REGISTRY: Lock<Registry> = Lock::new(Registry {
    threads: heap::list(),
    finished: Totals::new(),
    finished_cpu: Duration::ZERO,
    began: None,
    misuses: heap::map(),
    formulas: heap::list(),
});

/// Locks the registry. The thread must be marked as locking.
pub fn lock() -> Guard<'static, Registry> {
    REGISTRY.lock()
}

/// Sets the process up for recording, the first time.
pub fn begin() {
    #[cfg(unix)]
    super::fork::watch();
    let mut registry = lock();
    if registry.began.is_none() {
        hooks::watch_process();
        clock::start();
        settings::load();
        output::begin(&super::session::RECORDER);
        registry.began = Some(Beginning::now(CpuUse::default()));
    }
}

impl Beginning {
    fn now(cpu: CpuUse) -> Self {
        Self { instant: Instant::now(), date: SystemTime::now(), cpu }
    }
}

impl Registry {
    /// Folds in the calling thread, which is ending.
    pub fn retire(&mut self, thread: &Handle) {
        self.threads.retain(|other| other != thread);
        self.finished.add(&mut thread.log.catch_up().consumer);
        self.finished_cpu += source::thread_cpu_time().unwrap_or_default();
    }

    /// Shows `visit` each running thread's ledger, up to date. A thread that is in its ledger, and
    /// may be waiting for a CPU there, is left until the others are done.
    fn each_ledger(&self, mut visit: impl FnMut(&mut Ledger)) {
        let mut waiting = heap::collect(&self.threads);
        lock::poll(|| {
            waiting.retain(|thread| {
                thread.log.try_catch_up().map(|mut reader| visit(&mut reader.consumer)).is_none()
            });
            waiting.is_empty().then_some(())
        });
    }

    pub fn collect(&self) -> Collected {
        // Any thread's polls can complete a call in another's ledger, so all catch up first.
        self.each_ledger(|_| ());
        let mut totals = self.finished.clone();
        self.each_ledger(|ledger| totals.add(ledger));
        for (row, stats) in SUSPENDED.lock().values().filter_map(|call| call.so_far()) {
            totals.rows.entry(row).or_default().merge(&stats);
        }
        let began = self.began.unwrap_or_else(|| Beginning::now(CpuUse::default()));
        let cpu = self.cpu_use().map_or(CpuUse::default(), |now| CpuUse {
            all: now.all.saturating_sub(began.cpu.all),
            unseen: now.unseen.saturating_sub(began.cpu.unseen),
        });
        Collected {
            totals,
            began: began.date,
            elapsed: began.instant.elapsed(),
            cpu,
            misuses: self.misuses.clone(),
            formulas: self.formulas.clone(),
            interruptions: INTERRUPTIONS.load(Relaxed),
        }
    }

    fn cpu_use(&self) -> Option<CpuUse> {
        let all = source::process_cpu_time()?;
        let caller = hooks::CpuClock::of_this_thread();
        let others =
            self.threads.iter().map(|thread| thread.cpu_clock).filter(|&clock| clock != caller);
        let running: Duration =
            others.chain([caller]).map(hooks::CpuClock::read).sum::<Option<_>>()?;
        Some(CpuUse { all, unseen: all.saturating_sub(running + self.finished_cpu) })
    }

    pub fn reset(&mut self) {
        self.each_ledger(Ledger::reset);
        SUSPENDED.lock().values_mut().for_each(|call| call.cut());
        self.start_over(self.cpu_use().unwrap_or_default());
    }

    /// In a forked child: forgets the parent's threads, whose records may be in mid-change.
    #[cfg(unix)]
    pub fn forget_parent(&mut self) {
        self.threads.clear();
        SUSPENDED.lock().clear();
        self.finished_cpu = Duration::ZERO;
        output::forked();
        if self.began.is_some() {
            self.start_over(CpuUse::default());
        }
    }

    fn start_over(&mut self, cpu: CpuUse) {
        self.finished = Totals::new();
        self.misuses.clear();
        INTERRUPTIONS.store(0, Relaxed);
        self.began = Some(Beginning::now(cpu));
    }

    /// Whether no lock that a report needs is held. When a Windows process ends, its other threads
    /// are stopped wherever they are.
    #[cfg(windows)]
    pub fn is_at_rest() -> bool {
        let ledgers_are_free = |registry: Guard<'_, Self>| {
            registry.threads.iter().all(|thread| thread.log.try_catch_up().is_some())
        };
        heap::is_free()
            && super::catalog::is_free()
            && SUSPENDED.try_lock().is_some()
            && REGISTRY.try_lock().is_some_and(ledgers_are_free)
    }
}
