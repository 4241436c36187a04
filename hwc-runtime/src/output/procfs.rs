//! What Linux says of this process and its ancestors. On other systems nothing is found.

use std::ffi::OsStr;
use std::fs;

/// One of a task's flags in the kernel, which `ps` shows as 1 in its column `F`.
const PF_FORKNOEXEC: u32 = 0x40;

/// A point in the life of a machine. The kernel dates a process only to 10 ms, in which a short
/// program can run several times; process ids, given out in order, settle the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    /// Clock ticks since boot.
    pub tick: u64,
    /// The newest process id.
    pub pid: u32,
}

impl Moment {
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    pub fn now() -> Option<Self> {
        let load = fs::read_to_string("/proc/loadavg").ok()?;
        let pid = load.split_whitespace().last()?.parse().ok()?;
        // Not /proc/uptime, which containers rewrite.
        // SAFETY: all zeros is a `timespec`, which the call fills in.
        let (uptime, rate) = unsafe {
            let mut uptime: libc::timespec = std::mem::zeroed();
            libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut uptime);
            (uptime, libc::sysconf(libc::_SC_CLK_TCK) as u64)
        };
        let tick = uptime.tv_sec as u64 * rate + uptime.tv_nsec as u64 * rate / 1_000_000_000;
        Some(Self { tick, pid })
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
    pub name: String,
    /// Its process group.
    pub group: u32,
    pub is_zombie: bool,
    /// Whether it has not called `exec` since it was forked.
    pub is_forked: bool,
    parent: u32,
}

impl Process {
    pub fn own() -> Option<Self> {
        Self::parse(&fs::read("/proc/self/stat").ok()?)
    }

    pub fn with_id(pid: u32) -> Option<Self> {
        Self::parse(&fs::read(format!("/proc/{pid}/stat")).ok()?)
    }

    pub fn parent(&self) -> Option<Self> {
        let parent = Self::with_id(self.parent)?;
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
            group: field(5)?.parse().ok()?,
            is_zombie: field(3)? == "Z",
            is_forked: field(9)?.parse::<u32>().ok()? & PF_FORKNOEXEC != 0,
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
            Some(Process {
                born,
                name: "a) (\u{fffd}".into(),
                group: 97,
                is_zombie: false,
                is_forked: false,
                parent: 97
            })
        );
    }
}
