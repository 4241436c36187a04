//! What a perf lane is made of.

use crate::event::{Term, perf_type};

/// How many [`Unit`]s there can be.
pub const UNITS: usize = 5;

/// What a group runs on: one kind of core, by its place in `Cpu::kinds`, or [`SOFTWARE`].
pub type Unit = usize;

/// The kernel's own counting, which takes no counter and runs on every core.
pub const SOFTWARE: Unit = UNITS - 1;

/// A lane's terms on each unit. Each unit's terms fit one group, and their counts add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spec(pub [&'static [Term]; UNITS]);

impl Spec {
    /// A lane that has terms on one unit.
    pub fn on(unit: Unit, terms: &'static [Term]) -> Spec {
        let mut spec = Spec::default();
        spec.0[unit] = terms;
        spec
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
