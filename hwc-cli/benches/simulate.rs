//! The whole of `hwc simulate` beside Valgrind's own tools on the same executable, in CPU time.
//!
//! `cargo bench -p hwc-cli --bench simulate` fails if a ratio is over its target.
#![allow(unsafe_code)]

use std::hint::black_box;
use std::path::Path;
use std::process::{Command, ExitCode};

use hwc::hwc_scope;

const HWC: &str = env!("CARGO_BIN_EXE_hwc");
const CALLGRIND: &[&str] = &["valgrind", "--tool=callgrind", "--max-threads=2000"];
const CACHEGRIND: &[&str] = &["valgrind", "--tool=cachegrind", "--cache-sim=yes"];
const SIMULATE: &[&str] = &[HWC, "simulate", "-o", "p.json"];
const CACHES: &[&str] = &[HWC, "simulate", "-o", "p.json", "--caches=standard"];
const LINES: &[&str] = &[HWC, "simulate", "-o", "p.json", "--lines"];
const NATIVE: &[&str] = &[];

fn product(n: usize) {
    let (a, b) = black_box((vec![0.5; n * n], vec![3.0; n * n]));
    let mut c = vec![0.0_f64; n * n];
    hwc_scope!("product");
    for (a, c) in a.chunks(n).zip(c.chunks_mut(n)) {
        for (a, b) in a.iter().zip(b.chunks(n)) {
            c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b);
        }
    }
    black_box(c);
}

fn short_scopes(calls: usize) {
    hwc_scope!("all");
    for call in 0..calls {
        hwc_scope!("short");
        black_box(black_box(call as f64) * 1.5 + 2.0);
    }
}

fn threads(count: usize) {
    let all_running = std::sync::Barrier::new(count);
    std::thread::scope(|threads| {
        for _ in 0..count {
            threads.spawn(|| hwc_scope!("call", { _ = all_running.wait() }));
        }
    });
}

/// What a command and all that it started used.
#[derive(Clone, Copy)]
struct Usage {
    seconds: f64,
    /// The most that one process held, in kibibytes.
    memory: f64,
}

#[cfg(unix)]
fn usage(words: &[&str], folder: &Path) -> Usage {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(folder).stderr(std::process::Stdio::null());
    let child = command.spawn().expect("Valgrind is installed").id() as i32;
    // SAFETY: all zeros is an `rusage`, and the call only fills in it and the status.
    let used = unsafe {
        let (mut used, mut status) = (std::mem::zeroed::<libc::rusage>(), 0);
        assert_eq!(
            (libc::wait4(child, &mut status, 0, &mut used), status),
            (child, 0),
            "{words:?}"
        );
        used
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Usage {
        seconds: seconds(used.ru_utime) + seconds(used.ru_stime),
        memory: used.ru_maxrss as f64,
    }
}

#[cfg(not(unix))]
fn usage(_: &[&str], _: &Path) -> Usage {
    panic!("Valgrind does not run here")
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let [name, size] = &arguments[..]
        && let Ok(size) = size.parse()
    {
        let cases: [(_, fn(_)); 3] =
            [("product", product), ("scopes", short_scopes), ("threads", threads)];
        cases.iter().find(|case| case.0 == name).expect("the name of a case").1(size);
        return ExitCode::SUCCESS;
    }
    let build = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/simulate/programs/build");
    assert!(Command::new(build).env("HWC", HWC).status().unwrap().success());
    let built = |name| format!("{}/../simulated/{name}", env!("CARGO_TARGET_TMPDIR"));
    let (dozen, every, this) = (built("dozen"), built("every"), std::env::current_exe().unwrap());
    let (this, folder) = (this.to_str().unwrap(), tempfile::tempdir().unwrap());
    let run = |tool: &[&str], program: &[&str]| usage(&[tool, program].concat(), folder.path());
    // This builds the tool, if it is not yet in the cache.
    run(SIMULATE, &[this, "scopes", "1"]);

    let (parser, annotated) = (&[&dozen, "10000"][..], &[&every, "1000"][..]);
    let (kernel, scopes) = (&[this, "product", "700"][..], &[this, "scopes", "10000000"][..]);
    let mut is_met = true;
    let mut show = |name: &str, base: f64, ours: f64, target: Option<f64>| {
        let limit = target.map_or(String::new(), |target| target.to_string());
        println!("{name:<48}{base:>9.2}{ours:>9.2}{:>8.2}{limit:>8}", ours / base);
        is_met &= target.is_none_or(|target| ours / base <= target);
    };
    println!("{:<48}{:>9}{:>9}{:>8}{:>8}", "CPU seconds", "Base", "hwc", "Ratio", "Target");
    for (name, program, base, ours, target) in [
        ("parser, a dozen scopes, against callgrind", parser, CALLGRIND, SIMULATE, Some(0.5)),
        ("parser, every function, against callgrind", annotated, CALLGRIND, SIMULATE, None),
        ("matrix product, against callgrind", kernel, CALLGRIND, SIMULATE, None),
        ("ten million scopes, against callgrind", scopes, CALLGRIND, SIMULATE, Some(3.0)),
        (
            "200 threads, against callgrind",
            &[this, "threads", "200"],
            CALLGRIND,
            SIMULATE,
            Some(3.0),
        ),
        ("parser with caches, against cachegrind", parser, CACHEGRIND, CACHES, None),
        ("product with caches, against cachegrind", kernel, CACHEGRIND, CACHES, None),
        ("parser with --lines, against none", parser, SIMULATE, LINES, Some(2.0)),
        ("product with --lines, against none", kernel, SIMULATE, LINES, Some(2.0)),
        ("parser, against native", parser, NATIVE, SIMULATE, None),
        ("matrix product, against native", kernel, NATIVE, SIMULATE, None),
    ] {
        show(name, run(base, program).seconds, run(ours, program).seconds, target);
    }
    let [few, many] =
        ["100000", "3000000"].map(|calls| run(SIMULATE, &[this, "scopes", calls]).memory / 1024.0);
    show("MiB for 3,000,000 scopes, against 100,000", few, many, Some(1.05));
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
