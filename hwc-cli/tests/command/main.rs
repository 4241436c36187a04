//! The `hwc` command, run as a user runs it.

mod desk;
mod diff;
mod exports;
mod readers;
mod report;
mod roofline;

#[path = "../../../tests/support/mod.rs"]
mod support;
