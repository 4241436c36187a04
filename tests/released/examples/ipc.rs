//! Instructions per cycle and MFLOP/s since the previous call, as with `PAPI_ipc` and
//! `PAPI_flops_rate`. Without a PMU, run it under `hwc simulate` to count the flops.

use std::hint::black_box;

fn work() {
    black_box((1..1_000_000).map(|i| 1.0 / f64::from(black_box(i))).sum::<f64>());
}

fn show_ipc() -> Result<(), hwc::Error> {
    hwc::ipc()?;
    work();
    let lap = hwc::ipc()?;
    println!("{} instructions in {:?}: IPC {:.2}", lap.instructions, lap.real_time, lap.ipc);
    Ok(())
}

fn show_flops() -> Result<(), hwc::Error> {
    hwc::flops()?;
    work();
    let lap = hwc::flops()?;
    println!("{} flops in {:?}: {:.0} MFLOP/s", lap.flops, lap.real_time, lap.mflops);
    Ok(())
}

fn main() {
    for error in [show_ipc(), show_flops()].into_iter().filter_map(Result::err) {
        eprintln!("{error}");
    }
}
