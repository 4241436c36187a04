//! One line holds nearly all the work, in iterators that the standard library inlines there.

use std::hint::black_box;

#[hwc::count_events]
fn squares(values: &[f64]) -> f64 {
    let first = black_box(values[0]);
    let sum: f64 = values.iter().step_by(8).map(|value| value * value).sum(); // The hot line.
    first + sum
}

fn main() {
    black_box(squares(&black_box(vec![0.5; 400_000])));
}
