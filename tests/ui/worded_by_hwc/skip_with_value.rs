#[hwc::count_events(skip = true)]
fn work() {}

fn main() {
    work();
}
