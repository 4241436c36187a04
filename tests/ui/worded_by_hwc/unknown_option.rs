#[hwc::count_events(PAPI_TOT_CYC, flop = 2)]
fn work() {}

fn main() {
    work();
}
