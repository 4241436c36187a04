//! The whole of `hwc simulate` beside plain callgrind, on the same executable: this one.
//!
//! `cargo bench -p hwc-cli --bench simulate` fails if the command takes over 1.5 times as long.

use std::hint::black_box;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use hwc::hwc_scope;

const LIMIT: f64 = 1.5;
const ROUNDS: usize = 3;
const CASES: [(&str, fn()); 2] =
    [("long kernel", long_kernel), ("ten million scopes", short_scopes)];

fn long_kernel() {
    const N: usize = 700;
    let (a, b) = black_box((vec![0.5; N * N], vec![3.0; N * N]));
    let mut c = vec![0.0_f64; N * N];
    hwc_scope!("product");
    for (a, c) in a.chunks(N).zip(c.chunks_mut(N)) {
        for (a, b) in a.iter().zip(b.chunks(N)) {
            c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b);
        }
    }
    black_box(c);
}

fn short_scopes() {
    hwc_scope!("all");
    for call in 0..10_000_000 {
        hwc_scope!("short");
        black_box(black_box(f64::from(call)) * 1.5 + 2.0);
    }
}

fn time(command: &mut Command) -> Duration {
    let start = Instant::now();
    let output = command.output().expect("Valgrind is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    start.elapsed()
}

fn main() -> ExitCode {
    let argument = std::env::args().nth(1).unwrap_or_default();
    if let Some((_, case)) = CASES.iter().find(|(name, _)| *name == argument) {
        case();
        return ExitCode::SUCCESS;
    }
    let (this, folder) = (std::env::current_exe().unwrap(), tempfile::tempdir().unwrap());
    let mut worst = 0.0_f64;
    println!("{:<20}{:>12}{:>15}{:>8}", "Case", "callgrind", "hwc simulate", "Ratio");
    for (name, _) in CASES {
        let mut plain = Command::new("valgrind");
        plain.arg("--tool=callgrind").arg(&this).arg(name).current_dir(folder.path());
        let mut simulate = Command::new(env!("CARGO_BIN_EXE_hwc"));
        simulate.args(["simulate", "-o", "p.json"]).arg(&this).arg(name).current_dir(folder.path());
        let mut best = [Duration::MAX; 2];
        for _ in 0..ROUNDS {
            best = [best[0].min(time(&mut plain)), best[1].min(time(&mut simulate))];
        }
        let ratio = best[1].div_duration_f64(best[0]);
        println!("{name:<20}{:>12.2?}{:>15.2?}{ratio:>8.2}", best[0], best[1]);
        worst = worst.max(ratio);
    }
    if worst <= LIMIT { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
