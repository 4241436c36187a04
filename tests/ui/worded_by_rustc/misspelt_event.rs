#[hwc::count_events(PAPI_TOT_INS, PAPI_TOT_CYCC)]
fn work() {}

fn main() {
    work();
}
