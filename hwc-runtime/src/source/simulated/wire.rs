//! What the program and `hwc simulate` say to each other: one question and one answer on each
//! connection to a Unix socket, as words in the machine's byte order.

use std::ffi::CStr;

use super::Tally;

/// The environment variable that holds the socket's path.
pub const SOCKET_VARIABLE: &CStr = c"HWC_SIMULATE_SOCKET";

/// Changes with any change to [`Answer`] or [`Tally`]. A [`Question`] never changes.
pub const VERSION: u64 = 1;

/// A message of `N` words.
pub type Words<const N: usize> = [[u8; 8]; N];

/// Asks for a thread's counts, up to the dump that it has just requested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question {
    /// The program's [`VERSION`].
    pub version: u64,
    /// The process id, which names the dump file.
    pub process: u64,
    /// The thread id, which labels the dump, as 16 hexadecimal digits.
    pub thread: u64,
}

impl Question {
    /// The message.
    pub fn encode(&self) -> Words<3> {
        [self.version, self.process, self.thread].map(u64::to_ne_bytes)
    }

    /// The inverse of [`Self::encode`].
    pub fn decode(words: Words<3>) -> Self {
        let [version, process, thread] = words.map(u64::from_ne_bytes);
        Self { version, process, thread }
    }
}

/// A thread's running counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    /// The [`Tally::bit`] of each tally that this run counts.
    pub offered: u64,
    /// The instructions that ran but could not be decoded.
    pub undecoded: u64,
    /// Indexed by `Tally as usize`.
    pub counts: [u64; Tally::COUNT],
}

impl Answer {
    /// The length of the message.
    pub const WORDS: usize = 2 + Tally::COUNT;

    /// The message.
    pub fn encode(&self) -> Words<{ Self::WORDS }> {
        let mut words = [0; Self::WORDS];
        words[..2].copy_from_slice(&[self.offered, self.undecoded]);
        words[2..].copy_from_slice(&self.counts);
        words.map(u64::to_ne_bytes)
    }

    /// The inverse of [`Self::encode`].
    pub fn decode(words: Words<{ Self::WORDS }>) -> Self {
        let [offered, undecoded, counts @ ..] = words.map(u64::from_ne_bytes);
        Self { offered, undecoded, counts }
    }
}
