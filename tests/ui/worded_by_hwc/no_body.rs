trait Step {
    #[hwc::count_events]
    fn run();
}

impl Step for () {
    fn run() {}
}

fn main() {}
