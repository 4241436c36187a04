//! Rates since the previous call, for users of `PAPI_ipc` and `PAPI_flops_rate`.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::thread::LocalKey;
use std::time::Duration;

use super::Error;
use super::meter::{Meter, Reading};
use crate::event::Event;
use crate::record::settings::{CYCLES, FLOPS, INSTRUCTIONS};
use crate::source;

/// What [`ipc`] returns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ipc {
    /// Wall time.
    pub real_time: Duration,
    /// The CPU time of this thread, as in PAPI.
    pub process_time: Duration,
    /// `PAPI_TOT_INS`.
    pub instructions: u64,
    /// `PAPI_TOT_CYC`.
    pub cycles: u64,
    /// Instructions per cycle. No clock is in it.
    pub ipc: f64,
}

/// What [`flops`] returns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flops {
    /// Wall time.
    pub real_time: Duration,
    /// The CPU time of this thread, as in PAPI.
    pub process_time: Duration,
    /// `PAPI_FP_OPS`.
    pub flops: u64,
    /// Flops per microsecond of `real_time`, as in the report. PAPI divides by `process_time`.
    pub mflops: f64,
}

/// A running meter.
struct Lap {
    meter: Meter,
    /// The thread's CPU time when the lap began.
    cpu_time: Duration,
}

/// With no destructor: the thread's record has all that it refers to.
type Slot = RefCell<Option<ManuallyDrop<Lap>>>;

thread_local! {
    static IPC: Slot = const { RefCell::new(None) };
    static FLOP_RATE: Slot = const { RefCell::new(None) };
}

/// This thread's instructions per cycle since the previous call. The first call starts counting,
/// and returns zeros. It works inside and around scopes, and beside [`flops`].
#[inline(never)]
pub fn ipc() -> Result<Ipc, Error> {
    thread_local! {
        /// The instructions of a lap with nothing in it.
        static BIAS: Cell<Option<u64>> = const { Cell::new(None) };
    }
    if BIAS.get().is_none() {
        BIAS.set(Some(0));
        let bias = empty_lap().inspect_err(|_| BIAS.set(None))?;
        BIAS.set(Some(bias));
        _ = ipc();
        return Ok(Ipc::default());
    }
    lap(&IPC, [INSTRUCTIONS, CYCLES], |real_time, process_time, [instructions, cycles]| {
        let instructions = instructions.saturating_sub(BIAS.get().unwrap_or(0));
        let ipc = if cycles == 0 { 0.0 } else { instructions as f64 / cycles as f64 };
        Ipc { real_time, process_time, instructions, cycles, ipc }
    })
}

#[cold]
fn empty_lap() -> Result<u64, Error> {
    ipc()?;
    Ok([ipc(), ipc(), ipc()].iter().flatten().map(|lap| lap.instructions).min().unwrap_or(0))
}

/// This thread's counted flops and MFLOP/s since the previous call. The first call starts
/// counting, and returns zeros. It works inside and around scopes, and beside [`ipc`].
#[inline]
pub fn flops() -> Result<Flops, Error> {
    lap(&FLOP_RATE, [FLOPS], |real_time, process_time, [flops]| {
        let mflops =
            if real_time.is_zero() { 0.0 } else { flops as f64 / real_time.as_secs_f64() / 1e6 };
        Flops { real_time, process_time, flops, mflops }
    })
}

/// Ends a lap and begins the next. The result is made in between, so that neither counts that.
#[inline(always)]
fn lap<const N: usize, R: Default>(
    slot: &'static LocalKey<Slot>,
    events: [Event; N],
    rates: impl FnOnce(Duration, Duration, [u64; N]) -> R,
) -> Result<R, Error> {
    slot.with(|slot| {
        let mut slot = slot.try_borrow_mut().map_err(|_| Error::Reentered)?;
        let Some(lap) = slot.as_deref_mut() else {
            let meter = Meter::of_events(&events)?;
            let lap = slot.insert(ManuallyDrop::new(Lap { meter, cpu_time: cpu_time() }));
            lap.meter.start();
            return Ok(R::default());
        };
        lap.meter.stop(0.0);
        let result = lap.meter.take(|reading| {
            let process_time = cpu_time().saturating_sub(lap.cpu_time);
            lap.cpu_time += process_time;
            // A forked child has no lap to end.
            if reading.0.ticks == 0 && reading.0.lanes.is_empty() {
                lap.cpu_time = cpu_time();
                return Ok(R::default());
            }
            Ok(rates(
                reading.time().unwrap_or_default(),
                process_time,
                whole_counts(reading, events)?,
            ))
        });
        let result = result.unwrap_or(Err(Error::Reentered));
        lap.meter.start();
        result
    })
}

fn cpu_time() -> Duration {
    source::thread_cpu_time().unwrap_or_default()
}

fn whole_counts<const N: usize>(reading: &Reading, events: [Event; N]) -> Result<[u64; N], Error> {
    let mut counts = [0; N];
    for (count, event) in counts.iter_mut().zip(events) {
        *count = reading.whole_count(event).ok_or(Error::Interrupted(event))?;
    }
    Ok(counts)
}
