#[hwc::count_events(sample = 0)]
fn work() {}

fn main() {
    work();
}
