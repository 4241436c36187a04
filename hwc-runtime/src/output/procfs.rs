//! What Linux says of this process and its ancestors. On other systems nothing is found.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;

/// Every program that can write a profile holds these bytes, since it searches for them.
const MARK: &[u8] = b"\0hwc writes this program's profile\0";

/// A point in the life of a machine. The kernel dates a process only to 10 ms, in which a short
/// program can run several times; process ids, given out in order, settle the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment {
    /// Clock ticks since boot.
    pub tick: u64,
    /// The newest process id.
    pub pid: u32,
}

impl Moment {
    #[cfg(target_os = "linux")]
    pub fn now() -> Option<Self> {
        let load = fs::read_to_string("/proc/loadavg").ok()?;
        let pid = load.split_whitespace().last()?.parse().ok()?;
        // Not /proc/uptime, which containers rewrite.
        let uptime = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
        let uptime = std::time::Duration::try_from(uptime).ok()?;
        let tick = uptime.as_nanos() * u128::from(rustix::param::clock_ticks_per_second());
        Some(Self { tick: (tick / 1_000_000_000) as u64, pid })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn now() -> Option<Self> {
        None
    }
}

/// What tells this boot of this machine from others.
pub(super) fn boot() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.get(..8)?.to_owned())
}

/// A running process.
#[derive(Debug, PartialEq)]
pub(super) struct Process {
    /// When it was forked, with its own id. `exec` does not change this.
    pub born: Moment,
    name: String,
    parent: u32,
}

impl Process {
    pub fn own() -> Option<Self> {
        Self::parse(&fs::read("/proc/self/stat").ok()?)
    }

    pub fn parent(&self) -> Option<Self> {
        let parent = Self::parse(&fs::read(format!("/proc/{}/stat", self.parent)).ok()?)?;
        (parent.born.tick <= self.born.tick).then_some(parent)
    }

    fn parse(stat: &[u8]) -> Option<Self> {
        let stat = String::from_utf8_lossy(stat);
        // The name may itself hold spaces and parentheses.
        let (pid, rest) = stat.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        // Numbered as in proc_pid_stat(5).
        let field = |number: usize| rest.split(' ').nth(number - 3);
        Some(Self {
            born: Moment { tick: field(22)?.parse().ok()?, pid: pid.parse().ok()? },
            name: name.to_owned(),
            parent: field(4)?.parse().ok()?,
        })
    }

    /// Whether its environment held `variable` with this value when it started.
    pub fn started_with(&self, variable: &str, value: &OsStr) -> bool {
        let wanted = [variable.as_bytes(), b"=", value.as_encoded_bytes()].concat();
        fs::read(format!("/proc/{}/environ", self.born.pid))
            .is_ok_and(|all| all.split(|&byte| byte == 0).any(|entry| entry == wanted))
    }

    /// The argument after `option`, if this process is `program`.
    pub fn option_of(&self, program: &str, option: &str) -> Option<String> {
        let path = (self.name == program).then(|| format!("/proc/{}/cmdline", self.born.pid))?;
        let arguments = fs::read_to_string(path).ok()?;
        arguments.split('\0').skip_while(|&argument| argument != option).nth(1).map(String::from)
    }

    /// `cargo run` replaces itself with the program, so a Cargo that is still there runs several.
    pub fn is_test_runner(&self) -> bool {
        matches!(self.name.as_str(), "cargo" | "cargo-nextest")
    }

    /// Whether its executable holds hwc. It need not have entered a scope yet.
    pub fn is_instrumented(&self) -> bool {
        File::open(format!("/proc/{}/exe", self.born.pid))
            .is_ok_and(|program| holds(program, std::hint::black_box(MARK)))
    }
}

fn holds(mut file: impl Read, mark: &[u8]) -> bool {
    let mut window = Vec::new();
    while file.by_ref().take(1 << 16).read_to_end(&mut window).is_ok_and(|read| read > 0) {
        if memchr::memmem::find(&window, mark).is_some() {
            return true;
        }
        window.drain(..window.len().saturating_sub(mark.len()));
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_anything() {
        let stat =
            b"98 (a) (\xff) R 97 97 47 0 -1 4194304 100 0 2 0 0 0 0 0 20 0 1 0 1125 31 379\n";
        let born = Moment { tick: 1125, pid: 98 };
        assert_eq!(
            Process::parse(stat),
            Some(Process { born, name: "a) (\u{fffd}".into(), parent: 97 })
        );
    }

    #[test]
    fn a_mark_is_found_across_reads() {
        for before in [0, (1 << 16) - 3, 1 << 17] {
            let file = [&vec![1; before], MARK, &[1; 9]].concat();
            assert!(holds(&file[..], MARK));
            assert!(!holds(&file[..before + MARK.len() - 1], MARK));
        }
    }
}
