//! The perf source, over a fake kernel.

mod all_threads;
mod descriptions;
mod fake;
mod hybrid;
mod machines;
mod model;
#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
mod pages;
#[cfg(all(target_os = "linux", feature = "enabled", not(miri)))]
mod profiles;
mod refusals;
mod schedules;
mod trap;

use fake::{Fake, MILLISECOND, Machine};

use super::SharedPmu;
use crate::event::{Cpu, CpuId, CustomRecipes, Event};
use crate::source::registry::{Sources, Use};
use crate::source::{
    CounterId, CounterSet, EventSetId, ThreadCounters, Threads, Unavailable, layout,
};

/// One thread on a fake machine.
struct Rig {
    kernel: &'static Fake,
    sources: &'static Sources,
    counters: ThreadCounters,
    /// By id.
    sets: Vec<CounterSet>,
}

struct Scope {
    id: EventSetId,
    events: Vec<CounterSet>,
    start: Vec<u64>,
    /// It began with the quick read, which gives its own timestamp.
    #[allow(dead_code, reason = "only the tests for x86-64 Linux read it")]
    is_direct: bool,
}

/// An event's count over a scope, scaled up if need be, and the least share of its counters.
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
        assert_eq!(rig.kernel.machine().descriptors().len(), 0, "counters were left open");
    }
}

impl Rig {
    fn new(cpu: Cpu, machine: Machine) -> Rig {
        let kernel = Fake::new(machine);
        let sources = Box::leak(Box::new(Sources::new(SharedPmu::new(kernel, Some(cpu)))));
        Rig { kernel, sources, counters: ThreadCounters::of(sources, true), sets: Vec::new() }
    }

    /// Goes on as a new thread, and gives the old one's counters.
    fn new_thread(&mut self) -> ThreadCounters {
        let thread = self.kernel.machine().spawn();
        self.kernel.machine().switch_to(thread);
        self.sets.clear();
        std::mem::replace(&mut self.counters, ThreadCounters::of(self.sources, true))
    }

    /// A name that starts with `all:` is for all threads.
    fn resolve(&self, name: &str) -> Result<CounterSet, Unavailable> {
        let bare = name.strip_prefix("all:");
        let threads = if bare.is_some() { Threads::All } else { Threads::Calling };
        let name = bare.unwrap_or(name);
        let event = Event::known(name).unwrap_or_else(|| Event::Named(name.to_owned().leak()));
        self.sources.resolve(event, Use::Named(threads))
    }

    /// The set of these events, which spaces or commas divide. With none it has the defaults.
    fn reader(&mut self, names: &str) -> (EventSetId, Vec<CounterSet>) {
        let events: Vec<_> = match names {
            "" => Event::DEFAULT
                .iter()
                .flat_map(|&it| self.sources.resolve(it, Use::Default))
                .collect(),
            _ => names.split([' ', ',']).map(|name| self.resolve(name).expect(name)).collect(),
        };
        let counters = events.iter().copied().collect();
        let known = self.sets.iter().position(|&set| set == counters);
        let id = EventSetId(known.unwrap_or(self.sets.len()) as u32);
        if known.is_none() {
            self.sets.push(counters);
            self.counters.add(id, counters);
        }
        (id, events)
    }

    fn blank_reading(&self, id: EventSetId) -> Vec<u64> {
        vec![0xdead_beef; layout::words(self.counters.counters(id).len())]
    }

    fn begin(&mut self, names: &str) -> Scope {
        let (id, events) = self.reader(names);
        let mut start = self.blank_reading(id);
        let time = self.counters.begin(id, &mut start, || 0).or_else(|| {
            self.counters.activate(id);
            self.counters.begin(id, &mut start, || 0)
        });
        Scope { id, events, start, is_direct: time.unwrap() != 0 }
    }

    fn run(&self, nanoseconds: u64) {
        self.kernel.machine().run(nanoseconds);
    }

    fn end(&mut self, Scope { id, events, start, .. }: Scope) -> Vec<Value> {
        let (all, mut end) = (self.counters.counters(id), self.blank_reading(id));
        self.counters.end(id, &mut end, || 0);
        let value = |place: usize| {
            let (share, word) = (layout::share(&start, &end, place), layout::count_word(place));
            let count = end[word].wrapping_sub(start[word]);
            Value {
                count: if share > 0.0 { (count as f64 / share).round() as u64 } else { 0 },
                share,
            }
        };
        let is_whole = (0..all.len()).all(|place| value(place).share == 1.0);
        assert_eq!(start[layout::NOT_COUNTED] == end[layout::NOT_COUNTED], is_whole);
        let sum =
            |a: Value, b: Value| Value { count: a.count + b.count, share: a.share.min(b.share) };
        let event =
            |counters: CounterSet| counters.iter().map(|it| value(all.rank(it))).reduce(sum);
        events.into_iter().filter_map(event).collect()
    }

    fn scope(&mut self, names: &str, nanoseconds: u64) -> Vec<Value> {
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
