//! The `hwc` command, run as a user runs it.

mod desk;
mod diff;
mod exports;
#[cfg(target_os = "linux")]
mod jobs;
mod readers;
mod report;
mod roofline;
#[cfg(target_os = "linux")]
mod top;

#[path = "../../../tests/support/mod.rs"]
mod support;
