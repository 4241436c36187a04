fn main() {
    hwc::hwc_scope!("work", { 1 }, flops = 2);
}
