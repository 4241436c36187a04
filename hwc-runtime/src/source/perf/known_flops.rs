//! A few hundred floating-point operations, to prove that a flop recipe counts.
//!
//! Some hypervisors filter the PMU's events: one that they forbid opens, and stays at 0.
#![allow(unsafe_code)]

use crate::event::{Event, Origin, Preset};

/// A number of floating-point operations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flops {
    pub single: u64,
    pub double: u64,
}

/// The flops of each width and precision. They are equal, so that any one that goes uncounted
/// takes a sixth or more of the sum.
const EACH: u64 = 64;

/// What a working recipe of `event` counts at least over `done`, or `None` if `event` is not about
/// arithmetic that [`run`] does.
pub fn least_count(event: Event, origin: Origin) -> Option<fn(Flops) -> u64> {
    use Preset::*;
    let any: fn(Flops) -> u64 = |done| u64::from(done != Flops::default());
    Some(match (event, origin) {
        (Event::Preset(PAPI_FP_OPS), Origin::Table) => |done| (done.single + done.double) * 9 / 10,
        (Event::Preset(PAPI_SP_OPS), Origin::Table) => |done| done.single * 9 / 10,
        (Event::Preset(PAPI_DP_OPS), Origin::Table) => |done| done.double * 9 / 10,
        // A user's recipe may be meant for some widths only.
        (Event::Preset(PAPI_FP_OPS | PAPI_SP_OPS | PAPI_DP_OPS), _) => any,
        (Event::Preset(PAPI_FP_INS | PAPI_VEC_INS | PAPI_VEC_SP | PAPI_VEC_DP), Origin::Table) => {
            any
        }
        (Event::Named("VECTOR_FLOPS"), Origin::Table) => any,
        _ => return None,
    })
}

/// Runs each instruction often enough for [`EACH`] flops, given its lanes.
#[allow(unused_macros, reason = "other architectures have no flop recipes")]
macro_rules! additions {
    ($first:literal; $($instruction:literal / $lanes:literal),*; $last:literal) => {
        std::arch::asm!(
            $first,
            $(concat!(".rept {each} / ", $lanes), $instruction, ".endr",)*
            $last,
            each = const EACH,
            clobber_abi("C"),
            options(nomem, nostack),
        )
    };
}

/// Adds zeros in each width up to 256 bits. AVX-512 is left out, since one such instruction lowers
/// the clock of some Xeons for a millisecond.
#[cfg(all(target_arch = "x86_64", not(miri)))]
pub fn run() -> Flops {
    // SAFETY: every x86-64 CPU has SSE2, and only clobbered registers change.
    unsafe {
        additions!("xorps xmm0, xmm0";
            "addss xmm0, xmm0" / 1, "addsd xmm0, xmm0" / 1,
            "addps xmm0, xmm0" / 4, "addpd xmm0, xmm0" / 2; "");
    }
    let has_avx = std::arch::is_x86_feature_detected!("avx");
    if has_avx {
        // SAFETY: the CPU has AVX, and only clobbered registers change.
        unsafe {
            additions!("vxorps xmm0, xmm0, xmm0";
                "vaddps ymm0, ymm0, ymm0" / 8, "vaddpd ymm0, ymm0, ymm0" / 4; "vzeroupper");
        }
    }
    let flops = EACH * (2 + u64::from(has_avx));
    Flops { single: flops, double: flops }
}

/// Adds zeros as scalars and as NEON vectors.
#[cfg(all(target_arch = "aarch64", not(miri)))]
pub fn run() -> Flops {
    // SAFETY: every arm64 CPU has NEON, and only clobbered registers change.
    unsafe {
        additions!("movi v0.2d, #0";
            "fadd s0, s0, s0" / 1, "fadd d0, d0, d0" / 1,
            "fadd v0.4s, v0.4s, v0.4s" / 4, "fadd v0.2d, v0.2d, v0.2d" / 2; "");
    }
    Flops { single: 2 * EACH, double: 2 * EACH }
}

/// Does nothing, and so proves nothing.
#[cfg(any(miri, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub fn run() -> Flops {
    _ = EACH;
    Flops::default()
}
