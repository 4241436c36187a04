//! The records of a thread's log.
//!
//! A record is a [`Tag`], the clock, two more words if it is [`EXTRA`], and a reading of the
//! counters if it is [`COUNTED`].

use super::catalog::{PointId, SetId};

/// The record ends a scope; without this it begins one.
pub const LEAVE: u64 = 1;
/// Sampling passed this call over: the record has no clock and no counters.
pub const SKIPPED: u64 = 2;
/// A reading of the counters ends the record.
pub const COUNTED: u64 = 4;
/// On entry, the declared flops and bytes follow the clock. On leaving, a [`Tail`] does.
pub const EXTRA: u64 = 8;
/// On entry: it continues a call that was counted before.
pub const RESUMED: u64 = 16;
/// On leaving: the tail is a meter's and not a poll's.
pub const METERED: u64 = 16;
/// The name was looked up at run time, which costs more instructions.
pub const NAMED: u64 = 32;
/// The scope is one poll of a future.
pub const POLL: u64 = 64;

/// In a site's state: sampling decides whether a call is [`SKIPPED`].
pub const SAMPLED: u64 = SKIPPED;

const FLAG_BITS: u32 = 7;
const PAYLOAD_SHIFT: u32 = 16;
const ID_BITS: u32 = 24;

/// The words of a record with neither extras nor counters.
pub const PLAIN_WORDS: usize = 2;
/// Where a record has its two extra words.
pub const EXTRA_WORD: usize = PLAIN_WORDS;
/// The words of the longest record.
pub const MAX_WORDS: usize = PLAIN_WORDS + 2 + crate::source::layout::MAX_WORDS;
const _: () = assert!(MAX_WORDS < 1 << (PAYLOAD_SHIFT - FLAG_BITS));

/// The first word of a record. From the lowest bit: flags, the record's length, and then either
/// the lane set and point that it enters or the serial of the entry that it leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tag(pub u64);

/// What a scope is recorded under: its point and its lane set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key(u64);

/// Tells an entry from the thread's others: its position in the log since the thread began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Serial(u64);

impl Serial {
    /// Stands for whichever scope is innermost.
    pub const INNERMOST: Self = Self(0);

    #[inline(always)]
    pub const fn at(position: u64) -> Self {
        Self(position << PAYLOAD_SHIFT)
    }
}

impl Key {
    pub const fn new(point: PointId, set: SetId) -> Self {
        Self(((point.0 as u64) << ID_BITS | set.0 as u64) << PAYLOAD_SHIFT)
    }

    #[inline(always)]
    pub const fn point(self) -> PointId {
        PointId((self.0 >> (PAYLOAD_SHIFT + ID_BITS)) as u32)
    }

    #[inline(always)]
    pub const fn set(self) -> SetId {
        SetId((self.0 >> PAYLOAD_SHIFT) as u32 & ((1 << ID_BITS) - 1))
    }
}

impl Tag {
    const LOW: u64 = (1 << PAYLOAD_SHIFT) - 1;
    const FLAGS: u64 = (1 << FLAG_BITS) - 1;

    /// An entry, as long as a plain record until [`Tag::longer`] says otherwise.
    pub const fn enter(key: Key) -> Self {
        let counted = if key.set().0 == SetId::NONE.0 { 0 } else { COUNTED };
        Self(key.0 | counted).longer(PLAIN_WORDS)
    }

    #[inline(always)]
    pub const fn leave(serial: Serial) -> Self {
        Self(serial.0 | LEAVE).longer(PLAIN_WORDS)
    }

    #[inline(always)]
    pub const fn with(self, flags: u64) -> Self {
        Self(self.0 | flags)
    }

    #[inline(always)]
    pub const fn without(self, flags: u64) -> Self {
        Self(self.0 & !flags)
    }

    /// The record that enters a call which a site in this state skips.
    #[inline(always)]
    pub const fn skipped(self) -> Self {
        self.without(COUNTED).with(SKIPPED)
    }

    pub const fn with_key(self, key: Key) -> Self {
        Self(self.0 & Self::LOW | key.0)
    }

    #[inline(always)]
    pub const fn longer(self, words: usize) -> Self {
        Self(self.0 + ((words as u64) << FLAG_BITS))
    }

    /// The same with neither extras nor counters.
    #[inline(always)]
    pub const fn shortest(self) -> Self {
        Self(self.0 & (!Self::LOW | Self::FLAGS)).without(EXTRA | COUNTED).longer(PLAIN_WORDS)
    }

    /// Whether it has any of these flags.
    #[inline(always)]
    pub const fn has(self, flags: u64) -> bool {
        self.0 & flags != 0
    }

    #[inline(always)]
    pub const fn flags(self) -> u64 {
        self.0 & Self::FLAGS
    }

    /// Whether it has just these flags, and the length of a plain record.
    #[inline(always)]
    pub const fn is_just(self, flags: u64) -> bool {
        self.0 & Self::LOW == Self(flags).longer(PLAIN_WORDS).0
    }

    #[inline(always)]
    pub const fn words(self) -> usize {
        ((self.0 & Self::LOW) >> FLAG_BITS) as usize
    }

    /// Where the record's counters begin.
    #[inline(always)]
    pub const fn head(self) -> usize {
        if self.has(EXTRA) { PLAIN_WORDS + 2 } else { PLAIN_WORDS }
    }

    #[inline(always)]
    pub const fn key(self) -> Key {
        Key(self.0 & !Self::LOW)
    }

    #[inline(always)]
    pub const fn serial(self) -> Serial {
        Serial(self.0 & !Self::LOW)
    }

    /// How far this leave's entry is from an earlier one's.
    pub const fn words_since(self, earlier: Self) -> usize {
        (self.0.wrapping_sub(earlier.0) >> PAYLOAD_SHIFT) as usize
    }

    /// The same leave, of an entry `words` further on.
    #[inline(always)]
    pub const fn later(self, words: usize) -> Self {
        Self(self.0.wrapping_add(Serial::at(words as u64).0))
    }
}

/// What a scope's end adds to its readings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tail {
    /// The scope was a whole call.
    Whole,
    /// It was one poll of the async call `call`. The last poll says how many there were in all;
    /// the others say 0.
    Poll { call: u64, polls: u64 },
    /// It was one interval of the meter `meter`, which declared `flops` meanwhile.
    Meter { meter: u64, flops: f64 },
}

impl Tail {
    /// Its flags and words.
    #[inline(always)]
    pub fn encode(self) -> (u64, [u64; 2]) {
        match self {
            Self::Whole => (0, [0; 2]),
            Self::Poll { call, polls } => (EXTRA, [call, polls]),
            Self::Meter { meter, flops } => (EXTRA | METERED, [meter, flops.to_bits()]),
        }
    }

    #[inline(always)]
    pub fn decode(tag: Tag, record: &[u64]) -> Self {
        match *record {
            _ if !tag.has(EXTRA) => Self::Whole,
            [_, _, meter, flops, ..] if tag.has(METERED) => {
                Self::Meter { meter, flops: f64::from_bits(flops) }
            }
            [_, _, call, polls, ..] => Self::Poll { call, polls },
            _ => Self::Whole,
        }
    }
}
