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
use crate::source::{Counters, LaneSet, ReaderId, Unavailable};

/// One thread on a fake machine.
struct Rig {
    kernel: &'static Fake,
    sources: &'static Sources,
    counters: Counters,
}

struct Scope {
    id: ReaderId,
    events: Vec<LaneSet>,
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
        Rig { kernel, sources, counters: Counters::of(sources) }
    }

    fn resolve(&self, name: &'static str) -> Result<LaneSet, Unavailable> {
        self.sources.resolve(Event::parse(name))
    }

    fn reader(&mut self, names: &'static str) -> (ReaderId, Vec<LaneSet>) {
        let events: Vec<_> = names.split(' ').map(|name| self.resolve(name).expect(name)).collect();
        (self.counters.reader(events.iter().copied().collect()), events)
    }

    fn read(&mut self, id: ReaderId) -> Vec<u64> {
        let mut words = vec![0xdead_beef; self.counters.layout(id).words()];
        self.counters.read(id, &mut words);
        words
    }

    /// Begins a scope of these events, separated by spaces.
    fn begin(&mut self, names: &'static str) -> Scope {
        let (id, events) = self.reader(names);
        if !self.counters.acquire(id) {
            self.counters.activate(id);
            assert!(self.counters.acquire(id));
        }
        Scope { id, events, start: self.read(id) }
    }

    fn run(&self, nanoseconds: u64) {
        self.kernel.machine().run(nanoseconds);
    }

    fn end(&mut self, Scope { id, events, start }: Scope) -> Vec<Value> {
        let (layout, end) = (self.counters.layout(id), self.read(id));
        self.counters.release(id);
        let lane = |word: usize| {
            let share = layout.share(&start, &end, word);
            let count = end[word].wrapping_sub(start[word]);
            Value {
                count: if share > 0.0 { (count as f64 / share).round() as u64 } else { 0 },
                share,
            }
        };
        let is_whole = (0..layout.lanes().len()).all(|word| lane(word).share == 1.0);
        assert_eq!(layout.interrupted(&start, &end), !is_whole);
        let sum =
            |a: Value, b: Value| Value { count: a.count + b.count, share: a.share.min(b.share) };
        let event = |lanes: LaneSet| lanes.iter().map(|l| lane(layout.lanes().rank(l))).reduce(sum);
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
