#[hwc::count_events]
struct Solver;

fn main() {
    let _ = Solver;
}
