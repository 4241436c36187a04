//! The running threads, and all that has been taken from them and from finished ones.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use super::current::{Handle, OwnWork, Thread};
use super::totals::Totals;
use crate::heap::{self, List, Map, Text};
use crate::lock::{self, Guard, Lock};
use crate::process::hooks::{self, CpuClock};
use crate::process::{barrier, clock};
use crate::source;
use crate::tree::catalog;
use crate::tree::descriptor::CategoryId;
use crate::tree::open::Token;
use crate::tree::recorder::{Epoch, Recorder};
use crate::tree::timeline::Timeline;

/// How long a snapshot waits for a thread that is stopped within hwc, as by a debugger or by a
/// signal handler that does not return.
const PATIENCE: Duration = Duration::from_secs(2);

/// How many scopes interrupted hwc's own work, and were not recorded.
pub static INTERRUPTIONS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Where the tokens of this thread's next recorder begin, so that a guard from before a fork
    /// matches none of its scopes.
    static NEXT_TOKEN: Cell<u64> = const { Cell::new(Token::STEP) };
}

pub struct Registry {
    threads: List<Handle>,
    threads_begun: u64,
    totals: Totals,
    /// Whether a snapshot has the rows of `totals`.
    is_lent: bool,
    /// The CPU time of finished threads.
    finished_cpu: Duration,
    began: Option<Beginning>,
    /// How often each `Counter` was started while running, and stopped while not.
    pub misuses: Map<CategoryId, [u64; 2]>,
    /// What `derive` was given.
    pub formulas: List<(Text, Text)>,
}

/// When recording began, or was last reset.
#[derive(Clone, Copy)]
struct Beginning {
    epoch: Epoch,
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
    pub misuses: Map<CategoryId, [u64; 2]>,
    pub formulas: List<(Text, Text)>,
    pub interruptions: u64,
    /// How many threads could not be read.
    pub unread: usize,
    epoch: u32,
}

impl Drop for Collected {
    fn drop(&mut self) {
        let mut registry = lock();
        if registry.began.is_some_and(|began| began.epoch.number == self.epoch) {
            registry.totals.give_back(&mut self.totals);
            registry.is_lent = false;
        }
    }
}

/// What all threads have recorded. Another snapshot waits until this is dropped.
pub fn collect(caller: *const ()) -> Collected {
    lock::poll(|| Some(lock()).filter(|registry| !registry.is_lent)).collect(caller)
}

static REGISTRY: Lock<Registry> = Lock::new(Registry {
    threads: heap::list(),
    threads_begun: 0,
    totals: Totals::new(),
    is_lent: false,
    finished_cpu: Duration::ZERO,
    began: None,
    misuses: heap::map(),
    formulas: heap::list(),
});

/// Locks the registry. It is for hwc's [own work](OwnWork) only.
pub fn lock() -> Guard<'static, Registry> {
    REGISTRY.lock()
}

/// Has the calling thread give up its recorder, and gives that one's address.
pub fn take_recorder(own: &mut OwnWork) -> *const () {
    own.recorder().into_iter().for_each(|recorder| NEXT_TOKEN.set(recorder.next_token()));
    own.take()
}

impl Registry {
    pub fn has_begun(&self) -> bool {
        self.began.is_some()
    }

    /// Starts a new epoch with no sums.
    pub fn begin(&mut self, cpu: CpuUse) -> Epoch {
        let number = self.began.map_or(0, |began| began.epoch.number.wrapping_add(1));
        let (epoch, instant) = (Epoch { number, origin: clock::now() }, Instant::now());
        self.began = Some(Beginning { epoch, instant, date: SystemTime::now(), cpu });
        (self.totals, self.is_lent) = (Totals::new(), false);
        self.misuses.clear();
        INTERRUPTIONS.store(0, Relaxed);
        epoch
    }

    /// Makes a recorder for the calling thread, and gives its address.
    pub fn register(&mut self) -> *const () {
        self.threads_begun += 1;
        let (id, name) = hooks::thread_name();
        let timeline = Timeline::new(id.unwrap_or(self.threads_begun), name.as_str());
        let epoch = self.began.map_or_else(Epoch::default, |began| began.epoch);
        let handle = Handle::new(self.threads_begun, name, || {
            Recorder::new(epoch, NEXT_TOKEN.get(), timeline)
        });
        let address = handle.address();
        self.threads.push(handle);
        address
    }

    /// Adds the calling thread's sums to the totals as it ends, and gives back its record.
    pub fn retire(&mut self, address: *const ()) -> Option<Handle> {
        let at = self.threads.iter().rposition(|thread| thread.address() == address)?;
        let thread = self.threads.swap_remove(at);
        // SAFETY: this thread is the owner.
        let harvest = unsafe { thread.recorder.lock() }?.harvest(false);
        let open = self.totals.add_finished(&thread.identity, harvest);
        self.totals.add(&thread.identity, open);
        self.totals.by_thread.finish(thread.identity.number, clock::now());
        self.finished_cpu += source::thread_cpu_time().unwrap_or_default();
        Some(thread)
    }

    /// Runs `visit` on each thread's recorder, with that thread kept out of it, and says whether the
    /// thread is the caller's. Gives the results, and how many threads were not reached.
    fn visit<R>(
        threads: &[Handle],
        caller: *const (),
        mut visit: impl FnMut(&mut Recorder, bool) -> R,
    ) -> (List<(&Thread, R)>, usize) {
        let (mut waiting, mut results) = (heap::list(), heap::list());
        results.reserve(threads.len());
        // SAFETY: the registry's lock admits one visitor, and other threads are asked in `after`.
        let mut ask =
            || waiting.extend(threads.iter().map(|it| (it, unsafe { it.recorder.request() })));
        match threads.iter().all(|thread| thread.address() == caller) {
            true => ask(),
            false => barrier::after(ask),
        }
        // A thread that was preempted within hwc needs a CPU first, so it is left until last.
        let mut last_progress = Instant::now();
        lock::poll(|| {
            waiting.retain_mut(|(thread, request)| {
                let Some(recorder) = request.granted() else { return true };
                results.push((&***thread, visit(recorder, thread.address() == caller)));
                last_progress = Instant::now();
                false
            });
            (waiting.is_empty() || last_progress.elapsed() > PATIENCE).then_some(())
        });
        (results, waiting.len())
    }

    fn collect(&mut self, caller: *const ()) -> Collected {
        let (harvests, unread) = Self::visit(&self.threads, caller, Recorder::harvest);
        let began =
            self.began.unwrap_or_else(|| unreachable!("recording begins before a snapshot"));
        let elapsed = began.instant.elapsed();
        let mut open = heap::list();
        for (Thread { identity, .. }, harvest) in harvests.into_inner() {
            open.push((identity, self.totals.add_finished(identity, harvest)));
        }
        let mut totals = self.totals.lend();
        self.is_lent = true;
        open.into_inner().into_iter().for_each(|(thread, sums)| totals.add(thread, sums));
        let cpu = self.cpu_use().map_or(CpuUse::default(), |now| CpuUse {
            all: now.all.saturating_sub(began.cpu.all),
            unseen: now.unseen.saturating_sub(began.cpu.unseen),
        });
        let (misuses, formulas) = (self.misuses.clone(), self.formulas.clone());
        let interruptions = INTERRUPTIONS.load(Relaxed);
        Collected {
            totals,
            began: began.date,
            elapsed,
            cpu,
            misuses,
            formulas,
            interruptions,
            unread,
            epoch: began.epoch.number,
        }
    }

    fn cpu_use(&self) -> Option<CpuUse> {
        let all = source::process_cpu_time()?;
        let caller = CpuClock::of_this_thread();
        let others = self.threads.iter().map(|it| it.cpu_clock).filter(|&clock| clock != caller);
        let running: Duration = others.chain([caller]).map(CpuClock::read).sum::<Option<_>>()?;
        Some(CpuUse { all, unseen: all.saturating_sub(running + self.finished_cpu) })
    }

    pub fn reset(&mut self, caller: *const ()) {
        catalog::lock().begin_reset();
        let epoch = self.begin(self.cpu_use().unwrap_or_default());
        let mut open = heap::map();
        Self::visit(&self.threads, caller, |recorder, is_owner| {
            recorder.reset(epoch, is_owner, &mut open)
        });
        catalog::lock().finish_reset(&open);
    }

    /// In a forked child: leaks the parent's recorders, which may be in the midst of a change, and
    /// whose counters are the parent's.
    #[cfg(unix)]
    pub fn forget_parent(&mut self) {
        std::mem::forget(std::mem::take(&mut self.threads));
        self.finished_cpu = Duration::ZERO;
        if self.has_begun() {
            self.begin(CpuUse::default());
        }
    }
}

/// Whether no lock that a report needs is held. When a Windows process ends, its other threads are
/// stopped wherever they are.
#[cfg(windows)]
pub fn is_at_rest() -> bool {
    heap::is_free() && catalog::is_free() && REGISTRY.try_lock().is_some()
}
