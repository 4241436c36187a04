#[hwc::count_events(flops = "many")]
fn work() {}

fn main() {
    work();
}
