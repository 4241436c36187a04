#[hwc::count_events(flops = length)]
async fn work() {}

fn main() {
    drop(work());
}
