//! JSON text on the private heap. An event is put together from pieces that were formatted
//! before, since a serializer would take several times as long as the call that it describes.
#![allow(unsafe_code)]

use std::io;

use json_event_parser::{JsonEvent, LowLevelJsonSerializer};

use crate::heap::{self, List};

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
    #[inline]
    pub fn raw(&mut self, text: &[u8]) -> &mut Self {
        self.prefix(text, text.len())
    }

    /// Adds the first `length` bytes of `text`. It copies them all, which for a text of a fixed
    /// size takes an instruction or two.
    #[inline]
    pub fn prefix(&mut self, text: &[u8], length: usize) -> &mut Self {
        let end = self.0.len();
        if self.0.capacity() - end < text.len() {
            self.grow(text.len());
        }
        // SAFETY: there is room for `text`, which cannot be part of a list that is borrowed
        // mutably. The list grows by no more than was copied.
        unsafe {
            self.0.as_mut_ptr().add(end).copy_from_nonoverlapping(text.as_ptr(), text.len());
            self.0.set_len(end + length.min(text.len()));
        }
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

    #[inline]
    pub fn integer(&mut self, number: u64) -> &mut Self {
        if number < 10 {
            return self.raw(&[b'0' + number as u8]);
        }
        self.raw(itoa::Buffer::new().format(number).as_bytes())
    }

    /// Adds the last three digits of `number`.
    #[inline]
    pub fn three_digits(&mut self, number: u64) -> &mut Self {
        self.prefix(&DIGITS[(number % 1000) as usize], 3)
    }

    /// Adds a time in the format's unit, microseconds.
    #[inline]
    pub fn time(&mut self, nanoseconds: u64) -> &mut Self {
        self.integer(nanoseconds / 1000).raw(b".").three_digits(nanoseconds)
    }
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
