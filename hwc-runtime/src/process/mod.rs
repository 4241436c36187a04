//! What recording needs from the process and the operating system.

pub mod barrier;
pub mod biased_lock;
pub mod clock;
pub mod filter;
#[cfg_attr(unix, path = "hooks/unix.rs")]
#[cfg_attr(windows, path = "hooks/windows.rs")]
pub mod hooks;
pub mod reentry;
pub mod settings;
