//! Kernels for NEON. `.irp i,…` repeats the lines up to `.endr` with each value in place of `\i`.

use std::arch::asm;

use super::{FlopKernel, Kernels, MemoryKernel, Pattern};

/// Keeps four FMA units busy up to a latency of six cycles.
const CHAINS: u64 = 24;

/// Varied bits, since arithmetic on zeros draws less power and so can run at a higher clock. Read
/// as `f64` or as `f32`, they give no subnormal and no infinite result.
const OPERAND: u64 = 0x3e35_5555_3e35_5555;

/// A loop in which each of the `CHAINS` registers gets the fused multiply-add `$body`.
macro_rules! flop_kernel {
    ($roof:literal, $lanes:literal, $body:literal) => {
        FlopKernel {
            roof: $roof,
            flops_per_iteration: CHAINS * 2 * $lanes,
            // SAFETY: it changes only the registers that it declares.
            code: |iterations| unsafe {
                asm!(
                    ".irp i,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,30,31",
                    r"dup v\i\().2d, x1",
                    ".endr",
                    "2:",
                    ".irp i,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23",
                    $body,
                    ".endr",
                    "subs x0, x0, #1",
                    "b.ne 2b",
                    in("x0") iterations.get(),
                    in("x1") OPERAND,
                    clobber_abi("C"),
                    options(nostack, nomem),
                )
            },
        }
    };
}

/// Sweeps in which every four pairs of vectors get `$body`. `x0`, `x1` and `x2` walk the three
/// arrays, and `v4` is what `Pattern::Store` writes.
macro_rules! memory_kernel {
    ($pattern:ident, $($body:literal),+) => {
        MemoryKernel {
            pattern: Pattern::$pattern,
            // SAFETY: the caller vouches for the arrays, whose length 128 divides. It changes only
            // those and the registers that it declares.
            code: |[a, b, c], bytes, sweeps| unsafe {
                asm!(
                    "movi v4.16b, #255",
                    "2:",
                    "add x5, x0, x3",
                    "3:",
                    ".irp i,0,32,64,96",
                    $($body,)+
                    ".endr",
                    "add x0, x0, #128",
                    "add x1, x1, #128",
                    "add x2, x2, #128",
                    "cmp x0, x5",
                    "b.ne 3b",
                    "sub x0, x0, x3",
                    "sub x1, x1, x3",
                    "sub x2, x2, x3",
                    "subs x4, x4, #1",
                    "b.ne 2b",
                    in("x0") a,
                    in("x1") b,
                    in("x2") c,
                    in("x3") bytes.get(),
                    in("x4") sweeps.get(),
                    clobber_abi("C"),
                    options(nostack),
                )
            },
        }
    };
}

/// The kernels for the CPU that this runs on. Every 64-bit Arm CPU has NEON.
pub fn detect() -> Option<Kernels> {
    let flops = vec![
        flop_kernel!("f64_scalar", 1, r"fmadd d\i, d30, d31, d\i"),
        flop_kernel!("f32_scalar", 1, r"fmadd s\i, s30, s31, s\i"),
        flop_kernel!("f64", 2, r"fmla v\i\().2d, v30.2d, v31.2d"),
        flop_kernel!("f32", 4, r"fmla v\i\().4s, v30.4s, v31.4s"),
    ];
    let memory = vec![
        memory_kernel!(Load, r"ldp q0, q1, [x0, #\i]"),
        memory_kernel!(Dot, r"ldp q0, q1, [x0, #\i]", r"ldp q2, q3, [x1, #\i]"),
        memory_kernel!(Store, r"stp q4, q4, [x0, #\i]"),
        memory_kernel!(Update, r"ldp q0, q1, [x0, #\i]", r"stp q0, q1, [x0, #\i]"),
        memory_kernel!(Copy, r"ldp q0, q1, [x1, #\i]", r"stp q0, q1, [x0, #\i]"),
        memory_kernel!(
            Axpy,
            r"ldp q0, q1, [x1, #\i]",
            r"ldp q2, q3, [x0, #\i]",
            r"stp q0, q1, [x0, #\i]"
        ),
        memory_kernel!(
            Triad,
            r"ldp q0, q1, [x1, #\i]",
            r"ldp q2, q3, [x2, #\i]",
            r"stp q0, q1, [x0, #\i]"
        ),
        memory_kernel!(NonTemporalCopy, r"ldp q0, q1, [x1, #\i]", r"stnp q0, q1, [x0, #\i]"),
    ];
    Some(Kernels { vector: "NEON", flops, memory })
}
