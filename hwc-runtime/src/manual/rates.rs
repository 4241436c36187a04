//! Rates since the previous call, for users of `PAPI_ipc` and `PAPI_flops_rate`.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::thread::LocalKey;
use std::time::Duration;

use super::Error;
use super::interval::Interval;
use crate::event::Event;
use crate::scope::options::{CYCLES, FLOPS, INSTRUCTIONS};
use crate::source::{self, own_code};
use crate::tree::interval::Measurement;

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

/// The time from one call to the next.
struct Lap {
    interval: Interval,
    /// The thread's CPU time when the lap began.
    cpu_time: Duration,
}

/// With no destructor: the thread's recorder has all that it refers to.
type Slot = RefCell<Option<ManuallyDrop<Lap>>>;

thread_local! {
    static IPC: Slot = const { RefCell::new(None) };
    static FLOP_RATE: Slot = const { RefCell::new(None) };
}

own_code! {
    /// This thread's instructions per cycle since the previous call. The first call starts counting,
    /// and returns zeros. It works inside and around scopes, and beside [`flops`].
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
}

#[cold]
fn empty_lap() -> Result<u64, Error> {
    ipc()?;
    Ok([ipc(), ipc(), ipc()].iter().flatten().map(|lap| lap.instructions).min().unwrap_or(0))
}

own_code! {
    /// This thread's counted flops and MFLOP/s since the previous call. The first call starts
    /// counting, and returns zeros. It works inside and around scopes, and beside [`ipc`].
    pub fn flops() -> Result<Flops, Error> {
        lap(&FLOP_RATE, [FLOPS], |real_time, process_time, [flops]| {
            let mflops =
                if real_time.is_zero() { 0.0 } else { flops as f64 / real_time.as_secs_f64() / 1e6 };
            Flops { real_time, process_time, flops, mflops }
        })
    }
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
            let interval = Interval::new(&events, false)?;
            let lap = slot.insert(ManuallyDrop::new(Lap { interval, cpu_time: cpu_time() }));
            return lap.interval.start().map(|()| R::default());
        };
        lap.interval.stop();
        let result = lap.interval.read(|read| {
            let began = std::mem::replace(&mut lap.cpu_time, cpu_time());
            // A forked child has no lap to end.
            let Some(read) = read else { return Ok(R::default()) };
            let (real_time, counts) =
                (read.time().unwrap_or_default(), whole_counts(&read, events)?);
            Ok(rates(real_time, lap.cpu_time.saturating_sub(began), counts))
        });
        let result = result.unwrap_or(Err(Error::Reentered));
        lap.interval.start().and(result)
    })
}

fn cpu_time() -> Duration {
    source::thread_cpu_time().unwrap_or_default()
}

fn whole_counts<const N: usize>(
    read: &Measurement<'_>,
    events: [Event; N],
) -> Result<[u64; N], Error> {
    let mut counts = [0; N];
    for (count, event) in counts.iter_mut().zip(events) {
        *count = read.count(event).ok_or(Error::Interrupted(event))?;
    }
    Ok(counts)
}
