#[hwc::count_events(flops)]
fn work() {}

fn main() {
    work();
}
