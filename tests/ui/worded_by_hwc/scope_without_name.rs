fn main() {
    hwc::hwc_scope!({ 1 });
}
