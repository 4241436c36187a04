fn main() {
    hwc::hwc_scope!("work", drop(1));
}
