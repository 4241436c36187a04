//! Conjugate gradients beside a naive and a blocked matrix product: three different bottlenecks.
//!
//! `hwc roofline -- cargo run --release --example roofline` names each. docs/roofline.md goes from
//! its verdicts to the fixes.

use hwc::count_events;

/// The side of the grid of the linear system, and that of the dense matrices.
const GRID: usize = 1000;
const N: usize = 384;

/// A matrix in compressed sparse rows.
struct Sparse {
    row_starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

/// One implicit step of the heat equation on a square grid: the identity plus the 5-point Laplacian.
fn heat_step() -> Sparse {
    let mut matrix = Sparse { row_starts: vec![0], columns: Vec::new(), values: Vec::new() };
    for at in 0..GRID * GRID {
        let (row, column) = (at / GRID, at % GRID);
        let stencil = [
            (row > 0).then(|| at - GRID),
            (column > 0).then(|| at - 1),
            Some(at),
            (column + 1 < GRID).then_some(at + 1),
            (row + 1 < GRID).then_some(at + GRID),
        ];
        for point in stencil.into_iter().flatten() {
            matrix.columns.push(point as u32);
            matrix.values.push(if point == at { 5.0 } else { -1.0 });
        }
        matrix.row_starts.push(matrix.values.len() as u32);
    }
    matrix
}

#[count_events]
fn spmv(a: &Sparse, x: &[f64], y: &mut [f64]) {
    for (y, ends) in y.iter_mut().zip(a.row_starts.windows(2)) {
        let row = ends[0] as usize..ends[1] as usize;
        let entries = a.values[row.clone()].iter().zip(&a.columns[row]);
        *y = entries.map(|(value, &column)| value * x[column as usize]).sum();
    }
}

#[count_events]
fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

/// `y = a x + b y`
#[count_events]
fn axpby(a: f64, x: &[f64], b: f64, y: &mut [f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y = a * x + b * *y);
}

/// Solves `a x = b` until the residual has fallen a thousandfold.
#[count_events]
fn cg(a: &Sparse, b: &[f64], [x, residual, direction, product]: &mut [Vec<f64>; 4]) {
    x.fill(0.0);
    residual.copy_from_slice(b);
    direction.copy_from_slice(b);
    let mut square = dot(residual, residual);
    let goal = 1e-6 * square;
    while square > goal {
        spmv(a, direction, product);
        let step = square / dot(direction, product);
        axpby(step, direction, 1.0, x);
        axpby(-step, product, 1.0, residual);
        let previous = std::mem::replace(&mut square, dot(residual, residual));
        axpby(1.0, residual, square / previous, direction);
    }
}

/// The textbook's product, which walks down a column of `b` for each element.
#[count_events]
fn naive(a: &[[f64; N]], b: &[[f64; N]], c: &mut [[f64; N]]) {
    for (a, c) in a.iter().zip(c) {
        for (j, c) in c.iter_mut().enumerate() {
            *c = a.iter().zip(b).map(|(a, b)| a * b[j]).sum();
        }
    }
}

/// Keeps a tile of `c` in registers, and a strip of `b` in L1.
#[count_events]
fn blocked(a: &[[f64; N]], b: &[[f64; N]], c: &mut [[f64; N]]) {
    const ROWS: usize = 4;
    // Eight vector registers' worth.
    const COLUMNS: usize = if cfg!(target_feature = "avx") { 8 } else { 4 };
    let mut strip = [[0.0; COLUMNS]; N];
    for first in (0..N).step_by(COLUMNS) {
        let columns = first..first + COLUMNS;
        strip.iter_mut().zip(b).for_each(|(to, b)| to.copy_from_slice(&b[columns.clone()]));
        for (a, c) in a.chunks_exact(ROWS).zip(c.chunks_exact_mut(ROWS)) {
            let mut tile = [[0.0; COLUMNS]; ROWS];
            for (k, b) in strip.iter().enumerate() {
                for (sums, a) in tile.iter_mut().zip(a) {
                    sums.iter_mut().zip(b).for_each(|(sum, &b)| *sum = multiply_add(a[k], b, *sum));
                }
            }
            c.iter_mut().zip(tile).for_each(|(c, sums)| c[columns.clone()].copy_from_slice(&sums));
        }
    }
}

/// Rust fuses only when told to, and without the instruction `mul_add` is a slow library call.
fn multiply_add(a: f64, b: f64, c: f64) -> f64 {
    if cfg!(any(target_feature = "fma", target_arch = "aarch64")) {
        a.mul_add(b, c)
    } else {
        a * b + c
    }
}

fn main() {
    let heat = Vec::from_iter((0..GRID * GRID).map(|at| (at % 7) as f64));
    let mut vectors = std::array::from_fn(|_| heat.clone());
    cg(&heat_step(), &heat, &mut vectors);

    // Small whole numbers, so that every order of summation gives the same product.
    let matrix = |step| -> Vec<[f64; N]> {
        (0..N).map(|i| std::array::from_fn(|j| ((i * step + j) % 11) as f64)).collect()
    };
    let (a, b, mut slow, mut fast) = (matrix(3), matrix(5), matrix(0), matrix(1));
    naive(&a, &b, &mut slow);
    blocked(&a, &b, &mut fast);
    assert!(slow == fast, "the products differ");
}
