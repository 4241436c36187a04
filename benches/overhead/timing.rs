//! Times a call against an empty one and against its floor.

use std::hint::black_box;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use hwc_runtime::source::process_cpu_time;

use crate::case::Figure;

/// Long enough to hold the work that a profiler does only now and then, and short enough that
/// most batches are not preempted.
const BATCH_TIME: Duration = Duration::from_micros(250);
const BATCHES: usize = 201;

/// Set by `--calls`.
pub static EXACT_CALLS: OnceLock<u64> = OnceLock::new();

/// A measurement whose process CPU is still being counted, so that what a profiler leaves to
/// another thread or to its shutdown is included.
pub struct Timed {
    pub calls: u64,
    wall: f64,
    floor: f64,
    empty: f64,
    cpu_at_start: Duration,
    calls_at_start: u64,
}

impl Timed {
    /// The figure for one of the `scopes` in each call.
    pub fn per_scope(self, scopes: u32) -> Figure {
        let cpu = nanoseconds(cpu_time() - self.cpu_at_start);
        let cpu = cpu / (self.calls - self.calls_at_start) as f64;
        let each = |call: f64| call / f64::from(scopes) - self.empty;
        Figure::PerCall { wall: each(self.wall), floor: self.floor, process_cpu: each(cpu) }
    }
}

/// Times `call` against two bare clock reads.
pub fn time(call: impl FnMut()) -> Timed {
    time_against(two_clock_reads, call)
}

pub fn time_against(floor: impl FnMut(), call: impl FnMut()) -> Timed {
    time_all(one(empty), one(floor), one(call))
}

/// Times a program against the same one with no scopes. Each gives how many scopes it has, or would
/// have, and [`Timed::calls`] counts those.
pub fn time_program(bare: impl FnMut() -> u32, program: impl FnMut() -> u32) -> Timed {
    time_all(bare, one(two_clock_reads), program)
}

fn one(mut call: impl FnMut()) -> impl FnMut() -> u32 {
    move || {
        call();
        1
    }
}

fn time_all(
    bare: impl FnMut() -> u32,
    floor: impl FnMut() -> u32,
    call: impl FnMut() -> u32,
) -> Timed {
    let (mut empty, mut floor) = (Loop::new(one(empty)), Loop::new(floor));
    let (mut bare, mut call) = (Loop::new(bare), Loop::new(call));
    if let Some(&calls) = EXACT_CALLS.get() {
        call.run(calls);
        std::process::exit(0);
    }
    empty.warm_up();
    floor.warm_up();
    bare.warm_up();
    call.warm_up();

    // In turns, so that a change of clock frequency meets all alike.
    let turn = |_| [empty.batch(), floor.batch(), bare.batch(), call.batch()];
    let turns: Vec<_> = (0..BATCHES).map(turn).collect();
    let [empty, floor, bare, wall] =
        [0, 1, 2, 3].map(|at| median(turns.iter().map(|turn| turn[at])));

    wait_for_other_threads();
    let (cpu_at_start, calls_at_start) = (cpu_time(), call.calls);
    call.run(call.batch * BATCHES as u64);
    Timed {
        calls: call.calls,
        wall,
        floor: floor - empty,
        empty: bare,
        cpu_at_start,
        calls_at_start,
    }
}

/// How long `work` takes, once.
pub fn once<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    nanoseconds(start.elapsed())
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The body of every measured function, which keeps its calls from being optimised away.
#[inline(always)]
pub fn body() {
    black_box(());
}

#[inline(never)]
fn empty() {
    body();
}

#[inline(never)]
fn two_clock_reads() {
    let start = ticks();
    body();
    black_box(ticks().wrapping_sub(start));
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
#[inline(always)]
fn ticks() -> u64 {
    // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code)]
#[inline(always)]
fn ticks() -> u64 {
    let ticks;
    // SAFETY: the virtual counter is readable from user space, and reading it touches no memory.
    unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
    ticks
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn ticks() -> u64 {
    black_box(Instant::now());
    0
}

struct Loop<F> {
    call: F,
    calls: u64,
    batch: u64,
}

impl<F: FnMut() -> u32> Loop<F> {
    fn new(call: F) -> Self {
        Loop { call, calls: 0, batch: 1 }
    }

    /// Makes at least this many calls, and says how many it made.
    #[inline(never)]
    fn run(&mut self, calls: u64) -> u64 {
        let mut made = 0;
        while made < calls {
            made += u64::from((self.call)());
        }
        self.calls += made;
        made
    }

    /// Nanoseconds per call.
    fn batch(&mut self) -> f64 {
        let mut made = 0;
        once(|| made = self.run(self.batch)) / made as f64
    }

    /// Sizes the batch by its quickest of three runs, since first use or preemption slows any one.
    fn warm_up(&mut self) {
        let long_enough = nanoseconds(BATCH_TIME);
        while (0..3).any(|_| self.batch() * (self.batch as f64) < long_enough) {
            self.batch *= 2;
        }
    }
}

/// Lets a profiler's worker finish the samples so far, or they would be charged to later calls.
fn wait_for_other_threads() {
    const PAUSE: Duration = Duration::from_millis(60);
    for _ in 0..50 {
        let before = cpu_time();
        std::thread::sleep(PAUSE);
        if cpu_time() - before < PAUSE / 20 {
            break;
        }
    }
}

fn cpu_time() -> Duration {
    process_cpu_time().expect("the system has a process CPU clock")
}

fn nanoseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e9
}
