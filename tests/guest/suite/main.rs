//! Known counts on a real kernel's perf_event, through hwc's public interface.
//!
//! `.ci/suites/guest` runs these in the guest that `../machine/boot` describes. The harness is root
//! there, so that it can set the kernel up, and each test runs in a child that is not.
#![cfg(all(target_os = "linux", target_arch = "aarch64"))]
#![allow(unsafe_code)]

mod all_threads;
mod cost;
mod counts;
mod guest;
mod manual;
mod multiplexing;
#[cfg(feature = "papi")]
mod papi;
mod processes;
mod refusals;
#[path = "../../support/mod.rs"]
mod support;
mod tasks;
