#[hwc::count_events(PAPI_TOT_CYC, flops = 1, crate = profiler)]
fn work() {}

fn main() {
    work();
}
