//! From the recorder's ticks to an axis that all processes share.
//!
//! The axis is the system clock, counted from the last whole million seconds since 1970. Counted
//! from 1970 itself, a time in microseconds would lose its nanoseconds in a reader's `f64`.
//!
//! A tick's length is known only as well as the run so far has measured it, yet a tick must always
//! map to the same time, or a call could begin before its parent. So the map is piecewise linear,
//! with a knot at each power of two ticks. A knot is fixed when it is first needed, from a
//! measurement at least half as long, which keeps the error near that of one clock reading.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use crate::output::origin;

const EPOCH_NANOS: u64 = 1_000_000 * 1_000_000_000;
/// The first piece reaches from 0 to `1 << FIRST_KNOT` ticks.
const FIRST_KNOT: u32 = 10;

static ORIGIN: OnceLock<Origin> = OnceLock::new();
/// The nanoseconds from the origin to `1 << index` ticks after it, or 0.
static KNOTS: [AtomicU64; 64] = [const { AtomicU64::new(0) }; 64];

struct Origin {
    read_ticks: fn() -> u64,
    ticks: u64,
    instant: Instant,
    /// Nanoseconds since 1970.
    date: u64,
}

pub fn begin(read_ticks: fn() -> u64) {
    ORIGIN.get_or_init(|| {
        let (ticks, (instant, date)) = read_both(read_ticks, || (Instant::now(), origin::now()));
        Origin { read_ticks, ticks, instant, date }
    });
}

pub fn has_begun() -> bool {
    ORIGIN.get().is_some()
}

/// Where the axis has its zero, in seconds since 1970.
pub fn zero() -> u64 {
    ORIGIN.get().map_or(0, |origin| (origin.date - origin.date % EPOCH_NANOS) / 1_000_000_000)
}

/// The present, in nanoseconds on the axis.
pub fn now() -> u64 {
    ORIGIN.get().map_or(0, |origin| Piece::default().nanoseconds((origin.read_ticks)()))
}

/// Two clocks at one moment: the tightest of three tries, since an interrupt can fall between them.
fn read_both<T>(ticks: fn() -> u64, other: impl Fn() -> T) -> (u64, T) {
    let attempt = || {
        let (before, reading, after) = (ticks(), other(), ticks());
        let gap = after.wrapping_sub(before);
        (gap, (before.wrapping_add(gap / 2), reading))
    };
    let tighter = |a: (u64, _), b: (u64, _)| if b.0 < a.0 { b } else { a };
    tighter(tighter(attempt(), attempt()), attempt()).1
}

impl Origin {
    fn knot(&self, index: u32) -> u64 {
        let knot = &KNOTS[index as usize];
        if knot.load(Relaxed) == 0 {
            let (ticks, elapsed) = read_both(self.read_ticks, || self.instant.elapsed());
            let rate = elapsed.as_nanos() as f64 / ticks.saturating_sub(self.ticks).max(1) as f64;
            let nanos = ((1_u64 << index) as f64 * rate) as u64;
            _ = knot.compare_exchange(0, nanos.max(1), Relaxed, Relaxed);
        }
        knot.load(Relaxed)
    }
}

/// One linear piece of the map. A writer keeps the one that it used last.
#[derive(Clone, Copy, Default)]
pub struct Piece {
    first_tick: u64,
    ticks: u64,
    first_nanos: u64,
    /// Nanoseconds a tick, with 48 bits after the point.
    slope: u64,
}

impl Piece {
    /// The time of `tick`, in nanoseconds on the axis.
    #[inline]
    pub fn nanoseconds(&mut self, tick: u64) -> u64 {
        if tick.wrapping_sub(self.first_tick) >= self.ticks {
            *self = Self::around(tick);
        }
        let ticks = u128::from(tick.saturating_sub(self.first_tick));
        self.first_nanos.wrapping_add(((ticks * u128::from(self.slope)) >> 48) as u64)
    }

    #[cold]
    fn around(tick: u64) -> Self {
        let Some(origin) = ORIGIN.get() else { return Self::default() };
        let index = tick.saturating_sub(origin.ticks).checked_ilog2().unwrap_or(0).min(61);
        let (start, from, end) = match index {
            ..FIRST_KNOT => (0, 0, FIRST_KNOT),
            _ => (1 << index, origin.knot(index), index + 1),
        };
        let ticks = (1 << end) - start;
        let nanos = u128::from(origin.knot(end).saturating_sub(from));
        Self {
            first_tick: origin.ticks.wrapping_add(start),
            ticks,
            first_nanos: (origin.date % EPOCH_NANOS).wrapping_add(from),
            slope: ((nanos << 48) / u128::from(ticks)) as u64,
        }
    }
}
