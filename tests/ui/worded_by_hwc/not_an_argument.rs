#[hwc::count_events(42)]
fn work() {}

fn main() {
    work();
}
