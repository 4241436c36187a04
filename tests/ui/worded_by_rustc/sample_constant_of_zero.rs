const NEVER: u32 = 0;

#[hwc::count_events(sample = NEVER)]
fn work() {}

fn main() {
    work();
}
