//! Which stage allocates, and how much: two ways to build the same text.

use std::fmt::Write;
use std::hint::black_box;

use hwc::{CountingAllocator, count_events};

// `CountingAllocator::new(other)` counts on top of any other allocator.
#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::system();

#[count_events(ALLOCATIONS, ALLOCATED_BYTES)]
fn by_joining(numbers: &[u32]) -> String {
    numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(" ")
}

#[count_events(ALLOCATIONS, ALLOCATED_BYTES)]
fn in_one_buffer(numbers: &[u32]) -> String {
    let mut text = String::with_capacity(5 * numbers.len());
    for number in numbers {
        _ = write!(text, "{number} ");
    }
    text.pop();
    text
}

fn main() {
    let numbers: Vec<u32> = (0..1000).collect();
    for _ in 0..100 {
        assert_eq!(by_joining(black_box(&numbers)), in_one_buffer(black_box(&numbers)));
    }
    hwc::report();
}
