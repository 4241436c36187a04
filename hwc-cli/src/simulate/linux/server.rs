//! Answers the tool in each simulated process, and keeps what it tells.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::io::{self, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::process::{Pid, test_kill_process};

use super::caches::Hierarchy;
use super::objects::Objects;
use super::tool::decode::Classifier;
use super::tool::protocol::{Kind, Message, Record, bytes_of};
use super::{events, valgrind};

#[derive(Clone, Copy)]
pub struct Settings {
    pub caches: Hierarchy,
    pub lines: bool,
}

/// What the tool told of a whole simulation.
#[derive(Default)]
pub struct Seen {
    pub processes: BTreeMap<u32, Process>,
    pub objects: Objects,
    /// The last report of each program that made one.
    pub reports: Vec<Report>,
    /// The models whose events were counted, and those of them that began late, a bit each.
    pub models: u64,
    pub late_models: u64,
}

impl Seen {
    fn process(&mut self, id: u32) -> &mut Process {
        self.processes.entry(id).or_default()
    }

    fn note_survivors(&mut self) {
        for (&id, process) in &mut self.processes {
            // The id alone could by now be another process's, and a connection may be unread.
            let exists = Pid::from_raw(id as i32).is_some_and(|id| test_kill_process(id).is_ok());
            process.outlived = exists && (process.connections > 0 || process.unloaded().is_some());
            if let Some(loading) = process.unloaded().filter(|_| exists) {
                let [_, _, own_size, _] = self.objects.describe(loading, false);
                process.has_hwc = own_size > 0;
            }
        }
    }
}

/// One process id, through all the programs that it became.
#[derive(Default)]
pub struct Process {
    /// The programs that Valgrind was to load, and how many it did. Their messages come on different
    /// connections, so in no certain order.
    launched: Vec<PathBuf>,
    pub loaded: usize,
    /// How many of its programs began a scope.
    pub with_scopes: usize,
    pub has_hwc: bool,
    pub has_read: bool,
    connections: usize,
    /// It was still under Valgrind when the simulation ended.
    pub outlived: bool,
}

impl Process {
    /// The program that Valgrind did not get to start, if there is one.
    pub fn unloaded(&self) -> Option<&Path> {
        let mut traced = self.launched.iter().filter(|path| !valgrind::runs_natively(path));
        traced.nth(self.loaded).map(PathBuf::as_path)
    }
}

/// What a program had attributed to its scopes at a snapshot.
#[derive(Default)]
pub struct Report {
    pub names: HashMap<u64, String>,
    pub records: Vec<Record>,
}

struct Shared {
    settings: Settings,
    seen: Mutex<Seen>,
    is_ending: AtomicBool,
}

pub struct Server {
    socket: PathBuf,
    shared: Arc<Shared>,
    listener: JoinHandle<()>,
}

impl Server {
    pub fn start(socket: PathBuf, settings: Settings) -> io::Result<Self> {
        let listener = UnixListener::bind(&socket)?;
        let shared = Arc::new(Shared { settings, seen: Mutex::default(), is_ending: false.into() });
        let theirs = shared.clone();
        let listener = thread::Builder::new().spawn(move || theirs.listen(&listener))?;
        Ok(Self { socket, shared, listener })
    }

    /// Notes that `process` began as Valgrind, to load `program`.
    pub fn expect(&self, process: u32, program: &OsStr) {
        self.shared.seen().process(process).launched.insert(0, program.into());
    }

    /// Reads what has been sent and closes every connection, which ends any process that is left.
    pub fn finish(self) -> Seen {
        self.shared.seen().note_survivors();
        self.shared.is_ending.store(true, SeqCst);
        if UnixStream::connect(&self.socket).is_ok() {
            _ = self.listener.join();
        }
        std::mem::take(&mut self.shared.seen())
    }
}

/// [`Server::expect`], from another process, which is about to become Valgrind.
pub fn announce(socket: &Path, program: &OsStr) -> io::Result<()> {
    let (process, payload) = (std::process::id(), program.as_bytes().into());
    Message { kind: Kind::Exec, process, argument: 0, payload }
        .write(&mut UnixStream::connect(socket)?)
}

impl Shared {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn listen(&self, listener: &UnixListener) {
        thread::scope(|threads| {
            let (mut open, mut is_draining) = (Vec::<Weak<UnixStream>>::new(), false);
            loop {
                match listener.accept() {
                    Ok((stream, _)) => {
                        let stream = Arc::new(stream);
                        open.retain(|stream| stream.strong_count() > 0);
                        open.push(Arc::downgrade(&stream));
                        threads.spawn(move || self.serve(&stream));
                    }
                    Err(_) if is_draining => break,
                    // Out of descriptors, until some process ends.
                    Err(_) => thread::sleep(Duration::from_millis(10)),
                }
                is_draining = self.is_ending.load(SeqCst) && listener.set_nonblocking(true).is_ok();
            }
            // What has arrived can still be read.
            open.iter().filter_map(Weak::upgrade).for_each(|it| _ = it.shutdown(Shutdown::Read));
        });
    }

    fn serve(&self, mut stream: &UnixStream) {
        let (mut reader, mut classifier) = (BufReader::new(stream), Classifier::new());
        let (mut report, mut last_report) = (Report::default(), None);
        let mut peer = None;
        while let Ok(message) = Message::read(&mut reader) {
            if peer.replace(message.process).is_none() {
                self.seen().process(message.process).connections += 1;
            }
            let payload = &message.payload;
            let mut answer = Vec::new();
            match message.kind {
                Kind::Decode => {
                    let effects = classifier.classify(payload);
                    answer = bytes_of([effects.len() as u64]);
                    answer.extend(effects.into_iter().flat_map(|effect| effect.bytes()));
                }
                Kind::Name => {
                    report.names.insert(message.argument, String::from_utf8_lossy(payload).into());
                }
                Kind::Records => report.records.extend(Record::all_in(payload)),
                Kind::Reported => last_report = Some(std::mem::take(&mut report)),
                _ => answer = self.note(&message),
            }
            _ = stream.write_all(&answer);
        }
        let mut seen = self.seen();
        seen.reports.extend(last_report);
        peer.into_iter().for_each(|id| seen.process(id).connections -= 1);
    }

    /// Takes in a message that concerns the whole simulation, and gives its answer.
    fn note(&self, message: &Message) -> Vec<u8> {
        let seen = &mut *self.seen();
        let process = seen.processes.entry(message.process).or_default();
        let path = Path::new(OsStr::from_bytes(&message.payload));
        match message.kind {
            Kind::Start => {
                (process.loaded, process.has_hwc) = (process.loaded + 1, false);
                let models = events::models(&String::from_utf8_lossy(&message.payload));
                let words = [models, self.settings.lines.into()];
                return bytes_of(words.into_iter().chain(self.settings.caches.words()));
            }
            Kind::Object => return bytes_of(seen.objects.describe(path, self.settings.lines)),
            Kind::Exec => process.launched.push(path.into()),
            Kind::ExecFailed => _ = process.launched.pop(),
            Kind::HasHwc => process.has_hwc = true,
            Kind::Read => process.has_read = true,
            Kind::Scope => process.with_scopes += 1,
            Kind::Model => seen.models |= message.argument,
            Kind::LateModel => seen.late_models |= message.argument,
            Kind::Decode | Kind::Name | Kind::Records | Kind::Reported => {}
        }
        Vec::new()
    }
}
