hwc::count_all! {
    #![allow(dead_code)]
    fn work() {}
}

fn main() {
    work();
}
