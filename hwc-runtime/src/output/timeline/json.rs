//! JSON text on the private heap. An event is put together from pieces that were formatted
//! before, since a serializer would take several times as long as the call that it describes.
#![allow(unsafe_code)]

use std::io;
use std::mem::MaybeUninit;

use json_event_parser::{JsonEvent, LowLevelJsonSerializer};

use crate::heap::{self, List};

/// The most that a number or a time takes.
pub const NUMBER_BYTES: usize = 24;
const CHUNK: usize = 32;

/// `000` to `999`, each padded to a word.
static DIGITS: [[u8; 4]; 1000] = {
    let mut table = [[0; 4]; 1000];
    let mut number = 0;
    while number < 1000 {
        let digits = [number / 100, number / 10 % 10, number % 10];
        table[number] = [b'0' + digits[0] as u8, b'0' + digits[1] as u8, b'0' + digits[2] as u8, 0];
        number += 1;
    }
    table
};

pub struct Json(List<u8>);

impl Json {
    pub const fn new() -> Self {
        Self(heap::list())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.truncate(0);
    }

    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    /// Adds text that is JSON already.
    pub fn raw(&mut self, text: &[u8]) -> &mut Self {
        self.0.extend_from_slice(text);
        self
    }

    /// Makes room for `bytes` more, and lets `write` add up to that many.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn write(&mut self, bytes: usize, write: impl FnOnce(&mut Cursor<'_>)) -> &mut Self {
        let length = self.0.len();
        if self.0.capacity() - length < bytes + CHUNK {
            self.grow(bytes + CHUNK);
        }
        let mut cursor = Cursor { room: self.0.spare_capacity_mut(), written: 0 };
        write(&mut cursor);
        let written = cursor.written;
        // SAFETY: a cursor counts only bytes of its room that it has written.
        unsafe { self.0.set_len(length + written) };
        self
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        self.0.reserve(more);
    }

    /// Adds `text` as a quoted string.
    pub fn string(&mut self, text: &str) -> &mut Self {
        // For a lone string the serializer allocates nothing, and this writer cannot fail.
        _ = LowLevelJsonSerializer::new()
            .serialize_event(JsonEvent::String(text.into()), &mut *self);
        self
    }

    pub fn integer(&mut self, number: u64) -> &mut Self {
        self.write(NUMBER_BYTES, |out| _ = out.integer(number))
    }

    pub fn time(&mut self, nanoseconds: u64) -> &mut Self {
        self.write(NUMBER_BYTES, |out| _ = out.time(nanoseconds))
    }
}

/// Text that is written many times. It is kept in whole chunks, since copying a fixed size takes an
/// instruction or two, and copying any size takes a call.
pub struct Fragment {
    chunks: List<[u8; CHUNK]>,
    pub length: usize,
}

impl Fragment {
    pub fn new(write: impl FnOnce(&mut Json) -> &mut Json) -> Self {
        let mut fragment = Self { chunks: heap::list(), length: 0 };
        fragment.set(write(&mut Json::new()).bytes());
        fragment
    }

    pub fn set(&mut self, text: &[u8]) {
        let padded = |part: &[u8]| std::array::from_fn(|at| part.get(at).copied().unwrap_or(0));
        self.chunks.clear();
        self.chunks.extend(text.chunks(CHUNK).map(padded));
        self.length = text.len();
    }
}

/// Writes into room that was made beforehand, which keeps the position in a register.
pub struct Cursor<'a> {
    room: &'a mut [MaybeUninit<u8>],
    written: usize,
}

impl Cursor<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn raw<const N: usize>(&mut self, text: &[u8; N]) -> &mut Self {
        self.prefix(text, N)
    }

    /// Adds the first `length` bytes of `text`, by copying them all.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn prefix<const N: usize>(&mut self, text: &[u8; N], length: usize) -> &mut Self {
        if let Some(room) = self.room.get_mut(self.written..self.written.wrapping_add(N)) {
            // SAFETY: `room` has `N` bytes, and an array of bytes needs no alignment.
            unsafe { room.as_mut_ptr().cast::<[u8; N]>().write(*text) };
            self.written += length.min(N);
        }
        self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fragment(&mut self, fragment: &Fragment) -> &mut Self {
        let mut left = fragment.length;
        for chunk in &fragment.chunks {
            self.prefix(chunk, left);
            left = left.wrapping_sub(CHUNK);
        }
        self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn integer(&mut self, number: u64) -> &mut Self {
        match number {
            ..1000 => self.leading_digits(number),
            1000..1_000_000 => self.leading_digits(number / 1000).three_digits(number),
            _ => {
                let (digits, length) = long_integer(number);
                self.prefix(&digits, length)
            }
        }
    }

    /// Adds a number below 1,000.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn leading_digits(&mut self, number: u64) -> &mut Self {
        let zeros = usize::from(number < 10) + usize::from(number < 100);
        let digits = u32::from_le_bytes(DIGITS[number as usize]) >> (8 * zeros);
        self.prefix(&digits.to_le_bytes(), 3 - zeros)
    }

    /// Adds the last three digits of `number`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn three_digits(&mut self, number: u64) -> &mut Self {
        self.prefix(&DIGITS[(number % 1000) as usize], 3)
    }

    /// Adds a time in the format's unit, microseconds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn time(&mut self, nanoseconds: u64) -> &mut Self {
        self.integer(nanoseconds / 1000).raw(b".").three_digits(nanoseconds)
    }
}

#[inline(never)]
fn long_integer(number: u64) -> ([u8; NUMBER_BYTES], usize) {
    let (mut buffer, mut digits) = (itoa::Buffer::new(), [0; NUMBER_BYTES]);
    let text = buffer.format(number).as_bytes();
    digits[..text.len()].copy_from_slice(text);
    (digits, text.len())
}

impl io::Write for Json {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.raw(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn numbers_and_fragments_come_out_as_format_gives_them(
            bits: u64,
            shift in 0..64_u32,
            text in "[a-z]{0,100}",
        ) {
            let (number, fragment) = (bits >> shift, Fragment::new(|it| it.raw(text.as_bytes())));
            let mut json = Json::new();
            json.integer(number).write(fragment.length, |out| _ = out.fragment(&fragment));
            let expected = format!("{number}{text}{}.{:03}", number / 1000, number % 1000);
            assert_eq!(json.time(number).bytes(), expected.as_bytes());
        }
    }
}
