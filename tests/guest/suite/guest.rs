//! Work of a known size, and ways to run and check it.

use std::arch::asm;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::Value;

use crate::support;

pub const INSTRUCTIONS: &str = "PAPI_TOT_INS";
pub const CYCLES: &str = "PAPI_TOT_CYC";
pub const CYCLES_PER_INSTRUCTION: u64 = 2;
/// How far a scope's cycles may be off, once hwc's own are taken out.
pub const OWN_CYCLES: u64 = 20;
const NOBODY: u32 = 65534;

/// Runs `instructions` instructions, a multiple of 100, and up to three to load that number.
#[inline(always)]
pub fn work(instructions: u64) {
    // SAFETY: the loop touches one register and the flags.
    unsafe {
        asm!("2:", ".rept 98", "nop", ".endr", "subs {0}, {0}, #100", "b.ne 2b",
             inout(reg) instructions => _, options(nostack));
    }
}

/// How the guest's kernel is set for a test.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    pub user_access: u8,
    pub paranoid: u8,
}

pub const USER_READS: Kernel = Kernel { user_access: 1, paranoid: 2 };
pub const SYSTEM_CALLS: Kernel = Kernel { user_access: 0, paranoid: 2 };

impl Kernel {
    /// Runs a program without privileges, and returns its standard output.
    pub fn run(self, command: &mut Command) -> String {
        assert!(std::env::var_os("TEST_IN_GUEST").is_some(), "this changes the kernel's settings");
        for (name, value) in [("user_access", self.user_access), ("event_paranoid", self.paranoid)]
        {
            std::fs::write(format!("/proc/sys/kernel/perf_{name}"), value.to_string()).unwrap();
        }
        let output = command.uid(NOBODY).gid(NOBODY).output().unwrap();
        assert!(
            output.status.success(),
            "{self:?}: {}\n{}",
            output.status,
            support::stderr(&output)
        );
        String::from_utf8(output.stdout).unwrap()
    }
}

/// Runs `body` in a fresh process under each kernel, and returns what it printed.
pub fn under(kernels: &[Kernel], env: &[(&str, &str)], body: impl FnOnce()) -> Vec<String> {
    let mut command = support::child_command(body);
    command.envs(env.iter().copied());
    let outputs: Vec<_> = kernels.iter().map(|kernel| kernel.run(&mut command)).collect();
    assert!(outputs.iter().all(|output| output.contains("running 1 test")));
    outputs
}

/// Runs `body` with reads from user space, and with system calls.
pub fn both_ways(body: impl FnOnce()) -> Vec<String> {
    under(&[USER_READS, SYSTEM_CALLS], &[], body)
}

/// The number that a program printed as `name=NUMBER`.
pub fn printed(output: &str, name: &str) -> u64 {
    let number =
        output.split_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
    number.and_then(|number| number.parse().ok()).unwrap_or_else(|| panic!("no {name} in {output}"))
}

/// The profile so far, as its file would have it.
pub struct Json(pub Value);

impl Json {
    pub fn now() -> Json {
        Json(serde_json::from_str(&hwc::snapshot().to_json()).unwrap())
    }

    pub fn category(&self, name: &str) -> &Value {
        let mut categories = self.0["categories"].as_array().unwrap().iter();
        categories.find(|row| row["name"] == name).unwrap_or_else(|| panic!("no category {name}"))
    }

    pub fn metric(&self, category: &str, event: &str) -> &Value {
        &self.category(category)["metrics"][event]
    }

    /// One of the numbers of a metric that was counted from start to end.
    #[track_caller]
    pub fn measured(&self, category: &str, event: &str, key: &str) -> u64 {
        let metric = self.metric(category, event);
        assert_eq!(metric["status"], "measured", "{event} of {category}: {metric}");
        number(&metric[key])
    }

    pub fn notes(&self) -> String {
        self.0["notes"].to_string()
    }
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_f64().filter(|number| *number >= 0.0).expect("a count").round() as u64
}

#[track_caller]
pub fn assert_near(actual: u64, expected: u64, tolerance: u64) {
    assert!(actual.abs_diff(expected) <= tolerance, "{actual} is not {expected} ± {tolerance}");
}
