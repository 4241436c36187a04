#[hwc::count_events(PAPI_TOT_CYC PAPI_TOT_INS)]
fn work() {}

fn main() {
    work();
}
