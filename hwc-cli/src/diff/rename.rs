//! The value of `--rename`.

use std::collections::{BTreeSet, HashMap};

use hwc_runtime::listing::listed;
use hwc_runtime::profile::Profile;
use hwc_runtime::report::ShortNames;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RenameError {
    #[error("--rename {0}: write OLD=NEW")]
    Shape(String),
    #[error("--rename: {side} has no scope {name:?}")]
    Unknown { side: &'static str, name: String },
    #[error("--rename: in {side}, {name:?} could be {}; give the full name", listed(meanings))]
    Ambiguous { side: &'static str, name: String, meanings: Vec<String> },
    #[error("--rename: {0:?} is given two new names")]
    Twice(String),
    #[error("--rename: the base would have two scopes named {0:?}")]
    Taken(String),
}

/// The scopes of one side, to look up by what a user types.
struct Names<'a> {
    side: &'static str,
    full: BTreeSet<&'a str>,
    short: ShortNames<'a>,
}

impl<'a> Names<'a> {
    fn new(side: &'static str, profile: &'a Profile) -> Self {
        let full = BTreeSet::from_iter(profile.categories.iter().map(|row| row.name.as_str()));
        Self { side, short: ShortNames::new(full.iter().copied()), full }
    }

    /// Takes a full name, the end of a path, or the short name that a table shows.
    fn find(&self, typed: &str) -> Result<&'a str, RenameError> {
        let (side, name) = (self.side, typed.trim());
        if let Some(full) = self.full.get(typed).or_else(|| self.full.get(name)) {
            return Ok(full);
        }
        let ending = format!("::{name}");
        let could_be = |full: &&str| full.ends_with(&ending) || self.short.get(full) == name;
        match Vec::from_iter(self.full.iter().copied().filter(could_be))[..] {
            [full] => Ok(full),
            [] => Err(RenameError::Unknown { side, name: name.into() }),
            ref several => {
                let meanings = several.iter().map(|full| format!("{full:?}")).collect();
                Err(RenameError::Ambiguous { side, name: name.into(), meanings })
            }
        }
    }
}

/// Gives scopes of `base` the names that they have in `new`. Returns each old and new full name.
pub fn apply(
    renames: &[String],
    base: &mut Profile,
    new: &Profile,
) -> Result<Vec<[String; 2]>, RenameError> {
    if renames.is_empty() {
        return Ok(Vec::new());
    }
    let (before, after) = (Names::new("the base", base), Names::new("the new profile", new));
    let mut new_names = HashMap::new();
    for rename in renames {
        let [old, new] = resolve(rename, &before, &after)?;
        if new_names.insert(old.to_owned(), new.to_owned()).is_some_and(|other| other != new) {
            return Err(RenameError::Twice(old.into()));
        }
    }
    let mut taken = BTreeSet::new();
    for &old in &before.full {
        let name = new_names.get(old).map_or(old, String::as_str);
        if !taken.insert(name) {
            return Err(RenameError::Taken(name.into()));
        }
    }
    base.for_each_row(|row| {
        if let Some(name) = new_names.get(&row.name) {
            row.name.clone_from(name);
        }
    });
    let mut renamed = Vec::from_iter(new_names.into_iter().map(<[String; 2]>::from));
    renamed.retain(|[old, new]| old != new);
    renamed.sort();
    Ok(renamed)
}

/// A name may hold `=`, as `n = 64` does, so every `=` is tried as the separator.
fn resolve<'a>(
    rename: &str,
    before: &Names<'a>,
    after: &Names<'a>,
) -> Result<[&'a str; 2], RenameError> {
    let mut fault = RenameError::Shape(rename.into());
    for (at, _) in rename.match_indices('=') {
        fault = match (before.find(&rename[..at]), after.find(&rename[at + 1..])) {
            (Ok(old), Ok(new)) => return Ok([old, new]),
            // Once the change is merged the base has the new name too, and CI must keep working.
            (Err(RenameError::Unknown { .. }), Ok(new)) if before.full.contains(new) => {
                return Ok([new, new]);
            }
            (Ok(_), Err(fault)) | (Err(fault), Ok(_)) => fault,
            (Err(first), Err(_)) if matches!(fault, RenameError::Shape(_)) => first,
            (Err(_), Err(_)) => fault,
        };
    }
    Err(fault)
}
