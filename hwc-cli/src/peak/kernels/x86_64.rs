//! Kernels for SSE2, AVX, FMA and AVX-512. `.irp i,…` repeats the lines up to `.endr` with each
//! value in place of `\i`.

use std::arch::{asm, is_x86_feature_detected as has};

use super::{FlopKernel, Kernels, MemoryKernel, Pattern};

/// Keeps two FMA units busy up to a latency of six cycles.
const CHAINS: u64 = 12;

/// Registers of varied bits, since arithmetic on zeros draws less power and so can run at a higher
/// clock. Read as `f64` or as `f32`, they give no subnormal and no infinite result.
static OPERANDS: [u64; 8] = [0x3e35_5555_3e35_5555; 8];

/// A loop in which each of the `CHAINS` registers gets `$body`, which is `$flops` flops.
macro_rules! flop_kernel {
    ($roof:literal, $flops:expr, $mov:literal $reg:literal, [$($body:expr),+], $end:literal) => {
        FlopKernel {
            roof: $roof,
            flops_per_iteration: CHAINS * $flops,
            // SAFETY: it reads `OPERANDS`, and changes only the registers that it declares.
            code: |iterations| unsafe {
                asm!(
                    ".irp i,0,1,2,3,4,5,6,7,8,9,10,11,12,13",
                    concat!($mov, " ", $reg, r"\i, [rsi]"),
                    ".endr",
                    ".p2align 6",
                    "2:",
                    ".irp i,0,1,2,3,4,5,6,7,8,9,10,11",
                    $($body,)+
                    ".endr",
                    "dec rcx",
                    "jnz 2b",
                    $end,
                    in("rsi") &OPERANDS,
                    in("rcx") iterations.get(),
                    clobber_abi("sysv64"),
                    options(nostack, readonly),
                )
            },
        }
    };
}

macro_rules! fused {
    ($roof:literal, $lanes:literal, $kind:literal $reg:literal) => {
        flop_kernel!(
            $roof, 2 * $lanes, "vmovups" $reg,
            [concat!("vfmadd231", $kind, " ", $reg, r"\i, ", $reg, "12, ", $reg, "13")],
            "vzeroupper"
        )
    };
}

/// For CPUs with no FMA: a multiplication and an addition that do not wait for each other.
macro_rules! unfused {
    ($roof:literal, $lanes:literal, $kind:literal "xmm") => {
        flop_kernel!(
            $roof, 2 * $lanes, "movups" "xmm",
            [
                "movaps xmm14, xmm12",
                concat!("mul", $kind, " xmm14, xmm13"),
                concat!("add", $kind, r" xmm\i, xmm13")
            ],
            ""
        )
    };
    ($roof:literal, $lanes:literal, $kind:literal "ymm") => {
        flop_kernel!(
            $roof, 2 * $lanes, "vmovups" "ymm",
            [
                concat!("vmul", $kind, " ymm14, ymm12, ymm13"),
                concat!("vadd", $kind, r" ymm\i, ymm\i, ymm13")
            ],
            "vzeroupper"
        )
    };
}

/// What `Pattern::Store` writes.
static ONES: [u64; 8] = [u64::MAX; 8];

/// Sweeps in which every eight vectors get `$body`. `r8`, `r9` and `r10` walk the three arrays.
macro_rules! memory_kernel {
    ($pattern:ident, $v:literal $reg:literal $width:literal $end:literal, $($body:expr),+) => {
        MemoryKernel {
            pattern: Pattern::$pattern,
            // SAFETY: the caller vouches for the arrays, whose length eight vectors divide. It
            // changes only those and the registers that it declares.
            code: |[a, b, c], bytes, sweeps| unsafe {
                asm!(
                    concat!($v, "movups ", $reg, "9, [rax]"),
                    "2:",
                    "lea rax, [r8 + rdx]",
                    ".p2align 6",
                    "3:",
                    ".irp i,0,1,2,3,4,5,6,7",
                    $($body,)+
                    ".endr",
                    concat!("add r8, 8*", $width),
                    concat!("add r9, 8*", $width),
                    concat!("add r10, 8*", $width),
                    "cmp r8, rax",
                    "jne 3b",
                    "sub r8, rdx",
                    "sub r9, rdx",
                    "sub r10, rdx",
                    "dec rcx",
                    "jnz 2b",
                    // Non-temporal stores must be fenced before Rust touches the memory again.
                    "sfence",
                    $end,
                    in("rax") &ONES,
                    in("r8") a,
                    in("r9") b,
                    in("r10") c,
                    in("rdx") bytes.get(),
                    in("rcx") sweeps.get(),
                    clobber_abi("sysv64"),
                    options(nostack),
                )
            },
        }
    };
}

macro_rules! memory_kernels {
    ($v:literal $reg:literal $width:literal $end:literal) => {{
        macro_rules! load {
            ($to:literal, $array:literal) => {
                concat!($v, "movaps ", $reg, $to, ", [", $array, r" + \i*", $width, "]")
            };
        }
        macro_rules! store {
            ($op:literal, $from:literal) => {
                concat!($v, $op, r" [r8 + \i*", $width, "], ", $reg, $from)
            };
        }
        vec![
            memory_kernel!(Load, $v $reg $width $end, load!(r"\i", "r8")),
            memory_kernel!(Dot, $v $reg $width $end, load!(r"\i", "r8"), load!("8", "r9")),
            memory_kernel!(Store, $v $reg $width $end, store!("movaps", "9")),
            memory_kernel!(Update, $v $reg $width $end, load!(r"\i", "r8"), store!("movaps", r"\i")),
            memory_kernel!(Copy, $v $reg $width $end, load!(r"\i", "r9"), store!("movaps", r"\i")),
            memory_kernel!(
                Axpy, $v $reg $width $end,
                load!(r"\i", "r9"), load!("8", "r8"), store!("movaps", r"\i")
            ),
            memory_kernel!(
                Triad, $v $reg $width $end,
                load!(r"\i", "r9"), load!("8", "r10"), store!("movaps", r"\i")
            ),
            memory_kernel!(
                NonTemporalCopy, $v $reg $width $end,
                load!(r"\i", "r9"), store!("movntps", r"\i")
            ),
        ]
    }};
}

/// The kernels for the CPU that this runs on.
pub fn detect() -> Option<Kernels> {
    let (avx, fma, avx512) = (has!("avx"), has!("avx") && has!("fma"), has!("avx512f"));
    let mut flops = if fma {
        vec![
            fused!("f64_scalar", 1, "sd" "xmm"),
            fused!("f32_scalar", 1, "ss" "xmm"),
            fused!("f64", 4, "pd" "ymm"),
            fused!("f32", 8, "ps" "ymm"),
        ]
    } else {
        vec![
            unfused!("f64_scalar", 1, "sd" "xmm"),
            unfused!("f32_scalar", 1, "ss" "xmm"),
            unfused!("f64", 2, "pd" "xmm"),
            unfused!("f32", 4, "ps" "xmm"),
        ]
    };
    // The narrower kernels stay, since wider ones can lower the clock by more than they gain.
    let (vector, memory) = if avx512 {
        flops.extend([fused!("f64", 8, "pd" "zmm"), fused!("f32", 16, "ps" "zmm")]);
        ("AVX-512", memory_kernels!("v" "zmm" 64 "vzeroupper"))
    } else if avx {
        if !fma {
            flops.extend([unfused!("f64", 4, "pd" "ymm"), unfused!("f32", 8, "ps" "ymm")]);
        }
        (if fma { "AVX2+FMA" } else { "AVX" }, memory_kernels!("v" "ymm" 32 "vzeroupper"))
    } else {
        ("SSE2", memory_kernels!("" "xmm" 16 ""))
    };
    Some(Kernels { vector, flops, memory })
}
