//! Filters signals of three sizes with rustfft, and reports each stage's time and MFLOP/s.

use std::f64::consts::TAU;

use hwc::{count_events, hwc_scope};
use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftPlanner};

/// The customary flop count of a complex FFT.
fn fft_flops(n: usize) -> usize {
    5 * n * n.ilog2() as usize
}

/// Cosines of these frequencies, in cycles per signal, added up.
fn tones(n: usize, frequencies: &[usize]) -> Vec<Complex64> {
    let sample = |i| frequencies.iter().map(move |f| (TAU * (f * i) as f64 / n as f64).cos());
    (0..n).map(|i| sample(i).sum::<f64>().into()).collect()
}

#[count_events(name = "FFT", flops = fft_flops(signal.len()))]
fn transform(fft: &dyn Fft<f64>, signal: &mut [Complex64], scratch: &mut [Complex64]) {
    fft.process_with_scratch(signal, scratch);
}

#[count_events(flops = 2 * spectrum.len())]
fn filter(spectrum: &mut [Complex64], gains: &[f64]) {
    spectrum.iter_mut().zip(gains).for_each(|(bin, gain)| *bin *= gain);
}

/// Removes the high tone from a signal again and again, and returns the largest error.
fn low_pass(n: usize, repeats: usize) -> f64 {
    let mut planner = FftPlanner::new();
    let (forward, inverse) = (planner.plan_fft_forward(n), planner.plan_fft_inverse(n));
    let mut scratch = vec![Complex64::ZERO; forward.get_inplace_scratch_len()];
    let gain = |bin: usize| if bin.min(n - bin) < n / 8 { 1.0 / n as f64 } else { 0.0 };
    let gains: Vec<f64> = (0..n).map(gain).collect();
    let mut signal = tones(n, &[3, n / 4]);

    hwc_scope!(format!("n = {n}"), {
        for _ in 0..repeats {
            transform(&*forward, &mut signal, &mut scratch);
            filter(&mut signal, &gains);
            transform(&*inverse, &mut signal, &mut scratch);
        }
    });
    signal.iter().zip(tones(n, &[3])).map(|(got, wanted)| (got - wanted).norm()).fold(0.0, f64::max)
}

fn main() {
    for (n, repeats) in [(1 << 10, 400), (1 << 14, 100), (1 << 18, 10)] {
        let error = low_pass(n, repeats);
        assert!(error < 1e-9, "the filter of size {n} is off by {error}");
    }
    hwc::report();
}
