//! One thread's events.

use super::file::{self, FLUSH_BYTES};
use super::json::{Cursor, Fragment, Json, NUMBER_BYTES};
use super::time::Piece;
use crate::heap::{self, List};

/// Room for all of an event but its label's text and values.
const EVENT_BYTES: usize = 256;

/// A scope's name and the names of its values, escaped once.
pub struct Label {
    name: Fragment,
    /// Each with what stands before it.
    keys: List<Fragment>,
    /// The most that an event with this label takes.
    bytes: usize,
}

impl Label {
    /// `keys` name the values that each call comes with: its counts and its declared work.
    pub fn new<'a>(name: &str, keys: impl IntoIterator<Item = &'a str>) -> Self {
        let key = |(index, key)| {
            let before: &[u8] = if index == 0 { br#","args":{"# } else { b"," };
            Fragment::new(|json| json.raw(before).string(key).raw(b":"))
        };
        let name = Fragment::new(|json| json.raw(br#","name":"#).string(name));
        let keys = heap::collect(keys.into_iter().enumerate().map(key));
        let values: usize = keys.iter().map(|key| key.length + NUMBER_BYTES).sum();
        Self { bytes: EVENT_BYTES + name.length + values, name, keys }
    }

    /// Opens `args` and adds the values, if there are any.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_values(&self, out: &mut Cursor<'_>, values: &[u64]) -> bool {
        for (key, &value) in self.keys.iter().zip(values) {
            out.fragment(key).integer(value);
        }
        !values.is_empty() && !self.keys.is_empty()
    }
}

/// Formats one thread's calls and appends them to the timeline. Times are the recorder's ticks.
///
/// Dropping it writes what is left.
pub struct Writer {
    events: Json,
    /// What stands between an event's phase and its time: the process, the thread, and `"ts":`.
    track: Fragment,
    /// The start of a complete event, up to the digits of the millisecond in `millisecond`.
    /// Consecutive calls mostly share it.
    head: Fragment,
    /// In nanoseconds.
    millisecond: u64,
    piece: Piece,
    /// The length of `events` at which they are next offered to the file.
    flush_at: usize,
}

impl Writer {
    /// A writer for the thread with this id and name, or `None` if no timeline is being written.
    pub fn new(thread: u64, name: &str) -> Option<Self> {
        if !super::is_on() {
            return None;
        }
        let track = Fragment::new(|json| {
            json.raw(br#","pid":"#)
                .integer(file::pid())
                .raw(br#","tid":"#)
                .integer(thread)
                .raw(br#","ts":"#)
        });
        let mut events = Json::new();
        events.write(EVENT_BYTES, |out| _ = out.raw(b",\n{\"ph\":\"M\"").fragment(&track));
        events.raw(br#"0,"cat":"__metadata","name":"thread_name","args":{"name":"#);
        events.string(name).raw(b"}}");
        Some(Self {
            events,
            track,
            head: Fragment::new(|json| json),
            millisecond: 1 << 63,
            piece: Piece::default(),
            flush_at: FLUSH_BYTES,
        })
    }

    /// Adds a finished call. `values` go with the label's keys, in order.
    #[inline]
    pub fn call(&mut self, label: &Label, start: u64, end: u64, values: &[u64]) {
        self.complete_event(label, start, end, |out| {
            if label.add_values(out, values) {
                out.raw(b"}");
            }
        });
    }

    /// Adds a call that had not ended by `now`, when the timeline does.
    pub fn open_call(&mut self, label: &Label, start: u64, now: u64) {
        self.complete_event(label, start, now, |out| _ = out.raw(br#","args":{"open":true}"#));
    }

    /// Adds one poll of the async call that `id` stands for.
    pub fn poll(&mut self, label: &Label, id: u64, start: u64, end: u64, values: &[u64]) {
        self.complete_event(label, start, end, |out| {
            if label.add_values(out, values) {
                out.raw(b",")
            } else {
                out.raw(br#","args":{"#)
            };
            out.raw(br#""call":"#).integer(id).raw(b"}");
        });
    }

    /// Adds an async call that has ended, from its first poll, on a track of its own.
    pub fn async_call(&mut self, label: &Label, id: u64, start: u64, end: u64, cancelled: bool) {
        for (phase, tick) in [(b"b", start), (b"e", end.max(start))] {
            let time = self.piece.nanoseconds(tick);
            self.events.write(label.bytes, |out| {
                out.raw(b",\n{\"ph\":\"").raw(phase).raw(b"\"");
                out.fragment(&self.track).time(time).fragment(&label.name);
                out.raw(br#","cat":"async","id2":{"local":""#).integer(id);
                out.raw(br#""},"args":{"call":"#).integer(id);
                if cancelled {
                    out.raw(br#","cancelled":true}}"#)
                } else {
                    out.raw(b"}}")
                };
            });
        }
        self.offer_if_due();
    }

    /// Writes all that has been added. Call it for each thread at a snapshot.
    pub fn flush(&mut self) {
        file::append(&mut self.events, true);
        self.flush_at = FLUSH_BYTES;
    }

    #[inline]
    fn complete_event(
        &mut self,
        label: &Label,
        start: u64,
        end: u64,
        arguments: impl FnOnce(&mut Cursor<'_>),
    ) {
        let (start, end) = (self.piece.nanoseconds(start), self.piece.nanoseconds(end));
        if start.wrapping_sub(self.millisecond) >= 1_000_000 {
            self.move_head(start);
        }
        let within = start.wrapping_sub(self.millisecond) % (1 << 20);
        self.events.write(label.bytes, |out| {
            out.fragment(&self.head).three_digits(within / 1000).raw(b".").three_digits(within);
            out.raw(br#","dur":"#).time(end.saturating_sub(start)).fragment(&label.name);
            arguments(out);
            out.raw(b"}");
        });
        self.offer_if_due();
    }

    #[cold]
    fn move_head(&mut self, time: u64) {
        self.millisecond = time - time % 1_000_000;
        let length = self.events.bytes().len();
        // It is put together after the events, which spares an allocation each millisecond.
        self.events.write(EVENT_BYTES, |out| {
            // The axis may have begun under a millisecond ago, and JSON allows no leading zeros.
            out.raw(b",\n{\"ph\":\"X\"").fragment(&self.track).integer((time / 1_000_000).max(1));
        });
        self.head.set(&self.events.bytes()[length..]);
        self.events.truncate(length);
    }

    #[inline]
    fn offer_if_due(&mut self) {
        if self.events.bytes().len() >= self.flush_at {
            self.offer();
        }
    }

    /// While another thread is writing, this one goes on, until it has much more than usual.
    #[cold]
    fn offer(&mut self) {
        let must_wait = self.events.bytes().len() >= 3 * FLUSH_BYTES;
        file::append(&mut self.events, must_wait);
        let left = self.events.bytes().len();
        self.flush_at = if left == 0 { FLUSH_BYTES } else { left + FLUSH_BYTES / 16 };
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.flush();
    }
}
