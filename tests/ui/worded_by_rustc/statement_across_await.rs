fn spawn(_: impl Future + Send) {}

fn main() {
    spawn(async {
        hwc::hwc_scope!("work");
        std::future::ready(()).await;
    });
}
