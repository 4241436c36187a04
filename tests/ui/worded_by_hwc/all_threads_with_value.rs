#[hwc::count_events(all_threads = true)]
fn work() {}

fn main() {
    work();
}
