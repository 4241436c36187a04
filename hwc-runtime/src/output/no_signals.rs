//! What stands in for `signals.rs` on Windows. Ctrl-C there ends in `ExitProcess`, which runs
//! hwc's exit hook.

pub const ABORT: i32 = -1;

pub fn name(_: i32) -> &'static str {
    "a signal"
}

pub fn catch(_: extern "C" fn(i32)) {}

pub fn is_caught(_: i32) -> bool {
    false
}

pub fn pass_on(_: i32) {}

pub fn without_write_signals<R>(write: impl FnOnce() -> R) -> R {
    write()
}

pub fn spawn(body: fn()) -> bool {
    std::thread::Builder::new().name("hwc".into()).spawn(body).is_ok()
}

pub fn at_python_exit(_: extern "C" fn()) {}
