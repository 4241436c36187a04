//! Named formulas, as `hwc::derive`, `HWC_METRICS` and `--metric` give them.

use std::str::FromStr;

use super::{Formula, SyntaxError};

const MAX_NAME: usize = 64;

/// A derived column: a name and its formula. It parses from `NAME=formula`.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    name: String,
    formula: Formula,
}

/// Why a derived column was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DefinitionError {
    /// The text has no `=`.
    #[error("{0:?} is not of the form NAME=formula")]
    NoName(String),
    /// The name is empty, too long, or has a control character.
    #[error("{0:?} cannot name a column: use 1 to {MAX_NAME} printable characters")]
    BadName(String),
    /// The formula does not parse.
    #[error("in the formula {formula:?} for {name}: {error}")]
    Syntax {
        /// The column's name.
        name: String,
        /// The text that the error's column counts in.
        formula: String,
        /// What is wrong, and where.
        error: SyntaxError,
    },
}

impl Definition {
    /// Checks a name and parses its formula.
    pub fn new(name: &str, formula: &str) -> Result<Self, DefinitionError> {
        let name = name.trim().to_owned();
        if !(1..=MAX_NAME).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Err(DefinitionError::BadName(name));
        }
        match formula.parse() {
            Ok(formula) => Ok(Self { name, formula }),
            Err(error) => Err(DefinitionError::Syntax { name, formula: formula.to_owned(), error }),
        }
    }

    /// Parses `NAME=formula;NAME=formula`, each on its own so that one mistake costs one column.
    /// Line ends separate too, and empty entries are passed over.
    pub fn parse_list(text: &str) -> Vec<Result<Self, DefinitionError>> {
        let entries = text.trim_start_matches('\u{feff}').split([';', '\n']).map(str::trim);
        entries.filter(|entry| !entry.is_empty()).map(str::parse).collect()
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its formula.
    pub fn formula(&self) -> &Formula {
        &self.formula
    }
}

impl FromStr for Definition {
    type Err = DefinitionError;

    fn from_str(text: &str) -> Result<Self, DefinitionError> {
        let (name, formula) =
            text.split_once('=').ok_or_else(|| DefinitionError::NoName(text.to_owned()))?;
        Self::new(name, formula)
    }
}
