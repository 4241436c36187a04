//! The timeline's file.
//!
//! Each write ends with the closing brackets, and the next begins on top of them. So the file is
//! whole JSON between any two writes, and loads even after SIGKILL or `_exit`.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use super::json::Json;
use super::{IS_ON, time};
use crate::lock::Lock;
use crate::output::destination::Destination;
use crate::output::per_process::PerProcess;
use crate::output::settings::{self, TRACE, TRACE_LIMIT};
use crate::output::{Lifetime, family, launcher, origin, save, signals};

/// How every timeline begins.
pub const SIGNATURE: &str = r#"{"otherData":{"writer":"hwc""#;
/// A thread writes when it has this much. Linux takes a third longer a byte for a quarter of it.
pub const FLUSH_BYTES: usize = 1 << 19;

const CLOSING: &[u8] = b"\n]}\n";
/// About three million calls. Chrome's DevTools cannot read a file of twice this size.
const DEFAULT_LIMIT: &str = "256MB";
/// The most that is kept in memory until the file is open, as a pipe is not before it has a reader.
const MAX_EARLY_BYTES: usize = 64 << 20;
/// Room for the event that says why the timeline stops, and the closing brackets.
const LAST_EVENT_BYTES: u64 = 256;
/// The header is padded to this length, so that the final one can take its place.
const HEADER_BYTES: usize = 320;

static TIMELINE: PerProcess<Lock<Timeline>> = PerProcess::new(Lock::new(Timeline::new()));
/// Used only by the saver and at exit, which take turns.
static NAME: PerProcess<Lock<Name>> = PerProcess::new(Lock::new(Name::Unclaimed));
/// The process that the file belongs to. A child of `clone` is not told that it is another.
static OWNER: AtomicU32 = AtomicU32::new(0);
static PID: AtomicU64 = AtomicU64::new(0);

enum Name {
    Unclaimed,
    Claimed(Destination, PathBuf),
    Done,
}

struct Timeline {
    file: Option<Open>,
    /// Events from before the file was open.
    early: Json,
    stop: Option<Stop>,
}

struct Open {
    file: File,
    /// The program may close the descriptor, and get its number for a file of its own.
    identity: Option<(u64, u64)>,
    is_stream: bool,
    /// The bytes before the closing brackets.
    length: u64,
    limit: u64,
}

/// Why no more events are taken.
enum Stop {
    Closed,
    Full,
    Failed(io::Error),
}

pub fn begin() {
    OWNER.store(std::process::id(), Relaxed);
    // Processes on different hosts can have the same id, and readers keep 0 for the idle task.
    let rank = launcher::rank().map(|rank| u64::from(rank) + 1);
    PID.store(rank.unwrap_or(std::process::id().into()), Relaxed);
}

pub fn forked() {
    TIMELINE.replace(Lock::new(Timeline::new()));
    NAME.replace(Lock::new(Name::Unclaimed));
    OWNER.store(std::process::id(), Relaxed);
    PID.store(std::process::id().into(), Relaxed);
}

/// What stands for this process in events.
pub fn pid() -> u64 {
    PID.load(Relaxed)
}

/// Moves `events` to the file. Unless it `waits`, it leaves them if another thread is writing.
pub fn append(events: &mut Json, waits: bool) {
    if !events.bytes().is_empty() && OWNER.load(Relaxed) == std::process::id() {
        let timeline = if waits { Some(TIMELINE.lock()) } else { TIMELINE.try_lock() };
        let Some(mut timeline) = timeline else { return };
        let errno = errno::errno();
        signals::without_write_signals(|| timeline.append(events));
        if timeline.stop.is_none() && timeline.early.bytes().len() > 2 * FLUSH_BYTES {
            // The saver has yet to open the file, and may need this CPU.
            drop(timeline);
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        errno::set_errno(errno);
    }
    events.clear();
}

/// Creates the file, unless that has been done. It allocates, so the saver calls it.
pub fn open() {
    let mut name = NAME.lock();
    let (Name::Unclaimed, true, Some(pattern)) = (&*name, time::has_begun(), TRACE.value()) else {
        return;
    };
    let limit = TRACE_LIMIT.parsed(settings::parse_bytes, DEFAULT_LIMIT);
    let limit = limit.or(settings::parse_bytes(DEFAULT_LIMIT)).unwrap_or(u64::MAX);
    let mut destination = Destination::new(&pattern, "trace.json", family::is_child(TRACE));
    let is_stream = destination.is_stream();
    let mut start = start_of_file();
    let length = start.bytes().len() as u64;
    match destination.write(start.raw(if is_stream { b"" } else { CLOSING }).bytes()) {
        Ok(written) => {
            *name = Name::Claimed(destination, written.path);
            let (identity, file) = (identity(&written.file), written.file);
            let mut timeline = TIMELINE.lock();
            timeline.file = Some(Open { file, identity, is_stream, length, limit });
            let (mut early, stop) =
                (std::mem::replace(&mut timeline.early, Json::new()), timeline.stop.take());
            timeline.append(&mut early);
            timeline.stop = timeline.stop.take().or(stop);
        }
        Err(failure) => {
            *name = Name::Done;
            destination.leave();
            TIMELINE.lock().stop(Stop::Closed);
            save::tell(format_args!("cannot write the timeline (HWC_TRACE) to {failure}"));
        }
    }
}

/// Ends the file, and says so if it lacks anything.
pub fn close() {
    let Name::Claimed(mut destination, path) = std::mem::replace(&mut *NAME.lock(), Name::Done)
    else {
        return;
    };
    let header = header();
    let (stop, limit) = {
        let mut timeline = TIMELINE.lock();
        let stop = timeline.stop.take();
        timeline.stop(Stop::Closed);
        let Some(open) = &mut timeline.file else { return };
        _ = if open.is_stream {
            open.write_at(0, CLOSING)
        } else {
            open.write_at(0, header.bytes())
        };
        (stop, open.limit)
    };
    destination.leave();
    match stop {
        Some(Stop::Full) => save::tell(format_args!(
            "the timeline {path:?} stops early, at its limit of {limit} bytes; raise \
             HWC_TRACE_LIMIT, or leave scopes out with HWC_FILTER"
        )),
        Some(Stop::Failed(cause)) => {
            save::tell(format_args!("the timeline {path:?} (HWC_TRACE) stops early: {cause}"));
        }
        Some(Stop::Closed) | None => {}
    }
}

fn header() -> Json {
    let mut json = Json::new();
    json.raw(SIGNATURE.as_bytes()).raw(br#","zeroUnixSeconds":"#).integer(time::zero());
    let lifetime = Lifetime::own().to_string();
    json.raw(br#","lifetime":"#).string(lifetime.get(..HEADER_BYTES - 96).unwrap_or(&lifetime));
    let padding = HEADER_BYTES.saturating_sub(json.raw(b"}").bytes().len());
    json.raw(&[b' '; HEADER_BYTES][..padding]);
    json
}

fn start_of_file() -> Json {
    let (program, host, id) = (origin::program(), origin::host(), std::process::id());
    let rank = launcher::Launch::detect().rank.map(|rank| format!("rank {rank}: "));
    let name = format!("{}{program} (process {id} on {host})", rank.unwrap_or_default());
    let mut json = header();
    json.raw(b",\n\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    json.raw(br#"{"ph":"M","pid":"#).integer(pid()).raw(br#","tid":0,"ts":0,"cat":"__metadata""#);
    json.raw(br#","name":"process_name","args":{"name":"#).string(&name).raw(b"}}");
    json
}

impl Timeline {
    const fn new() -> Self {
        Self { file: None, early: Json::new(), stop: None }
    }

    fn append(&mut self, events: &mut Json) {
        if self.stop.is_some() {
            return;
        }
        match &mut self.file {
            Some(open) => open.append(events).unwrap_or_else(|stop| self.stop(stop)),
            None if self.early.bytes().len() < MAX_EARLY_BYTES => {
                _ = self.early.raw(events.bytes())
            }
            None => self.stop(Stop::Failed(io::ErrorKind::TimedOut.into())),
        }
    }

    fn stop(&mut self, stop: Stop) {
        self.stop = Some(stop);
        IS_ON.store(false, Relaxed);
    }
}

impl Open {
    fn append(&mut self, events: &mut Json) -> Result<(), Stop> {
        let room = self.limit.saturating_sub(self.length + LAST_EVENT_BYTES);
        let is_full = events.bytes().len() as u64 > room;
        if is_full {
            // Each event begins with a comma and a line end, and has no other line end.
            let fitting = &events.bytes()[..room as usize];
            let last_line = fitting.iter().rposition(|&byte| byte == b'\n');
            events.truncate(last_line.unwrap_or(0).saturating_sub(1));
            events.raw(b",\n").raw(br#"{"ph":"i","s":"g","pid":"#).integer(pid());
            events.raw(br#","tid":0,"ts":"#).time(time::now());
            events.raw(br#","name":"hwc: the timeline stops here, at HWC_TRACE_LIMIT"}"#);
        }
        let length = events.bytes().len() as u64;
        events.raw(if self.is_stream { b"" } else { CLOSING });
        if let Err(cause) = self.write_at(self.length, events.bytes()) {
            // A full disk or a file size limit can cut a write short.
            if !self.is_stream && self.write_at(self.length, CLOSING).is_ok() {
                _ = self.file.set_len(self.length + CLOSING.len() as u64);
            }
            return Err(Stop::Failed(cause));
        }
        self.length += length;
        if is_full { Err(Stop::Full) } else { Ok(()) }
    }

    /// A stream is written where it stands.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if identity(&self.file) != self.identity {
            return Err(io::ErrorKind::NotFound.into());
        }
        if !self.is_stream {
            self.file.seek(SeekFrom::Start(offset))?;
        }
        self.file.write_all(bytes)
    }
}

#[cfg(unix)]
fn identity(file: &File) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    file.metadata().ok().map(|found| (found.dev(), found.ino()))
}

#[cfg(not(unix))]
fn identity(_: &File) -> Option<(u64, u64)> {
    None
}
