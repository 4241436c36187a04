#[hwc::count_events]
async fn work() -> u8 {
    "one"
}

fn main() {
    drop(work());
}
