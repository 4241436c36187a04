//! Signal actions, signal masks and bare threads, on Unix.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr};

pub const ABORT: c_int = libc::SIGABRT;

/// The signals that end a process from outside, and `abort`'s.
const CAUGHT: [(c_int, &str); 5] = [
    (libc::SIGINT, "SIGINT"),
    (libc::SIGTERM, "SIGTERM"),
    (libc::SIGHUP, "SIGHUP"),
    (libc::SIGXCPU, "SIGXCPU"),
    (libc::SIGABRT, "SIGABRT"),
];

/// The mask of hwc's handlers. No other handler has a reason to block just these two, so a second
/// copy of hwc in the process can tell the first one's handler from the program's.
const SIGNATURE: [c_int; 2] = [libc::SIGURG, libc::SIGTTOU];

/// The handler that each signal had: the default, or another copy of hwc's.
static PREVIOUS: [AtomicUsize; CAUGHT.len()] =
    [const { AtomicUsize::new(libc::SIG_DFL) }; CAUGHT.len()];
static HANDLER: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

pub fn name(signal: c_int) -> &'static str {
    CAUGHT.iter().find(|caught| caught.0 == signal).map_or("a signal", |caught| caught.1)
}

/// Installs `handler` for each signal that the program has left at its default.
pub fn catch(handler: extern "C" fn(c_int)) {
    let handler = handler as usize;
    HANDLER.store(handler, SeqCst);
    for (&(signal, _), previous) in CAUGHT.iter().zip(&PREVIOUS) {
        let found = action(signal);
        let is_signed = (1..32).all(|it| has(&found.sa_mask, it) == SIGNATURE.contains(&it));
        let is_another_copy = is_signed && ![handler, libc::SIG_IGN].contains(&found.sa_sigaction);
        if found.sa_sigaction == libc::SIG_DFL || is_another_copy {
            previous.store(found.sa_sigaction, SeqCst);
            set_handler(signal, handler);
        }
    }
}

/// False once the program has installed a handler of its own. That may still call hwc's, as
/// tokio's and signal-hook's do.
pub fn is_caught(signal: c_int) -> bool {
    action(signal).sa_sigaction == HANDLER.load(SeqCst)
}

/// Puts back the action that `signal` had, and sends it again.
pub fn pass_on(signal: c_int) {
    let index = CAUGHT.iter().position(|caught| caught.0 == signal);
    set_handler(signal, index.map_or(libc::SIG_DFL, |index| PREVIOUS[index].load(SeqCst)));
    // SAFETY: these calls take no pointers. `abort` goes to this thread, so that a core dump
    // shows it. The others go to the process, since hwc's threads block every signal.
    unsafe {
        if signal == ABORT { libc::raise(signal) } else { libc::kill(libc::getpid(), signal) }
    };
}

fn action(signal: c_int) -> libc::sigaction {
    // SAFETY: all zeros is a `sigaction`, and the call only fills it in.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

fn set_handler(signal: c_int, handler: usize) {
    // SAFETY: all zeros is a `sigaction`. The handler is the default, or a function that takes a
    // signal number, in a library that stays loaded.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_RESTART | libc::SA_ONSTACK;
        action.sa_mask = set_of(&SIGNATURE);
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: all zeros is a `sigset_t`, which the calls fill in.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

fn has(set: &libc::sigset_t, signal: c_int) -> bool {
    // SAFETY: the set is initialised.
    unsafe { libc::sigismember(set, signal) == 1 }
}

/// Changes this thread's mask, and returns what it was.
fn mask(how: c_int, set: &libc::sigset_t) -> libc::sigset_t {
    let mut before = set_of(&[]);
    // SAFETY: both sets are initialised.
    unsafe { libc::pthread_sigmask(how, set, &mut before) };
    before
}

/// Runs `write` so that a file size limit or a closed pipe gives it an error. By default each
/// raises a signal that kills the process.
pub fn without_write_signals<R>(write: impl FnOnce() -> R) -> R {
    const RAISED: [c_int; 2] = [libc::SIGXFSZ, libc::SIGPIPE];
    let before = mask(libc::SIG_BLOCK, &set_of(&RAISED));
    let result = write();
    let mut pending = set_of(&[]);
    // SAFETY: the set is there to be written.
    unsafe { libc::sigpending(&mut pending) };
    for signal in RAISED.into_iter().filter(|&it| has(&pending, it) && !has(&before, it)) {
        // SAFETY: the set is initialised. The signal is pending, so the call returns at once.
        unsafe { libc::sigwait(&set_of(&[signal]), &mut 0) };
    }
    mask(libc::SIG_SETMASK, &before);
    result
}

/// Starts a thread that blocks every signal, so that the program's handlers never run on it.
/// `std::thread` would use the global allocator, which the caller may be inside.
pub fn spawn(body: fn()) -> bool {
    extern "C" fn start(body: *mut c_void) -> *mut c_void {
        #[cfg(target_os = "linux")]
        // SAFETY: the name is a C string of under 16 bytes.
        unsafe {
            libc::prctl(libc::PR_SET_NAME, c"hwc".as_ptr());
        }
        // SAFETY: `spawn` passed a `fn()`.
        let body = unsafe { mem::transmute::<*mut c_void, fn()>(body) };
        body();
        ptr::null_mut()
    }

    let mut all = set_of(&[]);
    // SAFETY: the set and the attributes are initialised before use, and `start` takes this
    // argument.
    unsafe {
        libc::sigfillset(&mut all);
        let before = mask(libc::SIG_SETMASK, &all);
        let (mut attributes, mut thread) = (mem::zeroed(), mem::zeroed());
        libc::pthread_attr_init(&mut attributes);
        // musl's default is too small for a deep call tree.
        libc::pthread_attr_setstacksize(&mut attributes, 4 << 20);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        let error = libc::pthread_create(&mut thread, &attributes, start, body as *mut c_void);
        libc::pthread_attr_destroy(&mut attributes);
        mask(libc::SIG_SETMASK, &before);
        error == 0
    }
}

/// After an uncaught `KeyboardInterrupt`, Python shuts down and then kills itself with SIGINT, so
/// C's exit handlers never run. If this process is Python, this registers one of its own.
pub fn at_python_exit(callback: extern "C" fn()) {
    // SAFETY: the names are C strings, and these are the signatures in Python's stable ABI.
    unsafe {
        let is_running: Option<extern "C" fn() -> c_int> =
            mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"Py_IsInitialized".as_ptr()));
        let at_exit: Option<extern "C" fn(extern "C" fn()) -> c_int> =
            mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"Py_AtExit".as_ptr()));
        match is_running.zip(at_exit) {
            Some((is_running, at_exit)) if is_running() != 0 => _ = at_exit(callback),
            // The program must not find hwc's failed look-up in `dlerror`.
            _ => _ = libc::dlerror(),
        }
    }
}
