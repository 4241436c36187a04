//! The socket on which every simulated process asks for its counts.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, mem, thread};

use hwc_runtime::source::simulated::wire::{Answer, Question, VERSION};

use super::code::{Code, Unreadable};
use super::dump::{self, Malformed, Trigger};
use super::feed::Feed;
use super::ledger::Ledger;
use crate::simulate::linux::folder::Folder;

/// Why a question got no answer.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(
        "the program was built with a version of hwc that this command cannot work with; install \
         the command of the same version"
    )]
    Version,
    #[error("cannot read callgrind's dump: {0}")]
    Io(#[from] io::Error),
    #[error("cannot understand callgrind's dump: {0}")]
    Malformed(#[from] Malformed),
    #[error("callgrind left no whole dump; is the disk of TMPDIR full?")]
    NoDump,
}

/// What the server saw.
#[derive(Default)]
pub struct Summary {
    /// For each process that counted, how many of the programs that it ran in turn did.
    pub programs: BTreeMap<u64, usize>,
    /// The [`Tally::bit`](hwc_runtime::source::simulated::Tally::bit) of all that was counted.
    pub offered: u64,
    pub unreadable: BTreeSet<Unreadable>,
    /// The work of threads that ran no scope, in processes that did.
    pub unseen_instructions: u64,
    pub unseen_flops: u64,
    /// The first.
    pub fault: Option<Fault>,
}

pub struct Server {
    state: Arc<Mutex<State>>,
    reads: Arc<AtomicU64>,
}

struct State {
    folder: Folder,
    processes: BTreeMap<u64, (Feed, Ledger)>,
    summary: Summary,
}

impl Server {
    /// Serves on a thread of its own, until the command ends.
    pub fn start(folder: &Folder) -> io::Result<Self> {
        let listener = UnixListener::bind(folder.socket())?;
        let state = State {
            folder: folder.clone(),
            processes: BTreeMap::new(),
            summary: Summary::default(),
        };
        let server = Self { state: Arc::new(Mutex::new(state)), reads: Arc::default() };
        let shared = Self { state: server.state.clone(), reads: server.reads.clone() };
        thread::Builder::new().spawn(move || {
            for stream in listener.incoming() {
                match stream {
                    // A program that ends in the middle of a read is noticed by its missing profile.
                    Ok(stream) => _ = shared.serve(stream),
                    Err(error) => return shared.state().fail(error.into()),
                }
            }
        })?;
        Ok(server)
    }

    /// How many questions were answered.
    pub fn reads(&self) -> u64 {
        self.reads.load(Relaxed)
    }

    /// Drops what is kept for processes that have ended, and the dumps that they left.
    pub fn tidy(&self) {
        self.state().tidy();
    }

    pub fn finish(self) -> Summary {
        self.tidy();
        mem::take(&mut self.state().summary)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, mut stream: UnixStream) -> io::Result<()> {
        let mut words = [[0; 8]; 3];
        stream.read_exact(words.as_flattened_mut())?;
        let mut state = self.state();
        match state.answer(Question::decode(words)) {
            Ok(answer) => {
                self.reads.fetch_add(1, Relaxed);
                stream.write_all(answer.encode().as_flattened())?;
            }
            Err(fault) => state.fail(fault),
        }
        Ok(())
    }
}

fn new_ledger(process: u64) -> Ledger {
    Ledger::new(cfg!(target_arch = "x86_64").then(|| Code::of(process)))
}

impl Summary {
    fn take(&mut self, dump: &[u8], process: u64, ledger: &mut Ledger) -> Result<(), Fault> {
        // After a fault the dumps are only cleared away.
        if self.fault.is_some() {
            return Ok(());
        }
        let dump = dump::parse(dump)?;
        if dump.trigger == Trigger::End {
            // Part 1 is the end of a program that this one became, and that ran no scope.
            let (instructions, flops) = if dump.part > 1 { ledger.unseen(&dump) } else { (0, 0) };
            self.unseen_instructions += instructions;
            self.unseen_flops += flops;
            return Ok(());
        }
        if dump.part == 1 {
            *ledger = new_ledger(process);
            *self.programs.entry(process).or_default() += 1;
        }
        ledger.enter(&dump, &mut self.unreadable);
        Ok(())
    }
}

impl State {
    fn answer(&mut self, question: Question) -> Result<Answer, Fault> {
        const TIDY_EVERY: usize = 16;
        let process = question.process;
        if !self.processes.contains_key(&process) && self.processes.len() % TIDY_EVERY == 1 {
            self.tidy();
        }
        let (feed, ledger) = self
            .processes
            .entry(process)
            .or_insert_with(|| (Feed::new(self.folder.dump(process)), new_ledger(process)));
        let summary = &mut self.summary;
        feed.drain(|text| summary.take(text, process, ledger))?;
        if question.version != VERSION {
            return Err(Fault::Version);
        }
        let answer = ledger.answer(question.thread).ok_or(Fault::NoDump)?;
        summary.offered |= answer.offered;
        Ok(answer)
    }

    fn fail(&mut self, fault: Fault) {
        self.summary.fault.get_or_insert(fault);
    }

    fn tidy(&mut self) {
        let has_ended = |process: u64| !Path::new(&format!("/proc/{process}")).exists();
        self.processes.retain(|&process, (feed, ledger)| {
            let has_ended = has_ended(process);
            if has_ended {
                // No scope's count depends on these dumps, which a kill may have cut short.
                _ = feed.drain(|text| self.summary.take(text, process, ledger));
            }
            !has_ended
        });
        let strangers = self.folder.dumping().into_iter();
        for process in strangers.filter(|it| !self.processes.contains_key(it) && has_ended(*it)) {
            // Whatever stays goes with the folder.
            _ = fs::remove_file(self.folder.dump(process));
        }
    }
}
