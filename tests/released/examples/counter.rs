//! Megaflops counters that are started and stopped by hand, as in IPPL.

use std::hint::black_box;

fn main() {
    let x: Vec<f64> = (0..100_000).map(f64::from).collect();
    let (mut dot, mut sweep) = (hwc::Counter::new("dot"), hwc::Counter::new("sweep"));

    sweep.start();
    for _ in 0..100 {
        dot.start();
        black_box(black_box(&x).iter().map(|x| x * x).sum::<f64>());
        dot.add_flops(2 * x.len());
        dot.stop();
    }
    sweep.stop();

    println!("{dot}\n{sweep}");
    hwc::report();
}
