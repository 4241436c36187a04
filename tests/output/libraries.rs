//! hwc in a shared library: beside the program's own copy, and in Python.
#![allow(unsafe_code)]

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use crate::signals::{Running, wait_to_be_stopped};
use crate::*;

/// The scope of the library's function `work`.
const WORK: &str = "in the plugin";

fn library() -> Option<PathBuf> {
    let path = std::env::current_exe().unwrap().with_file_name("../examples/libtest_plugin.so");
    let found = path.canonicalize().ok();
    found.is_none().then(|| support::skip("`cargo build --example test_plugin`"));
    found
}

fn call(library: &Path) {
    let path = std::ffi::CString::new(library.as_os_str().as_encoded_bytes()).unwrap();
    // SAFETY: the library is ours, and has `work` with this signature.
    let work: Option<extern "C" fn()> = unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        std::mem::transmute(libc::dlsym(library, c"work".as_ptr()))
    };
    work.unwrap()();
}

/// The calls of the library's scope in each file of a folder, in order of size.
fn calls_in(folder: &Path) -> Vec<u64> {
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let profiles = files.filter(|file| file.extension().is_some_and(|it| it == "json"));
    let mut found: Vec<_> = profiles.map(|file| calls(&load(&file), WORK).0).collect();
    found.sort();
    found
}

#[test]
fn a_plugin_leaves_the_plain_name_to_the_program_and_both_survive_a_signal() {
    let Some(library) = library() else { return };
    for role in ["host first", "plugin first", "host first, stopped", "plugin first, stopped"] {
        let mut program = Program::new("p.json", || {
            crate::role().starts_with("host").then(record);
            call(&library);
            record();
            crate::role().ends_with("stopped").then(wait_to_be_stopped);
        });
        if role.ends_with("stopped") {
            let output = Running::start(program.command.env(ROLE, role)).stop(libc::SIGTERM);
            assert_eq!(output.status.signal(), Some(libc::SIGTERM));
        } else {
            program.run(role);
        }
        assert_eq!(program.files(), [format!("p.PID.json {WORK}"), format!("p.json {role}")]);
        assert!(has_note(&load(&program.path("p.json")), "its own copy of hwc"));
    }
}

/// Python with `script`, in which `work()` runs the library's scope.
fn python(script: &str) -> Option<(Command, TempDir)> {
    let library = library()?;
    if Command::new("python3").arg("-V").output().is_err() {
        support::skip("python3");
        return None;
    }
    let folder = tempdir().unwrap();
    let prelude = format!(
        "import ctypes, multiprocessing, signal, sys, time\n\
         def work(_=None): ctypes.CDLL({library:?}).work()\n\
         if __name__ == '__main__':\n"
    );
    let body: String = script.lines().map(|line| format!("    {line}\n")).collect();
    fs::write(folder.path().join("main.py"), prelude + &body).unwrap();
    let mut command = Command::new("python3");
    command.args(["-u", "main.py"]).current_dir(&folder).env("HWC_OUTPUT", "p.json");
    Some((command, folder))
}

#[test]
fn python_keeps_its_keyboard_interrupt_and_the_profile_is_saved() {
    let wait = "print('ready'); [time.sleep(0.01) for _ in range(6000)]";
    let caught = format!("work()\ntry: {wait}\nexcept KeyboardInterrupt: work()");
    let handled = format!("work(); signal.signal(15, lambda *_: (work(), sys.exit(0))); {wait}");
    for (script, signal, killed, expected) in [
        (format!("work(); {wait}"), libc::SIGINT, true, 1),
        (format!("work(); {wait}"), libc::SIGTERM, true, 1),
        (caught, libc::SIGINT, false, 2),
        (handled, libc::SIGTERM, false, 2),
    ] {
        let Some((mut command, folder)) = python(&script) else { return };
        let output = Running::start(&mut command).stop(signal);
        assert_eq!(output.status.signal(), killed.then_some(signal), "{script}");
        assert_eq!(calls_in(folder.path()), [expected], "{script}");
        assert_eq!(support::stderr(&output).matches("hwc · ").count(), 1, "{script}");
    }
}

#[test]
fn a_spawned_pool_keeps_every_call_in_one_job() {
    let script = "work(); pool = multiprocessing.get_context('spawn').Pool(2)\n\
                  pool.map(work, range(8)); pool.close(); pool.join()";
    let Some((mut command, folder)) = python(script) else { return };
    succeed(&mut command);
    assert_eq!(calls_in(folder.path()).iter().sum::<u64>(), 9);
    assert_eq!(calls(&load(&folder.path().join("p.json")), WORK).0, 1);
    let files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
    let jobs = files.filter(|file| !file.ends_with("main.py")).map(|file| load(&file).run.job);
    assert_eq!(BTreeSet::from_iter(jobs).len(), 1);
}

#[test]
fn forked_workers_are_kept_up_to_their_last_save_and_said_to_be_incomplete() {
    let script = "import glob, os\n\
                  def worker():\n\
                  \x20   work(); work()\n\
                  \x20   saved = lambda: any('\"calls\":2' in open(f).read() for f in glob.glob(f'p.{os.getpid()}.json'))\n\
                  \x20   any(saved() or time.sleep(0.01) for _ in range(6000))\n\
                  work()\n\
                  workers = [multiprocessing.get_context('fork').Process(target=worker) for _ in range(2)]\n\
                  [it.start() for it in workers]; [it.join() for it in workers]";
    let Some((mut command, folder)) = python(script) else { return };
    let told = support::stderr(&succeed(&mut command));
    assert_eq!(calls_in(folder.path()), [1, 2, 2]);
    assert!(has_note(&load(&folder.path().join("p.json")), "missing from 2 forked"));
    assert!(told.contains("missing from 2 forked"), "{told}");
}

#[test]
fn a_worker_that_loads_hwc_after_the_fork_saves_as_it_goes() {
    let script = "import glob\n\
                  saved = lambda: any('in the plugin' in open(f).read() for f in glob.glob('p*.json'))\n\
                  job = lambda: (work(), any(saved() or time.sleep(0.01) for _ in range(6000)))\n\
                  worker = multiprocessing.get_context('fork').Process(target=job)\n\
                  worker.start(); worker.join()";
    let Some((mut command, folder)) = python(script) else { return };
    succeed(&mut command);
    assert_eq!(calls_in(folder.path()), [1]);
    assert!(has_note(&load(&folder.path().join("p.json")), "later calls are missing"));
}

#[test]
fn a_forked_worker_that_is_terminated_keeps_every_call() {
    let script = "fork = multiprocessing.get_context('fork'); done = fork.Semaphore(0); work()\n\
                  worker = fork.Process(target=lambda: (work(), work(), done.release(), time.sleep(60)))\n\
                  worker.start(); done.acquire(); worker.terminate(); worker.join()\n\
                  assert worker.exitcode == -15";
    let Some((mut command, folder)) = python(script) else { return };
    succeed(&mut command);
    assert_eq!(calls_in(folder.path()), [1, 2]);
    assert!(!has_note(&load(&folder.path().join("p.json")), "missing"));
}
