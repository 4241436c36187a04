//! The course of a simulation.

mod annotate;
mod count;
mod events;
mod failure;
mod folder;
mod input;
mod supervisor;
mod timed;
mod valgrind;

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

pub use failure::Failure;
use hwc_runtime::profile::{Merger, Profile};

use super::Args;
use crate::error::Error;
use crate::sink;
use count::Server;
use folder::{Folder, Pass};
use input::Input;
use supervisor::Supervisor;
use valgrind::Valgrind;

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    if args.runner {
        return Err(become_valgrind(&args.command).into());
    }
    if let Some(path) = sink::file(args.output.as_deref()).filter(|path| path.is_dir()) {
        return Err(Error::Write { path: path.into(), cause: ErrorKind::IsADirectory.into() });
    }
    let mut job = Job::prepare(&args.command)?;
    let (stdin, input) = Input::first(args.timed, &job.folder).map_err(Failure::Input)?;
    let (status, counted) = job.simulate(stdin)?;
    let mut profile = match counted {
        Ok(profile) => profile,
        Err(failure) if status.success() => return Err(failure.into()),
        Err(failure) => {
            sink::tell(failure);
            return Ok(exit_code(status));
        }
    };
    if args.timed {
        match job.time(input, status) {
            Ok(native) => timed::join(&mut profile, &native),
            Err(failure) => profile.notes.push(format!("There are no times: {failure}.")),
        }
    }
    profile.finish();
    hwc_runtime::report::print(&profile);
    save(&profile, args)?;
    Ok(exit_code(status))
}

fn become_valgrind(command: &[OsString]) -> Failure {
    let valgrind = Folder::inherited()
        .ok_or(Failure::NoSimulation)
        .and_then(|folder| Ok(Valgrind::find()?.command(command, &folder)));
    match valgrind {
        Ok(mut valgrind) => Failure::Start { program: "valgrind".into(), cause: valgrind.exec() },
        Err(failure) => failure,
    }
}

struct Job<'a> {
    command: &'a [OsString],
    valgrind: Valgrind,
    supervisor: Supervisor,
    folder: Folder,
    _removes_folder: tempfile::TempDir,
}

impl<'a> Job<'a> {
    fn prepare(command: &'a [OsString]) -> Result<Self, Failure> {
        let valgrind = Valgrind::find()?;
        which::which(&command[0]).map_err(|_| Failure::NoProgram(command[0].clone()))?;
        // Signals are caught first, so that none can leave the folder behind.
        let supervisor = Supervisor::new().map_err(Failure::Signals)?;
        let (folder, _removes_folder) = Folder::create().map_err(Failure::Folder)?;
        Ok(Self { command, valgrind, supervisor, folder, _removes_folder })
    }

    /// How the program ended, and its counts or why there are none.
    fn simulate(
        &mut self,
        stdin: Stdio,
    ) -> Result<(ExitStatus, Result<Profile, Failure>), Failure> {
        let server = Server::start(&self.folder).map_err(Failure::Folder)?;
        let mut command = self.valgrind.launcher(self.command, &self.folder);
        command.stdin(stdin).env("HWC_OUTPUT", self.folder.output(Pass::Simulated));
        sink::tell(format_args!(
            "simulating {} under Valgrind, which is some 20 to 100 times slower than native",
            self.command[0].display()
        ));
        let mut progress = supervisor::Progress::default();
        let status = self.supervisor.run(command, |elapsed| {
            server.tidy();
            if progress.is_due(elapsed) {
                let (seconds, reads) = (elapsed.as_secs(), server.reads());
                sink::tell(format_args!("still simulating after {seconds} s and {reads} readings"));
            }
        })?;
        Ok((status, annotate::gather(&self.folder, status, server.finish())))
    }

    /// The profile of a native run, if that ends as the simulated one did.
    fn time(&mut self, input: Input, simulated: ExitStatus) -> Result<Profile, Failure> {
        if self.supervisor.was_interrupted() {
            return Err(Failure::Interrupted);
        }
        sink::tell("running it a second time, natively, for its times; that output is not shown");
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).stdin(input.again().map_err(Failure::Input)?);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        command.env("HWC_EVENTS", events::timed());
        command.env("HWC_OUTPUT", self.folder.output(Pass::Timed));
        let status = self.supervisor.run(command, |_| {})?;
        let profiles = self.folder.profiles(Pass::Timed)?;
        if status != simulated || profiles.is_empty() {
            return Err(Failure::SecondRun(status));
        }
        Ok(merge(profiles))
    }
}

fn merge(profiles: Vec<Profile>) -> Profile {
    let mut merger = Merger::new();
    profiles.into_iter().for_each(|profile| merger.add(profile));
    merger.finish()
}

fn save(profile: &Profile, args: &Args) -> Result<(), Error> {
    let pattern = env::var_os("HWC_OUTPUT");
    match (&args.output, pattern.as_deref().filter(|&pattern| pattern != OsStr::new(""))) {
        (Some(path), _) => {
            sink::write(Some(path), |out: &mut dyn io::Write| profile.write_json(out))
        }
        (None, Some(pattern)) => hwc_runtime::output::write(profile, pattern)
            .map(drop)
            .map_err(|error| Error::Write { path: error.path, cause: error.cause }),
        (None, None) => Ok(()),
    }
}

/// The code that a shell would give.
fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}
