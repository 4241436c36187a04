#[hwc::count_events]
#[unsafe(naked)]
extern "C" fn bare() {
    std::arch::naked_asm!("ret")
}

fn main() {}
