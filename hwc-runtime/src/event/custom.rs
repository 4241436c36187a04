//! Recipes that the user gives in `HWC_RECIPES`: `NAME=2*r08 + r11; OTHER=cycles - r0e`.

use super::{CoreKind, CpuId, Event, NoRecipe, Origin, Recipe, Term};

/// Far above any vector's lanes, and low enough that no weighted count overflows in practice.
const MAX_WEIGHT: i32 = 65_535;

/// What is wrong with an entry of `HWC_RECIPES`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum RecipeFault {
    /// There is no `=`, or nothing before it.
    #[error("expected NAME=recipe, such as PAPI_FP_OPS=r03c7+2*r04c7, with `;` between entries")]
    NoName,
    /// The name looks like a preset's and is not.
    #[error("no preset has this name")]
    UnknownPreset,
    /// The name is that of an event that needs no counter.
    #[error("this event does not come from a counter, so it takes no recipe")]
    NotACounter,
    /// A term is missing.
    #[error("expected an event, such as r01c7 or cycles")]
    MissingTerm,
    /// This term is no event.
    #[error("{0:?} is neither one of perf's names nor a raw code such as r01c7")]
    UnknownTerm(&'static str),
    /// This weight is no whole number in range.
    #[error("the weight {0:?} is not a whole number from 1 to {MAX_WEIGHT}")]
    BadWeight(&'static str),
    /// There are too many terms.
    #[error("a recipe has at most {} terms", Recipe::MAX_TERMS)]
    TooManyTerms,
}

/// A list of recipes as text. Of two entries for one name, the later holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CustomRecipes(&'static str);

impl CustomRecipes {
    /// The recipes in `text`. Faults show when a recipe is asked for, and in [`Self::faults`].
    pub const fn new(text: &'static str) -> CustomRecipes {
        CustomRecipes(text)
    }

    /// The recipes in `HWC_RECIPES`. Only Linux has counters to apply them to.
    #[cfg(not(target_os = "linux"))]
    pub(super) fn from_env() -> CustomRecipes {
        CustomRecipes("")
    }

    /// The recipes in `HWC_RECIPES`, read without std's lock and allocation.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    pub(super) fn from_env() -> CustomRecipes {
        // SAFETY: the name ends in NUL.
        let value = unsafe { libc::getenv(c"HWC_RECIPES".as_ptr()) };
        if value.is_null() {
            return CustomRecipes("");
        }
        // SAFETY: `getenv` gave a C string, and it is copied at once.
        let value = unsafe { std::ffi::CStr::from_ptr(value) };
        CustomRecipes(value.to_str().map_or("(not UTF-8)", crate::heap::leak_str))
    }

    /// The names that the entries define.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.entries().filter_map(|entry| Some(split_entry(entry).ok()?.0))
    }

    /// Each entry that cannot be used, with its fault.
    pub fn faults(self) -> impl Iterator<Item = (&'static str, RecipeFault)> {
        let any_core = CoreKind::plain(CpuId::Other);
        self.entries().filter_map(move |entry| {
            let fault = split_entry(entry).map(|(_, sum)| match parse_sum(sum, any_core) {
                Err(NoRecipe::Custom(fault)) => Some(fault),
                _ => None,
            });
            Some((entry, fault.unwrap_or_else(Some)?))
        })
    }

    /// The recipe for the event of this name, if there is an entry for it.
    pub(super) fn recipe(self, name: &str, core: CoreKind) -> Option<Result<Recipe, NoRecipe>> {
        let entries = self.entries().filter_map(|entry| split_entry(entry).ok());
        let (_, sum) = entries.filter(|(defined, _)| defined.eq_ignore_ascii_case(name)).last()?;
        Some(parse_sum(sum, core))
    }

    fn entries(self) -> impl Iterator<Item = &'static str> {
        let text = self.0.trim_start_matches('\u{feff}');
        text.split([';', ',', '\n']).map(str::trim).filter(|entry| !entry.is_empty())
    }
}

fn split_entry(entry: &'static str) -> Result<(&'static str, &'static str), RecipeFault> {
    let (name, sum) = entry.split_once('=').ok_or(RecipeFault::NoName)?;
    let like_preset = name.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("PAPI_"));
    match Event::parse(name) {
        Event::Named("") => Err(RecipeFault::NoName),
        Event::Named(_) if like_preset => Err(RecipeFault::UnknownPreset),
        event @ (Event::Named(_) | Event::Preset(_)) => Ok((event.name(), sum)),
        _ => Err(RecipeFault::NotACounter),
    }
}

/// The recipe on `core`: the terms that this kind of core has.
fn parse_sum(sum: &'static str, core: CoreKind) -> Result<Recipe, NoRecipe> {
    let mut absent = None;
    let terms = signed_terms(sum).map(|(sign, text)| parse_term(sign, text, core));
    let recipe = Recipe::new(
        Origin::Custom,
        terms.filter(|term| match term {
            Err(why @ NoRecipe::Absent(_)) => {
                absent = Some(*why);
                false
            }
            _ => true,
        }),
    )?;
    match absent {
        Some(why) if recipe.terms().is_empty() => Err(why),
        _ => Ok(recipe),
    }
}

fn parse_term(sign: i32, text: &'static str, core: CoreKind) -> Result<Term, NoRecipe> {
    let (weight, name) = match text.split_once('*') {
        None => ("1", text),
        Some((name, weight)) if name.starts_with(char::is_alphabetic) => (weight, name),
        Some(parts) => parts,
    };
    let (weight, name) = (weight.trim(), name.trim());
    let fault = NoRecipe::Custom;
    let weight = (weight.parse().ok().filter(|weight| (1..=MAX_WEIGHT).contains(weight)))
        .ok_or(fault(RecipeFault::BadWeight(weight)))?;
    match Term::parse(name, core) {
        Err(NoRecipe::UnknownName) if name.is_empty() => Err(fault(RecipeFault::MissingTerm)),
        Err(NoRecipe::UnknownName) => Err(fault(RecipeFault::UnknownTerm(name))),
        term => term.map(|term| Term { weight: sign * weight, ..term }),
    }
}

/// Splits a sum at its signs. There is always a first term, if only an empty one.
fn signed_terms(sum: &'static str) -> impl Iterator<Item = (i32, &'static str)> {
    let mut rest = Some(sum.trim());
    std::iter::from_fn(move || {
        let text = rest?;
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let text = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = text.match_indices(['+', '-']).map(|(at, _)| at).find(|&at| is_sign(text, at));
        rest = end.map(|end| &text[end..]);
        Some((sign, text[..end.unwrap_or(text.len())].trim()))
    })
}

/// Whether the `+` or `-` at `at` is arithmetic, rather than the hyphen in `cache-misses`.
fn is_sign(text: &str, at: usize) -> bool {
    let start = text[..at].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '-').len();
    let word_end = text[at + 1..].find(|c: char| !c.is_ascii_alphanumeric());
    let so_far = &text[start..word_end.map_or(text.len(), |end| at + 1 + end)];
    !super::perf_names::ALL.iter().any(|known| match known.name.split_at_checked(so_far.len()) {
        Some((head, tail)) => {
            at > start
                && head.eq_ignore_ascii_case(so_far)
                && (tail.is_empty() || tail.starts_with('-'))
        }
        None => false,
    })
}
