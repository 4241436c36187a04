//! Async handlers on tokio. Each is charged for its polls, and not for the time that it waits.

use std::hint::black_box;
use std::time::Duration;

use hwc::{count_events, hwc_scope};

/// Slow to answer, but cheap.
#[count_events]
async fn look_up(key: u64) -> u64 {
    tokio::time::sleep(Duration::from_millis(20)).await;
    key * 2
}

/// Quick to answer, but costly.
#[count_events]
async fn render(seed: u64) -> u64 {
    tokio::task::yield_now().await;
    hwc_scope!("checksum", { (0..200_000).fold(seed, |sum, i| black_box(sum.rotate_left(5) ^ i)) })
}

#[count_events]
async fn handle(request: u64) -> u64 {
    render(look_up(request).await).await
}

#[tokio::main]
async fn main() -> Result<(), tokio::task::JoinError> {
    let requests: Vec<_> = (0..200).map(|request| tokio::spawn(handle(request))).collect();
    for request in requests {
        request.await?;
    }
    hwc::report();
    Ok(())
}
