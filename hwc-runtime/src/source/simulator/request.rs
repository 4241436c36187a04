//! The client requests that the program makes of hwc's Valgrind tool.

/// Changes with any change to [`Request`] or [`Tally`](super::Tally).
pub const VERSION: usize = 2;

/// A request's code. By Valgrind's convention the upper bytes are the tool's initials.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// `(VERSION)`: gives a lasting C string, the pattern for the profile's path, or 0 if the tool
    /// is of another version. Its code never changes.
    Hello = 0x4857_0000,
    /// `(counts, all_threads)`: writes a word for each tally.
    Read,
    /// `(scope, all_threads)`: names the thread's innermost scope, from 1, or 0 for none.
    Attribute,
    /// `(bit)`: starts a model, unless it runs.
    StartModel,
    /// `(scope, text, length)`: gives a scope's name, for the next report.
    Name,
    /// Has the tool send the command what it has attributed to scopes.
    Report,
    /// Has the tool forget that.
    Reset,
    /// `(signal)`: gives 1, and sends the signal again later, unless its handler may allocate.
    Postpone,
}

impl Request {
    /// Every request.
    pub const ALL: [Request; 8] = {
        use Request::*;
        [Hello, Read, Attribute, StartModel, Name, Report, Reset, Postpone]
    };
}
