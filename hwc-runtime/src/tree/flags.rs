//! What is unusual about a call. A node gives its flags to a frame, and the frame to the record of
//! the finished call. A plain timed call has none.

pub type Flags = u32;

/// Its category was open already, so it adds to calls and self values but not to totals.
pub const RECURSIVE: Flags = 1 << 0;
/// Its node measures only some calls.
pub const SAMPLED: Flags = 1 << 1;
/// It is a parent, but nothing is read for it. Its node counts it, so it is appended to the buffer
/// only if it has [details](DETAILED).
pub const SKIPPED: Flags = 1 << 2;
/// It declared an amount that is negative or not finite.
pub const INVALID: Flags = 1 << 3;
/// It reads an event set at both ends.
pub const COUNTED: Flags = 1 << 4;
/// It has no counts after all, since another thread cut it or is looking at it.
pub const UNCOUNTED: Flags = 1 << 5;
/// Some counter was not counting for part of it.
pub const GAPS: Flags = 1 << 6;
pub const DECLARES_FLOPS: Flags = 1 << 7;
pub const DECLARES_BYTES: Flags = 1 << 8;
/// A scope within it declared flops or bytes.
pub const INHERITS: Flags = 1 << 9;
/// It is one poll of a future.
pub const ASYNC: Flags = 1 << 10;
/// An earlier part of the call has been recorded, and counted the call.
pub const RESUMED: Flags = 1 << 11;
/// A later part of the call is to come.
pub const SUSPENDED: Flags = 1 << 12;
/// Its future was dropped before it was ready.
pub const CANCELLED: Flags = 1 << 13;
/// It only ends an async call or adds flops, and is no poll.
pub const EMPTY: Flags = 1 << 14;
/// A reset came after it began.
pub const CUT: Flags = 1 << 15;
/// It has not ended, and is recorded with its values so far.
pub const OPEN: Flags = 1 << 16;
/// It is a `Parent::enter`, and has no row of its own.
pub const WORKER: Flags = 1 << 17;
/// It is a `Counter`, which may overlap other scopes.
pub const BY_HAND: Flags = 1 << 18;
/// Its node's next call is to be observed; see `Observation`.
pub const OBSERVE_NEXT: Flags = 1 << 19;
/// It has an observation, which must be completed when it ends.
pub const OBSERVED: Flags = 1 << 20;
/// Reading the clock takes a function call.
pub const SLOW_CLOCK: Flags = 1 << 21;
/// It has outlived its parent, and is no longer on the stack.
pub const DETACHED: Flags = 1 << 22;
/// The counter source must be told which category is innermost.
pub const ATTRIBUTED: Flags = 1 << 23;

pub const DECLARES: Flags = DECLARES_FLOPS | DECLARES_BYTES;
/// The flags of calls whose two ends have to call other functions.
pub const CALLS_OUT: Flags = COUNTED | WORKER | OBSERVE_NEXT | OBSERVED | SLOW_CLOCK | ATTRIBUTED;
/// The flags of measured calls that the leaf functions leave to the general ones.
pub const NOT_LEAF: Flags = CALLS_OUT | SAMPLED;
/// The flags that few calls have. Code for the other calls is compiled without the tests of them.
pub const RARE: Flags = UNCOUNTED | GAPS | CUT | OPEN | WORKER | OBSERVED | DETACHED;
/// The flags of calls that have [`Details`](super::buffer::Details).
pub const DETAILED: Flags = COUNTED | DECLARES | INHERITS | ASYNC | OPEN;

/// Whether any of `wanted` is among `flags`.
#[inline(always)]
pub const fn has(flags: Flags, wanted: Flags) -> bool {
    flags & wanted != 0
}
