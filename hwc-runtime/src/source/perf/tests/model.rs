//! What the fake machine's cores are, and what their events count. The meanings of the codes are
//! taken from the vendors' manuals, not from hwc's tables.

use crate::event::perf_type;
use crate::source::perf::kernel::Code;
use crate::source::perf::known_flops::Flops;

/// The bit of a register's number that marks a fixed one, as on Intel.
pub const FIXED: u32 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Design {
    /// No fixed registers, and each event counts its [`rate`].
    Plain,
    IntelCore,
    IntelAtom,
    Amd,
    Arm,
}

/// One kind of core.
#[derive(Clone, Copy)]
pub struct Core {
    pub design: Design,
    /// Its PMU's type.
    pub pmu: u32,
    /// The general registers that one thread has.
    pub general: u32,
    /// Issue slots in a cycle.
    pub width: u64,
}

/// On a plain core, cycles count 1, instructions 2, and a raw code one more than its number.
pub fn rate(config: u64) -> u64 {
    (config & 0xffff_ffff) + 1
}

/// What a thread does in one nanosecond.
#[derive(Clone, Copy)]
pub struct Work {
    pub cycles: u64,
    pub instructions: u64,
    /// Additions: of doubles and then of singles, as scalars and in 128, 256 and 512 bits.
    pub additions: [u64; 8],
}

const LANES: [u64; 8] = [1, 1, 2, 4, 4, 8, 8, 16];

impl Work {
    /// Of its issue slots 40% retire, 10% are mispredicted, and the front and back ends leave 20%
    /// and 30% empty.
    pub const USUAL: Work =
        Work { cycles: 10, instructions: 30, additions: [1, 2, 3, 4, 5, 6, 0, 0] };

    /// As `known_flops::run` does with AVX.
    pub const KNOWN_FLOPS: Work = Work { additions: [64, 64, 32, 16, 16, 8, 0, 0], ..Work::USUAL };

    pub fn flops(&self) -> Flops {
        let sum = |first| (first..8).step_by(2).map(|i| self.additions[i] * LANES[i]).sum();
        Flops { double: sum(0), single: sum(1) }
    }
}

impl Core {
    fn is(&self, code: Code, portable: u64, on_arm: u64) -> bool {
        match code.perf_type {
            perf_type::HARDWARE => code.config & 0xffff_ffff == portable,
            _ => self.design == Design::Arm && code.config == on_arm,
        }
    }

    /// What the event counts over one nanosecond of `work`.
    pub fn count(&self, code: Code, work: &Work) -> u64 {
        use Design::*;
        let (mask, event) = (code.config >> 8 & 0xff, code.config & 0xff);
        let Flops { single, double } = work.flops();
        let percent = |share| self.width * work.cycles * share / 100;
        match (self.design, code.config) {
            (Plain, config) => rate(config),
            _ if self.is(code, 0, 0x11) => work.cycles,
            _ if self.is(code, 1, 0x08) => work.instructions,
            (IntelCore, _) if event == 0xc7 => {
                (0..8).map(|bit| (mask >> bit & 1) * work.additions[bit]).sum()
            }
            (IntelAtom, _) if event == 0xc8 => (mask & 1) * double + (mask >> 1 & 1) * single,
            (Amd, _) if event == 0x03 => (mask & 1) * (single + double),
            (Arm, 0x80c1) => single + double,
            (IntelCore, 0x01a4) => percent(100),
            (IntelCore, 0x02c2) | (Amd, 0x00c1) | (Arm, 0x3a) => percent(40),
            (IntelCore, 0x010e) | (Amd, 0x07aa) | (Arm, 0x3b | 0x3f) => percent(50),
            (IntelCore, 0x019c) | (Amd, 0x1_0000_01a0) | (Arm, 0x3e) => percent(20),
            (IntelCore, 0x02a4) | (Amd, 0x1_0000_1ea0) | (Arm, 0x3d) => percent(30),
            _ => 0,
        }
    }

    /// Whether the core has this register.
    pub fn has(&self, register: u32) -> bool {
        register < self.general || (FIXED..FIXED + 3).contains(&register)
    }

    /// A register for each of these events, if they fit at once.
    pub fn assign(&self, codes: &[Code]) -> Option<Vec<u32>> {
        let is_intel = matches!(self.design, Design::IntelCore | Design::IntelAtom);
        let event =
            |code: &Code| (code.perf_type != perf_type::HARDWARE).then_some(code.config & 0xff);
        // AMD's flop event takes an even register and the next.
        let is_paired = |code: &Code| self.design == Design::Amd && event(code) == Some(0x03);
        // Intel's memory events run only on the first four.
        let is_low = |code: &Code| {
            self.design == Design::IntelCore
                && matches!(event(code), Some(0x23..=0x25 | 0x51 | 0xd0 | 0xd1 | 0xf0 | 0xf1))
        };
        let mut order: Vec<_> = (0..codes.len()).collect();
        order.sort_by_key(|&index| !(is_paired(&codes[index]) || is_low(&codes[index])));
        let (mut taken, mut registers) = (Vec::new(), vec![0; codes.len()]);
        for index in order {
            let code = &codes[index];
            let fixed = if self.is(*code, 0, 0x11) && (is_intel || self.design == Design::Arm) {
                Some(FIXED + 1)
            } else {
                (self.is(*code, 1, 0x08) && is_intel).then_some(FIXED)
            };
            let (size, end) =
                (1 + u32::from(is_paired(code)), if is_low(code) { 4 } else { self.general });
            let general = (0..end - (size - 1)).step_by(size as usize);
            let is_free = |&first: &u32| (first..first + size).all(|it| !taken.contains(&it));
            registers[index] = fixed.into_iter().chain(general).find(is_free)?;
            taken.extend(registers[index]..registers[index] + size);
        }
        Some(registers)
    }
}
