//! Adds columns to the report with formulas, and evaluates a formula on numbers of its own.
//!
//! More columns need no rebuild: `HWC_METRICS='ns/fault=WALL_TIME/PAGE_FAULTS' cargo run --example formulas`

use std::error::Error;
use std::hint::black_box;

use hwc::{Formula, count_events};

#[count_events(CPU_TIME, PAGE_FAULTS, bytes = 8 * n)]
fn fill(n: usize) -> Vec<f64> {
    black_box(vec![0.5; n])
}

#[count_events(CPU_TIME, PAGE_FAULTS, flops = 2 * x.len(), bytes = 16 * x.len())]
fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

fn main() -> Result<(), Box<dyn Error>> {
    // `$0` is a row's wall time, and `@0` that of the whole program.
    hwc::derive("% of time", "100 * $0 / @0")?;
    hwc::derive("faults/call", "PAGE_FAULTS / calls")?;

    let n = 1 << 20;
    let (x, y) = (fill(n), fill(n));
    for _ in 0..20 {
        assert_eq!(dot(black_box(&x), &y), n as f64 / 4.0);
    }
    hwc::report();

    // `flops/byte` is built in, and appears because its inputs do.
    if let Some(dot) = hwc::snapshot().category("formulas::dot") {
        assert_eq!(dot.derived["flops/byte"], 0.125);
    }

    let speedup: Formula = "1 / (1 - $0 + $0 / $1)".parse()?;
    println!("95% parallel on 16 cores is {:.1} times faster", speedup.eval(&[0.95, 16.0])?);
    println!("on no cores: {}", speedup.eval(&[0.95, 0.0]).unwrap_err());
    Ok(())
}
