//! The perf source, over a fake kernel.

mod fake;
mod hybrid;
mod lineups;
#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
mod pages;
mod refusals;
mod trap;

use fake::{Fake, MILLISECOND, Machine};

use super::Pmu;
use crate::event::{Cpu, CpuId, CustomRecipes, Event};
use crate::source::registry::Sources;
use crate::source::way::{DIRECT, INDIRECT, Way};
use crate::source::{CounterSet, Edge, EventSetId, ThreadCounters, Threads, Unavailable, layout};

/// One thread on a fake machine.
struct Rig {
    kernel: &'static Fake,
    sources: &'static Sources,
    counters: ThreadCounters,
    /// By reader.
    sets: Vec<CounterSet>,
}

struct Scope {
    id: EventSetId,
    events: Vec<CounterSet>,
    start: Vec<u64>,
}

/// An event's count over a scope, scaled up if need be, and the least share of its lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Value {
    count: u64,
    share: f64,
}

fn exact<const N: usize>(counts: [u64; N]) -> [Value; N] {
    counts.map(|count| Value { count, share: 1.0 })
}

fn plain_cpu(recipes: &'static str) -> Cpu {
    let mut cpu = Cpu::new(CpuId::Other);
    cpu.custom = CustomRecipes::new(recipes);
    cpu
}

/// Runs `test` with system calls, and on x86-64 Linux with reads from user space too.
fn both_ways(cpu: Cpu, machine: impl Fn() -> Machine, test: impl Fn(&mut Rig)) {
    for has_pages in [false].into_iter().chain(trap::set().then_some(true)) {
        let mut machine = machine();
        machine.has_pages = has_pages;
        let mut rig = Rig::new(cpu, machine);
        test(&mut rig);
        drop(rig.counters);
        assert_eq!(rig.kernel.machine().open_count(), 0, "counters were left open");
    }
}

impl Rig {
    fn new(cpu: Cpu, machine: Machine) -> Rig {
        let kernel = Fake::new(machine);
        let sources = Box::leak(Box::new(Sources::new(Pmu::new(kernel, Some(cpu)))));
        Rig { kernel, sources, counters: ThreadCounters::of(sources, true), sets: Vec::new() }
    }

    /// Starts again as a new thread, and gives the old one's counters.
    fn new_thread(&mut self) -> ThreadCounters {
        self.sets.clear();
        std::mem::replace(&mut self.counters, ThreadCounters::of(self.sources, true))
    }

    fn resolve(&self, name: &'static str) -> Result<CounterSet, Unavailable> {
        self.sources.resolve(Event::parse(name), Threads::Calling)
    }

    fn reader(&mut self, names: &'static str) -> (EventSetId, Vec<CounterSet>) {
        let events: Vec<_> = names.split(' ').map(|name| self.resolve(name).expect(name)).collect();
        let lanes = events.iter().copied().collect();
        let known = self.sets.iter().position(|&set| set == lanes);
        let id = EventSetId(known.unwrap_or(self.sets.len()) as u32);
        if known.is_none() {
            self.sets.push(lanes);
            self.counters.add(id, lanes);
        }
        (id, events)
    }

    /// Reads as a scope does: in the quickest way that it can.
    fn read(&mut self, id: EventSetId, edge: Edge) -> Vec<u64> {
        let mut words = vec![0xdead_beef; layout::words(self.counters.counters(id).len())];
        let ways = [
            Self::read_as::<1>,
            Self::read_as::<2>,
            Self::read_as::<3>,
            Self::read_as::<DIRECT>,
            Self::read_as::<INDIRECT>,
        ];
        assert!(ways.iter().any(|read| read(self, id, edge, &mut words).is_some()));
        words
    }

    fn read_as<const WAY: Way>(
        &mut self,
        id: EventSetId,
        edge: Edge,
        out: &mut [u64],
    ) -> Option<u64> {
        self.counters.handle::<WAY>(id)?.read(edge, out, || 0)
    }

    /// Begins a scope of these events, separated by spaces.
    fn begin(&mut self, names: &'static str) -> Scope {
        let (id, events) = self.reader(names);
        self.counters.activate(id);
        self.counters.ready::<INDIRECT>(id, true).unwrap().acquire();
        Scope { id, events, start: self.read(id, Edge::Start) }
    }

    fn run(&self, nanoseconds: u64) {
        self.kernel.machine().run(nanoseconds);
    }

    fn end(&mut self, Scope { id, events, start }: Scope) -> Vec<Value> {
        let (all, end) = (self.counters.counters(id), self.read(id, Edge::End));
        if self.counters.handle::<INDIRECT>(id).unwrap().release() {
            self.counters.review();
        }
        let lane = |place: usize| {
            let (share, word) = (layout::share(&start, &end, place), layout::count_word(place));
            let count = end[word].wrapping_sub(start[word]);
            Value {
                count: if share > 0.0 { (count as f64 / share).round() as u64 } else { 0 },
                share,
            }
        };
        let is_whole = (0..all.len()).all(|place| lane(place).share == 1.0);
        assert_eq!(start[layout::NOT_COUNTED] == end[layout::NOT_COUNTED], is_whole);
        let sum =
            |a: Value, b: Value| Value { count: a.count + b.count, share: a.share.min(b.share) };
        let event = |lanes: CounterSet| lanes.iter().map(|l| lane(all.rank(l))).reduce(sum);
        events.into_iter().filter_map(event).collect()
    }

    fn scope(&mut self, names: &'static str, nanoseconds: u64) -> Vec<Value> {
        let scope = self.begin(names);
        self.run(nanoseconds);
        self.end(scope)
    }

    /// How many reads and switches `work` asks of the kernel.
    fn calls(&mut self, work: impl FnOnce(&mut Rig)) -> (usize, usize) {
        let calls = |machine: &Machine| (machine.reads, machine.switches);
        let before = calls(&self.kernel.machine());
        work(self);
        let after = calls(&self.kernel.machine());
        (after.0 - before.0, after.1 - before.1)
    }
}
