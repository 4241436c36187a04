//! Assembly loops whose instructions and flops are known exactly.
//!
//! The file uses nothing else in the crate, so that test programs can include it by path.
#![allow(unsafe_code)]

/// Instructions in a loop's body, before the decrement and the branch that close it.
pub const BODY: u64 = 8;

/// The format of a floating-point number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
}

/// What the instructions of a loop's body do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    /// Integer additions.
    Integer,
    /// Five loads and three stores, of 8 bytes each.
    Memory,
    /// Additions and multiplications, or fused multiply-adds, on this many lanes.
    Float { precision: Precision, lanes: u64, fused: bool },
}

/// The work of one turn of a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub instructions: u64,
    /// All are conditional, and taken but for the last turn's.
    pub branches: u64,
    pub loads: u64,
    pub stores: u64,
    pub single_flops: u64,
    pub double_flops: u64,
}

/// A loop that this CPU can run.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// Such as `256-bit f64 fused`.
    pub name: &'static str,
    pub body: Body,
    run: unsafe fn(u64),
}

impl Kernel {
    /// The kernels that this CPU has the instructions for: none, except on x86-64 and arm64.
    pub fn supported() -> Vec<Kernel> {
        arch::supported()
    }

    /// Turns the loop this many times. Getting in and out takes a few more instructions, the same
    /// for any positive number of turns, and no flops.
    pub fn run(&self, turns: u64) {
        if turns > 0 {
            // SAFETY: the count is positive, and `supported` checked the CPU's features.
            unsafe { (self.run)(turns) }
        }
    }

    /// The work of one turn.
    pub fn work(&self) -> Work {
        let frame = Work { instructions: BODY + 2, branches: 1, ..Work::default() };
        match self.body {
            Body::Integer => frame,
            Body::Memory => Work { loads: 5, stores: 3, ..frame },
            Body::Float { precision, lanes, fused } => {
                let flops = BODY * lanes * (1 + u64::from(fused));
                match precision {
                    Precision::Single => Work { single_flops: flops, ..frame },
                    Precision::Double => Work { double_flops: flops, ..frame },
                }
            }
        }
    }
}

/// A kernel from the text before its loop, its body, and the text after it.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! kernel {
    ($name:expr, $body:expr, $before:expr, $text:expr, $after:expr) => {{
        #[inline(never)]
        unsafe fn run(turns: u64) {
            let mut cell = 0_u64;
            // SAFETY: the text touches only `cell` and registers that a call may change. The
            // caller vouches that the CPU has its instructions.
            unsafe { looped!(turns, &raw mut cell, $before, $text, $after) }
        }
        Kernel { name: $name, body: $body, run }
    }};
}

/// Four instructions, on registers 0 to 3 with register 4 as the other operand, twice over.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! twice_four {
    ($line:ident, $even:expr, $odd:expr $(, $more:expr)*) => {
        concat!(
            ".rept 2\n",
            $line!($even, 0 $(, $more)*), $line!($odd, 1 $(, $more)*),
            $line!($even, 2 $(, $more)*), $line!($odd, 3 $(, $more)*),
            ".endr"
        )
    };
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use super::Precision::{Double, Single};
    use super::{Body, Kernel};

    macro_rules! looped {
        ($turns:expr, $cell:expr, $before:expr, $text:expr, $after:expr) => {
            std::arch::asm!(
                $before, "2:", $text, "dec rcx", "jnz 2b", $after,
                inout("rcx") $turns => _, in("rdx") $cell, clobber_abi("C"), options(nostack),
            )
        };
    }

    macro_rules! sse_line {
        ($op:expr, $n:expr) => {
            concat!($op, " xmm", $n, ", xmm4\n")
        };
    }

    macro_rules! avx_line {
        ($op:expr, $n:expr, $register:expr) => {
            concat!($op, " ", $register, $n, ", ", $register, "4, ", $register, $n, "\n")
        };
    }

    // The registers start at zero, since a subnormal number would be counted again when retried.
    macro_rules! sse {
        ($name:literal, $precision:ident, $lanes:literal, $suffix:literal) => {
            kernel!(
                $name,
                Body::Float { precision: $precision, lanes: $lanes, fused: false },
                ".irp n, 0, 1, 2, 3, 4\n pxor xmm\\n, xmm\\n\n .endr",
                twice_four!(sse_line, concat!("add", $suffix), concat!("mul", $suffix)),
                ""
            )
        };
    }

    macro_rules! avx {
        ($name:literal, $precision:ident, $lanes:literal, $suffix:literal, $register:literal) => {
            avx!($name, $precision, $lanes, $suffix, $register, false, "vadd", "vmul")
        };
        ($name:literal, $precision:ident, $lanes:literal, $suffix:literal, $register:literal,
         $fused:literal, $even:literal, $odd:literal) => {
            kernel!(
                $name,
                Body::Float { precision: $precision, lanes: $lanes, fused: $fused },
                "vzeroall",
                twice_four!(avx_line, concat!($even, $suffix), concat!($odd, $suffix), $register),
                "vzeroupper"
            )
        };
    }

    macro_rules! fma {
        ($($argument:tt)*) => { avx!($($argument)*, true, "vfmadd231", "vfmadd213") };
    }

    pub fn supported() -> Vec<Kernel> {
        let memory = kernel!(
            "memory",
            Body::Memory,
            "",
            ".rept 5\n mov rax, [rdx]\n .endr\n .rept 3\n mov [rdx], rcx\n .endr",
            ""
        );
        let mut kernels = vec![
            kernel!("integer", Body::Integer, "", ".rept 8\n add rax, rcx\n .endr", ""),
            memory,
            sse!("scalar f32", Single, 1, "ss"),
            sse!("scalar f64", Double, 1, "sd"),
            sse!("128-bit f32", Single, 4, "ps"),
            sse!("128-bit f64", Double, 2, "pd"),
        ];
        if is_x86_feature_detected!("avx") {
            kernels.extend([
                avx!("256-bit f32", Single, 8, "ps", "ymm"),
                avx!("256-bit f64", Double, 4, "pd", "ymm"),
            ]);
        }
        if is_x86_feature_detected!("fma") {
            kernels.extend([
                fma!("scalar f32 fused", Single, 1, "ss", "xmm"),
                fma!("scalar f64 fused", Double, 1, "sd", "xmm"),
                fma!("128-bit f32 fused", Single, 4, "ps", "xmm"),
                fma!("128-bit f64 fused", Double, 2, "pd", "xmm"),
                fma!("256-bit f32 fused", Single, 8, "ps", "ymm"),
                fma!("256-bit f64 fused", Double, 4, "pd", "ymm"),
            ]);
        }
        if is_x86_feature_detected!("avx512f") {
            kernels.extend([
                avx!("512-bit f32", Single, 16, "ps", "zmm"),
                avx!("512-bit f64", Double, 8, "pd", "zmm"),
                fma!("512-bit f32 fused", Single, 16, "ps", "zmm"),
                fma!("512-bit f64 fused", Double, 8, "pd", "zmm"),
            ]);
        }
        kernels
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use super::Precision::{Double, Single};
    use super::{Body, Kernel};

    macro_rules! looped {
        ($turns:expr, $cell:expr, $before:expr, $text:expr, $after:expr) => {
            std::arch::asm!(
                $before, "2:", $text, "subs x9, x9, #1", "b.ne 2b", $after,
                inout("x9") $turns => _, in("x10") $cell, clobber_abi("C"), options(nostack),
            )
        };
    }

    // An operand is a bank, a number and a shape: `d0`, `v0.4s`, `z0.d`. `$between` is what
    // follows the first: a predicate, or the extra operand of a scalar multiply-add.
    macro_rules! line {
        ($op:expr, $n:expr, $bank:expr, $shape:expr, $between:expr) => {
            concat!(
                concat!($op, " ", $bank, $n, $shape, ", ", $between),
                concat!($bank, $n, $shape, ", ", $bank, "4", $shape, "\n")
            )
        };
    }

    // The registers start at zero, since a subnormal number may take a slower path.
    macro_rules! float {
        ($name:literal, $precision:ident, $lanes:expr, $bank:literal, $shape:literal) => {
            float!(@ $name, $precision, $lanes, false, $bank, $shape, "fadd", "fmul", "")
        };
        ($name:literal, $precision:ident, $lanes:expr, $bank:literal, $shape:literal,
         $op:literal, $between:literal) => {
            float!(@ $name, $precision, $lanes, true, $bank, $shape, $op, $op, $between)
        };
        (@ $name:literal, $precision:ident, $lanes:expr, $fused:literal, $bank:tt, $shape:literal,
         $even:literal, $odd:literal, $between:literal) => {
            kernel!(
                $name,
                Body::Float { precision: $precision, lanes: $lanes, fused: $fused },
                ".irp n, 0, 1, 2, 3, 4\n movi v\\n\\().2d, #0\n .endr",
                twice_four!(line, $even, $odd, $bank, $shape, $between),
                ""
            )
        };
    }

    macro_rules! sve {
        ($name:literal, $precision:ident, $lanes:expr, $shape:literal, $fused:literal,
         $even:literal, $odd:literal) => {
            kernel!(
                $name,
                Body::Float { precision: $precision, lanes: $lanes, fused: $fused },
                ".arch_extension sve\n ptrue p0.b\n .irp n, 0, 1, 2, 3, 4\n mov z\\n\\().d, #0\n .endr",
                twice_four!(line, $even, $odd, "z", $shape, "p0/m, "),
                ""
            )
        };
    }

    pub fn supported() -> Vec<Kernel> {
        let memory = kernel!(
            "memory",
            Body::Memory,
            "",
            ".rept 5\n ldr x11, [x10]\n .endr\n .rept 3\n str x9, [x10]\n .endr",
            ""
        );
        let mut kernels = vec![
            kernel!("integer", Body::Integer, "", ".rept 8\n add x11, x11, x9\n .endr", ""),
            memory,
            float!("scalar f32", Single, 1, "s", ""),
            float!("scalar f64", Double, 1, "d", ""),
            float!("128-bit f32", Single, 4, "v", ".4s"),
            float!("128-bit f64", Double, 2, "v", ".2d"),
            float!("scalar f32 fused", Single, 1, "s", "", "fmadd", "s4, "),
            float!("scalar f64 fused", Double, 1, "d", "", "fmadd", "d4, "),
            float!("128-bit f32 fused", Single, 4, "v", ".4s", "fmla", ""),
            float!("128-bit f64 fused", Double, 2, "v", ".2d", "fmla", ""),
        ];
        if std::arch::is_aarch64_feature_detected!("sve") {
            let bytes: u64;
            // SAFETY: the CPU has SVE, and the instruction only reads the vector length.
            unsafe { std::arch::asm!(".arch_extension sve", "cntb {}", out(reg) bytes) };
            kernels.extend([
                sve!("SVE f32", Single, bytes / 4, ".s", false, "fadd", "fmul"),
                sve!("SVE f64", Double, bytes / 8, ".d", false, "fadd", "fmul"),
                sve!("SVE f32 fused", Single, bytes / 4, ".s", true, "fmla", "fmla"),
                sve!("SVE f64 fused", Double, bytes / 8, ".d", true, "fmla", "fmla"),
            ]);
        }
        kernels
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod arch {
    pub fn supported() -> Vec<super::Kernel> {
        Vec::new()
    }
}
