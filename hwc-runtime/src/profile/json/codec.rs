//! Rust values in JSON.
//!
//! serde_json is not used, because its `PartialEq` impls on std's types break type inference in
//! every crate that links it, and hwc is linked into other people's crates. Text is written
//! by json-event-parser, and read by hifijson, whose lexer is five times as fast as the former's.
//!
//! Reading functions are `#[inline]`, so that only programs that read profiles compile them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

pub(super) use json_event_parser::JsonEvent as Event;
use json_event_parser::LowLevelJsonSerializer;

use super::MAX_COLUMNS;
use super::reader::{Fault, Reader, Token};
use crate::profile::{Amount, ByName};

/// A value that has a form in JSON.
pub(super) trait Json: Default {
    fn write(&self, out: &mut Writer<'_>);

    /// Reads the value that begins with `first`. It fills `self` in place, which keeps the stack
    /// frames of a deep tree small.
    fn read<'a>(&mut self, first: Token<'a>, from: &mut Reader<'a>) -> Result<(), Fault>;

    /// Whether an optional key with this value is left out.
    fn is_blank(&self) -> bool {
        false
    }
}

/// Writes events through a buffer, and keeps the first error for [`Writer::finish`].
pub(super) struct Writer<'a> {
    serializer: LowLevelJsonSerializer,
    buffer: Vec<u8>,
    out: &'a mut dyn Write,
    result: io::Result<()>,
    /// Whether rows are being written as nodes of a tree.
    pub in_tree: bool,
}

impl<'a> Writer<'a> {
    const BUFFER: usize = 1 << 16;

    pub fn new(out: &'a mut dyn Write) -> Self {
        let (serializer, buffer) = Default::default();
        Self { serializer, buffer, out, result: Ok(()), in_tree: false }
    }

    pub fn event(&mut self, event: Event<'_>) {
        let written = self.serializer.serialize_event(event, &mut self.buffer);
        debug_assert!(written.is_ok(), "events out of order: {written:?}");
        if self.buffer.len() >= Self::BUFFER {
            self.drain();
        }
    }

    pub fn key(&mut self, key: &str) {
        self.event(Event::ObjectKey(key.into()));
    }

    pub fn member(&mut self, key: &str, value: &impl Json) {
        self.key(key);
        value.write(self);
    }

    fn drain(&mut self) {
        if self.result.is_ok() {
            self.result = self.out.write_all(&self.buffer);
        }
        self.buffer.clear();
    }

    /// Ends the text with a new line.
    pub fn finish(mut self) -> io::Result<()> {
        self.buffer.push(b'\n');
        self.drain();
        self.result.and_then(|()| self.out.flush())
    }
}

/// Gives a struct the form of an object. Each field is `required` in a file, or `always` written
/// but not required, or `optional` and written only if it is not blank. `as "key"` renames one.
///
/// Keys that are not plain fields are written by the functions `before` and `after`, and read by
/// `other`. Without that, unknown keys are passed over.
macro_rules! object {
    (
        $name:ty { $($mode:ident $field:ident $(as $key:literal)?),* $(,)? }
        $(before $before:ident)? $(after $after:ident other $other:ident)?
    ) => {
        impl Json for $name {
            fn write(&self, out: &mut Writer<'_>) {
                out.event(Event::StartObject);
                $($before(out);)?
                $(if object!(@written $mode self.$field) {
                    out.member(object!(@key $field $($key)?), &self.$field);
                })*
                $($after(self, out);)?
                out.event(Event::EndObject);
            }

            #[inline]
            fn read<'a>(&mut self, first: Token<'a>, from: &mut Reader<'a>) -> Result<(), Fault> {
                $(let mut $field = false;)*
                from.object(first, &mut |key, first, from| match key {
                    $(object!(@key $field $($key)?) => match std::mem::replace(&mut $field, true) {
                        false => self.$field.read(first, from),
                        true => Err(Fault::new("the key occurs twice")),
                    },)*
                    _ => object!(@other $($other)?; self, key, first, from),
                })?;
                $(if object!(@required $mode) && !$field {
                    return Err(Fault::new(concat!("\"", object!(@key $field $($key)?), "\" is missing")));
                })*
                Ok(())
            }
        }
    };
    (@other; $this:expr, $key:expr, $first:expr, $from:expr) => { $from.skip($first) };
    (@other $other:ident; $($argument:expr),*) => { $other($($argument),*) };
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:literal) => { $key };
    (@written optional $value:expr) => { !$value.is_blank() };
    (@written required $value:expr) => { true };
    (@written always $value:expr) => { true };
    (@required required) => { true };
    (@required $other:ident) => { false };
}

/// Gives an enum the form of a string: the name that `$word` gives each of `$all`.
macro_rules! words {
    ($name:ty, $all:expr, $word:expr) => {
        impl Json for $name {
            fn write(&self, out: &mut Writer<'_>) {
                out.event(Event::String($word(*self).into()));
            }

            #[inline]
            fn read<'a>(&mut self, first: Token<'a>, _: &mut Reader<'a>) -> Result<(), Fault> {
                let word = if let Token::String(word) = &first { word.trim() } else { "" };
                let is_it = |known: &Self| word.eq_ignore_ascii_case($word(*known));
                let wrong =
                    || Fault::expected(&format!("one of {}", $all.map($word).join(", ")), &first);
                *self = $all.into_iter().find(is_it).ok_or_else(wrong)?;
                Ok(())
            }
        }
    };
}

pub(super) use {object, words};

/// A whole number, also where a tool has rewritten it as `1.0` or `1e3`.
#[inline]
fn whole(token: &Token<'_>) -> Option<u64> {
    let is_whole = |real: f64| real.fract() == 0.0 && (0.0..=u64::MAX as f64).contains(&real);
    match *token {
        Token::Whole(count) => Some(count),
        Token::Real(real) if is_whole(real) => Some(real as u64),
        _ => None,
    }
}

macro_rules! integers {
    ($($name:ty),*) => {$(
        impl Json for $name {
            fn write(&self, out: &mut Writer<'_>) {
                out.event(Event::Number(itoa::Buffer::new().format(*self).into()));
            }

            #[inline]
            fn read<'a>(&mut self, first: Token<'a>, _: &mut Reader<'a>) -> Result<(), Fault> {
                let wrong = || Fault::expected(&format!("a whole number from 0 to {}", Self::MAX), &first);
                *self = whole(&first).and_then(|n| n.try_into().ok()).ok_or_else(wrong)?;
                Ok(())
            }

            fn is_blank(&self) -> bool {
                *self == 0
            }
        }
    )*};
}

integers!(u8, u32, u64);

impl Json for f64 {
    fn write(&self, out: &mut Writer<'_>) {
        // JSON has no infinity and no NaN.
        let finite = if self.is_nan() { 0.0 } else { self.clamp(f64::MIN, f64::MAX) };
        out.event(Event::Number(format!("{finite:?}").into()));
    }

    #[inline]
    fn read<'a>(&mut self, first: Token<'a>, _: &mut Reader<'a>) -> Result<(), Fault> {
        *self = match first {
            Token::Whole(count) => count as f64,
            Token::Real(real) if real.is_finite() => real,
            _ => return Err(Fault::expected("a number", &first)),
        };
        Ok(())
    }
}

impl Json for Amount {
    fn write(&self, out: &mut Writer<'_>) {
        match self {
            Self::Whole(count) => count.write(out),
            Self::Real(real) => real.write(out),
        }
    }

    #[inline]
    fn read<'a>(&mut self, first: Token<'a>, from: &mut Reader<'a>) -> Result<(), Fault> {
        if let Token::Whole(count) = first {
            *self = Self::Whole(count);
            return Ok(());
        }
        let mut real = 0.0;
        real.read(first, from)?;
        if real < 0.0 {
            return Err(Fault::new(format_args!("the amount {real} is negative")));
        }
        *self = real.into();
        Ok(())
    }
}

impl Json for bool {
    fn write(&self, out: &mut Writer<'_>) {
        out.event(Event::Boolean(*self));
    }

    #[inline]
    fn read<'a>(&mut self, first: Token<'a>, _: &mut Reader<'a>) -> Result<(), Fault> {
        let Token::Boolean(value) = first else {
            return Err(Fault::expected("true or false", &first));
        };
        *self = value;
        Ok(())
    }

    fn is_blank(&self) -> bool {
        !self
    }
}

impl Json for String {
    fn write(&self, out: &mut Writer<'_>) {
        out.event(Event::String(Cow::Borrowed(self)));
    }

    #[inline]
    fn read<'a>(&mut self, first: Token<'a>, _: &mut Reader<'a>) -> Result<(), Fault> {
        let Token::String(text) = first else { return Err(Fault::expected("a string", &first)) };
        *self = text.into_owned();
        Ok(())
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

impl<T: Json> Json for Option<T> {
    fn write(&self, out: &mut Writer<'_>) {
        match self {
            Some(value) => value.write(out),
            None => out.event(Event::Null),
        }
    }

    #[inline]
    fn read<'a>(&mut self, first: Token<'a>, from: &mut Reader<'a>) -> Result<(), Fault> {
        match first {
            Token::Null => Ok(()),
            first => self.get_or_insert_default().read(first, from),
        }
    }

    fn is_blank(&self) -> bool {
        self.is_none()
    }
}

impl<T: Json> Json for Box<T> {
    fn write(&self, out: &mut Writer<'_>) {
        T::write(self, out);
    }

    #[inline]
    fn read<'a>(&mut self, first: Token<'a>, from: &mut Reader<'a>) -> Result<(), Fault> {
        T::read(self, first, from)
    }
}

impl<T: Json> Json for Vec<T> {
    fn write(&self, out: &mut Writer<'_>) {
        out.event(Event::StartArray);
        self.iter().for_each(|item| item.write(out));
        out.event(Event::EndArray);
    }

    #[inline]
    fn read<'a>(&mut self, first: Token<'a>, from: &mut Reader<'a>) -> Result<(), Fault> {
        self.clear();
        from.list(first, |first, from| {
            let at = self.len();
            self.push(T::default());
            self[at].read(first, from).map_err(|fault| fault.within(&at))
        })?;
        self.shrink_to_fit();
        Ok(())
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

impl Json for (String, String) {
    fn write(&self, out: &mut Writer<'_>) {
        vec![self.0.clone(), self.1.clone()].write(out);
    }

    #[inline]
    fn read<'a>(&mut self, first: Token<'a>, from: &mut Reader<'a>) -> Result<(), Fault> {
        let mut list = Vec::new();
        list.read(first, from)?;
        let pair: [String; 2] = list.try_into().map_err(|_| Fault::new("expected two strings"))?;
        *self = pair.into();
        Ok(())
    }
}

fn write_map<'m, T: Json + 'm>(
    entries: impl Iterator<Item = (&'m String, &'m T)>,
    out: &mut Writer<'_>,
) {
    out.event(Event::StartObject);
    entries.for_each(|(name, value)| out.member(name, value));
    out.event(Event::EndObject);
}

/// Reads one value of a map. `insert` gives back what its key had before.
#[inline]
fn read_entry<'a, T: Json, Old>(
    first: Token<'a>,
    from: &mut Reader<'a>,
    insert: impl FnOnce(T) -> Option<Old>,
) -> Result<(), Fault> {
    let mut value = T::default();
    value.read(first, from)?;
    insert(value).map_or(Ok(()), |_| Err(Fault::new("the key occurs twice")))
}

impl<T: Json> Json for BTreeMap<String, T> {
    fn write(&self, out: &mut Writer<'_>) {
        write_map(self.iter(), out);
    }

    #[inline]
    fn read<'a>(&mut self, first: Token<'a>, from: &mut Reader<'a>) -> Result<(), Fault> {
        from.object(first, &mut |name, first, from| {
            read_entry(first, from, |value| self.insert(name.to_owned(), value))
        })
    }
}

impl<T: Json + Clone> Json for ByName<T> {
    fn write(&self, out: &mut Writer<'_>) {
        write_map(self.iter(), out);
    }

    #[inline]
    fn read<'a>(&mut self, first: Token<'a>, from: &mut Reader<'a>) -> Result<(), Fault> {
        from.object(first, &mut |name, first, from| {
            // Each insertion may move all the entries, so their number is bounded here.
            if self.len() >= MAX_COLUMNS {
                return Err(Fault::new(format_args!("there are more than {MAX_COLUMNS} names")));
            }
            read_entry(first, from, |value| self.insert(name.to_owned(), value))
        })
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}
