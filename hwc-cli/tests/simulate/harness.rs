//! Runs part of a test under the command.
#![allow(dead_code, reason = "each test binary uses a part")]

#[path = "../../../tests/support/mod.rs"]
pub mod support;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Output};

use hwc_runtime::profile::{Profile, Row, Status};
use tempfile::TempDir;

pub const HWC: &str = env!("CARGO_BIN_EXE_hwc");

/// A program to simulate.
pub struct Subject {
    program: Command,
    /// Also the command's `TMPDIR`.
    pub folder: TempDir,
}

/// How a simulation went.
pub struct Outcome {
    pub output: Output,
    pub said: String,
    pub profile: Option<Profile>,
}

impl Subject {
    /// The program that runs `body`, unless Valgrind is missing.
    pub fn new(body: impl FnOnce()) -> Option<Self> {
        let program = support::child_command(body);
        if Command::new("valgrind").arg("--version").output().is_err() {
            support::skip("Valgrind");
            return None;
        }
        let folder = tempfile::Builder::new().prefix("100% a ").tempdir().unwrap();
        Some(Self { program, folder })
    }

    /// The program and its arguments.
    pub fn words(&self) -> Vec<OsString> {
        let program = [self.program.get_program()];
        program.into_iter().chain(self.program.get_args()).map(Into::into).collect()
    }

    pub fn file(&self) -> PathBuf {
        self.folder.path().join("profile.json")
    }

    /// Another program, in the environment that this one needs.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, value) in self.program.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.env("TMPDIR", self.folder.path());
        command
    }

    /// `hwc simulate -o FILE`, to which `--` and the program must be added.
    pub fn frame(&self) -> Command {
        let mut command = self.program(HWC);
        command.args(["simulate", "-o"]).arg(self.file());
        command
    }

    /// The whole command, with these words between `simulate` and the program.
    pub fn command(&self, before: &[&str]) -> Command {
        let mut command = self.frame();
        command.args(before).args(self.words());
        command
    }

    pub fn run(&self) -> Outcome {
        self.finish(&mut self.command(&["--"]))
    }

    pub fn finish(&self, command: &mut Command) -> Outcome {
        self.outcome(command.output().unwrap())
    }

    /// Takes the profile, and checks that the command left nothing else behind.
    pub fn outcome(&self, output: Output) -> Outcome {
        let profile =
            std::fs::read(self.file()).ok().map(|json| Profile::from_json(&json).unwrap());
        _ = std::fs::remove_file(self.file());
        let names = self.folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        let left: Vec<_> =
            names.filter(|name| name.to_string_lossy().starts_with("hwc-")).collect();
        assert!(left.is_empty(), "{left:?}");
        Outcome { said: support::stderr(&output), output, profile }
    }
}

impl Outcome {
    /// The profile of a run that went well.
    #[track_caller]
    pub fn counted(self) -> Profile {
        assert!(self.output.status.success(), "{}\n{}", self.output.status, self.said);
        self.profile.expect("a profile")
    }

    #[track_caller]
    pub fn assert_refused(&self, code: i32, words: &str) {
        assert_eq!(self.output.status.code(), Some(code), "{}", self.said);
        assert!(self.said.contains(words), "{}", self.said);
        assert!(self.profile.is_none());
    }
}

#[track_caller]
pub fn row<'a>(profile: &'a Profile, name: &str) -> &'a Row {
    profile.category(name).unwrap_or_else(|| panic!("no {name} in\n{profile}"))
}

/// A total that is neither an estimate nor short.
#[track_caller]
pub fn exact(row: &Row, event: &str) -> u64 {
    let metric = &row.metrics[event];
    assert_eq!(metric.status, Status::Simulated, "{event} of {}: {:?}", row.name, metric.reason);
    metric.total.unwrap().as_u64()
}

#[track_caller]
pub fn assert_near(found: u64, expected: u64, slack: u64) {
    assert!(found.abs_diff(expected) <= slack, "{found} is not within {slack} of {expected}");
}

pub fn has_note(profile: &Profile, words: &str) -> bool {
    profile.notes.iter().any(|note| note.contains(words))
}

/// One of the files that `programs/build` makes.
pub fn built(name: &str) -> Option<PathBuf> {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).with_file_name("simulated");
    let file = Some(folder.join(name)).filter(|file| file.exists());
    if file.is_none() {
        support::skip("what hwc-cli/tests/simulate/programs/build makes");
    }
    file
}
