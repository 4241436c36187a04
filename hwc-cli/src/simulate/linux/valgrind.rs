//! Valgrind's command line, and what its log says went wrong.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Resource, getrlimit};

use super::Failure;
use super::folder::Folder;

const OPTIONS: &[&str] = &[
    // A .valgrindrc or VALGRIND_OPTS could change what is counted.
    "--command-line-only=yes",
    "--quiet",
    "--sigill-diagnostics=yes",
    "--vgdb=no",
    "--run-libc-freeres=no",
    "--run-cxx-freeres=no",
    // A thread that spins must not starve the one that it waits for.
    "--fair-sched=try",
    "--max-threads=2000",
    "--trace-children=yes",
];

/// Programs that run outside Valgrind, with all that they start.
const NATIVE: [&str; 2] = ["cargo", "rustc"];

pub fn runs_natively(program: &Path) -> bool {
    NATIVE.iter().any(|name| program.ends_with(name))
}

pub struct Valgrind(pub PathBuf);

impl Valgrind {
    pub fn find() -> Result<Self, Failure> {
        which::which("valgrind").map(Self).map_err(|_| Failure::NoValgrind)
    }

    /// `command` under the tool that is in `folder`.
    pub fn command(&self, command: &[OsString], folder: &Folder) -> Command {
        let option = |name: &str, value: OsString| OsString::from_iter([name.into(), value]);
        let mut valgrind = Command::new(&self.0);
        // Valgrind takes a tool's name as a path from its own folder. Climbing from there to the root
        // needs no VALGRIND_LIB, which the program and its children would see.
        valgrind.arg(option(&format!("--tool={}", "../".repeat(32)), folder.tool().into()));
        valgrind.args(OPTIONS).arg(option("--hwc-folder=", folder.path().into()));
        valgrind.arg(option("--log-file=", folder.log_pattern()));
        valgrind.arg(format!("--trace-children-skip=*/{}", NATIVE.join(",*/")));
        valgrind.arg(format!("--main-stacksize={}", stack_size()));
        valgrind.arg("--").args(command);
        valgrind
    }
}

/// The stack that the program would have natively. Valgrind's own choice stops at 16 MiB.
fn stack_size() -> u64 {
    const MOST: u64 = 1 << 30;
    getrlimit(Resource::Stack).current.unwrap_or(MOST).clamp(1 << 20, MOST)
}

/// Why Valgrind gave up on a process.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Complaint {
    #[error(
        "the program has an AVX-512 instruction, which Valgrind cannot run. Build it for AVX2, \
         with RUSTFLAGS='-C target-cpu=x86-64-v3' in place of `native`, and do not force a \
         library's choice of kernel, as OPENBLAS_CORETYPE does"
    )]
    Avx512,
    #[error(
        "the program has an instruction that Valgrind cannot run ({0}). Build it for an older CPU, \
         or install a newer Valgrind"
    )]
    Instruction(String),
    #[error("Valgrind failed, and a newer one may not. It said: {0}")]
    Internal(String),
}

impl Complaint {
    pub fn in_log(log: &str) -> Option<Self> {
        // A library may try an instruction and carry on; the last such is the one that was fatal.
        let unhandled = log.lines().rev().find_map(|line| line.split_once("unhandled instruction"));
        if let Some((_, rest)) = unhandled.filter(|_| log.contains("signal 4 (SIGILL)")) {
            let bytes = rest.trim_start_matches(" bytes:").trim();
            return Some(if is_avx512(bytes) {
                Self::Avx512
            } else {
                Self::Instruction(bytes.into())
            });
        }
        let signs = ["Assertion", "'impossible'", "Giving up", "out of memory", "Max number of"];
        let said = log.lines().skip_while(|line| !signs.iter().any(|sign| line.contains(sign)));
        let said: Vec<_> = said.take(2).map(str::trim).collect();
        (!said.is_empty()).then(|| Self::Internal(said.join(" ").trim_end().into()))
    }
}

/// Whether bytes such as `0x62 0xF1 ..` start with an EVEX prefix or work on mask registers.
fn is_avx512(text: &str) -> bool {
    let byte = |word: &str| u8::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let bytes: Vec<u8> = text.split(' ').map_while(byte).collect();
    let instruction = iced_x86::Decoder::new(64, &bytes, iced_x86::DecoderOptions::NONE).decode();
    bytes.first() == Some(&0x62) || (0..2).any(|operand| instruction.op_register(operand).is_k())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(bytes: &str, fatal: bool) -> Option<Complaint> {
        let end = "==7== Process terminating with default action of signal 4 (SIGILL)\n";
        let end = if fatal { end } else { "" };
        Complaint::in_log(&format!("vex amd64->IR: unhandled instruction bytes: {bytes}\n{end}"))
    }

    #[test]
    fn an_unknown_instruction_is_told_from_avx512() {
        // vaddpd zmm0, zmm1, zmm2; kmovw k1, eax; rdpid rax.
        assert_eq!(complaint("0x62 0xF1 0xF5 0x48 0x58 0xC2", true), Some(Complaint::Avx512));
        assert_eq!(complaint("0xC5 0xF8 0x92 0xC8", true), Some(Complaint::Avx512));
        let other = "0xF3 0xF 0xC7 0xF8";
        assert_eq!(complaint(other, true), Some(Complaint::Instruction(other.into())));
    }

    #[test]
    fn an_instruction_that_the_program_survived_is_no_complaint() {
        assert_eq!(complaint("0x62 0xF1 0xF5 0x48 0x58 0xC2", false), None);
    }
}
