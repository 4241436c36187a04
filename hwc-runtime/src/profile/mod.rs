//! A profile as plain data. It knows nothing of counters or threads.

mod absorb;
mod access;
mod amount;
mod by_name;
mod cohorts;
mod declared;
mod derive;
mod forest;
mod formula;
mod histogram;
mod json;
mod machine;
mod merge;
mod model;
mod series;
mod shares;
mod since;

pub use amount::Amount;
pub use by_name::ByName;
pub use derive::{BUILT_IN, ColumnError};
pub use formula::{Definition, DefinitionError, EvalError, Formula, SyntaxError};
pub use histogram::{Bins, Histogram, Summary};
pub use json::{FORMAT, ReadError};
pub use machine::{Bound, Machine, Roofline, Roofs};
pub use merge::Merger;
pub use model::*;
pub use series::Series;
