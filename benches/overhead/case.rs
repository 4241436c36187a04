//! What a case is, and what it yields.

use serde::{Deserialize, Serialize};

/// One row of the table. Each round runs it in a process of its own.
#[derive(Clone, Copy)]
pub struct Case {
    pub name: &'static str,
    pub run: fn() -> Outcome,
    pub target: Target,
    pub environment: &'static [(&'static str, &'static str)],
}

impl Case {
    pub const fn new(name: &'static str, target: Target, run: fn() -> Outcome) -> Case {
        Case { name, run, target, environment: &[] }
    }

    pub const fn with(self, environment: &'static [(&'static str, &'static str)]) -> Case {
        Case { environment, ..self }
    }
}

/// A figure, or why this machine cannot give it.
pub type Outcome = Result<Figure, String>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Figure {
    /// Nanoseconds that each call adds, beside those of its floor in the same process.
    PerCall {
        wall: f64,
        floor: f64,
        process_cpu: f64,
    },
    Nanoseconds(f64),
    /// The process's peak memory is the figure.
    Memory,
}

#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// At most so many times the floor, nanoseconds or bytes, as the figure is.
    AtMost(f64),
    /// At most so many times the figure of that other case.
    Within(f64, &'static str),
    /// That other case takes at most half this one's process CPU.
    #[allow(dead_code, reason = "only the peers have it")]
    TwiceTheCpuOf(&'static str),
}
