fn main() {
    hwc::hwc_scope!("work", WALL_TIM);
}
