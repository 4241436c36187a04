//! A parallel matrix product whose scope gains the flops of all its workers.

use hwc::{count_events, hwc_scope};
use rayon::prelude::*;

const N: usize = 384;

#[count_events(flops = 2 * N * N)]
fn row(a: &[f64], b: &[f64], product: &mut [f64]) {
    for (a, b) in a.iter().zip(b.chunks(N)) {
        product.iter_mut().zip(b).for_each(|(sum, b)| *sum += a * b);
    }
}

#[count_events]
fn multiply(a: &[f64], b: &[f64]) -> Vec<f64> {
    let mut product = vec![0.0; N * N];
    let parent = hwc::current();
    product.par_chunks_mut(N).zip(a.par_chunks(N)).for_each(|(product, a)| {
        let _work = parent.enter();
        row(a, b, product);
    });
    product
}

fn main() {
    hwc::report_at_exit();
    let (a, b) = hwc_scope!("set-up", { (vec![2.0; N * N], vec![3.0; N * N]) });
    for _ in 0..5 {
        assert!(multiply(&a, &b).iter().all(|&sum| sum == 6.0 * N as f64));
    }
}
