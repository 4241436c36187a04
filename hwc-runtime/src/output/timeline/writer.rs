//! One thread's events.

use super::file::{self, FLUSH_BYTES};
use super::json::Json;
use super::time::Piece;
use crate::heap::{self, List};

/// A scope's name and the names of its values, escaped once.
pub struct Label {
    name: Json,
    keys: List<Json>,
}

impl Label {
    /// `keys` name the values that each call comes with: its counts and its declared work.
    pub fn new(name: &str, keys: impl IntoIterator<Item = impl std::fmt::Display>) -> Self {
        let key = |key| {
            let (mut text, mut json) = (heap::Text::default(), Json::new());
            _ = std::fmt::Write::write_fmt(&mut text, format_args!("{key}"));
            json.string(text.as_str()).raw(b":");
            json
        };
        let mut label = Self { name: Json::new(), keys: heap::collect(keys.into_iter().map(key)) };
        label.name.raw(br#","name":"#).string(name);
        label
    }
}

/// Formats one thread's calls and appends them to the timeline. Times are the recorder's ticks.
///
/// Dropping it writes what is left.
pub struct Writer {
    events: Json,
    /// What stands between an event's phase and its time: the process, the thread, and `"ts":`.
    track: Json,
    /// The start of a complete event, up to the digits of the millisecond in `millisecond`.
    /// Consecutive calls mostly share it.
    head: Json,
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
        let (mut track, mut events) = (Json::new(), Json::new());
        track.raw(br#","pid":"#).integer(file::pid()).raw(br#","tid":"#).integer(thread);
        track.raw(br#","ts":"#);
        events.raw(b",\n{\"ph\":\"M\"").raw(track.bytes());
        events.raw(br#"0,"cat":"__metadata","name":"thread_name","args":{"name":"#);
        events.string(name).raw(b"}}");
        Some(Self {
            events,
            track,
            head: Json::new(),
            millisecond: u64::MAX,
            piece: Piece::default(),
            flush_at: FLUSH_BYTES,
        })
    }

    /// Adds a finished call. `values` go with the label's keys, in order.
    #[inline]
    pub fn call(&mut self, label: &Label, start: u64, end: u64, values: &[u64]) {
        self.complete_event(label, start, end);
        if !values.is_empty() {
            self.arguments(label, values, None);
        }
        self.end_event();
    }

    /// Adds a call that had not ended by `now`, when the timeline does.
    pub fn open_call(&mut self, label: &Label, start: u64, now: u64) {
        self.complete_event(label, start, now);
        self.events.raw(br#","args":{"open":true}"#);
        self.end_event();
    }

    /// Adds one poll of the async call that `id` stands for.
    pub fn poll(&mut self, label: &Label, id: u64, start: u64, end: u64, values: &[u64]) {
        self.complete_event(label, start, end);
        self.arguments(label, values, Some(id));
        self.end_event();
    }

    /// Adds an async call that has ended, from its first poll, on a track of its own.
    pub fn async_call(&mut self, label: &Label, id: u64, start: u64, end: u64, cancelled: bool) {
        for (phase, tick) in [(b"b", start), (b"e", end.max(start))] {
            let time = self.piece.nanoseconds(tick);
            let events = self.events.raw(b",\n{\"ph\":\"").raw(phase).raw(b"\"");
            events.raw(self.track.bytes()).time(time).raw(label.name.bytes());
            events.raw(br#","cat":"async","id2":{"local":""#).integer(id).raw(br#""}"#);
            events.raw(br#","args":{"call":"#).integer(id);
            events.raw(if cancelled { br#","cancelled":true}"# } else { b"}" });
            self.end_event();
        }
    }

    /// Writes all that has been added. Call it for each thread at a snapshot.
    pub fn flush(&mut self) {
        file::append(&mut self.events, true);
        self.flush_at = FLUSH_BYTES;
    }

    #[inline]
    fn complete_event(&mut self, label: &Label, start: u64, end: u64) {
        let (start, end) = (self.piece.nanoseconds(start), self.piece.nanoseconds(end));
        // The axis may have begun under a millisecond ago, and JSON allows no leading zeros.
        let millisecond = (start / 1_000_000).max(1);
        if millisecond != self.millisecond {
            self.move_head(millisecond);
        }
        let events = self.events.raw(self.head.bytes());
        events.three_digits(start / 1000).raw(b".").three_digits(start);
        events.raw(br#","dur":"#).time(end.saturating_sub(start)).raw(label.name.bytes());
    }

    #[cold]
    fn move_head(&mut self, millisecond: u64) {
        self.millisecond = millisecond;
        self.head.clear();
        self.head.raw(b",\n{\"ph\":\"X\"").raw(self.track.bytes()).integer(millisecond);
    }

    fn arguments(&mut self, label: &Label, values: &[u64], call: Option<u64>) {
        let keys = label.keys.iter().map(Json::bytes).zip(values.iter().copied());
        self.events.raw(br#","args":{"#);
        for (index, (key, value)) in keys.chain(call.map(|id| (&br#""call":"#[..], id))).enumerate()
        {
            self.events.prefix(b",", index).raw(key).integer(value);
        }
        self.events.raw(b"}");
    }

    #[inline]
    fn end_event(&mut self) {
        if self.events.raw(b"}").bytes().len() >= self.flush_at {
            self.offer();
        }
    }

    /// While another thread is writing, this one goes on, until it has much more than usual.
    #[cold]
    fn offer(&mut self) {
        let must_wait = self.events.bytes().len() >= 8 * FLUSH_BYTES;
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
