//! Arithmetic over metrics.

mod definition;
mod parse;

use std::fmt;

pub use definition::{Definition, DefinitionError};
pub use parse::SyntaxError;

/// Arithmetic over a row's metrics, such as `PAPI_TOT_CYC / PAPI_TOT_INS` or `100 * $0 / @0`.
///
/// It has `+ - * / ^`, parentheses, and `min`, `max`, `sum`, `avg`, `abs`, `sqrt` and `log`.
/// `$n` is metric n of the row and `@n` its value over the whole program.
///
/// ```
/// # use hwc_runtime::profile::Formula;
/// let ratio: Formula = "$1 / $0".parse()?;
/// assert_eq!(ratio.eval(&[2.0, 6.0])?, 3.0);
/// assert!(ratio.eval(&[0.0, 6.0]).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    text: String,
    /// In postfix order, so that running it needs no recursion.
    steps: Vec<Step>,
    variables: Vec<Variable>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Number(f64),
    /// An index into `variables`.
    Load(usize),
    /// Replaces this many values with the result.
    Apply(Operation, usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    Negate,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
    Sum,
    Avg,
    Abs,
    Sqrt,
    Log,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Variable {
    pub reference: Reference,
    pub whole_program: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reference {
    Index(usize),
    Name(String),
}

/// Why a formula has no value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// `$n` or `@n` is past the last value.
    #[error("{sigil}{index} is out of range: {}", range(*sigil, *count))]
    OutOfRange {
        /// `$` or `@`.
        sigil: char,
        /// The n.
        index: usize,
        /// How many values there are.
        count: usize,
    },
    /// A name, which only a profile can give a value.
    #[error("`{0}` has a value only in a profile; number the values as $0, $1, ...")]
    Name(String),
    /// A value is absent or NaN.
    #[error("a value is missing")]
    Missing,
    /// A divisor is zero.
    #[error("division by zero")]
    ZeroDivisor,
    /// An overflow, or a root or logarithm outside its domain.
    #[error("the result is not a finite number")]
    NotFinite,
}

fn range(sigil: char, count: usize) -> String {
    match count {
        0 => format!("no {sigil} values were given"),
        _ => format!("the range is {sigil}0 to {sigil}{}", count - 1),
    }
}

impl Formula {
    /// The value with `$n` taken from `row`. A NaN there stands for a missing value.
    pub fn eval(&self, row: &[f64]) -> Result<f64, EvalError> {
        self.eval_with(row, &[])
    }

    /// The value with `$n` taken from `row`, and `@n` from `program`.
    pub fn eval_with(&self, row: &[f64], program: &[f64]) -> Result<f64, EvalError> {
        self.run(|slot| {
            let variable = &self.variables[slot];
            let values = if variable.whole_program { program } else { row };
            match &variable.reference {
                Reference::Name(name) => Err(EvalError::Name(name.clone())),
                Reference::Index(index) => match variable.pick(*index, values)? {
                    value if value.is_nan() => Err(EvalError::Missing),
                    value => Ok(value),
                },
            }
        })
    }

    pub(super) fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The value, with each of [`Self::variables`] given by `load` from its position.
    pub(super) fn run(
        &self,
        mut load: impl FnMut(usize) -> Result<f64, EvalError>,
    ) -> Result<f64, EvalError> {
        let mut stack = Vec::new();
        for &step in &self.steps {
            let value = match step {
                Step::Number(number) => number,
                Step::Load(slot) => load(slot)?,
                Step::Apply(operation, arity) => {
                    let first = stack.len() - arity;
                    let value = operation.apply(&stack[first..])?;
                    stack.truncate(first);
                    value
                }
            };
            // Checked at each step, since `1 / x` and `min` would hide an infinity or a NaN.
            if !value.is_finite() {
                return Err(EvalError::NotFinite);
            }
            stack.push(value);
        }
        Ok(stack[0])
    }
}

impl Operation {
    fn apply(self, values: &[f64]) -> Result<f64, EvalError> {
        let first = values[0];
        let fold = |f: fn(f64, f64) -> f64| values[1..].iter().copied().fold(first, f);
        Ok(match self {
            Self::Negate => 0.0 - first,
            Self::Subtract => first - values[1],
            Self::Multiply => first * values[1],
            Self::Divide if values[1] == 0.0 => return Err(EvalError::ZeroDivisor),
            Self::Divide => first / values[1],
            Self::Power => first.powf(values[1]),
            Self::Min => fold(f64::min),
            Self::Max => fold(f64::max),
            Self::Sum => fold(|a, b| a + b),
            Self::Avg => fold(|a, b| a + b) / values.len() as f64,
            Self::Abs => first.abs(),
            Self::Sqrt => first.sqrt(),
            Self::Log => first.ln(),
        })
    }
}

impl Variable {
    pub fn pick<T: Copy>(&self, index: usize, values: &[T]) -> Result<T, EvalError> {
        let sigil = if self.whole_program { '@' } else { '$' };
        values.get(index).copied().ok_or(EvalError::OutOfRange {
            sigil,
            index,
            count: values.len(),
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => index.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

/// The text that it was parsed from, trimmed.
impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
