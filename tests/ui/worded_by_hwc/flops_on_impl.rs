struct Solver;

#[hwc::count_events(flops = 2)]
impl Solver {
    fn one() {}
    fn two() {}
}

fn main() {
    Solver::one();
    Solver::two();
}
