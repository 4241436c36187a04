//! What a preset should count in a kernel, and whether it did.

use hwc_runtime::event::Preset;

use super::kernels::{BODY, Body, Kernel, Precision};

/// Room for entering the loop, and for interrupts.
const TOLERANCE: f64 = 0.01;
/// A multiplexed count is an estimate.
const SCALED_TOLERANCE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    /// Not the expected count, from a recipe that is known to be inexact.
    Off,
    Wrong,
}

/// One preset in one kernel, per turn of the loop.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub expected: u64,
    /// None if the counter gave nothing.
    pub counted: Option<f64>,
    pub scaled: bool,
    pub approximate: bool,
}

impl Trial {
    pub fn verdict(&self) -> Verdict {
        let Some(counted) = self.counted else { return Verdict::Wrong };
        let tolerance = if self.scaled { SCALED_TOLERANCE } else { TOLERANCE };
        if (counted - self.expected as f64).abs() <= tolerance * self.expected.max(1) as f64 {
            Verdict::Ok
        } else if self.approximate {
            Verdict::Off
        } else {
            Verdict::Wrong
        }
    }
}

/// The count of `preset` in one turn of `kernel`, for the presets that have a right one.
pub fn expected(preset: Preset, kernel: &Kernel) -> Option<u64> {
    let work = kernel.work();
    let instructions_if = |wanted: fn(Precision, u64) -> bool| match kernel.body {
        Body::Float { precision, lanes, .. } if wanted(precision, lanes) => BODY,
        _ => 0,
    };
    Some(match preset {
        Preset::PAPI_TOT_INS => work.instructions,
        Preset::PAPI_BR_INS | Preset::PAPI_BR_CN | Preset::PAPI_BR_TKN => work.branches,
        Preset::PAPI_LD_INS => work.loads,
        Preset::PAPI_SR_INS => work.stores,
        Preset::PAPI_FP_OPS => work.single_flops + work.double_flops,
        Preset::PAPI_SP_OPS => work.single_flops,
        Preset::PAPI_DP_OPS => work.double_flops,
        Preset::PAPI_FP_INS => instructions_if(|_, _| true),
        Preset::PAPI_VEC_INS => instructions_if(|_, lanes| lanes > 1),
        Preset::PAPI_VEC_SP => instructions_if(|p, lanes| lanes > 1 && p == Precision::Single),
        Preset::PAPI_VEC_DP => instructions_if(|p, lanes| lanes > 1 && p == Precision::Double),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_judged_by_what_its_recipe_claims() {
        let exact = Trial { expected: 16, counted: Some(16.1), scaled: false, approximate: false };
        let with = |counted| Trial { counted, ..exact };
        assert_eq!(exact.verdict(), Verdict::Ok);
        for counted in [Some(15.8), Some(16.2), Some(0.0), Some(f64::NAN), None] {
            assert_eq!(with(counted).verdict(), Verdict::Wrong, "{counted:?}");
        }
        assert_eq!(Trial { scaled: true, ..with(Some(16.7)) }.verdict(), Verdict::Ok);
        assert_eq!(Trial { scaled: true, ..with(Some(17.0)) }.verdict(), Verdict::Wrong);
        assert_eq!(Trial { approximate: true, ..with(Some(32.0)) }.verdict(), Verdict::Off);
        assert_eq!(Trial { approximate: true, ..with(None) }.verdict(), Verdict::Wrong);
        assert_eq!(Trial { expected: 0, ..with(Some(0.005)) }.verdict(), Verdict::Ok);
        assert_eq!(Trial { expected: 0, ..with(Some(0.5)) }.verdict(), Verdict::Wrong);
    }

    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    #[test]
    fn every_kernel_runs_and_a_vector_of_floats_has_its_known_counts() {
        use Preset::*;
        let kernels = Kernel::supported();
        kernels.iter().for_each(|kernel| kernel.run(3));
        let kernel = kernels.iter().find(|kernel| kernel.name == "128-bit f32").unwrap();
        let presets =
            [PAPI_TOT_INS, PAPI_FP_OPS, PAPI_SP_OPS, PAPI_DP_OPS, PAPI_VEC_SP, PAPI_VEC_DP];
        assert_eq!(presets.map(|preset| expected(preset, kernel).unwrap()), [10, 32, 32, 0, 8, 0]);
    }
}
