//! One rank of a parallel job whose work is unevenly shared. No MPI library is linked.
//!
//! ```text
//! cargo build --release --example ranks
//! HWC_OUTPUT=profiles/job.json mpirun -n 4 target/release/examples/ranks
//! hwc report profiles
//! ```

use std::hint::black_box;

use hwc::{count_events, hwc_scope};

const LENGTH: usize = 20_000;
const STEPS_PER_SHARE: usize = 100;
/// Rank 2 has the most to do.
const SHARES: [usize; 4] = [1, 2, 20, 3];

#[count_events(name = "axpy", flops = 2 * x.len(), bytes = 24 * x.len())]
fn axpy(a: f64, x: &[f64], y: &mut [f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += a * x;
    }
}

fn main() {
    let rank = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"]
        .iter()
        .find_map(|name| std::env::var(name).ok()?.parse().ok())
        .unwrap_or(0_usize);
    let steps = STEPS_PER_SHARE * SHARES[rank % SHARES.len()];

    let (x, mut y) = (vec![1.0; LENGTH], vec![0.0; LENGTH]);
    hwc_scope!("solve", {
        for _ in 0..steps {
            axpy(0.5, black_box(&x), &mut y);
        }
    });
    assert_eq!(y[LENGTH - 1], 0.5 * steps as f64);
}
