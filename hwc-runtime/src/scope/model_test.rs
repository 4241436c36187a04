//! Drives real threads through random scopes, on a fake clock and a fake counter, and compares
//! every snapshot with a model that hands out each tick and count as it passes.

use std::alloc::{GlobalAlloc, Layout};
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Guard, Site, SiteName};
use crate::event::Event;
use crate::process::clock;
use crate::profile::{Amount, DECLARED_FLOPS, Row, WALL_TIME};
use crate::source::CountingAllocator;

const NAMES: [&str; 6] = ["plain", "declares", "counts", "counts too", "plain too", "plain three"];
const DECLARING: usize = 1;
const FLOPS: u64 = 7;
const THREADS: usize = 3;

/// Held by tests that use what the process shares: the clock, and the suspended calls.
pub static ALONE: Mutex<()> = Mutex::new(());

static SITES: [Site; 6] = {
    const fn site(index: usize) -> Site {
        let events: &[Event] =
            if counts(index) { &[Event::Allocations] } else { &[Event::WallTime] };
        Site::new(SiteName::Literal(NAMES[index]), events, 1, index == DECLARING, false, "")
    }
    [site(0), site(1), site(2), site(3), site(4), site(5)]
};

const fn counts(site: usize) -> bool {
    site == 2 || site == 3
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Enter(usize),
    /// Leaves the scope that is this many from the innermost, wrapping around.
    Leave(usize),
    Count(u64),
    /// Makes this many calls with nothing in them, which can fill the log.
    Repeat(usize, u64),
    /// Makes this many turns of [`TURN`], with a few ticks before each end.
    Loop(u64),
    /// Ends the thread, forgetting its guards.
    Exit,
    Snapshot,
    Reset,
}

/// The sites that one turn of a loop enters, and `None` where it leaves one.
const TURN: [Option<usize>; 8] = [Some(0), Some(4), None, Some(5), None, None, Some(4), None];

fn loop_steps(turns: u64) -> impl Iterator<Item = (u64, Option<usize>)> {
    (0..turns * TURN.len() as u64).map(|index| index % 3).zip(TURN.into_iter().cycle())
}

/// The fake counter is an allocator that only this calls.
fn count(times: u64) {
    let (allocator, layout) = (CountingAllocator::system(), Layout::new::<u8>());
    #[allow(unsafe_code)]
    for _ in 0..times {
        // SAFETY: the block is freed with the layout that it was allocated with.
        unsafe { allocator.dealloc(allocator.alloc(layout), layout) };
    }
}

struct Worker {
    steps: Sender<Step>,
    done: Receiver<()>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    fn new() -> Self {
        let ((steps, inbox), (outbox, done)) = (channel(), channel());
        let enter = |site: usize| match site {
            DECLARING => SITES[site].enter_with(None, FLOPS as f64, 0.0),
            _ => SITES[site].enter(),
        };
        let thread = std::thread::spawn(move || {
            let mut guards: Vec<Guard> = Vec::new();
            for step in inbox {
                match step {
                    Step::Enter(site) => guards.push(enter(site)),
                    Step::Leave(_) if guards.is_empty() => {}
                    Step::Leave(back) => {
                        drop(guards.remove(guards.len() - 1 - back % guards.len()))
                    }
                    Step::Count(times) => count(times),
                    Step::Repeat(site, calls) => (0..calls).for_each(|_| drop(enter(site))),
                    Step::Loop(turns) => loop_steps(turns).for_each(|(ticks, site)| {
                        clock::fake::set(clock::now() + ticks);
                        match site {
                            Some(site) => guards.push(enter(site)),
                            None => drop(guards.pop()),
                        }
                    }),
                    Step::Exit => break,
                    Step::Snapshot | Step::Reset => unreachable!(),
                }
                outbox.send(()).unwrap();
            }
            guards.into_iter().for_each(std::mem::forget);
        });
        Self { steps, done, thread: Some(thread) }
    }

    fn run(&self, step: Step) {
        self.steps.send(step).unwrap();
        self.done.recv().unwrap();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.steps.send(Step::Exit).unwrap();
        self.thread.take().unwrap().join().unwrap();
    }
}

/// Totals and self values.
type Pair = [u64; 2];

#[derive(Clone, Debug, Default, PartialEq)]
struct Sums {
    calls: u64,
    open: u64,
    time: Pair,
    count: Pair,
    flops: u64,
    /// The shortest and longest whole call.
    range: Option<Pair>,
}

type Tree = BTreeMap<Vec<usize>, Sums>;

#[derive(Clone, Default)]
struct Call {
    site: usize,
    path: Vec<usize>,
    is_recursive: bool,
    /// Whether it has outlived the call around it.
    is_apart: bool,
    was_reset: bool,
    time: Pair,
    count: Pair,
    inherited: u64,
}

/// One thread's open calls, oldest first.
#[derive(Clone, Default)]
struct Calls(Vec<Call>);

impl Calls {
    fn pass(&mut self, amount: u64, has: impl Fn(&Call) -> bool, pair: fn(&mut Call) -> &mut Pair) {
        let innermost = self.0.iter().rposition(|call| has(call) && !call.is_apart);
        for (index, call) in self.0.iter_mut().enumerate().filter(|(_, call)| has(call)) {
            let is_own = call.is_apart || Some(index) == innermost;
            let [total, own] = pair(call);
            *total += amount;
            *own += if is_own { amount } else { 0 };
        }
    }

    /// The path of a call of `site` within the first `depth` calls, and whether it is recursive.
    fn place(&self, site: usize, depth: usize) -> (Vec<usize>, bool) {
        let mut around = self.0[..depth].iter().filter(|call| !call.is_apart);
        if let Some(outermost) = around.clone().find(|call| call.site == site) {
            return (outermost.path.clone(), true);
        }
        let parent = around.next_back().map_or(&[][..], |call| &call.path);
        (parent.iter().copied().take_while(|&above| above != site).chain([site]).collect(), false)
    }

    fn enter(&mut self, site: usize) {
        let (path, is_recursive) = self.place(site, self.0.len());
        self.0.push(Call { site, path, is_recursive, ..Call::default() });
    }

    /// Ends a call. If it is not `finished`, a report is looking at it from another thread.
    fn leave(&mut self, index: usize, finished: bool, tree: &mut Tree) {
        let (mut call, mut outliving) = (self.0.remove(index), Vec::<usize>::new());
        for inner in index..self.0.len() {
            if call.is_apart || self.0[inner].is_apart {
                continue;
            }
            // It was never nested, so what it kept for itself was not taken from anyone.
            let Call { site, time, count, .. } = self.0[inner];
            call.time[1] += time[1];
            let around = self.0[..index].iter_mut().filter(|call| !call.is_apart);
            let counting = around.chain([&mut call]).rfind(|call| counts(call.site));
            counting.into_iter().for_each(|call| call.count[1] += count[1]);
            for &other in &outliving {
                let other = &mut self.0[other];
                other.time[1] += time[1];
                other.count[1] += if counts(other.site) { count[1] } else { 0 };
            }
            let (path, _) = self.place(site, index);
            self.0[inner] =
                Call { path, is_recursive: false, is_apart: true, ..self.0[inner].clone() };
            outliving.push(inner);
        }

        let is_whole = finished && !call.was_reset;
        let declared = if call.was_reset { 0 } else { FLOPS };
        let flops = if call.site == DECLARING { declared } else { call.inherited };
        if let Some(parent) =
            self.0[..index].iter_mut().rfind(|parent| !parent.is_apart && !call.is_apart)
        {
            parent.inherited += if is_whole { flops } else { call.inherited };
        }
        let sums = tree.entry(call.path).or_default();
        sums.calls += 1;
        sums.open += u64::from(!finished);
        let count = if is_whole { call.count } else { [0; 2] };
        (sums.time[1], sums.count[1]) = (sums.time[1] + call.time[1], sums.count[1] + count[1]);
        if !call.is_recursive {
            (sums.time[0], sums.count[0]) = (sums.time[0] + call.time[0], sums.count[0] + count[0]);
            sums.flops += flops;
            if is_whole {
                let [min, max] = sums.range.unwrap_or([u64::MAX, 0]);
                sums.range = Some([min.min(call.time[0]), max.max(call.time[0])]);
            }
        }
    }

    fn abandon(mut self, tree: &mut Tree) {
        while !self.0.is_empty() {
            self.leave(self.0.len() - 1, false, tree);
        }
    }
}

fn observe(rows: &[Row], above: &[usize], expected: &Tree, tree: &mut Tree) {
    for row in rows {
        let path = [above, &[NAMES.iter().position(|name| *name == row.name).unwrap()]].concat();
        let whole = |amount: Option<Amount>| amount.map_or(0, |amount| amount.as_u64());
        let pair = |metric| [whole(row.total(metric)), whole(row.own(metric))];
        let mut count = pair("ALLOCATIONS");
        // Recursive calls have self values, but a row whose total is unknown shows no number.
        if let Some(sums) = expected.get(&path).filter(|_| row.metric("ALLOCATIONS").is_none()) {
            count[1] = sums.count[1];
        }
        let histogram = row.metric(WALL_TIME).and_then(|time| time.histogram.as_ref());
        let range = histogram.map(|all| [all.min(), all.max()].map(|end| whole(Some(end))));
        if row.calls > 0 {
            let (calls, open, flops) = (row.calls, row.open, whole(row.total(DECLARED_FLOPS)));
            tree.insert(
                path.clone(),
                Sums { calls, open, time: pair(WALL_TIME), count, flops, range },
            );
        }
        observe(&row.children, &path, expected, tree);
    }
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        12 => (0..SITES.len()).prop_map(Step::Enter),
        8 => Just(Step::Leave(0)),
        2 => (1..5_usize).prop_map(Step::Leave),
        6 => (1..9_u64).prop_map(Step::Count),
        2 => (0..SITES.len(), 1..1200_u64).prop_map(|(site, calls)| Step::Repeat(site, calls)),
        1 => prop_oneof![Just(Step::Exit), Just(Step::Reset)],
        1 => (1..400_u64).prop_map(Step::Loop),
        1 => Just(Step::Snapshot),
    ]
}

fn pass_time(threads: &mut [Calls], ticks: u64) {
    threads.iter_mut().for_each(|calls| calls.pass(ticks, |_| true, |call| &mut call.time));
}

fn run(steps: &[(usize, u64, Step)]) {
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    let mut now = clock::fake::now().unwrap_or(1);
    clock::fake::set(now);
    count(1);
    crate::session::reset();
    let mut workers: [Worker; THREADS] = std::array::from_fn(|_| Worker::new());
    let (mut threads, mut tree) = (<[Calls; THREADS]>::default(), Tree::new());

    for &(thread, ticks, step) in steps.iter().chain(&[(0, 1, Step::Snapshot)]) {
        now += ticks;
        clock::fake::set(now);
        pass_time(&mut threads, ticks);
        let calls = &mut threads[thread];
        match step {
            Step::Enter(site) => calls.enter(site),
            Step::Leave(_) if calls.0.is_empty() => {}
            Step::Leave(back) => {
                calls.leave(calls.0.len() - 1 - back % calls.0.len(), true, &mut tree)
            }
            Step::Count(times) => {
                calls.pass(times, |call| counts(call.site), |call| &mut call.count)
            }
            Step::Repeat(site, times) => (0..times).for_each(|_| {
                calls.enter(site);
                calls.leave(calls.0.len() - 1, true, &mut tree);
            }),
            Step::Loop(turns) => loop_steps(turns).for_each(|(ticks, site)| {
                now += ticks;
                pass_time(&mut threads, ticks);
                let calls = &mut threads[thread];
                match site {
                    Some(site) => calls.enter(site),
                    None => calls.leave(calls.0.len() - 1, true, &mut tree),
                }
            }),
            Step::Exit => {
                workers[thread] = Worker::new();
                std::mem::take(calls).abandon(&mut tree);
                continue;
            }
            Step::Reset => {
                crate::session::reset();
                tree.clear();
                for call in threads.iter_mut().flat_map(|calls| &mut calls.0) {
                    *call = Call {
                        was_reset: true,
                        time: [0; 2],
                        count: [0; 2],
                        inherited: 0,
                        ..call.clone()
                    };
                }
                continue;
            }
            Step::Snapshot => {
                let (mut expected, mut observed) = (tree.clone(), Tree::new());
                threads.iter().for_each(|calls| calls.clone().abandon(&mut expected));
                observe(&crate::session::snapshot().tree, &[], &expected, &mut observed);
                assert_eq!(observed, expected);
                continue;
            }
        }
        workers[thread].run(step);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 80,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn snapshots_match_the_model(steps in prop::collection::vec((0..THREADS, 1..50_u64, step()), 1..120)) {
        run(&steps);
    }
}
