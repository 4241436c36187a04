//! What the integration tests share.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::process::{Command, Output};

const CHILD: &str = "TEST_CHILD_OF";

/// Runs `body` in a fresh process, since hwc's state is process-wide, and returns its output
/// there. In that process it runs `body` and exits. Call it once, first thing in a test.
pub fn in_child(configure: impl FnOnce(&mut Command), body: impl FnOnce()) -> Output {
    let mut command = child_command(body);
    configure(&mut command);
    command.output().expect("the test binary starts")
}

/// The command behind [`in_child`], for tests that run it more than once.
pub fn child_command(body: impl FnOnce()) -> Command {
    let thread = std::thread::current();
    let test = thread.name().expect("the harness names a test's thread");
    if std::env::var_os(CHILD).is_some() {
        body();
        std::process::exit(0);
    }
    let mut command = Command::new(std::env::current_exe().expect("the test binary has a path"));
    command.args(["--exact", test, "--nocapture", "--include-ignored"]).env(CHILD, test);
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("HWC_") {
            command.env_remove(name);
        }
    }
    command
}

/// Runs `body` in a fresh process with these variables, and fails if it does.
pub fn isolated_with(env: &[(&str, &str)], body: impl FnOnce()) -> Output {
    let output = in_child(|command| _ = command.envs(env.iter().copied()), body);
    assert!(output.status.success(), "{}\n{}", output.status, stderr(&output));
    let ran = String::from_utf8_lossy(&output.stdout).contains("running 1 test");
    assert!(ran, "the child found no test to run");
    output
}

/// Runs `body` in a fresh process, and fails if it does.
pub fn isolated(body: impl FnOnce()) -> Output {
    isolated_with(&[], body)
}

/// What a child wrote to standard error.
pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Says that a test lacks `what`. The CI suites, which install everything, forbid that.
pub fn skip(what: &str) {
    use std::io::Write;
    assert!(std::env::var_os("TEST_NO_SKIPS").is_none(), "this test needs {what}");
    // Past the harness's capture, so that a passing run shows it.
    _ = writeln!(std::io::stderr(), "skipped: needs {what}");
}

/// Runs `body` in a forked child that then exits, and fails if the child does.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn run_forked(body: impl FnOnce()) {
    // SAFETY: the child runs only `body`, and the C library keeps its allocator usable there.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let failed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).is_err();
        // SAFETY: the child has one thread.
        unsafe { libc::exit(failed.into()) };
    }
    let mut status = 0;
    // SAFETY: `status` is there to be written.
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
}

/// Runs `body` on `N` threads at once, for a forked child. A thread of `std` takes a lock as it
/// starts, which the fork may have copied while another thread held it.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn on_bare_threads<const N: usize>(mut body: fn()) {
    extern "C" fn start(body: *mut libc::c_void) -> *mut libc::c_void {
        // SAFETY: it points to `body`, which outlives the threads and is only read.
        unsafe { (*body.cast::<fn()>())() };
        std::ptr::null_mut()
    }
    let body = (&raw mut body).cast();
    let threads = [0; N].map(|mut thread| {
        // SAFETY: `thread` is there to be written, and `start` takes this argument.
        assert_eq!(unsafe { libc::pthread_create(&mut thread, std::ptr::null(), start, body) }, 0);
        thread
    });
    for thread in threads {
        // SAFETY: each was created above, and is joined once.
        assert_eq!(unsafe { libc::pthread_join(thread, std::ptr::null_mut()) }, 0);
    }
}
