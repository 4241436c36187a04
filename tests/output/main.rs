//! The files that real processes leave.
#![cfg(feature = "enabled")]

#[cfg(target_os = "linux")]
mod libraries;
mod names;
#[cfg(target_os = "linux")]
mod signals;
#[path = "../support/mod.rs"]
mod support;
mod timeline;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use hwc::hwc_scope;
use serde_json::Value;
use tempfile::{TempDir, tempdir};

/// What a child does, and the name of its one scope.
const ROLE: &str = "TEST_ROLE";

fn role() -> String {
    std::env::var(ROLE).unwrap()
}

fn record() {
    hwc_scope!(role(), WALL_TIME);
}

/// Starts `body` as a program, in a folder of its own.
struct Program {
    command: Command,
    folder: TempDir,
}

impl Program {
    fn new(output: &str, body: impl FnOnce()) -> Self {
        let mut command = support::child_command(body);
        let folder = tempdir().unwrap();
        command.current_dir(&folder).env("HWC_OUTPUT", output);
        for (name, _) in std::env::vars_os() {
            let launchers =
                ["OMPI_", "PMI", "MV2_", "PALS_", "ALPS_", "FLUX_", "SLURM_", "NEXTEST_RUN"];
            if launchers.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        Self { command, folder }
    }

    fn run(&mut self, role: &str) -> Output {
        succeed(self.command.env(ROLE, role))
    }

    fn run_ranks(&mut self, role: &str, ranks: u32) {
        for rank in 0..ranks {
            self.command.env("PMI_RANK", rank.to_string()).env("PMI_SIZE", ranks.to_string());
            self.run(&format!("{role}{rank}"));
        }
    }

    /// Runs a script in which `"$@"` is the program.
    #[cfg(unix)]
    fn script(&self, shell: &str, script: &str) -> Output {
        let mut command = Command::new(shell);
        command.args(["-ec", script, shell]).arg(self.command.get_program());
        for (name, value) in self.command.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        succeed(command.args(self.command.get_args()).current_dir(&self.folder))
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }

    /// Every file in the folder, as its name with `PID` for its writer's id, and its scope.
    fn files(&self) -> Vec<String> {
        let describe = |(name, profile): (String, Value)| {
            let name = name.replace(&format!(".{}.", profile["run"]["pid"]), ".PID.");
            format!("{name} {}", scope(&profile))
        };
        let mut files: Vec<_> = self.profiles().into_iter().map(describe).collect();
        files.sort();
        files
    }

    fn profiles(&self) -> BTreeMap<String, Value> {
        let files = fs::read_dir(&self.folder).unwrap().map(Result::unwrap);
        files.map(|file| (file.file_name().into_string().unwrap(), read(&file.path()))).collect()
    }

    fn jobs(&self) -> BTreeSet<String> {
        self.profiles().values().map(|profile| profile["run"]["job"].to_string()).collect()
    }
}

/// Also waits for orphans, which hold the pipes open.
fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", support::stderr(&output));
    output
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn scope(profile: &Value) -> &str {
    profile["categories"].as_array().unwrap().last().unwrap()["name"].as_str().unwrap()
}

/// This program again, from inside it.
fn again(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(std::env::args_os().skip(1)).env(ROLE, role);
    command
}

/// The profile at `path`, as the library reads it.
fn load(path: &Path) -> hwc::Profile {
    hwc::Profile::from_json(&fs::read(path).unwrap()).unwrap()
}

/// A category's calls, and how many of them are open.
fn calls(profile: &hwc::Profile, name: &str) -> (u64, u64) {
    profile.category(name).map_or((0, 0), |row| (row.calls, row.open))
}

#[cfg(target_os = "linux")]
fn has_note(profile: &hwc::Profile, part: &str) -> bool {
    profile.notes.iter().any(|note| note.contains(part))
}
