struct Solver;

#[hwc::count_events(PAPI_FP_OPPS)]
impl Solver {
    fn one() {}
    fn two() {}
}

fn main() {
    Solver::one();
    Solver::two();
}
