//! What an x86-64 instruction adds to each counter.

use std::collections::HashMap;

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    Register,
};

use super::counter::Counter;
use super::protocol::numbered;

/// Whether the tool asks about this architecture's instructions.
pub const HAS_DECODER: bool = cfg!(target_arch = "x86_64");

numbered! {
    /// What else the tool must know of an instruction.
    Flag {
        /// It has a `rep` prefix: Valgrind runs it once for each turn, and a CPU counts it once.
        Repeats,
        /// It only fills a register that passes an argument, so just before a call it serves only
        /// that call.
        SetsArgument,
        /// It is a non-temporal store, which passes the caches by.
        Streams,
    }
}

impl Flag {
    pub fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// A decoded instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Effect {
    length: u8,
    flags: u8,
    amounts: [u8; Counter::DECODED],
}

impl Effect {
    /// As the tool's `Effect` is laid out.
    pub fn bytes(self) -> impl Iterator<Item = u8> {
        [self.length, self.flags].into_iter().chain(self.amounts)
    }

    fn set(&mut self, counter: Counter, amount: u8) {
        self.amounts[counter as usize] = amount;
    }
}

pub struct Classifier {
    info: InstructionInfoFactory,
    /// What each mnemonic's name says, since reading a name is slow.
    operations: HashMap<Mnemonic, Operation>,
}

impl Classifier {
    pub fn new() -> Self {
        Self { info: InstructionInfoFactory::new(), operations: HashMap::new() }
    }

    /// The instructions that `bytes` begin with, up to the first that is cut short or is none.
    pub fn classify(&mut self, bytes: &[u8]) -> Vec<Effect> {
        let instructions = Decoder::new(64, bytes, DecoderOptions::NONE).into_iter();
        instructions.take_while(|it| !it.is_invalid()).map(|it| self.effect(&it)).collect()
    }

    fn effect(&mut self, instruction: &Instruction) -> Effect {
        let mut effect = Effect { length: instruction.len() as u8, ..Effect::default() };
        let kinds = [Some(Counter::Instructions), self.memory(instruction), branch(instruction)];
        kinds.into_iter().flatten().for_each(|counter| effect.set(counter, 1));

        let mnemonic = instruction.mnemonic();
        let operation = *self.operations.entry(mnemonic).or_insert_with(|| Operation::of(mnemonic));
        let register = instruction.op0_register();
        if let Some(arithmetic) = operation.arithmetic.filter(|_| register.is_vector_register()) {
            arithmetic.add_to(&mut effect, register.size() as u8);
        }
        let is_repeated = instruction.has_rep_prefix() || instruction.has_repne_prefix();
        for (flag, holds) in [
            (Flag::Repeats, instruction.is_string_instruction() && is_repeated),
            (Flag::SetsArgument, operation.fills && passes_argument(register)),
            (Flag::Streams, operation.streams),
        ] {
            effect.flags |= if holds { flag.bit() } else { 0 };
        }
        effect
    }

    /// The stack accesses of `push`, `pop`, `call` and `ret` are loads and stores too.
    fn memory(&mut self, instruction: &Instruction) -> Option<Counter> {
        use OpAccess::{CondRead, CondWrite, Read, ReadCondWrite, ReadWrite, Write};
        let accesses = self.info.info(instruction).used_memory();
        let has = |kinds: [OpAccess; 4]| accesses.iter().any(|it| kinds.contains(&it.access()));
        let loads = has([Read, CondRead, ReadWrite, ReadCondWrite]);
        match (loads, has([Write, CondWrite, ReadWrite, ReadCondWrite])) {
            (true, true) => Some(Counter::LoadsAndStores),
            (true, false) => Some(Counter::OnlyLoads),
            (false, true) => Some(Counter::OnlyStores),
            (false, false) => None,
        }
    }
}

fn branch(instruction: &Instruction) -> Option<Counter> {
    use FlowControl::*;
    match instruction.flow_control() {
        _ if instruction.mnemonic() == Mnemonic::Syscall => None,
        ConditionalBranch => Some(Counter::ConditionalBranches),
        UnconditionalBranch | IndirectBranch | Call | IndirectCall | Return => {
            Some(Counter::OtherBranches)
        }
        _ => None,
    }
}

/// A call overwrites these registers, and takes its arguments or its target from them.
fn passes_argument(register: Register) -> bool {
    use Register::*;
    register.is_xmm() || [RDI, RSI, RDX, RCX, R8, R9, RAX].contains(&register.full_register())
}

/// What a mnemonic does, whatever its operands.
#[derive(Clone, Copy)]
struct Operation {
    arithmetic: Option<Arithmetic>,
    /// It is a move, an address or the usual way to clear a register.
    fills: bool,
    streams: bool,
}

impl Operation {
    fn of(mnemonic: Mnemonic) -> Self {
        let name = format!("{mnemonic:?}").to_ascii_lowercase();
        let name = name.trim_start_matches('v');
        Self {
            arithmetic: Arithmetic::of(name),
            fills: name.starts_with("mov") || name.starts_with("xor") || name == "lea",
            streams: name.starts_with("movnt"),
        }
    }
}

/// An operation that Intel's `FP_ARITH_INST_RETIRED` counts. That leaves out x87, comparisons,
/// conversions, rounding and logic.
#[derive(Clone, Copy)]
struct Arithmetic {
    is_packed: bool,
    is_single: bool,
    is_fused: bool,
    flops_per_lane: u8,
}

impl Arithmetic {
    /// Mnemonics are regular: the operation, an optional operand order such as `231`, `s` or `p` for
    /// scalar or packed, and `s` or `d` for the precision.
    fn of(name: &str) -> Option<Self> {
        let (operation, format) = name.split_at_checked(name.len().checked_sub(2)?)?;
        let &[shape @ (b's' | b'p'), precision @ (b's' | b'd')] = format.as_bytes() else {
            return None;
        };
        let (flops_per_lane, is_fused) = match operation.trim_end_matches(char::is_numeric) {
            "add" | "sub" | "mul" | "div" | "sqrt" | "min" | "max" => (1, false),
            "addsub" | "hadd" | "hsub" | "rcp" | "rsqrt" => (1, false),
            "dp" => (2, false),
            "fmadd" | "fmsub" | "fnmadd" | "fnmsub" | "fmaddsub" | "fmsubadd" => (2, true),
            _ => return None,
        };
        Some(Self {
            is_packed: shape == b'p',
            is_single: precision == b's',
            is_fused,
            flops_per_lane,
        })
    }

    fn add_to(self, effect: &mut Effect, register_bytes: u8) {
        let (precision, packed, lane_bytes) = match self.is_single {
            true => (Counter::SingleFlops, Counter::PackedSingle, 4),
            false => (Counter::DoubleFlops, Counter::PackedDouble, 8),
        };
        let lanes = if self.is_packed { register_bytes / lane_bytes } else { 1 };
        let flops = lanes * self.flops_per_lane;
        effect.set(precision, flops);
        effect.set(if self.is_packed { packed } else { Counter::Scalar }, 1);
        if self.is_packed {
            effect.set(Counter::VectorFlops, flops);
        }
        if self.is_fused {
            effect.set(Counter::Fused, 1);
            effect.set(Counter::FusedFlops, flops);
        }
    }
}

#[cfg(test)]
mod tests {
    use hwc_runtime::source::simulator::Tally;

    use super::super::counter::{Counts, value};
    use super::*;

    fn classify(hex: &str) -> Option<Effect> {
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        let bytes: Vec<u8> = (0..hex.len()).step_by(2).map(byte).collect();
        let effect = *Classifier::new().classify(&bytes).first()?;
        assert_eq!(usize::from(effect.length), bytes.len());
        Some(effect)
    }

    fn assert_counts(cases: &[(&str, &str, &str)]) {
        use Tally::*;
        for (text, hex, expected) in cases {
            let amounts = classify(hex).expect(text).amounts;
            let added: Counts =
                std::array::from_fn(|it| amounts.get(it).map_or(0, |&it| it.into()));
            let mut counts: Vec<_> = Tally::ALL.iter().map(|&tally| value(tally, &added)).collect();
            // The sums are checked against their parts, which alone the cases list.
            let mut take = |tally: Tally| std::mem::take(&mut counts[tally as usize]);
            let sums =
                [Instructions, Flops, Tally::Arithmetic, Packed, Branches, VectorFlops, FusedFlops]
                    .map(&mut take);
            let of = |a: Tally, b: Tally| counts[a as usize] + counts[b as usize];
            let flops = of(SingleFlops, DoubleFlops);
            let (packed, branches) =
                (of(PackedSingle, PackedDouble), of(ConditionalBranches, OtherBranches));
            let fused = counts[Fused as usize] * flops;
            assert_eq!(
                sums,
                [1, flops, flops.min(1), packed, branches, packed * flops, fused],
                "{text}"
            );
            let counted = Tally::ALL.iter().zip(counts).filter(|(_, count)| *count > 0);
            let found: Vec<_> =
                counted.map(|(tally, count)| format!("{count} {}", tally.name())).collect();
            assert_eq!(found.join(", "), *expected, "{text}");
        }
    }

    #[test]
    fn arithmetic_counts_once_per_lane_and_fused_twice() {
        assert_counts(&[
            ("addss xmm0, xmm1", "f30f58c1", "1 single-flops"),
            ("divsd xmm0, xmm1", "f20f5ec1", "1 double-flops"),
            ("vsqrtsd xmm0, xmm1, xmm2", "c5f351c2", "1 double-flops"),
            ("subps xmm0, xmm1", "0f5cc1", "4 single-flops, 1 packed-single"),
            ("minpd xmm0, xmm1", "660f5dc1", "2 double-flops, 1 packed-double"),
            ("vmaxps ymm0, ymm1, ymm2", "c5f45fc2", "8 single-flops, 1 packed-single"),
            ("vmulpd ymm0, ymm1, ymm2", "c5f559c2", "4 double-flops, 1 packed-double"),
            ("vaddpd zmm0, zmm1, zmm2", "62f1f54858c2", "8 double-flops, 1 packed-double"),
            ("vaddsubpd ymm0, ymm1, ymm2", "c5f5d0c2", "4 double-flops, 1 packed-double"),
            ("haddps xmm0, xmm1", "f20f7cc1", "4 single-flops, 1 packed-single"),
            ("vrsqrtps ymm0, ymm1", "c5fc52c1", "8 single-flops, 1 packed-single"),
            ("dpps xmm0, xmm1, 255", "660f3a40c1ff", "8 single-flops, 1 packed-single"),
            ("vfmadd231sd xmm0, xmm1, xmm2", "c4e2f1b9c2", "2 double-flops, 1 fused"),
            (
                "vfnmsub132ps ymm0, ymm1, ymm2",
                "c4e2759ec2",
                "16 single-flops, 1 packed-single, 1 fused",
            ),
            (
                "vfmaddsub213pd xmm0, xmm1, xmm2",
                "c4e2f1a6c2",
                "4 double-flops, 1 packed-double, 1 fused",
            ),
            (
                "vfmaddpd ymm0, ymm1, ymm2, ymm3",
                "c4e3f569c320",
                "8 double-flops, 1 packed-double, 1 fused",
            ),
        ]);
    }

    #[test]
    fn other_work_on_numbers_is_no_flop() {
        assert_counts(&[
            ("pmaxsd xmm0, xmm1", "660f383dc1", ""),
            ("vpminsd ymm0, ymm1, ymm2", "c4e27539c2", ""),
            ("paddd xmm0, xmm1", "660ffec1", ""),
            ("movsd xmm0, xmm1", "f20f10c1", ""),
            ("xorps xmm0, xmm1", "0f57c1", ""),
            ("ucomisd xmm0, xmm1", "660f2ec1", ""),
            ("vcmpltpd ymm0, ymm1, ymm2", "c5f5c2c201", ""),
            ("cvtsi2sd xmm0, rax", "f2480f2ac0", ""),
            ("roundsd xmm0, xmm1, 1", "660f3a0bc101", ""),
            ("fmul st, st(1)", "d8c9", ""),
            ("imul rax, rcx", "480fafc1", ""),
        ]);
    }

    #[test]
    fn loads_stores_and_branches_count_once_per_instruction() {
        assert_counts(&[
            ("mov rax, [rdi]", "488b07", "1 loads, 1 loads-or-stores"),
            ("pop rax", "58", "1 loads, 1 loads-or-stores"),
            ("push rax", "50", "1 stores, 1 loads-or-stores"),
            ("vmovupd [rdi], ymm0", "c5fd1107", "1 stores, 1 loads-or-stores"),
            ("add [rdi], rax", "480107", "1 loads, 1 stores, 1 loads-or-stores"),
            ("rep movsb", "f3a4", "1 loads, 1 stores, 1 loads-or-stores"),
            ("mulsd xmm0, [rdi]", "f20f5907", "1 double-flops, 1 loads, 1 loads-or-stores"),
            ("lea rax, [rdi+8]", "488d4708", ""),
            ("nop dword ptr [rax]", "0f1f00", ""),
            ("prefetcht0 [rdi]", "0f180f", ""),
            ("jne .", "75fe", "1 conditional-branches"),
            ("jmp rax", "ffe0", "1 other-branches"),
            ("call .", "e8fbffffff", "1 stores, 1 loads-or-stores, 1 other-branches"),
            ("ret", "c3", "1 loads, 1 loads-or-stores, 1 other-branches"),
            ("cmovne rax, rcx", "480f45c1", ""),
            ("syscall", "0f05", ""),
        ]);
    }

    fn has(flag: Flag, hex: &str) -> bool {
        classify(hex).unwrap().flags & flag.bit() != 0
    }

    #[test]
    fn only_a_move_into_an_argument_register_sets_up_a_call() {
        let sets = |hex| has(Flag::SetsArgument, hex);
        // mov rdi, rbx; lea rsi, [rip]; xor edx, edx; xorps xmm0, xmm0.
        assert_eq!(["4889df", "488d3500000000", "31d2", "0f57c0"].map(sets), [true; 4]);
        // mov rbx, rdi; mov [rdi], rax; add rdi, rbx; addsd xmm0, xmm1; rep movsb.
        assert_eq!(["4889fb", "488907", "4801df", "f20f58c1", "f3a4"].map(sets), [false; 5]);
    }

    #[test]
    fn only_string_instructions_repeat() {
        let repeats = |hex| has(Flag::Repeats, hex);
        // rep movsb and repne scasb; then movsb, rep ret, pause and addss.
        assert_eq!(["f3a4", "f2ae"].map(repeats), [true; 2]);
        assert_eq!(["a4", "f3c3", "f390", "f30f58c1"].map(repeats), [false; 4]);
    }

    #[test]
    fn what_is_no_instruction_is_refused() {
        assert_eq!(["", "06", "c5fd"].map(classify), [None; 3]);
    }
}
