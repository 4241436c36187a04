//! The value of `--fail-over`.

use std::str::FromStr;

/// The way in which a change is for the worse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Worse {
    Up,
    Down,
    /// Of a user's formula nothing is known, so no change can be taken for a gain.
    Either,
}

/// How much worse a measure may become.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub measure: String,
    pub percent: f64,
    /// Where the user says so.
    pub worse: Option<Worse>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LimitError {
    #[error("write METRIC=PERCENT%, such as WALL_TIME=5%")]
    Shape,
    #[error("{0:?} is not a percentage such as 5% or 0.5%")]
    Percent(String),
    #[error("a limit has no sign; to fail on a fall, end it with :down")]
    Negative,
    #[error("the direction {0:?} is neither up nor down")]
    Direction(String),
}

/// The limits of one `--fail-over`, which commas separate.
#[derive(Clone, Debug, PartialEq)]
pub struct Limits(pub Vec<Limit>);

impl FromStr for Limits {
    type Err = LimitError;

    fn from_str(text: &str) -> Result<Self, LimitError> {
        // What has no `=` is no limit of its own, so that the error for `A=0,5%` names `0,5%`.
        let mut limits: Vec<String> = Vec::new();
        for part in text.split(',').filter(|part| !part.trim().is_empty()) {
            match limits.last_mut() {
                Some(last) if !part.contains('=') && !last.contains('%') => {
                    *last = format!("{last},{part}");
                }
                _ => limits.push(part.into()),
            }
        }
        if limits.is_empty() {
            return Err(LimitError::Shape);
        }
        limits.iter().map(|limit| limit.parse()).collect::<Result<_, _>>().map(Self)
    }
}

impl FromStr for Limit {
    type Err = LimitError;

    fn from_str(text: &str) -> Result<Self, LimitError> {
        // From the right, since libpapi's event names may hold both `=` and `:`.
        let (measure, limit) = text.rsplit_once('=').ok_or(LimitError::Shape)?;
        let (amount, worse) = match limit.split_once(':') {
            None => (limit, None),
            Some((amount, word)) => match word.trim().to_lowercase().as_str() {
                "up" => (amount, Some(Worse::Up)),
                "down" => (amount, Some(Worse::Down)),
                _ => return Err(LimitError::Direction(word.into())),
            },
        };
        let amount = amount.trim();
        let number = amount.strip_suffix('%').unwrap_or(amount).trim_end().parse::<f64>();
        let percent = number
            .ok()
            .filter(|it| it.is_finite())
            .ok_or_else(|| LimitError::Percent(amount.into()))?;
        match measure.trim() {
            "" => Err(LimitError::Shape),
            _ if percent.is_sign_negative() => Err(LimitError::Negative),
            measure => Ok(Self { measure: measure.into(), percent, worse }),
        }
    }
}

impl Worse {
    /// Whether `after` is worse than `before` by more than `percent` of it.
    pub fn exceeds(self, percent: f64, before: f64, after: f64) -> bool {
        let harm = match self {
            Self::Up => after - before,
            Self::Down => before - after,
            Self::Either => (after - before).abs(),
        };
        // A change of exactly the limit passes, though neither is exact in binary.
        let rounding = 4.0 * f64::EPSILON * (1.0 + percent / 100.0);
        harm > before.abs() * (percent / 100.0 + rounding)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_read_as_people_type_them() {
        for (text, measure, percent, worse) in [
            ("WALL_TIME=5%", "WALL_TIME", 5.0, None),
            (" ipc = 0.5 % ", "ipc", 0.5, None),
            ("calls=0", "calls", 0.0, None),
            ("CPI=2%:Up", "CPI", 2.0, Some(Worse::Up)),
            ("UOPS:c=1=3%:down", "UOPS:c=1", 3.0, Some(Worse::Down)),
        ] {
            assert_eq!(text.parse(), Ok(Limit { measure: measure.into(), percent, worse }));
        }
    }

    #[test]
    fn commas_separate_limits() {
        let both = Limits(["A=1%", "B=2%:down"].map(|it| it.parse().unwrap()).into());
        for text in ["A=1%,B=2%:down", " A = 1 , B = 2% :down, ", "A=1%,,B=2:down"] {
            assert_eq!(text.parse().as_ref(), Ok(&both));
        }
        assert_eq!("A=0,5%".parse::<Limits>(), Err(LimitError::Percent("0,5%".into())));
        for text in ["", ",", "A=1%,B", "A=1%,2%"] {
            assert_eq!(text.parse::<Limits>(), Err(LimitError::Shape), "{text}");
        }
    }

    #[test]
    fn a_limit_that_could_never_fail_is_refused() {
        for amount in ["NaN%", "inf%", "1e999", "", "0,5%", "5%%"] {
            assert_eq!(
                format!("A={amount}").parse::<Limit>(),
                Err(LimitError::Percent(amount.into()))
            );
        }
        assert_eq!("A=-5%".parse::<Limit>(), Err(LimitError::Negative));
        assert_eq!("=5%".parse::<Limit>(), Err(LimitError::Shape));
        assert_eq!("5%".parse::<Limit>(), Err(LimitError::Shape));
    }

    #[test]
    fn exactly_the_limit_passes_and_one_more_does_not() {
        for tenths in 0..=3000_u32 {
            let (percent, step) = (f64::from(tenths) / 10.0, f64::from(tenths) * 1e9);
            for (worse, sign) in [(Worse::Up, 1.0), (Worse::Down, -1.0), (Worse::Either, -1.0)] {
                assert!(!worse.exceeds(percent, 1e12, 1e12 + sign * step), "{percent}");
                assert!(worse.exceeds(percent, 1e12, 1e12 + sign * (step + 1.0)), "{percent}");
            }
        }
    }

    #[test]
    fn from_zero_only_zero_passes() {
        assert!(!Worse::Up.exceeds(0.0, 0.0, 0.0));
        assert!(Worse::Up.exceeds(1e9, 0.0, 1.0));
        assert!(!Worse::Down.exceeds(0.0, 0.0, 1.0));
    }
}
