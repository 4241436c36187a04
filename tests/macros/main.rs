//! The attribute and `hwc_scope!` leave code as it was, and measure it under the right name.
//!
//! `.ci/suites/macros` also builds these tests in every edition, optimised, with `enabled` on and
//! off, and under clippy. Each test has categories of its own, so they share one process.
#![deny(unused, unfulfilled_lint_expectations, unused_qualifications, trivial_numeric_casts)]
#![warn(clippy::pedantic)]

mod amounts;
mod asynchronous;
mod containers;
mod functions;
mod lints;
mod names;
mod observe;
mod off;
mod optimiser;
mod other_macros;
mod scopes;
