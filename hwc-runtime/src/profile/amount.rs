//! Totals that stay exact for as long as they can.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Add;

/// A total: exact while it is a whole number that fits.
#[derive(Clone, Copy, Debug)]
pub enum Amount {
    /// A count.
    Whole(u64),
    /// A declared fraction, or a sum past 64 bits.
    Real(f64),
}

impl Amount {
    /// The nearest float.
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Whole(count) => count as f64,
            Self::Real(real) => real,
        }
    }

    /// The nearest whole number that fits.
    pub fn as_u64(self) -> u64 {
        match self {
            Self::Whole(count) => count,
            Self::Real(real) => real.round() as u64,
        }
    }

    pub(crate) fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    pub(super) fn max(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    pub(super) fn saturating_sub(self, other: Self) -> Self {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => Self::Whole(a.saturating_sub(b)),
            _ => (self.as_f64() - other.as_f64()).into(),
        }
    }

    pub(super) fn rounded(self) -> Self {
        match self {
            Self::Whole(_) => self,
            Self::Real(real) => real.round().into(),
        }
    }
}

impl Default for Amount {
    fn default() -> Self {
        Self::Whole(0)
    }
}

impl From<u64> for Amount {
    fn from(count: u64) -> Self {
        Self::Whole(count)
    }
}

/// Whole where it can be. NaN and negative numbers give 0, and infinity the largest float.
impl From<f64> for Amount {
    fn from(real: f64) -> Self {
        let real = if real > 0.0 { real.min(f64::MAX) } else { 0.0 };
        let count = real as u64;
        if count < u64::MAX && count as f64 == real { Self::Whole(count) } else { Self::Real(real) }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        if let (Self::Whole(a), Self::Whole(b)) = (self, other)
            && let Some(sum) = a.checked_add(b)
        {
            return Self::Whole(sum);
        }
        (self.as_f64() + other.as_f64()).into()
    }
}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => a.partial_cmp(b),
            _ => self.as_f64().partial_cmp(&other.as_f64()),
        }
    }
}

impl PartialEq for Amount {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(count) => count.fmt(f),
            Self::Real(real) => real.fmt(f),
        }
    }
}
