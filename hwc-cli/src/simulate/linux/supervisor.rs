//! Waits for a program, and outlives the signals that are meant for it.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::Failure;

const TICK: Duration = Duration::from_secs(1);

pub struct Supervisor {
    /// Each with whether it was typed: a terminal sends its keys to the program too.
    signals: Receiver<(i32, bool)>,
    interrupted: bool,
}

impl Supervisor {
    pub fn new() -> io::Result<Self> {
        // A signal that is ignored, as under `nohup`, stays so for the program only if not caught.
        let ignored = ignored_signals();
        let ending = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
        let ending = ending.into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0);
        let mut caught = SignalsInfo::<WithRawSiginfo>::new(ending.chain([SIGCHLD]))?;
        let (sender, signals) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            caught.forever().try_for_each(|info| {
                // The code is positive for a signal from the kernel.
                sender.send((info.si_signo, info.si_code > 0 && info.si_signo != SIGHUP))
            })
        })?;
        Ok(Self { signals, interrupted: false })
    }

    /// Whether the user asked to stop.
    pub fn was_interrupted(&self) -> bool {
        self.interrupted
    }

    /// Runs `command` to its end, and calls `tick` with the time so far about once a second. Gives
    /// its process id and how it ended.
    pub fn run(
        &mut self,
        mut command: Command,
        mut tick: impl FnMut(Duration),
    ) -> Result<(u32, ExitStatus), Failure> {
        let (start, program) = (Instant::now(), command.get_program().to_owned());
        let failed = |cause| Failure::Start { program: program.clone(), cause };
        let mut child = command.spawn().map_err(failed)?;
        // It holds the reading end of the program's input.
        drop(command);
        loop {
            match self.signals.recv_timeout(TICK) {
                Ok((SIGCHLD, _)) => {}
                Ok((signal, typed)) => {
                    self.interrupted = true;
                    if let Some(signal) = Signal::from_named_raw(signal).filter(|_| !typed) {
                        _ = kill_process(Pid::from_child(&child), signal);
                    }
                }
                Err(_) => tick(start.elapsed()),
            }
            if let Some(status) = child.try_wait().map_err(failed)? {
                return Ok((child.id(), status));
            }
        }
    }
}

/// A bit for each signal that this process ignores, from signal 1 up.
fn ignored_signals() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
}

/// When to print a line of progress: ever more rarely, down to once a minute. A bar that redraws
/// itself would erase the program's own output.
pub struct Progress {
    next: Duration,
}

impl Default for Progress {
    fn default() -> Self {
        Self { next: Duration::from_secs(3) }
    }
}

impl Progress {
    pub fn is_due(&mut self, elapsed: Duration) -> bool {
        let due = elapsed >= self.next;
        if due {
            self.next = elapsed + elapsed.min(Duration::from_secs(60));
        }
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_thins_out_to_once_a_minute() {
        let mut progress = Progress::default();
        let due: Vec<_> = (1..300).filter(|&s| progress.is_due(Duration::from_secs(s))).collect();
        assert_eq!(due, [3, 6, 12, 24, 48, 96, 156, 216, 276]);
    }
}
