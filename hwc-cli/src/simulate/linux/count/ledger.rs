//! The running counts of each thread of one process.

use std::collections::BTreeSet;

use hwc_runtime::source::simulated::Tally;
use hwc_runtime::source::simulated::wire::Answer;
use rustc_hash::FxHashMap;

use super::classify::Effect;
use super::code::{Code, Unreadable};
use super::dump::{Dump, Run, Trigger};

pub struct Ledger {
    /// Absent where there is no decoder for the architecture.
    code: Option<Code>,
    /// By Valgrind's number. A new thread goes on from the counts of the one whose number it
    /// took, which does no harm, since a scope takes a difference.
    threads: FxHashMap<u64, Answer>,
    /// By thread id, from the dump until the question.
    answers: FxHashMap<u64, Answer>,
}

impl Ledger {
    pub fn new(code: Option<Code>) -> Self {
        Self { code, threads: FxHashMap::default(), answers: FxHashMap::default() }
    }

    /// Adds a dump to its thread's counts, and what could not be decoded to `unreadable`.
    pub fn enter(&mut self, dump: &Dump, unreadable: &mut BTreeSet<Unreadable>) {
        let thread = self.threads.entry(dump.thread).or_default();
        for &(tally, total) in &dump.totals {
            thread.offered |= tally.bit();
            thread.counts[tally as usize] += total;
        }
        if let Some(code) = &mut self.code {
            let decoded = Tally::ALL.iter().filter(|tally| tally.is_decoded());
            thread.offered = decoded.fold(thread.offered, |bits, tally| bits | tally.bit());
            code.meet(&dump.objects);
            add_decoded(&dump.runs, code, thread, unreadable);
        }
        if let Trigger::Read(id) = dump.trigger {
            self.answers.insert(id, *thread);
        }
    }

    /// The instructions and flops in one of the dumps made as the process ended, if its thread
    /// never read.
    pub fn unseen(&mut self, dump: &Dump) -> (u64, u64) {
        let mut thread = Answer::default();
        if let Some(code) = &mut self.code {
            code.meet(&dump.objects);
        }
        if !self.threads.contains_key(&dump.thread) {
            thread.counts[Tally::Instructions as usize] = dump.totals[0].1;
            if let Some(code) = &mut self.code {
                add_decoded(&dump.runs, code, &mut thread, &mut BTreeSet::new());
            }
        }
        (thread.counts[Tally::Instructions as usize], thread.counts[Tally::Flops as usize])
    }

    /// The counts at the last dump that the thread with this id asked for.
    pub fn answer(&mut self, thread: u64) -> Option<Answer> {
        self.answers.remove(&thread)
    }
}

fn add_decoded(
    runs: &[Run],
    code: &mut Code,
    thread: &mut Answer,
    unreadable: &mut BTreeSet<Unreadable>,
) {
    let mut previous = None;
    for &run in runs {
        let step = Step::between(previous.take(), run);
        let effect = match step {
            Step::Inside => {
                code.forget(run.object);
                Err(Unreadable::Misplaced)
            }
            _ => code.at(run.object, run.address),
        };
        match effect {
            Ok(effect) => {
                // Each further turn of a `rep` is a block of its own, so the instruction was
                // entered as often as the one before it ran.
                let times = match step {
                    _ if !effect.repeats => run.count,
                    Step::Next { after } => run.count.min(after),
                    _ => 0,
                };
                thread.counts[Tally::Instructions as usize] -= run.count - times;
                effect.add(times, &mut thread.counts);
                previous = Some((Run { count: times, ..run }, effect));
            }
            Err(why) => {
                thread.undecoded += run.count;
                unreadable.insert(why);
            }
        }
    }
}

/// Where an instruction lies relative to the one listed before it.
#[derive(Clone, Copy)]
enum Step {
    /// Right behind one that ran this often.
    Next {
        after: u64,
    },
    /// In the middle of it: the bytes that were decoded are not those that ran.
    Inside,
    Apart,
}

impl Step {
    fn between(previous: Option<(Run, Effect)>, run: Run) -> Self {
        let Some((before, effect)) = previous.filter(|(before, _)| before.object == run.object)
        else {
            return Self::Apart;
        };
        match run.address.wrapping_sub(before.address) {
            0 => Self::Apart,
            1 if effect.locked => Self::Apart,
            distance if distance < effect.length.into() => Self::Inside,
            distance if distance == u64::from(effect.length) => Self::Next { after: before.count },
            _ => Self::Apart,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `addsd xmm0, xmm1`, `rep movsb` and `ret`, in a part of this executable that is not writable.
    static CODE: [u8; 7] = [0xf2, 0x0f, 0x58, 0xc1, 0xf3, 0xa4, 0xc3];

    fn dump(thread: u64, runs: &[(u64, u64)]) -> Dump<'static> {
        let start = CODE.as_ptr() as u64;
        let run = |&(offset, count)| Run { object: 1, address: start + offset, count };
        Dump {
            part: 1,
            thread,
            trigger: Trigger::Read(100 + thread),
            objects: vec![(1, b"???")],
            runs: runs.iter().map(run).collect(),
            totals: vec![(Tally::Instructions, runs.iter().map(|run| run.1).sum())],
        }
    }

    fn decoding() -> Ledger {
        Ledger::new(Some(Code::of(std::process::id().into())))
    }

    #[test]
    fn each_thread_has_its_own_running_counts() {
        let (mut ledger, mut unreadable) = (decoding(), BTreeSet::new());
        for (thread, count) in [(1, 5), (2, 70), (1, 2)] {
            ledger.enter(&dump(thread, &[(0, count)]), &mut unreadable);
        }
        let mut flops = |id| Some(ledger.answer(id)?.counts[Tally::DoubleFlops as usize]);
        assert_eq!([flops(101), flops(102), flops(101)], [Some(7), Some(70), None]);
    }

    #[test]
    fn a_repeated_instruction_counts_once() {
        let mut ledger = decoding();
        ledger.enter(&dump(1, &[(0, 3), (4, 3), (4, 3000), (6, 3)]), &mut BTreeSet::new());
        let counts = ledger.answer(101).unwrap().counts;
        assert_eq!(counts[Tally::Instructions as usize], 9);
        assert_eq!(counts[Tally::Stores as usize], 3);
    }

    #[test]
    fn addresses_that_do_not_fit_the_bytes_are_a_gap() {
        let (mut ledger, mut unreadable) = (decoding(), BTreeSet::new());
        ledger.enter(&dump(1, &[(0, 3), (2, 3)]), &mut unreadable);
        assert_eq!(ledger.answer(101).unwrap().undecoded, 3);
        assert_eq!(unreadable, BTreeSet::from([Unreadable::Misplaced]));
    }

    #[test]
    fn without_a_decoder_only_callgrinds_events_are_offered() {
        let mut ledger = Ledger::new(None);
        ledger.enter(&dump(1, &[(0, 3)]), &mut BTreeSet::new());
        let answer = ledger.answer(101).unwrap();
        assert_eq!(answer.offered, Tally::Instructions.bit());
        assert_eq!(answer.counts[Tally::Instructions as usize], 3);
    }
}
