//! What one x86-64 instruction adds to each tally.

use hwc_runtime::source::simulated::Tally;
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
};

/// The most bytes that an instruction has.
pub const LONGEST: usize = 15;

/// A decoded instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effect {
    pub length: u8,
    /// A string instruction with a `rep` prefix: callgrind counts its turns, a CPU counts it once.
    pub repeats: bool,
    /// It starts with a `lock` prefix, which single-threaded code may jump over.
    pub locked: bool,
    /// The [`Tally::bit`] of each tally that it adds one to.
    counted_in: u64,
    flops: Option<(Tally, u8)>,
}

impl Effect {
    /// Adds `times` runs of the instruction to the tallies that need decoding.
    pub fn add(&self, times: u64, counts: &mut [u64; Tally::COUNT]) {
        let mut rest = self.counted_in;
        while rest != 0 {
            counts[rest.trailing_zeros() as usize] += times;
            rest &= rest - 1;
        }
        if let Some((tally, flops)) = self.flops {
            counts[tally as usize] += times * u64::from(flops);
            counts[Tally::Flops as usize] += times * u64::from(flops);
        }
    }
}

pub struct Classifier(InstructionInfoFactory);

impl Default for Classifier {
    fn default() -> Self {
        Self(InstructionInfoFactory::new())
    }
}

impl Classifier {
    /// The instruction that `bytes` start with, if they start with one.
    pub fn classify(&mut self, bytes: &[u8]) -> Option<Effect> {
        let instruction = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
        if instruction.is_invalid() {
            return None;
        }
        let arithmetic = Arithmetic::of(&instruction);
        Some(Effect {
            length: instruction.len() as u8,
            repeats: instruction.is_string_instruction()
                && (instruction.has_rep_prefix() || instruction.has_repne_prefix()),
            locked: instruction.has_lock_prefix(),
            counted_in: self.memory(&instruction)
                | branch(&instruction).map_or(0, |kind| kind.bit() | Tally::Branches.bit())
                | arithmetic.as_ref().map_or(0, |arithmetic| arithmetic.counted_in),
            flops: arithmetic.map(|arithmetic| arithmetic.flops),
        })
    }

    /// The stack accesses of `push`, `pop`, `call` and `ret` are loads and stores too.
    fn memory(&mut self, instruction: &Instruction) -> u64 {
        let load = Tally::Loads.bit() | Tally::LoadsOrStores.bit();
        let store = Tally::Stores.bit() | Tally::LoadsOrStores.bit();
        let accesses = self.0.info(instruction).used_memory().iter();
        accesses.fold(0, |bits, memory| match memory.access() {
            OpAccess::Read | OpAccess::CondRead => bits | load,
            OpAccess::Write | OpAccess::CondWrite => bits | store,
            OpAccess::ReadWrite | OpAccess::ReadCondWrite => bits | load | store,
            _ => bits,
        })
    }
}

fn branch(instruction: &Instruction) -> Option<Tally> {
    use FlowControl::*;
    match instruction.flow_control() {
        _ if instruction.mnemonic() == Mnemonic::Syscall => None,
        ConditionalBranch => Some(Tally::ConditionalBranches),
        UnconditionalBranch | IndirectBranch | Call | IndirectCall | Return => {
            Some(Tally::OtherBranches)
        }
        _ => None,
    }
}

/// An instruction that Intel's `FP_ARITH_INST_RETIRED` counts. That leaves out x87, comparisons,
/// conversions, rounding and logic.
struct Arithmetic {
    counted_in: u64,
    flops: (Tally, u8),
}

impl Arithmetic {
    /// Mnemonics are regular: an optional `v`, the operation, an optional operand order such as
    /// `231`, `s` or `p` for scalar or packed, and `s` or `d` for the precision.
    fn of(instruction: &Instruction) -> Option<Self> {
        let register = instruction.op0_register();
        if !register.is_vector_register() {
            return None;
        }
        let mnemonic = format!("{:?}", instruction.mnemonic()).to_ascii_lowercase();
        let (operation, format) = mnemonic.split_at_checked(mnemonic.len().checked_sub(2)?)?;
        let bytes = register.size() as u8;
        let packed = |tally: Tally| tally.bit() | Tally::Packed.bit();
        let (kind, precision, lanes) = match format {
            "ss" => (0, Tally::SingleFlops, 1),
            "sd" => (0, Tally::DoubleFlops, 1),
            "ps" => (packed(Tally::PackedSingle), Tally::SingleFlops, bytes / 4),
            "pd" => (packed(Tally::PackedDouble), Tally::DoubleFlops, bytes / 8),
            _ => return None,
        };
        let operation = operation.trim_start_matches('v').trim_end_matches(char::is_numeric);
        let (per_lane, fused) = match operation {
            "add" | "sub" | "mul" | "div" | "sqrt" | "min" | "max" => (1, 0),
            "addsub" | "hadd" | "hsub" | "rcp" | "rsqrt" => (1, 0),
            "dp" => (2, 0),
            "fmadd" | "fmsub" | "fnmadd" | "fnmsub" | "fmaddsub" | "fmsubadd" => {
                (2, Tally::Fused.bit())
            }
            _ => return None,
        };
        let counted_in = Tally::Arithmetic.bit() | kind | fused;
        Some(Self { counted_in, flops: (precision, lanes * per_lane) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classify(hex: &str) -> Option<Effect> {
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        let bytes: Vec<u8> = (0..hex.len()).step_by(2).map(byte).collect();
        let effect = Classifier::default().classify(&bytes)?;
        assert_eq!(usize::from(effect.length), bytes.len());
        Some(effect)
    }

    fn assert_counts(cases: &[(&str, &str, &str)]) {
        use Tally::*;
        for (text, hex, expected) in cases {
            let mut counts = [0; Tally::COUNT];
            classify(hex).expect(text).add(1, &mut counts);
            // The sums are checked against their parts, which alone the cases list.
            let mut take = |tally: Tally| std::mem::take(&mut counts[tally as usize]);
            let sums = [Flops, Tally::Arithmetic, Packed, Branches].map(&mut take);
            let of = |a: Tally, b: Tally| counts[a as usize] + counts[b as usize];
            let flops = of(SingleFlops, DoubleFlops);
            let (packed, branches) =
                (of(PackedSingle, PackedDouble), of(ConditionalBranches, OtherBranches));
            assert_eq!(sums, [flops, flops.min(1), packed, branches], "{text}");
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

    #[test]
    fn only_string_instructions_repeat() {
        let repeats = |hex| classify(hex).unwrap().repeats;
        // rep movsb and repne scasb; then movsb, rep ret, pause and addss.
        assert_eq!(["f3a4", "f2ae"].map(repeats), [true; 2]);
        assert_eq!(["a4", "f3c3", "f390", "f30f58c1"].map(repeats), [false; 4]);
    }

    #[test]
    fn what_is_no_instruction_is_refused() {
        assert_eq!(["", "06", "c5fd"].map(classify), [None; 3]);
    }
}
