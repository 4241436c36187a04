//! The kernel events that make up a counter.

use super::kernel::Code;
use crate::event::{Term, perf_type};
use crate::heap::{self, List, Map};
use crate::source::{CounterId, CounterSet};

/// How many [`Unit`]s there can be.
pub const UNITS: usize = 5;

/// The PMU that a group runs on: one kind of core, by its place in `Cpu::kinds`, or [`SOFTWARE`].
pub type Unit = usize;

/// The kernel's software events, which take no register and run on every core.
pub const SOFTWARE: Unit = UNITS - 1;

/// A counter's terms on each unit. Each unit's terms fit one group, and their counts add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding(pub [&'static [Term]; UNITS]);

impl Encoding {
    /// A counter that has terms on one unit.
    pub fn on(unit: Unit, terms: &'static [Term]) -> Encoding {
        let mut encoding = Encoding::default();
        encoding.0[unit] = terms;
        encoding
    }

    pub fn is_software(&self) -> bool {
        !self.0[SOFTWARE].is_empty()
    }

    /// The most descriptors that a thread needs for it.
    pub fn descriptors(&self) -> usize {
        self.0.iter().map(|terms| terms.len()).sum()
    }

    /// Whether it counts only retired instructions and branches, which depend on the code alone.
    pub fn is_repeatable(&self) -> bool {
        const INSTRUCTIONS: u32 = 1;
        const BRANCHES: u32 = 4;
        self.0.iter().copied().flatten().all(|term| match term.perf_type {
            perf_type::HARDWARE => matches!(term.config as u32, INSTRUCTIONS | BRANCHES),
            perf_type::SOFTWARE | perf_type::CACHE => false,
            _ if cfg!(target_arch = "aarch64") => matches!(term.config as u16, 0x08 | 0x21),
            _ => cfg!(target_arch = "x86_64") && term.config == 0xc0,
        })
    }
}

/// The encodings of some counters.
pub struct Encodings(Map<CounterId, Encoding>);

impl Encodings {
    pub const fn new() -> Encodings {
        Encodings(heap::map())
    }

    pub fn insert(&mut self, counter: CounterId, encoding: Encoding) {
        self.0.insert(counter, encoding);
    }

    pub fn iter(&self) -> impl Iterator<Item = (CounterId, &Encoding)> {
        self.0.iter().map(|(&counter, encoding)| (counter, encoding))
    }

    pub fn counters(&self) -> CounterSet {
        self.0.keys().copied().collect()
    }

    pub fn terms(&self, unit: Unit, counter: CounterId) -> &'static [Term] {
        self.0.get(&counter).map_or(&[], |encoding| encoding.0[unit])
    }

    /// The members of a group that counts these counters on `unit`.
    pub fn codes(&self, unit: Unit, counters: CounterSet) -> List<Code> {
        codes(counters.iter().flat_map(|counter| self.terms(unit, counter)))
    }
}

/// The kernel events that `terms` need: terms that differ only in weight share one.
pub fn codes<'a>(terms: impl IntoIterator<Item = &'a Term>) -> List<Code> {
    let mut codes = heap::list();
    for code in terms.into_iter().map(Code::from) {
        if !codes.contains(&code) {
            codes.push(code);
        }
    }
    codes
}

/// A term's weight in two's complement, so that a wrapping product subtracts for a negative one.
pub fn weight(term: &Term) -> u64 {
    i64::from(term.weight).cast_unsigned()
}
