//! `hwc simulate` on programs of known work. Each test is also its own program.
#![cfg(target_os = "linux")]

mod course;
mod harness;
#[cfg(target_arch = "x86_64")]
mod known;
#[cfg(target_arch = "x86_64")]
mod lines;
#[cfg(target_arch = "x86_64")]
mod processes;
#[cfg(target_arch = "x86_64")]
mod real;
#[cfg(target_arch = "x86_64")]
mod traffic;
#[cfg(target_arch = "x86_64")]
mod trouble;

#[allow(dead_code, reason = "the command uses the rest")]
#[path = "../../src/doctor/kernels.rs"]
mod kernels;

/// Runs 10 instructions a turn, and a few more.
fn spin(turns: u64) {
    static KERNEL: std::sync::LazyLock<kernels::Kernel> = std::sync::LazyLock::new(|| {
        let mut all = kernels::Kernel::supported().into_iter();
        all.find(|kernel| kernel.body == kernels::Body::Integer).unwrap()
    });
    KERNEL.run(turns);
}
