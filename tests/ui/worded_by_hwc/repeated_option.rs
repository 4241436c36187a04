#[hwc::count_events(flops = 2, flops = 3)]
fn work() {}

fn main() {
    work();
}
