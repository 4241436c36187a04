//! Prints what hwc knows of this machine: `cargo run --example system_info`.

const MIB: u64 = 1 << 20;

fn main() {
    let system = hwc::SystemInfo::detect();
    println!("CPU: {}", system.cpu_name);
    if let Some(cores) = system.cores {
        println!("Logical CPUs: {cores}");
    }
    for cache in &system.caches {
        println!("{} cache: {} KiB", cache.name(), cache.size / 1024);
    }
    println!("Page size: {} bytes", system.page_size);
    println!("Memory: {} MiB, {} MiB free", system.total_memory / MIB, system.free_memory / MIB);
    if let Some(limit) = system.memory_limit {
        println!("Memory limit of this container or job: {} MiB", limit / MIB);
    }
}
