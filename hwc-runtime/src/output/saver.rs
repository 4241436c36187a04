//! Saving while the program runs, and when a signal stops it.
//!
//! Making a profile takes locks and allocates, which a signal handler must not. So the handler only
//! wakes two threads. The saver writes the results. The watchdog sends the signal again, with its
//! default action, once they are written or the deadline has passed.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use super::per_process::{self, PerProcess};
use super::save::{self, Occasion, Schedule};
use super::wake::Mailbox;
use super::{environment, forks, mark, signals};
use crate::source::{own_code, simulator, thread_cpu_time};

/// How long the handler keeps its thread from going on. It cannot wait for the whole deadline,
/// since the code that it interrupted may hold a lock that the saver needs.
const HANDLER_WAIT: Duration = Duration::from_millis(100);

static SAVER: PerProcess<Saver> = PerProcess::new(Saver::new());

struct Saver {
    /// The process that has the threads, or 0.
    pid: AtomicU32,
    environment: OnceLock<environment::Entries>,
    /// The first signal that came.
    signal: Mailbox,
    saved: Mailbox,
    /// Posted if the process outlives the signal, as the first process of a container does.
    survived: Mailbox,
}

impl Saver {
    const fn new() -> Self {
        let pid = AtomicU32::new(0);
        Self {
            pid,
            environment: OnceLock::new(),
            signal: Mailbox::new(),
            saved: Mailbox::new(),
            survived: Mailbox::new(),
        }
    }

    fn is_running(&self) -> bool {
        self.pid.load(SeqCst) == std::process::id()
    }
}

pub fn forked() {
    SAVER.replace(Saver::new());
}

/// Starts the threads and installs the handlers, once in each process.
pub fn start() {
    extern "C" fn python_ends() {
        save::exit();
    }

    if cfg!(miri) || SAVER.pid.swap(std::process::id(), SeqCst) != 0 {
        return;
    }
    forks::watch();
    forks::process_records();
    SAVER.environment.get_or_init(environment::copy);
    // A second thread makes `malloc` take locks, which the simulator would count as the program's
    // work. So there the threads start only when a signal comes.
    if simulator::active() || start_threads() {
        signals::catch(on_signal);
    }
    if mark::is_library() && !per_process::is_forked() {
        signals::at_python_exit(python_ends);
    }
}

fn start_threads() -> bool {
    signals::spawn(run_saver) && signals::spawn(run_watchdog)
}

/// The longest that saving can delay the end of a process that was told to stop.
fn deadline() -> Duration {
    Duration::from_secs(if simulator::active() { 30 } else { 3 })
}

/// Keeps a process that was told to stop from exiting with a status in place of the signal.
pub fn yield_to_signal() {
    if SAVER.is_running() && SAVER.signal.get().is_some() {
        SAVER.survived.wait(2 * deadline());
    }
}

extern "C" fn on_signal(signal: i32) {
    let errno = errno::errno();
    if !signals::is_caught(signal) {
        // The program has taken the signal over, and only passes the news along.
    } else if !SAVER.is_running() || SAVER.survived.get().is_some() {
        signals::pass_on(signal);
    } else if simulator::active() && SAVER.signal.get().is_none() {
        on_simulated_signal(signal);
    } else if signal == signals::ABORT {
        // `abort` ends the process as soon as its handler returns.
        SAVER.signal.post(signal);
        SAVER.saved.wait(deadline());
        signals::pass_on(signal);
    } else {
        SAVER.signal.post(signal);
        SAVER.survived.wait(HANDLER_WAIT);
    }
    errno::set_errno(errno);
}

own_code! {
    /// Starting a thread allocates, so it waits for a moment when the program is not in `malloc`.
    /// `abort`, which `malloc` itself calls, cannot wait.
    fn on_simulated_signal(signal: i32) {
        if signal == signals::ABORT {
            signals::pass_on(signal);
        } else if !simulator::postpones(signal) {
            SAVER.signal.post(signal);
            if !start_threads() {
                signals::pass_on(signal);
            }
            SAVER.survived.wait(HANDLER_WAIT);
        }
    }

    fn run_saver() {
        environment::read_from(SAVER.environment.get().copied().unwrap_or_default());
        let schedule = save::prepare();
        let mut step = save::FIRST_WAIT;
        let mut rest = schedule.map_or(Duration::MAX, |it| it.first_wait.min(it.period));
        loop {
            if let Some(signal) = SAVER.signal.wait(rest) {
                save::save(Occasion::Signal(signals::name(signal)));
                return SAVER.saved.post(1);
            }
            let Some(Schedule { period, cpu_share, saves_profile, .. }) = schedule else { continue };
            let cpu_time = || thread_cpu_time().unwrap_or_default();
            let before = cpu_time();
            if saves_profile { save::save(Occasion::Period(period)) } else { save::flush_timeline() }
            step = step.saturating_mul(2).min(period);
            rest = step.max(cpu_time().saturating_sub(before).mul_f64(1.0 / cpu_share - 1.0));
        }
    }
}

fn run_watchdog() {
    let Some(signal) = SAVER.signal.wait(Duration::MAX) else { return };
    SAVER.saved.wait(deadline());
    if signal != signals::ABORT {
        signals::pass_on(signal);
    }
    // Another copy of hwc in this process may now be saving.
    std::thread::sleep(deadline());
    SAVER.survived.post(1);
}
