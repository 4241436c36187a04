#[hwc::count_events("")]
fn work() {}

fn main() {
    work();
}
