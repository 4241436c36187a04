//! A shared library that holds hwc, for the test that unloads it.
#![allow(unsafe_code)]

/// Runs one scope, and asks for a report at exit.
#[unsafe(no_mangle)]
pub extern "C" fn work() {
    hwc::report_at_exit();
    hwc::hwc_scope!("in the plugin");
}
