//! The course of a simulation.

mod caches;
mod cargo;
mod elsewhere;
mod events;
mod failure;
mod folder;
mod gather;
mod input;
mod lines;
mod objects;
mod server;
mod supervisor;
mod symbols;
mod timed;
mod tool;
mod valgrind;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};

pub use failure::Failure;
use hwc_runtime::profile::{Merger, Profile};

use super::{Caches, Outcome, Request};
use crate::sink;
use caches::Hierarchy;
use folder::{Folder, Pass};
use input::Input;
use server::{Seen, Server, Settings};
use supervisor::Supervisor;
use valgrind::Valgrind;

pub fn run(request: &Request<'_>) -> Result<Outcome, Failure> {
    let mut job = Job::prepare(request)?;
    let (stdin, input) = Input::first(request.timed, &job.folder).map_err(Failure::Input)?;
    let (status, seen) = job.simulate(stdin)?;
    let mut profile = match gather::gather(&job.folder, status, &seen, job.settings) {
        Ok(Some(profile)) => profile,
        Ok(None) => {
            sink::tell("the program read its own counts and ran no scope, so there is no profile");
            return Ok(Outcome { status, profile: None });
        }
        Err(failure) if status.success() => return Err(failure),
        Err(failure) => {
            sink::tell(failure);
            return Ok(Outcome { status, profile: None });
        }
    };
    if request.timed {
        match job.time(input, status) {
            Ok(native) => timed::join(&mut profile, &native),
            Err(failure) => profile.notes.push(format!("There are no times: {failure}.")),
        }
    }
    profile.finish();
    Ok(Outcome { status, profile: Some(profile) })
}

/// Finds Valgrind and the program.
pub fn check(command: &[OsString]) -> Result<Valgrind, Failure> {
    let valgrind = Valgrind::find()?;
    which::which(&command[0]).map_err(|_| Failure::NoProgram(command[0].clone()))?;
    Ok(valgrind)
}

/// As cargo's runner for `target`: runs `command` under Valgrind, behind the project's own runner.
pub fn become_valgrind(
    target: &str,
    command: &[OsString],
) -> Result<std::convert::Infallible, Failure> {
    let folder = Folder::inherited().ok_or(Failure::NoSimulation)?;
    let command = [&cargo::project_runner(target)?, command].concat();
    let mut valgrind = Valgrind::find()?.command(&command, &folder);
    server::announce(&folder.socket(), &command[0]).map_err(|_| Failure::NoSimulation)?;
    Err(Failure::Start { program: "valgrind".into(), cause: valgrind.exec() })
}

struct Job<'a> {
    request: &'a Request<'a>,
    settings: Settings,
    valgrind: Valgrind,
    supervisor: Supervisor,
    folder: Folder,
    _removes_folder: tempfile::TempDir,
}

impl<'a> Job<'a> {
    fn prepare(request: &'a Request<'a>) -> Result<Self, Failure> {
        let valgrind = check(request.command)?;
        let caches = Hierarchy::of(request.caches.unwrap_or(Caches::Standard))?;
        // Signals are caught first, so that none can leave the folder behind.
        let supervisor = Supervisor::new().map_err(Failure::Signals)?;
        let (folder, _removes_folder) = Folder::create().map_err(Failure::Folder)?;
        tool::provide(&valgrind.0, &folder)?;
        let settings = Settings { caches, lines: request.lines };
        Ok(Self { request, settings, valgrind, supervisor, folder, _removes_folder })
    }

    fn natively(&self) -> Command {
        let mut command = Command::new(&self.request.command[0]);
        command.args(&self.request.command[1..]);
        command
    }

    /// How the program ended, and what the tool saw of it.
    fn simulate(&mut self, stdin: Stdio) -> Result<(ExitStatus, Seen), Failure> {
        let server = Server::start(self.folder.socket(), self.settings).map_err(Failure::Folder)?;
        let program = &self.request.command[0];
        let mut command = match valgrind::runs_natively(program.as_ref()) {
            true => self.natively(),
            false => self.valgrind.command(self.request.command, &self.folder),
        };
        cargo::become_runner(&mut command, &self.folder);
        // A simulated process learns from the tool where to write, so only others use this.
        command.stdin(stdin).env("HWC_OUTPUT", self.folder.output(Pass::Escaped));
        if !self.request.events.is_empty() {
            command.env("HWC_EVENTS", events::simulated(self.request.events));
        }
        sink::tell(format_args!("simulating {} under Valgrind", program.display()));
        let mut progress = supervisor::Progress::default();
        let (process, status) = self.supervisor.run(command, |elapsed| {
            if progress.is_due(elapsed) {
                sink::tell(format_args!("still simulating after {} s", elapsed.as_secs()));
            }
        })?;
        server.expect(process, program);
        Ok((status, server.finish()))
    }

    /// The profile of a native run, if that ends as the simulated one did.
    fn time(&mut self, input: Input, simulated: ExitStatus) -> Result<Profile, Failure> {
        if self.supervisor.was_interrupted() {
            return Err(Failure::Interrupted);
        }
        sink::tell("running it a second time, natively, for its times; that output is not shown");
        let mut command = self.natively();
        command.stdin(input.again().map_err(Failure::Input)?);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        command.env("HWC_EVENTS", events::timed());
        command.env("HWC_OUTPUT", self.folder.output(Pass::Timed));
        let (_, status) = self.supervisor.run(command, |_| {})?;
        let mut profiles = self.folder.profiles(Pass::Timed)?;
        profiles.retain(|profile| !profile.categories.is_empty());
        if status != simulated || profiles.is_empty() {
            return Err(Failure::SecondRun(status));
        }
        Ok(merge(profiles))
    }
}

/// They are all of this one run, whatever job each process took itself to be in.
fn merge(profiles: Vec<Profile>) -> Profile {
    let (mut merger, mut job) = (Merger::new(), None);
    for mut profile in profiles {
        profile.run.job = job.get_or_insert(profile.run.job).clone();
        merger.add(profile);
    }
    merger.finish()
}
